//! Damaged and made-up bytes.

use std::ops::Range;

use sumac_primitives::Suite;
use sumac_primitives::spartan::{Circuits, Part, Seed};

use super::AUDITED;
use super::operator::Operator;
use crate::internal::{Chain, Entry, Replay};
use crate::tests::corruption::{fuzz, rounds};
use crate::{Release, Rule, Verifier};

/// An audited trace with an entry of every kind, and a proof of every part.
fn small_operator() -> Operator {
    let mut op = Operator::new(&[]);
    op.swap(9, 7);
    op.swap(4, 0);
    op.drop(4, None);
    op.audit();
    op
}

/// Each entry after the genesis, with its bytes.
fn entries(trace: &[u8]) -> Vec<(Entry, Range<usize>)> {
    let mut replay = Replay::open(trace, None).unwrap();
    let next = || {
        let step = replay.step().unwrap()?;
        Some((
            step.entry,
            step.at.offset as usize..replay.chain().end().offset as usize,
        ))
    };
    std::iter::from_fn(next).collect()
}

/// A later seal or close notices any change, so each byte must be refused without those: by the
/// seal if it comes before that, and otherwise by its own entry.
///
/// Checking a proof takes a while, so only some of their bytes change unless `SUMAC_FUZZ_ROUNDS` is
/// above 1.
#[test]
fn no_change_of_one_byte_leaves_a_trace_valid() {
    let op = small_operator();
    let (service, entries) = (op.chain.service(), entries(&op.trace));
    let seal = entries
        .iter()
        .position(|(entry, _)| matches!(entry, Entry::Seal(_)));
    let (sealed, later) = entries.split_at(seal.unwrap() + 1);
    let early = (1, 0..sealed[sealed.len() - 1].1.end);
    let later = later.iter().map(|(entry, bytes)| match entry {
        Entry::Argument(_) if rounds() == 1 => (131, bytes.clone()),
        _ => (1, bytes.clone()),
    });
    for (stride, bytes) in [early].into_iter().chain(later) {
        let mut before = Verifier::new(&op.trace[..bytes.start], service);
        let checkpoint = before.run().ok().and(before.checkpoint());
        let mut trace = op.trace[..bytes.end].to_vec();
        let header = bytes.clone().take(if stride == 1 { 0 } else { 9 });
        for at in header.chain(bytes.step_by(stride)) {
            let mask = (1 + at * 101 % 255) as u8;
            trace[at] ^= mask;
            let verifier = Verifier::new(&trace[..], service);
            let mut verifier = checkpoint.iter().cloned().fold(verifier, Verifier::resume);
            let passes = verifier.run().is_ok_and(|verdict| verdict.reaches(None));
            assert!(!passes, "byte {at} ^ {mask:#04x}");
            trace[at] ^= mask;
        }
    }
}

#[test]
fn decoders_never_panic_and_accept_only_what_they_would_write() {
    let (chain, trace) = (&AUDITED.chain, &AUDITED.trace);
    fuzz("release", &chain.charter().release().to_bytes(), |bytes| {
        let release = Release::from_bytes(bytes).ok()?;
        for part in Circuits::parts(release.schema()) {
            let circuits = release.spartan_circuits().unwrap();
            assert!(
                circuits
                    .r1cs(release.schema(), part, Seed([0; 32]))
                    .is_some()
            );
        }
        Some(release.to_bytes())
    });
    fuzz("chain", &chain.to_bytes(), |bytes| {
        Some(Chain::from_bytes(bytes).ok()?.to_bytes())
    });
    for (_, bytes) in entries(trace) {
        fuzz("entry", &trace[bytes], |bytes| {
            let (entry, used) = Entry::parse(bytes).ok()??;
            Some([&entry.to_bytes(), &bytes[used..]].concat())
        });
    }
}

#[test]
fn a_release_whose_circuits_leave_their_bounds_is_refused() {
    let release = AUDITED.chain.charter().release();
    type Change = fn(&mut Circuits);
    let changes: [(Rule, Change); 7] = [
        (Rule::Circuits, |all| _ = all.list.pop()),
        (Rule::Circuits, |all| all.list.push(all.list[0].clone())),
        (Rule::Encoding, |all| all.list[0].accesses = 2049),
        (Rule::Encoding, |all| all.list[0].wires = u32::MAX),
        (Rule::Encoding, |all| {
            all.list[1].bits = all.list[1].wires + 1
        }),
        (Rule::Encoding, |all| {
            all.list[2].rows[0][0].push((u32::MAX, 0))
        }),
        (Rule::Encoding, |all| _ = all.coefficients.pop()),
    ];
    for (rule, change) in changes {
        let mut circuits = release.spartan_circuits().unwrap().clone();
        change(&mut circuits);
        let refusal = Release::spartan(release.schema().clone(), Suite::Mimc, circuits);
        assert_eq!(refusal.unwrap_err().rule(), rule);
    }
    assert_eq!(Part::from_bytes([1, 4]), None);
}
