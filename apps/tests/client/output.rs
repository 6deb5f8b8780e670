//! An output that is closed or full never hides that a request ran.

use std::fs::{self, File};
use std::io;
use std::process::{Command, Stdio};

use crate::common::{Service, Suite, failure};

/// A pipe whose reader has left, as `head` does.
fn closed() -> Stdio {
    io::pipe().unwrap().1.into()
}

fn full() -> Stdio {
    File::options()
        .write(true)
        .open("/dev/full")
        .unwrap()
        .into()
}

#[track_caller]
fn assert_says(command: &mut Command, status: i32, phrase: &str) {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(errors.contains(phrase), "{errors}");
    assert_eq!(output.status.code(), Some(status), "{errors}");
}

#[test]
fn call_says_that_its_request_ran() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    let call = || {
        let mut command = server.client();
        command.args(["call", "get", "key=1", "--as", "ann"]);
        command
    };
    assert_says(
        call().stdout(closed()),
        0,
        "the request ran (accepted at seq 1",
    );
    assert_says(
        call().stdout(full()),
        2,
        "the request ran (accepted at seq 2",
    );
    let silenced = call().stdout(full()).stderr(full()).status().unwrap();
    assert_eq!(silenced.code(), Some(0));
}

#[test]
fn submit_goes_on_without_its_output_and_says_which_rows_ran() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let server = service.serve(&[]);
    let path = service.path("requests.csv");
    fs::write(
        &path,
        "caller,method,key\nann,get,1\nann,get,2\nann,get,3\n",
    )
    .unwrap();
    let submit = || {
        let mut command = server.client();
        command.arg("submit").arg(&path).arg("--again");
        command
    };
    assert_says(submit().stdout(closed()), 0, "Every row has run");
    assert_eq!(service.status()["executed"], 3);

    // A command that failed is one to repeat, and then no row runs twice.
    assert_says(submit().stdout(full()), 2, "Every row has run");
    assert_says(&mut submit(), 0, "Nothing was sent now");
    assert_eq!(service.status()["executed"], 6);

    let receipts = service.path("receipts");
    fs::create_dir_all(receipts.join("7.receipt")).unwrap();
    let error = failure(submit().arg("--receipts").arg(&receipts));
    assert!(error.contains("row 2 has run"), "{error}");
    assert!(error.contains("rows 3 to 4 may have run"), "{error}");
}
