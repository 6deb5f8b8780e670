//! The apps on the simulator, against plain models.

mod ledger;

use sumac_circuits::prelude::*;

#[test]
fn every_demo_runs_and_passes_its_audit() {
    for program in sumac_apps::programs() {
        for suite in [Suite::Mimc, Suite::Poseidon] {
            println!("{}", program.costs(suite).unwrap());
        }
        Sim::rehearse(&program).unwrap();
    }
}
