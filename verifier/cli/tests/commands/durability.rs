//! What the commands write outlives a power cut.

use std::process::Command;

use crate::{Desk, audited_operator};

/// The calls with which a command names and syncs files, in order.
fn calls(desk: &Desk, words: &str) -> Vec<String> {
    let output = Command::new("strace")
        .args(["-y", "-o", "calls", "-e", "trace=/^(fsync|rename|mkdir)"])
        .arg(env!("CARGO_BIN_EXE_sumac-verify"))
        .args(words.split_whitespace())
        .args(["--service", &desk.service])
        .current_dir(&desk.folder)
        .output()
        .expect("strace is on PATH");
    assert!(output.status.success(), "{output:?}");
    let calls = String::from_utf8(desk.read("calls")).unwrap();
    let succeeded = calls.lines().filter(|call| call.ends_with("= 0"));
    succeeded.map(str::to_owned).collect()
}

#[test]
#[ignore = "needs strace; .ci/run runs it"]
fn each_new_name_is_followed_by_a_sync_of_its_folder() {
    let desk = Desk::of(&audited_operator());
    let root = desk.folder.path().canonicalize().unwrap();
    for (words, names) in [
        (
            "trace trace --checkpoint mark --html page",
            &["mark", "page"][..],
        ),
        (
            "export trace new/out --seq 1",
            &["new", "new/out", "new/out/proof.json"],
        ),
    ] {
        let calls = calls(&desk, words);
        for name in names {
            let folder = format!("<{}>)", root.join(name).parent().unwrap().display());
            let made = format!("\"{name}\"");
            let mut later = calls.iter().skip_while(|call| !call.contains(&made));
            assert!(
                later.any(|call| call.starts_with("fsync") && call.contains(&folder)),
                "the folder of {name} is not synced: {calls:#?}"
            );
        }
    }
}
