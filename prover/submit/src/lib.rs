//! What `sumac submit` does: it reads a file of requests as people save them, and sends it so that
//! no row runs twice, whatever is interrupted.
//!
//! Start with [`RequestFile`], then [`Submission`]. `docs/request-files.md` describes the files.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod options;
mod request_file;
mod submission;
mod summary;
#[cfg(test)]
mod tests;
mod values;
mod warnings;

pub use encoding_rs::Encoding;
pub use options::{ReadOptions, Units};
pub use request_file::{RequestFile, Row};
pub use submission::{
    Answer, Destination, Repeat, SentMark, Submission, ToDictionary, ToService,
    default_progress_path,
};
pub use summary::{Sum, Summary, Total};
pub use values::read_arguments;
