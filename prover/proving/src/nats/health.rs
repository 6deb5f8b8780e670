//! Whether jobs reach workers, judged by progress alone. NATS can answer every question, and workers
//! send every heartbeat, while nothing moves.

use std::time::Duration;

use super::{HEARTBEAT, MAX_HOLD, PATIENCE};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Flow {
    #[default]
    Flowing,
    /// No worker has been heard for a while.
    Deserted,
    /// Workers are heard, but get no jobs.
    Stalled,
}

/// What the heartbeats say, in sum.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Census {
    /// Those admitted.
    pub(super) workers: usize,
    /// Their threads. A worker that cannot reach the queue offers none.
    pub(super) threads: usize,
    pub(super) busy: usize,
    pub(super) refused: usize,
}

#[derive(Default)]
pub(super) struct Health {
    flow: Flow,
    /// For how long there has been no worker.
    alone: Duration,
    /// For how long workers have gone without a job that they had room for. It stands still while
    /// there is no worker, so one that comes and goes cannot hide a stall.
    starved: Duration,
    /// For how long jobs have waited while no worker took or finished one.
    unmoved: Duration,
}

impl Health {
    pub(super) fn flow(&self) -> Flow {
        self.flow
    }

    /// A worker took a job, or answered one.
    pub(super) fn progress(&mut self) {
        (self.starved, self.unmoved) = (Duration::ZERO, Duration::ZERO);
        if self.flow == Flow::Stalled {
            self.flow = Flow::Flowing;
        }
    }

    /// There is a worker.
    pub(super) fn staffed(&mut self) {
        self.alone = Duration::ZERO;
        if self.flow == Flow::Deserted {
            self.flow = Flow::Flowing;
            self.progress();
        }
    }

    /// Lets one heartbeat pass. `waiting` says whether some job is out that no worker has taken.
    pub(super) fn tick(&mut self, census: Census, waiting: bool) {
        if census.workers == 0 {
            self.alone += HEARTBEAT;
            if self.alone >= PATIENCE {
                self.flow = Flow::Deserted;
            }
            return;
        }
        self.staffed();
        let count = |clock: &mut Duration, runs| match runs {
            true => *clock += HEARTBEAT,
            false => *clock = Duration::ZERO,
        };
        let starving = census.threads == 0 || waiting && census.busy < census.threads;
        count(&mut self.starved, starving);
        count(&mut self.unmoved, waiting);
        if self.starved >= PATIENCE || self.unmoved >= MAX_HOLD {
            self.flow = Flow::Stalled;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const NOBODY: Census = census(0, 0, 0);
    const IDLE: Census = census(1, 2, 1);
    const BUSY: Census = census(1, 2, 2);
    const CUT_OFF: Census = census(1, 0, 0);

    const fn census(workers: usize, threads: usize, busy: usize) -> Census {
        Census {
            workers,
            threads,
            busy,
            refused: 0,
        }
    }

    fn after(health: &mut Health, time: Duration, census: Census, waiting: bool) -> Flow {
        (0..time.div_duration_f64(HEARTBEAT) as u32).for_each(|_| health.tick(census, waiting));
        health.flow()
    }

    #[test]
    fn a_job_that_waits_beside_a_free_thread_is_a_stall_which_only_progress_ends() {
        let health = &mut Health::default();
        assert_eq!(after(health, MAX_HOLD, IDLE, false), Flow::Flowing);
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Flowing);
        health.progress();
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Flowing);
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Stalled);
        assert_eq!(after(health, MAX_HOLD, IDLE, false), Flow::Stalled);
        health.progress();
        assert_eq!(health.flow(), Flow::Flowing);
    }

    #[test]
    fn slow_proofs_are_no_stall_but_endless_ones_are() {
        let health = &mut Health::default();
        let almost = MAX_HOLD - HEARTBEAT;
        assert_eq!(after(health, almost, BUSY, true), Flow::Flowing);
        assert_eq!(after(health, HEARTBEAT, BUSY, true), Flow::Stalled);
    }

    #[test]
    fn workers_that_cannot_reach_the_queue_are_a_stall_before_any_job_is_out() {
        let health = &mut Health::default();
        assert_eq!(after(health, PATIENCE, CUT_OFF, false), Flow::Stalled);
    }

    #[test]
    fn a_worker_that_comes_and_goes_hides_no_stall() {
        let health = &mut Health::default();
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Flowing);
        assert_eq!(after(health, PATIENCE / 2, NOBODY, true), Flow::Flowing);
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Stalled);
        assert_eq!(after(health, PATIENCE, NOBODY, true), Flow::Deserted);
        assert_eq!(after(health, PATIENCE / 2, IDLE, true), Flow::Flowing);
    }
}
