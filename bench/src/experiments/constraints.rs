//! Constraint counts, which are the same on every machine.

use anyhow::{Context, Result};
use sumac_circuits::Costs;
use sumac_circuits::internal::primitive_costs;
use sumac_primitives::{Backend, Suite};

use crate::report::{Findings, Table, Target};

const SUITES: [Suite; 2] = [Suite::Mimc, Suite::Poseidon];

/// The paper's store, with a method that does all that `get` and `put` do but touch it.
mod probe {
    use sumac_circuits::prelude::*;

    const STORE: Table<u64, u64> = Table::new(1);

    #[method]
    fn echo(_cx: &Cx, key: Var<u64>, _value: Var<u64>) -> Var<u64> {
        key
    }

    #[method]
    fn get(cx: &Cx, key: Var<u64>, _value: Var<u64>) -> Var<u64> {
        cx.get(STORE, key)
    }

    #[method]
    fn put(cx: &Cx, key: Var<u64>, value: Var<u64>) -> Var<u64> {
        cx.put(STORE, key, value);
        key
    }

    pub(super) fn program() -> Program {
        Program::new("probe")
            .method::<echo>()
            .method::<get>()
            .method::<put>()
    }
}

pub(super) fn run(backend: Backend) -> Result<Findings> {
    if backend != Backend::Groth16 {
        return Ok(Findings {
            tables: vec![methods(backend)?],
            targets: Vec::new(),
        });
    }
    let poseidon = sumac_apps::ledger::program().costs(Suite::Poseidon)?;
    let target = Target::at_most(
        3000.0,
        each(&poseidon, "transfer")?,
        "constraints of a transfer with Poseidon",
    );
    Ok(Findings {
        tables: vec![primitives()?, methods(backend)?],
        targets: vec![target],
    })
}

fn each(costs: &Costs, method: &str) -> Result<f64> {
    Ok(costs
        .method(method)
        .with_context(|| format!("there is no method {method}"))?
        .each as f64)
}

fn primitives() -> Result<Table> {
    const ROWS: [(&str, Option<f64>); 8] = [
        ("hash one block", Some(167.0)),
        ("map to the curve", Some(105.0)),
        ("add two points", Some(8.0)),
        ("commit to one block", Some(168.0)),
        ("a get", Some(1500.0)),
        ("a put", Some(1500.0)),
        ("a record in the audit", Some(582.0)),
        ("a request's commitments and range checks", None),
    ];
    let column = |suite| -> Result<Vec<f64>> {
        let costs = probe::program().costs(suite)?;
        let (echo, get, put) = (
            each(&costs, "echo")?,
            each(&costs, "get")?,
            each(&costs, "put")?,
        );
        let primitives = primitive_costs(suite)?.map(|rows| rows as f64);
        Ok([
            primitives,
            [get - echo, put - echo, costs.audit.each as f64, echo],
        ]
        .concat())
    };
    let (mimc, poseidon) = (column(Suite::Mimc)?, column(Suite::Poseidon)?);
    let title = "Constraints, with 64-bit keys and values";
    let mut table =
        Table::new(title, &["operation"], ["MiMC", "Poseidon", "the paper"]).plotting(0..3);
    for (row, (name, paper)) in ROWS.into_iter().enumerate() {
        table.row(&[name], [Some(mimc[row]), Some(poseidon[row]), paper]);
    }
    Ok(table)
}

fn methods(backend: Backend) -> Result<Table> {
    let mut table = Table::new(
        "Constraints of a whole request",
        &["program", "method"],
        ["MiMC", "Poseidon"],
    );
    for program in sumac_apps::programs() {
        let [mimc, poseidon] = SUITES.map(|suite| program.costs_with_backend(suite, backend));
        let (mimc, poseidon) = (mimc?, poseidon?);
        for (method, cost) in &mimc.methods {
            table.row(
                &[program.name(), method],
                [cost.each as f64, each(&poseidon, method)?],
            );
        }
        let audits = [mimc, poseidon].map(|costs| costs.audit.each as f64);
        table.row(&[program.name(), "(a record in the audit)"], audits);
    }
    Ok(table)
}
