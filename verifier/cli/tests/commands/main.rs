//! The `sumac-verify` binary, on the traces of a stand-in operator.

mod durability;
mod export;
mod fraud;
mod network;
mod page;
mod remote;
mod server;
mod spartan;
#[allow(dead_code, reason = "the rest serves the tests of sumac-trace")]
#[path = "../../../trace/src/tests/stand_in.rs"]
mod stand_in;
mod time;
mod upgrades;
mod verdicts;

use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value;
use sumac_trace::Release;
use tempfile::TempDir;

use self::stand_in::{Operator, Plan, genesis};

static PAYMENTS: LazyLock<Release> = LazyLock::new(|| Plan::payments().release());

/// An operator whose first epoch, of two transfers, is closed.
fn audited_operator() -> Operator {
    static AUDITED: LazyLock<Operator> = LazyLock::new(|| {
        let mut operator = Operator::new(genesis(&PAYMENTS, 1));
        operator.transfers(2);
        operator.audit();
        operator
    });
    AUDITED.clone()
}

/// A scratch folder in which commands run, with a service pinned.
struct Desk {
    folder: TempDir,
    service: String,
}

impl Desk {
    /// The operator's trace is in the file `trace`.
    fn of(operator: &Operator) -> Self {
        let desk = Self {
            folder: tempfile::tempdir().unwrap(),
            service: operator.service().to_string(),
        };
        desk.write("trace", &operator.trace);
        desk
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_sumac-verify"));
        command
            .env("SUMAC_SERVICE", &self.service)
            .env_remove("SUMAC_CA");
        command
            .current_dir(&self.folder)
            .args(words.split_whitespace())
            .stdin(Stdio::null());
        command
    }

    /// Runs a command that must exit with `status`, and returns its standard output and error.
    #[track_caller]
    fn run(&self, words: &str, status: i32) -> (String, String) {
        let output = self.command(words).output().unwrap();
        let [out, errors] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "{words}:\n{out}{errors}"
        );
        (out, errors)
    }

    #[track_caller]
    fn json(&self, words: &str, status: i32) -> Value {
        serde_json::from_str(&self.run(&format!("{words} --json"), status).0).unwrap()
    }

    /// Runs a command, whose output must hold each of `phrases`.
    #[track_caller]
    fn says(&self, words: &str, status: i32, phrases: &[&str]) {
        let (out, errors) = self.run(words, status);
        assert!(
            status != 2 || out.is_empty(),
            "an error goes to standard error: {out}"
        );
        let all = out + &errors;
        for phrase in phrases {
            assert!(
                all.contains(phrase),
                "{words} does not say {phrase:?}:\n{all}"
            );
        }
    }
}

/// Checks that `json` has the members of `expected`.
#[track_caller]
fn assert_has(json: &Value, expected: Value) {
    for (name, value) in expected.as_object().unwrap() {
        assert_eq!(&json[name], value, "{name} in {json:#}");
    }
}
