//! The two kinds of circuit: batches of requests, and the mappers of an audit.

pub(crate) mod batch;
pub(crate) mod mapper;
mod setkv;

#[cfg(test)]
mod tests;
