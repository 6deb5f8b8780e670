//! The apps on the simulator, against plain models.

mod custody;
mod dark_pool;
mod ledger;
mod payments;

use sumac_circuits::{Backend, prelude::*};

const BACKENDS: [Backend; 2] = [Backend::Groth16, Backend::Spartan];
/// Under Spartan a suite serves only a program's own commitments, so one will do.
const SETTINGS: [(Suite, Backend); 3] = [
    (Suite::Mimc, Backend::Groth16),
    (Suite::Poseidon, Backend::Groth16),
    (Suite::Mimc, Backend::Spartan),
];
const PEOPLE: [&str; 3] = ["ann", "bob", "cat"];

#[test]
fn every_demo_runs_and_passes_its_audit() {
    for program in sumac_apps::programs() {
        Sim::rehearse(&program).unwrap();
        Sim::rehearse_with_backend(&program, Backend::Spartan).unwrap();
    }
}

#[test]
fn the_apps_stay_within_their_budgets() {
    let each = |program: Program, suite, method| {
        program.costs(suite).unwrap().method(method).unwrap().each
    };
    let transfer = |suite| {
        sumac_apps::ledger::program()
            .costs(suite)
            .unwrap()
            .method("transfer")
            .unwrap()
    };
    // With its share of a full batch's fixed cost: 13 requests under MiMC, 23 under Poseidon.
    assert!(transfer(Suite::Mimc).each + transfer(Suite::Mimc).fixed / 13 <= 5_000);
    assert!(transfer(Suite::Poseidon).each + transfer(Suite::Poseidon).fixed / 23 <= 3_000);
    assert!(each(sumac_apps::dark_pool::program(), Suite::Mimc, "submit") <= 28_000);
    assert!(
        sumac_apps::kv::program()
            .costs(Suite::Mimc)
            .unwrap()
            .audit
            .each
            <= 620
    );
}

#[test]
fn the_key_value_store_has_one_way_to_answer() {
    for backend in BACKENDS {
        use sumac_apps::kv::*;
        let mut sim = Sim::with_backend(program(), (), backend);
        sim.check_soundness("ann", &put(1, u64::MAX)).unwrap();
        sim.call("ann", put(1, u64::MAX)).unwrap();
        sim.check_soundness("bob", &get(1)).unwrap();
        assert_eq!(sim.call("bob", get(1)), Ok(u64::MAX));
        assert_eq!(sim.call("bob", get(2)), Ok(0));
    }
}

#[test]
fn the_tutorial_shows_the_example_that_is_compiled() {
    let page = include_str!("../../../docs/programs.md");
    let (program, test) = include_str!("../../examples/auction.rs")
        .split_once("\n#[test]")
        .unwrap();
    assert!(page.contains(program) && page.contains(test));
    assert!(program.lines().count() < 80);

    let (_, upgrades) = page.split_once("## Planning upgrades").unwrap();
    let (upgrades, _) = upgrades.split_once("\n## ").unwrap();
    let words = |code: &str| Vec::from_iter(code.split_whitespace()).join(" ");
    let example = words(include_str!("../../examples/points.rs"));
    let blocks = Vec::from_iter(upgrades.split("```rust\n").skip(1));
    let is_compiled = |block: &&str| example.contains(&words(block.split("```").next().unwrap()));
    assert!(!blocks.is_empty() && blocks.iter().all(is_compiled));
}
