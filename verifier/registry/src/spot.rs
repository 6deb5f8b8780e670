//! An entry in one commit, with nothing of its history: what a writer builds on, and rule R7.

use sumac_trace::internal::{EntryId, UpdateId};

use crate::breach::{Breach, require};
use crate::evidence::{Charge, Evidence};
use crate::log::Span;
use crate::note::Checkpoint;
use crate::page::{Page, Start, Step};
use crate::path::Path;
use crate::policy::Policy;
use crate::promise::Promise;
use crate::rule::Rule;
use crate::update::Update;

/// An entry's path in one commit, proven into a checkpoint.
#[derive(Clone, Debug)]
pub struct Spot {
    entry: EntryId,
    checkpoint: Checkpoint,
    pub(crate) span: Span,
    pub(crate) path: Path,
    pub(crate) updates: Vec<Update>,
}

impl Spot {
    /// Checks a page that must be of `commit`, or else of any commit.
    pub fn check(
        checkpoint: &Checkpoint,
        entry: EntryId,
        commit: Option<u64>,
        page: &[u8],
    ) -> Result<Self, Breach> {
        let Page { start, steps, rest } = Page::from_bytes(page)?;
        let (Some(Start { edge, updates, .. }), [Step { diff, landed: None }]) =
            (start, &steps[..])
        else {
            return Err(Breach::new(
                Rule::Complete,
                "the proof is not of one commit",
            ));
        };
        let path = Path::default().with(diff);
        let roots = vec![path.root(entry)];
        let spot = Self {
            entry,
            checkpoint: *checkpoint,
            span: Span { edge, roots, rest },
            path,
            updates,
        };
        require(
            Rule::Complete,
            spot.span.rebuilds(checkpoint) && commit.is_none_or(|commit| commit == spot.commit()),
            "the entry's path in that commit does not rebuild the checkpoint",
        )?;
        Ok(spot)
    }

    /// Its commit.
    pub fn commit(&self) -> u64 {
        self.span.edge.leaves()
    }

    /// The entry's last update, unless it is absent.
    pub fn head(&self) -> Option<UpdateId> {
        self.path.head(self.entry)
    }

    /// That update itself, if the page has brought it.
    pub fn update(&self, policy: &Policy) -> Option<&Update> {
        (self.updates.last()).filter(|update| Some(update.id(policy.registry())) == self.head())
    }

    /// Demands that the entry is at the update which was promised for this commit.
    pub fn keeps(&self, policy: &Policy, promise: &Promise, update: &Update) -> Result<(), Breach> {
        let (id, commit) = (promise.update(), promise.commit());
        let detail = format_args!("commit {commit} lacks update {id}, which was promised for it");
        require(Rule::Promised, self.head() == Some(id), detail).map_err(|breach| {
            let charge = Charge::Dropped(*promise, update.clone(), self.entry, self.path.clone());
            breach.shown_by(self.evidence(policy, charge))
        })
    }

    /// Evidence, if an `earlier` checkpoint ends with this commit and is of another log.
    pub fn fork(&self, policy: &Policy, earlier: &Checkpoint) -> Option<Evidence> {
        self.evidence(policy, Charge::Fork(*earlier))
    }

    fn evidence(&self, policy: &Policy, charge: Charge) -> Option<Evidence> {
        let evidence = Evidence {
            checkpoint: self.checkpoint,
            span: self.span.clone(),
            commit: self.commit(),
            charge,
        };
        evidence.if_sound(policy)
    }
}
