//! Sumac's benchmarks.

fn main() {}
