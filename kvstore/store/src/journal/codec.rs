//! The bytes of one journal entry.

use crate::entry::{Change, Commit, Cut, Entry, MAX_TOUCHED_KEYS, Progress, Record};
use crate::format::{Input, put_value};

const COMMIT: u8 = 1;
const CUT: u8 = 2;

pub(super) fn encode(entry: &Entry, out: &mut Vec<u8>) {
    match entry {
        Entry::Commit(commit) => {
            out.push(COMMIT);
            out.extend(commit.seq.to_le_bytes());
            out.extend((commit.changes.len() as u16).to_le_bytes());
            for change in &commit.changes {
                encode_change(change, out);
            }
            out.extend_from_slice(&commit.payload);
        }
        Entry::Cut(cut) => {
            out.push(CUT);
            out.extend(cut.number.to_le_bytes());
            out.extend(cut.seq.to_le_bytes());
            out.extend_from_slice(&cut.payload);
        }
    }
}

fn encode_change(change: &Change, out: &mut Vec<u8>) {
    out.extend_from_slice(&change.key);
    out.push(u8::from(change.old.is_some()));
    if let Some(old) = &change.old {
        out.extend(old.seq.to_le_bytes());
        put_value(out, old.value.as_deref());
    }
    put_value(out, change.new.as_deref());
}

/// The entry in `bytes`, if it is well formed and can follow `before`.
pub(super) fn decode(bytes: &[u8], before: Progress) -> Option<Entry> {
    let mut input = Input(bytes);
    match input.u8()? {
        COMMIT => {
            let seq = input.u64().filter(|&seq| seq == before.seq + 1)?;
            let count = input
                .u16()
                .filter(|&n| usize::from(n) <= MAX_TOUCHED_KEYS)?;
            let changes = (0..count).map(|_| decode_change(&mut input));
            Some(Entry::Commit(Commit {
                seq,
                changes: changes.collect::<Option<_>>()?,
                payload: input.0.to_vec(),
            }))
        }
        CUT => Some(Entry::Cut(Cut {
            number: input.u64().filter(|&number| number == before.cuts + 1)?,
            seq: input.u64().filter(|&seq| seq == before.seq)?,
            payload: input.0.to_vec(),
        })),
        _ => None,
    }
}

fn decode_change(input: &mut Input<'_>) -> Option<Change> {
    let key = input.array()?;
    let old = match input.u8()? {
        0 => None,
        1 => Some(Record {
            seq: input.u64()?,
            value: input.value()?,
        }),
        _ => return None,
    };
    let new = input.value()?;
    Some(Change { key, old, new })
}

#[cfg(test)]
mod tests {
    use rand::{Rng, SeedableRng};
    use rand_chacha::ChaCha8Rng;

    use super::*;

    fn samples() -> Vec<Entry> {
        let change = |old, new| Change {
            key: [7; 32],
            old,
            new,
        };
        let record = |value| Some(Record { value, seq: 3 });
        let changes = vec![
            change(None, None),
            change(record(None), Some(vec![])),
            change(record(Some(vec![1, 2])), Some(vec![3])),
        ];
        let payload = || b"payload".to_vec();
        vec![
            Entry::Commit(Commit {
                seq: 1,
                changes,
                payload: payload(),
            }),
            Entry::Cut(Cut {
                number: 1,
                seq: 0,
                payload: payload(),
            }),
        ]
    }

    fn bytes_of(entry: &Entry) -> Vec<u8> {
        let mut bytes = Vec::new();
        encode(entry, &mut bytes);
        bytes
    }

    #[test]
    fn entries_decode_to_themselves() {
        for entry in samples() {
            assert_eq!(decode(&bytes_of(&entry), Progress::default()), Some(entry));
        }
    }

    #[test]
    fn mutated_bytes_are_refused_or_are_the_one_encoding_of_an_entry() {
        let mut rng = ChaCha8Rng::seed_from_u64(1);
        let samples: Vec<_> = samples().iter().map(bytes_of).collect();
        let mut refused = 0;
        for round in 0..30_000 {
            let mut bytes = samples[round % samples.len()].clone();
            for _ in 0..rng.gen_range(1..4) {
                let at = rng.gen_range(0..bytes.len());
                match rng.gen_range(0..4) {
                    0 => bytes.truncate(at + 1),
                    1 => bytes.insert(at, rng.r#gen()),
                    2 => bytes[at] = [0, 1, 0xff][rng.gen_range(0..3)],
                    _ => bytes[at] = rng.r#gen(),
                }
            }
            match decode(&bytes, Progress::default()) {
                Some(entry) => assert_eq!(bytes_of(&entry), bytes),
                None => refused += 1,
            }
        }
        assert!((1_000..29_000).contains(&refused), "{refused}");
    }
}
