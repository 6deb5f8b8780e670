//! A verifiable ledger, payment network and dark pool, and the sumac binary that runs them.
