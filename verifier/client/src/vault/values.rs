//! A wallet's values in a vault. Every call makes one request, and no party can tell them apart.

use std::str::FromStr;

use unicode_normalization::UnicodeNormalization;

use super::file::VaultFile;
use super::layout::{READ, WRITE};
use super::parties::{Parties, Settings};
use super::sealed::Place;
use crate::{Error, Wallet};

const MAX_LABEL_CHARS: usize = 256;

/// What a user calls a value, in Unicode's NFC and without the spaces around it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label(String);

impl FromStr for Label {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let label: String = text.trim().nfc().collect();
        let is_short = (1..=MAX_LABEL_CHARS).contains(&label.chars().count());
        match is_short && !label.contains(char::is_control) {
            true => Ok(Self(label)),
            false => Err(Error::Input(format!(
                "a label is one line of 1 to {MAX_LABEL_CHARS} characters"
            ))),
        }
    }
}

impl Label {
    fn name(&self) -> String {
        format!("value/{}", self.0)
    }
}

/// A vault, as one wallet sees it.
pub struct Vault {
    parties: Parties,
    wallet: Wallet,
}

/// What a request did.
pub(super) struct Outcome {
    pub(super) has_written: bool,
    /// The value before it. A write replaces even one that cannot be opened.
    pub(super) old: Result<Option<Vec<u8>>, Error>,
    pub(super) is_full: bool,
}

impl Vault {
    /// Connects to all three parties.
    pub async fn connect(
        file: &VaultFile,
        settings: &Settings,
        wallet: Wallet,
    ) -> Result<Self, Error> {
        let parties = Parties::connect(file, settings).await?;
        Ok(Self { parties, wallet })
    }

    /// The value of a label.
    pub async fn get(&self, label: &Label) -> Result<Option<Vec<u8>>, Error> {
        self.read(&label.name()).await
    }

    /// Stores a value durably, in place of any that the label had.
    pub async fn put(&self, label: &Label, value: &[u8]) -> Result<(), Error> {
        self.write(&label.name(), Some(value)).await
    }

    /// Removes the value of a label, if it has one.
    pub async fn delete(&self, label: &Label) -> Result<(), Error> {
        self.write(&label.name(), None).await
    }

    pub(super) async fn read(&self, name: &str) -> Result<Option<Vec<u8>>, Error> {
        self.run(name, READ, None).await?.old
    }

    pub(super) async fn write(&self, name: &str, value: Option<&[u8]>) -> Result<(), Error> {
        let outcome = self.run(name, WRITE, value).await?;
        match outcome.has_written {
            true => Ok(()),
            false => Err(not_written(outcome.is_full)),
        }
    }

    pub(super) async fn run(
        &self,
        name: &str,
        mode: u8,
        value: Option<&[u8]>,
    ) -> Result<Outcome, Error> {
        let wallet = &self.wallet;
        let place = Place { wallet, name };
        let (reply, is_full) = self.parties.run(&place.request(mode, value)?).await?;
        Ok(Outcome {
            has_written: reply[0] & 1 == 1,
            old: place.open(&reply[1..]),
            is_full,
        })
    }
}

pub(super) fn not_written(is_full: bool) -> Error {
    match is_full {
        true => Error::VaultRefused(
            "it is full, and only reads and deletes; its operators can raise `max_records`".into(),
        ),
        false => Error::bad_answer("the vault did not write, and has no reason"),
    }
}
