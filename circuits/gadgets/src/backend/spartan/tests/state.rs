//! The pages, against a plain map.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_primitives::{Access, ExecutedRequest, Fr, Key, Layout, Record, Seq, spartan::Bag};

use super::{FULL, execute, get, machine};
use crate::backend::spartan::State;

fn entries(state: &State, layout: &Layout, bag: Bag) -> Vec<Vec<Fr>> {
    let pages = (0..state.pages(bag)).map(|page| state.page(bag, page));
    let all = pages.flat_map(|page| page.chunks(bag.width(layout)));
    let mut entries = Vec::from_iter(
        all.filter(|e| e.iter().any(|x| *x != 0.into()))
            .map(Vec::from),
    );
    entries.sort();
    entries
}

fn pages(state: &State) -> [Vec<Vec<Fr>>; 2] {
    Bag::ALL.map(|bag| {
        (0..state.pages(bag))
            .map(|p| state.page(bag, p).into())
            .collect()
    })
}

fn padded(mut page: Vec<Fr>) -> Vec<Fr> {
    page.resize(4096, 0.into());
    page
}

#[test]
fn pages_hold_the_records_and_the_gaps_between_them_and_come_back_the_same() {
    let (machine, rng) = (machine(), &mut ChaCha8Rng::seed_from_u64(1));
    let (layout, (_, sample)) = (machine.schema().layout, execute(&machine, &get(FULL)));
    let (mut state, mut model) = (State::new(layout), BTreeMap::<Key, Record>::new());
    let mut counts = Vec::new();
    // It grows over several pages, churns, is emptied, and starts again.
    for (epoch, share) in (1..).zip([0.0, 0.9, 0.5, 0.5, 0.0, 0.1]) {
        let seq = Seq::new(epoch).unwrap();
        let mut accesses = Vec::new();
        for key in (0..3000).map(|key| layout.key(1, &[32], &[key.into()])) {
            let new =
                (rng.gen_bool(share)).then(|| layout.value(&[64], &[rng.r#gen::<u64>().into()]));
            if share == 0.0 || rng.gen_bool(0.9) {
                let value = new.clone();
                model.insert(key, Record { key, value, seq });
                accesses.push(Access {
                    key,
                    old: None,
                    new,
                });
            }
        }
        model.retain(|_, record| record.value.is_some());
        let request = ExecutedRequest {
            seq,
            accesses,
            ..sample.clone()
        };
        let before = pages(&state);
        let changes = state.advance([request].iter(), |_, used| used + 5);

        let block = |r: &Record| layout.blocks(r.key.into(), r.value.as_ref(), r.seq.into());
        let mut records = Vec::from_iter(model.values().map(block));
        records.sort();
        assert_eq!(entries(&state, &layout, Bag::Records), records);
        let [start, end, _] = Bag::first_gap(&layout);
        let keys = model.keys().map(|key| Fr::from(*key));
        let ends = Vec::from_iter([start].into_iter().chain(keys).chain([end]));
        let gaps = entries(&state, &layout, Bag::Gaps);
        assert!(gaps.iter().map(|gap| &gap[..2]).eq(ends.windows(2)));

        for (bag, before) in Bag::ALL.into_iter().zip(before) {
            for page in 0..before.len().max(state.pages(bag)) {
                let mut old = padded(before.get(page).cloned().unwrap_or_default());
                assert_eq!(padded(state.old_page(&changes, bag, page).into()), old);
                for (position, difference) in state.difference(&changes, bag, page) {
                    old[position] += difference;
                }
                assert_eq!(old, padded(state.page(bag, page).into()));
            }
        }
        // The next epoch goes on from the restored state.
        let restored =
            State::restore(layout, &state.save(), model.values().cloned(), 3000).unwrap();
        assert_eq!(
            (pages(&restored), restored.save()),
            (pages(&state), state.save())
        );
        state = restored;
        counts.push(Bag::ALL.map(|bag| state.pages(bag)));
    }
    assert_eq!([counts[0], counts[1], counts[4]], [[0, 1], [2, 2], [0, 1]]);
}

#[test]
fn a_damaged_saved_state_is_refused_or_saves_as_the_same_bytes() {
    let (machine, rng) = (machine(), &mut ChaCha8Rng::seed_from_u64(2));
    let (layout, (_, mut request)) = (machine.schema().layout, execute(&machine, &get(FULL)));
    let value = request.accesses[0].new.clone();
    let keys = Vec::from_iter((0..5).map(|key| layout.key(1, &[32], &[key.into()])));
    let access = |key: &Key| Access {
        key: *key,
        old: None,
        new: value.clone(),
    };
    request.accesses = keys.iter().map(access).collect();
    let record = |key: &Key| Record {
        key: *key,
        value: value.clone(),
        seq: request.seq,
    };
    let mut state = State::new(layout);
    state.advance([&request].into_iter(), |_, used| used);
    let mut refused = 0;
    for _ in 0..500 {
        let mut bytes = state.save();
        let at = rng.gen_range(0..bytes.len());
        match rng.gen_range(0..4) {
            0 => bytes.truncate(at),
            _ => bytes[at] = rng.gen_range(0..9),
        }
        match State::restore(layout, &bytes, keys.iter().map(record), 100) {
            Some(restored) => assert_eq!(restored.save(), bytes),
            None => refused += 1,
        }
    }
    assert!((100..400).contains(&refused), "{refused}");
}
