//! A client for Sumac services. It signs requests, sends them over gRPC, and checks every reply
//! against the service id, so that it need not trust the operator.
//!
//! Start with [`Endpoint`], which connects and gives a [`Client`].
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

mod client;
mod endpoint;
mod error;
mod files;
mod ordered;
mod receipt_file;
mod reply;
mod request;
mod request_file;
mod retry;
mod submission;
#[cfg(test)]
mod tests;
mod trace_stream;
mod values;
mod wallet;

pub use client::Client;
pub use endpoint::Endpoint;
pub use error::Error;
pub use ordered::OrderedStream;
pub use receipt_file::ReceiptFile;
pub use reply::Reply;
pub use request::Request;
pub use sumac_primitives::{
    Address, Fr, Member, MethodSchema, Output, OutputRole, Schema, Seq, TableSchema, Type,
};
pub use sumac_trace::{Receipt, RequestId, ServiceId, SigningKey};
pub use trace_stream::TraceStream;
pub use values::{Arguments, value_to_json};
pub use wallet::Wallet;

/// For Sumac's own command line. Nothing here is stable.
#[doc(hidden)]
pub mod internal {
    pub use crate::request_file::{ReadOptions, RequestFile, Row};
    pub use crate::submission::{Answer, Submission, default_progress_path};
}
