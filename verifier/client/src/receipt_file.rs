//! Receipts on disk.

use std::path::Path;

use serde::Deserialize;
use serde_json::{Value, json};
use sumac_trace::Receipt;

use crate::Error;
use crate::files::{self, NewFile};

const FORMAT: &str = "sumac-receipt";
const VERSION: u32 = 1;
const MAX_FILE_BYTES: u64 = 1 << 20;

/// A file for one receipt. It reveals nothing that the trace does not, so it can be shown to
/// anyone.
///
/// Create it before sending the request, so that a bad path cannot cost the receipt.
#[derive(Debug)]
pub struct ReceiptFile(NewFile);

#[derive(Deserialize)]
struct Stored {
    receipt: String,
    service: Option<Value>,
    seq: Option<Value>,
    request: Option<Value>,
}

impl ReceiptFile {
    /// Checks that `path` is free and can be written. The file appears with [`Self::write`].
    pub fn create(path: impl AsRef<Path>) -> Result<Self, Error> {
        NewFile::create(path.as_ref(), "a receipt").map(Self)
    }

    /// Writes the receipt durably.
    pub fn write(self, receipt: &Receipt) -> Result<(), Error> {
        self.0.write(&encode(receipt))
    }

    /// Reads a receipt, without checking its signature.
    pub fn read(path: impl AsRef<Path>) -> Result<Receipt, Error> {
        let path = path.as_ref();
        decode(&files::read(path, MAX_FILE_BYTES)?).map_err(|problem| Error::file(path, problem))
    }
}

pub(crate) fn encode(receipt: &Receipt) -> Value {
    json!({
        "format": FORMAT,
        "version": VERSION,
        "service": receipt.service(),
        "seq": receipt.seq().get(),
        "request": receipt.request(),
        "receipt": hex::encode(receipt.to_bytes()),
    })
}

pub(crate) fn decode(bytes: &[u8]) -> Result<Receipt, String> {
    let stored: Stored = files::decode_versioned(bytes, FORMAT, VERSION)?;
    let signed = hex::decode(stored.receipt).map_err(|_| "the receipt is not hexadecimal")?;
    let receipt = Receipt::from_bytes(&signed).map_err(|violation| violation.to_string())?;
    // These fields are for people, who must not be shown one thing while another is checked.
    let honest = encode(&receipt);
    let shown = [
        ("service", stored.service),
        ("seq", stored.seq),
        ("request", stored.request),
    ];
    for (name, value) in shown {
        if value.is_some_and(|value| value != honest[name]) {
            return Err(format!("its `{name}` is not the one in the signed receipt"));
        }
    }
    Ok(receipt)
}
