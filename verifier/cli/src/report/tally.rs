//! Counts over a trace's audited epochs, in bounded memory.

use std::cmp::Reverse;
use std::collections::{BTreeMap, VecDeque};

use serde_json::Value;
use sumac_trace::internal::{Chain, Entry, MAX_UNPUBLISHED, Step};

use super::Published;

/// Past this many, neighbouring epochs share a span.
const MAX_SPANS: usize = 48;
/// How many of the latest published values are kept.
const MAX_PUBLISHED: usize = 100;

/// The requests of one or more epochs in a row.
#[derive(Clone, Default)]
pub(super) struct Span {
    pub(super) epochs: u64,
    pub(super) methods: BTreeMap<String, u64>,
}

impl Span {
    pub(super) fn requests(&self) -> u64 {
        self.methods.values().sum()
    }

    fn absorb(&mut self, other: &Self) {
        self.epochs += other.epochs;
        for (method, count) in &other.methods {
            *self.methods.entry(method.clone()).or_default() += count;
        }
    }
}

/// The latest published values, and how many there were in all.
#[derive(Default)]
pub(super) struct Latest {
    pub(super) rows: VecDeque<Published>,
    pub(super) count: u64,
}

impl Latest {
    fn keep(&mut self, row: Published) {
        if self.rows.len() == MAX_PUBLISHED {
            self.rows.pop_front();
        }
        self.rows.push_back(row);
    }

    fn absorb(&mut self, later: Self) {
        self.count += later.count;
        later.rows.into_iter().for_each(|row| self.keep(row));
    }
}

#[derive(Default)]
pub(crate) struct Tally {
    running: (Span, Latest),
    cut: (Span, Latest),
    /// The closed epochs that a registry has yet to publish, and how many came before them.
    unpublished: VecDeque<(Span, Latest)>,
    audited: u64,
    /// The audited epochs. Each span but the last holds `2^doublings` of them.
    pub(super) spans: Vec<Span>,
    doublings: u32,
    pub(super) published: Latest,
}

impl Tally {
    pub(crate) fn see(&mut self, chain: &Chain, step: &Step) {
        match &step.entry {
            Entry::Request(executed) => {
                let (span, latest) = &mut self.running;
                *span
                    .methods
                    .entry(executed.request.method().to_owned())
                    .or_default() += 1;
                for row in Published::by(executed, chain) {
                    latest.count += 1;
                    latest.keep(row);
                }
            }
            Entry::Cut(_) => self.cut = std::mem::take(&mut self.running),
            Entry::Close(_) => {
                let (span, latest) = std::mem::take(&mut self.cut);
                self.unpublished
                    .push_back((Span { epochs: 1, ..span }, latest));
                // The verifier can no longer count the oldest without the next.
                if self.unpublished.len() > MAX_UNPUBLISHED + 1
                    && let Some((span, latest)) = self.unpublished.remove(1)
                {
                    self.unpublished[0].0.absorb(&span);
                    self.unpublished[0].1.absorb(latest);
                }
                self.audit(step.audited_epochs);
            }
            _ => {}
        }
    }

    /// Counts the first so many epochs.
    pub(crate) fn audit(&mut self, epochs: u64) {
        while self.audited < epochs
            && let Some((span, latest)) = self.unpublished.pop_front()
        {
            self.audited += span.epochs;
            self.close(span);
            self.published.absorb(latest);
        }
    }

    fn close(&mut self, epoch: Span) {
        match self.spans.last_mut() {
            Some(last) if last.epochs < 1 << self.doublings => last.absorb(&epoch),
            _ => self.spans.push(epoch),
        }
        if self.spans.len() > MAX_SPANS {
            self.spans = self.spans.chunks(2).map(joined).collect();
            self.doublings += 1;
        }
    }

    /// The audited requests of each method, most first.
    pub(super) fn methods(&self) -> Vec<(String, u64)> {
        let mut methods = Vec::from_iter(joined(&self.spans).methods);
        methods.sort_by_key(|(_, count)| Reverse(*count));
        methods
    }

    pub(crate) fn methods_json(&self) -> Value {
        self.methods().into_iter().collect()
    }
}

fn joined(spans: &[Span]) -> Span {
    let mut all = Span::default();
    spans.iter().for_each(|span| all.absorb(span));
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn many_epochs_share_few_spans_of_equal_width_and_no_request_is_lost() {
        let mut tally = Tally::default();
        for count in 1..=1000 {
            tally.close(Span {
                epochs: 1,
                methods: [("put".to_owned(), count)].into(),
            });
        }
        let widths: Vec<_> = tally.spans.iter().map(|span| span.epochs).collect();
        assert_eq!(widths, [[32; 31].as_slice(), &[8]].concat());
        assert_eq!(tally.methods(), [("put".to_owned(), 500_500)]);
    }
}
