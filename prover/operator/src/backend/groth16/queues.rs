//! Requests that wait for a proof, and the choice of the next batch.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

/// A proof's fixed cost, as a number of slots. It makes two proofs dearer than one of their
/// joint size.
const PROOF_OVERHEAD: usize = 1;

/// A request in its method's queue.
pub(super) struct Waiting<T> {
    pub(super) seq: u64,
    pub(super) epoch: u64,
    pub(super) since: Instant,
    pub(super) item: T,
}

/// The next requests of one method, all of one epoch, and the size of circuit for them.
pub(super) struct Batch<T> {
    pub(super) method: u8,
    pub(super) size: u16,
    pub(super) items: Vec<T>,
}

struct Queue<T> {
    /// The method's circuit sizes, rising. Never empty.
    sizes: Vec<u16>,
    waiting: VecDeque<Waiting<T>>,
}

/// One queue for each method. Together they hold no more than the backlog.
pub(super) struct Queues<T> {
    methods: Vec<Queue<T>>,
    wait: Duration,
    /// Every epoch through this one has been cut, so its requests have nothing to wait for.
    last_cut: u64,
}

impl<T> Queues<T> {
    pub(super) fn new(sizes: Vec<Vec<u16>>, wait: Duration) -> Self {
        let queue = |sizes| Queue {
            sizes,
            waiting: VecDeque::new(),
        };
        Self {
            methods: sizes.into_iter().map(queue).collect(),
            wait,
            last_cut: 0,
        }
    }

    pub(super) fn push(&mut self, method: u8, request: Waiting<T>) {
        self.methods[usize::from(method)].waiting.push_back(request);
    }

    pub(super) fn cut(&mut self, epoch: u64) {
        self.last_cut = epoch;
    }

    /// When a batch will first be due, if anything waits.
    pub(super) fn next_due(&self) -> Option<Instant> {
        self.methods
            .iter()
            .filter_map(|queue| self.due(queue))
            .min()
    }

    /// Closes the batch, among those that are due, that holds the oldest request. Call it only
    /// when a prover is free: until then batches go on filling.
    pub(super) fn take(&mut self, now: Instant) -> Option<Batch<T>> {
        let (_, method) = (0..=u8::MAX)
            .zip(&self.methods)
            .filter(|(_, queue)| self.due(queue).is_some_and(|due| due <= now))
            .filter_map(|(method, queue)| Some((queue.waiting.front()?.seq, method)))
            .min()?;
        let queue = &mut self.methods[usize::from(method)];
        let epoch = queue.waiting.front()?.epoch;
        let count = queue
            .waiting
            .partition_point(|request| request.epoch == epoch);
        let (size, _) = first_circuit(&queue.sizes, count.min(queue.largest()));
        let taken = queue.waiting.drain(..count.min(size.into()));
        Some(Batch {
            method,
            size,
            items: taken.map(|request| request.item).collect(),
        })
    }

    fn due(&self, queue: &Queue<T>) -> Option<Instant> {
        let first = queue.waiting.front()?;
        let complete = first.epoch <= self.last_cut || queue.waiting.len() >= queue.largest();
        Some(if complete {
            first.since
        } else {
            first.since + self.wait
        })
    }
}

impl<T> Queue<T> {
    fn largest(&self) -> usize {
        self.sizes.last().copied().unwrap_or(1).into()
    }
}

/// The first circuit of the cheapest way to prove `count` requests, and that way's cost. Either
/// one circuit holds them all, or the next smaller one is filled and the rest follows.
fn first_circuit(sizes: &[u16], count: usize) -> (u16, usize) {
    let cost = |size: u16| usize::from(size) + PROOF_OVERHEAD;
    let (smaller, holding) =
        sizes.split_at(sizes.partition_point(|size| usize::from(*size) < count));
    let whole = holding.first().map(|&size| (size, cost(size)));
    let split = smaller.last().map(|&size| {
        let (_, rest) = first_circuit(sizes, count - usize::from(size));
        (size, cost(size) + rest)
    });
    let ways = whole.into_iter().chain(split);
    ways.min_by_key(|(_, cost)| *cost)
        .expect("every method has a circuit")
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZES: [u16; 3] = [1, 6, 13];
    const WAIT: Duration = Duration::from_secs(1);

    /// Queues of two methods, with a request for each `(method, epoch)`.
    fn queues(requests: impl IntoIterator<Item = (u8, u64)>, since: Instant) -> Queues<u64> {
        let mut queues = Queues::new(vec![SIZES.into(); 2], WAIT);
        for (seq, (method, epoch)) in (1..).zip(requests) {
            queues.push(
                method,
                Waiting {
                    seq,
                    epoch,
                    since,
                    item: seq,
                },
            );
        }
        queues
    }

    fn drain(queues: &mut Queues<u64>, now: Instant) -> Vec<(u8, u16, Vec<u64>)> {
        let batches = std::iter::from_fn(|| queues.take(now));
        batches
            .map(|batch| (batch.method, batch.size, batch.items))
            .collect()
    }

    #[test]
    fn the_cheapest_circuits_are_chosen() {
        let chosen = (1..=13).map(|count| first_circuit(&SIZES, count).0);
        assert_eq!(
            Vec::from_iter(chosen),
            [1, 1, 1, 6, 6, 6, 6, 6, 6, 13, 13, 13, 13]
        );
    }

    #[test]
    fn a_full_batch_is_due_at_once_and_the_rest_after_the_wait() {
        let start = Instant::now();
        let mut queues = queues([(0, 1); 18], start);
        assert_eq!(drain(&mut queues, start), [(0, 13, (1..=13).collect())]);
        assert_eq!(queues.next_due(), Some(start + WAIT));
        assert_eq!(
            drain(&mut queues, start + WAIT),
            [(0, 6, (14..=18).collect())]
        );
        assert_eq!(queues.next_due(), None);
    }

    #[test]
    fn no_batch_straddles_a_cut_or_waits_behind_one() {
        let start = Instant::now();
        let mut queues = queues([[(0, 1); 5], [(0, 2); 5]].concat(), start);
        queues.cut(1);
        assert_eq!(drain(&mut queues, start), [(0, 6, (1..=5).collect())]);
    }

    #[test]
    fn a_rare_method_is_not_starved_by_full_batches() {
        let start = Instant::now();
        let mut queues = queues([&[(0, 1), (1, 1)][..], &[(0, 1); 25]].concat(), start);
        let methods = drain(&mut queues, start + WAIT)
            .into_iter()
            .map(|batch| batch.0);
        assert_eq!(Vec::from_iter(methods), [0, 1, 0]);
    }
}
