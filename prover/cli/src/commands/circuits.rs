//! `sumac circuits`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::Result;
use serde_json::{Map, json};
use sumac_circuits::Cost;
use sumac_circuits::internal::Synthesizer;
use sumac_primitives::Suite;
use sumac_primitives::groth16::CircuitId;
use sumac_proving::{Circuits, Measure};

use crate::context::Context;

/// Show what each method and the audit cost, and export the circuits
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac circuits ledger
  sumac circuits ledger --hash poseidon --export circuits")]
pub(crate) struct Args {
    #[command(flatten)]
    circuits: Selection,

    /// Write METHOD-N.r1cs for each circuit, and METHOD-N.wtns for a full batch of made-up requests
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
}

/// The arguments that fix a set of circuits.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Selection {
    /// The program's name
    pub(super) program: String,

    /// The hash suite: mimc or poseidon
    #[arg(long, value_name = "SUITE", default_value_t)]
    pub(super) hash: Suite,

    /// The largest circuit has 2^N constraints. Smaller keys are quick to make; larger ones prove
    /// more requests a second
    #[arg(long, value_name = "N", default_value_t = Circuits::DEFAULT_LOG_SIZE)]
    pub(super) max_log_size: u32,
}

impl Selection {
    pub(super) fn build(&self, context: &Context) -> Result<Circuits> {
        let program = context.program(&self.program)?;
        Ok(Circuits::of(program, self.hash, self.max_log_size)?)
    }
}

/// The cost of one method or of the audit, and the sizes of its circuits.
struct Row {
    cost: Cost,
    sizes: Vec<u16>,
}

impl Row {
    fn new(circuits: &Circuits, cost: Cost, id: impl Fn(u16) -> CircuitId) -> Self {
        let ids = circuits.ids().iter().filter(|&&one| one == id(one.size()));
        let sizes = ids.map(|one| one.size()).collect();
        Self { cost, sizes }
    }

    /// For each slot of the largest circuit, with its share of the fixed part.
    fn when_full(&self) -> usize {
        let slots = self.sizes.last().map_or(1, |&size| size.into());
        self.cost.each + self.cost.fixed.div_ceil(slots)
    }

    fn json(&self, unit: &str) -> serde_json::Value {
        json!({
            format!("constraints_per_{unit}"): self.cost.each,
            "constraints_per_proof": self.cost.fixed,
            format!("constraints_per_{unit}_when_full"): self.when_full(),
            "sizes": self.sizes,
        })
    }

    fn line(&self, name: &str) -> String {
        let sizes: Vec<_> = self.sizes.iter().map(u16::to_string).collect();
        let (Cost { each, fixed, .. }, full) = (self.cost, self.when_full());
        format!(
            "\n{name:<20} {each:>9} {fixed:>9} {full:>10}  {}",
            sizes.join(", ")
        )
    }
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let circuits = args.circuits.build(context)?;
    let (program, suite) = (&args.circuits.program, args.circuits.hash);
    let costs = Synthesizer(circuits.machine()).costs();
    let mut text = format!("Constraints of {program} with {suite}\n\n");
    write!(
        text,
        "{:<20} {:>9} {:>9} {:>10}  sizes",
        "", "one more", "a proof", "when full"
    )?;
    let mut methods = Map::new();
    for (method, (name, cost)) in (0..=u8::MAX).zip(&costs.methods) {
        let row = Row::new(&circuits, *cost, |size| CircuitId::Batch { method, size });
        text += &row.line(name);
        methods.insert(name.clone(), row.json("request"));
    }
    let audit = Row::new(&circuits, costs.audit, |size| CircuitId::Mapper { size });
    text += &audit.line("(audited record)");
    let mut json = json!({
        "program": program,
        "hash": suite,
        "methods": methods,
        "audit": audit.json("record"),
    });
    if let Some(folder) = &args.export {
        let exported = export(&circuits, folder, context)?;
        write!(text, "\n\nExported to {}", folder.display())?;
        for one in &exported {
            write!(
                text,
                "\n{:<20} 2^{:<3} {}",
                one.name, one.log_size, one.r1cs
            )?;
        }
        json["exported"] = json!(exported);
    }
    context.print(&json, text)?;
    Ok(ExitCode::SUCCESS)
}

fn export(circuits: &Circuits, folder: &Path, context: &Context) -> Result<Vec<Measure>> {
    let bar = context.bar("exporting", circuits.ids().len() as u64);
    let ids = bar.wrap_iter(circuits.ids().iter());
    ids.map(|&id| Ok(circuits.export(id, folder)?)).collect()
}
