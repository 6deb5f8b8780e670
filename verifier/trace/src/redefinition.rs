//! Upgrades that give a method's name other arguments.
//!
//! A caller signs a name and a commitment to a list of numbers, and no release. So a request that
//! was signed for `set(key, value)` runs as `set(value, key)` once an upgrade says so. No rule of
//! the trace forbids such an upgrade, since older traces may hold one. An operator refuses to make
//! one, and a verifier warns of it.

use std::fmt;

use sumac_primitives::{ChangedArguments, Schema, Signatures};

use crate::charter::Charter;
use crate::layout::release::Release;

/// A method whose arguments an upgrade changes, in their names, order or types. A request that was
/// signed before the upgrade can run after it, with a meaning that its caller never gave it.
///
/// It displays as the method with its old arguments and with its new ones.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Redefinition {
    /// The method's name.
    pub method: String,
    /// The first `seq` that has the new arguments.
    pub from_seq: u64,
    change: ChangedArguments,
}

impl Charter {
    /// Every redefinition by the upgrades so far, and then by `next`, if it is given: a release
    /// with the last `seq` before it.
    pub(crate) fn redefinitions(&self, next: Option<(u64, &Release)>) -> Vec<Redefinition> {
        let (mut signatures, mut all) = (Signatures::default(), Vec::new());
        for (after, release) in self.releases().chain(next) {
            let changes = signatures.enter(release.schema()).into_iter();
            all.extend(changes.map(|change| Redefinition {
                method: change.method.clone(),
                from_seq: after.saturating_add(1),
                change,
            }));
        }
        all
    }

    /// What an upgrade to a program with the schema `next` would redefine.
    #[doc(hidden)]
    pub fn redefined_by(&self, next: &Schema) -> Vec<ChangedArguments> {
        let mut signatures = Signatures::default();
        for (_, release) in self.releases() {
            signatures.enter(release.schema());
        }
        signatures.enter(next)
    }
}

impl fmt::Display for Redefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.change.fmt(f)
    }
}
