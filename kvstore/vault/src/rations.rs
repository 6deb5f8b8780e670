//! Each token's rate, against which only a request that runs counts.
//!
//! A request needs all three parties' leave. If one that another party has refused counted too, busy
//! clients could use up each party's rate at different moments, and none would ever get through.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use sumac_server::RateLimit;
use sumac_server::limits::MAX_TRACKED_CALLERS;

/// How many seconds' worth of its rate a token may use at once.
const BURST_SECONDS: u32 = 4;

/// The hash of a token. Where none is asked for, all callers are one.
pub(crate) type Caller = Option<[u8; 32]>;

pub(crate) struct Rations(Arc<Mutex<Accounts>>);

struct Accounts {
    rates: RateLimit<Caller>,
    /// The rations that have come back, and are given out first. Each caller has at most a burst.
    returned: HashMap<Caller, u32>,
    burst: u32,
}

/// Leave for one request. Unless it is spent, it goes back when it is dropped.
#[derive(Default)]
pub(crate) struct Ration(Option<(Arc<Mutex<Accounts>>, Caller)>);

impl Rations {
    /// For so many requests a second, or for any number if that is 0.
    pub(crate) fn new(rate: u32) -> Self {
        let burst = rate.saturating_mul(BURST_SECONDS);
        Self(Arc::new(Mutex::new(Accounts {
            rates: RateLimit::new(rate, burst, MAX_TRACKED_CALLERS, Instant::now()),
            returned: HashMap::new(),
            burst,
        })))
    }

    /// Gives out a ration, or says how long the caller must wait.
    pub(crate) fn take(&self, caller: Caller, now: Instant) -> Result<Ration, Duration> {
        let mut accounts = self.0.lock();
        match accounts.returned.get_mut(&caller) {
            Some(returned @ 1..) => *returned -= 1,
            _ => accounts.rates.take(caller, now)?,
        }
        Ok(Ration(Some((self.0.clone(), caller))))
    }
}

impl Ration {
    pub(crate) fn spend(&mut self) {
        self.0 = None;
    }
}

impl Drop for Ration {
    fn drop(&mut self) {
        if let Some((accounts, caller)) = &self.0 {
            let accounts = &mut *accounts.lock();
            let returned = accounts.returned.entry(*caller).or_default();
            *returned = accounts.burst.min(*returned + 1);
        }
    }
}
