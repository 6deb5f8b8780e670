//! What a registry adds to a verdict.

use serde_json::{Value, json};
use sumac_trace::{Publication, RegistryId, Verdict};

use crate::console::grouped;

/// The registry that something was held against.
#[derive(Clone, Copy)]
pub(crate) struct Anchor {
    pub(crate) registry: RegistryId,
    /// Its newest commit.
    pub(crate) commit: u64,
    /// What its policy leaves in doubt.
    pub(crate) warning: Option<&'static str>,
}

impl Anchor {
    pub(crate) fn lines(&self) -> impl Iterator<Item = String> {
        let line = format!(
            "  registry {}, at commit {}",
            self.registry,
            grouped(self.commit)
        );
        std::iter::once(line).chain(self.warning.map(|it| format!("Warning: {it}")))
    }

    pub(crate) fn add_to(&self, json: &mut Value) {
        json["registry"] = json!(self.registry);
        json["commit"] = self.commit.into();
        let earlier = json["warnings"].as_array().into_iter().flatten().cloned();
        json["warnings"] = earlier.chain(self.warning.map(Value::from)).collect();
    }

    pub(crate) fn describe(&self, json: &mut Value, lines: &mut Vec<String>) {
        self.add_to(json);
        lines.extend(self.lines());
    }
}

/// Why the registry makes a verdict less than it might be.
pub(crate) fn shortfall(verdict: &Verdict) -> Option<String> {
    let found = verdict.publication?;
    let named = verdict.charter.genesis().registry();
    Some(
        if let Some(registry) = named.filter(|_| !found.is_checked) {
            format!(
                "The genesis names the registry {registry}, and only the epochs that are published there \
             count. Add --registry URL and --policy FILE."
            )
        } else if let Some(epoch) = found.missing_epoch {
            format!(
                "The registry has the close of epoch {}, which this trace lacks. Fetch the trace again.",
                grouped(epoch)
            )
        } else if let Some(key) = found.missing_key {
            format!(
                "The registry shows that the governor has appointed the key {key}, which this trace \
             lacks. Fetch the trace again."
            )
        } else if let Some(key) = found.retired_writer {
            format!(
                "The retired key {key} still writes in the registry, and may have published another \
             history too. Nothing counts until the governor has replaced it there."
            )
        } else if found.closed > verdict.audited {
            format!(
                "The trace has closed epochs through seq {}, which count once the registry has them.",
                grouped(found.closed)
            )
        } else {
            return None;
        },
    )
}

pub(super) fn publication_json(found: Publication) -> Value {
    json!({
        "checked": found.is_checked, "closed": found.closed, "skipped": found.skipped,
        "missing_epoch": found.missing_epoch, "missing_key": found.missing_key,
        "retired_writer": found.retired_writer,
    })
}
