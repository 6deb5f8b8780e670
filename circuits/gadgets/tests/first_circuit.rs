//! A process's first circuit builds tables for which all others wait. This test has a process to
//! itself, so that its circuit is the first.

use std::sync::{Arc, Barrier, mpsc};
use std::{thread, time::Duration};

use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_circuits::prelude::*;
use sumac_primitives::groth16::CircuitId;

#[method]
fn nothing(_cx: &Cx) {}

/// Those threads build circuits too, so they may all be waiting for the tables.
#[test]
fn the_first_circuit_needs_none_of_rayons_threads() {
    let machine = Machine::new(&Program::new("test").method::<nothing>(), Suite::Mimc).unwrap();
    let all = Arc::new(Barrier::new(rayon::current_num_threads() + 1));
    let held = all.clone();
    rayon::spawn_broadcast(move |_| {
        held.wait();
        held.wait();
    });
    all.wait();
    let (built, done) = mpsc::channel();
    let circuit = CircuitId::Batch { method: 0, size: 1 };
    thread::spawn(move || built.send(Synthesizer(&machine).sample_witness(circuit).is_ok()));
    assert_eq!(done.recv_timeout(Duration::from_secs(30)), Ok(true));
    all.wait();
}
