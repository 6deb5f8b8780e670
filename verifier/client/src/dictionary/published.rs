//! A dictionary's digests in a registry.

use sumac_dictionary::{Evidence, Genesis, SignedDigest, SignedHeader};
use sumac_registry::{Descriptor, RegistryId};

use super::reads::Dictionary;
use crate::Error;

/// The entry for a dictionary's digests in `registry`, unless its genesis names another. Its sequencer is
/// the only writer.
pub fn entry(genesis: &Genesis, registry: RegistryId) -> Result<Descriptor, Error> {
    match genesis.binding() {
        Some(binding) if binding.registry != registry => Err(Error::Input(format!(
            "the dictionary's genesis names the registry {}, and the policy is of {registry}",
            binding.registry
        ))),
        binding => Ok(Descriptor::new(
            binding.map_or(0, |binding| binding.floor),
            genesis.id().to_bytes(),
            genesis.sequencer().into(),
        )),
    }
}

impl Dictionary {
    /// The digest in a value of its [`entry`].
    pub fn published(&self, value: &[u8]) -> Result<SignedDigest, Error> {
        let unusable = |why: String| Error::BadAnswer(format!("the registry's entry: {why}"));
        let digest = SignedDigest::from_bytes(value).map_err(|why| unusable(why.to_string()))?;
        (digest.check(&self.genesis)).map_err(|why| unusable(why.to_string()))?;
        Ok(digest)
    }

    /// Checks that `head` descends from `earlier`, which is of its own block or of one before it. If the
    /// sequencer has signed two histories, it returns the evidence.
    pub async fn fork_between(
        &self,
        earlier: SignedDigest,
        head: &SignedHeader,
    ) -> Result<Option<Evidence>, Error> {
        let fork = |own: SignedDigest, other: SignedDigest| {
            let conflict = own.check_same(&other).err();
            conflict.map(|_| Evidence::fork(self.genesis.clone(), [own, other]))
        };
        if earlier.number > head.number() {
            return Err(Error::Input(format!(
                "the digest is of block {}, which comes after block {}; validate further first",
                earlier.number,
                head.number()
            )));
        } else if earlier.number == head.number() {
            return Ok(fork(earlier, head.digest()));
        }
        let (mut next, mut last) = (earlier.number, None::<SignedHeader>);
        while next <= head.number() {
            for found in self.headers(next..=head.number()).await? {
                let ends = [earlier, head.digest()];
                if let Some(evidence) = ends.into_iter().find_map(|end| fork(end, found.digest())) {
                    return Ok(Some(evidence));
                }
                if let Some(last) = last.replace(found) {
                    (found.header.check_follows(&last.header)).map_err(Error::bad_answer)?;
                }
                next += 1;
            }
        }
        Ok(None)
    }
}
