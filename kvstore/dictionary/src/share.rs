//! Which buckets an archive keeps.

use std::fmt;
use std::str::FromStr;

use sumac_trace::internal::wire::fields;

const MAX_PARTS: u8 = u64::BITS as u8;

/// The buckets whose number leaves one of some remainders, so that it covers those still to come too.
/// As text, `0,2/3` means the remainders 0 and 2 on division by 3.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Share {
    /// A bit for each remainder.
    remainders: u64,
    parts: u8,
}
fields!(Share: remainders, parts);

impl Share {
    /// Every bucket.
    pub const ALL: Self = Self {
        remainders: 1,
        parts: 1,
    };

    /// Whether it has a bucket.
    pub fn has(self, bucket: u32) -> bool {
        let remainder = bucket.checked_rem(self.parts.min(MAX_PARTS).into());
        remainder.is_some_and(|remainder| self.remainders >> remainder & 1 == 1)
    }
}

impl FromStr for Share {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let parse = || {
            let (remainders, parts) = text.split_once('/')?;
            let parts = parts.trim().parse().ok().filter(|it| *it <= MAX_PARTS)?;
            let bit = |it: &str| Some(1 << it.trim().parse().ok().filter(|it: &u8| *it < parts)?);
            let mut bits = remainders.split(',').map(bit);
            let remainders = bits.try_fold(0, |all: u64, bit: Option<u64>| Some(all | bit?))?;
            Some(match remainders.count_ones() == u32::from(parts) {
                true => Self::ALL,
                false => Self { remainders, parts },
            })
        };
        let all = text.trim().eq_ignore_ascii_case("all").then_some(Self::ALL);
        all.or_else(parse).ok_or_else(|| {
            format!(
                "write `all`, or remainders and a divisor of at most {MAX_PARTS}: 0/2 is the even \
                 buckets, 1/2 the odd ones, and 0,2/3 two of every three"
            )
        })
    }
}

impl fmt::Display for Share {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if *self == Self::ALL {
            return f.write_str("all");
        }
        let remainders = (0..self.parts.into()).filter(|it| self.has(*it));
        let remainders = Vec::from_iter(remainders.map(|it| it.to_string()));
        write!(f, "{}/{}", remainders.join(","), self.parts)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_share_has_the_buckets_with_its_remainders() {
        let share: Share = " 2, 0 / 3".parse().unwrap();
        assert_eq!(
            Vec::from_iter((0..7).filter(|it| share.has(*it))),
            [0, 2, 3, 5, 6]
        );
        assert_eq!(share.to_string(), "0,2/3");
        assert_eq!("1,0/2".parse(), Ok(Share::ALL));
        for bad in ["", "1", "2/2", "0/0", "/2", "0/65", "-1/2", "0,,1/3"] {
            assert!(bad.parse::<Share>().is_err(), "{bad}");
        }
    }
}
