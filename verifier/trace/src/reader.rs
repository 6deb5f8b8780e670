//! Reading a trace from a file or a stream, an entry at a time.

use std::io::{self, Read};

use crate::backend::Claim;
use crate::chain::Chain;
use crate::layout::entry::{Entry, Frame};
use crate::layout::hash::ServiceId;
use crate::rule::{Fault, Position};

const READ_BYTES: usize = 64 << 10;

/// Why a trace could not be read or verified.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum TraceError {
    /// The trace breaks a rule.
    #[error("the trace is invalid: {0}")]
    Invalid(Fault),
    /// The input ends before a whole genesis.
    #[error("the trace ends before its genesis does; fetch it again")]
    NoGenesis,
    /// The trace does not hold the entries that a checkpoint was taken from.
    #[error("the trace has changed behind the checkpoint: {0}")]
    Changed(String),
    /// The input could not be read.
    #[error("cannot read the trace: {0}")]
    Io(io::Error),
}

impl From<Fault> for TraceError {
    fn from(fault: Fault) -> Self {
        Self::Invalid(fault)
    }
}

/// Splits an input into frames. It can go on after an end, once the input has grown.
#[derive(Debug)]
pub struct Frames<R> {
    input: R,
    buffer: Vec<u8>,
    /// How much of the buffer has been handed out.
    used: usize,
    at: Position,
}

impl<R: Read> Frames<R> {
    /// Reads a trace from its start.
    pub fn new(input: R) -> Self {
        Self {
            input,
            buffer: Vec::new(),
            used: 0,
            at: Position::default(),
        }
    }

    /// The next whole frame and its place, or `None` at the input's present end.
    pub fn next_frame(&mut self) -> Result<Option<(Position, Frame<'_>)>, TraceError> {
        let at = self.at;
        let invalid = |violation| at.fault(violation);
        while Frame::split(&self.buffer[self.used..])
            .map_err(invalid)?
            .is_none()
        {
            if self.fill().map_err(TraceError::Io)? == 0 {
                return Ok(None);
            }
        }
        let frame = Frame::split(&self.buffer[self.used..]).map_err(invalid)?;
        Ok(frame.map(|frame| {
            self.used += frame.bytes().len();
            self.at = at.after(frame.bytes());
            (at, frame)
        }))
    }

    /// After an end: how many bytes of an unfinished entry the input holds.
    pub fn torn(&self) -> usize {
        self.buffer.len() - self.used
    }

    fn fill(&mut self) -> io::Result<usize> {
        self.buffer.drain(..std::mem::take(&mut self.used));
        let held = self.buffer.len();
        self.buffer.resize(held + READ_BYTES, 0);
        let read = loop {
            match self.input.read(&mut self.buffer[held..]) {
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => break read,
            }
        };
        self.buffer
            .truncate(held + read.as_ref().map_or(0, |count| *count));
        read
    }
}

/// An entry that a chain has taken.
#[derive(Clone, Debug)]
pub struct Step {
    /// Its place.
    pub at: Position,
    /// The entry.
    pub entry: Entry,
    /// What its proof must show, if it has one.
    pub claim: Option<Claim>,
    /// How many epochs count as audited with it. Only a verifier knows of a registry.
    pub audited_epochs: u64,
}

/// Reads a trace into a [`Chain`]. It is quick, and checks neither proofs, nor callers' signatures,
/// nor replays: that takes a [`Verifier`](crate::Verifier).
#[derive(Debug)]
pub struct Replay<R> {
    pub(crate) frames: Frames<R>,
    chain: Chain,
}

impl<R: Read> Replay<R> {
    /// Reads the genesis, and holds it against the `pinned` id if there is one.
    pub fn open(input: R, pinned: Option<ServiceId>) -> Result<Self, TraceError> {
        let mut frames = Frames::new(input);
        let (at, frame) = frames.next_frame()?.ok_or(TraceError::NoGenesis)?;
        let genesis = frame
            .genesis(pinned)
            .map_err(|violation| at.fault(violation))?;
        Ok(Self {
            frames,
            chain: Chain::new(genesis),
        })
    }

    /// Goes on from a saved chain. `input` starts at the byte `chain.end().offset` of the trace.
    pub fn resume(input: R, chain: Chain) -> Self {
        Self {
            frames: Frames {
                at: chain.end(),
                ..Frames::new(input)
            },
            chain,
        }
    }

    /// Takes the next entry, or returns `None` at the input's present end.
    pub fn step(&mut self) -> Result<Option<Step>, TraceError> {
        let Some((at, frame)) = self.frames.next_frame()? else {
            return Ok(None);
        };
        let invalid = |violation| at.fault(violation);
        let entry = frame.entry().map_err(invalid)?;
        let claim = self.chain.apply(&entry, frame.bytes()).map_err(invalid)?;
        Ok(Some(Step {
            at,
            entry,
            claim,
            audited_epochs: self.chain.epochs(),
        }))
    }

    /// The state after the entries taken so far.
    pub fn chain(&self) -> &Chain {
        &self.chain
    }

    /// After an end: how many bytes of an unfinished entry the input holds.
    pub(crate) fn torn(&self) -> usize {
        self.frames.torn()
    }

    /// Takes all remaining whole entries. A torn one lies past `end().offset`.
    pub fn finish(mut self) -> Result<Chain, TraceError> {
        while self.step()?.is_some() {}
        Ok(self.chain)
    }
}
