//! Times, in seconds since 1970, as people read and write them.

use time::OffsetDateTime;
use time::format_description::well_known::Rfc3339;

/// A time in UTC, such as `2027-01-31T09:00:00Z`. One past the year 9999 stays a number.
pub fn time_text(seconds: u64) -> String {
    let date = || {
        let time = OffsetDateTime::from_unix_timestamp(seconds.try_into().ok()?).ok()?;
        time.format(&Rfc3339).ok()
    };
    date().unwrap_or_else(|| seconds.to_string())
}

/// Reads seconds since 1970, or a date and a time with their zone.
pub fn parse_time(text: &str) -> Result<u64, &'static str> {
    let dated = || {
        OffsetDateTime::parse(text, &Rfc3339)
            .ok()?
            .unix_timestamp()
            .try_into()
            .ok()
    };
    (text.parse().ok().or_else(dated))
        .ok_or("write seconds since 1970, or a time with its zone, as in 2027-01-31T09:00:00Z")
}
