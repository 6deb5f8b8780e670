//! A block's header, its digest, and the sequencer's signature.

use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, fields};
use sumac_trace::internal::{DictionaryId, Signature};
use sumac_trace::{Hash, SigningKey, Violation};

use crate::genesis::Genesis;
use crate::rule::{Breach, Rule, encoded};

const VERSION: u8 = 1;
/// Above any count of blocks or transactions, and low enough that adding to one cannot overflow.
const MAX_COUNT: u64 = 1 << 60;

/// All that a block's digest is the hash of. Block 0 stands for the empty dictionary.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header {
    /// The block's number, and so the version of the state that it leaves.
    pub number: u64,
    /// How many transactions there have been, through this block.
    pub transactions: u64,
    /// The digest of the block before it. Block 0 has the dictionary's id here.
    pub previous: Hash,
    pub(crate) body: Hash,
    pub(crate) receipts: Hash,
    pub(crate) commitments: Hash,
    pub(crate) free: Hash,
    pub(crate) delta: Hash,
}

impl Header {
    /// The block's digest.
    pub fn digest(&self) -> Hash {
        Label::BlockHeader.start().put(self).hash()
    }

    /// Checks that this comes directly after `previous`.
    pub fn check_follows(&self, previous: &Self) -> Result<(), Breach> {
        Rule::Chained.require(
            self.number == previous.number + 1 && self.previous == previous.digest(),
            format_args!(
                "block {} does not follow block {}",
                self.number, previous.number
            ),
        )
    }

    /// Signs it.
    pub fn sign(self, dictionary: DictionaryId, key: &SigningKey) -> SignedHeader {
        SignedHeader {
            signature: key.sign(&message(dictionary, self.number, self.digest())),
            header: self,
        }
    }
}

impl Wire for Header {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.number).put(&self.transactions);
        let out = out.put(&self.previous).put(&self.body).put(&self.receipts);
        out.put(&self.commitments).put(&self.free).put(&self.delta)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        let (number, transactions) = (input.get()?, input.get()?);
        if u64::max(number, transactions) >= MAX_COUNT {
            return Err(input.malformed("has an impossible count"));
        }
        Ok(Self {
            number,
            transactions,
            previous: input.get()?,
            body: input.get()?,
            receipts: input.get()?,
            commitments: input.get()?,
            free: input.get()?,
            delta: input.get()?,
        })
    }
}

fn message(dictionary: DictionaryId, number: u64, digest: Hash) -> Vec<u8> {
    let out = Label::BlockDigest.start().put(&dictionary);
    out.put(&number).put(&digest).finish()
}

/// A header, with the sequencer's signature of its digest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignedHeader {
    /// The header.
    pub header: Header,
    signature: Signature,
}
fields!(SignedHeader: header, signature);
encoded!(SignedHeader, "header");

impl SignedHeader {
    /// The block's number.
    pub fn number(&self) -> u64 {
        self.header.number
    }

    /// The same without the header.
    pub fn digest(&self) -> SignedDigest {
        SignedDigest {
            number: self.header.number,
            digest: self.header.digest(),
            signature: self.signature,
        }
    }

    /// Checks the signature.
    pub fn check(&self, genesis: &Genesis) -> Result<(), Breach> {
        self.digest().check(genesis)
    }
}

/// The sequencer's word on one block, as a registry gets it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SignedDigest {
    /// The block's number.
    pub number: u64,
    /// Its digest.
    pub digest: Hash,
    signature: Signature,
}
encoded!(SignedDigest, "digest");

impl SignedDigest {
    /// Checks the signature.
    pub fn check(&self, genesis: &Genesis) -> Result<(), Breach> {
        let message = message(genesis.id(), self.number, self.digest);
        Rule::Signed.require(
            genesis.sequencer().signed(&message, &self.signature),
            format_args!("the sequencer has not signed block {}", self.number),
        )
    }
}

impl Wire for SignedDigest {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.number);
        out.put(&self.digest).put(&self.signature)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            number: input.get()?,
            digest: input.get()?,
            signature: input.get()?,
        })
    }
}
