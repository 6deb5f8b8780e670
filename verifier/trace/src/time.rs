//! The time that an operator states: rules V69 to V71, and a verifier's own clock.

use std::time::SystemTime;

use sumac_primitives::{Fr, MethodSchema};

use crate::layout::request::SignedRequest;
use crate::layout::wire::fields;
use crate::rule::{Rule, Violation};

/// By how many seconds two honest clocks may differ.
pub const CLOCK_TOLERANCE: u64 = 60;

/// This machine's time, in seconds since 1970.
pub fn system_time() -> u64 {
    let since = SystemTime::UNIX_EPOCH.elapsed();
    since.unwrap_or_default().as_secs()
}

/// The latest time that a trace states. Each is 0 while it states none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Times {
    pub(crate) latest: u64,
    /// Before the last cut.
    pub(crate) cut: u64,
    /// Before the cut of the last closed epoch.
    pub(crate) audited: u64,
}
fields!(Times: latest, cut, audited);

impl Times {
    /// The times once request `seq` has stated `time`, if it has one.
    pub(crate) fn after(self, seq: u64, time: Option<u64>) -> Result<Self, Violation> {
        let (before, latest) = (self.latest, time.unwrap_or(self.latest));
        Rule::TimeOrder.require(latest >= before, || {
            format!("request {seq} has the time {latest}, and an earlier request had {before}")
        })?;
        Ok(Self { latest, ..self })
    }
}

impl SignedRequest {
    /// Checks that it has a window just if `method` reads the time.
    #[doc(hidden)]
    pub fn check_window(&self, method: &MethodSchema) -> Result<(), Violation> {
        let name = &method.name;
        Rule::Window.require(self.window().is_some() == method.timed, || {
            match method.timed {
                true => format!("{name} reads the time, and the request signs no window for it"),
                false => format!("the request signs a window, and {name} does not read the time"),
            }
        })
    }

    /// The time among the `outputs` of this call of `method`, held against what its caller signed.
    /// Circuits rely on this for the time's width (clause B12).
    #[doc(hidden)]
    pub fn check_time(
        &self,
        method: &MethodSchema,
        outputs: &[Fr],
    ) -> Result<Option<u64>, Violation> {
        self.check_window(method)?;
        let time = method.time(outputs);
        if let Some(window) = self.window().filter(|_| method.timed) {
            Rule::InWindow.require(time.is_some_and(|time| window.contains(&time)), || {
                let (earliest, latest) = (window.start(), window.end());
                format!(
                    "the request's time is not from {earliest} to {latest}, as its caller signed"
                )
            })?;
        }
        Ok(time)
    }
}
