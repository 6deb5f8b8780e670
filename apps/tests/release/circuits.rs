//! A circuit that changes strands every key and every service that was made with it.

use std::fmt::Write;
use std::fs;

use sumac_circuits::Program;
use sumac_circuits::internal::{Machine, Synthesizer};
use sumac_groth16::R1cs;
use sumac_primitives::groth16::CircuitId;
use sumac_proving::{Circuits, Keys};

use crate::common::Suite;
use crate::site::pinned;

/// Every pinned line must be among those that `describe` gives for the apps.
fn require_pins(files: &[&str], describe: impl Fn(&Program, Suite) -> String) {
    let mut found = String::new();
    for program in sumac_apps::programs() {
        found.extend([Suite::Mimc, Suite::Poseidon].map(|suite| describe(&program, suite)));
    }
    for file in files {
        let pins = fs::read_to_string(pinned(file)).unwrap();
        assert!(
            pins.lines().count() > 0 && pins.lines().all(|pin| found.contains(pin)),
            "those of {file} are now:\n{found}"
        );
    }
}

/// Every slot after the first has the same rows, so the hash at size 2 and the list of sizes pin
/// them all.
fn groth16_circuits(program: &Program, suite: Suite) -> String {
    let (machine, mut found) = (Machine::new(program, suite).unwrap(), String::new());
    let of_two = |id: &CircuitId| match *id {
        CircuitId::Batch { method, .. } => CircuitId::Batch { method, size: 2 },
        CircuitId::Mapper { .. } => CircuitId::Mapper { size: 2 },
    };
    let all = Synthesizer(&machine).circuits(Circuits::DEFAULT_LOG_SIZE);
    for ids in all.chunk_by(|a, b| of_two(a) == of_two(b)) {
        let sizes = Vec::from_iter(ids.iter().map(|id| id.size()));
        let id = of_two(&ids[0]);
        let shape = Synthesizer(&machine).shape(id).unwrap();
        let r1cs = R1cs::new(shape.public_inputs, shape.wires, shape.matrices).unwrap();
        let hash = hex::encode(r1cs.hash());
        let (program, name) = (program.name(), id.name(machine.schema()));
        writeln!(found, "{hash} {program} {suite} {name} {sizes:?}").unwrap();
    }
    found
}

#[test]
fn those_of_groth16_are_the_same() {
    let files = ["0.1.0/circuits.txt", "0.1.1/groth16/circuits.txt"];
    require_pins(&files, groth16_circuits);
}

/// A release holds its circuits, so its hash pins them all.
#[test]
fn those_of_spartan_are_the_same() {
    require_pins(&["0.1.1/spartan/releases.txt"], |program, suite| {
        let scratch = tempfile::tempdir().unwrap();
        let keys = Keys::setup_spartan(&scratch.path().join("keys"), program, suite).unwrap();
        format!("{} {} {suite}\n", keys.release().hash(), program.name())
    });
}
