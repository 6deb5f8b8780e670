//! Sumac's program API, its test kit, and the circuits behind them.
