//! Makes the files of `clients/vectors` that need no lying operator, and checks the disclosures
//! that `sumac-trace` makes.

mod commitments;
mod disclosures;
#[path = "../../../../trace/src/tests/vectors/file.rs"]
mod file;
mod names;
mod values;
