//! Sumac's operator: executes, proves and audits requests behind a gRPC service.
