//! The values that a request published, decoded by its method's schema.

use serde_json::Value;
use sumac_client::internal::{cell, field_to_text};
use sumac_client::value_to_json;
use sumac_primitives::{Address, Fr, Output, OutputRole, Type};
use sumac_trace::internal::{Chain, Executed};

/// One value of one request.
#[derive(Clone)]
pub(crate) struct Published {
    pub(crate) seq: u64,
    pub(crate) method: String,
    pub(crate) caller: Address,
    pub(crate) output: String,
    pub(crate) role: OutputRole,
    pub(crate) value: Value,
    /// The value, for a spreadsheet.
    pub(crate) cell: String,
    /// The time at which it ran, if its method reads that.
    pub(crate) time: Option<u64>,
    /// Whether all that the request published is zero, as it is after a rejection.
    pub(crate) maybe_rejected: bool,
}

/// Leaves that are no value of their type, which only an odd circuit allows, show as they are.
fn decode(ty: &Type, leaves: &[Fr]) -> Value {
    value_to_json(ty, leaves)
        .unwrap_or_else(|_| leaves.iter().copied().map(field_to_text).collect())
}

/// A string without its quotes, and anything else as JSON.
pub(super) fn plain(value: &Value) -> String {
    value
        .as_str()
        .map_or_else(|| value.to_string(), str::to_owned)
}

impl Published {
    pub(crate) fn by(executed: &Executed, chain: &Chain) -> impl Iterator<Item = Self> {
        let schema = chain.charter().release().schema();
        let method = schema.method_named(executed.request.method());
        let time = method.and_then(|(_, method)| method.time(&executed.outputs));
        let mut leaves = executed.published(schema).flat_map(|(_, leaves)| leaves);
        let maybe_rejected = leaves.all(|leaf| *leaf == Fr::default());
        let row = |(output, leaves): (&Output, &[Fr])| {
            let value = decode(&output.ty, leaves);
            Self {
                seq: executed.seq.get(),
                method: executed.request.method().to_owned(),
                caller: executed.request.caller(),
                output: output.name.clone(),
                role: output.role,
                cell: cell(&output.ty, &value),
                value,
                time,
                maybe_rejected,
            }
        };
        let outputs: Vec<_> = executed.published(schema).map(row).collect();
        outputs.into_iter()
    }

    pub(crate) fn role_name(&self) -> &'static str {
        self.role.name()
    }

    pub(crate) fn value_text(&self) -> String {
        plain(&self.value)
    }
}
