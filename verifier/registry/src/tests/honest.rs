//! What an honest registry's readers find, and that nothing frames it.

use super::stand_in::{ANN, BOB, Fake, LOG, NOW, entry, id, key, policy, signed, value};
use crate::evidence::{Charge, Evidence, Move};
use crate::internal::{Ask, Page, Path, open_checkpoint};
use crate::log::Span;
use crate::{Action, Descriptor, Groups, Policy, Promise, Reader, Update};

/// Entry `a` has the values 1, 2 and 3, the second together with `b`, and then Bob writes it.
pub(super) fn story() -> Fake {
    let mut fake = Fake::new();
    fake.noise();
    fake.put(&entry("a"), 1);
    fake.noise();
    fake.commit([signed(
        ["a", "b"].map(|it| fake.next(&entry(it), value(2))),
        &[ANN],
    )]);
    let (writers, keepers) = (key(BOB).public_key().into(), key(ANN).public_key().into());
    let recall = Action::Recall {
        term: 5,
        groups: Groups { writers, keepers },
    };
    // It is signed as if it made the entry.
    let recall = signed(
        [crate::Change::new(id(), &entry("a"), None, recall)],
        &[ANN],
    );
    fake.commit([recall.following(entry("a").id(id()), fake.head(&entry("a")))]);
    fake.commit([signed([fake.next(&entry("a"), value(3))], &[BOB])]);
    fake.noise();
    fake
}

#[test]
fn pages_of_any_size_and_leaps_give_the_same_history() {
    let mut fake = story();
    for (size, policy) in [1, 2, 3, 99]
        .into_iter()
        .flat_map(|size| [(size, policy()), (size, policy().replayed().unwrap())])
    {
        fake.page_size = size;
        let new = || Reader::of(id(), &entry("a")).keeping_values();
        let mut reader = new();
        let checkpoint = open_checkpoint(&policy, &fake.note(), NOW).unwrap();
        while !reader.is_current() {
            let page = fake.page(reader.entry(), reader.ask(&policy));
            reader.read(&policy, &checkpoint, &page).unwrap();
            reader = new().resume(&policy, &reader.to_bytes()).unwrap();
        }
        assert_eq!(reader.values().unwrap(), [[1], [2], [3]]);
        assert_eq!(
            (reader.commit(), reader.head()),
            (Some(8), fake.head(&entry("a")))
        );
        assert_eq!(reader.changed(), (!policy.is_replayed).then_some(7));
        assert_eq!(
            reader.groups().unwrap().writers.keys(),
            [key(BOB).public_key()]
        );
    }
    assert_eq!(fake.audit().unwrap().counts(), (22, 8));
}

#[test]
fn absence_is_proven_from_the_floor_or_from_commit_0() {
    let fake = story();
    for mut reader in [
        Reader::of(id(), &entry("c")),
        Reader::new(id(), entry("c").id(id())),
    ] {
        fake.serve(&policy(), &mut reader).unwrap();
        assert_eq!(
            (reader.commit(), reader.head(), reader.value()),
            (Some(8), None, None)
        );
    }
}

#[test]
fn a_cache_serves_only_a_reader_that_would_have_proven_no_more() {
    let (fake, leaping) = (story(), policy().replayed().unwrap());
    let mut reader = Reader::of(id(), &entry("a"));
    fake.serve(&leaping, &mut reader).unwrap();
    assert_eq!((reader.value(), reader.values()), (Some(&[3][..]), None));
    let refusal = |new: Reader, policy: &Policy| {
        new.resume(policy, &reader.to_bytes())
            .unwrap_err()
            .to_string()
    };
    let new = |name| Reader::of(id(), &entry(name));
    assert!(refusal(new("a"), &policy()).contains("replaying witnesses"));
    assert!(refusal(new("b"), &leaping).contains("another entry"));
    assert!(refusal(new("a").keeping_values(), &leaping).contains("last value"));
}

#[test]
fn no_charge_that_is_made_of_an_honest_registrys_words_holds() {
    let fake = story();
    let (log, checkpoint) = (
        fake.log(),
        open_checkpoint(&policy(), &fake.note(), NOW).unwrap(),
    );
    let span = Span {
        edge: log.edge(0),
        roots: (0..log.size()).map(|commit| log.commit(commit)).collect(),
        rest: Vec::new(),
    };
    let entries = ["a", "b", "c"].map(entry);
    let path = |it: &Descriptor, commit| {
        let page = Page::from_bytes(&fake.page(it.id(id()), Ask::Spot(Some(commit)))).unwrap();
        Path::default().with(&page.steps[0].diff)
    };
    let updates: Vec<(u64, &Update)> = (0..)
        .zip(&fake.commits)
        .flat_map(|(commit, (_, updates))| updates.iter().map(move |it| (commit, it)))
        .collect();
    for commit in 1..log.size() {
        let moves = entries.each_ref().map(|it| Move {
            entry: it.id(id()),
            before: path(it, commit - 1),
            after: path(it, commit),
        });
        let mut charges = vec![Charge::Fork(checkpoint)];
        for (descriptor, one) in entries.iter().zip(&moves) {
            let high = Descriptor {
                floor: 99,
                ..descriptor.clone()
            };
            let floors = [None, Some(descriptor.clone()), Some(high)];
            charges.extend(floors.map(|it| Charge::Early(one.entry, it, one.after.clone())));
            charges.push(Charge::Removed(one.clone()));
            for (landed, update) in &updates {
                let promise = Promise::sign(id(), &key(LOG), update.id(id()), *landed);
                charges.push(Charge::Dropped(
                    promise,
                    (*update).clone(),
                    one.entry,
                    one.after.clone(),
                ));
                let pairs = moves
                    .iter()
                    .map(|other| [one.clone(), other.clone()].into());
                charges.extend(pairs.map(|pair| Charge::Misapplied((*update).clone(), pair)));
            }
        }
        for charge in charges {
            let evidence = Evidence {
                checkpoint,
                span: span.clone(),
                commit,
                charge,
            };
            assert!(evidence.check(&policy()).is_err(), "{evidence:?}");
        }
    }
}
