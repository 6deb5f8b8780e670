//! Sumac's signed byte layouts and the checker of its traces.
