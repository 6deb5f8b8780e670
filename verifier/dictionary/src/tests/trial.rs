//! Learning which keys to declare.

use super::stand_in::Op::{Assign, Delete, Fail, Follow, Get, Put};
use super::stand_in::{CALLER, Op, Script, args, key, number, signer, value};
use crate::{Call, Known, Obstacle, Trial};

/// Each call's keys with their marks. Key 1 has the value 2, key 2 has 5, and 3 is known to be absent.
fn trial(calls: &[&[Op]], is_wary: bool) -> (Vec<Vec<(u64, bool)>>, Option<Obstacle>) {
    let known = [(1, Some(2)), (2, Some(5)), (3, None)];
    let known = Known::from(known.map(|(at, it)| (key(at), it.map(value))));
    let args = Vec::from_iter(calls.iter().map(|ops| args(ops)));
    let calls = Vec::from_iter(args.iter().map(|args| Call {
        caller: signer(CALLER).public_key().address(),
        method: 0,
        args,
    }));
    let Trial { keys, obstacle } = Trial::run(&Script, &calls, &known, is_wary);
    let keys = keys.iter().map(|keys| {
        let marks = keys.iter().map(|it| (number(&it.key), it.is_deletable));
        marks.collect()
    });
    (keys.collect(), obstacle)
}

fn unknown<const N: usize>(keys: [u64; N]) -> Option<Obstacle> {
    Some(Obstacle::Unknown(keys.map(key).into()))
}

#[test]
fn a_call_declares_what_it_touches_in_rising_order_and_marks_what_it_deletes() {
    let keys = vec![(1, false), (2, true), (3, false), (9, false)];
    let found = trial(&[&[Put(9, 1), Get(3), Follow(1), Delete(2)]], false);
    assert_eq!(found, (vec![keys], None));
}

#[test]
fn a_wary_call_marks_what_it_writes_and_not_what_it_only_reads() {
    let found = |is_wary| trial(&[&[Assign(1, 2)]], is_wary).0;
    assert_eq!(found(false), [[(1, false), (2, false)]]);
    assert_eq!(found(true), [[(1, false), (2, true)]]);
}

#[test]
fn unknown_keys_stop_a_trial_and_include_those_of_later_calls() {
    let found = trial(&[&[Get(1)], &[Follow(2)], &[Get(3)], &[Get(8)]], false);
    assert_eq!(found, (vec![vec![(1, false)]], unknown([5, 8])));
}

#[test]
fn a_failure_on_a_guessed_value_is_no_verdict() {
    assert_eq!(trial(&[&[Get(8), Fail]], false), (vec![], unknown([8])));
}

#[test]
fn later_calls_see_what_earlier_ones_write_and_delete() {
    let (keys, obstacle) = trial(
        &[&[Put(8, 3), Delete(1)], &[Follow(8)], &[Assign(1, 2)]],
        false,
    );
    assert_eq!(obstacle, None);
    assert_eq!(
        keys[1..],
        [[(3, false), (8, false)], [(1, false), (2, true)]]
    );
}

#[test]
fn a_call_that_fails_or_has_too_many_keys_is_unfit() {
    let wide = Vec::from_iter((1..=17).map(|at| Put(at, 1)));
    let too_many = "it touches 17 keys, and a transaction has at most 16";
    for (ops, why) in [(&wide[..], too_many), (&[Fail], "the script fails")] {
        let (keys, obstacle) = trial(&[&wide[..16], ops, &[Get(1)]], false);
        assert_eq!(Vec::from_iter(keys.iter().map(Vec::len)), [16]);
        assert_eq!(obstacle, Some(Obstacle::Unfit(why.into())));
    }
}
