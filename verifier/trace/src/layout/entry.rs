//! The entries of a trace, and their framing: a kind byte, a four-byte length, and the body.

use sumac_primitives::{Commitment, Fr, Output, Schema, Seq, Slot};

use super::amendment::Amendment;
use super::close::Close;
use super::genesis::{FRAME_HEADER_BYTES, Genesis};
use super::hash::{Hash, ServiceId};
use super::receipt::{MAX_OUTPUTS, Outcome};
use super::release::MAX_RELEASE_BYTES;
use super::request::SignedRequest;
use super::wire::{Reader, Writer, decode, encode, fields};
use crate::backend::groth16::entry::{Batch, Mapper};
use crate::backend::spartan::entry::{self as spartan, Argument, RequestPoints, Seal, Vectors};
use crate::rule::Violation;

const GENESIS: u8 = b'G';
const REQUEST: u8 = b'R';
const CUT: u8 = b'C';
const BATCH: u8 = b'B';
const MAPPER: u8 = b'M';
const REQUEST_WITH_POINTS: u8 = b'Q';
const VECTORS: u8 = b'V';
const SEAL: u8 = b'S';
const ARGUMENT: u8 = b'P';
const CLOSE: u8 = b'X';
const AMENDMENT: u8 = b'A';

/// The most bytes of a body that holds no release and no list of points.
const MAX_SMALL_BODY: usize = 9 << 10;

/// A request that ran.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Executed {
    /// Its place in the trace.
    pub seq: Seq,
    /// What its caller signed.
    pub request: SignedRequest,
    /// The commitment to its response.
    pub response: Commitment,
    /// The leaves that it published, and then its time if its method reads that.
    pub outputs: Vec<Fr>,
    /// Under Spartan, its early commitments. The trace holds these in place of their hashes, which
    /// are the signed request's commitment and `response`.
    pub points: Option<RequestPoints>,
}

impl Executed {
    pub(crate) fn outcome(&self, service: ServiceId) -> Outcome {
        let (seq, response, outputs) = (self.seq, self.response, self.outputs.clone());
        Outcome {
            seq,
            request: self.request.id(service),
            response,
            outputs,
        }
    }

    /// Its leaf in its epoch's tree.
    pub fn merkle_leaf(&self, service: ServiceId) -> Hash {
        self.outcome(service).merkle_leaf()
    }

    /// Each value that it published, with its leaves.
    pub fn published<'a>(
        &'a self,
        schema: &'a Schema,
    ) -> impl Iterator<Item = (&'a Output, &'a [Fr])> {
        let method = schema.method_named(self.request.method());
        let mut rest = &self.outputs[..];
        method
            .into_iter()
            .flat_map(|(_, method)| &method.outputs)
            .map_while(move |output| Some((output, rest.split_off(..output.ty.widths().len())?)))
    }

    /// Its public inputs in a batch.
    pub fn slot(&self) -> Slot {
        let (seq, response, outputs) = (self.seq, self.response, self.outputs.clone());
        let (caller, request) = (self.request.caller(), self.request.commitment());
        Slot {
            seq,
            caller,
            request,
            response,
            outputs,
        }
    }

    /// The kind and the body of its entry.
    fn to_frame(&self) -> (u8, Vec<u8>) {
        let out = Writer::new().put(&self.seq);
        let (kind, out) = match &self.points {
            None => (REQUEST, out.put(&self.request).put(&self.response)),
            Some(points) => (
                REQUEST_WITH_POINTS,
                self.request.write_with(out.put(points), None),
            ),
        };
        (kind, out.list(&self.outputs).finish())
    }

    fn from_frame(kind: u8, body: &[u8]) -> Result<Self, Violation> {
        let mut input = Reader::new(body, "request");
        let seq = input.get()?;
        let (request, response, points) = if kind == REQUEST {
            (input.get()?, input.get()?, None)
        } else {
            let points: RequestPoints = input.get()?;
            let request = SignedRequest::read_with(&mut input, Some(points.request.commitment()))?;
            (request, points.response.commitment(), Some(points))
        };
        let outputs = input.list(MAX_OUTPUTS)?;
        input.finish()?;
        Ok(Self {
            seq,
            request,
            response,
            outputs,
            points,
        })
    }
}

/// Ends an epoch's requests, and opens its audit.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cut {
    /// The epoch that ends, from 1.
    pub epoch: u64,
    /// The last `seq` before the cut, or 0.
    pub last_seq: u64,
}
fields!(Cut: epoch, last_seq);

/// One entry of a trace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Entry {
    /// The first entry, and only that.
    Genesis(Genesis),
    /// A request that ran.
    Request(Executed),
    /// The end of an epoch's requests.
    Cut(Cut),
    /// A proof of requests.
    Batch(Batch),
    /// A proof of records.
    Mapper(Mapper),
    /// The end of an epoch's audit.
    Close(Close),
    /// A change of the operator's key or of the program.
    Amendment(Amendment),
    /// Early vectors of opens, drops or scans.
    Vectors(Vectors),
    /// The end of an epoch's early vectors.
    Seal(Seal),
    /// A Spartan proof.
    Argument(Argument),
}

impl Entry {
    /// The entry as it lies in a trace, framed.
    pub fn to_bytes(&self) -> Vec<u8> {
        let (kind, body) = match self {
            Self::Genesis(genesis) => (GENESIS, encode(genesis)),
            Self::Request(executed) => executed.to_frame(),
            Self::Vectors(vectors) => (VECTORS, encode(vectors)),
            Self::Seal(seal) => (SEAL, encode(seal)),
            Self::Argument(argument) => (ARGUMENT, encode(argument)),
            Self::Cut(cut) => (CUT, encode(cut)),
            Self::Batch(batch) => (BATCH, encode(batch)),
            Self::Mapper(mapper) => (MAPPER, encode(mapper)),
            Self::Close(close) => (CLOSE, encode(close)),
            Self::Amendment(amendment) => (AMENDMENT, encode(amendment)),
        };
        Writer::new().u8(kind).sized(&body).finish()
    }

    /// Reads the entry at the start of `bytes`, and says how many it takes. `None` means that the
    /// bytes end inside it.
    pub fn parse(bytes: &[u8]) -> Result<Option<(Self, usize)>, Violation> {
        let Some(frame) = Frame::split(bytes)? else {
            return Ok(None);
        };
        Ok(Some((frame.entry()?, frame.bytes().len())))
    }
}

/// The bytes of one whole entry, not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Frame<'a>(&'a [u8]);

impl<'a> Frame<'a> {
    /// The frame at the start of `bytes`, unless they end inside it.
    pub(crate) fn split(bytes: &'a [u8]) -> Result<Option<Self>, Violation> {
        let bound = match bytes.first() {
            None => return Ok(None),
            Some(&(GENESIS | AMENDMENT)) => MAX_RELEASE_BYTES + MAX_SMALL_BODY,
            Some(&(REQUEST | CUT | BATCH | MAPPER | CLOSE)) => MAX_SMALL_BODY,
            Some(&(REQUEST_WITH_POINTS | SEAL)) => MAX_SMALL_BODY,
            Some(&(VECTORS | ARGUMENT)) => spartan::MAX_BODY,
            Some(other) => {
                return Err(Violation::malformed(format!(
                    "no entry starts with the byte {other:#04x}; this is damaged, or no trace"
                )));
            }
        };
        let Some(length) = bytes[1..].first_chunk() else {
            return Ok(None);
        };
        let length = u32::from_be_bytes(*length) as usize;
        if length > bound {
            let detail = format!("the entry claims {length} bytes, and may have {bound}");
            return Err(Violation::malformed(detail));
        }
        Ok(bytes.get(..FRAME_HEADER_BYTES + length).map(Self))
    }

    /// The frame's bytes.
    pub fn bytes(self) -> &'a [u8] {
        self.0
    }

    /// Whether it holds a close.
    pub fn is_close(self) -> bool {
        self.0[0] == CLOSE
    }

    /// Whether it holds a cut.
    pub fn is_cut(self) -> bool {
        self.0[0] == CUT
    }

    /// Whether it holds a request.
    pub fn is_request(self) -> bool {
        matches!(self.0[0], REQUEST | REQUEST_WITH_POINTS)
    }

    /// Decodes the first entry of a trace, holding it against the `pinned` id if there is one.
    pub fn genesis(self, pinned: Option<ServiceId>) -> Result<Genesis, Violation> {
        let body = &self.0[FRAME_HEADER_BYTES..];
        match (self.0[0], pinned) {
            (GENESIS, Some(pinned)) => Genesis::from_bytes_pinned(body, pinned),
            (GENESIS, None) => Genesis::from_bytes(body),
            _ => Err(Violation::malformed(
                "the trace does not start with a genesis",
            )),
        }
    }

    /// Decodes the entry.
    pub fn entry(self) -> Result<Entry, Violation> {
        let body = &self.0[FRAME_HEADER_BYTES..];
        match self.0[0] {
            kind @ (REQUEST | REQUEST_WITH_POINTS) => {
                Executed::from_frame(kind, body).map(Entry::Request)
            }
            VECTORS => decode(body, "list of vectors").map(Entry::Vectors),
            SEAL => decode(body, "seal").map(Entry::Seal),
            ARGUMENT => decode(body, "argument").map(Entry::Argument),
            CUT => decode(body, "cut").map(Entry::Cut),
            BATCH => decode(body, "batch").map(Entry::Batch),
            MAPPER => decode(body, "mapper").map(Entry::Mapper),
            CLOSE => decode(body, "close").map(Entry::Close),
            AMENDMENT => decode(body, "amendment").map(Entry::Amendment),
            _ => self.genesis(None).map(Entry::Genesis),
        }
    }
}
