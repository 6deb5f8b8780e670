//! `fetch`, and `trace` on a server.

use std::io::{BufRead, BufReader, Lines, Read};
use std::process::{Child, Stdio};

use serde_json::{Value, json};

use crate::server::{Fault, Server};
use crate::stand_in::{Operator, Plan, genesis};
use crate::{Desk, PAYMENTS, assert_has, audited_operator};

fn grown(mut operator: Operator) -> Operator {
    operator.transfers(1);
    operator.audit();
    operator
}

#[test]
fn fetch_brings_a_copy_up_to_date_even_a_torn_one() {
    let (start, longer) = (audited_operator(), grown(audited_operator()));
    let (desk, server) = (Desk::of(&start), Server::start(&start.trace));
    let fetch = format!("fetch {} copy", server.url);
    assert_eq!(desk.json(&fetch, 0)["added"], start.trace.len());
    assert_eq!(desk.json(&fetch, 0)["added"], 0);
    server.serve(Some(&longer.trace));
    desk.write("copy", &longer.trace[..start.trace.len() + 50]);
    desk.run(&fetch, 0);
    assert_eq!(desk.read("copy"), longer.trace);
    assert_eq!(desk.json(&format!("trace {}", server.url), 0)["audited"], 3);
}

#[test]
fn fetch_never_spoils_a_file() {
    let ours = grown(audited_operator());
    let (desk, server) = (Desk::of(&ours), Server::start(&[]));
    let fetch = |file: &str| format!("fetch {} {file}", server.url);
    let other_service = Operator::new(genesis(&PAYMENTS, 2));
    for theirs in [
        &grown(grown(audited_operator().fork())),
        &audited_operator(),
        &other_service,
    ] {
        server.serve(Some(&theirs.trace));
        desk.says(&fetch("trace"), 1, &["does not extend", "compare"]);
    }
    desk.says(&fetch("new"), 2, &["V3"]);
    server.serve(Some(&[&ours.trace[..], b"junk"].concat()));
    desk.says(&fetch("trace"), 2, &["damaged"]);
    desk.write("notes", "Good morning");
    desk.says(&fetch("notes"), 2, &["left as it is"]);
    server.serve(None);
    desk.says(&fetch("new"), 2, &["down"]);
    desk.says(&fetch("trace"), 2, &["down"]);
    assert_eq!(
        (desk.read("trace"), desk.read("notes")),
        (ours.trace, b"Good morning".to_vec())
    );
    assert!(!desk.path("new").exists());
}

#[test]
fn a_busy_server_is_waited_for_and_a_broken_stream_is_read_on() {
    let operator = audited_operator();
    let (desk, server) = (Desk::of(&operator), Server::start(&operator.trace));
    let faults = [
        Fault::Busy,
        Fault::Busy,
        Fault::Break,
        Fault::Busy,
        Fault::Break,
    ];
    server.plan(&faults);
    assert_eq!(desk.json(&format!("trace {}", server.url), 0)["audited"], 2);
    server.plan(&faults);
    desk.run(&format!("fetch {} copy", server.url), 0);
    assert_eq!(desk.read("copy"), operator.trace);

    server.plan(&[Fault::Busy; 1000]);
    desk.says(
        &format!("trace {} --timeout 1", server.url),
        2,
        &["busy", "--timeout"],
    );
}

/// A running `trace --follow`. Dropping it ends it.
struct Follower {
    child: Child,
    verdicts: Lines<Box<dyn BufRead>>,
    notes: Lines<Box<dyn BufRead>>,
}

impl Follower {
    fn start(desk: &Desk, words: &str) -> Self {
        let mut command = desk.command(&format!("trace --follow --json {words}"));
        let mut child = command
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let lines =
            |pipe: Box<dyn Read>| (Box::new(BufReader::new(pipe)) as Box<dyn BufRead>).lines();
        let verdicts = lines(Box::new(child.stdout.take().unwrap()));
        Self {
            notes: lines(Box::new(child.stderr.take().unwrap())),
            verdicts,
            child,
        }
    }

    fn verdict(&mut self) -> Value {
        serde_json::from_str(&self.verdicts.next().unwrap().unwrap()).unwrap()
    }

    fn status(&mut self) -> Option<i32> {
        self.child.wait().unwrap().code()
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn follow_outlasts_an_outage_and_ends_at_the_seq_asked_for() {
    let start = audited_operator();
    let (desk, server) = (Desk::of(&start), Server::start(&start.trace));
    let mut follower = Follower::start(&desk, &format!("{} --through 3", server.url));
    assert_has(
        &follower.verdict(),
        json!({ "status": "short", "audited": 2 }),
    );
    server.serve(None);
    assert!(follower.notes.next().unwrap().unwrap().contains("waiting"));
    server.serve(Some(&grown(start).trace));
    assert_has(
        &follower.verdict(),
        json!({ "status": "valid", "audited": 3 }),
    );
    assert_eq!(follower.status(), Some(0));
}

#[test]
fn follow_tells_of_a_time_in_the_future_before_any_close_does() {
    let mut operator = Operator::new(genesis(&Plan::timed().release(), 1));
    let (desk, server) = (Desk::of(&operator), Server::start(&operator.trace));
    let mut follower = Follower::start(&desk, &server.url);
    assert_eq!(follower.verdict()["status"], "valid");
    operator.call_at(u64::MAX);
    server.serve(Some(&operator.trace));
    assert_has(
        &follower.verdict(),
        json!({ "status": "short", "future": u64::MAX }),
    );
}

#[test]
fn follow_convicts_a_server_that_switches_histories() {
    let (one, other) = (
        grown(audited_operator()),
        grown(grown(audited_operator().fork())),
    );
    let (desk, server) = (Desk::of(&one), Server::start(&one.trace));
    let mut follower = Follower::start(&desk, &format!("{} --evidence proof", server.url));
    assert_eq!(follower.verdict()["audited"], 3);
    server.serve(Some(&other.trace));
    assert_eq!(
        follower.verdict()["changed"],
        "epoch 2 now has another close"
    );
    assert_eq!(follower.status(), Some(1));
    desk.run("evidence proof", 0);
}
