//! The ids of requests that have run and could otherwise run again.

use std::collections::BTreeSet;

use crate::layout::entry::Executed;
use crate::layout::hash::{RequestId, ServiceId};
use crate::rule::{Rule, Violation};

/// Ids by rising expiry. An id fixes its expiry, so a replay is always the same pair. The rules on
/// expiry keep fewer than 2²⁰ of them alive.
#[derive(Debug, Default)]
pub(super) struct Seen(BTreeSet<(u64, RequestId)>);

impl Seen {
    pub(super) fn admit(
        &mut self,
        executed: &Executed,
        service: ServiceId,
    ) -> Result<(), Violation> {
        while self
            .0
            .first()
            .is_some_and(|(expiry, _)| *expiry < executed.seq.get())
        {
            self.0.pop_first();
        }
        let id = executed.request.id(service);
        Rule::Replay.require(self.0.insert((executed.request.expiry(), id)), || {
            format!(
                "request {} has the id {id}, which has run before",
                executed.seq
            )
        })
    }
}
