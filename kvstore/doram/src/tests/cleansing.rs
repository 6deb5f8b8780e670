//! The cleansing's count, size and padding, and what it opens (clause O14).

use rand::seq::SliceRandom;

use super::harness::{Trio, rng};
use super::verdict::{Verdict, assert_catches, ensure};
use super::wire::Wire;
use crate::cleansing::cleanse;
use crate::fault::Fault;
use crate::link::Step;
use crate::record::{FLAG, FLAG_BYTE, PRESENT, record};

const WIDTH: usize = PRESENT + 2;

/// Cleanses the records 0 to `real`, mixed with `others` that are absent, dummies, or both.
fn cleansed(fault: Option<Fault>, real: u8, others: u8, least: usize) -> (Vec<u8>, Wire) {
    let mut records: Vec<Vec<u8>> = (0..real + others)
        .map(|it| record(it.into(), &[it]))
        .collect();
    for (index, record) in records[real.into()..].iter_mut().enumerate() {
        (record[FLAG_BYTE], record[PRESENT]) = [(0, 0), (FLAG, 1), (FLAG, 0)][index % 3];
    }
    records.shuffle(&mut rng(1));
    Trio::new(fault).compute(&records.concat(), |party, records| {
        cleanse(party, records, WIDTH, least).unwrap()
    })
}

#[test]
fn a_cleansing_pads_the_present_records_to_the_least_power_of_two() {
    for real in (0..=18).chain([31, 32, 33, 63, 64, 65, 127, 128, 129]) {
        for (others, least) in [(0, 2), (1, 4), (2, 16), (3, 2), (70, 4), (5, 256)] {
            let (records, _) = cleansed(None, real, others, least);
            let size = usize::from(real).next_power_of_two().max(least);
            assert_eq!(records.len(), size * WIDTH, "{real} and {others}");
            let kept = records.chunks(WIDTH).filter(|it| it[FLAG_BYTE] != FLAG);
            let mut kept: Vec<_> = kept
                .map(|it| (it[0], it[PRESENT], it[PRESENT + 1]))
                .collect();
            kept.sort_unstable();
            let expected: Vec<_> = (0..real).map(|it| (it, 1, it)).collect();
            assert_eq!(kept, expected, "{real} and {others}");
        }
    }
}

/// Of 100 records, 17 to 32 are kept, so the size is always 32.
fn only_the_size_is_opened(fault: Option<Fault>) -> Verdict {
    let view = |real: u8| {
        let (_, wire) = cleansed(fault, real, 100 - real, 4);
        // The order is the shuffle's, so only how often each combination of bits occurs can tell.
        let lists = wire.opened_to_all(Step::Keep);
        let bits_at = |position: usize| lists.iter().map(|list| list[position]).collect();
        let mut bits: Vec<Vec<u8>> = (0..100 + 32).map(bits_at).collect();
        bits.sort_unstable();
        (wire.opened_to_all(Step::Size), bits)
    };
    let (size, bits) = view(32);
    assert!(!size.is_empty() && !bits[0].is_empty());
    (17..32).map(view).try_for_each(|view| {
        ensure(view.0 == size, "the size's openings show the count")?;
        ensure(view.1 == bits, "the shuffled bits show the count")
    })
}

#[test]
fn o14_a_cleansing_opens_the_same_for_all_counts_of_one_size() {
    let faults = [
        (Fault::CountOpened, "the size's openings show the count"),
        (Fault::DummyFlagsOpened, "the shuffled bits show the count"),
    ];
    assert_catches(only_the_size_is_opened, &faults);
}
