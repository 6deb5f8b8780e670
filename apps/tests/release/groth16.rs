//! What 0.1.1 adds to a Groth16 service's folder: `identity`, the keys' checksum, history and `index`.
//!
//! For `0.1.1/groth16/service`, the service of `0.1.0` was served with `--history`, ran and audited
//! `put key=3 value=333` and then Bob's `put key=4 value=444`, and was stopped.

use serde_json::json;

use crate::site::{FIRST_SERVICE, Site, column, fields};

#[test]
fn its_service_goes_on_with_its_history_and_proves_inclusion_from_its_index() {
    let mut site = Site::with(&["0.1.1/groth16"]);
    site.set("SUMAC_SERVICE", FIRST_SERVICE);
    site.add_first_keys("service");
    // A start would make a file again that it cannot read, but this names it.
    site.require_whole("service");
    let _server = site.serve("sumac serve service");

    let auditor = site.run("sumac-verify keygen auditor.key");
    site.set("AUDITOR", auditor["key"].as_str().unwrap());
    site.run("sumac-verify attest $SUMAC_SERVER --key auditor.key --out attestation");
    let shown = site.run(
        "sumac-verify disclosure disclosure --server $SUMAC_SERVER --attestation attestation \
         --auditor $AUDITOR",
    );
    assert_eq!(
        fields(&shown, ["seq", "args"]),
        json!([6, { "key": "4", "value": "444" }])
    );

    assert_eq!(site.run("sumac call get key=4 --as ann")["result"], "444");
    let history = site.lines("sumac history --as ann");
    assert_eq!(column(&history, "seq"), json!([4, 5, 7]));
    assert_eq!(history[1]["args"]["value"], "333");
}
