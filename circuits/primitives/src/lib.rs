//! Sumac's hashes, set digests, schemas and public inputs, computed natively.
