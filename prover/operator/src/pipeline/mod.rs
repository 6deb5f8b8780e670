//! From the journal to closed epochs in the trace, whatever the backend.
//!
//! The `feeder` follows the durable journal: it copies requests and cuts into the trace, and tells
//! the backend and history of them. The `auditor` cuts epochs, has the backend audit them, and closes them.
//! Neither keeps anything of its own on disk: after a restart, the trace says which work is done.

mod auditor;
mod feeder;

pub(crate) use self::auditor::{Auditor, Audits};
pub(crate) use self::feeder::Feeder;
