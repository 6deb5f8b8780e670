//! Short seeded runs of damaged input through each decoder. None may panic.

use std::fs;
use std::path::Path;

use rand::seq::SliceRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::vault::layout::REQUEST_BYTES;
use sumac_kvstore::{Disk, Frame, put_frame};

use super::model::put;
use super::trio::{Trio, tiny};
use crate::batch::Batch;
use crate::choice::{Holding, Name, VAULT_BYTES, choose, in_common};
use crate::generations::Generations;

const NAME: Name = Name {
    number: 12,
    start: 345,
    run: [0xab; 16],
};

fn mutate(rng: &mut impl Rng, bytes: &mut Vec<u8>) {
    let at = rng.gen_range(0..=bytes.len());
    let at = *[0, at, at].choose(rng).unwrap();
    let (end, byte) = (bytes.len().min(at + 1), [rng.r#gen()]);
    let piece = *[&byte[..], b"\0", b"\x01", b"\xff", b"-", b"+", b"9", b"A"]
        .choose(rng)
        .unwrap();
    match rng.gen_range(0..6) {
        0 => bytes.truncate(at),
        1 => _ = bytes.splice(at..at, piece.repeat(rng.gen_range(1..24))),
        _ => _ = bytes.splice(at..end, piece.to_vec()),
    }
}

fn mutants(seed: u64, sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = ChaCha8Rng::seed_from_u64(seed);
    (0..3000).map(move |_| {
        let mut bytes = sample.to_vec();
        (0..rng.gen_range(1..3)).for_each(|_| mutate(&mut rng, &mut bytes));
        bytes
    })
}

#[test]
fn a_batch_that_is_read_has_just_that_encoding_and_whole_requests() {
    let mut read = 0;
    for bytes in mutants(1, &[1; 1 + 4 * REQUEST_BYTES]) {
        if let Some(batch) = Batch::decode(&bytes) {
            assert!(batch.encode() == bytes && Batch::can_have(batch.requests.len()));
            read += 1;
        }
    }
    assert!((100..2900).contains(&read));
}

#[test]
fn a_name_that_is_read_has_just_that_spelling() {
    let sample = format!("generation-0000000012-345-{}", "ab".repeat(16));
    assert_eq!(Name::parse(&sample), Some(NAME));
    for bytes in mutants(2, sample.as_bytes()) {
        let text = String::from_utf8_lossy(&bytes);
        assert!(Name::parse(&text).is_none_or(|name| name.to_string() == text));
    }
}

#[test]
fn whatever_the_parties_say_they_hold_a_choice_is_of_what_two_hold() {
    let sample = Holding {
        name: NAME,
        batches: 6,
        is_whole: true,
    };
    assert_eq!(Holding::decode(&sample.encode()), Some(sample));
    let mut holdings =
        Vec::from_iter(mutants(3, &sample.encode()).flat_map(|it| Holding::decode(&it)));
    // Most would be refused as another vault's.
    (holdings.iter_mut()).for_each(|it| it.name.run[..VAULT_BYTES].fill(NAME.run[0]));
    let mut chosen = 0;
    for some in holdings.chunks_exact(3) {
        let parties = [vec![some[0], sample], vec![some[1]], vec![sample, some[2]]];
        let Ok(Some(choice)) = choose(&parties) else {
            continue;
        };
        for party in (0..3).filter(|party| Some(*party) != choice.needy) {
            let covers = |it: &Holding| it.name == choice.name && it.batches >= choice.batches;
            assert!(parties[party].iter().any(covers));
            assert!(in_common(&parties, party).contains(&choice.name));
        }
        chosen += 1;
    }
    assert!(chosen > 20);
}

fn frames_of(path: &Path) -> Vec<Vec<u8>> {
    let (file, mut next) = (Disk::real().open_read(path).unwrap(), (0, 0));
    Vec::from_iter(std::iter::from_fn(|| {
        let frame = Frame::read(&file, next.0, next.1).ok()?;
        next = (frame.end, frame.checksum);
        Some(frame.body)
    }))
}

fn write_frames(path: &Path, frames: &[Vec<u8>]) {
    let mut bytes = Vec::new();
    (frames.iter()).fold(0, |chain, body| {
        put_frame(&mut bytes, chain, |out| out.extend(body))
    });
    fs::write(path, bytes).unwrap();
}

#[test]
fn damaged_frames_with_valid_checksums_give_whole_records_or_no_whole_generation() {
    let mut trio = Trio::new(4, tiny(40));
    trio.replies(&[put(0, 1), put(1, 2), put(2, 3), put(0, 4)]);
    let (data, params) = (trio.data(0), trio.settings[0].params);
    let generations = Generations::new(&trio.disks[0].disk(), &data, 0, &params);
    let paths = Vec::from_iter(trio.files(0).into_keys().map(|name| data.join(name)));
    let (mut rng, mut whole) = (ChaCha8Rng::seed_from_u64(4), 0);
    for path in paths.iter().cycle().take(900) {
        let sound = frames_of(path);
        let mut frames = sound.clone();
        let at = rng.gen_range(0..frames.len());
        match rng.gen_range(0..8) {
            0 => _ = frames.remove(at),
            1 => frames.insert(at, sound.choose(&mut rng).unwrap().clone()),
            2 => frames[at] = vec![*[0, 0xff].choose(&mut rng).unwrap(); 8],
            _ => mutate(&mut rng, &mut frames[at]),
        }
        write_frames(path, &frames);
        match generations.holdings() {
            Ok(holdings) if holdings[0].is_whole => {
                let contents = generations.load(holdings[0].name).unwrap();
                let [first, second] = contents.records.0.map(|share| share.len());
                assert!(first == second && first.is_multiple_of(params.record_bytes()));
                assert_eq!(contents.batches.len() as u64, holdings[0].batches);
                whole += 1;
            }
            Ok(_) => assert!(!generations.check().spare.is_empty()),
            Err(error) => assert!(error.to_string().contains("format version"), "{error}"),
        }
        write_frames(path, &sound);
    }
    assert!((50..850).contains(&whole), "{whole}");
}
