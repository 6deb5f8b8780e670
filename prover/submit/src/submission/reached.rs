//! How far a run has come, by the records of its progress file.
//!
//! A run goes in rounds. The first has every row, and each later one has the rows that were
//! rejected in the round before it.

use std::mem;

use super::log::{Record, Run};

pub(super) struct Reached {
    pub(super) run: Run,
    /// Where its first record is.
    pub(super) offset: u64,
    /// How many rounds came before this one.
    pub(super) retries: usize,
    /// The positions of this round's rows, if it is not the first.
    retried: Vec<usize>,
    /// These three are of this round.
    pub(super) signed: usize,
    pub(super) answered: usize,
    pub(super) rejected: Vec<usize>,
    pub(super) finished: bool,
}

impl Reached {
    pub(super) fn start(run: Run, offset: u64) -> Self {
        Self {
            run,
            offset,
            retries: 0,
            retried: Vec::new(),
            signed: 0,
            answered: 0,
            rejected: Vec::new(),
            finished: false,
        }
    }

    /// Takes records with their offsets, and keeps the last run of them in `last`.
    pub(super) fn following(last: &mut Option<Self>) -> impl FnMut(u64, Record) {
        |offset, record| match (record, last.as_mut()) {
            (Record::Start(run), _) => *last = Some(Self::start(run, offset)),
            (record, Some(last)) => last.note(&record),
            (_, None) => {}
        }
    }

    /// Takes the run's next record. It believes a reply's status, so the replies must pass their
    /// checks before a row is signed on the strength of this.
    pub(super) fn note(&mut self, record: &Record) {
        match record {
            Record::Start(_) => {}
            Record::Signed(_) => self.signed += 1,
            Record::Answered(reply) => {
                let row = self.row(self.answered);
                self.rejected.extend(row.filter(|_| reply.status != 0));
                self.answered += 1;
            }
            Record::Renewed => self.signed = self.answered,
            Record::Finished => self.finished = true,
            Record::Retried => {
                *self = Self {
                    retries: self.retries + 1,
                    retried: mem::take(&mut self.rejected),
                    ..Self::start(self.run, self.offset)
                };
            }
        }
    }

    /// How many rows this round has.
    pub(super) fn rows(&self) -> usize {
        match self.retries {
            0 => self.run.rows,
            _ => self.retried.len(),
        }
    }

    /// The position in the file of the round's `nth` row.
    pub(super) fn row(&self, nth: usize) -> Option<usize> {
        (nth < self.rows()).then(|| self.retried.get(nth).copied().unwrap_or(nth))
    }

    /// Whether a new run may begin in place of this one.
    pub(super) fn gives_way(&self, again: bool) -> bool {
        (self.retries == 0 && self.signed == 0) || (again && self.finished)
    }

    /// Why this run cannot go on as `run`.
    pub(super) fn conflict(&self, run: Run) -> String {
        const CHANGED: &str = "the request file, the flags for it or the wallet has changed";
        let Self {
            signed, answered, ..
        } = *self;
        let (service, rows) = (self.run.service, self.rows());
        if service != run.service {
            format!(
                "this is the progress at another service, {service}; name another with --progress"
            )
        } else if self.finished {
            format!(
                "{CHANGED} since its {} requests were sent; --again sends every row that it has \
                 now, the old ones too, so put rows that are new or mended in a new file",
                self.run.rows
            )
        } else {
            format!(
                "{CHANGED} in the middle of a {}: the first {answered} of {rows} requests have \
                 run, and the next {} may have; put the file back as it was and let the command \
                 finish, or submit the rows that have not run from a new file",
                if self.retries == 0 { "submit" } else { "retry" },
                signed.saturating_sub(answered)
            )
        }
    }
}
