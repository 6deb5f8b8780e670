//! What a valid trace still leaves in doubt.

use sumac_trace::Verdict;

use crate::console::{counted, grouped};

pub(crate) const ONE_PARTY: &str = "one party made the keys, and can forge any proof with them. \
                                    This verdict is worth only your trust in that party.";

/// What stands in place of any word on keys under Spartan. It is no warning.
pub(crate) const NO_SETUP: &str = "There is no trusted setup. The program's name is a claim until \
                                   `sumac keys check` has held its circuits against the source.";

/// How many changes of arguments get a warning each.
const MAX_REDEFINITIONS: usize = 20;

/// Every warning, as sentences without their first capital.
pub(super) fn warnings(verdict: &Verdict) -> Vec<String> {
    let keys = verdict.rests_on_one_party().then(|| ONE_PARTY.to_owned());
    let others = skipped(verdict).into_iter().chain(of_upgrades(verdict));
    keys.into_iter().chain(others).collect()
}

/// The warning of values in the registry that are no closes of the trace's operator.
pub(crate) fn skipped(verdict: &Verdict) -> Option<String> {
    let count = verdict
        .publication
        .map(|it| it.skipped)
        .filter(|count| *count > 0)?;
    Some(format!(
        "the registry has held {} that no operator's key signed for its own epoch. A retired key \
         may be in other hands, or the governor may have appointed two.",
        counted(count, "value")
    ))
}

/// The warnings of upgrades that change a method's arguments.
pub(crate) fn of_upgrades(verdict: &Verdict) -> Vec<String> {
    let all = verdict.redefinitions();
    // The latest, since they hold those of an upgrade that the auditor has yet to accept.
    let (earlier, listed) = all.split_at(all.len().saturating_sub(MAX_REDEFINITIONS));
    let earlier = (!earlier.is_empty()).then(|| {
        let count = counted(earlier.len() as u64, "more time");
        format!("upgrades change a method's arguments {count}, before those that follow.")
    });
    let listed = listed.iter().map(|redefinition| {
        format!(
            "an upgrade changes a method's arguments: from seq {}, {redefinition}. A request that \
             was signed for the old ones can run with the new, and the trace does not show it.",
            grouped(redefinition.from_seq)
        )
    });
    earlier.into_iter().chain(listed).collect()
}
