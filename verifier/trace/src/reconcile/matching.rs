//! Looks for an interleaving of several traces in which every emit comes before its consume.

use std::collections::HashMap;
use std::collections::hash_map::Entry;

use sumac_primitives::Fr;

use super::tags::Event;

/// A tag in one request of one service.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct TagUse {
    /// The service's place among the members.
    pub member: usize,
    /// The request.
    pub seq: u64,
    /// The tag.
    pub tag: Fr,
}

/// A way in which the traces cannot all be honest.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conflict {
    /// Two requests emit one tag.
    EmittedTwice(TagUse, TagUse),
    /// Two requests consume one tag.
    ConsumedTwice(TagUse, TagUse),
    /// Each of these consumes a tag that is emitted only after the next of them, and the last one
    /// waits for the first: the money came from nowhere.
    Cycle(Vec<TagUse>),
}

pub(super) struct Matching {
    pub(super) matched: u64,
    pub(super) in_flight: u64,
    pub(super) unmatched: Vec<TagUse>,
    pub(super) conflicts: Vec<Conflict>,
}

/// Where a tag is first emitted, or first consumed: the use, and its index among its member's.
type Places = HashMap<Fr, (TagUse, usize)>;

pub(super) fn run(traces: &[&[Event]]) -> Matching {
    let (mut emits, mut consumes, mut conflicts) = (Places::new(), Places::new(), Vec::new());
    for (member, events) in traces.iter().enumerate() {
        for (index, &Event { seq, is_emit, tag }) in events.iter().enumerate() {
            let this = TagUse { member, seq, tag };
            match (if is_emit { &mut emits } else { &mut consumes }).entry(tag) {
                Entry::Vacant(place) => drop(place.insert((this, index))),
                Entry::Occupied(first) if is_emit => {
                    conflicts.push(Conflict::EmittedTwice(first.get().0, this));
                }
                Entry::Occupied(first) => {
                    conflicts.push(Conflict::ConsumedTwice(first.get().0, this))
                }
            }
        }
    }
    conflicts.extend(find_cycle(traces, &emits).map(Conflict::Cycle));
    let uses = consumes.values().map(|(consume, _)| *consume);
    let mut unmatched: Vec<_> = uses
        .filter(|consume| !emits.contains_key(&consume.tag))
        .collect();
    unmatched.sort_by_key(|consume| (consume.member, consume.seq, consume.tag));
    let matched = (consumes.len() - unmatched.len()) as u64;
    Matching {
        matched,
        in_flight: emits.len() as u64 - matched,
        unmatched,
        conflicts,
    }
}

/// Plays each trace forward. One that reaches a consume ahead of its emit waits while the emitting
/// trace is played that far. Playing never hinders another trace, so if a trace comes to wait for
/// one that is already waiting, there is no interleaving at all. A consume with no emit is passed
/// over, so that it hides no cycle.
fn find_cycle(traces: &[&[Event]], emits: &Places) -> Option<Vec<TagUse>> {
    let mut played = vec![0; traces.len()];
    for first in 0..traces.len() {
        // Each member here waits for the next, and must be played up to the count beside it.
        let mut waiting = vec![(first, traces[first].len())];
        while let Some(&(member, goal)) = waiting.last() {
            if played[member] >= goal {
                waiting.pop();
                continue;
            }
            let event = traces[member][played[member]];
            let emit = emits.get(&event.tag).filter(|_| !event.is_emit);
            let Some((emit, index)) = emit.filter(|(emit, index)| played[emit.member] <= *index)
            else {
                played[member] += 1;
                continue;
            };
            if let Some(start) = waiting.iter().position(|(other, _)| *other == emit.member) {
                let blocked = |&(member, _): &(usize, usize)| {
                    let Event { seq, tag, .. } = traces[member][played[member]];
                    TagUse { member, seq, tag }
                };
                return Some(waiting[start..].iter().map(blocked).collect());
            }
            waiting.push((emit.member, index + 1));
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use rand::seq::SliceRandom;
    use rand::{Rng, SeedableRng};

    use super::*;

    /// Tries every interleaving.
    fn can_interleave(traces: &[&[Event]], emitted: &[Fr]) -> bool {
        traces.iter().all(|trace| trace.is_empty())
            || (0..traces.len()).any(|member| {
                let Some((event, rest)) = traces[member].split_first() else {
                    return false;
                };
                let mut traces = traces.to_vec();
                traces[member] = rest;
                (event.is_emit || emitted.contains(&event.tag))
                    && can_interleave(&traces, &[emitted, &[event.tag]].concat())
            })
    }

    #[test]
    fn a_cycle_is_found_exactly_when_no_interleaving_exists() {
        let mut rng = rand_chacha::ChaCha8Rng::seed_from_u64(4);
        let mut cycles = 0;
        for _ in 0..300 {
            let mut uses: Vec<_> = (0..8u64)
                .map(|n| (n % 2 == 0, Fr::from(1 + n / 2)))
                .collect();
            uses.shuffle(&mut rng);
            let mut traces = vec![Vec::new(); 4];
            for (seq, (is_emit, tag)) in (1..).zip(uses) {
                traces[rng.gen_range(0..4)].push(Event { seq, is_emit, tag });
            }
            let traces: Vec<_> = traces.iter().map(Vec::as_slice).collect();
            let matching = run(&traces);
            assert_eq!(
                matching.conflicts.is_empty(),
                can_interleave(&traces, &[]),
                "{traces:?}"
            );
            assert_eq!((matching.matched, matching.in_flight), (4, 0));
            cycles += matching.conflicts.len();
        }
        assert!(
            (50..250).contains(&cycles),
            "both outcomes are tried: {cycles}"
        );
    }
}
