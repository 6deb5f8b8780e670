//! What a read may ask, and what it gets.

use sumac_primitives::{Fr, Response};

use super::{Labelled, Question};
use crate::layout::disclosure::Disclosure;
use crate::layout::label::Label;
use crate::layout::primitives::MAX_LEAVES;
use crate::layout::wire::{Reader, Wire, Writer, fields};
use crate::rule::{Rule, Violation};

/// The most disclosures in a page of history.
pub const MAX_PAGE: u32 = 1000;

/// Asks what a method would answer now.
#[derive(Clone)]
pub struct Query {
    /// The method's name, of at most 255 bytes.
    pub method: String,
    /// The leaves of its arguments.
    pub arguments: Vec<Fr>,
}

impl Labelled for Query {
    const LABELS: (Label, Label) = (Label::Query, Label::QueryAnswer);
}

impl Question for Query {
    type Answer = QueryAnswer;
}

impl Wire for Query {
    fn write(&self, out: Writer) -> Writer {
        out.name(&self.method).list(&self.arguments)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            method: input.name()?,
            arguments: input.list(MAX_LEAVES)?,
        })
    }
}

/// What the operator says that a method would answer.
pub struct QueryAnswer {
    /// The last `seq` whose effects it saw.
    pub as_of: u64,
    /// The time that it saw, if it reads the time.
    pub time: Option<u64>,
    /// The response.
    pub response: Response,
}
fields!(QueryAnswer: as_of, time, response);

/// Asks for the caller's own requests, and for those that notified it.
#[derive(Clone, Copy, Debug)]
pub struct HistoryRequest {
    /// Only those after this `seq`.
    pub after: u64,
    /// At most so many, from 1 to [`MAX_PAGE`].
    pub limit: u32,
    /// If there is none yet, for how many seconds the server may wait for one.
    pub wait: u8,
}
fields!(HistoryRequest: after, limit, wait);

impl Labelled for HistoryRequest {
    const LABELS: (Label, Label) = (Label::History, Label::HistoryAnswer);
}

impl Question for HistoryRequest {
    type Answer = Page;
}

/// A stretch of history.
#[derive(Debug)]
pub struct Page {
    /// The server holds no request up to this `seq`.
    pub kept_after: u64,
    /// The last `seq` that was searched.
    pub through: u64,
    /// Whether requests beyond that had run already.
    pub has_more: bool,
    /// What was found.
    pub disclosures: Vec<Disclosure>,
}

impl Page {
    /// Checks that paging on from here shows no request twice, and ends.
    pub fn check_order(&self, after: u64) -> Result<(), Violation> {
        let seqs = self.disclosures.iter();
        let seqs = seqs.map(|disclosure| disclosure.receipt.seq().get());
        let seqs: Vec<_> = [after].into_iter().chain(seqs).collect();
        let is_ordered = seqs.is_sorted_by(|a, b| a < b)
            && seqs.iter().all(|seq| *seq <= self.through)
            && (self.through > after || !self.has_more);
        Rule::PageOrder.require(is_ordered, || {
            "the page of history is out of order, or gets no further".into()
        })
    }
}

impl Wire for Page {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&self.kept_after).put(&self.through);
        out.put(&self.has_more).list(&self.disclosures)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Ok(Self {
            kept_after: input.get()?,
            through: input.get()?,
            has_more: input.get()?,
            disclosures: input.list(MAX_PAGE as usize)?,
        })
    }
}
