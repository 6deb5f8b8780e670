use std::fs::File;

use sumac_trace::Verifier;

use crate::common::{failure, json, sumac};

#[test]
fn the_demo_ends_in_a_verified_trace_and_refused_copies() {
    let scratch = tempfile::tempdir().unwrap();
    let folder = scratch.path().join("story");
    let mut demo = sumac();
    demo.args(["demo", "kv", "--hash", "poseidon", "--keep"])
        .arg(&folder);
    let summary = json(&mut demo, 0);

    let service = &summary["services"][0];
    let id = service["service"].as_str().unwrap().parse().unwrap();
    let verify = |name| Verifier::new(File::open(folder.join(name)).unwrap(), id).run();
    let verdict = verify("kv.trace").unwrap();
    assert!(verdict.audited > 0 && verdict.unaudited == 0);
    assert_eq!(service["audited"], verdict.audited);
    assert!(verify("altered-answer.trace").is_err() && verify("altered-dropped.trace").is_err());
    assert_ne!(summary["refused"][0]["rule"], summary["refused"][1]["rule"]);

    assert!(failure(sumac().args(["demo", "--keep"]).arg(&folder)).contains("a new folder"));
}
