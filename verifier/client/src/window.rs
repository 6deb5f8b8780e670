//! The times at which a caller lets its request run.

use std::ops::{Bound, RangeBounds, RangeInclusive};
use std::time::Duration;

use sumac_primitives::MethodSchema;
use sumac_trace::internal::{CLOCK_TOLERANCE, system_time};

use crate::Error;
use crate::values::time::time_text;

/// The window to sign for a call of `method`. Where `times` is open, it has its `usual` length.
pub(crate) fn of(
    method: &MethodSchema,
    times: impl RangeBounds<u64>,
    usual: Duration,
) -> Result<Option<RangeInclusive<u64>>, Error> {
    let earliest = match times.start_bound() {
        Bound::Included(time) => Some(*time),
        Bound::Excluded(time) => Some(time.saturating_add(1)),
        Bound::Unbounded => None,
    };
    let latest = match times.end_bound() {
        Bound::Included(time) => Some(*time),
        Bound::Excluded(time) => Some(time.saturating_sub(1)),
        Bound::Unbounded => None,
    };
    if !method.timed {
        return earliest.or(latest).map_or(Ok(None), |_| {
            Err(Error::Input(format!(
                "{} does not read the time, so nothing would hold its request to one",
                method.name
            )))
        });
    }
    let now = system_time();
    let earliest = earliest.unwrap_or(now.saturating_sub(CLOCK_TOLERANCE));
    let latest = latest.unwrap_or(earliest.max(now).saturating_add(usual.as_secs()));
    if latest < earliest {
        let [earliest, latest] = [earliest, latest].map(time_text);
        return Err(Error::Input(format!(
            "the request could never run: its latest time, {latest}, is before its earliest, \
             {earliest}"
        )));
    }
    Ok(Some(earliest..=latest))
}

#[cfg(test)]
mod tests {
    use sumac_primitives::Type;

    use super::*;

    #[test]
    fn an_open_end_gets_the_usual_length_and_only_a_timed_method_gets_a_window() {
        let (mut method, usual) = (
            MethodSchema::new("m", Vec::new(), Type::Bool),
            Duration::from_secs(300),
        );
        assert_eq!(of(&method, .., usual).unwrap(), None);
        assert!(of(&method, ..9, usual).is_err());

        method.timed = true;
        let (before, window) = (system_time(), of(&method, .., usual).unwrap().unwrap());
        assert!((before..=system_time()).contains(&(window.start() + CLOCK_TOLERANCE)));
        assert_eq!(window.end() - window.start(), CLOCK_TOLERANCE + 300);
        let later = before + 9_000;
        assert_eq!(
            of(&method, later.., usual).unwrap(),
            Some(later..=later + 300)
        );
        assert_eq!(of(&method, 3..9, usual).unwrap(), Some(3..=8));
        assert!(of(&method, ..9, usual).is_err());
    }
}
