//! A liar that starts from an honest batch or mapper.

use sumac_primitives::groth16::{BatchJob, MapperJob};

pub(super) use crate::backend::liar::Liar;
use crate::{
    backend::groth16::{Job, Synthesizer},
    machine::Machine,
};

pub(super) enum Inputs {
    Batch(BatchJob),
    Mapper(MapperJob),
}

impl Liar {
    pub(super) fn new(machine: Machine, size: u16, inputs: Inputs) -> Self {
        Self::of(move |mode, lies| {
            let job = match &inputs {
                Inputs::Batch(job) => Job::Batch(job),
                Inputs::Mapper(job) => Job::Mapper(job),
            };
            Synthesizer(&machine).build(mode, lies, size, job).unwrap()
        })
    }
}
