//! A dictionary's sequencer, archive and validator, a progress file, and both kinds of evidence.
//!
//! For `0.1.1/dictionary`, a `ledger` whose genesis names the pinned registry was sent `rows.csv`. The
//! validator and an archive of the even buckets stopped there. Bob paid Ann 250 in a second block, and the
//! sequencer was killed. `fork.evidence` is against two copies of another sequencer's folder, and
//! `block.evidence` is from `sumac dictionary demo kv --keep`.

use serde_json::{Value, json};

use crate::common::wait_for;
use crate::registry::{self, AT};
use crate::site::{Site, column, fields};

const DICTIONARY: &str = "f03956a4f477e2578d5fde5289689419e82f199224a9531bcb4034149f37e051";
const FORKED: &str = "241cae086c0a2b952d2680fb91dabdaa20a044362f7dfbf0903efab431fe8cbe";
const CHEATED: &str = "b0b57bdfbf60eee20cd1969e77f914d1f37f7e0f0b69ceb388f5f512aa37a147";

#[test]
fn its_sequencer_archive_and_validator_go_on_and_no_row_runs_again() {
    let mut site = Site::with(&["0.1.1/dictionary"]);
    site.set("SUMAC_DICTIONARY", DICTIONARY);
    for folder in ["sequencer", "archive", "validator"] {
        site.require_whole(folder);
    }
    let _registry = registry::serve(&mut site);
    let (_sequencer, url) = site.start(&format!(
        "sumac dictionary serve sequencer --listen 127.0.0.1:0 --block-interval 0 {AT}"
    ));
    site.set("SUMAC_SERVER", &url);

    let rows = site.lines("sumac dictionary submit rows.csv --progress rows.progress");
    assert_eq!(column(&rows, "seq"), json!([1, 2]));
    let paid = site.run("sumac dictionary call transfer asset=USD to=ann amount=5 --as bob");
    assert_eq!(fields(&paid, ["seq", "block"]), json!([4, 3]));
    let validated = site.run(&format!("sumac dictionary validate validator {AT}"));
    assert_eq!(validated["digest"], paid["digest"]);

    let (_archive, url) = site.start("sumac dictionary archive archive --listen 127.0.0.1:0");
    let get = format!("sumac-verify dictionary get balances USD ann --server {url} {AT} --json");
    wait_for("the archive to follow", || {
        let output = site.command(&get).output().unwrap();
        let proven: Value = serde_json::from_slice(&output.stdout).ok()?;
        (output.status.success() && proven["block"] == 3)
            .then(|| assert_eq!(proven["value"], "255"))
    });
}

#[test]
fn its_evidence_convicts() {
    let site = Site::with(&["0.1.1/dictionary"]);
    for (kind, id, expected) in [
        ("fork", FORKED, json!([1, "D17"])),
        ("block", CHEATED, json!([9, "D15"])),
    ] {
        let line = format!("sumac dictionary evidence {kind}.evidence --dictionary {id}");
        assert_eq!(fields(&site.run(&line), ["block", "rule"]), expected);
    }
}
