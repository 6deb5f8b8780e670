//! What a caller signs, and the contexts that go with it.

use sumac_primitives::Fr;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, fields};
use sumac_trace::internal::{DictionaryId, MAX_LEAVES, Signature, TransactionId};
use sumac_trace::{PublicKey, SigningKey, Violation};

use crate::machine::Call;
use crate::rule::encoded;
use crate::slot::{Ask, Context, Key, ZERO};

const VERSION: u8 = 1;
/// The most keys that a transaction declares.
pub const MAX_KEYS: usize = 16;

/// A key that a transaction may read and write.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Declared {
    /// The key.
    pub key: Key,
    /// Whether it may delete it too.
    pub is_deletable: bool,
}
fields!(Declared: key, is_deletable);

impl Declared {
    /// The contexts that it needs: the covering one, and then perhaps the preceding one.
    pub fn asks(&self) -> impl Iterator<Item = Ask> + use<> {
        let preceding = self.is_deletable.then(|| Ask::preceding(self.key));
        [Ask::covering(self.key)].into_iter().chain(preceding)
    }
}

/// What a caller asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    /// The method's number.
    pub method: u8,
    /// The leaves of its arguments.
    pub args: Vec<Fr>,
    /// At most 16 keys, in rising order.
    pub keys: Vec<Declared>,
    /// Tells it from an equal transaction.
    pub nonce: [u8; 16],
    /// The last block that may have it.
    pub expiry: u64,
    /// A transaction that must have run before it, within the window.
    pub after: Option<TransactionId>,
}

impl Terms {
    /// Whether they can be decoded again.
    pub(crate) fn are_well_formed(&self) -> bool {
        self.args.len() <= MAX_LEAVES && self.keys.len() <= MAX_KEYS && rise(&self.keys)
    }
}

fn rise(keys: &[Declared]) -> bool {
    let keys = [ZERO].into_iter().chain(keys.iter().map(|it| it.key));
    keys.is_sorted_by(|lower, higher| lower < higher)
}

impl Wire for Terms {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(self.method).list(&self.args).list(&self.keys);
        out.put(&self.nonce).put(&self.expiry).put(&self.after)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let (method, args) = (input.get()?, input.list(MAX_LEAVES)?);
        let keys: Vec<Declared> = input.list(MAX_KEYS)?;
        if !rise(&keys) {
            return Err(input.malformed("declares keys that are zero, or do not rise"));
        }
        Ok(Self {
            method,
            args,
            keys,
            nonce: input.get()?,
            expiry: input.get()?,
            after: input.get()?,
        })
    }
}

/// Terms, with their caller's signature.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transaction {
    /// What is signed.
    pub terms: Terms,
    /// Who signed it.
    pub caller: PublicKey,
    pub(crate) signature: Signature,
}
encoded!(Transaction, "transaction");

impl Transaction {
    /// Signs `terms` for one dictionary.
    pub fn sign(terms: Terms, dictionary: DictionaryId, key: &SigningKey) -> Self {
        let mut unsigned = Self {
            terms,
            caller: key.public_key(),
            signature: [0; 64],
        };
        unsigned.signature = key.sign(&unsigned.message(dictionary));
        unsigned
    }

    /// Its id in a dictionary. The signature is no part of it.
    pub fn id(&self, dictionary: DictionaryId) -> TransactionId {
        let out = Label::TransactionId.start().put(&dictionary);
        TransactionId::from_bytes(out.put(&self.terms).put(&self.caller).hash().to_bytes())
    }

    /// The contexts that it needs, in their order.
    pub fn asks(&self) -> impl Iterator<Item = Ask> {
        self.terms.keys.iter().flat_map(Declared::asks)
    }

    /// The key, the message and the signature, for checking in a batch.
    pub fn signature_parts(&self, dictionary: DictionaryId) -> (PublicKey, Vec<u8>, Signature) {
        (self.caller, self.message(dictionary), self.signature)
    }

    pub(crate) fn call(&self) -> Call<'_> {
        Call {
            caller: self.caller.address(),
            method: self.terms.method,
            args: &self.terms.args,
        }
    }

    fn message(&self, dictionary: DictionaryId) -> Vec<u8> {
        let out = Label::Transaction.start().put(&dictionary);
        out.put(&self.terms).finish()
    }
}

impl Wire for Transaction {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.terms);
        out.put(&self.caller).put(&self.signature)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            terms: input.get()?,
            caller: input.get()?,
            signature: input.get()?,
        })
    }
}

/// A transaction with a context for each of its [asks](Transaction::asks). Nobody signs the contexts,
/// so anyone can put fresh ones in their place.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Bundle {
    transaction: Transaction,
    pub(crate) contexts: Vec<Context>,
}
encoded!(Bundle, "transaction");

impl Bundle {
    /// Gives `transaction` the contexts that `find` has.
    pub fn new<E>(
        transaction: Transaction,
        mut find: impl FnMut(Ask) -> Result<Context, E>,
    ) -> Result<Self, E> {
        let contexts = transaction.asks().map(&mut find);
        Ok(Self {
            contexts: contexts.collect::<Result<_, _>>()?,
            transaction,
        })
    }

    /// The transaction.
    pub fn transaction(&self) -> &Transaction {
        &self.transaction
    }

    /// What it counts for among a block's keys.
    pub fn weight(&self) -> usize {
        self.transaction.terms.keys.len().max(1)
    }

    pub(crate) fn contexts(&self) -> impl Iterator<Item = (Ask, &Context)> {
        self.transaction.asks().zip(&self.contexts)
    }
}

impl Wire for Bundle {
    fn write(&self, out: Writer) -> Writer {
        let out = out.put(&self.transaction);
        (self.contexts()).fold(out, |out, (ask, context)| context.write_for(out, &ask))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        Self::new(input.get()?, |ask| Context::read_for(input, &ask))
    }
}
