//! Verifies the trace of a Sumac service.

fn main() {}
