//! A rate limit for each caller, by the generic cell rate algorithm.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::{Duration, Instant};

/// How often a full table is searched for callers that may be forgotten.
const SWEEP_INTERVAL: Duration = Duration::from_secs(1);

/// Tracks the callers, of type `C`, that have used some of their rate.
pub struct RateLimit<C> {
    /// The time that one request uses up. Zero means no limit.
    cost: Duration,
    /// How much time a caller may use up in advance.
    credit: Duration,
    /// When each caller will have paid for its requests. One that has is as good as unknown.
    paid_at: HashMap<C, Instant>,
    max_callers: usize,
    next_sweep: Instant,
}

impl<C: Hash + Eq> RateLimit<C> {
    /// Each caller may keep up `rate` requests a second, or any number if that is 0, and send `burst`
    /// ahead of it.
    pub fn new(rate: u32, burst: u32, max_callers: usize, now: Instant) -> Self {
        let cost = Duration::from_secs(1).checked_div(rate).unwrap_or_default();
        Self {
            cost,
            credit: cost * burst.max(1),
            paid_at: HashMap::new(),
            max_callers,
            next_sweep: now,
        }
    }

    /// Counts one request, or says how long the caller must wait.
    pub fn take(&mut self, caller: C, now: Instant) -> Result<(), Duration> {
        if self.cost.is_zero() {
            return Ok(());
        }
        if !self.paid_at.contains_key(&caller) && !self.has_room(now) {
            return Err(SWEEP_INTERVAL);
        }
        let paid_at = self.paid_at.entry(caller).or_insert(now);
        let debt = paid_at.saturating_duration_since(now) + self.cost;
        if debt > self.credit {
            return Err(debt - self.credit);
        }
        *paid_at = now + debt;
        Ok(())
    }

    fn has_room(&mut self, now: Instant) -> bool {
        if self.paid_at.len() >= self.max_callers && now >= self.next_sweep {
            self.paid_at.retain(|_, paid_at| *paid_at > now);
            self.next_sweep = now + SWEEP_INTERVAL;
        }
        self.paid_at.len() < self.max_callers
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_caller_gets_its_burst_then_its_rate_and_hinders_nobody_else() {
        let start = Instant::now();
        let mut limit = RateLimit::new(10, 3, 100, start);
        for _ in 0..3 {
            assert_eq!(limit.take(1, start), Ok(()));
        }
        let wait = Duration::from_millis(100);
        assert_eq!(limit.take(1, start), Err(wait));
        assert_eq!(limit.take(2, start), Ok(()));
        assert_eq!(limit.take(1, start + wait), Ok(()));
        assert_eq!(limit.take(1, start + wait), Err(wait));
    }

    #[test]
    fn a_full_table_forgets_only_callers_that_owe_nothing() {
        let start = Instant::now();
        let mut limit = RateLimit::new(1, 1, 2, start);
        assert_eq!(limit.take(1, start), Ok(()));
        assert_eq!(limit.take(2, start), Ok(()));
        assert_eq!(limit.take(3, start), Err(SWEEP_INTERVAL));
        assert!(limit.take(1, start).is_err());
        assert_eq!(limit.take(3, start + SWEEP_INTERVAL), Ok(()));
        assert_eq!(limit.paid_at.len(), 1);
    }

    #[test]
    fn a_rate_of_zero_limits_nobody() {
        let now = Instant::now();
        let mut limit = RateLimit::new(0, 1, 1, now);
        assert!((0..10).all(|number| limit.take(number % 2, now).is_ok()));
    }
}
