//! `sumac circuits`

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Result, ensure};
use serde_json::{Map, json};
use sumac_circuits::Cost;
use sumac_circuits::internal::{Machine, Synthesizer, spartan};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::spartan::{Part, SPLITS};
use sumac_primitives::{Backend, Suite};
use sumac_proving::{Circuits, Measure};

use crate::context::Context;

/// Show what each method and the audit cost, and export the circuits
#[derive(clap::Args)]
#[command(after_help = "Example:
  sumac circuits ledger
  sumac circuits ledger --backend spartan
  sumac circuits ledger --hash poseidon --export circuits")]
pub(crate) struct Args {
    #[command(flatten)]
    circuits: Selection,

    /// Write METHOD-N.r1cs for each circuit, and METHOD-N.wtns for a full batch of made-up requests.
    /// Only for groth16
    #[arg(long, value_name = "DIR")]
    export: Option<PathBuf>,
}

/// The arguments that fix a set of circuits.
#[derive(clap::Args)]
#[group(skip)]
pub(super) struct Selection {
    /// The program's name
    pub(super) program: String,

    /// The proof system: groth16, or spartan, which needs no trusted setup
    #[arg(long, value_name = "BACKEND", default_value_t)]
    pub(super) backend: Backend,

    /// The hash suite: mimc or poseidon
    #[arg(long, value_name = "SUITE", default_value_t)]
    pub(super) hash: Suite,

    /// The largest circuit has 2^N constraints. Smaller keys are quick to make; larger ones prove
    /// more requests a second. Only for groth16 [default: 16]
    #[arg(long, value_name = "N")]
    max_log_size: Option<u32>,
}

impl Selection {
    /// Whether the backend is Spartan, under which a flag for Groth16 is an error.
    pub(super) fn is_spartan(&self) -> Result<bool> {
        let is_spartan = self.backend == Backend::Spartan;
        ensure!(
            !is_spartan || self.max_log_size.is_none(),
            "--max-log-size is for Groth16. Under Spartan one circuit serves batches of every \
             size, so leave it out"
        );
        Ok(is_spartan)
    }

    pub(super) fn max_log_size(&self) -> u32 {
        self.max_log_size.unwrap_or(Circuits::DEFAULT_LOG_SIZE)
    }

    /// Groth16's circuits.
    pub(super) fn build(&self, context: &Context) -> Result<Circuits> {
        let program = context.program(&self.program)?;
        Ok(Circuits::of(program, self.hash, self.max_log_size())?)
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
    match args.circuits.is_spartan()? {
        true => spartan(&args, context)?,
        false => groth16(&args, context)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// A Spartan proof has no rows of its own, and takes any number of instances.
fn spartan(args: &Args, context: &Context) -> Result<()> {
    ensure!(
        args.export.is_none(),
        "--export writes circuits for a Groth16 ceremony. Spartan needs none, and `sumac setup` \
         puts its circuits in the release"
    );
    let Selection {
        program,
        backend,
        hash,
        ..
    } = &args.circuits;
    let machine = Machine::new(context.program(program)?, *hash)?;
    let synthesizer = spartan::Synthesizer::new(&machine)?;
    let costs = synthesizer.costs(&machine);
    let [open, drop] =
        [Part::Open, Part::Drop].map(|part| synthesizer.rows(&machine, part).div_ceil(SPLITS));
    let row = |cost| Row {
        cost,
        sizes: Vec::new(),
    };
    let mut text = format!("Constraints of {program} with {hash}, under {backend}\n");
    let mut methods = Map::new();
    for (name, cost) in &costs.methods {
        write!(text, "\n{name:<20} {:>9}", cost.each)?;
        methods.insert(name.clone(), row(*cost).json("request"));
    }
    for (name, each) in [
        ("(opened key)", open),
        ("(dropped key)", drop),
        ("(audited record)", costs.audit.each),
    ] {
        write!(text, "\n{name:<20} {each:>9}")?;
    }
    let json = json!({
        "program": program,
        "backend": backend,
        "hash": hash,
        "methods": methods,
        "open": { "constraints_per_key": open },
        "drop": { "constraints_per_key": drop },
        "audit": row(costs.audit).json("record"),
    });
    context.print(&json, text)
}

fn groth16(args: &Args, context: &Context) -> Result<()> {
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
        "backend": Backend::Groth16,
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
    context.print(&json, text)
}

fn export(circuits: &Circuits, folder: &Path, context: &Context) -> Result<Vec<Measure>> {
    let bar = context.bar("exporting", circuits.ids().len() as u64);
    let ids = bar.wrap_iter(circuits.ids().iter());
    ids.map(|&id| Ok(circuits.export(id, folder)?)).collect()
}
