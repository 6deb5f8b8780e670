//! The parts of requests that wait at one party, and how the three agree on their order (clause O15).

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use parking_lot::{Condvar, Mutex};
use sumac_client::vault::layout::ID_BYTES;
use sumac_doram::{Error, Party, Peer, Result};
use sumac_proto::vault::v1::AccessReply;
use tokio::sync::oneshot;
use tonic::Status;

use crate::batch::MAX_REQUESTS;
use crate::fault::{Fault, planted};
use crate::rations::Ration;

/// The most parts that wait. Their number fits a byte.
pub(crate) const MAX_WAITING: usize = u8::MAX as usize;
/// How long a part waits for the other two.
pub(crate) const EXPIRY: Duration = Duration::from_secs(5);
/// How often party 0 speaks when it has nothing to propose, so that a lost link is noticed.
const HEARTBEAT: Duration = Duration::from_secs(1);
/// The bounds on its pause before it proposes again what the others did not hold.
const PAUSES: (Duration, Duration) = (Duration::from_micros(250), Duration::from_millis(100));

pub(crate) type Id = [u8; ID_BYTES];
pub(crate) type Reply = oneshot::Sender<Result<AccessReply, Status>>;

/// One party's part of a request.
pub(crate) struct Waiting {
    pub(crate) id: Id,
    pub(crate) part: Vec<u8>,
    pub(crate) since: Instant,
    pub(crate) ration: Ration,
    pub(crate) reply: Reply,
}

/// Why a part is not taken.
pub(crate) enum Refused {
    Closed,
    Full,
}

/// Only the thread that runs the batches removes parts, so one that it has said it holds stays.
#[derive(Default)]
pub(crate) struct Queue {
    /// `None` between runs.
    waiting: Mutex<Option<VecDeque<Waiting>>>,
    changed: Condvar,
}

impl Queue {
    pub(crate) fn open(&self) {
        *self.waiting.lock() = Some(VecDeque::new());
    }

    /// Drops all parts, and with them their callers' replies.
    pub(crate) fn close(&self) {
        *self.waiting.lock() = None;
    }

    /// Has party 0 speak now.
    pub(crate) fn wake(&self) {
        self.changed.notify_all();
    }

    pub(crate) fn len(&self) -> usize {
        self.waiting.lock().as_ref().map_or(0, VecDeque::len)
    }

    /// A part that is sent again takes the place of the first, so that the first cannot run later.
    pub(crate) fn push(&self, new: Waiting) -> Result<(), Refused> {
        let mut waiting = self.waiting.lock();
        let waiting = waiting.as_mut().ok_or(Refused::Closed)?;
        match waiting.iter().position(|old| old.id == new.id) {
            Some(place) => waiting[place] = new,
            None if waiting.len() < MAX_WAITING => waiting.push_back(new),
            None => return Err(Refused::Full),
        }
        self.wake();
        Ok(())
    }

    /// Agrees with the other parties on the next batch, which may be empty. `was_idle` says whether the
    /// last one was.
    pub(crate) fn next_batch(&self, party: &mut Party, was_idle: bool) -> Result<Vec<Waiting>> {
        let number = party.number();
        let (proposed, mut is_common) = match number {
            0 => self.propose(party, was_idle)?,
            _ => self.answer(party)?,
        };
        party.flush()?;
        for peer in Peer::BOTH.into_iter().filter(|peer| peer.of(number) != 0) {
            let held = party.hear(peer, proposed.len() + 1)?;
            if !planted(Fault::LonelyPartsRun) {
                (is_common.iter_mut().zip(held)).for_each(|(is_common, held)| *is_common &= held);
            }
        }
        let common = proposed
            .into_iter()
            .zip(is_common)
            .filter(|(_, is)| *is == 1);
        let common: Vec<Id> = common.map(|(id, _)| id).collect();
        (self.take(&common)).ok_or(Error::Inconsistent("a request that all held is gone"))
    }

    fn propose(&self, party: &mut Party, was_idle: bool) -> Result<(Vec<Id>, Vec<u8>)> {
        let mut waiting = self.waiting.lock();
        let age = waiting.iter().flatten().map(|it| it.since.elapsed()).min();
        let pause = match age {
            None => HEARTBEAT,
            Some(age) if was_idle => age.clamp(PAUSES.0, PAUSES.1),
            Some(_) => Duration::ZERO,
        };
        self.changed.wait_for(&mut waiting, pause);
        drop(waiting);
        let ids = self.ids();
        for peer in Peer::BOTH {
            party.tell(peer, &[ids.len() as u8])?;
            party.tell(peer, ids.as_flattened())?;
        }
        let held = vec![1; ids.len()];
        Ok((ids, held))
    }

    fn answer(&self, party: &mut Party) -> Result<(Vec<Id>, Vec<u8>)> {
        let leader = Peer::BOTH[party.number() - 1];
        let count = usize::from(party.hear(leader, 1)?[0]);
        let proposed: Vec<Id> = party.hear(leader, count * ID_BYTES)?.as_chunks().0.to_vec();
        let own = self.ids();
        let held: Vec<u8> = proposed.iter().map(|id| own.contains(id).into()).collect();
        // A further byte makes the answer to an empty proposal a sign of life.
        let answer = [&held[..], &[0]].concat();
        (Peer::BOTH.into_iter()).try_for_each(|peer| party.tell(peer, &answer))?;
        Ok((proposed, held))
    }

    /// The ids of the parts whose callers still wait.
    fn ids(&self) -> Vec<Id> {
        let mut waiting = self.waiting.lock();
        (waiting.iter_mut()).for_each(|parts| parts.retain(|it| !it.reply.is_closed()));
        waiting.iter().flatten().map(|it| it.id).collect()
    }

    /// Takes the first parts of those that all hold, and lets old ones expire that another party lacks.
    fn take(&self, common: &[Id]) -> Option<Vec<Waiting>> {
        let mut waiting = self.waiting.lock();
        let waiting = waiting.as_mut()?;
        let has_expired = |it: &Waiting| !common.contains(&it.id) && it.since.elapsed() > EXPIRY;
        while let Some(place) = waiting.iter().position(has_expired) {
            let lonely = "the request's other parts have not reached their parties";
            _ = waiting
                .remove(place)?
                .reply
                .send(Err(Status::unavailable(lonely)));
        }
        let take = |id: &Id| {
            let mut taken = waiting.remove(waiting.iter().position(|it| it.id == *id)?)?;
            taken.ration.spend();
            Some(taken)
        };
        common.iter().take(MAX_REQUESTS).map(take).collect()
    }
}
