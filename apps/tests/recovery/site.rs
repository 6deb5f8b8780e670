//! A small service to damage by hand, and what an operator would then try.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use sumac_trace::internal::Entry;

use crate::common::{Server, Service, Suite, failure, json, sumac, wait_for};

/// A `kv` service with a mirror, one closed epoch, and three requests beyond it.
pub(crate) struct Site {
    pub(crate) service: Service,
    pub(crate) mirror: PathBuf,
}

impl Site {
    /// The last request is a `get`, and has a proof only if it `is_proven`.
    pub(crate) fn new(is_proven: bool, flags: &[&str]) -> (Self, Server) {
        let service = Service::init("kv", Suite::Poseidon, &[]);
        let mirror = service.path("mirror");
        let wait = if is_proven { "10" } else { "3600000" };
        let own = ["--mirror", mirror.to_str().unwrap(), "--batch-wait", wait];
        let server = service.serve(&[&own, flags].concat());
        server.call("ann", &["put", "key=1", "value=7"]);
        service.audit();
        for words in [
            &["put", "key=2", "value=8"][..],
            &["put", "key=3", "value=9"],
            &["get", "key=1"],
        ] {
            let before = entries(&service.trace()).len();
            server.call("ann", words);
            wait_for("the trace", || {
                let (status, all) = (service.status(), entries(&service.trace()));
                let is_durable = status["trace_bytes"] == all.last()?.1;
                let has_proof = status["backlog"] == 0 || !is_proven;
                (all.len() > before && is_durable && has_proof).then_some(())
            });
        }
        (Self { service, mirror }, server)
    }

    /// The start of a server must fail, and name `path`.
    #[track_caller]
    pub(crate) fn refuses_to_start(&self, path: &Path) -> String {
        let mut serve = self.service.command(&["serve", "--listen", "127.0.0.1:0"]);
        let log = self.service.path("refused.log");
        let mut child = serve
            .stderr(fs::File::create(&log).unwrap())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.take().unwrap())
            .read_line(&mut line)
            .unwrap();
        _ = child.kill();
        child.wait().unwrap();
        assert_eq!(line, "", "it serves with {path:?} damaged");
        let error = fs::read_to_string(log).unwrap();
        assert!(error.contains(&format!("{path:?}")), "{error}");
        error
    }

    #[track_caller]
    pub(crate) fn refuses_a_backup(&self, path: &Path) {
        let backup = self.service.path("backup");
        let error = failure(&mut copy("backup", &self.service.dir, &backup));
        assert!(error.contains(&format!("{path:?} is damaged")), "{error}");
        assert!(!backup.exists());
    }

    /// The mirror alone gives a service whose trace is valid, through `seq`.
    #[track_caller]
    pub(crate) fn goes_on_from_the_mirror(&self, seq: u64) {
        fs::remove_dir_all(&self.service.dir).unwrap();
        assert!(executed(&mut copy("restore", &self.mirror, &self.service.dir)) >= seq);
        let _server = self.service.serve(&[]);
        assert_eq!(self.service.audit(), self.service.verify().audited);
    }
}

pub(crate) fn copy(command: &str, from: &Path, to: &Path) -> Command {
    let mut copy = sumac();
    copy.arg(command).arg(from).arg(to);
    copy
}

#[track_caller]
pub(crate) fn executed(command: &mut Command) -> u64 {
    json(command, 0)["executed"].as_u64().unwrap()
}

/// Each whole entry of a trace, and where it ends.
pub(crate) fn entries(trace: &Path) -> Vec<(Entry, u64)> {
    let (bytes, mut end) = (fs::read(trace).unwrap(), 0);
    let next = || {
        let (entry, length) = Entry::parse(&bytes[end..]).ok()??;
        end += length;
        Some((entry, end as u64))
    };
    std::iter::from_fn(next).collect()
}

/// How far the last epoch of a trace has come. A torn end does not count.
pub(crate) fn phase(trace: &Path) -> &'static str {
    let of = |(entry, _): (Entry, u64)| match entry {
        Entry::Close(_) => Some("between epochs"),
        Entry::Cut(_) | Entry::Vectors(_) => Some("after a cut"),
        Entry::Seal(_) => Some("after a seal"),
        Entry::Mapper(_) | Entry::Argument(_) => Some("among an audit's proofs"),
        _ => None,
    };
    let last = entries(trace).into_iter().rev().find_map(of);
    last.unwrap_or("between epochs")
}

/// Changes one bit in place. A second call changes it back.
pub(crate) fn flip(path: &Path, at: u64) {
    let (file, mut byte) = (
        fs::File::options()
            .read(true)
            .write(true)
            .open(path)
            .unwrap(),
        [0],
    );
    file.read_exact_at(&mut byte, at).unwrap();
    file.write_all_at(&[byte[0] ^ 1], at).unwrap();
}

/// The end of request `seq` in a trace.
pub(crate) fn end_of(trace: &Path, seq: u64) -> u64 {
    let is_it = |entry: &Entry| matches!(entry, Entry::Request(found) if found.seq.get() == seq);
    entries(trace)
        .into_iter()
        .find(|at| is_it(&at.0))
        .unwrap()
        .1
}

/// Where a request's entry has a byte of its signature and of its response, counted from its end.
pub(crate) const SIGNATURE: u64 = 50;
pub(crate) const RESPONSE: u64 = 12;

#[track_caller]
pub(crate) fn damaged(folder: &Path) -> Vec<PathBuf> {
    let output = sumac()
        .arg("check")
        .arg(folder)
        .arg("--json")
        .output()
        .unwrap();
    let found: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let paths: Vec<PathBuf> = serde_json::from_value(found["damaged"].clone()).unwrap();
    assert_eq!(output.status.code(), Some(i32::from(!paths.is_empty())));
    paths
}

#[track_caller]
pub(crate) fn stops_for(mut server: Server, path: &Path) -> String {
    assert_eq!(server.exit().code(), Some(2));
    let last = server.log().lines().last().unwrap().to_owned();
    assert!(last.contains(path.to_str().unwrap()), "{last}");
    last
}
