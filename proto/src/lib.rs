//! Sumac's gRPC service and messages.
