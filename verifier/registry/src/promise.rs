//! A registry's word that an update will be in a commit.

use sumac_trace::SigningKey;
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer, decode, encode};
use sumac_trace::internal::{Invalid, Signature, UpdateId};
use sumac_trace::{RegistryId, Violation};

use crate::policy::Policy;

const VERSION: u8 = 1;

/// A registry's signed word that an update is, or will be, in a commit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Promise {
    update: UpdateId,
    commit: u64,
    signature: Signature,
}

fn message(registry: RegistryId, update: UpdateId, commit: u64) -> Vec<u8> {
    let start = Label::Promise.start().put(&registry);
    start.put(&update).put(&commit).finish()
}

impl Promise {
    /// A broken promise convicts the registry, so the update must be durable before anyone sees it.
    #[doc(hidden)]
    pub fn sign(registry: RegistryId, key: &SigningKey, update: UpdateId, commit: u64) -> Self {
        Self {
            update,
            commit,
            signature: key.sign(&message(registry, update, commit)),
        }
    }

    /// The update.
    pub fn update(&self) -> UpdateId {
        self.update
    }

    /// Its commit.
    pub fn commit(&self) -> u64 {
        self.commit
    }

    /// Whether the policy's registry signed it.
    pub fn is_signed(&self, policy: &Policy) -> bool {
        Self::are_signed(policy, [self])
    }

    /// The same for many, at less cost.
    #[doc(hidden)]
    pub fn are_signed<'a>(policy: &Policy, all: impl IntoIterator<Item = &'a Self>) -> bool {
        let (registry, key) = (policy.registry(), policy.log().public_key());
        let claim = |one: &Self| {
            (
                key,
                message(registry, one.update, one.commit),
                one.signature,
            )
        };
        sumac_trace::internal::all_signed(all.into_iter().map(claim))
    }

    /// The promise's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads a promise, without checking its signature.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Invalid> {
        Ok(decode(bytes, "promise")?)
    }
}

impl Wire for Promise {
    fn write(&self, out: Writer) -> Writer {
        let out = out.u8(VERSION).put(&self.update);
        out.put(&self.commit).put(&self.signature)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.version(VERSION)?;
        Ok(Self {
            update: input.get()?,
            commit: input.get()?,
            signature: input.get()?,
        })
    }
}
