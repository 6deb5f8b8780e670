//! The mistakes that leave an oblivious memory's results right and its privacy gone. Each check judges
//! by the messages of a whole run.

use std::collections::{BTreeMap, HashSet};

use super::harness::Trio;
use super::scenario::{Request, State, TINY, VALUE_BYTES, address, mixed, play, reads};
use super::verdict::{Verdict, all_differ, assert_catches, ensure, is_uniform};
use super::wire::{Message, Wire};
use crate::Params;
use crate::cuckoo::Tag;
use crate::fault::Fault;
use crate::link::Step;

/// All these workloads keep between 17 and 32 records, and so the size at 32.
fn traffic_is_the_same_for_all_workloads(fault: Option<Fault>) -> Verdict {
    let in_turn = |request: fn(usize) -> Request| (0..70).map(request).collect();
    let workloads = [
        reads([0; 70]),
        reads(0..70),
        reads(1000..1070),
        in_turn(|turn| Request::Write(address(turn % 32), [7; 4])),
        in_turn(|turn| Request::Delete(address(turn % 7))),
        mixed(70, 32, 0.5, 0.1),
    ];
    let shapes = (0..).zip(workloads).map(|(run, requests)| {
        let trio = Trio {
            seeds: [0, 1, 2].map(|party| 3 * run + party),
            ..Trio::new(fault)
        };
        let outcome = play(trio, TINY, &State::loaded(24), &requests);
        assert!(outcome.builds.len() == 12 && outcome.builds.iter().all(|it| it.size == 32));
        let shape = |it: &Message| (it.from, it.to, it.step, it.bytes.len());
        outcome.wire.0.iter().map(shape).collect()
    });
    let shapes: HashSet<Vec<_>> = shapes.collect();
    ensure(shapes.len() == 1, "the traffic depends on the workload")
}

#[test]
fn o12_the_order_and_the_sizes_of_messages_depend_on_no_secret() {
    let faults = [(Fault::StopsWhenFound, "the traffic depends on the workload")];
    assert_catches(traffic_is_the_same_for_all_workloads, &faults);
}

fn is_allowed(message: &Message) -> bool {
    let (route, length) = ((message.from, message.to), message.bytes.len());
    let goes_round = message.to == (message.from + 2) % 3;
    let is_between_holders = matches!(route, (1, 2) | (2, 1));
    match message.step {
        Step::Seeds => length == 32,
        Step::Caller => false,
        Step::Encipher | Step::Search | Step::Rename | Step::EncipherAll => goes_round,
        Step::Count | Step::Keep => goes_round,
        Step::Size => goes_round && length == 1,
        Step::Write => goes_round && length == 1 + VALUE_BYTES,
        Step::Tag => message.to != 0 && length == 16,
        Step::Position => message.to != 0 && length == 4,
        Step::Deal => route == (0, 2) && length == 38 * 32,
        Step::Compare => is_between_holders && [32, 4, 2].contains(&length),
        Step::Matches => is_between_holders && length == 10,
        Step::Taken => route == (1, 0) && length == 4,
        Step::Shuffle => route != (0, 2) && route != (2, 0),
        Step::Tags => message.to == 0,
        Step::Slots => route == (0, 2),
        Step::Stash if message.from == 0 => length == 1 + 4 * TINY.stash,
        Step::Stash => route == (1, 0) && length == 4 * TINY.stash,
    }
}

fn all_messages_are_allowed(fault: Option<Fault>) -> Verdict {
    let outcome = play(
        Trio::new(fault),
        TINY,
        &State::loaded(20),
        &mixed(40, 30, 0.5, 0.1),
    );
    for message in &outcome.wire.0 {
        let (step, length, to) = (message.step, message.bytes.len(), message.to);
        ensure(
            is_allowed(message),
            format!("{step:?} of length {length} goes to party {to}"),
        )?;
    }
    // No opening may hide as one more message of an allowed form.
    let (accesses, queries) = (40, outcome.asked().len());
    let (builds, cleansings) = (outcome.builds.len(), 2);
    let expected = [
        (Step::Encipher, 3 * 13 * accesses),
        (Step::Search, 3 * 8 * accesses),
        (Step::Write, 3 * accesses),
        (Step::Tag, 4 * queries),
        (Step::Deal, queries),
        (Step::Compare, 2 * 3 * queries),
        (Step::Matches, 2 * queries),
        (Step::Position, 4 * queries),
        (Step::Taken, queries),
        (Step::Rename, 3 * builds),
        (Step::EncipherAll, 3 * 13 * builds),
        (Step::Shuffle, (2 + 4 + 4) * builds + 4 * cleansings),
        (Step::Tags, 2 * builds),
        (Step::Slots, builds),
        (Step::Stash, 3 * builds),
        (Step::Keep, 3 * cleansings),
    ];
    expected.into_iter().try_for_each(|(step, expected)| {
        let count = outcome.wire.0.iter().filter(|it| it.step == step).count();
        ensure(
            count == expected,
            format!("{step:?} has the wrong number of messages"),
        )
    })
}

#[test]
fn o11_every_opening_has_an_allowed_width_and_allowed_recipients() {
    let faults = [
        (Fault::FoundOpened, "Position of length 1 goes to party 2"),
        (
            Fault::DummyFlagsOpened,
            "Keep has the wrong number of messages",
        ),
    ];
    assert_catches(all_messages_are_allowed, &faults);
}

/// Over all these runs, the holders are never asked for a tag twice, and no tag is in two builds.
fn no_tag_repeats(wires: &[&Wire]) -> Verdict {
    let built = wires.iter().flat_map(|it| it.tags_of_each_key()).flatten();
    let members = built.filter(|tag| *tag != Tag::default());
    ensure(all_differ(members), "two builds have a tag in common")?;
    let asked = wires.iter().flat_map(|it| it.opened_to_holders(Step::Tag));
    ensure(all_differ(asked), "a tag is asked for twice")
}

/// The first 16 addresses are present.
fn nothing_repeats(fault: Option<Fault>, requests: &[Request]) -> Verdict {
    let outcome = play(Trio::new(fault), TINY, &State::loaded(16), requests);
    no_tag_repeats(&[&outcome.wire])?;
    let asked = outcome.asked();
    let positions = asked.iter().map(|it| (it.table, it.query.position));
    ensure(all_differ(positions), "a position is opened twice")?;
    outcome.agreement
}

#[test]
fn o12_a_read_that_missed_does_not_ask_for_its_tag_again() {
    let check = |fault| nothing_repeats(fault, &reads([99; 40]));
    assert_catches(
        check,
        &[(Fault::MissesNotCached, "a tag is asked for twice")],
    );
}

#[test]
fn o12_accesses_to_one_address_run_one_after_the_other() {
    for present_or_absent in [0, 99] {
        let check = |fault| nothing_repeats(fault, &reads([present_or_absent; 3]));
        assert_catches(
            check,
            &[(Fault::BatchedAddresses, "a tag is asked for twice")],
        );
    }
}

#[test]
fn o5_each_build_has_a_new_key() {
    let check = |fault| nothing_repeats(fault, &mixed(200, 24, 0.4, 0.2));
    assert_catches(
        check,
        &[(Fault::ReusedKeys, "two builds have a tag in common")],
    );
}

/// A run crashes, and the next starts from the same records and replays its requests.
fn a_replay_repeats_no_tag(seeds: [u64; 3]) -> Verdict {
    let (first, saved, requests) = (Trio::new(None), State::loaded(16), mixed(20, 24, 0.4, 0.2));
    let crashed = play(first, TINY, &saved, &requests[..15]);
    let replayed = play(Trio { seeds, ..first }, TINY, &saved, &requests);
    no_tag_repeats(&[&crashed.wire, &replayed.wire])
}

#[test]
fn o1_a_restart_with_new_seeds_repeats_no_tag() {
    assert_eq!(a_replay_repeats_no_tag([1, 2, 3]), Ok(()));
    let with_old_seeds = a_replay_repeats_no_tag(Trio::new(None).seeds);
    assert_eq!(
        with_old_seeds,
        Err("two builds have a tag in common".into())
    );
}

/// Otherwise the members' tags that the holders see would always fit the table, as random ones need not.
fn members_ask_for_their_real_tags(fault: Option<Fault>) -> Verdict {
    let outcome = play(
        Trio::new(fault),
        TINY,
        &State::loaded(50),
        &mixed(400, 60, 0.3, 0.1),
    );
    assert_eq!(outcome.agreement, Ok(()));
    let (tables, mut seen) = (outcome.wire.tags_of_each_table(), HashSet::new());
    let mut asked = outcome.asked();
    asked.retain(|it| outcome.builds[it.table].members.contains(&it.address));
    asked.retain(|it| seen.insert((it.table, it.address)));
    assert!(asked.len() > 300);
    asked.retain(|it| !tables[it.table].contains(&it.query.tag));
    let before_any_merge = asked.iter().any(|it| it.is_newest);
    ensure(!before_any_merge, "a member asks a new table for a decoy")?;
    ensure(asked.is_empty(), "a member asks for a decoy after a merge")
}

#[test]
fn o12_a_stashed_record_asks_its_table_for_its_real_tag() {
    let faults = [(Fault::NoAlibis, "a member asks a new table for a decoy")];
    assert_catches(members_ask_for_their_real_tags, &faults);
}

#[test]
fn o13_a_merge_keeps_the_alibis_of_deeper_levels() {
    let faults = [(
        Fault::DeeperAlibisCleared,
        "a member asks for a decoy after a merge",
    )];
    assert_catches(members_ask_for_their_real_tags, &faults);
}

/// A cleansing follows every six accesses, so there is only ever one table, of 16 positions.
fn views_are_uniform(fault: Option<Fault>, requests: &[Request]) -> Verdict {
    let params = Params {
        least_size: 8,
        ..TINY
    };
    let wire = play(Trio::new(fault), params, &State::loaded(8), requests).wire;
    let uniform_bytes = |bytes: &[&[u8]]| {
        is_uniform(
            256,
            bytes
                .iter()
                .copied()
                .flatten()
                .map(|byte| usize::from(*byte)),
        )
    };
    let mut views: BTreeMap<_, Vec<&[u8]>> = BTreeMap::new();
    for message in &wire.0 {
        // These are numbers and single bits, or too short for statistics.
        if ![
            Step::Seeds,
            Step::Stash,
            Step::Taken,
            Step::Size,
            Step::Keep,
        ]
        .contains(&message.step)
        {
            (views
                .entry((message.step, message.to, message.from))
                .or_default())
            .push(&message.bytes);
        }
    }
    for ((step, party, _), view) in views {
        ensure(
            uniform_bytes(&view),
            format!("{step:?} is biased for party {party}"),
        )?;
    }

    let queries = wire.queries();
    let tags: Vec<&[u8]> = queries.iter().map(|query| &query.tag[..]).collect();
    ensure(uniform_bytes(&tags), "the holders' tags are biased")?;
    let by_turn = || queries.iter().zip((0..6).cycle());
    let positions = by_turn().map(|(query, turn)| 16 * turn + query.position);
    ensure(
        is_uniform(6 * 16, positions),
        "the holders' positions are biased",
    )?;
    let places = by_turn().map(|(query, turn)| 16 * turn + query.place);
    ensure(
        is_uniform(6 * 16, places),
        "the builder's places are biased",
    )
}

const BIASES: [(Fault, &str); 2] = [
    (Fault::UnmaskedProducts, "Encipher is biased for party 0"),
    (
        Fault::BiasedPermutations,
        "the holders' positions are biased",
    ),
];

#[test]
fn o2_and_o4_each_view_is_uniform_when_one_address_is_repeated() {
    assert_catches(|fault| views_are_uniform(fault, &reads([0; 600])), &BIASES);
}

#[test]
fn o2_and_o4_each_view_is_uniform_when_the_addresses_differ() {
    // Each table is asked for three members and three absent addresses.
    let requests = reads((0..600).map(|it| if it % 2 == 0 { it / 2 % 8 } else { 8 + it }));
    assert_catches(|fault| views_are_uniform(fault, &requests), &BIASES);
}
