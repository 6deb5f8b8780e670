//! Evidence in words.

use sumac_trace::{Charter, Conviction, Fraud};

/// What a conviction shows, and against whom.
pub(crate) fn charge(conviction: &Conviction, charter: Option<&Charter>) -> String {
    let Conviction { key, epoch, .. } = conviction;
    let fraud = match conviction.fraud {
        Fraud::BrokenReceipt { seq, .. } => format!(
            "signed a receipt for seq {seq}, and a close of epoch {epoch} that contradicts it"
        ),
        _ => format!("signed two different closes of epoch {epoch}"),
    };
    let caveat = match charter {
        Some(charter) if charter.operator() == *key => {
            "\nThat key is in force at the end of this copy of the trace."
        }
        Some(charter) if charter.has_retired(*key) => {
            "\nThe governor has retired that key. Whoever holds it could have signed since, so \
             this shows nothing against the key now in force."
        }
        Some(_) => {
            "\nThe governor appointed that key, but not in this copy of the trace. Either the copy \
             is old, or this shows nothing against the operator."
        }
        None => {
            "\nThis convicts whoever holds that key, and no other. `sumac-verify evidence --trace` \
             says whether it is in force."
        }
    };
    format!("the operator's key {key} {fraud}.{caveat}")
}
