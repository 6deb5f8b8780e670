//! What stands for keys under Spartan: the circuits, which anyone can build again from the source.

use std::path::Path;
use std::sync::Arc;

use sumac_circuits::Program;
use sumac_circuits::internal::Machine;
use sumac_circuits::internal::spartan::Synthesizer;
use sumac_primitives::spartan::{
    Circuit, Circuits, Inputs, Instance, Job, Part, R1cs, SPLITS, Statement, Term,
};
use sumac_primitives::{Schema, Suite};
use sumac_trace::internal::spartan::{MAX_INSTANCES, MAX_POINTS, Proof};
use sumac_trace::{Release, Violation};

use super::{Draft, Keys, KeysError, Manifest};
use crate::Difference;

impl Keys {
    /// Makes the folder of a Spartan release. It draws no secret, so whoever runs it on the same
    /// source gets the same release.
    pub fn setup_spartan(
        folder: &Path,
        program: &Program,
        suite: Suite,
    ) -> Result<Self, KeysError> {
        let machine = Machine::new(program, suite)?;
        let synthesizer = Synthesizer::new(&machine)?;
        let (schema, circuits) = (machine.schema(), synthesizer.circuits());
        // The schema and the circuits are valid by now, which leaves only their size.
        let release = Release::spartan(schema.clone(), suite, circuits.clone())
            .map_err(|refusal| too_large(schema, circuits, &refusal))?;
        let manifest = Manifest::spartan(release);
        Ok(Self {
            folder: Draft::new(folder)?.finish(&manifest)?,
            manifest,
            machine: Arc::new(machine),
            synthesizer: Some(synthesizer),
        })
    }
}

fn too_large(schema: &Schema, circuits: &Circuits, refusal: &Violation) -> KeysError {
    let terms = |circuit: &Circuit| circuit.rows.iter().flatten().map(Vec::len).sum::<usize>();
    let sizes = circuits.list.iter().map(terms).zip(Circuits::parts(schema));
    let (terms, part) = sizes.max().unwrap_or((0, Part::Open));
    KeysError::TooLarge {
        cause: refusal.to_string(),
        largest: part.name(schema),
        terms,
    }
}

/// The parts of the source whose circuits, as `built`, are not those `held` by a release of the same
/// schema. A change to one circuit renumbers the coefficients of others, so their values count.
pub(crate) fn differences(machine: &Machine, built: &Circuits, held: &Circuits) -> Vec<Difference> {
    let same_term = |(ours, theirs): (&Term, &Term)| {
        ours.0 == theirs.0
            && built.coefficients[ours.1 as usize] == held.coefficients[theirs.1 as usize]
    };
    let same_form = |(ours, theirs): (&Vec<Term>, &Vec<Term>)| {
        ours.len() == theirs.len() && ours.iter().zip(theirs).all(same_term)
    };
    let counts = |circuit: &Circuit| {
        let Circuit {
            accesses,
            wires,
            bits,
            rows,
        } = circuit;
        (*accesses, *wires, *bits, rows.len())
    };
    let same = |ours: &Circuit, theirs: &Circuit| {
        let mut forms = (ours.rows.iter().flatten()).zip(theirs.rows.iter().flatten());
        counts(ours) == counts(theirs) && forms.all(same_form)
    };
    let pairs = Circuits::parts(machine.schema()).zip(built.list.iter().zip(&held.list));
    let changed = pairs.filter(|(_, (ours, theirs))| !same(ours, theirs));
    changed
        .map(|(part, _)| Difference::in_part(machine, part))
        .collect()
}

/// Refuses a job that is not of this release, or whose counts do not fit its circuit.
pub(super) fn check_job(release: &Release, job: &Job) -> Result<(), String> {
    let (statement, schema) = (&job.statement, release.schema());
    let circuits = (release.spartan_circuits())
        .filter(|_| statement.release == release.hash().to_bytes())
        .ok_or("it is for another release")?;
    let (Some((_, shape)), Some(late)) = (
        circuits.get(schema, statement.part),
        circuits.late(schema, statement.part),
    ) else {
        return Err("the release has no such circuit".into());
    };
    let (count, early) = (statement.instances.len(), shape.early.len());
    let most = MAX_INSTANCES.min(MAX_POINTS / late.max(1));
    if !(1..=most).contains(&count) {
        return Err(format!("it has {count} instances, not 1 to {most}"));
    }
    let fits = |one: &Instance| (one.public.len(), one.early.len()) == (shape.public, early);
    if !statement.instances.iter().all(fits) || job.blindings.len() != count * early {
        return Err("it has the wrong number of public inputs, commitments or blindings".into());
    }
    let has_inputs = match (&job.inputs, statement.part) {
        (Inputs::Requests { params, requests }, Part::Method(_)) => {
            (params.len(), requests.len()) == (schema.param_widths().len(), count)
        }
        (Inputs::Splits(splits), Part::Open | Part::Drop) => splits.len() <= count * SPLITS,
        _ => false,
    };
    (has_inputs.then_some(())).ok_or_else(|| "its inputs are not those of its instances".into())
}

/// The rows that a statement's instances must satisfy.
pub(crate) fn r1cs(release: &Release, statement: &Statement) -> Option<R1cs> {
    (release.spartan_circuits()?).r1cs(release.schema(), statement.part, statement.seed)
}

/// Hands `work` a statement in the form that the argument takes.
pub(crate) fn with_argument<T>(
    statement: &Statement,
    r1cs: &R1cs,
    work: impl FnOnce(sumac_spartan_verifier::Statement<'_>) -> T,
) -> T {
    work(sumac_spartan_verifier::Statement {
        context: &statement.context(),
        r1cs,
        instances: &statement.instances,
        total: statement.total,
    })
}

pub(super) fn verify(release: &Release, statement: &Statement, proof: &Proof) -> bool {
    let check = |r1cs| with_argument(statement, &r1cs, |it| sumac_spartan::check(it, proof));
    r1cs(release, statement).is_some_and(check)
}
