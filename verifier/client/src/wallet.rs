//! Wallets: one secret, from which each name gets a key.

use std::path::Path;
use std::{fmt, io};

use hmac::{Hmac, Mac};
use rand::RngCore;
use rand::rngs::OsRng;
use serde::Deserialize;
use sha2::Sha256;
use sumac_primitives::Address;
use sumac_trace::SigningKey;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;
use zeroize::Zeroizing;

use crate::Error;
use crate::error::quoted;
use crate::files::{self, Draft};

const FORMAT: &str = "sumac-wallet";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4096;
const KEY_LABEL: &[u8] = b"sumac/v1/wallet-key\0";
const CHECK_LABEL: &[u8] = b"sumac/v1/wallet-check\0";
const CHECK_BYTES: usize = 4;

/// An address has 44 characters, so no slip of the hand makes one short enough for a name.
const MAX_NAME_CHARS: usize = 32;

/// One secret, from which each name gets a signing key. The file never changes, so one copy of it
/// backs up every key, also of names that are first used later.
pub struct Wallet {
    secret: Zeroizing<[u8; 32]>,
}

#[derive(Deserialize)]
struct Stored {
    secret: String,
    check: String,
}

impl Wallet {
    /// Makes a wallet in a new file that only its owner can read. It never replaces a file.
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let mut wallet = Self::from_secret([0; 32]);
        OsRng.fill_bytes(wallet.secret.as_mut());
        match Draft::beside(path).and_then(|draft| draft.publish(path, wallet.encode().as_bytes()))
        {
            Ok(()) => Ok(wallet),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(Error::file(
                path,
                "this file exists, and a new wallet never replaces one; choose another name",
            )),
            Err(error) => Err(Error::io("create", path)(error)),
        }
    }

    /// Reads a wallet's file.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        let bytes = Zeroizing::new(files::read(path, MAX_FILE_BYTES)?);
        let wallet = Self::decode(&bytes).map_err(|problem| Error::file(path, problem))?;
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata()
            && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0
        {
            tracing::warn!(?path, "others can open this wallet; run `chmod 600` on it");
        }
        Ok(wallet)
    }

    /// The wallet with this secret, which must be uniformly random, for those who store it
    /// elsewhere.
    pub fn from_secret(secret: [u8; 32]) -> Self {
        Self {
            secret: Zeroizing::new(secret),
        }
    }

    /// The key of a name. A name is up to 32 letters, digits, spaces and `. _ - + @ ' &`, starts
    /// with a letter or digit, and does not look like an address. Letter case matters.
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

    fn derive(&self, label: &[u8], name: &str) -> Zeroizing<[u8; 32]> {
        let mac = Hmac::<Sha256>::new_from_slice(self.secret.as_ref()).expect("HMAC takes any key");
        Zeroizing::new(
            mac.chain_update(label)
                .chain_update(name)
                .finalize()
                .into_bytes()
                .into(),
        )
    }

    /// Without it, a damaged secret would be a good wallet with other addresses.
    fn check(&self) -> String {
        hex::encode(&self.derive(CHECK_LABEL, "")[..CHECK_BYTES])
    }

    fn encode(&self) -> Zeroizing<String> {
        let secret = Zeroizing::new(hex::encode(self.secret.as_ref()));
        let label = format!(r#""format":"{FORMAT}","version":{VERSION}"#);
        let (secret, check) = (secret.as_str(), self.check());
        Zeroizing::new(format!(
            "{{{label},\"secret\":\"{secret}\",\"check\":\"{check}\"}}\n"
        ))
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let stored: Stored = files::decode_versioned(bytes, FORMAT, VERSION)?;
        let secret = Zeroizing::new(stored.secret);
        let mut wallet = Self::from_secret([0; 32]);
        let decoded = hex::decode_to_slice(secret.as_str(), wallet.secret.as_mut());
        if decoded.is_err() || wallet.check() != stored.check {
            return Err("the wallet's secret is damaged; restore the file from a backup".into());
        }
        Ok(wallet)
    }
}

impl fmt::Debug for Wallet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Wallet(secret)")
    }
}

/// A name in the one spelling from which its key is derived: Unicode's NFC, with single spaces.
#[derive(Clone, PartialEq, Eq)]
pub(crate) struct Name(String);

impl Name {
    pub(crate) fn parse(text: &str) -> Result<Self, String> {
        let words: Vec<_> = text
            .split(|c: char| c.is_whitespace() && !c.is_control())
            .collect();
        let words: Vec<_> = words.into_iter().filter(|word| !word.is_empty()).collect();
        let name: String = words.join(" ").nfc().collect();
        let allowed =
            |c: char| c.is_alphanumeric() || is_combining_mark(c) || " ._-+@'&".contains(c);
        let problem = if looks_like_address(&name) {
            "it looks like an address".to_owned()
        } else if name.chars().count() > MAX_NAME_CHARS {
            format!("it has more than {MAX_NAME_CHARS} characters")
        } else if !name.starts_with(char::is_alphanumeric) {
            "it must start with a letter or digit".to_owned()
        } else if let Some(c) = name.chars().find(|c| !allowed(*c)) {
            format!("it holds {}", quoted(&c.to_string()))
        } else {
            return Ok(Self(name));
        };
        Err(format!(
            "{} is not a name for a wallet's key: {problem}",
            quoted(text)
        ))
    }

    pub(crate) fn as_str(&self) -> &str {
        &self.0
    }
}

/// Whether `text` was meant as an address, whole or cut short.
pub(crate) fn looks_like_address(text: &str) -> bool {
    text.get(..6)
        .is_some_and(|start| start.eq_ignore_ascii_case("sumac1"))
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
        let text = Wallet::from_secret([0xab; 32]).encode();
        let problem = |from, to| Wallet::decode(text.replacen(from, to, 1).as_bytes()).unwrap_err();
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
        for bad in [
            "",
            "=cmd",
            "a\u{200b}b",
            "a\nb",
            "SUMAC1qq",
            &"a".repeat(33),
        ] {
            assert!(wallet.key(bad).is_err(), "{bad:?}");
        }
    }
}
