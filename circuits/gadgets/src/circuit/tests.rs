//! Lying provers.
