//! The time that the service states.
//!
//! It never goes back (rule V71), so one wrong time far ahead would stop every honest caller until
//! that time comes. Hence a large jump of the machine's clock is not followed unasked. The file
//! `clock` lets a start notice one too.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use prost::Message;
use serde::{Deserialize, Serialize};
use sumac_client::internal::time_text;
use sumac_trace::ServiceId;
use sumac_trace::internal::system_time;
use tonic::Status;

use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::{Error, Folder, Options, Result, checksummed};

/// How often the clock is looked at and saved while no request does so.
const SAVE_INTERVAL: Duration = Duration::from_secs(60);

/// A jump of the machine's clock that the service does not follow until its operator says so.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("the clock shows {}, where the service expects {}", time_text(*now), time_text(*expected))]
pub struct ClockJump {
    /// What the clock shows, in seconds since 1970.
    pub now: u64,
    /// What it would show if it had run on evenly, and the service had never been stopped.
    pub expected: u64,
}

impl From<ClockJump> for Status {
    fn from(jump: ClockJump) -> Self {
        Self::failed_precondition(format!(
            "this method reads the time, and has not run, as {jump}; ask the operator to set the \
             clock, or to accept it with `sumac clock`"
        ))
    }
}

#[derive(Message)]
struct Saved {
    #[prost(bytes = "vec", tag = "1")]
    service: Vec<u8>,
    #[prost(uint64, tag = "2")]
    believed: u64,
    #[prost(uint64, tag = "3")]
    floor: u64,
}

impl Saved {
    fn read(folder: &Folder, service: Option<ServiceId>) -> Result<Option<Self>> {
        match checksummed::read::<Self>(&folder.disk, &folder.clock())? {
            Some(found) if service.is_some_and(|own| found.service != own.to_bytes()) => {
                Err(Error::damaged(&folder.clock(), "it is another service's"))
            }
            found => Ok(found),
        }
    }
}

/// Reads the file, if there is one.
pub(crate) fn check(folder: &Folder, service: Option<ServiceId>) -> Result<()> {
    Saved::read(folder, service).map(drop)
}

pub(crate) struct Clock {
    folder: Folder,
    service: ServiceId,
    offset: Arc<AtomicI64>,
    max_jump: Option<Duration>,
    state: Mutex<State>,
    /// The floor that the file holds. Whoever writes the file holds this, and takes `state` under it.
    saved_floor: Mutex<u64>,
}

struct State {
    /// The last reading that was believed, and when it was taken.
    believed: Option<(u64, Instant)>,
    is_in_doubt: bool,
    /// No request is committed with a time before this.
    floor: u64,
    /// The last reading, or the one that is held.
    stated: u64,
    holds: usize,
}

/// While this lives, the time stands still.
pub(crate) struct Hold<'a>(&'a Clock);

impl Clock {
    /// `latest` is the latest time that a request has, or 0.
    pub(crate) fn open(
        folder: &Folder,
        service: ServiceId,
        latest: u64,
        options: &Options,
    ) -> Result<Self> {
        let saved = match Saved::read(folder, Some(service)) {
            Err(error) if error.is_transient() => return Err(error),
            // A damaged file is made again.
            saved => saved.unwrap_or_default().unwrap_or_default(),
        };
        let believed = saved.believed.max(latest);
        let state = State {
            believed: (believed > 0).then(|| (believed, Instant::now())),
            is_in_doubt: false,
            floor: saved.floor.max(latest),
            stated: 0,
            holds: 0,
        };
        Ok(Self {
            folder: folder.clone(),
            service,
            offset: options.clock_offset.clone(),
            max_jump: options.max_clock_jump,
            state: Mutex::new(state),
            saved_floor: Mutex::new(saved.floor),
        })
    }

    fn reading(&self) -> u64 {
        system_time().saturating_add_signed(self.offset.load(Ordering::Relaxed))
    }

    /// The time for a request that is about to run.
    pub(crate) fn now(&self) -> Result<u64, ClockJump> {
        let mut state = self.state.lock();
        let now = self.reading();
        let expected = |(then, at): (u64, Instant)| then.saturating_add(at.elapsed().as_secs());
        let expected = state.believed.map_or(now, expected);
        let has_jumped =
            (self.max_jump).is_some_and(|most| now.abs_diff(expected) > most.as_secs());
        let was_in_doubt = std::mem::replace(&mut state.is_in_doubt, has_jumped);
        if has_jumped {
            let jump = ClockJump { now, expected };
            if !was_in_doubt {
                tracing::error!(%jump, "refusing methods that read the time; set the clock, or run `sumac clock --accept`");
            }
            return Err(jump);
        }
        state.believed = Some((now, Instant::now()));
        if state.holds == 0 {
            state.stated = now;
        }
        Ok(state.stated.max(state.floor))
    }

    /// As [`Self::now`], for a request that has conflicted. No later time can then overtake it.
    pub(crate) fn hold(&self) -> Result<(u64, Hold<'_>), ClockJump> {
        self.now()?;
        let mut state = self.state.lock();
        state.holds += 1;
        Ok((state.stated.max(state.floor), Hold(self)))
    }

    /// Runs `commit` and says so, unless a later time than `time` has been committed or promised.
    pub(crate) fn commit(&self, time: u64, commit: impl FnOnce()) -> bool {
        let mut state = self.state.lock();
        let is_in_order = time >= state.floor;
        if is_in_order {
            state.floor = time;
            commit();
        }
        is_in_order
    }

    /// Makes it certain, also after a restart, that no more requests get a time up to `time`, which
    /// has passed. Each that got one before has then finished its [`Self::commit`].
    pub(crate) fn leave_behind(&self, time: u64) -> Result<()> {
        let mut saved_floor = self.saved_floor.lock();
        if *saved_floor > time {
            return Ok(());
        }
        self.save(&mut saved_floor, time + 1)
    }

    /// Believes the machine's clock as it is now, and returns what it shows.
    pub(crate) fn accept(&self) -> Result<u64> {
        let now = self.reading();
        let mut state = self.state.lock();
        (state.believed, state.is_in_doubt) = (Some((now, Instant::now())), false);
        drop(state);
        tracing::info!(now = time_text(now), "the operator accepts the clock");
        self.save(&mut self.saved_floor.lock(), 0).map(|()| now)
    }

    /// Raises the floor to at least `floor`, and writes the file.
    fn save(&self, saved_floor: &mut u64, floor: u64) -> Result<()> {
        let mut state = self.state.lock();
        state.floor = state.floor.max(floor);
        let saved = Saved {
            service: self.service.to_bytes().into(),
            believed: state.believed.map_or(0, |(time, _)| time),
            floor: state.floor,
        };
        drop(state);
        let bytes = checksummed::encode(&saved.encode_to_vec());
        (self.folder.disk).write_atomic(&self.folder.clock(), &bytes)?;
        *saved_floor = saved.floor;
        Ok(())
    }

    /// Keeps the file fresh, so that a restart of an idle service does not look like a jump.
    pub(crate) async fn run(self: Arc<Self>, shutdown: Shutdown) -> Result<()> {
        loop {
            let clock = self.clone();
            let save = move || {
                _ = clock.now();
                clock.save(&mut clock.saved_floor.lock(), 0)
            };
            if let Err(error) = blocking(save).await {
                tracing::warn!(%error, "cannot save the time");
            }
            shutdown.unless(tokio::time::sleep(SAVE_INTERVAL)).await?;
        }
    }
}

impl Drop for Hold<'_> {
    fn drop(&mut self) {
        self.0.state.lock().holds -= 1;
    }
}
