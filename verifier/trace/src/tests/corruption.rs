//! Damaged and made-up bytes.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::evidence::{dropped_receipt_evidence, fork_evidence};
use super::stand_in::{GOVERNOR, Operator, key};
use super::{PLAIN, audited_operator, fault, operator, verify};
use crate::internal::groth16::VerifyingKey;
use crate::internal::{Chain, Entry, Frames, Replay};
use crate::{
    Amendment, Change, Checkpoint, Evidence, Genesis, Receipt, Release, Rule, SignedRequest,
    Verifier,
};

const MAX_MEMORY_KIB: u64 = 256 << 10;

/// How many times to repeat each search. Set `SUMAC_FUZZ_ROUNDS` for a longer one: at 255, every
/// byte of the trace takes every value.
pub(super) fn rounds() -> usize {
    std::env::var("SUMAC_FUZZ_ROUNDS").map_or(1, |rounds| rounds.parse().unwrap())
}

/// An audited trace with an entry of every kind.
fn small_operator() -> Operator {
    let mut operator = operator();
    operator.hand_over();
    operator.transfers(1);
    operator.audit();
    operator
}

#[cfg(target_os = "linux")]
fn peak_memory_kib() -> u64 {
    let status = std::fs::read_to_string("/proc/self/status").unwrap();
    let line = status
        .lines()
        .find_map(|line| line.strip_prefix("VmHWM:"))
        .unwrap();
    line.trim_end_matches("kB").trim().parse().unwrap()
}

#[test]
fn no_change_of_one_byte_leaves_a_trace_valid_to_its_end() {
    let mut operator = small_operator();
    assert_eq!(verify(&operator).unwrap().audited, 1);
    let (mut frames, mut headers) = (Frames::new(&operator.trace[..]), Vec::new());
    while let Some((at, _)) = frames.next_frame().unwrap() {
        headers.extend((at.offset as usize..).take(5));
    }
    let each_bit = headers
        .into_iter()
        .flat_map(|at| (0..8).map(move |bit| (at, 1 << bit)));
    let each_byte = (0..operator.trace.len())
        .flat_map(|at| (0..rounds()).map(move |round| (at, (1 + (at * 101 + round) % 255) as u8)));
    for (at, mask) in each_bit.chain(each_byte) {
        operator.trace[at] ^= mask;
        let passes =
            verify(&operator).is_ok_and(|verdict| verdict.reaches(None) || verdict.audited > 0);
        assert!(!passes, "byte {at} ^ {mask:#04x}");
        operator.trace[at] ^= mask;
    }
    #[cfg(target_os = "linux")]
    assert!(peak_memory_kib() < MAX_MEMORY_KIB);
}

fn mutate(bytes: &mut Vec<u8>, rng: &mut ChaCha8Rng) {
    let at = rng.gen_range(0..bytes.len());
    let end = bytes.len().min(at + rng.gen_range(1..40));
    match rng.gen_range(0..6) {
        0 => bytes[at] ^= 1 << rng.gen_range(0..8),
        1 => bytes[at..end].fill([0, 0xff][rng.gen_range(0..2)]),
        2 => rng.fill(&mut bytes[at..end]),
        3 => drop(bytes.drain(at..end)),
        4 => drop(bytes.splice(at..at, bytes[at..end].to_vec())),
        _ => bytes.truncate(at),
    }
}

/// Feeds a decoder mutations of a sound input. It must not panic, and what it accepts must encode
/// to the same bytes.
pub(super) fn fuzz(name: &str, sound: &[u8], round_trip: impl Fn(&[u8]) -> Option<Vec<u8>>) {
    assert_eq!(round_trip(sound).as_deref(), Some(sound), "{name}");
    for seed in 0..300 * rounds() as u64 {
        let (mut rng, mut bytes) = (ChaCha8Rng::seed_from_u64(seed), sound.to_vec());
        for _ in 0..rng.gen_range(1..3) {
            if !bytes.is_empty() {
                mutate(&mut bytes, &mut rng);
            }
        }
        assert!(
            round_trip(&bytes).is_none_or(|again| again == bytes),
            "{name}, seed {seed}"
        );
    }
}

macro_rules! fuzz_decoder {
    ($name:ident, $sound:expr) => {
        fuzz(stringify!($name), &$sound.to_bytes(), |bytes| {
            $name::from_bytes(bytes).ok().map(|value| value.to_bytes())
        })
    };
}

#[test]
fn decoders_never_panic_and_accept_only_what_they_would_write() {
    let mut operator = small_operator();
    let mut verifier = Verifier::new(&operator.trace[..], operator.service());
    verifier.run().unwrap();
    fuzz_decoder!(Checkpoint, verifier.checkpoint().unwrap());
    fuzz_decoder!(Genesis, operator.chain.charter().genesis());
    fuzz_decoder!(Release, PLAIN);
    fuzz_decoder!(VerifyingKey, PLAIN.circuits()[0].key);
    fuzz_decoder!(
        Amendment,
        operator
            .chain
            .sign_amendment(&key(GOVERNOR), Change::Upgrade(PLAIN.clone()))
    );
    fuzz_decoder!(Chain, operator.chain);
    let executed = operator.draft("transfer", &[1.into()]);
    fuzz_decoder!(SignedRequest, executed.request);
    fuzz_decoder!(Receipt, operator.receipt(&executed));
    let mut replay = Replay::open(&operator.trace[..], None).unwrap();
    while let Some(step) = replay.step().unwrap() {
        fuzz("entry", &step.entry.to_bytes(), |bytes| {
            let (entry, used) = Entry::parse(bytes).ok()??;
            Some([&entry.to_bytes(), &bytes[used..]].concat())
        });
    }
}

#[test]
fn no_mutation_of_evidence_convicts() {
    let mut start = audited_operator();
    start.hand_over();
    for evidence in [fork_evidence(&start), dropped_receipt_evidence(&start)] {
        let sound = evidence.to_bytes();
        fuzz("evidence", &sound, |bytes| {
            Evidence::from_bytes(bytes)
                .ok()?
                .check(start.service())
                .ok()
                .map(|_| sound.clone())
        });
    }
}

#[test]
fn no_mutation_of_a_trace_is_audited() {
    let operator = small_operator();
    fuzz("trace", &operator.trace, |bytes| {
        let verdict = Verifier::new(bytes, operator.service()).run().ok()?;
        (verdict.audited > 0 && verdict.reaches(None)).then(|| operator.trace.clone())
    });
}

#[test]
fn an_unknown_version_is_named() {
    let mut receipt = operator().call("transfer", &[]).to_bytes();
    receipt[0] = 2;
    assert!(
        Receipt::from_bytes(&receipt)
            .unwrap_err()
            .detail()
            .contains("version 2")
    );
    let mut genesis = operator().chain.charter().genesis().to_bytes();
    genesis[b"sumac/v".len()] = b'2';
    assert!(
        Genesis::from_bytes(&genesis)
            .unwrap_err()
            .detail()
            .contains("newer Sumac")
    );
}

#[test]
fn a_release_has_no_second_encoding() {
    let sound = PLAIN.to_bytes();
    let mut spaced = [&sound[..5], b" ", &sound[5..]].concat();
    spaced[4] += 1;
    let refusal = Release::from_bytes(&spaced).unwrap_err();
    assert!(refusal.detail().contains("canonical JSON"), "{refusal}");

    let twice = [PLAIN.circuits(), PLAIN.circuits()].concat();
    let refusal = Release::new(
        PLAIN.schema().clone(),
        PLAIN.suite(),
        PLAIN.key_origin(),
        twice,
    );
    assert!(refusal.unwrap_err().detail().contains("twice"));
}

#[test]
fn a_genesis_comes_first_and_only_there() {
    let (mut headless, mut repeated) = (audited_operator(), operator());
    headless.trace.drain(..repeated.trace.len());
    repeated.trace.extend_from_within(..);
    for (operator, entry) in [(headless, 0), (repeated, 1)] {
        let fault = fault(verify(&operator));
        assert_eq!(
            (fault.at.entry, fault.violation.rule()),
            (entry, Rule::Encoding)
        );
    }
}

#[test]
fn a_net_blinding_out_of_range_is_no_second_encoding() {
    let mut operator = super::audited_operator();
    // The close comes last, and ends with its blinding.
    let start = operator.trace.len() - 32;
    operator.trace[start] |= 0x80;
    let violation = super::fault(super::verify(&operator)).violation;
    assert_eq!(violation.rule(), crate::Rule::Encoding);
    assert!(violation.detail().contains("out of range"), "{violation}");
}
