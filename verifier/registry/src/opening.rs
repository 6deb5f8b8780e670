//! Holding a checkpoint against a policy: rule R1, and R2's timestamps.

use sumac_trace::internal::CLOCK_TOLERANCE;

use crate::breach::{Breach, require};
use crate::note::{Checkpoint, Note};
use crate::policy::Policy;
use crate::rule::Rule;

/// The checkpoint in `note`, if `policy` accepts it at `now`, in seconds since 1970.
pub fn open_checkpoint(policy: &Policy, note: &str, now: u64) -> Result<Checkpoint, Breach> {
    let log = policy.log();
    let Note { checkpoint, lines } =
        Note::parse(log, note).map_err(|why| Breach::new(Rule::Signed, why))?;
    require(
        Rule::Signed,
        checkpoint.is_signed(log),
        "the log's key did not sign the checkpoint",
    )?;
    let witnesses = policy.witnesses().iter();
    let times: Vec<_> = witnesses
        .map(|witness| Some(checkpoint.cosignature(log, &witness.key, lines)?.time))
        .collect();
    if !policy.is_met(|place| times[place].is_some()) {
        let detail = "too few of the policy's witnesses have cosigned the checkpoint: it is of a \
                      fork, or the registry does not wait for those witnesses";
        return require(Rule::Signed, false, detail).map(|()| checkpoint);
    }
    let age = policy.max_age.as_secs();
    let recent = now.saturating_sub(age)..=now.saturating_add(CLOCK_TOLERANCE);
    let is_recent = policy.is_met(|place| times[place].is_some_and(|time| recent.contains(&time)));
    let detail = format_args!(
        "by this machine's clock, no quorum has cosigned the checkpoint in the last {age} seconds"
    );
    require(Rule::Fresh, is_recent, detail).map_err(|mut breach| {
        breach.is_stale = true;
        breach
    })?;
    Ok(checkpoint)
}
