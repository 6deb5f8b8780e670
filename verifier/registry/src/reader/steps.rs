//! A page with a step for each commit. All its roots are proven into the checkpoint first, so that
//! whatever is then found in them is evidence.

use sumac_trace::internal::UpdateId;

use super::{Advance, Reader, Seen, require_signed};
use crate::breach::{Breach, require};
use crate::entries::Unfit;
use crate::evidence::{Charge, Evidence, Move};
use crate::log::Span;
use crate::note::Checkpoint;
use crate::page::{Landed, Page, Step};
use crate::path::{Leaf, Path};
use crate::policy::Policy;
use crate::rule::Rule;

/// A page whose roots are proven.
struct Walk<'a> {
    policy: &'a Policy,
    checkpoint: &'a Checkpoint,
    span: Span,
}

impl Reader {
    pub(super) fn walk(
        &self,
        policy: &Policy,
        checkpoint: &Checkpoint,
        page: &[u8],
    ) -> Result<(Advance, usize), Breach> {
        let (Page { start, steps, rest }, entry) = (Page::from_bytes(page)?, self.entry);
        let (edge, first, steps, descriptor) = match (&self.seen, start, &steps[..]) {
            (Some(seen), None, steps) => (seen.edge.clone(), seen.path.clone(), steps, None),
            (None, Some(start), [Step { diff, landed: None }, steps @ ..]) => {
                let descriptor = start.descriptor.filter(|it| it.id(self.registry) == entry);
                let floor = self.floor.or(descriptor.as_ref().map(|it| it.floor));
                require(
                    Rule::Complete,
                    start.edge.leaves() <= floor.unwrap_or(0),
                    "the proof starts after the entry's floor",
                )?;
                (start.edge, Path::default().with(diff), steps, descriptor)
            }
            _ => return Err(Breach::new(Rule::Complete, "the proof starts elsewhere")),
        };
        let mut paths = vec![first];
        for Step { diff, landed } in steps {
            let mut path = paths[paths.len() - 1].with(diff);
            if let Some(Landed { update, .. }) = landed {
                let update = update.id(self.registry);
                path.end = Some(Leaf { entry, update });
            }
            paths.push(path);
        }
        let roots = paths.iter().map(|path| path.root(entry)).collect();
        let walk = Walk {
            policy,
            checkpoint,
            span: Span { edge, roots, rest },
        };
        require(
            Rule::Complete,
            walk.span.rebuilds(checkpoint),
            "the entry's paths do not rebuild the checkpoint",
        )?;
        let first = walk.span.edge.leaves();
        let is_absent = self.seen.is_some() || paths[0].head(entry).is_none();
        let detail = format_args!("the entry is in commit {first}, which is not after its floor");
        require(Rule::Chained, is_absent, detail).map_err(|breach| {
            walk.charge(
                breach,
                first,
                Charge::Early(entry, descriptor, paths[0].clone()),
            )
        })?;
        Ok((self.take_steps(&walk, steps, &paths)?, steps.len()))
    }

    /// `paths` start one commit before `steps`.
    fn take_steps(
        &self,
        walk: &Walk<'_>,
        steps: &[Step],
        paths: &[Path],
    ) -> Result<Advance, Breach> {
        let (mut proven, mut values, entry) = (self.proven.clone(), Vec::new(), self.entry);
        let commits = walk.span.edge.leaves() + 1..;
        for ((commit, step), [before, after]) in commits.zip(steps).zip(paths.array_windows()) {
            let own = || Move {
                entry,
                before: before.clone(),
                after: after.clone(),
            };
            let Some((landed, id)) = step.landed.as_ref().zip(after.head(entry)) else {
                let detail = format_args!("the entry changes in commit {commit}, with no update");
                require(
                    Rule::Chained,
                    before.head(entry) == after.head(entry),
                    detail,
                )
                .map_err(|breach| walk.charge(breach, commit, Charge::Removed(own())))?;
                continue;
            };
            let update = &landed.update;
            let taken = proven.take((self.registry, entry), (update, id), Some(commit));
            let value = taken.map_err(|unfit| {
                let descriptor = update
                    .change(entry)
                    .and_then(|it| it.descriptor(self.registry));
                let charge = match unfit {
                    Unfit::Early => Charge::Early(entry, descriptor.cloned(), after.clone()),
                    _ => Charge::Misapplied(update.clone(), [own(), own()].into()),
                };
                let breach = Breach::new(unfit.rule(), format!("in commit {commit}, {unfit}"));
                walk.charge(breach, commit, charge)
            })?;
            values.extend(value.cloned());
            if update.changes().len() > 1 {
                walk.require_whole(landed, id, commit, &own())?;
            }
        }
        let landed = steps.iter().flat_map(|step| &step.landed);
        require_signed(self.registry, landed.map(|landed| &landed.update))?;
        let seen = Seen {
            edge: walk.span.edge_after(steps.len()),
            path: paths[steps.len()].clone(),
            checkpoint: *walk.checkpoint,
        };
        Ok(Advance {
            seen,
            proven,
            values,
        })
    }
}

impl Walk<'_> {
    /// R6. It says nothing of the other entries' histories or signers.
    fn require_whole(
        &self,
        landed: &Landed,
        id: UpdateId,
        commit: u64,
        own: &Move,
    ) -> Result<(), Breach> {
        let Landed { update, others } = landed;
        let detail = format!("update {id} is not shown to have landed whole in commit {commit}");
        require(
            Rule::Atomic,
            others.len() + 1 == update.changes().len(),
            &detail,
        )?;
        let changes = update.changes().iter().filter(|it| it.entry() != own.entry);
        for (change, [earlier, since]) in changes.zip(others) {
            let (entry, before) = (change.entry(), Path::default().with(earlier));
            let after = before.with(since);
            let has_landed = self.span.root(commit - 1) == Some(before.root(entry))
                && self.span.root(commit) == Some(after.root(entry))
                && (before.head(entry), after.head(entry)) == (change.previous(), Some(id));
            require(Rule::Atomic, has_landed, &detail).map_err(|breach| {
                let moves = [
                    own.clone(),
                    Move {
                        entry,
                        before,
                        after,
                    },
                ];
                self.charge(
                    breach,
                    commit,
                    Charge::Misapplied(update.clone(), moves.into()),
                )
            })?;
        }
        Ok(())
    }

    /// Adds evidence to `breach`, if the charge holds.
    fn charge(&self, breach: Breach, commit: u64, charge: Charge) -> Breach {
        let evidence = Evidence {
            checkpoint: *self.checkpoint,
            span: self.span.clone(),
            commit,
            charge,
        };
        breach.shown_by(evidence.if_sound(self.policy))
    }
}
