//! Seeded damage to each file of a service and of its mirror, stopped and running.
//!
//! Every case must end in a refusal that names the file, or in a valid trace that honours every
//! receipt. With a mirror it must reach that trace after a refusal too, from the side that is whole.

use std::fs;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use rand::Rng;
use rand::seq::SliceRandom;
use sumac_operator::{
    BackupOptions, Ending, Remedy, RestoreOptions, Service, back_up, check_folder, restore,
};
use tokio::time::timeout;
use tonic::Code;

use crate::common::{Backend, copy_private, files_under};
use crate::run::{PATIENCE, Run, Tally};
use crate::{count, setting};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Harm {
    Flip,
    Truncate,
    Delete,
    /// For the same file of an epoch ago, or else for a copy of itself.
    SwapOlder,
    /// For the same file of another service.
    SwapForeign,
    /// For another file of the same folder.
    SwapSibling,
}

const HARMS: [Harm; 7] = [
    Harm::Flip,
    Harm::Flip,
    Harm::Truncate,
    Harm::Delete,
    Harm::SwapOlder,
    Harm::SwapForeign,
    Harm::SwapSibling,
];

/// How the path of each kind of file ends, or starts after its last slash. Seeds take them in turn.
const KINDS: [&str; 27] = [
    "/trace",
    "/trace",
    "/trace.pending",
    "/trace.bookmark",
    "/store/head",
    "/store/checkpoint",
    "/store/journal-",
    "/store/snapshot-",
    "/store/lock",
    "/store/seal",
    "/db",
    "/sled/",
    "/replies/0",
    "/secrets/blinding.key",
    "/secrets/operator-",
    "/governor.key",
    "/identity",
    "/manifest.json",
    "/manifest.sha256",
    "/keys/",
    "/mirror.path",
    "/mirror.path.spare",
    "/is-a-mirror",
    "/trace.closes",
    "/history/0",
    "/history.kept",
    "/index/",
];

fn is_of(kind: &str, path: &Path) -> bool {
    let path = path.to_str().unwrap();
    path.ends_with(kind) || kind.ends_with(['-', '0', '/']) && path.contains(kind)
}

struct Case<'a> {
    run: Run,
    other: &'a Run,
    kind: &'static str,
    /// The damaged file, once there is one.
    path: PathBuf,
    is_in_mirror: bool,
    notes: Vec<String>,
}

/// Adds a closed epoch and requests beyond it, and keeps copies of the service from before.
async fn grow(run: &mut Run) -> Service {
    let service = run.start(&Arc::default()).await.unwrap();
    let mut dice = run.dice();
    for side in ["service", "mirror"] {
        copy_private(&run.path(side), &run.path(&format!("old-{side}")));
    }
    run.round(&service, &mut dice).await;
    run.settle(&service).await;
    run.round(&service, &mut dice).await;
    if run.backend == Backend::Spartan && dice.gen_bool(0.5) {
        run.outgrow_snapshot(&service, &mut dice).await;
    }
    service
}

impl Case<'_> {
    fn strike(&mut self) -> Harm {
        let sides = ["service", "mirror"].map(|side| (side, files_under(&self.run.path(side))));
        let of_kind = |(side, files): &(&'static str, Vec<PathBuf>)| {
            let files = files.iter().filter(|path| is_of(self.kind, path));
            Vec::from_iter(files.map(|path| (*side, path.clone())))
        };
        let (mut rng, choices) = (self.run.dice(), sides.iter().flat_map(of_kind));
        // A running service has no seal, and Groth16 notes no closes.
        let fallback = ("service", self.run.path("service/trace"));
        let choices = Vec::from_iter(choices);
        let (side, path) = choices.choose(&mut rng).unwrap_or(&fallback).clone();
        let (harm, mut bytes) = (*HARMS.choose(&mut rng).unwrap(), fs::read(&path).unwrap());
        let relative = path.strip_prefix(self.run.path(side)).unwrap();
        let older = self.run.path(&format!("old-{side}")).join(relative);
        let any =
            |files: Vec<PathBuf>, rng: &mut _| files.choose(rng).map(|p| fs::read(p).unwrap());
        let swap = |other: Option<Vec<u8>>, own: Vec<u8>| {
            fs::remove_file(&path).unwrap();
            fs::write(&path, other.unwrap_or(own)).unwrap();
        };
        match harm {
            Harm::Delete => fs::remove_file(&path).unwrap(),
            Harm::Flip | Harm::Truncate if bytes.is_empty() => fs::write(&path, [1]).unwrap(),
            Harm::Flip => {
                // Half fall near the end, which is newest.
                let from = rng.gen_range(0..2) * bytes.len().saturating_sub(1500);
                let at = rng.gen_range(from..bytes.len());
                let old = bytes[at];
                // The secrets' files are text, in which case and the kind of space mean nothing.
                while bytes[at].eq_ignore_ascii_case(&old)
                    || [bytes[at], old]
                        .iter()
                        .all(|byte| char::from(*byte).is_whitespace())
                {
                    bytes[at] = old ^ 1 << rng.gen_range(0..8);
                }
                let file = fs::File::options().write(true).open(&path).unwrap();
                file.write_all_at(&bytes[at..=at], at as u64).unwrap();
            }
            Harm::Truncate => {
                let length = rng.gen_range(0..bytes.len()) * rng.gen_range(0..4).min(1);
                let file = fs::File::options().write(true).open(&path).unwrap();
                file.set_len(length as u64).unwrap();
            }
            Harm::SwapOlder => swap(fs::read(older).ok(), bytes),
            Harm::SwapForeign => {
                let mut files = files_under(&self.other.path(side));
                files.retain(|other| is_of(self.kind, other));
                swap(any(files, &mut rng), bytes);
            }
            Harm::SwapSibling => {
                let mut files = files_under(path.parent().unwrap());
                files.retain(|other| *other != path && other.parent() == path.parent());
                swap(any(files, &mut rng), bytes);
            }
        }
        println!("  {harm:?} of {side}/{}", relative.display());
        self.notes
            .extend([format!("harm {harm:?}"), format!("side {side}")]);
        self.run.has_lost_history =
            self.kind == "/history/0" && harm == Harm::Delete && self.run.mirror.is_none();
        (self.path, self.is_in_mirror) = (path, side == "mirror");
        harm
    }

    #[track_caller]
    fn refused(&mut self, by: &str, error: impl ToString) {
        let error = error.to_string();
        println!("  {by}: {error}");
        assert!(
            error.contains(self.path.to_str().unwrap()),
            "it names another file"
        );
        self.notes.push(format!("refused by {by}"));
    }

    async fn strike_stopped(&mut self, service: Service) {
        if self.run.rng.gen_bool(0.5) {
            self.run.simulation.crash();
        }
        _ = service.shutdown().await;
        self.run.simulation.restart();
        let harm = self.strike();
        let side = self.run.path(if self.is_in_mirror {
            "mirror"
        } else {
            "service"
        });
        let found = check_folder(&self.run.simulation.disk(), &side).unwrap();
        // sled's files are under one checksum, and only after a clean stop.
        let is_sled = self.path.starts_with(side.join("store/sled"));
        let is_unsealed = self.kind == "/index/" && !side.join("index/seal").exists();
        let holds_nothing = ["lock", "store/is-a-mirror", "trace.pending"]
            .iter()
            .any(|name| self.path.ends_with(name));
        if !is_sled && !found.is_empty() {
            self.refused("check", format!("{found:?}").replace("\\\"", "\""));
        } else {
            assert!(
                harm != Harm::Flip || is_sled || is_unsealed || holds_nothing,
                "check passed a flip"
            );
        }
    }

    async fn strike_running(&mut self, service: Service) {
        self.strike();
        self.notes.push("running".into());
        let (mut dice, run) = (self.run.dice(), &self.run);
        let work = async {
            run.round(&service, &mut dice).await;
            if dice.gen_bool(0.5) {
                _ = service.audit().await;
            }
            timeout(
                Duration::from_millis(dice.gen_range(0..60)),
                service.ended(),
            )
            .await
        };
        if let Ok(Ending::Failed(error)) = work.await {
            self.refused("the running service", error);
        }
        if let Err(error) = service.shutdown().await {
            self.refused("the stop", error);
        }
    }

    /// A backup is refused, or is whole.
    fn back_up(&mut self) {
        let (disk, backup) = (self.run.simulation.disk(), self.run.path("backup"));
        let side = self.run.path(if self.is_in_mirror {
            "mirror"
        } else {
            "service"
        });
        match back_up(&disk, &side, &backup, &BackupOptions::default()) {
            Ok(copied) => {
                assert!(copied.executed >= self.run.book.last_seq());
                assert_eq!(check_folder(&disk, &backup).unwrap(), []);
            }
            Err(error) => self.refused("backup", error),
        }
    }

    /// Starts the service again, after a refusal from the side that is whole if there is one.
    async fn go_on(&mut self) -> Option<Service> {
        let error = match self.run.start(&Arc::default()).await {
            Ok(service) => return Some(service),
            Err(error) => error,
        };
        self.refused("the start", error);
        self.run.mirror?;
        if self.is_in_mirror {
            self.run.mirror = Some("new-mirror");
        } else {
            self.restore_from_mirror();
        }
        Some(self.run.start(&Arc::default()).await.unwrap())
    }

    fn restore_from_mirror(&self) {
        let (root, mirror) = (
            self.run.path("service"),
            self.run.path(self.run.mirror.unwrap()),
        );
        fs::remove_dir_all(&root).unwrap();
        restore(
            &self.run.simulation.disk(),
            &mirror,
            &root,
            &RestoreOptions::default(),
        )
        .unwrap();
    }

    /// Without a mirror, the one request whose reply is lost is refused when it is sent again.
    async fn meets_a_lost_reply(&mut self, service: &Service) -> bool {
        for ticket in self.run.book.all_answered() {
            if let Err(status) = service.submit(ticket.message.clone()).await {
                assert!(
                    status.code() == Code::DataLoss && self.run.mirror.is_none(),
                    "{status}"
                );
                let name = self.path.file_name().unwrap().to_str().unwrap();
                assert!(status.message().contains(name), "{status}");
                self.notes.push("refused by a resend".into());
                return true;
            }
        }
        false
    }

    async fn play(&mut self, is_running: bool) {
        self.run.scrub_interval = is_running.then_some(Duration::from_millis(20));
        let service = grow(&mut self.run).await;
        match is_running {
            true => self.strike_running(service).await,
            false => self.strike_stopped(service).await,
        }
        self.back_up();
        let Some(service) = self.go_on().await else {
            return self.notes.push("ended in a refusal".into());
        };
        if self.meets_a_lost_reply(&service).await {
            self.notes.push("ended in a refusal".into());
            return service.shutdown().await.unwrap();
        }
        let mut dice = self.run.dice();
        self.run.round(&service, &mut dice).await;
        self.run.settle(&service).await;
        service.shutdown().await.unwrap();
        self.notes.push("ended in a valid trace".into());

        let check = |name| check_folder(&self.run.simulation.disk(), &self.run.path(name)).unwrap();
        let stays = |damage: &sumac_operator::Damage| {
            damage.remedy == Remedy::Replace && damage.path == self.path
        };
        assert!(check("service").iter().all(stays), "{:?}", check("service"));
        if let Some(mirror) = self.run.mirror {
            assert_eq!(check(mirror), [], "the mirror has lost its good copy");
            self.restore_from_mirror();
            let service = self.run.start(&Arc::default()).await.unwrap();
            service.shutdown().await.unwrap();
        }
    }
}

async fn damage_to_any_file_ends_in_a_refusal_that_names_it_or_in_a_valid_trace(backend: Backend) {
    let (first, cases) = (
        setting("SUMAC_DAMAGE_SEED", 0),
        count("SUMAC_DAMAGES", backend, KINDS.len() as u64, 3),
    );
    let (original, mut tally) = (Run::with_history(backend, 0).await, Tally::new());
    let mut other = Run::with_history(backend, u64::MAX).await;
    other.mirror = Some("mirror");
    let service = other.start(&Arc::default()).await.unwrap();
    other.round(&service, &mut other.rng.clone()).await;
    service.shutdown().await.unwrap();
    for seed in first..first + cases {
        println!("SUMAC_DAMAGE_SEED={seed}");
        let (lap, place) = (seed as usize / KINDS.len(), seed as usize % KINDS.len());
        let (kind, mut run) = (KINDS[place], original.fork(seed));
        run.mirror = (run.rng.gen_bool(0.8) || kind.contains("mirror")).then_some("mirror");
        if run.mirror.is_none() {
            fs::create_dir(run.path("mirror")).unwrap();
        }
        let mut case = Case {
            run,
            other: &other,
            kind,
            path: PathBuf::new(),
            is_in_mirror: false,
            notes: Vec::new(),
        };
        // Two laps strike each kind both stopped and running.
        let played = timeout(PATIENCE, case.play((lap + place) % 2 == 1)).await;
        played.expect("the service hangs");
        for note in case.notes {
            *tally.entry(note).or_default() += 1;
        }
    }
    for side in ["service", "mirror"] {
        let files = files_under(&other.path(side));
        let is_missed = |path: &&PathBuf| !KINDS.iter().any(|kind| is_of(kind, path));
        assert_eq!(
            files.iter().find(is_missed),
            None,
            "no seed picks this file"
        );
    }
    println!("{cases} cases under {backend}: {tally:#?}");
}
under_each_backend!(async damage_to_any_file_ends_in_a_refusal_that_names_it_or_in_a_valid_trace);
