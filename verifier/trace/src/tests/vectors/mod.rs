//! Makes those files of `clients/vectors` that need a lying operator. `sumac-client` makes the others.

mod case;
mod charters;
mod disclosures;
mod file;
mod history;
mod lies;
mod programs;
mod reads;
mod shared;
mod signatures;
