//! Reads that take no `seq`: queries, and requests for history. Their rules are V63 to V68.
//!
//! A read and its answer have labels of their own, so nothing that a trace or a disclosure shows
//! passes for either.

pub(crate) mod nonces;
pub(crate) mod questions;

use sumac_primitives::Address;

use crate::layout::hash::{Hash, ServiceId};
use crate::layout::key::{PublicKey, Signature, SigningKey};
use crate::layout::label::Label;
use crate::layout::wire::{Reader, Wire, Writer};
use crate::rule::{Rule, Violation};

/// The version of the layouts of a signed read and of its answer.
const VERSION: u8 = 1;

/// A read is answered only if it expires within so many seconds.
pub const MAX_READ_LIFETIME: u64 = 600;

/// What a server draws at random, and every read to it names.
pub type Challenge = [u8; 32];

/// The labels of a kind of read, and of its answer.
trait Labelled {
    const LABELS: (Label, Label);
}

/// What a read asks.
#[expect(private_bounds, reason = "only this crate has layouts")]
pub trait Question: Wire + Labelled {
    /// What it gets.
    type Answer: Wire;
}

/// A question under its caller's signature, which a server answers once.
pub struct SignedRead<Q> {
    caller: PublicKey,
    challenge: Challenge,
    nonce: [u8; 32],
    /// In seconds since 1970.
    expiry: u64,
    question: Q,
    signature: Signature,
}

impl<Q: Question> SignedRead<Q> {
    /// Signs a question, with a new nonce.
    pub fn sign(
        caller: &SigningKey,
        service: ServiceId,
        challenge: Challenge,
        expiry: u64,
        question: Q,
    ) -> Self {
        let mut read = Self {
            caller: caller.public_key(),
            challenge,
            nonce: rand::random(),
            expiry,
            question,
            signature: [0; 64],
        };
        read.signature = caller.sign(&read.message(service).finish());
        read
    }

    /// Who asks.
    pub fn caller(&self) -> Address {
        self.caller.address()
    }

    /// What is asked.
    pub fn question(&self) -> &Q {
        &self.question
    }

    /// Checks the expiry at the time `now`, and the signature.
    pub fn verify(&self, service: ServiceId, now: u64) -> Result<(), Violation> {
        let expiry = self.expiry;
        Rule::ReadExpiry.require(now < expiry && expiry - now <= MAX_READ_LIFETIME, || {
            format!(
                "the read expires at {expiry} and the server's time is {now}; it must expire \
                 within {MAX_READ_LIFETIME} seconds, so check both clocks"
            )
        })?;
        let message = self.message(service).finish();
        Rule::ReadSignature.require(self.caller.signed(&message, &self.signature), || {
            "the read is not signed by its caller for this service".into()
        })
    }

    /// The bytes of `answer`, under the operator's signature.
    pub fn answer(&self, operator: &SigningKey, service: ServiceId, answer: &Q::Answer) -> Vec<u8> {
        let signature = operator.sign(&self.answer_message(service, answer));
        let out = Writer::new().u8(VERSION);
        out.put(answer).put(&signature).finish()
    }

    /// Reads what [`Self::answer`] wrote, if `operator` signed it for this very read.
    pub fn check_answer(
        &self,
        operator: PublicKey,
        service: ServiceId,
        bytes: &[u8],
    ) -> Result<Q::Answer, Violation> {
        let mut input = Reader::new(bytes, "answer");
        input.version(VERSION)?;
        let (answer, signature) = (input.get()?, input.get()?);
        input.finish()?;
        let is_signed = operator.signed(&self.answer_message(service, &answer), &signature);
        Rule::AnswerSignature.require(is_signed, || {
            "the operator did not sign this answer for this read".into()
        })?;
        Ok(answer)
    }

    /// The read's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        let out = self.write_terms(Writer::new().u8(VERSION));
        out.put(&self.signature).finish()
    }

    /// Reads it, without checking it.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        let mut input = Reader::new(bytes, "read");
        input.version(VERSION)?;
        let read = Self {
            caller: input.get()?,
            challenge: input.get()?,
            nonce: input.get()?,
            expiry: input.get()?,
            question: input.get()?,
            signature: input.get()?,
        };
        input.finish().map(|()| read)
    }

    fn write_terms(&self, out: Writer) -> Writer {
        let out = out.put(&self.caller).put(&self.challenge).put(&self.nonce);
        out.put(&self.expiry).put(&self.question)
    }

    fn message(&self, service: ServiceId) -> Writer {
        self.write_terms(Q::LABELS.0.start().put(&service))
    }

    fn answer_message(&self, service: ServiceId, answer: &Q::Answer) -> Vec<u8> {
        let read: Hash = self.message(service).hash();
        Q::LABELS.1.start().put(&read).put(answer).finish()
    }
}
