//! The first release's mirror, backup, progress file, checkpoint and evidence.
//!
//! For `0.1.0-more`, its binaries served the service of `0.1.0` with a mirror, submitted `rows.csv`,
//! audited, verified and backed up. They then ran `put key=4 value=444`, and were killed. The evidence
//! is against a copy that ran another request at `seq` 5.

use serde_json::json;

use crate::site::{FIRST_SERVICE, Site, column, fields};

fn site() -> Site {
    let mut site = Site::with(&["0.1.0-more"]);
    site.set("SUMAC_SERVICE", FIRST_SERVICE);
    site.add_first_keys("mirror");
    site.add_first_keys("backup");
    site
}

#[test]
fn its_mirror_gives_a_service_at_which_its_progress_file_runs_no_row_again() {
    let mut site = site();
    site.require_whole("mirror");
    site.run("sumac restore mirror service");
    let _server = site.serve("sumac serve service");
    let rows = site.lines("sumac submit rows.csv --progress rows.progress");
    assert_eq!(column(&rows, "seq"), json!([5, 6]));
    assert_eq!(column(&rows, "result"), json!([null, "111"]));
    let reply = site.run("sumac call get key=4 --as ann");
    assert_eq!(fields(&reply, ["seq", "result"]), json!([8, "444"]));
    site.require_whole("mirror");
}

#[test]
fn its_backup_is_known_to_be_behind_its_mirror_and_has_the_state_of_its_time() {
    let site = site();
    site.require_whole("backup");
    site.says("sumac restore backup service --mirror mirror", 2, "ahead");
    let restored = site.run("sumac restore backup service --risk-reusing-seq");
    assert_eq!(fields(&restored, ["executed", "audited"]), json!([6, 6]));
    let state = site.lines("sumac state service");
    assert_eq!(column(&state, "value"), json!(["111", "222", "333"]));
}

#[test]
fn its_checkpoint_passes_the_same_trace_and_refuses_an_earlier_one() {
    let site = site();
    site.copy("0.1.0/trace", "earlier");
    site.json("sumac-verify trace earlier --checkpoint checkpoint", 1);
    let verdict = site.run("sumac-verify trace mirror/trace --checkpoint checkpoint");
    assert_eq!(verdict["audited"], 6);
}

#[test]
fn its_evidence_convicts() {
    let site = site();
    let fork = "two different closes of epoch 2";
    site.says("sumac-verify evidence fork.evidence", 0, fork);
    let receipt = "a receipt for seq 5";
    site.says("sumac-verify evidence receipt.evidence", 0, receipt);
}
