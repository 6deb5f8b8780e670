//! The third party of the demo, who is shown one request and trusts neither caller nor operator.

use std::path::Path;

use anyhow::{Result, ensure};
use serde_json::Value;
use sumac_client::{Disclosed, DisclosureFile};
use sumac_trace::{ReceiptStatus, Verifier};

use super::printer::{Printer, file_name, short};
use super::stage::Published;
use crate::remote::reply_text;

/// Saves each disclosure of the story, checks the file against its trace, and returns what it shows.
pub(super) fn check(
    printer: &Printer<'_>,
    services: &[Published],
    folder: &Path,
) -> Result<Vec<Value>> {
    let mut shown = Vec::new();
    for published in services {
        for (caller, disclosure) in &published.disclosures {
            if shown.is_empty() {
                printer.chapter(
                    "Show one request to a third party",
                    "A disclosure holds a request, its answer and its receipt. Whoever gets the file \
                     checks it against the trace, and learns nothing of any other request.",
                )?;
            }
            let seq = disclosure.receipt().seq();
            let name = format!("{}-{seq}.disclosure", file_name(&published.name));
            DisclosureFile::create(folder.join(&name))?.write(disclosure)?;

            let disclosure = DisclosureFile::read(folder.join(&name))?;
            let mut verifier = Verifier::new(published.trace.as_slice(), published.service);
            let (status, verdict) = verifier.check_receipt(disclosure.receipt())?;
            ensure!(status == ReceiptStatus::Audited, "{name} is not audited");
            let request = Disclosed::check(&disclosure, &verdict.charter)??;
            let (address, method, json) =
                (short(request.caller()), request.method(), request.to_json());
            printer.fact(format!(
                "{name}: AUDITED, a call of {method} by {caller} ({address})"
            ))?;
            printer.fact(reply_text(&json))?;
            shown.push(json.into());
        }
    }
    Ok(shown)
}
