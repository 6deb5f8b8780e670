//! Lying provers.
//!
//! Each case builds a false witness that breaks the rows of one [`Check`] and no others. So the
//! circuit refuses the lie, and would accept it if that check were taken out.

mod batch;
mod gadgets;
mod liar;
mod mapper;

use std::collections::BTreeSet;

use crate::check::Check;

/// Declares one test for each lie, and `CHECKS`, the checks that they show to be needed.
macro_rules! lies {
    ($($name:ident: $check:ident => $liar:expr;)*) => {
        pub(super) const CHECKS: &[Check] = &[$(Check::$check),*];
        $(
            #[test]
            fn $name() {
                assert_eq!($liar.broken(), [Some(Check::$check)].into());
            }
        )*
    };
}
use lies;

#[test]
fn every_check_has_a_lie_that_only_it_refuses() {
    let covered = BTreeSet::from_iter(batch::CHECKS.iter().chain(mapper::CHECKS));
    assert_eq!(covered, BTreeSet::from_iter(Check::ALL));
}
