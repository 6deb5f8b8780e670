//! Sumac's keys and proving jobs, run on local threads or over NATS JetStream.
