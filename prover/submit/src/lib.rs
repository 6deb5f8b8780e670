//! What `sumac submit` does: it reads a file of requests as people save them, and sends it so that
//! no row runs twice, whatever is interrupted.
//!
//! Start with [`RequestFile`], then [`Submission`]. `docs/requests.md` describes the files.
//!
//! This crate is internal to Sumac, and its API may change in any release.

mod request_file;
mod submission;
#[cfg(test)]
mod tests;

pub use request_file::{ReadOptions, RequestFile, Row};
pub use submission::{Answer, Submission, default_progress_path};
