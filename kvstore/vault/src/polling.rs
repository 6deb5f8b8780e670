//! When a party polls for a message, rather than sleep until it comes.
//!
//! Waking a core costs several times what a round does, so between close parties it pays to poll, and to
//! yield the core between tries. Over a slow link that only burns time, and on a busy machine each yield
//! gives a whole time slice away. So polling has to pay its way, and rests when it does not.

use std::time::{Duration, Instant};

/// How long one wait may poll.
pub(crate) const LIMIT: Duration = Duration::from_micros(150);
/// About what sleeping and waking would have cost.
const SAVING: Duration = Duration::from_micros(25);
/// The credit after a rest, and the most that can be saved up.
const CREDITS: (Duration, Duration) = (Duration::from_millis(2), Duration::from_millis(20));
const REST: Duration = Duration::from_millis(250);

/// The account of what polling has saved and wasted.
pub(crate) struct Polling {
    credit: Duration,
    resting_until: Instant,
}

impl Polling {
    pub(crate) fn new(now: Instant) -> Self {
        Self {
            credit: CREDITS.0,
            resting_until: now,
        }
    }

    pub(crate) fn pays(&self, now: Instant) -> bool {
        now >= self.resting_until
    }

    /// Notes a wait that has polled for so long, until `now`.
    pub(crate) fn note(&mut self, polled: Duration, now: Instant) {
        if polled < LIMIT {
            self.credit = CREDITS.1.min(self.credit + SAVING);
        } else if let Some(left) = self.credit.checked_sub(polled) {
            self.credit = left;
        } else {
            *self = Self::new(now + REST);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The share of 100,000 waits that poll, if wait `n` takes `wait(n)` microseconds.
    fn share_that_polls(wait: impl Fn(u32) -> u64) -> f64 {
        let mut now = Instant::now();
        let mut polling = Polling::new(now);
        let polls = (0..100_000).filter(|number| {
            let (polls, wait) = (polling.pays(now), Duration::from_micros(wait(*number)));
            now += if polls { wait } else { wait.min(LIMIT) };
            if polls {
                polling.note(wait, now);
            }
            polls
        });
        polls.count() as f64 / 1e5
    }

    #[test]
    fn close_parties_poll_on_in_spite_of_rare_long_waits() {
        let wait = |number| if number % 1000 == 999 { 3000 } else { 10 };
        assert_eq!(share_that_polls(wait), 1.0);
    }

    #[test]
    fn a_slow_link_or_a_busy_machine_all_but_ends_polling() {
        assert!(share_that_polls(|_| 150) < 0.01);
        assert!(share_that_polls(|number| if number % 10 == 0 { 3000 } else { 10 }) < 0.01);
    }
}
