//! The precautions of a running memory that no test in `traps` takes out.

use std::collections::HashSet;

use super::harness::Trio;
use super::scenario::{Outcome, Request, State, TINY, mixed, play, reads};
use super::verdict::{Verdict, all_differ, assert_catches, ensure, is_uniform};
use crate::cuckoo::Tag;
use crate::fault::Fault;
use crate::link::{Peer, Step};

#[test]
fn o1_a_pair_has_a_new_stream_if_either_member_has_a_new_seed() {
    let stream = |seeds| {
        let trio = Trio {
            seeds,
            ..Trio::new(None)
        };
        let (drawn, _) = trio.run(|mut party| Peer::BOTH.map(|peer| party.draw(peer, 16)));
        assert!(all_differ(drawn.iter().map(|[_, with_next]| with_next)));
        assert_eq!(drawn[0][1], drawn[1][0]);
        drawn[0][1].clone()
    };
    assert!(all_differ([[1, 2, 3], [4, 2, 3], [1, 4, 3]].map(stream)));
}

/// The builder sends a holder one half of the tags, and gets it back under the holders' permutation.
fn the_builder_recognises_no_half(fault: Option<Fault>) -> Verdict {
    let wire = play(Trio::new(fault), TINY, &State::loaded(10), &[]).wire;
    let blocks = |step, from, to| wire.sent(step, from, to).flat_map(|it| it.chunks(16));
    let sent: HashSet<&[u8]> = blocks(Step::Shuffle, 0, 1).collect();
    let returned: HashSet<&[u8]> = blocks(Step::Tags, 1, 0).collect();
    assert!(!sent.is_empty() && !returned.is_empty());
    ensure(
        sent.is_disjoint(&returned),
        "the builder can undo the shuffle",
    )
}

#[test]
fn o3_the_builder_recognises_no_half_of_a_tag() {
    let faults = [(Fault::StaleHalves, "the builder can undo the shuffle")];
    assert_catches(the_builder_recognises_no_half, &faults);
}

#[test]
fn o6_a_record_that_is_replaced_in_the_cache_never_matches_again() {
    let requests = [
        Request::Write(9, [1; 4]),
        Request::Write(9, [2; 4]),
        Request::Read(9),
    ];
    let check = |fault| play(Trio::new(fault), TINY, &State::loaded(0), &requests).agreement;
    assert_catches(check, &[(Fault::MatchStays, "access 2 has a wrong reply")]);
}

/// Of the 16 records that a table is built from, five are dummies.
fn the_builder_cannot_count_dummies(fault: Option<Fault>) -> Verdict {
    let wire = play(Trio::new(fault), TINY, &State::loaded(11), &[]).wire;
    let mut tags = wire.tags_of_each_key().remove(0);
    tags.retain(|tag| *tag != Tag::default());
    let copies = |tag: &Tag| tags.iter().filter(|it| *it == tag).count();
    let most = tags.iter().map(copies).max().unwrap();
    ensure(most == 1, format!("the builder counts {most} dummies"))
}

#[test]
fn o7_the_builder_cannot_tell_dummies_by_their_tags() {
    let faults = [(Fault::DummiesNotRenamed, "the builder counts 5 dummies")];
    assert_catches(the_builder_cannot_count_dummies, &faults);
}

/// A run, and for each of its queries whether a member has matched.
fn hits_and_misses(fault: Option<Fault>) -> (Outcome, Vec<bool>) {
    let requests = [mixed(200, 20, 0.0, 0.0), reads(0..40)].concat();
    let outcome = play(Trio::new(fault), TINY, &State::loaded(16), &requests);
    assert_eq!(outcome.agreement, Ok(()));
    let tables = outcome.wire.tags_of_each_table();
    let hits = (outcome.asked().iter())
        .map(|it| tables[it.table][it.query.position] != Tag::default())
        .collect();
    (outcome, hits)
}

/// The builder knows which positions hold spares, and takes the place that it is told for a position.
/// Half of the bottom table's are spares.
fn the_builder_guesses_hits_no_better_than_a_coin(fault: Option<Fault>) -> Verdict {
    let (outcome, hits) = hits_and_misses(fault);
    let tables = outcome.wire.tags_of_each_table();
    let is_right = (outcome.asked().into_iter().zip(hits))
        .filter(|(it, _)| outcome.builds[it.table].level == 15)
        .map(|(it, is_hit)| (tables[it.table][it.query.place] != Tag::default()) == is_hit);
    ensure(
        is_uniform(2, is_right.map(usize::from)),
        "the builder tells hits from misses",
    )
}

#[test]
fn o9_a_taken_record_does_not_show_the_builder_whether_it_is_a_spare() {
    let faults = [(Fault::NoPi, "the builder tells hits from misses")];
    assert_catches(the_builder_guesses_hits_no_better_than_a_coin, &faults);
}

/// A slot that matches has a difference of zeros, so its opened bytes are the dealt ones themselves.
fn the_holders_see_no_match(fault: Option<Fault>) -> Verdict {
    let (outcome, hits) = hits_and_misses(fault);
    let opened = outcome.wire.compared();
    let is_flat = |slot: &[u8]| slot.iter().all(|byte| *byte == slot[0]);
    let first_rounds = opened.iter().step_by(3);
    let guesses: Vec<bool> = first_rounds.map(|it| it.chunks(16).any(is_flat)).collect();
    ensure(guesses != hits, "the holders see every hit")?;
    let bytes = opened.iter().flatten().map(|byte| usize::from(*byte));
    ensure(is_uniform(256, bytes), "the compared bytes are biased")
}

#[test]
fn o10_a_comparison_does_not_show_the_holders_its_result() {
    let faults = [(Fault::ReusedDealtByte, "the holders see every hit")];
    assert_catches(the_holders_see_no_match, &faults);
}
