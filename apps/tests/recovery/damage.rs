//! Damaged, lost and swapped files, as an operator meets them through the `sumac` binary.

use std::fs;
use std::path::Path;
use std::time::Duration;

use sumac_trace::internal::Entry;
use tonic::Code;

use crate::common::{
    Backend, Server, Service, Suite, copy_private, failure, files_under, json, wait_for,
};
use crate::ledger::Order;
use crate::processes::Bank;
use crate::site::{RESPONSE, SIGNATURE, Site, copy, damaged, end_of, entries, flip, stops_for};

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
        let mut bank = Bank::new(Backend::Groth16, 0);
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
    let mut bank = Bank::new(Backend::Groth16, 0);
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

fn check_finds_nothing_in_a_service_or_its_mirror_while_epochs_close_under_it(backend: Backend) {
    let mut bank = Bank::new(backend, 4);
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
under_each_backend!(check_finds_nothing_in_a_service_or_its_mirror_while_epochs_close_under_it);
