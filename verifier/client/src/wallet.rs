//! Wallets: one secret, from which each name gets a key.

use std::fmt;
use std::path::Path;

use sumac_primitives::Address;
use sumac_trace::SigningKey;
use zeroize::Zeroizing;

use crate::Error;
use crate::name::Name;
use crate::secret_file::{Kind, Secret};

const KEY_LABEL: &[u8] = b"sumac/v1/wallet-key\0";

/// One secret, from which each name gets a signing key. The file never changes, so one copy of it
/// backs up every key, also of names that are first used later.
pub struct Wallet {
    secret: Secret,
}

impl Wallet {
    /// Makes a wallet in a new file that only its owner can read. It never replaces a file.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        Secret::create(path.as_ref(), Kind::WALLET).map(|secret| Self { secret })
    }

    /// Reads a wallet's file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        Secret::open(path.as_ref(), Kind::WALLET).map(|secret| Self { secret })
    }

    /// The wallet with this secret, which must be uniformly random, for those who store it
    /// elsewhere.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self {
            secret: Secret(secret.into()),
        }
    }

    /// The key of a name. A name is up to 256 letters, digits, spaces and punctuation marks, and
    /// does not look like an address. Letter case matters, and the shape of a quote does not.
    pub fn key(&self, name: &str) -> Result<SigningKey, Error> {
        Ok(self.key_of(&Name::parse(name).map_err(Error::Input)?))
    }

    /// The address of a name.
    pub fn address(&self, name: &str) -> Result<Address, Error> {
        Ok(self.key(name)?.public_key().address())
    }

    pub(crate) fn key_of(&self, name: &Name) -> SigningKey {
        SigningKey::from_seed(&self.derive(KEY_LABEL, name.as_str()))
    }

    pub(crate) fn derive(&self, label: &[u8], name: &str) -> Zeroizing<[u8; 32]> {
        self.secret.derive(label, name)
    }
}

impl fmt::Debug for Wallet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Wallet(secret)")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wallet_is_private_and_never_overwritten() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("w");
        let ann = Wallet::create(&path).unwrap().address("ann").unwrap();
        assert!(
            Wallet::create(&path)
                .unwrap_err()
                .to_string()
                .contains("never replaces")
        );
        assert_eq!(Wallet::open(&path).unwrap().address("ann").unwrap(), ann);
        assert_eq!(folder.path().read_dir().unwrap().count(), 1);
        #[cfg(unix)]
        assert_eq!(
            std::os::unix::fs::MetadataExt::mode(&path.metadata().unwrap()) & 0o777,
            0o600
        );
    }

    #[test]
    fn damage_and_later_versions_are_named_without_the_secret() {
        let text = Secret([0xab; 32].into()).encode(Kind::WALLET);
        let problem = |from, to| {
            let read = Secret::decode(text.replacen(from, to, 1).as_bytes(), Kind::WALLET);
            read.err().unwrap()
        };
        assert!(problem("abab", "abac").contains("damaged"));
        assert!(problem(":1,", ":2,").contains("version 2"));
        assert!(problem("wallet", "receipt").contains("not a sumac-wallet"));
        assert!(!problem("\"check", "\"cheque").contains("abab"));
    }

    #[test]
    fn names_that_look_alike_share_a_key_and_others_do_not() {
        let wallet = Wallet::from_secret([1; 32]);
        let address = |name| wallet.address(name).unwrap();
        assert_eq!(address("Jos\u{e9} Li"), address(" Jose\u{301}\u{a0} Li "));
        assert_ne!(address("ann"), address("Ann"));
        assert_ne!(
            address("ann"),
            Wallet::from_secret([2; 32]).address("ann").unwrap()
        );
    }
}
