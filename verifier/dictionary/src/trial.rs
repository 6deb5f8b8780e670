//! How a client learns which keys to declare: it runs its calls, in order, on values that are proven.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use crate::machine::{Call, StateMachine};
use crate::slot::Key;
use crate::transaction::{Declared, MAX_KEYS};

/// Keys whose value, or absence, is proven.
pub type Known = HashMap<Key, Option<Vec<u8>>>;

/// What stands between a trial and its next call.
#[derive(Debug, PartialEq, Eq)]
pub enum Obstacle {
    /// It reads keys that are not known. These are its own and, as far as can be guessed, those of the
    /// calls after it.
    Unknown(BTreeSet<Key>),
    /// No transaction can have it, for this reason.
    Unfit(String),
}

/// The result of a trial.
#[derive(Debug)]
pub struct Trial {
    /// The keys of each of the first calls.
    pub keys: Vec<Vec<Declared>>,
    /// Why there are no more, unless those are all.
    pub obstacle: Option<Obstacle>,
}

impl Trial {
    /// Runs `calls`, each on what those before it leave. If `is_wary`, each may delete any key that it
    /// writes, as it might on other values.
    pub fn run(
        machine: &dyn StateMachine,
        calls: &[Call<'_>],
        known: &Known,
        is_wary: bool,
    ) -> Self {
        let (mut written, mut unknown, mut keys) = (Known::new(), BTreeSet::new(), Vec::new());
        for call in calls {
            let mut touched = BTreeMap::new();
            let effects = machine.run(*call, &mut |key| {
                touched.insert(*key, false);
                let value = written.get(key).or_else(|| known.get(key));
                unknown.extend(value.is_none().then_some(*key));
                value?.clone()
            });
            for (key, value) in effects.iter().flat_map(|effects| &effects.writes) {
                touched.insert(*key, is_wary || value.is_none());
                written.insert(*key, value.clone());
            }
            let unfit = match effects {
                _ if !unknown.is_empty() => continue,
                Err(why) => why,
                Ok(_) if touched.len() > MAX_KEYS => format!(
                    "it touches {} keys, and a transaction has at most {MAX_KEYS}",
                    touched.len()
                ),
                Ok(_) => {
                    let declare = |(key, is_deletable)| Declared { key, is_deletable };
                    keys.push(touched.into_iter().map(declare).collect());
                    continue;
                }
            };
            let obstacle = Some(Obstacle::Unfit(unfit));
            return Self { keys, obstacle };
        }
        let obstacle = (!unknown.is_empty()).then_some(Obstacle::Unknown(unknown));
        Self { keys, obstacle }
    }
}
