//! Lying provers of batches and mappers.

pub(in crate::backend) mod batch;
mod gadgets;
mod liar;
pub(in crate::backend) mod mapper;
pub(in crate::backend) mod values;

use crate::backend::liar::lies;
