//! Who may call, and how the calls are protected on their way.

use std::fmt;

use sha2::{Digest, Sha256};
use subtle::{Choice, ConstantTimeEq};
use tonic::codegen::http::HeaderMap;
use tonic::metadata::MetadataMap;
use tonic::transport::{Identity, ServerTlsConfig};

use crate::limits::PEER_TIMEOUT;
use crate::{Error, Result};

const MAX_TOKENS: usize = 10_000;
const TOKEN_LENGTHS: std::ops::RangeInclusive<usize> = 16..=512;

/// Bearer tokens. Only their hashes are kept.
#[derive(Clone)]
pub struct Tokens(Vec<[u8; 32]>);

impl Tokens {
    /// Reads one token from each line. Empty lines, and lines that start with `#`, are skipped.
    pub fn parse(text: &str) -> Result<Self> {
        let lines = (1..).zip(text.trim_start_matches('\u{feff}').lines().map(str::trim));
        let mut hashes = Vec::new();
        for (number, token) in lines.filter(|(_, line)| !line.is_empty() && !line.starts_with('#'))
        {
            if !TOKEN_LENGTHS.contains(&token.len()) || !token.bytes().all(|c| c.is_ascii_graphic())
            {
                return Err(Error::Invalid(format!(
                    "line {number} is no token: a token is {} to {} ASCII characters without \
                     spaces, such as the output of `openssl rand -hex 32`",
                    TOKEN_LENGTHS.start(),
                    TOKEN_LENGTHS.end()
                )));
            }
            hashes.push(Sha256::digest(token).into());
        }
        if !(1..=MAX_TOKENS).contains(&hashes.len()) {
            let count = hashes.len();
            return Err(Error::Invalid(format!(
                "found {count} tokens; give from 1 to {MAX_TOKENS}"
            )));
        }
        Ok(Self(hashes))
    }

    /// Whether a call carries one of the tokens.
    pub fn admit(&self, metadata: &MetadataMap) -> bool {
        self.admit_headers(metadata.as_ref())
    }

    /// What tells a call's token from any other, if it has one.
    pub fn holder(metadata: &MetadataMap) -> Option<[u8; 32]> {
        bearer(metadata.as_ref()).map(|token| Sha256::digest(token).into())
    }

    pub(crate) fn admit_headers(&self, headers: &HeaderMap) -> bool {
        bearer(headers).is_some_and(|token| {
            let hash = Sha256::digest(token);
            let matches = self.0.iter().map(|known| known.ct_eq(&hash));
            matches.fold(Choice::from(0), |any, this| any | this).into()
        })
    }
}

fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = headers
        .get("authorization")?
        .to_str()
        .ok()?
        .split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim())
}

impl fmt::Debug for Tokens {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Tokens({})", self.0.len())
    }
}

/// A server's certificate chain and private key.
#[derive(Clone)]
pub struct Tls(Identity);

impl Tls {
    /// Both are in PEM. They are checked when the server binds.
    pub fn from_pem(certificates: &[u8], key: &[u8]) -> Self {
        Self(Identity::from_pem(certificates, key))
    }

    pub(crate) fn config(&self) -> ServerTlsConfig {
        ServerTlsConfig::new()
            .identity(self.0.clone())
            .timeout(PEER_TIMEOUT)
    }
}

impl fmt::Debug for Tls {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Tls")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admits(tokens: &Tokens, header: &str) -> bool {
        let mut metadata = MetadataMap::new();
        metadata.insert("authorization", header.parse().unwrap());
        tokens.admit(&metadata)
    }

    #[test]
    fn only_a_whole_listed_token_is_admitted() {
        let tokens = Tokens::parse("\u{feff}# for the bank\r\n\r\n 0123456789abcdef \r\n").unwrap();
        assert!(admits(&tokens, "Bearer 0123456789abcdef"));
        assert!(admits(&tokens, "bearer 0123456789abcdef"));
        for wrong in [
            "Bearer 0123456789abcde",
            "0123456789abcdef",
            "Bearer ",
            "Bearer # for the bank",
        ] {
            assert!(!admits(&tokens, wrong), "{wrong}");
        }
        assert!(!tokens.admit(&MetadataMap::new()));
    }

    #[test]
    fn a_weak_token_is_refused_by_its_line_and_not_repeated() {
        let error = Tokens::parse("0123456789abcdef\nhunter2")
            .unwrap_err()
            .to_string();
        assert!(
            error.contains("line 2") && !error.contains("hunter2"),
            "{error}"
        );
        assert!(Tokens::parse("# nobody\n").is_err());
    }
}
