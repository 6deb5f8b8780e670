//! `vault.toml`, which names a vault's parties, and `party.toml`, which names one.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::path::Path;

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use tonic::transport::Uri;

use crate::error::quoted;
use crate::{Error, files};

/// The name in every party's certificate. A party is known by its key, and may move to any host.
pub const CERTIFIED_NAME: &str = "vault.sumac";
/// The bounds of [`VaultFile::max_records`].
pub const MAX_RECORDS: RangeInclusive<u64> = 1 << 13..=1 << 22;

const VAULT: &str = "sumac-vault";
const PARTY: &str = "sumac-vault-party";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 64 << 10;

/// All that clients and parties need to know of a vault. Nothing in it is secret, but whoever can change
/// a client's copy can put three servers of its own in the vault's place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VaultFile {
    /// The name of the cipher.
    pub cipher: String,
    /// The size at which the vault is full: a power of two.
    pub max_records: u64,
    /// Parties 0, 1 and 2.
    #[serde(rename = "party")]
    pub parties: [Member; 3],
}

/// One party, as others reach it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Member {
    /// `HOST:PORT`
    pub address: String,
    /// In PEM.
    pub certificate: String,
}

impl VaultFile {
    /// Reads and checks the file.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        Self::decode(&bytes).map_err(|problem| Error::file(path, problem))
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let file: Self = decode(bytes, VAULT)?;
        file.check().map(|()| file)
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        if !self.max_records.is_power_of_two() || !MAX_RECORDS.contains(&self.max_records) {
            let (least, most) = MAX_RECORDS.into_inner();
            return Err(format!(
                "the most records must be a power of two from {least} to {most}"
            ));
        }
        for (number, party) in self.parties.iter().enumerate() {
            (party.check()).map_err(|problem| format!("party {number}: {problem}"))?;
            let is_same = |other: &Member| {
                other.address.eq_ignore_ascii_case(&party.address) || other.der() == party.der()
            };
            if let Some(other) = self.parties[..number].iter().position(is_same) {
                return Err(format!(
                    "parties {other} and {number} have one address or certificate; each needs its own"
                ));
            }
        }
        Ok(())
    }

    /// The file's text.
    pub fn to_toml(&self) -> String {
        encode(self, VAULT)
    }
}

impl Member {
    /// Reads and checks the file of one party.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        Self::decode(&bytes).map_err(|problem| Error::file(path, problem))
    }

    pub(crate) fn decode(bytes: &[u8]) -> Result<Self, String> {
        let member: Self = decode(bytes, PARTY)?;
        member.check().map(|()| member)
    }

    /// Says what is wrong with it, if anything is.
    pub fn check(&self) -> Result<(), String> {
        let uri = format!("https://{}", self.address).parse::<Uri>().ok();
        let is_reachable = |uri: &Uri| {
            let (host, port) = (uri.host().unwrap_or_default(), uri.port_u16().unwrap_or(0));
            let ip = host.trim_matches(['[', ']']).parse::<IpAddr>();
            let is_a_host = !host.is_empty() && !ip.is_ok_and(|ip| ip.is_unspecified());
            is_a_host && port != 0 && self.address == format!("{host}:{port}")
        };
        if !uri.as_ref().is_some_and(is_reachable) {
            return Err(format!(
                "{} is no address that others can call; write HOST:PORT",
                quoted(&self.address)
            ));
        }
        self.der().map(drop)
    }

    /// The certificate's bytes.
    pub fn der(&self) -> Result<CertificateDer<'static>, String> {
        let all = CertificateDer::pem_slice_iter(self.certificate.as_bytes());
        match all.collect::<Result<Vec<_>, _>>().as_deref() {
            Ok([one]) if rustls::RootCertStore::empty().add(one.clone()).is_ok() => Ok(one.clone()),
            _ => Err("its `certificate` is not one certificate in PEM".into()),
        }
    }

    /// The text of the party's own file.
    pub fn to_toml(&self) -> String {
        encode(self, PARTY)
    }
}

fn encode(contents: &impl Serialize, format: &str) -> String {
    let contents = toml::to_string(contents).expect("strings and small numbers are TOML");
    format!("format = \"{format}\"\nversion = {VERSION}\n{contents}")
}

/// Errors quote no line, as a file that is given by mistake may be a key or a wallet.
fn decode<T: DeserializeOwned>(bytes: &[u8], format: &str) -> Result<T, String> {
    let mut table: toml::Table = toml::from_slice(bytes).map_err(|error| {
        let before = bytes.iter().take(error.span().map_or(0, |span| span.start));
        let line = 1 + before.filter(|byte| **byte == b'\n').count();
        format!(
            "this is not a {format} file: line {line}: {}",
            error.message()
        )
    })?;
    if table.remove("format") != Some(format.into()) {
        return Err(format!("this is not a {format} file"));
    }
    match table.remove("version") {
        Some(version) if version == VERSION.into() => {}
        Some(version) => return Err(files::unknown_version(version, VERSION)),
        None => return Err("it has no `version`".into()),
    }
    let parties = table.get("party").and_then(toml::Value::as_array);
    match parties.map(Vec::len) {
        None | Some(3) => table.try_into().map_err(|error| error.message().to_owned()),
        Some(count) => Err(format!("a vault has three parties, and this lists {count}")),
    }
}
