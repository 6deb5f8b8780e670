use std::fs::File;
use std::path::Path;
use std::process::Stdio;

use rustix::process::{Pid, Signal, kill_process};
use sumac_trace::{Rule, Verifier};

use crate::common::{failure, json, sumac, wait_for};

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

#[test]
fn every_demo_runs_under_spartan_and_a_proof_refuses_the_altered_answer() {
    for program in sumac_apps::programs() {
        let summary = json(
            sumac().args(["demo", program.name(), "--backend", "spartan"]),
            0,
        );
        assert_eq!(summary["backend"], "spartan");
        for service in summary["services"].as_array().unwrap() {
            assert!(service["audited"].as_u64() > Some(0) && service["unaudited"] == 0);
            assert!(service["proofs"].as_u64() > Some(0), "{service}");
        }
        let shown = summary["disclosed"][0]["method"].as_str();
        assert_eq!(shown, (program.name() == "custody").then_some("balance"));
        let carried = summary["carried"].as_u64();
        assert_eq!(carried, (program.name() == "payments").then_some(2));
        assert_eq!(summary["refused"][0]["rule"], Rule::Argument.to_string());
        assert_ne!(summary["refused"][1]["rule"], Rule::Argument.to_string());
    }
}

#[test]
fn an_interrupted_demo_leaves_nothing_behind() {
    let temporary = tempfile::tempdir().unwrap();
    let first_in = |folder: &Path| Some(folder.read_dir().ok()?.next()?.ok()?.path());
    let mut demo = sumac();
    demo.args(["demo", "kv"]).env("TMPDIR", temporary.path());
    let mut demo = demo.stdout(Stdio::null()).spawn().unwrap();
    wait_for("the demo's keys", || first_in(&first_in(temporary.path())?));
    kill_process(Pid::from_child(&demo), Signal::INT).unwrap();
    assert_eq!(demo.wait().unwrap().code(), Some(130));
    assert_eq!(temporary.path().read_dir().unwrap().count(), 0);
}
