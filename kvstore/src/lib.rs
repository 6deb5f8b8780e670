//! Sumac's durable store: records in sled, a synced journal, cuts and snapshots.
