//! What one party can tell of a shuffle (clauses O3 and O4).

use std::collections::HashSet;

use super::harness::{Trio, random_bytes, reveal, rng};
use super::verdict::{Verdict, assert_catches, ensure, is_uniform};
use crate::fault::Fault;
use crate::link::{Peer, Step};
use crate::party::Party;
use crate::shared::{Shared, xored};
use crate::shuffle::{Shuffle, permutation};

#[test]
fn a_shuffle_run_backwards_gives_the_position_of_each_item() {
    let items: Vec<u8> = (0..50).collect();
    let (output, _) = Trio::new(None).compute(&items, |party, items| {
        let shuffle = Shuffle::draw(party, 50);
        let mut output = shuffle.apply(party, items, 1).unwrap();
        output.extend(&shuffle.positions(party, 20).unwrap());
        output
    });
    let (shuffled, positions) = output.split_at(50);
    let at = |position: &[u8; 4]| shuffled[u32::from_le_bytes(*position) as usize];
    let found: Vec<u8> = positions.as_chunks().0.iter().map(at).collect();
    assert_eq!(found, items[20..]);
    assert_ne!(shuffled, items);
}

/// A party that meets an item of its own shares again, elsewhere, learns the permutation that it lacks.
fn no_item_is_recognised(fault: Option<Fault>) -> Verdict {
    let shares = Shared::split(&random_bytes(20 * 16, &mut rng(1)), &mut rng(2));
    let (_, wire) = Trio::new(fault).run(|mut party| {
        let items = shares[party.number()].clone();
        Shuffle::draw(&mut party, 20)
            .apply(&mut party, items, 16)
            .unwrap()
    });
    (1..3).try_for_each(|party| {
        let [first, second] = &shares[party].0;
        let known = [&first[..], second, &xored(first, second)].concat();
        let known: HashSet<&[u8]> = known.chunks(16).collect();
        let received = (wire.0.iter()).filter(|it| it.to == party && it.step == Step::Shuffle);
        let mut items = received.flat_map(|message| message.bytes.chunks(16));
        ensure(
            !items.any(|item| known.contains(item)),
            format!("party {party} recognises an item"),
        )
    })
}

#[test]
fn o3_the_party_that_joins_a_shuffle_recognises_no_item() {
    let faults = [(Fault::StaleHalves, "party 2 recognises an item")];
    assert_catches(no_item_is_recognised, &faults);
}

/// The permutation that a party will draw with each peer, by the number of the party that lacks it.
fn foresee(party: &mut Party, count: usize) -> [Option<Vec<u32>>; 3] {
    let mut known = [None, None, None];
    for peer in Peer::BOTH {
        let without = 3 - party.number() - peer.of(party.number());
        known[without] = Some(permutation(count, &mut party.common(peer).clone()));
    }
    known
}

/// Each party guesses the order of four items from the two permutations that it knows. Where its guess
/// puts the items, the true order must be any of the 24.
fn no_party_can_guess_the_order(fault: Option<Fault>) -> Verdict {
    let items = Shared::split(&[0, 1, 2, 3], &mut rng(1));
    let (trials, _) = Trio::new(fault).run(|mut party| {
        let trial = |_| {
            // Party 2 sits the first turn out, and party 0 the last.
            let turns = foresee(&mut party, 4).into_iter().rev().flatten();
            let guess = turns.fold(vec![0, 1, 2, 3], |order: Vec<u8>, sources| {
                sources.iter().map(|it| order[*it as usize]).collect()
            });
            let (shuffle, items) = (Shuffle::draw(&mut party, 4), items[party.number()].clone());
            (guess, shuffle.apply(&mut party, items, 1).unwrap())
        };
        (0..1200).map(trial).collect::<Vec<_>>()
    });
    (0..3).try_for_each(|party| {
        let errors = (0..1200).map(|trial| {
            let mut guess = trials[party][trial].0.clone();
            let order = reveal(trials.each_ref().map(|it| &it[trial].1));
            // The number of the permutation between the two, in the factorial base.
            order.iter().fold(0, |number, item| {
                let (base, digit) = (guess.len(), guess.iter().position(|it| it == item).unwrap());
                guess.remove(digit);
                number * base + digit
            })
        });
        ensure(
            is_uniform(24, errors),
            format!("party {party} can guess the order"),
        )
    })
}

#[test]
fn o4_the_two_permutations_that_a_party_knows_tell_it_nothing() {
    let faults = [
        (Fault::TwoTurns, "party 0 can guess the order"),
        (Fault::BiasedPermutations, "party 0 can guess the order"),
    ];
    assert_catches(no_party_can_guess_the_order, &faults);
}
