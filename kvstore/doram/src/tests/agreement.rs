//! The memory against a plain map.

use std::collections::BTreeSet;

use super::harness::{Trio, reveal, rng};
use super::scenario::{Outcome, Request, State, TINY, VALUE_BYTES, address, mixed, play, reads};
use crate::fault::Fault;
use crate::{Cipher, Doram, Error, Params, Shared, Step, record};

fn untapped() -> Trio {
    Trio {
        is_tapped: false,
        ..Trio::new(None)
    }
}

fn levels(outcome: &Outcome) -> Vec<usize> {
    let levels: BTreeSet<usize> = outcome.builds.iter().map(|build| build.level).collect();
    levels.into_iter().collect()
}

/// The size after each cleansing.
fn sizes(outcome: &Outcome) -> Vec<usize> {
    let bottoms = outcome.builds.iter().filter(|build| build.level == 15);
    bottoms.map(|build| build.size).collect()
}

fn tiny_memory_agrees(cipher: Cipher) {
    let requests = [mixed(300, 100, 0.7, 0.05), mixed(500, 100, 0.02, 0.8)].concat();
    let params = Params { cipher, ..TINY };
    let outcome = play(untapped(), params, &State::loaded(0), &requests);
    assert_eq!(outcome.agreement, Ok(()));
    assert_eq!(levels(&outcome), [0, 1, 2, 3, 4, 15]);
    let sizes = sizes(&outcome);
    let largest = sizes.iter().max().unwrap();
    assert_eq!([sizes[0], *largest, sizes[sizes.len() - 1]], [16, 128, 16]);
}

#[test]
fn a_tiny_memory_agrees_with_a_map_as_it_grows_and_shrinks_under_lowmc() {
    tiny_memory_agrees(Cipher::LowMc);
}

#[test]
fn a_tiny_memory_agrees_with_a_map_as_it_grows_and_shrinks_under_aes() {
    tiny_memory_agrees(Cipher::Aes);
}

/// It starts with as many records as the least size holds, adds one, makes `accesses`, and cleanses.
fn real_memory_agrees(cipher: Cipher, accesses: usize) -> Outcome {
    let requests = [
        vec![Request::Write(address(4096), [1; 4]), Request::Cleanse],
        mixed(accesses, 5000, 0.2, 0.2),
        vec![Request::Cleanse],
        mixed(260, 5000, 0.2, 0.2),
    ];
    let params = Params::new(cipher, VALUE_BYTES);
    let outcome = play(untapped(), params, &State::loaded(4096), &requests.concat());
    assert_eq!(outcome.agreement, Ok(()));
    assert_eq!(levels(&outcome), [0, 1, 15]);
    outcome
}

#[test]
fn a_real_memory_agrees_with_a_map_until_its_spares_run_out_under_lowmc() {
    let outcome = real_memory_agrees(Cipher::LowMc, 33 * 248 + 10);
    assert_eq!(sizes(&outcome), [4096, 8192, 4096, 4096]);
}

#[test]
fn a_real_memory_agrees_with_a_map_under_aes() {
    let outcome = real_memory_agrees(Cipher::Aes, 17 * 248 + 10);
    assert_eq!(sizes(&outcome), [4096, 8192, 4096]);
}

#[test]
fn the_smallest_cache_agrees_with_a_map_on_nine_levels() {
    let params = Params {
        cache: 2,
        stash: 1,
        least_size: 512,
        ..TINY
    };
    let requests = mixed(520, 150, 0.5, 0.1);
    let outcome = play(untapped(), params, &State::loaded(100), &requests);
    assert_eq!(outcome.agreement, Ok(()));
    assert_eq!(levels(&outcome), [0, 1, 2, 3, 4, 5, 6, 7, 8, 15]);
    assert_eq!(sizes(&outcome), [512, 512]);
}

#[test]
fn a_build_whose_stash_overflows_starts_again_and_loses_nothing() {
    for cipher in [Cipher::LowMc, Cipher::Aes] {
        let params = Params {
            cipher,
            stash: 1,
            ..TINY
        };
        let (trio, requests) = (
            Trio::new(Some(Fault::CrowdedSlots)),
            mixed(280, 30, 0.5, 0.2),
        );
        let outcome = play(trio, params, &State::loaded(20), &requests);
        assert_eq!(outcome.agreement, Ok(()));
        let keys = outcome.wire.tags_of_each_key().len();
        assert!(keys > outcome.builds.len(), "no stash has overflowed");
    }
}

#[test]
fn the_cache_and_the_unused_records_restore_a_memory_after_any_access() {
    let mut state = State::loaded(40);
    for accesses in [0, 1, 5, 6, 7, 12, 23, 47, 60] {
        // A run reads all that the last has left, and stops so many accesses after a cleansing.
        let changes = mixed(accesses, 60, 0.5, 0.2);
        let requests = [reads(0..60), vec![Request::Cleanse], changes].concat();
        let trio = Trio {
            seeds: [0, 1, 2].map(|party| 3 * accesses as u64 + party),
            ..untapped()
        };
        let outcome = play(trio, TINY, &state, &requests);
        assert_eq!(outcome.agreement, Ok(()), "before the run of {accesses}");
        state = outcome.state;
    }
    assert_eq!(
        play(untapped(), TINY, &state, &reads(0..60)).agreement,
        Ok(())
    );
}

#[test]
fn addresses_that_differ_in_one_bit_are_told_apart_in_the_cache() {
    let params = Params::new(Cipher::LowMc, VALUE_BYTES);
    let mut requests = vec![Request::Write(0, [1; 4])];
    requests.extend((0..127).map(|bit| Request::Write(1 << bit, [bit; 4])));
    requests.push(Request::Read(0));
    let outcome = play(untapped(), params, &State::loaded(0), &requests);
    assert_eq!((outcome.agreement, outcome.builds.len()), (Ok(()), 1));
}

#[test]
fn an_access_takes_14_rounds_and_7_for_each_table() {
    let wire = play(Trio::new(None), TINY, &State::loaded(30), &reads(0..24)).wire;
    let writes: Vec<_> = wire.0.iter().filter(|it| it.step == Step::Write).collect();
    let end = |access: usize| {
        (0..3)
            .map(|party| writes[24 * party + access].round)
            .max()
            .unwrap()
    };
    for (access, tables) in [(3, 1), (9, 2), (21, 3)] {
        assert_eq!(end(access) - end(access - 1), 14 + 7 * tables);
    }
}

#[test]
fn a_cleansing_comes_when_it_is_announced() {
    let (counts, _) = untapped().run(|party| {
        let mut memory = Doram::new(party, TINY, Shared::default()).unwrap();
        let [address, value, write] = [16, 1 + VALUE_BYTES, 1].map(Shared::zeros);
        let access = |_| {
            let before = memory.accesses_before_cleansing();
            memory.access(&address, &value, &write).unwrap();
            (before, memory.builds(), memory.newest_level())
        };
        (0..13).map(access).collect::<Vec<_>>()
    });
    assert_eq!(counts[0][0], (12, 1, Some(15)));
    assert_eq!(
        counts[0][10..],
        [(2, 2, Some(0)), (1, 3, Some(15)), (12, 3, Some(15))]
    );
}

#[test]
fn a_cleansing_is_announced_for_the_merge_that_would_reach_the_bottom() {
    let params = Params {
        cache: 2,
        stash: 1,
        least_size: 1 << 16,
        ..TINY
    };
    let (announced, _) = untapped().run(|party| {
        let memory = Doram::new(party, params, Shared::default()).unwrap();
        memory.accesses_before_cleansing()
    });
    assert_eq!(announced, [1 << 15; 3]);
}

#[test]
fn two_records_with_one_address_are_refused() {
    let twins = [record(5, &[1; 4]), record(5, &[2; 4])].concat();
    let shares = Shared::split(&twins, &mut rng(1));
    let (errors, _) = untapped().run(|party| {
        let records = shares[party.number()].clone();
        Doram::new(party, TINY, records).err()
    });
    for error in errors {
        assert!(matches!(
            error,
            Some(Error::Inconsistent("two records have one address"))
        ));
    }
}

#[test]
fn unusable_parameters_and_partial_records_are_refused() {
    let changes: [fn(&mut Params); 6] = [
        |it| it.stash = 0,
        |it| it.stash = it.cache,
        |it| it.growth = 1,
        |it| it.least_size = 24,
        |it| it.least_size = 4,
        |it| it.least_size = 1 << 31,
    ];
    let unusable = changes.map(|change| {
        let mut params = TINY;
        change(&mut params);
        (params, 0)
    });
    for (params, bytes) in unusable
        .into_iter()
        .chain([(TINY, TINY.record_bytes() + 1)])
    {
        let (errors, _) =
            untapped().run(|party| Doram::new(party, params, Shared::zeros(bytes)).err());
        assert!(
            errors
                .iter()
                .all(|it| matches!(it, Some(Error::Invalid(_)))),
            "{params:?}"
        );
    }
}

#[test]
fn an_access_with_a_wrong_length_is_refused_and_harms_nothing() {
    let (replies, _) = untapped().run(|party| {
        let mut memory = Doram::new(party, TINY, Shared::default()).unwrap();
        let mut access = |lengths: [usize; 3]| {
            let [address, value, write] = lengths.map(Shared::zeros);
            memory.access(&address, &value, &write)
        };
        for lengths in [[15, 5, 1], [16, 4, 1], [16, 5, 0]] {
            assert!(matches!(access(lengths), Err(Error::Invalid(_))));
        }
        access([16, 5, 1]).unwrap()
    });
    assert_eq!(reveal(replies.each_ref()), [0; 5]);
}

#[test]
fn a_party_that_leaves_makes_the_others_fail() {
    let (errors, _) = untapped().run(|party| {
        (party.number() != 1).then(|| Doram::new(party, TINY, Shared::default()).err())?
    });
    assert!(matches!(
        errors,
        [Some(Error::Link(_)), None, Some(Error::Link(_))]
    ));
}

#[test]
fn a_caller_can_put_in_combine_and_take_out_secrets() {
    let ([first, second, third], _) = untapped().run(|mut party| {
        let first = party.input(vec![1 << party.number()]).unwrap();
        let second = party.input(vec![0b1010]).unwrap();
        let product = party.and(&first, &party.not(second)).unwrap();
        party.output(&product)[0]
    });
    assert_eq!(first ^ second ^ third, 0b0111 & !0b1010);
}
