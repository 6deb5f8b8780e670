//! Bytes, text, enums, options, newtypes, indexing and long keys, against Rust's own.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_circuits::{Array, Backend, Fr, internal::Type, prelude::*};

use crate::only;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Data)]
enum Side {
    Buy,
    Sell,
    Both,
}

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Price(i64);

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Pair(Side, Price);

#[derive(Clone, Copy, Debug, PartialEq, Data)]
struct Entry {
    pair: Pair,
    id: Bytes<32>,
    iban: Option<Text<34>>,
}

#[derive(Reason)]
enum Refusal {
    Missing,
    Seen,
}

type Key = (Side, Text<7>, Bytes<2>);
const ENTRIES: Table<Key, Option<Entry>> = Table::sparse(1);
const SEEN: Table<LongKey, u8> = Table::new(2);

/// Returns the old entry, whether it is the new one, and whether the key comes before `other`.
#[method]
fn swap(
    cx: &Cx,
    key: Var<Key>,
    new: Var<Option<Entry>>,
    other: Var<Key>,
) -> Var<(Option<Entry>, bool, bool)> {
    let old = cx.get(ENTRIES, key);
    cx.put(ENTRIES, key, new);
    (old, old.equals(new), key.precedes(other))
}

fn text<const N: usize>(rng: &mut ChaCha8Rng) -> Text<N> {
    let length = *[0, 1, 2, N - 1, N].choose(rng).unwrap();
    let characters = (0..length).map(|_| *[' ', '~', 'A', '?', '@', '`'].choose(rng).unwrap());
    String::from_iter(characters).parse().unwrap()
}

fn side(rng: &mut ChaCha8Rng) -> Side {
    *[Side::Buy, Side::Sell, Side::Both].choose(rng).unwrap()
}

#[test]
fn values_are_stored_compared_and_ordered_as_rusts_own() {
    for backend in [Backend::Groth16, Backend::Spartan] {
        let program = Program::new("test").method::<swap>();
        let mut sim = Sim::try_with_backend(program, (), Suite::Poseidon, backend).unwrap();
        let (rng, mut model) = (&mut ChaCha8Rng::seed_from_u64(2), BTreeMap::new());
        let keys = [(); 9].map(|()| (side(rng), text(rng), Bytes(rng.r#gen())));
        let entries = [[0; 32], [0xff; 32], rng.r#gen()].map(|id| Entry {
            pair: Pair(side(rng), Price(rng.r#gen())),
            id: Bytes(id),
            iban: (id[0] > 0).then(|| text(rng)),
        });
        for _ in 0..60 {
            let [key, other] = [(); 2].map(|()| *keys.choose(rng).unwrap());
            let new = entries.get(rng.gen_range(0..4)).copied();
            let old = model.insert(key, new).flatten();
            assert_eq!(
                sim.call("ann", swap(key, new, other)),
                Ok((old, old == new, key < other))
            );
        }
        model.retain(|_, entry| entry.is_some());
        assert_eq!(sim.rows(ENTRIES), Vec::from_iter(model));
        sim.audit();
    }
}

#[test]
fn options_work_as_rusts_own() {
    #[method]
    fn pick(
        cx: &Cx,
        a: Var<Option<Price>>,
        must: Var<bool>,
    ) -> Var<([Price; 3], [bool; 2], Option<Side>)> {
        let forced = cx.when(must, || a.some_or(Refusal::Missing));
        let values = [a.unwrap_or(Price(-3)), a.unwrap_or_zero(), forced];
        let side = must.then_some(Side::Both.into());
        (values, [a.is_none(), a.equals(Some(Price(0)))], side)
    }
    let mut sim = only::<pick>();
    for a in [None, Some(Price(0)), Some(Price(i64::MIN))] {
        for must in [false, true] {
            let forced = if must { a } else { Some(Price(0)) };
            let expected = forced.ok_or(Refusal::Missing.into()).map(|forced| {
                let values = [a.unwrap_or(Price(-3)), a.unwrap_or(Price(0)), forced];
                (
                    values,
                    [a.is_none(), a == Some(Price(0))],
                    must.then_some(Side::Both),
                )
            });
            assert_eq!(sim.call("ann", pick(a, must)), expected);
        }
    }
}

#[test]
fn an_array_is_read_and_written_at_any_index_within_it() {
    #[method]
    fn copy(
        _cx: &Cx,
        all: Var<[(u8, i16); 3]>,
        from: Var<u8>,
        to: Var<u128>,
    ) -> Var<[(u8, i16); 3]> {
        let mut all = all;
        all.set_at(to, all.at(from));
        all
    }
    let (mut sim, rng) = (only::<copy>(), &mut ChaCha8Rng::seed_from_u64(3));
    for from in [0, 1, 2, 3, u8::MAX] {
        for to in [0, 1, 2, 3, 1 << 64, u128::MAX] {
            let mut all: [(u8, i16); 3] = rng.r#gen();
            let found = sim.call("ann", copy(all, from, to));
            if from < 3 && to < 3 {
                all[to as usize] = all[usize::from(from)];
                assert_eq!(found, Ok(all));
            } else {
                assert_eq!(found, Err(Failure::OutOfBounds.into()));
            }
        }
    }
}

#[test]
fn a_long_key_is_the_native_one_and_depends_on_every_part() {
    #[method]
    fn once(cx: &Cx, id: Var<Bytes<32>>, index: Var<u32>) -> Var<LongKey> {
        let key = cx.long_key((id, index));
        cx.insert(SEEN, key, 1.into(), Refusal::Seen);
        key
    }
    for suite in [Suite::Mimc, Suite::Poseidon] {
        let mut sim = Sim::try_new(Program::new("test").method::<once>(), (), suite).unwrap();
        let mut keys = BTreeSet::new();
        for at in 0..36 {
            let mut bytes = [0xff; 36];
            bytes[at] = 0x7f;
            let (id, index) = bytes.split_first_chunk().unwrap();
            let value = (Bytes(*id), u32::from_be_bytes(index.try_into().unwrap()));
            let key = LongKey::of(suite, &value);
            assert_eq!(sim.call("ann", once(value.0, value.1)), Ok(key));
            assert!(keys.insert(key));
            if at == 0 {
                assert_eq!(
                    sim.call("bob", once(value.0, value.1)),
                    Err(Refusal::Seen.into())
                );
            }
        }
        sim.audit();
    }
}

#[test]
fn a_hint_of_a_restricted_type_has_no_second_encoding() {
    #[method]
    fn guess(cx: &Cx) -> Var<(Side, Option<u8>, Text<1>)> {
        let find = |_: &sumac_circuits::View| (Side::Both, None::<u8>, Text::<1>::new(""));
        // Were it not for their types, each of these would leave a choice.
        cx.hint(
            find,
            |(side, nothing, text): Var<(Side, Option<u8>, Text<1>)>| {
                let is_last = Var::<Side>::from(Side::Sell).precedes(side);
                is_last & nothing.is_none() & text.precedes(Text::new(" ").into())
            },
        )
    }
    let mut sim = only::<guess>();
    sim.check_soundness("ann", &guess()).unwrap();
    assert_eq!(
        sim.call("ann", guess()),
        Ok((Side::Both, None, Text::new("")))
    );
}

#[test]
fn strings_pack_densely_and_a_newtype_is_what_it_wraps() {
    let blocks = |ty: Type| sumac_primitives::Packing::new(&ty.widths(), 253).blocks();
    assert_eq!(Bytes::<32>::describe().widths(), [16, 80, 80, 80]);
    assert_eq!(blocks(Text::<240>::describe()), 8);
    assert_eq!(blocks(<(Bytes<32>, Address)>::describe()), 2);
    assert_eq!(blocks(<(Address, Bytes<32>)>::describe()), 2);
    assert_eq!(Price::describe(), Type::Int(64));
    assert_eq!(Pair::describe(), <(Side, i64)>::describe());

    let id: Bytes<2> = "0xAb0c".parse().unwrap();
    assert_eq!((id.to_string(), "ab0c".parse()), ("0xab0c".into(), Ok(id)));
    assert!("ab0".parse::<Bytes<2>>().is_err() && "ab0c00".parse::<Bytes<2>>().is_err());
    assert!(
        ["long", "é", "a\n", "\x7f"]
            .iter()
            .all(|text| text.parse::<Text<3>>().is_err())
    );
}

#[test]
fn leaves_that_are_no_value_are_refused_before_they_run() {
    let is_value = |ty: Type, leaves: &[u32]| {
        ty.check(&Vec::from_iter(leaves.iter().map(|x| Fr::from(*x))))
            .is_ok()
    };
    assert!(is_value(Side::describe(), &[2]) && !is_value(Side::describe(), &[3]));
    let nested = || <[Option<(u8, Side)>; 2]>::describe();
    assert!(is_value(nested(), &[0, 0, 0, 1, 9, 2]));
    assert!(!is_value(nested(), &[0, 1, 0, 1, 9, 2]) && !is_value(nested(), &[0, 0, 0, 1, 9, 3]));
    for bytes in 0..=u16::MAX {
        let [first, second] = bytes.to_be_bytes().map(|byte| (32..127).contains(&byte));
        let expected = bytes == 0 || (first && (second || bytes % 256 == 0));
        assert_eq!(is_value(Text::<2>::describe(), &[bytes.into()]), expected);
    }
}

#[test]
fn an_option_that_json_could_not_tell_from_none_is_a_mistake() {
    #[method]
    fn twice(_cx: &Cx, _a: Var<Option<Option<u8>>>) {}
    let mistake = Program::new("test").method::<twice>().costs(Suite::Mimc);
    assert!(
        mistake
            .err()
            .unwrap()
            .to_string()
            .contains("an option of an option")
    );
}
