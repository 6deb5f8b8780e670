//! Disclosures on disk.

use std::path::Path;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value, json};
use sumac_trace::Disclosure;

use crate::Error;
use crate::files::{self, NewFile};

const FORMAT: &str = "sumac-disclosure";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file for one disclosure. It shows whoever reads it the whole request, so only its owner may.
///
/// Create it before sending the request, so that a bad path cannot cost the disclosure.
#[derive(Debug)]
pub struct DisclosureFile(NewFile);

/// A map keeps the last of two members with one name, and a person might believe the first.
#[derive(Deserialize)]
#[expect(dead_code, reason = "reading it is the check")]
struct EachOnce {
    service: Option<IgnoredAny>,
    seq: Option<IgnoredAny>,
    caller: Option<IgnoredAny>,
    method: Option<IgnoredAny>,
    disclosure: Option<IgnoredAny>,
}

impl DisclosureFile {
    /// Checks that `path` is free and can be written. The file appears with [`Self::write`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        NewFile::create(path.as_ref(), "a disclosure").map(Self)
    }

    /// Writes the disclosure durably.
    pub fn write(self, disclosure: &Disclosure) -> Result<(), Error> {
        self.0.write(&encode(disclosure))
    }

    /// Reads a disclosure, without checking it. A file that has been changed since it was written
    /// may give [`Error::Altered`].
    pub fn read(path: impl AsRef<Path>) -> Result<Disclosure, Error> {
        let path = path.as_ref();
        let bytes = files::read(path, MAX_FILE_BYTES)?;
        let stored = files::decode_versioned(&bytes, FORMAT, VERSION);
        let stored = stored.map_err(|problem| Error::file(path, problem))?;
        files::decode_versioned::<EachOnce>(&bytes, FORMAT, VERSION)
            .map_err(|_| Error::Altered("it has a member twice".into()))?;
        decode(&stored).map_err(Error::Altered)
    }
}

pub(crate) fn encode(disclosure: &Disclosure) -> Value {
    let (request, receipt) = (disclosure.request(), disclosure.receipt());
    json!({
        "format": FORMAT,
        "version": VERSION,
        "service": receipt.service(),
        "seq": receipt.seq().get(),
        "caller": request.caller().to_string(),
        "method": request.method(),
        "disclosure": hex::encode(disclosure.to_bytes()),
    })
}

pub(crate) fn decode(stored: &Map<String, Value>) -> Result<Disclosure, String> {
    let signed = stored.get("disclosure").and_then(Value::as_str);
    let signed = signed.and_then(|text| hex::decode(text).ok());
    let disclosure = Disclosure::from_bytes(&signed.ok_or("it holds no hexadecimal `disclosure`")?)
        .map_err(|violation| violation.detail().to_owned())?;
    // The other fields are for people, who must not be shown one thing while another is checked.
    let honest = encode(&disclosure);
    let differs = |(name, value): &(&String, &Value)| {
        *name != "disclosure" && honest.get(name) != Some(value)
    };
    match stored.iter().find(differs) {
        Some((name, _)) => Err(format!(
            "its {} is not what was signed",
            crate::error::quoted(name)
        )),
        None => Ok(disclosure),
    }
}
