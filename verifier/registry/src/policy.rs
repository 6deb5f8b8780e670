//! Whom a reader trusts, in C2SP's tlog-policy format.

use std::collections::HashMap;
use std::str::FromStr;
use std::time::Duration;

use sumac_trace::RegistryId;
use sumac_trace::internal::{Invalid, ensure};

use crate::note::NoteKey;

/// The most bytes in a policy's file.
pub const MAX_POLICY_BYTES: u64 = 64 << 10;
/// The most witnesses, and the most groups.
const MAX_NAMES: usize = 64;
/// How the name of a replaying witness's key starts.
pub const REPLAYING: &str = "sumac-replay/";

/// A registry's key, its witnesses, and which of them must cosign. Parse it from a policy's text.
#[derive(Clone, Debug)]
pub struct Policy {
    log: NoteKey,
    registry: RegistryId,
    witnesses: Vec<Witness>,
    /// Each comes after its members.
    voters: Vec<Voter>,
    /// The voter that decides, unless no witness is needed.
    quorum: Option<usize>,
    pub(crate) max_age: Duration,
    pub(crate) is_replayed: bool,
}

/// One line of a policy.
#[derive(Clone, Debug)]
pub struct Witness {
    /// What the policy calls it.
    pub name: String,
    /// Its key.
    pub key: NoteKey,
    /// Where a registry sends it checkpoints.
    pub url: Option<String>,
}

#[derive(Clone, Debug)]
enum Voter {
    Witness(usize),
    Group {
        threshold: usize,
        members: Vec<usize>,
    },
}

impl Policy {
    /// How old a cosignature may be, unless [`Self::max_age`] says otherwise.
    #[doc(hidden)]
    pub const MAX_AGE: Duration = Duration::from_secs(600);

    /// Takes cosignatures up to this old. An idle registry renews them every minute.
    #[must_use]
    pub fn max_age(mut self, age: Duration) -> Self {
        self.max_age = age;
        self
    }

    /// Counts only replaying witnesses, and takes their word for the commits in which an entry did
    /// not change. It fails unless they can make a quorum by themselves.
    pub fn replayed(mut self) -> Result<Self, Invalid> {
        self.is_replayed = true;
        ensure(
            self.quorum.is_some() && self.is_met(|_| true),
            format_args!(
                "the policy's replaying witnesses, whose keys are named {REPLAYING}…, make no quorum"
            ),
        )?;
        Ok(self)
    }

    /// The registry's id.
    pub fn registry(&self) -> RegistryId {
        self.registry
    }

    /// What a verdict under this policy leaves in doubt, as a sentence without its capital.
    pub fn warning(&self) -> Option<&'static str> {
        let Some(quorum) = self.quorum else {
            return Some(
                "the policy demands no witness, so the registry can show others another history, \
                 and you an old one.",
            );
        };
        // Whether two sets of witnesses that share none can each satisfy a voter.
        let mut splits = Vec::new();
        for voter in &self.voters {
            splits.push(match voter {
                Voter::Witness(_) => false,
                Voter::Group { threshold, members } => {
                    let twice = members.iter().filter(|member| splits[**member]).count();
                    members.len() + twice >= 2 * threshold
                }
            });
        }
        splits[quorum].then_some(
            "two of the policy's quorums may share no witness, so the registry can show others \
             another history.",
        )
    }

    /// The log's key.
    #[doc(hidden)]
    pub fn log(&self) -> &NoteKey {
        &self.log
    }

    /// The witnesses, in the order of their lines.
    #[doc(hidden)]
    pub fn witnesses(&self) -> &[Witness] {
        &self.witnesses
    }

    /// Whether the witnesses that `has_signed` picks, by their place, are a quorum.
    #[doc(hidden)]
    pub fn is_met(&self, has_signed: impl Fn(usize) -> bool) -> bool {
        let counts =
            |witness: &Witness| !self.is_replayed || witness.key.name().starts_with(REPLAYING);
        let mut votes = Vec::with_capacity(self.voters.len());
        for voter in &self.voters {
            votes.push(match voter {
                Voter::Witness(place) => counts(&self.witnesses[*place]) && has_signed(*place),
                Voter::Group { threshold, members } => {
                    members.iter().filter(|member| votes[**member]).count() >= *threshold
                }
            });
        }
        self.quorum.is_none_or(|quorum| votes[quorum])
    }
}

impl FromStr for Policy {
    type Err = Invalid;

    fn from_str(text: &str) -> Result<Self, Invalid> {
        let mut draft = Draft::default();
        for (number, line) in (1..).zip(text.trim_start_matches('\u{feff}').lines()) {
            let words = line.split_whitespace();
            let words: Vec<_> = words.take_while(|word| !word.starts_with('#')).collect();
            (draft.take(&words)).map_err(|why| Invalid::new(format!("line {number}: {why}")))?;
        }
        let lacks = |line| Invalid::new(format!("the policy has no line `{line}`"));
        let log = draft.log.ok_or_else(|| lacks("log KEY"))?;
        Ok(Self {
            registry: log.registry(),
            log,
            witnesses: draft.witnesses,
            voters: draft.voters,
            quorum: draft.quorum.ok_or_else(|| lacks("quorum NAME"))?,
            max_age: Self::MAX_AGE,
            is_replayed: false,
        })
    }
}

#[derive(Default)]
struct Draft<'a> {
    log: Option<NoteKey>,
    witnesses: Vec<Witness>,
    voters: Vec<Voter>,
    /// Each name's voter, and whether a group has it as a member.
    names: HashMap<&'a str, (usize, bool)>,
    quorum: Option<Option<usize>>,
}

impl<'a> Draft<'a> {
    fn take(&mut self, words: &[&'a str]) -> Result<(), Invalid> {
        match *words {
            [] => Ok(()),
            ["log", key] | ["log", key, _] => {
                let earlier = self.log.replace(NoteKey::parse(key, NoteKey::LOG)?);
                ensure(earlier.is_none(), "a registry's policy has only one log")
            }
            ["witness", name, key] => self.witness(name, key, None),
            ["witness", name, key, url] => self.witness(name, key, Some(url)),
            ["group", name, threshold, ref members @ ..] => self.group(name, threshold, members),
            ["quorum", name] => {
                let voter = (name != "none").then(|| self.find(name).map(|found| found.0));
                let voter = voter.transpose()?;
                let earlier = self.quorum.replace(voter);
                ensure(
                    earlier.is_none(),
                    "a policy has only one quorum; remove the other",
                )
            }
            _ => Err(Invalid::new(
                "write `log KEY`, `witness NAME KEY [URL]`, `group NAME all|any|COUNT NAME…` or \
                 `quorum NAME|none`, in lower case and in UTF-8",
            )),
        }
    }

    fn witness(&mut self, name: &'a str, key: &str, url: Option<&str>) -> Result<(), Invalid> {
        let key = NoteKey::parse(key, NoteKey::WITNESS)?;
        let is_new = |other: &Witness| other.key.public_key() != key.public_key();
        ensure(
            self.witnesses.iter().all(is_new),
            "another witness has this key",
        )?;
        self.define(name, Voter::Witness(self.witnesses.len()))?;
        let (name, url) = (name.to_owned(), url.map(str::to_owned));
        self.witnesses.push(Witness { name, key, url });
        Ok(())
    }

    fn group(&mut self, name: &'a str, threshold: &str, names: &[&str]) -> Result<(), Invalid> {
        let threshold = match threshold {
            "all" => names.len(),
            "any" => 1,
            count => count.parse().unwrap_or(0),
        };
        ensure(
            (1..=names.len()).contains(&threshold),
            "a group needs `all`, `any`, or a count from 1 to the number of its members",
        )?;
        let member = |name: &&str| {
            let (voter, is_member) = self.find(name)?;
            let was_member = std::mem::replace(is_member, true);
            ensure(!was_member, format_args!("{name:?} is a member twice")).map(|()| *voter)
        };
        let members = names.iter().map(member).collect::<Result<_, _>>()?;
        self.define(name, Voter::Group { threshold, members })
    }

    fn define(&mut self, name: &'a str, voter: Voter) -> Result<(), Invalid> {
        let count = match voter {
            Voter::Witness(place) => place,
            Voter::Group { .. } => self.voters.len() - self.witnesses.len(),
        };
        ensure(
            count < MAX_NAMES,
            format_args!("a policy has at most {MAX_NAMES} witnesses, and as many groups"),
        )?;
        let earlier = self.names.insert(name, (self.voters.len(), false));
        self.voters.push(voter);
        ensure(
            earlier.is_none() && name != "none",
            format_args!("the name {name:?} is taken"),
        )
    }

    fn find(&mut self, name: &str) -> Result<&mut (usize, bool), Invalid> {
        let unknown = || Invalid::new(format!("no line above this one defines {name:?}"));
        self.names.get_mut(name).ok_or_else(unknown)
    }
}
