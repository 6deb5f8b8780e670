//! No changed byte makes a decoder panic, or gets something else accepted.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::honest::story;
use super::lies;
use super::stand_in::{LOG, NOW, entry, id, key, note_key, policy};
use crate::internal::{Page, Replay, open_checkpoint};
use crate::{Evidence, Policy, Promise, Reader, Update};

fn mutants(bytes: &[u8], count: usize) -> impl Iterator<Item = Vec<u8>> {
    let mut rng = ChaCha8Rng::seed_from_u64(bytes.len() as u64);
    let mutate = move |_| {
        let (mut bytes, at) = (bytes.to_vec(), rng.gen_range(0..bytes.len()));
        match rng.gen_range(0..6) {
            0 => bytes.truncate(at),
            1 => bytes.insert(at, rng.r#gen()),
            2 => _ = bytes.remove(at),
            3 => bytes[at..].iter_mut().take(8).for_each(|byte| *byte = 0xff),
            _ => bytes[at] ^= 1 << rng.gen_range(0..8),
        }
        bytes
    };
    (0..count)
        .map(mutate)
        .filter(move |changed| changed != bytes)
}

#[test]
fn a_changed_page_is_refused_or_proves_the_same_and_frames_nobody() {
    let fake = story();
    for policy in [policy(), policy().replayed().unwrap()] {
        let checkpoint = open_checkpoint(&policy, &fake.note(), NOW).unwrap();
        let new = Reader::of(id(), &entry("a")).keeping_values();
        let (page, mut honest) = (fake.page(new.entry(), new.ask(&policy)), new.clone());
        honest.read(&policy, &checkpoint, &page).unwrap();
        for changed in mutants(&page, 2500) {
            if let Ok(decoded) = Page::from_bytes(&changed) {
                assert_eq!(decoded.to_bytes(), changed);
            }
            let mut reader = new.clone();
            match reader.read(&policy, &checkpoint, &changed) {
                Ok(_) => assert_eq!(reader, honest),
                Err(breach) => assert_eq!((breach.evidence(), &reader), (None, &new)),
            }
        }
    }
}

#[test]
fn a_changed_update_promise_or_cache_is_refused() {
    let fake = story();
    for (commit, (_, updates)) in (0..).zip(&fake.commits).skip(3).take(4) {
        let update = &updates[0];
        let promise = Promise::sign(id(), &key(LOG), update.id(id()), commit);
        for changed in mutants(&promise.to_bytes(), 100) {
            assert!(!Promise::from_bytes(&changed).is_ok_and(|it| it.is_signed(&policy())));
        }
        for changed in mutants(&update.to_bytes(), 300) {
            _ = Replay::new(id()).take(&changed);
            let Ok(other) = Update::from_bytes(&changed) else {
                continue;
            };
            assert_eq!(other.to_bytes(), changed);
            // What is not signed may change: a descriptor, and what a recall follows.
            let is_same = other.id(id()) == update.id(id()) || update.changes()[0].is_recall();
            assert!(is_same || !Update::are_signed(id(), [&other]));
        }
    }
    for changed in mutants(&fake.read(&entry("a")).unwrap().to_bytes(), 1000) {
        assert!(
            Reader::of(id(), &entry("a"))
                .resume(&policy(), &changed)
                .is_err()
        );
    }
}

#[test]
fn changed_evidence_shows_nothing_else() {
    for evidence in lies::evidence() {
        let (policy, bytes) = (policy(), evidence.to_bytes());
        let shown = evidence.check(&policy);
        for changed in mutants(&bytes, 150) {
            let found = Evidence::from_bytes(&changed).and_then(|it| it.check(&policy));
            assert!(found.is_err() || found == shown);
        }
    }
}

#[test]
fn a_changed_note_or_policy_is_refused_or_is_of_the_same_log() {
    let (note, policy) = (story().note(), policy());
    let honest = open_checkpoint(&policy, &note, NOW);
    for changed in mutants(note.as_bytes(), 800) {
        let found = open_checkpoint(&policy, &String::from_utf8_lossy(&changed), NOW);
        assert!(found.is_err() || found == honest);
    }
    let text = format!(
        "log {}\nwitness a {}\ngroup g all a\nquorum g\n",
        note_key(LOG),
        note_key(2)
    );
    for changed in mutants(text.as_bytes(), 2000) {
        if let Ok(other) = String::from_utf8_lossy(&changed).parse::<Policy>() {
            assert!(other.registry() == id() && !other.is_met(|_| false));
        }
    }
}
