//! The two gRPC services: the public one, and the operator's own on loopback.

mod endpoint;
mod operator;
mod public;

pub(crate) use self::endpoint::{Announcement, ControlEndpoint};
pub(crate) use self::operator::{MAX_OPERATOR_MESSAGE_BYTES, OperatorCalls, WAIT_SECONDS};
pub(crate) use self::public::PublicCalls;
