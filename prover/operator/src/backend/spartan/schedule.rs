//! Requests that wait for their epoch's cut, and when that is due.

use std::collections::BTreeMap;
use std::future::pending;
use std::time::Duration;

use parking_lot::Mutex;
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use crate::{AuditInterval, Options};

/// By default, the scans take at most about one part in this many of a service's time.
const SCANS_APART: u32 = 5;

pub(super) struct Schedule<T> {
    interval: AuditInterval,
    /// So many waiting requests make a cut due at once.
    crowd: u64,
    /// The requests of each epoch that is not audited. The backlog bounds them; after a restart,
    /// the journal, which is about as large as a snapshot at most.
    epochs: Mutex<BTreeMap<u64, Vec<T>>>,
    /// Since when the running epoch has had requests, and how many.
    running: watch::Sender<Option<(Instant, u64)>>,
    last_scans: Mutex<Duration>,
}

impl<T> Schedule<T> {
    pub(super) fn new(interval: AuditInterval, backlog: u64) -> Self {
        Self {
            interval,
            crowd: backlog.div_ceil(2),
            epochs: Mutex::default(),
            running: watch::Sender::new(None),
            last_scans: Mutex::default(),
        }
    }

    pub(super) fn push(&self, epoch: u64, request: T) {
        self.epochs.lock().entry(epoch).or_default().push(request);
        self.running.send_if_modified(|running| {
            let (_, count) = running.get_or_insert_with(|| (Instant::now(), 0));
            *count += 1;
            *count == 1 || *count == self.crowd
        });
    }

    pub(super) fn cut(&self) {
        self.running.send_replace(None);
    }

    /// All the requests of an epoch that is cut.
    pub(super) fn take(&self, epoch: u64) -> Vec<T> {
        self.epochs.lock().remove(&epoch).unwrap_or_default()
    }

    /// Notes how long an epoch's scans took.
    pub(super) fn scanned(&self, took: Duration) {
        *self.last_scans.lock() = took;
    }

    /// How long a request waits for its cut, if time alone ever brings one.
    fn patience(&self) -> Option<Duration> {
        let scans = *self.last_scans.lock() * SCANS_APART;
        self.interval.or(Options::SPARTAN_AUDIT_INTERVAL.max(scans))
    }

    /// Waits until the running epoch should be cut. Its first request may have `waited` already when
    /// it was pushed.
    pub(super) async fn due(&self, waited: Duration) {
        let (mut first, mut crowded) = (self.running.subscribe(), self.running.subscribe());
        let timer = async {
            let running = first.wait_for(Option::is_some).await.map(|seen| *seen);
            match (running, self.patience()) {
                (Ok(Some((since, _))), Some(interval)) => {
                    sleep_until(since + interval.saturating_sub(waited)).await;
                }
                _ => pending().await,
            }
        };
        tokio::select! {
            _ = crowded.wait_for(|running| running.is_some_and(|(_, n)| n >= self.crowd)) => {}
            () = timer => {}
        }
    }
}

#[cfg(test)]
mod tests {
    use futures_util::FutureExt;

    use super::*;

    #[test]
    fn slow_scans_lengthen_only_the_default_wait() {
        let given = AuditInterval::Every(Duration::from_secs(1));
        for (interval, waits) in [(AuditInterval::Default, [2, 15]), (given, [1, 1])] {
            let schedule = Schedule::<()>::new(interval, 10);
            let before = schedule.patience();
            schedule.scanned(Duration::from_secs(3));
            let found = [before, schedule.patience()].map(|wait| wait.unwrap().as_secs());
            assert_eq!(found, waits);
        }
    }

    #[tokio::test]
    async fn half_a_backlog_is_cut_whatever_the_interval() {
        let schedule = Schedule::new(AuditInterval::Never, 10);
        let is_due = || schedule.due(Duration::MAX).now_or_never().is_some();
        for count in 0..7 {
            assert_eq!(is_due(), count >= 5);
            schedule.push(1, count);
        }
        schedule.cut();
        assert!(!is_due());
        assert_eq!(schedule.take(1), Vec::from_iter(0..7));
    }
}
