//! A service, its workers, and what they report.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::NamedTempFile;

use crate::common::{Backend, Server, Service, Suite, keys_with, sumac, wait_for};
use crate::nats::Nats;

pub(crate) const NO_LOCAL: &[&str] = &["--no-local-proving"];

/// The key-value service, and a NATS server for it.
pub(crate) struct Cluster {
    pub(crate) service: Service,
    pub(crate) nats: Nats,
    pub(crate) keys: PathBuf,
}

impl Cluster {
    pub(crate) fn new() -> Self {
        Self::with(Backend::Groth16)
    }

    pub(crate) fn with(backend: Backend) -> Self {
        let keys = keys_with("kv", Suite::Poseidon, backend);
        Self {
            service: Service::init_from(&keys, &[]),
            nats: Nats::start(&["-js"]),
            keys,
        }
    }

    pub(crate) fn serve(&self, flags: &[&str]) -> Server {
        let always = ["--nats", &self.nats.url(), "--metrics", "127.0.0.1:0"];
        self.service.serve(&[&always, flags].concat())
    }

    pub(crate) fn worker(&self, name: &str, flags: &[&str]) -> Worker {
        Worker::start(&self.nats.url(), &self.keys, name, flags)
    }

    /// What `sumac status` says about a worker, once it says anything.
    pub(crate) fn status_of(&self, name: &str) -> Value {
        wait_for("the worker to show in the status", || {
            let status = self.service.status();
            let mut workers = status["workers"].as_array().unwrap().iter();
            workers.find(|worker| worker["name"] == name).cloned()
        })
    }

    pub(crate) fn wait_until_proven(&self, seq: u64) {
        wait_for("proofs", || {
            (self.service.status()["proven"] == seq).then_some(())
        });
    }

    #[track_caller]
    pub(crate) fn assert_verified_through(&self, seq: u64) {
        assert_eq!(self.service.audit(), seq);
        assert_eq!(self.service.verify().audited, seq);
    }
}

/// Writes `count` keys, one request at a time.
pub(crate) fn put(server: &Server, count: u64) {
    for key in 0..count {
        server.call("ann", &["put", &format!("key={key}"), "value=77"]);
    }
}

/// The sum of the samples whose names and labels start with `prefix`.
pub(crate) fn metric(address: Option<SocketAddr>, prefix: &str) -> f64 {
    let (mut stream, mut page) = (TcpStream::connect(address.unwrap()).unwrap(), String::new());
    stream.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
    stream.read_to_string(&mut page).unwrap();
    assert!(
        page.starts_with("HTTP/1.1 200") && page.ends_with("# EOF\n"),
        "{page}"
    );
    let samples = page.lines().filter(|line| line.starts_with(prefix));
    samples
        .map(|line| line.rsplit(' ').next().unwrap().parse::<f64>().unwrap())
        .sum()
}

/// A running `sumac worker` with one thread. Dropping it is a `kill -9`.
pub(crate) struct Worker {
    child: Child,
    log: NamedTempFile,
    pub(crate) metrics: Option<SocketAddr>,
}

impl Worker {
    pub(crate) fn start(url: &str, keys: &Path, name: &str, flags: &[&str]) -> Self {
        let log = NamedTempFile::new().unwrap();
        let mut child = sumac()
            .args([
                "worker",
                "--nats",
                url,
                "--name",
                name,
                "--json",
                "--threads",
                "1",
            ])
            .args(["--table-memory", "0", "--metrics", "127.0.0.1:0"])
            .args(["--log", "debug", "--log-format", "json", "--keys"])
            .arg(keys)
            .args(flags)
            .stdout(Stdio::piped())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let started: Value = serde_json::from_str(&line).unwrap_or_default();
        let metrics = started["metrics"]
            .as_str()
            .map(|text| text.parse().unwrap());
        Self {
            child,
            log,
            metrics,
        }
    }

    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits until it exits, and returns its status unless a signal ended it.
    pub(crate) fn exit(&mut self) -> Option<i32> {
        wait_for("the worker to exit", || self.child.try_wait().unwrap()).code()
    }

    /// Waits until it fails, and returns its error.
    #[track_caller]
    pub(crate) fn error(mut self) -> String {
        assert_eq!(self.exit(), Some(2));
        let log = self.log();
        let last: Value = serde_json::from_str(log.lines().last().unwrap()).unwrap();
        last["error"].as_str().unwrap().to_owned()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if std::thread::panicking() {
            eprintln!("a worker's log:\n{}", self.log());
        }
    }
}
