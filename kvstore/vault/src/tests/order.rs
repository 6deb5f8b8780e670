//! Which parts form a batch (clause O15).

use std::time::Instant;

use sumac_doram::Party;
use sumac_proto::vault::v1::AccessReply;
use tokio::sync::oneshot::{self, error::TryRecvError};
use tonic::{Code, Status};

use super::trio::on_three_threads;
use crate::fault::Fault;
use crate::queue::{EXPIRY, MAX_WAITING, Queue, Refused, Waiting};
use crate::rations::{Ration, Rations};

type Caller = oneshot::Receiver<Result<AccessReply, Status>>;

fn part(id: u8, byte: u8, since: Instant) -> (Waiting, Caller) {
    let (reply, caller) = oneshot::channel();
    let waiting = Waiting {
        id: [id; 16],
        part: vec![byte],
        since,
        ration: Ration::default(),
        reply,
    };
    (waiting, caller)
}

/// The three parties' queues, and the callers that wait at each.
#[derive(Default)]
struct Queues {
    queues: [Queue; 3],
    callers: [Vec<Caller>; 3],
}

impl Queues {
    /// With parts of these ids, each of which holds its id.
    fn new(ids: [&[u8]; 3], since: Instant) -> Self {
        let mut this = Self::default();
        for (party, ids) in ids.into_iter().enumerate() {
            this.queues[party].open();
            (ids.iter()).for_each(|id| this.push(party, part(*id, *id, since)));
        }
        this
    }

    fn push(&mut self, party: usize, (waiting, caller): (Waiting, Caller)) {
        assert!(self.queues[party].push(waiting).is_ok());
        self.callers[party].push(caller);
    }

    /// The parts that each party takes.
    fn next_batch(&self, planted: Option<Fault>) -> [Vec<u8>; 3] {
        on_three_threads(planted, |number, link| {
            let mut party = Party::join(number, Box::new(link), [number as u8; 32]).unwrap();
            let batch = self.queues[number].next_batch(&mut party, false).unwrap();
            batch.into_iter().flat_map(|it| it.part).collect()
        })
    }
}

#[test]
fn a_request_runs_only_if_all_three_have_its_parts_and_in_the_order_of_party_0() {
    let ids: [&[u8]; 3] = [&[1, 9, 2, 3, 8], &[8, 2, 4, 9], &[3, 4, 8, 5, 9]];
    let batches = Queues::new(ids, Instant::now()).next_batch(None);
    assert_eq!(batches, [[9, 8]; 3]);

    let without = Queues::new(ids, Instant::now()).next_batch(Some(Fault::LonelyPartsRun));
    assert!(without[0] != without[1] && without[1] != without[2]);
}

#[test]
fn a_batch_has_eight_requests_and_the_others_wait_however_old_they_are() {
    let ids = Vec::from_iter(0..10);
    let queues = Queues::new([&ids; 3], Instant::now() - 2 * EXPIRY);
    assert_eq!(queues.next_batch(None), [&ids[..8]; 3]);
    assert_eq!(queues.next_batch(None), [&ids[8..]; 3]);
}

#[test]
fn an_old_part_that_another_party_lacks_expires() {
    let mut queues = Queues::new([&[1], &[1], &[2]], Instant::now() - 2 * EXPIRY);
    assert_eq!(queues.next_batch(None), [[0u8; 0]; 3]);
    for callers in &mut queues.callers {
        let status = callers[0].try_recv().unwrap().unwrap_err();
        assert_eq!(status.code(), Code::Unavailable);
    }
}

#[test]
fn a_part_that_is_sent_again_replaces_the_first_and_nothing_is_left_to_run_later() {
    let mut queues = Queues::new([&[1]; 3], Instant::now());
    (0..3).for_each(|party| queues.push(party, part(1, 7, Instant::now())));
    let first = queues.callers[0][0].try_recv();
    assert!(matches!(first, Err(TryRecvError::Closed)));
    assert_eq!(queues.next_batch(None), [[7]; 3]);
    assert!(queues.queues.iter().all(|queue| queue.len() == 0));
}

#[test]
fn a_request_does_not_run_once_its_caller_has_left_one_party() {
    for party in 0..3 {
        let mut queues = Queues::new([&[1, 2]; 3], Instant::now());
        queues.callers[party].remove(0);
        assert_eq!(queues.next_batch(None), [[2]; 3]);
    }
}

#[test]
fn only_a_request_that_runs_counts_against_the_rate() {
    let (rations, now) = (Rations::new(1), Instant::now());
    let mut queues = Queues::new([&[], &[0], &[0]], now);
    for id in 0..4 {
        let (mut waiting, caller) = part(id, id, now);
        waiting.ration = rations.take(None, now).unwrap();
        queues.push(0, (waiting, caller));
    }
    assert!(rations.take(None, now).is_err());
    // The other parties have refused three of them, whose callers leave.
    queues.callers[0].truncate(1);
    assert_eq!(queues.next_batch(None), [[0]; 3]);
    let again = [(); 4].map(|()| rations.take(None, now));
    assert_eq!(again.map(|it| it.is_ok()), [true, true, true, false]);
}

#[test]
fn a_queue_that_is_full_or_between_runs_refuses_a_part() {
    let ids = Vec::from_iter(0..MAX_WAITING as u8);
    let queues = Queues::new([&ids; 3], Instant::now());
    let push = || queues.queues[0].push(part(u8::MAX, 0, Instant::now()).0);
    assert!(matches!(push(), Err(Refused::Full)));
    assert_eq!(queues.next_batch(None), [&ids[..8]; 3]);
    queues.queues[0].close();
    assert!(matches!(push(), Err(Refused::Closed)));
}
