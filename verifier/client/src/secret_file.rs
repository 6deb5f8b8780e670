//! A file with one secret from which keys are derived: a wallet, or an auditor's key.

use std::io;
use std::path::Path;

use hmac::{Hmac, Mac};
use rand::RngCore;
use rand::rngs::OsRng;
use serde::Deserialize;
use sha2::Sha256;
use sumac_trace::SigningKey;
use zeroize::Zeroizing;

use crate::Error;
use crate::files::{self, Draft};

const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 4096;
const CHECK_LABEL: &[u8] = b"sumac/v1/wallet-check\0";
const CHECK_BYTES: usize = 4;
const AUDITOR_LABEL: &[u8] = b"sumac/v1/auditor-key\0";

/// What a secret is for.
#[derive(Clone, Copy)]
pub(crate) struct Kind {
    format: &'static str,
    noun: &'static str,
}

impl Kind {
    pub(crate) const WALLET: Self = Self {
        format: "sumac-wallet",
        noun: "wallet",
    };
    const AUDITOR: Self = Self {
        format: "sumac-auditor-key",
        noun: "key",
    };
}

pub(crate) struct Secret(pub(crate) Zeroizing<[u8; 32]>);

#[derive(Deserialize)]
struct Stored {
    secret: String,
    check: String,
}

impl Secret {
    /// Draws one, into a new file that only its owner can read.
    pub(crate) fn create(path: &Path, kind: Kind) -> Result<Self, Error> {
        let (mut secret, noun) = (Self(Zeroizing::default()), kind.noun);
        OsRng.fill_bytes(secret.0.as_mut());
        let text = secret.encode(kind);
        match Draft::beside(path).and_then(|draft| draft.publish(path, text.as_bytes())) {
            Ok(()) => Ok(secret),
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Err(Error::file(
                path,
                format!(
                    "this file exists, and a new {noun} never replaces one; choose another name"
                ),
            )),
            Err(error) => Err(Error::io("create", path)(error)),
        }
    }

    pub(crate) fn open(path: &Path, kind: Kind) -> Result<Self, Error> {
        let bytes = Zeroizing::new(files::read(path, MAX_FILE_BYTES)?);
        let secret = Self::decode(&bytes, kind).map_err(|problem| Error::file(path, problem))?;
        #[cfg(unix)]
        if let Ok(metadata) = path.metadata()
            && std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0
        {
            let noun = kind.noun;
            tracing::warn!(?path, "others can open this {noun}; run `chmod 600` on it");
        }
        Ok(secret)
    }

    pub(crate) fn derive(&self, label: &[u8], name: &str) -> Zeroizing<[u8; 32]> {
        let mac = Hmac::<Sha256>::new_from_slice(self.0.as_ref()).expect("HMAC takes any key");
        let mac = mac.chain_update(label).chain_update(name);
        Zeroizing::new(mac.finalize().into_bytes().into())
    }

    /// Without it, a damaged secret would be a good one with other keys.
    fn check(&self) -> String {
        hex::encode(&self.derive(CHECK_LABEL, "")[..CHECK_BYTES])
    }

    pub(crate) fn encode(&self, Kind { format, .. }: Kind) -> Zeroizing<String> {
        let secret = Zeroizing::new(hex::encode(self.0.as_ref()));
        let label = format!(r#""format":"{format}","version":{VERSION}"#);
        let (secret, check) = (secret.as_str(), self.check());
        Zeroizing::new(format!(
            "{{{label},\"secret\":\"{secret}\",\"check\":\"{check}\"}}\n"
        ))
    }

    pub(crate) fn decode(bytes: &[u8], Kind { format, noun }: Kind) -> Result<Self, String> {
        let stored: Stored = files::decode_versioned(bytes, format, VERSION)?;
        let (digits, mut secret) = (Zeroizing::new(stored.secret), Self(Zeroizing::default()));
        let decoded = hex::decode_to_slice(digits.as_str(), secret.0.as_mut());
        if decoded.is_err() || secret.check() != stored.check {
            return Err(format!(
                "the {noun}'s secret is damaged; restore the file from a backup"
            ));
        }
        Ok(secret)
    }

    fn auditor_key(&self) -> SigningKey {
        SigningKey::from_seed(&self.derive(AUDITOR_LABEL, ""))
    }
}

/// Makes an auditor's key, in a new file that only its owner can read.
pub fn create_auditor_key(path: &Path) -> Result<SigningKey, Error> {
    Ok(Secret::create(path, Kind::AUDITOR)?.auditor_key())
}

/// Reads what [`create_auditor_key`] wrote.
pub fn open_auditor_key(path: &Path) -> Result<SigningKey, Error> {
    Ok(Secret::open(path, Kind::AUDITOR)?.auditor_key())
}
