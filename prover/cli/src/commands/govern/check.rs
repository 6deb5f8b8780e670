//! Whether an upgrade will pass, and why not.

use std::path::Path;
use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_circuits::internal::Machine;
use sumac_circuits::{Backend, Program};
use sumac_client::Schema;
use sumac_proving::Keys;
use sumac_trace::{Charter, Release};

use crate::context::Context;

/// What an upgrade comes to, for a service as it is now.
pub(super) struct Outlook {
    /// Each reason for which the service would refuse it.
    pub(super) obstacles: Vec<String>,
    /// What the service's clients will notice.
    pub(super) notes: Vec<String>,
}

impl Outlook {
    /// For a release whose keys are made.
    pub(super) fn of_release(charter: &Charter, next: &Release) -> Self {
        let (mut outlook, old) = (Self::of_schema(charter, next.schema()), charter.release());
        let obstacle = match old.check_upgrade(next) {
            Ok(()) if old == next => format!("the service runs release {} already", old.hash()),
            Ok(()) => return outlook,
            Err(violation) => violation.detail().to_owned(),
        };
        if !outlook.obstacles.contains(&obstacle) {
            outlook.obstacles.insert(0, obstacle);
        }
        outlook
    }

    /// For a program's source, under the service's backend and hash suite.
    fn of_source(charter: &Charter, program: &Program) -> Result<Self> {
        let old = charter.release();
        let machine = match Machine::new(program, old.suite()) {
            Ok(machine) => machine,
            Err(mistake) => {
                let (obstacles, notes) = (vec![mistake.to_string()], Vec::new());
                return Ok(Self { obstacles, notes });
            }
        };
        if old.backend() != Backend::Spartan {
            return Ok(Self::of_schema(charter, machine.schema()));
        }
        // Spartan's whole release follows from the source, and has limits of its own.
        let scratch = tempfile::tempdir()?;
        let keys = Keys::setup_spartan(&scratch.path().join("keys"), program, old.suite())?;
        Ok(Self::of_release(charter, keys.release()))
    }

    fn of_schema(charter: &Charter, next: &Schema) -> Self {
        let old = charter.release().schema();
        let state = old.obstacles(next).into_iter().map(|it| it.to_string());
        let requests = charter
            .redefined_by(next)
            .into_iter()
            .map(|it| it.refusal());
        Self {
            obstacles: state.chain(requests).collect(),
            notes: notes(old, next),
        }
    }
}

/// A caller signs neither results nor reasons, and any new `require` may renumber the reasons, so
/// none of this is a refusal.
fn notes(old: &Schema, new: &Schema) -> Vec<String> {
    let notes = old.methods.iter().flat_map(|before| {
        let name = &before.name;
        let Some((_, method)) = new.method_named(name) else {
            return [Some(format!("`{name}` is gone, and calls of it are refused.")), None];
        };
        let is_same = method.result == before.result && method.reasons.starts_with(&before.reasons);
        let answers = (!is_same).then(|| {
            format!(
                "The result or the reasons of `{name}` have changed. A client that is connected may \
                 misname them until it refreshes or connects again."
            )
        });
        let time = (method.timed != before.timed).then(|| {
            let verb = if method.timed { "starts" } else { "ceases" };
            format!("`{name}` {verb} to read the time, so calls that were signed before are refused.")
        });
        [answers, time]
    });
    notes.flatten().collect()
}

/// `sumac govern upgrade --check`, of the release in `keys` or else of the source of `program`.
pub(super) fn run(
    charter: &Charter,
    program: Option<&str>,
    keys: Option<&Path>,
    context: &Context,
) -> Result<ExitCode> {
    let old = charter.release();
    let (name, outlook) = match keys {
        Some(keys) => {
            let release = Keys::open_among(keys, context.programs())?
                .release()
                .clone();
            (
                release.name().to_owned(),
                Outlook::of_release(charter, &release),
            )
        }
        None => {
            let program = context.program(program.unwrap_or(old.name()))?;
            (
                program.name().to_owned(),
                Outlook::of_source(charter, program)?,
            )
        }
    };
    let (Outlook { obstacles, notes }, backend, suite) = (outlook, old.backend(), old.suite());
    let passes = obstacles.is_empty();
    let mut lines = vec![match passes {
        true => {
            format!("an upgrade to {name} will pass, with `--backend {backend} --hash {suite}`")
        }
        false => format!("an upgrade to {name} will be refused:"),
    }];
    lines.extend(obstacles.iter().map(|obstacle| format!("- {obstacle}")));
    lines.extend(notes.iter().map(|note| format!("Note: {note}")));
    let json = json!({
        "passes": passes, "program": name, "backend": backend, "suite": suite,
        "obstacles": obstacles, "notes": notes,
    });
    context.print(&json, lines.join("\n"))?;
    Ok(if passes {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
