//! A real NATS server on loopback.

use std::fs::{self, File};
use std::process::{Child, Command, Stdio};

use tempfile::TempDir;

use crate::common::wait_for;

/// Dropping it is a `kill -9`, and deletes all that it stored.
pub(crate) struct Nats {
    child: Child,
    pub(crate) port: u16,
    _store: TempDir,
}

impl Nats {
    /// Starts on a free port.
    pub(crate) fn start(flags: &[&str]) -> Self {
        Self::start_on("-1", flags)
    }

    /// Kills the server, and starts another on its port that has JetStream and knows nothing.
    pub(crate) fn restart_empty(self) -> Self {
        let port = self.port.to_string();
        drop(self);
        Self::start_on(&port, &["-js"])
    }

    fn start_on(port: &str, flags: &[&str]) -> Self {
        let store = tempfile::tempdir().unwrap();
        let log = store.path().join("log");
        let mut child = Command::new("nats-server")
            .args(["-a", "127.0.0.1", "-p", port, "-sd"])
            .arg(store.path())
            .args(flags)
            .stdin(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("nats-server is on PATH; .ci/install/nats-server.sh installs it");
        let port = wait_for("nats-server to listen", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(child.try_wait().unwrap().is_none(), "{log}");
            let (_, rest) = log.split_once("client connections on 127.0.0.1:")?;
            rest.split_once('\n')?.0.parse().ok()
        });
        Self {
            child,
            port,
            _store: store,
        }
    }

    pub(crate) fn url(&self) -> String {
        format!("nats://127.0.0.1:{}", self.port)
    }
}

impl Drop for Nats {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
