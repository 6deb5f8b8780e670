//! Who works for this operator, and who was turned away.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use sumac_proto::jobs::v1::Heartbeat;
use tracing::{info, warn};

use super::health::Census;
use super::wire::VERSION;
use super::{MAX_WORKERS, SILENCE};
use crate::{PoolOptions, WorkerStatus, plain};

/// So many invalid proofs in a row get a worker refused.
const MAX_BAD_PROOFS: u32 = 3;
/// A refused worker stays in the list this long, for whoever wonders where it went.
const REFUSAL_SHOWN: Duration = Duration::from_secs(300);

/// The keys that the service runs on.
pub(super) struct Wanted {
    pub(super) program: String,
    pub(super) fingerprint: [u8; 32],
}

pub(super) struct Membership {
    wanted: Wanted,
    /// By the random number that each process draws, since names may repeat.
    members: HashMap<u64, Member>,
}

struct Member {
    status: WorkerStatus,
    heard: Instant,
    bad_proofs: u32,
}

impl Membership {
    pub(super) fn new(wanted: Wanted) -> Self {
        Self {
            wanted,
            members: HashMap::new(),
        }
    }

    /// Notes a heartbeat. The error is the reason to refuse its sender.
    pub(super) fn hear(&mut self, beat: &Heartbeat, now: Instant) -> Result<(), String> {
        if beat.leaving {
            if let Some(member) = self.members.remove(&beat.instance) {
                info!(worker = member.status.name, "a worker left");
            }
            return Ok(());
        }
        if self.members.len() >= MAX_WORKERS && !self.members.contains_key(&beat.instance) {
            return Err(format!("the service has {MAX_WORKERS} workers already"));
        }
        let member = self.members.entry(beat.instance);
        let member = member.or_insert_with(|| Member::new(beat, &self.wanted, now));
        member.heard = now;
        member.offer(beat.threads);
        member.status.busy = member.status.threads.min(beat.holding.len() as u32);
        member.status.refused.clone().map_or(Ok(()), Err)
    }

    /// Notes that a worker's proof was taken.
    pub(super) fn credit(&mut self, instance: u64) {
        if let Some(member) = self.members.get_mut(&instance) {
            member.status.proofs += 1;
            member.bad_proofs = 0;
        }
    }

    /// Notes that a worker's proof did not verify.
    pub(super) fn blame(&mut self, instance: u64) {
        let Some(member) = self.members.get_mut(&instance) else {
            return;
        };
        member.bad_proofs = member.bad_proofs.saturating_add(1);
        if member.bad_proofs == MAX_BAD_PROOFS && member.status.refused.is_none() {
            member.refuse(format!(
                "returned {MAX_BAD_PROOFS} invalid proofs in a row; check its machine and its build"
            ));
        }
    }

    pub(super) fn forget_the_silent(&mut self, now: Instant) {
        self.members.retain(|_, member| {
            let silent = now.saturating_duration_since(member.heard);
            if member.status.refused.is_some() {
                return silent < REFUSAL_SHOWN;
            }
            if silent >= SILENCE {
                warn!(worker = member.status.name, "a worker fell silent");
            }
            silent < SILENCE
        });
    }

    pub(super) fn name(&self, instance: u64) -> String {
        let member = self.members.get(&instance);
        member.map_or_else(|| "unknown".into(), |member| member.status.name.clone())
    }

    pub(super) fn statuses(&self) -> Vec<WorkerStatus> {
        let mut all: Vec<_> = self.members.values().map(|m| m.status.clone()).collect();
        all.sort_by(|a, b| a.name.cmp(&b.name));
        all
    }

    pub(super) fn census(&self) -> Census {
        let admitted = || self.members.values().filter(|m| m.status.refused.is_none());
        let workers = admitted().count();
        Census {
            workers,
            threads: admitted().map(|m| m.status.threads as usize).sum(),
            busy: admitted().map(|m| m.status.busy as usize).sum(),
            refused: self.members.len() - workers,
        }
    }
}

impl Member {
    fn new(beat: &Heartbeat, wanted: &Wanted, now: Instant) -> Self {
        let status = WorkerStatus {
            name: plain(&beat.name),
            threads: beat.threads.min(PoolOptions::MAX_THREADS as u32),
            busy: 0,
            proofs: 0,
            refused: None,
        };
        let mut member = Self {
            status,
            heard: now,
            bad_proofs: 0,
        };
        match objection(beat, wanted) {
            Some(reason) => member.refuse(reason),
            None => info!(worker = member.status.name, beat.threads, "a worker joined"),
        }
        member
    }

    /// A worker offers no threads while it cannot reach the queue.
    fn offer(&mut self, threads: u32) {
        let worker = &self.status.name;
        match (self.status.threads, threads) {
            (1.., 0) => warn!(worker, "a worker cannot reach the job queue; see its log"),
            (0, 1..) => info!(worker, "a worker reaches the job queue again"),
            _ => {}
        }
        self.status.threads = threads.min(PoolOptions::MAX_THREADS as u32);
    }

    fn refuse(&mut self, reason: String) {
        let reason = format!("worker {} {reason}", self.status.name);
        warn!(worker = self.status.name, reason, "refused a worker");
        self.status.refused = Some(reason);
    }
}

fn objection(beat: &Heartbeat, wanted: &Wanted) -> Option<String> {
    let short = |fingerprint: &[u8]| hex::encode(&fingerprint[..fingerprint.len().min(8)]);
    if beat.version != VERSION {
        Some(format!(
            "speaks version {} of the job protocol and the service version {VERSION}; \
             run the same release on both",
            beat.version
        ))
    } else if beat.program != wanted.program {
        Some(format!(
            "has keys for the program {} and the service runs {}; give it a copy of the \
             service's keys",
            plain(&beat.program),
            wanted.program
        ))
    } else if beat.keys != wanted.fingerprint {
        Some(format!(
            "has other keys for {} ({}) than the service ({}); give it a copy of the service's keys",
            wanted.program,
            short(&beat.keys),
            short(&wanted.fingerprint)
        ))
    } else {
        None
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn membership() -> Membership {
        Membership::new(Wanted {
            program: "ledger".into(),
            fingerprint: [7; 32],
        })
    }

    fn beat(instance: u64) -> Heartbeat {
        Heartbeat {
            version: VERSION,
            instance,
            name: format!("w{instance}"),
            program: "ledger".into(),
            keys: vec![7; 32],
            threads: 4,
            ..Heartbeat::default()
        }
    }

    #[test]
    fn another_release_program_or_key_is_refused_by_name() {
        let (mut membership, now) = (membership(), Instant::now());
        let mut beats = [beat(1), beat(2), beat(3)];
        beats[0].version += 1;
        beats[1].program = "kv\x1b[2J".into();
        beats[2].keys = vec![9];
        let expected = [
            "worker w1 speaks version 2",
            "worker w2 has keys for the program kv?[2J and the service runs ledger",
            "worker w3 has other keys for ledger (09)",
        ];
        for (beat, expected) in beats.iter().zip(expected) {
            let reason = membership.hear(beat, now).unwrap_err();
            assert!(reason.starts_with(expected), "{reason}");
        }
        let census = membership.census();
        assert_eq!((census.workers, census.threads, census.refused), (0, 0, 3));
    }

    #[test]
    fn only_bad_proofs_in_a_row_get_a_worker_refused() {
        let (mut membership, now) = (membership(), Instant::now());
        membership.hear(&beat(1), now).unwrap();
        (1..MAX_BAD_PROOFS).for_each(|_| membership.blame(1));
        membership.credit(1);
        (1..MAX_BAD_PROOFS).for_each(|_| membership.blame(1));
        membership.hear(&beat(1), now).unwrap();
        membership.blame(1);
        let reason = membership.hear(&beat(1), now).unwrap_err();
        assert!(reason.contains("invalid proofs"), "{reason}");
    }

    #[test]
    fn workers_that_leave_or_fall_silent_no_longer_count() {
        let (mut membership, start) = (membership(), Instant::now());
        (1..=3).for_each(|instance| membership.hear(&beat(instance), start).unwrap());
        let census = membership.census();
        assert_eq!((census.workers, census.threads, census.refused), (3, 12, 0));
        let mut goodbye = beat(1);
        goodbye.leaving = true;
        membership.hear(&goodbye, start).unwrap();
        membership.hear(&beat(2), start + SILENCE).unwrap();
        membership.forget_the_silent(start + SILENCE);
        let names: Vec<_> = membership.statuses().into_iter().map(|w| w.name).collect();
        assert_eq!(names, ["w2"]);
    }
}
