//! Damaged, lost and swapped files, as an operator meets them through the `sumac` binary.

use std::fs;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use sumac_trace::internal::Entry;
use tonic::Code;

use crate::common::{
    Server, Service, Suite, copy_private, failure, files_under, json, sumac, wait_for,
};
use crate::copies::{copy, executed};
use crate::ledger::Order;
use crate::processes::Bank;

/// A `kv` service with a mirror, one closed epoch, and three requests beyond it.
struct Site {
    service: Service,
    mirror: PathBuf,
}

impl Site {
    /// The last request is a `get`, and has a proof only if it `is_proven`.
    fn new(is_proven: bool, flags: &[&str]) -> (Self, Server) {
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
    fn refuses_to_start(&self, path: &Path) -> String {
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
    fn refuses_a_backup(&self, path: &Path) {
        let backup = self.service.path("backup");
        let error = failure(&mut copy("backup", &self.service.dir, &backup));
        assert!(error.contains(&format!("{path:?} is damaged")), "{error}");
        assert!(!backup.exists());
    }

    /// The mirror alone gives a service whose trace is valid, through `seq`.
    #[track_caller]
    fn goes_on_from_the_mirror(&self, seq: u64) {
        fs::remove_dir_all(&self.service.dir).unwrap();
        assert!(executed(&mut copy("restore", &self.mirror, &self.service.dir)) >= seq);
        let _server = self.service.serve(&[]);
        assert_eq!(self.service.audit(), self.service.verify().audited);
    }
}

/// Each entry of a trace, and where it ends.
fn entries(trace: &Path) -> Vec<(Entry, u64)> {
    let (bytes, mut end) = (fs::read(trace).unwrap(), 0);
    let next = || {
        let (entry, length) = Entry::parse(&bytes[end..]).unwrap()?;
        end += length;
        Some((entry, end as u64))
    };
    std::iter::from_fn(next).collect()
}

/// Changes one bit in place. A second call changes it back.
fn flip(path: &Path, at: u64) {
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
fn end_of(trace: &Path, seq: u64) -> u64 {
    let is_it = |entry: &Entry| matches!(entry, Entry::Request(found) if found.seq.get() == seq);
    entries(trace)
        .into_iter()
        .find(|at| is_it(&at.0))
        .unwrap()
        .1
}

/// Where a request's entry has a byte of its signature and of its response, counted from its end.
const SIGNATURE: u64 = 50;
const RESPONSE: u64 = 12;

#[track_caller]
fn damaged(folder: &Path) -> Vec<PathBuf> {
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
fn stops_for(mut server: Server, path: &Path) -> String {
    assert_eq!(server.exit().code(), Some(2));
    let last = server.log().lines().last().unwrap().to_owned();
    assert!(last.contains(path.to_str().unwrap()), "{last}");
    last
}

#[test]
fn a_flipped_bit_anywhere_in_the_trace_is_never_copied_or_signed() {
    for is_proven in [true, false] {
        let (site, server) = Site::new(is_proven, &[]);
        // A clean stop would leave a checksum of the end.
        server.kill();
        let trace = site.service.trace();
        let mut places = vec![
            end_of(&trace, 2) - SIGNATURE,
            end_of(&trace, 2) - RESPONSE,
            end_of(&trace, 1) - SIGNATURE,
        ];
        let is_later_proof =
            |at: &(Entry, u64)| matches!(at.0, Entry::Batch(_)) && at.1 > places[0];
        let proof = entries(&trace).into_iter().find(is_later_proof);
        assert_eq!(proof.is_some(), is_proven);
        places.extend(proof.map(|at| at.1 - 9));
        for at in places {
            flip(&trace, at);
            site.refuses_a_backup(&trace);
            site.refuses_to_start(&trace);
            assert_eq!(damaged(&site.service.dir), [trace.as_path()]);
            flip(&trace, at);
        }
        assert!(damaged(&site.service.dir).is_empty());
        site.goes_on_from_the_mirror(4);
    }
}

#[test]
fn without_a_good_copy_the_entries_after_the_last_close_are_made_again_from_the_journal() {
    let (site, server) = Site::new(true, &[]);
    server.stop();
    site.service.serve(&["--no-mirror"]).stop();
    let trace = site.service.trace();
    flip(&trace, end_of(&trace, 3) - SIGNATURE);
    for name in ["trace.bookmark", "trace.pending"] {
        fs::remove_file(site.service.dir.join(name)).unwrap();
    }
    let error = site.refuses_to_start(&trace);
    let (_, after) = error.split_once("byte ").unwrap();
    let digits: String = after.chars().take_while(char::is_ascii_digit).collect();
    let file = fs::File::options().write(true).open(&trace).unwrap();
    file.set_len(digits.parse().unwrap()).unwrap();
    let _server = site.service.serve(&[]);
    assert_eq!(
        (site.service.audit(), site.service.verify().audited),
        (4, 4)
    );
}

#[test]
fn a_flip_in_the_mirrors_trace_is_blamed_on_the_mirror() {
    let (site, server) = Site::new(false, &[]);
    server.kill();
    let trace = site.mirror.join("trace");
    for at in [SIGNATURE, RESPONSE].map(|back| end_of(&trace, 2) - back) {
        flip(&trace, at);
        let error = site.refuses_to_start(&trace);
        assert!(
            error.contains("in the mirror is damaged") && !error.contains("stale"),
            "{error}"
        );
        let error = failure(&mut copy(
            "restore",
            &site.mirror,
            &site.service.path("new"),
        ));
        assert!(error.contains("in the mirror is damaged"), "{error}");
        flip(&trace, at);
    }
    flip(&trace, end_of(&trace, 2) - SIGNATURE);
    let _server = (site.service).serve(&["--mirror", site.service.path("new").to_str().unwrap()]);
    assert_eq!(
        (site.service.audit(), site.service.verify().audited),
        (4, 4)
    );
}

#[test]
fn a_trace_that_is_damaged_while_serving_gets_no_close_and_costs_no_journal() {
    for seq in [1, 2] {
        let (site, server) = Site::new(true, &[]);
        let trace = site.service.trace();
        flip(&trace, end_of(&trace, seq) - SIGNATURE);
        failure(&mut site.service.command(&["audit"]));
        stops_for(server, &trace);
        let closes = entries(&trace)
            .into_iter()
            .filter(|at| matches!(at.0, Entry::Close(_)));
        assert_eq!(closes.count(), 1);
        assert!(site.service.dir.join("store/journal-0000000002").exists());
        site.goes_on_from_the_mirror(4);
    }
}

#[test]
fn an_idle_service_notices_an_emptied_trace_and_its_scrub_a_flipped_bit() {
    let (site, server) = Site::new(true, &[]);
    fs::write(site.service.trace(), "").unwrap();
    stops_for(server, &site.service.trace());

    for name in ["service/trace", "mirror/store/snapshot-0000000001"] {
        let (site, server) = Site::new(true, &["--scrub-interval", "1"]);
        flip(&site.service.path(name), 200);
        let error = stops_for(server, &site.service.path(name));
        assert_eq!(error.contains("in the mirror"), name.starts_with("mirror"));
    }
}

#[test]
fn no_request_is_answered_once_its_journal_or_mirror_is_not_the_one_on_the_disk() {
    for name in [
        "replaced mirror",
        "mirror",
        "service/store/journal-0000000001",
    ] {
        let mut bank = Bank::new(0);
        let [mirror, clone] = ["mirror", "clone"].map(|name| bank.service.path(name));
        let server = bank.service.serve(&[
            "--mirror",
            mirror.to_str().unwrap(),
            "--batch-wait",
            "3600000",
        ]);
        bank.repeat(&server);
        let mut client = bank.connect(&server);
        let path = bank.service.path(name.trim_start_matches("replaced "));
        if path.is_file() {
            fs::remove_file(&path).unwrap();
        } else {
            copy_private(&mirror, &clone);
            fs::rename(&mirror, bank.service.path("away")).unwrap();
        }
        if name.starts_with("replaced") {
            fs::rename(&clone, &mirror).unwrap();
        }
        let ticket = bank.book.sign(Order::random(&mut bank.rng), &mut bank.rng);
        let outcome = bank.runtime.block_on(client.submit(ticket.message.clone()));
        assert!(
            outcome.is_err(),
            "a request was answered without its {name}"
        );
        stops_for(server, &path);
    }
}

#[test]
fn a_mirror_that_is_swapped_for_an_older_copy_restores_nothing() {
    let (site, server) = Site::new(true, &[]);
    let old = site.service.path("old");
    copy_private(&site.mirror, &old);
    server.call("ann", &["put", "key=4", "value=1"]);
    fs::rename(&site.mirror, site.service.path("away")).unwrap();
    fs::rename(&old, &site.mirror).unwrap();
    stops_for(server, &site.mirror);
    let error = failure(&mut copy("restore", &site.mirror, &old));
    assert!(error.contains("nothing shows"), "{error}");

    site.service
        .serve(&["--mirror", site.mirror.to_str().unwrap()])
        .stop();
    site.goes_on_from_the_mirror(5);
}

#[test]
fn a_folder_that_has_lost_the_path_of_its_mirror_still_keeps_it_up() {
    let (site, server) = Site::new(true, &[]);
    server.stop();
    fs::remove_file(site.service.dir.join("mirror.path")).unwrap();
    let server = site.service.serve(&[]);
    server.call("ann", &["put", "key=4", "value=1"]);
    server.stop();
    site.goes_on_from_the_mirror(5);
}

#[test]
fn a_mirror_that_is_left_with_its_marker_or_its_path_damaged_does_not_pass_for_the_latest() {
    for name in ["mirror/is-a-mirror", "service/mirror.path"] {
        let (site, server) = Site::new(true, &[]);
        server.stop();
        let (path, new) = (site.service.path(name), site.service.path("new"));
        fs::remove_file(&path).unwrap();
        assert_eq!(damaged(path.parent().unwrap()), [path]);
        site.service
            .serve(&["--mirror", new.to_str().unwrap()])
            .stop();
        let error = failure(&mut copy(
            "restore",
            &site.mirror,
            &site.service.path("old"),
        ));
        assert!(error.contains("nothing shows"), "{error}");
    }
}

#[test]
fn another_services_folder_in_the_place_of_the_mirror_is_left_as_it_is() {
    let ((site, server), other) = (
        Site::new(true, &[]),
        Service::init("kv", Suite::Poseidon, &[]),
    );
    let contents = |folder| {
        Vec::from_iter(
            files_under(folder)
                .iter()
                .map(|path| fs::read(path).unwrap()),
        )
    };
    let before = contents(&other.dir);
    fs::rename(&site.mirror, site.service.path("away")).unwrap();
    fs::rename(&other.dir, &site.mirror).unwrap();
    stops_for(server, &site.mirror);
    assert!(contents(&site.mirror) == before);
}

#[test]
fn a_file_that_the_service_does_not_need_and_cannot_read_does_not_keep_it_from_starting() {
    let service = Service::init("kv", Suite::Poseidon, &[]);
    let key = service.dir.join("governor.key");
    fs::remove_file(&key).unwrap();
    for folder in [&key, &service.dir.join("keys/lost+found")] {
        fs::create_dir(folder).unwrap();
    }
    service.serve(&[]).stop();
    assert_eq!(damaged(&service.dir), [key]);
}

#[test]
fn damaged_or_missing_keys_and_replies_reach_neither_the_mirror_nor_a_backup() {
    let (site, server) = Site::new(true, &[]);
    server.stop();
    let find = |end: &str| {
        let mut files = files_under(&site.service.dir)
            .into_iter()
            .skip_while(|path| !path.to_str().unwrap().contains("/keys/"));
        files
            .find(|path| path.to_str().unwrap().ends_with(end))
            .unwrap()
    };
    let (key, manifest, replies) = (
        find(".key"),
        find("manifest.json"),
        find("replies/0000000000001"),
    );
    let twin = |path: &Path| {
        site.mirror
            .join(path.strip_prefix(&site.service.dir).unwrap())
    };
    let text = fs::read_to_string(&manifest).unwrap();
    let probe = text.find("\"probes\"").unwrap();
    let digit = probe + text[probe..].find(|c: char| c.is_ascii_digit()).unwrap();
    for (path, at) in [(&key, 1000), (&manifest, digit as u64), (&replies, 100)] {
        let good = fs::read(path).unwrap();
        flip(path, at);
        site.refuses_a_backup(path);
        assert_eq!(damaged(&site.service.dir), [path.as_path()]);
        if *path == replies {
            site.service.serve(&["--batch-wait", "3600000"]).stop();
        } else {
            site.refuses_to_start(path);
        }
        assert!(fs::read(twin(path)).unwrap() == good, "{path:?}");
        fs::remove_file(path).unwrap();
        site.refuses_a_backup(path);
        fs::write(path, good).unwrap();
    }

    flip(&key, 1000);
    let backup = site.service.path("backup");
    json(
        copy("backup", &site.service.dir, &backup).arg("--despite-damage"),
        0,
    );
    assert_eq!(damaged(&backup).len(), 1);
    site.goes_on_from_the_mirror(4);
}

#[test]
fn a_resend_that_meets_a_damaged_reply_is_answered_from_the_mirror_or_alone_refused() {
    let mut bank = Bank::new(0);
    let mirror = bank.service.path("mirror");
    let flags = [
        "--mirror",
        mirror.to_str().unwrap(),
        "--batch-wait",
        "3600000",
    ];
    let server = bank.service.serve(&flags);
    bank.settle(&server);
    let ticket = bank.book.all_answered().remove(0);
    server.stop();
    let [own, twin] = [&bank.service.dir, &mirror].map(|side| side.join("replies/0000000000001"));
    let last = fs::metadata(&own).unwrap().len() - 1;
    let resend = |server: &Server| {
        bank.runtime
            .block_on(bank.connect(server).submit(ticket.message.clone()))
    };

    flip(&own, last);
    let server = bank.service.serve(&flags);
    bank.book
        .record(&ticket, resend(&server).unwrap().into_inner());
    assert!(bank.service.status()["running"]["damaged"][0]["path"] == own.to_str().unwrap());
    server.stop();

    flip(&twin, last);
    let server = bank.service.serve(&flags);
    assert_eq!(resend(&server).unwrap_err().code(), Code::DataLoss);
    server.rejection("bob", &["create", "asset=USD"]);
    assert_eq!(
        (bank.service.audit(), bank.service.verify().audited),
        (2, 2)
    );
}

#[test]
fn a_secret_that_is_lost_while_serving_is_written_again() {
    let (site, server) = Site::new(true, &[]);
    fs::remove_dir_all(site.service.dir.join("secrets")).unwrap();
    server.stop();
    let _server = site.service.serve(&[]);
    assert_eq!(
        (site.service.audit(), site.service.verify().audited),
        (4, 4)
    );
}

#[test]
fn check_finds_nothing_in_a_service_or_its_mirror_while_epochs_close_under_it() {
    let mut bank = Bank::new(4);
    let mirror = bank.service.path("mirror");
    let flags = ["--audit-interval", "1", "--scrub-interval", "1", "--mirror"];
    let server = bank
        .service
        .serve(&[&flags[..], &[mirror.to_str().unwrap()]].concat());
    bank.repeat(&server);
    let load = bank.load(&server, Duration::from_secs(2));
    wait_for("two epochs", || {
        assert!(damaged(&bank.service.dir).is_empty() && damaged(&mirror).is_empty());
        (bank.service.status()["epochs"].as_u64()? >= 2).then_some(())
    });
    server.stop();
    bank.join(load);
}
