//! Upgrades that give a method's name other arguments.
//!
//! A caller signs a name and a commitment to a list of numbers, and no release. So a request that
//! was signed for `set(key, value)` runs as `set(value, key)` once an upgrade says so. No rule of
//! the trace forbids such an upgrade, since older traces may hold one. An operator refuses to make
//! one, and a verifier warns of it.

use std::collections::HashMap;
use std::fmt;

use sumac_primitives::Member;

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
    old: Vec<Member>,
    new: Vec<Member>,
}

impl Charter {
    /// Every redefinition by the upgrades so far, and then by `next`, if it is given: a release
    /// with the last `seq` before it.
    pub(crate) fn redefinitions(&self, next: Option<(u64, &Release)>) -> Vec<Redefinition> {
        let mut names = Names::default();
        let releases = self.releases().chain(next);
        releases
            .flat_map(|(after, release)| names.enter(after, release))
            .collect()
    }

    /// What an upgrade to `next` would redefine, each as a [`Redefinition`] displays.
    #[doc(hidden)]
    pub fn redefined_by(&self, next: &Release) -> Vec<String> {
        let (made, all) = (
            self.redefinitions(None),
            self.redefinitions(Some((0, next))),
        );
        all[made.len()..].iter().map(ToString::to_string).collect()
    }
}

/// The arguments that each name had last. A name that was dropped stays here for good: a request
/// may be signed with any expiry, and wait until that is near enough for it to run.
#[derive(Default)]
struct Names<'a>(HashMap<&'a str, &'a [Member]>);

impl<'a> Names<'a> {
    fn enter(&mut self, last_seq: u64, release: &'a Release) -> Vec<Redefinition> {
        let methods = release.schema().methods.iter();
        let redefined = methods.filter_map(|method| {
            let old = self.0.insert(&method.name, &method.args)?;
            (old != method.args).then(|| Redefinition {
                method: method.name.clone(),
                from_seq: last_seq.saturating_add(1),
                old: old.to_vec(),
                new: method.args.clone(),
            })
        });
        redefined.collect()
    }
}

impl fmt::Display for Redefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] = [&self.old, &self.new].map(|args| {
            let args = args.iter().map(|arg| format!("{}: {}", arg.name, arg.ty));
            args.collect::<Vec<_>>().join(", ")
        });
        write!(f, "{0}({old}) becomes {0}({new})", self.method)
    }
}
