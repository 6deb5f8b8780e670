//! A client for Sumac services. It signs requests, sends them over gRPC, and checks every reply
//! against the service id, so that it need not trust the operator.
//!
//! Start with [`Endpoint`], which connects and gives a [`Client`], or the client of a [`registry`].
//!
//! ```no_run
//! use sumac_client::{Arguments, Endpoint, ReceiptFile, ServiceId, Wallet};
//!
//! # async fn pay(service: ServiceId) -> Result<(), sumac_client::Error> {
//! let wallet = Wallet::open("my.wallet")?;
//! let client = Endpoint::new("https://ledger.example:7450").service(service).connect().await?;
//!
//! let transfer = client.method("transfer")?;
//! let text = [("asset", "USD"), ("to", "bob"), ("amount", "250")];
//! let arguments = Arguments::parse(&transfer.args, text, Some(&wallet))?;
//! let reply = client.call(&wallet.key("alice")?, "transfer", arguments.leaves()).await?;
//!
//! match reply.result() {
//!     Ok(_) => println!("paid at seq {}", reply.seq()),
//!     Err(reason) => println!("rejected: {reason}"),
//! }
//! ReceiptFile::create("payment.receipt")?.write(reply.receipt())?;
//! # Ok(())
//! # }
//! ```

mod advice;
mod client;
mod confirmation;
#[doc(hidden)]
pub mod dictionary;
mod disclosed;
mod disclosure_file;
mod endpoint;
mod error;
mod failure;
mod files;
mod name;
mod ordered;
mod reads;
mod receipt_file;
pub mod registry;
mod reply;
mod request;
mod retry;
mod secret_file;
#[cfg(test)]
mod tests;
mod trace_stream;
mod values;
#[doc(hidden)]
pub mod vault;
mod wallet;
mod window;

// The mock service names this crate as the tests of `sumac-submit` do.
#[cfg(test)]
extern crate self as sumac_client;

pub use client::Client;
pub use confirmation::{Confirmation, Standing};
pub use disclosed::Disclosed;
pub use disclosure_file::DisclosureFile;
pub use endpoint::Endpoint;
pub use error::Error;
pub use ordered::OrderedStream;
pub use reads::{Answer, HistoryPage};
pub use receipt_file::ReceiptFile;
pub use reply::Reply;
pub use request::Request;
pub use sumac_primitives::{
    Address, Fr, Member, MethodSchema, Output, OutputRole, Schema, Seq, TableSchema, Type,
};
pub use sumac_trace::{
    Attestation, Disclosure, PublicKey, Receipt, RequestId, ServiceId, SigningKey,
};
pub use trace_stream::TraceStream;
pub use values::{Arguments, value_to_json};
pub use wallet::Wallet;

/// For Sumac's own command line. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::client::find_method;
    pub use crate::endpoint::root_cause;
    pub use crate::error::quoted;
    pub use crate::files::{Draft, NewFile, decode_versioned, read as read_file, unknown_version};
    pub use crate::files::{folder_of, sync_name};
    pub use crate::name::{SHORT_NAME_CHARS, character, is_blank_letter, spelled};
    pub use crate::ordered::WINDOW;
    pub use crate::secret_file::{create_auditor_key, open_auditor_key};
    pub use crate::values::json::{as_text as json_text, members as json_members};
    pub use crate::values::json::{field_to_text, params_to_json};
    pub use crate::values::names::{Holder, Names};
    pub use crate::values::number::{FLOAT_DIGITS, Fault, Numeral, is_grouped, is_plain, sign};
    pub use crate::values::text::{assignments, cell, inert, plain};
    pub use crate::values::time::{parse_time, time_text};
    pub use crate::values::{Lookup, Problem, loosely, position, table_position, trimmed};
}
