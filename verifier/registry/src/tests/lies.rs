//! For each rule, registries that break it. Each is refused by that rule, and gets through once the
//! rule is taken out.

use std::collections::HashSet;

use super::stand_in::{ANN, BOB, Fake, LOG, NOW, entry, id, key, note_key, policy, signed, value};
use super::without;
use crate::internal::{Ask, Checkpoint, Leaf, Page, Path, open_checkpoint, side};
use crate::{
    Action, Breach, Change, Descriptor, EntryId, Evidence, Group, Groups, Reader, Rule, Update,
    UpdateId,
};

struct Lie {
    name: &'static str,
    rule: Rule,
    /// The rule that its evidence shows to be broken, if it leaves any.
    shown: Option<Rule>,
    /// Builds the registry, and has its victim check it.
    tell: fn(&mut Fake) -> Result<(), Breach>,
}

fn lie(name: &'static str, rule: Rule, tell: fn(&mut Fake) -> Result<(), Breach>) -> Lie {
    Lie {
        name,
        rule,
        shown: None,
        tell,
    }
}

fn provable(name: &'static str, rule: Rule, tell: fn(&mut Fake) -> Result<(), Breach>) -> Lie {
    Lie {
        shown: Some(rule),
        ..lie(name, rule, tell)
    }
}

fn read(fake: &Fake) -> Result<(), Breach> {
    fake.read(&entry("a")).map(drop)
}

/// Ann's entry has had the value 1, and then gets `action` under these approvals.
fn then(fake: &mut Fake, action: Action, signers: &[u8]) -> Result<(), Breach> {
    fake.put(&entry("a"), 1);
    fake.commit([signed([fake.next(&entry("a"), action)], signers)]);
    read(fake)
}

fn recall(term: u64, writer: u8) -> Action {
    let (writers, keepers) = (
        key(writer).public_key().into(),
        key(ANN).public_key().into(),
    );
    let groups = Groups { writers, keepers };
    Action::Recall { term, groups }
}

/// An update of the entries `a` and `b`, which both exist.
fn swap(fake: &mut Fake) -> Update {
    for name in ["a", "b"] {
        fake.put(&entry(name), 1);
    }
    signed(
        ["a", "b"].map(|name| fake.next(&entry(name), value(2))),
        &[ANN],
    )
}

pub(super) fn evidence() -> Vec<Evidence> {
    let breaches = all()
        .into_iter()
        .map(|lie| (lie.tell)(&mut Fake::new()).unwrap_err());
    breaches
        .filter_map(|breach| breach.evidence().cloned())
        .collect()
}

fn all() -> Vec<Lie> {
    [checkpoints, paths, chains, approvals, wholes]
        .iter()
        .flat_map(|group| group())
        .collect()
}

fn checkpoints() -> Vec<Lie> {
    vec![
        lie(
            "a second log, which one witness has cosigned",
            Rule::Signed,
            |fake| {
                fake.cosigners.truncate(1);
                read(fake)
            },
        ),
        lie("one witness, twice", Rule::Signed, |fake| {
            fake.cosigners = vec![(2, NOW), (2, NOW - 1)];
            read(fake)
        }),
        lie("cosignatures of another checkpoint", Rule::Signed, |fake| {
            let earlier = fake.note();
            fake.noise();
            fake.cosigners.clear();
            let note = fake.note() + earlier.splitn(6, '\n').last().unwrap();
            open_checkpoint(&policy(), &note, NOW).map(drop)
        }),
        lie(
            "a checkpoint that the log did not sign",
            Rule::Signed,
            |fake| {
                let (note, log) = (fake.note(), fake.log());
                let forged = Checkpoint::sign(&note_key(LOG), &key(BOB), 2, log.root(0..2));
                let note = forged.note(&note_key(LOG)) + note.splitn(6, '\n').last().unwrap();
                open_checkpoint(&policy(), &note, NOW).map(drop)
            },
        ),
        provable("two checkpoints of one size", Rule::Signed, |fake| {
            fake.page_size = 1;
            fake.noise();
            let (mut other, mut reader) = (fake.clone(), Reader::of(id(), &entry("a")));
            fake.put(&entry("a"), 1);
            other.put(&entry("a"), 2);
            let checkpoint = open_checkpoint(&policy(), &fake.note(), NOW)?;
            reader.read(
                &policy(),
                &checkpoint,
                &fake.page(reader.entry(), reader.ask(&policy())),
            )?;
            other.serve(&policy(), &mut reader)
        }),
        lie("an old view", Rule::Fresh, |fake| {
            fake.cosigners = vec![(2, NOW), (3, NOW - 601), (4, NOW - 601)];
            read(fake)
        }),
        lie(
            "a view that will look recent for ever",
            Rule::Fresh,
            |fake| {
                fake.cosigners = vec![(2, NOW), (3, u64::MAX), (4, NOW + 61)];
                read(fake)
            },
        ),
        lie("a log that shrinks", Rule::Fresh, |fake| {
            fake.page_size = 1;
            fake.put(&entry("a"), 1);
            let (older, mut reader) = (fake.clone(), Reader::of(id(), &entry("a")));
            fake.put(&entry("a"), 2);
            let checkpoint = open_checkpoint(&policy(), &fake.note(), NOW)?;
            reader.read(
                &policy(),
                &checkpoint,
                &fake.page(reader.entry(), reader.ask(&policy())),
            )?;
            older.serve(&policy(), &mut reader)
        }),
    ]
}

fn paths() -> Vec<Lie> {
    /// The entry has a value in commit 2 alone.
    fn flash(fake: &mut Fake) {
        fake.put(&entry("a"), 66);
        fake.commit([]).remove(&entry("a").id(id()));
    }
    vec![
        lie(
            "a value shown briefly, and left out of the page",
            Rule::Complete,
            |fake| {
                flash(fake);
                fake.forge = |page: &mut Page| {
                    page.steps[2].diff.end = None;
                    page.steps[1] = page.steps[2].clone();
                };
                read(fake)
            },
        ),
        lie(
            "a first reading that starts after that value",
            Rule::Complete,
            |fake| {
                flash(fake);
                let (mut reader, late) = (Reader::of(id(), &entry("a")), Ask::First(Some(3)));
                let checkpoint = open_checkpoint(&policy(), &fake.note(), NOW)?;
                reader
                    .read(&policy(), &checkpoint, &fake.page(reader.entry(), late))
                    .map(drop)
            },
        ),
        lie("a start at another entry's floor", Rule::Complete, |fake| {
            flash(fake);
            fake.forge = |page| {
                let late = Descriptor {
                    floor: 3,
                    ..entry("a")
                };
                page.start.as_mut().unwrap().descriptor = Some(late);
            };
            let (mut reader, late) = (Reader::new(id(), entry("a").id(id())), Ask::First(Some(3)));
            let checkpoint = open_checkpoint(&policy(), &fake.note(), NOW)?;
            reader
                .read(&policy(), &checkpoint, &fake.page(reader.entry(), late))
                .map(drop)
        }),
        lie(
            "absence, by a node that poses as a leaf",
            Rule::Complete,
            |fake| {
                fake.put(&entry("a"), 1);
                fake.forge = |page| {
                    let mut path = Path::default().with(&page.steps[0].diff);
                    let (own, other) = (path.end.unwrap().hash(), path.siblings.pop().unwrap());
                    let mut halves = [own, other].map(|hash| hash.to_bytes());
                    halves.rotate_left(side(entry("a").id(id()), path.siblings.len()));
                    path.end = Some(Leaf {
                        entry: EntryId::from_bytes(halves[0]),
                        update: UpdateId::from_bytes(halves[1]),
                    });
                    page.steps[0].diff = path.since(&Path::default());
                };
                fake.spot(entry("a").id(id()), 2)
                    .map(|spot| assert_eq!(spot.head(), None))
            },
        ),
        lie("pages that come no nearer", Rule::Complete, |fake| {
            let mut reader = fake.read(&entry("a"))?;
            fake.noise();
            fake.page_size = 0;
            let checkpoint = open_checkpoint(&policy(), &fake.note(), NOW)?;
            let page = fake.page(reader.entry(), reader.ask(&policy()));
            reader.read(&policy(), &checkpoint, &page).map(drop)
        }),
    ]
}

fn chains() -> Vec<Lie> {
    vec![
        provable("a rollback to an earlier update", Rule::Chained, |fake| {
            let first = fake.put(&entry("a"), 1);
            fake.put(&entry("a"), 2);
            fake.commit([first]);
            read(fake)
        }),
        provable("two updates after the same one", Rule::Chained, |fake| {
            fake.put(&entry("a"), 1);
            let rival = signed([fake.next(&entry("a"), value(3))], &[ANN]);
            fake.put(&entry("a"), 2);
            fake.commit([rival]);
            read(fake)
        }),
        provable("a removal", Rule::Chained, |fake| {
            fake.put(&entry("a"), 1);
            fake.commit([]).remove(&entry("a").id(id()));
            read(fake)
        }),
        lie("a change with no update", Rule::Chained, |fake| {
            fake.put(&entry("a"), 1);
            fake.put(&entry("a"), 2);
            fake.commits[3].1.clear();
            read(fake)
        }),
        provable(
            "an entry that is there at its floor",
            Rule::Chained,
            |fake| {
                fake.commits.truncate(1);
                fake.put(&entry("a"), 1);
                fake.forge = |page| page.start.as_mut().unwrap().descriptor = Some(entry("a"));
                read(fake)
            },
        ),
        provable(
            "an entry that is made at its floor",
            Rule::Chained,
            |fake| {
                fake.commits.truncate(1);
                fake.put(&entry("a"), 1);
                fake.serve(&policy(), &mut Reader::new(id(), entry("a").id(id())))
            },
        ),
        lie(
            "a leap that leaves out the last update",
            Rule::Chained,
            |fake| {
                (1..=2).for_each(|byte| _ = fake.put(&entry("a"), byte));
                fake.forge = |page| _ = page.start.as_mut().unwrap().updates.pop();
                fake.serve(
                    &policy().replayed().unwrap(),
                    &mut Reader::of(id(), &entry("a")),
                )
            },
        ),
        lie(
            "a leap that leaves out an update in between",
            Rule::Chained,
            |fake| {
                (1..=3).for_each(|byte| _ = fake.put(&entry("a"), byte));
                fake.forge = |page| _ = page.start.as_mut().unwrap().updates.remove(1);
                fake.serve(
                    &policy().replayed().unwrap(),
                    &mut Reader::of(id(), &entry("a")),
                )
            },
        ),
        lie(
            "two changes in one commit, to a replay",
            Rule::Chained,
            |fake| {
                let both = [fake.put(&entry("a"), 1), fake.put(&entry("a"), 2)];
                fake.commits.truncate(2);
                fake.commit(both);
                fake.audit().map(drop)
            },
        ),
    ]
}

fn approvals() -> Vec<Lie> {
    fn forged(fake: &mut Fake) {
        let mut bytes = signed([fake.next(&entry("a"), value(1))], &[ANN]).to_bytes();
        *bytes.iter_mut().nth_back(40).unwrap() ^= 1;
        fake.commit([Update::from_bytes(&bytes).unwrap()]);
    }
    vec![
        lie("a stranger's value", Rule::Approved, |fake| {
            then(fake, value(2), &[BOB])
        }),
        lie("a forged signature", Rule::Approved, |fake| {
            forged(fake);
            read(fake)
        }),
        lie("a forged signature, in a leap", Rule::Approved, |fake| {
            forged(fake);
            fake.serve(
                &policy().replayed().unwrap(),
                &mut Reader::of(id(), &entry("a")),
            )
        }),
        lie("a forged signature, to a replay", Rule::Approved, |fake| {
            forged(fake);
            fake.audit().map(drop)
        }),
        lie("an approval for another registry", Rule::Approved, |fake| {
            let update = Update::new(9, [fake.next(&entry("a"), value(1))]).unwrap();
            fake.commit([update.approved_by(note_key(2).registry(), &key(ANN))]);
            read(fake)
        }),
        lie("one signer of two", Rule::Approved, |fake| {
            let both = Group::new(2, [ANN, BOB].map(|it| key(it).public_key())).unwrap();
            then(fake, Action::Regroup(both.into()), &[ANN]).unwrap();
            fake.put(&entry("a"), 2);
            read(fake)
        }),
        lie(
            "a writer who replaces the keepers",
            Rule::Approved,
            |fake| {
                then(fake, recall(1, BOB), &[ANN]).unwrap();
                let coup = Action::Regroup(key(BOB).public_key().into());
                fake.commit([signed([fake.next(&entry("a"), coup)], &[BOB])]);
                read(fake)
            },
        ),
        lie("an earlier recall, played again", Rule::Approved, |fake| {
            then(fake, recall(1, BOB), &[ANN]).unwrap();
            let old = fake.commits[3].1[0].clone();
            fake.commit([signed([fake.next(&entry("a"), recall(2, ANN))], &[ANN])]);
            fake.commit([old.following(entry("a").id(id()), fake.head(&entry("a")))]);
            read(fake)
        }),
        provable("an update past its expiry", Rule::Approved, |fake| {
            let update = Update::new(1, [fake.next(&entry("a"), value(1))]).unwrap();
            fake.commit([update.approved_by(id(), &key(ANN))]);
            read(fake)
        }),
    ]
}

fn wholes() -> Vec<Lie> {
    fn half(fake: &mut Fake) -> Update {
        let (update, kept) = (swap(fake), fake.head(&entry("b")).unwrap());
        fake.commit([update.clone()])
            .insert(entry("b").id(id()), kept);
        update
    }
    vec![
        provable("half of an update", Rule::Atomic, |fake| {
            half(fake);
            read(fake)
        }),
        provable("its halves in two commits", Rule::Atomic, |fake| {
            let update = half(fake);
            fake.commit([update]);
            fake.read(&entry("b")).map(drop)
        }),
        provable(
            "an update over another of its entries' changes",
            Rule::Atomic,
            |fake| {
                let update = swap(fake);
                fake.put(&entry("b"), 9);
                fake.commit([update]);
                read(fake)
            },
        ),
        lie(
            "half of an update, with no path for the rest",
            Rule::Atomic,
            |fake| {
                half(fake);
                fake.forge = |page| page.steps[3].landed.as_mut().unwrap().others.clear();
                read(fake)
            },
        ),
        lie(
            "half of an update, with a made-up path for the rest",
            Rule::Atomic,
            |fake| {
                half(fake);
                fake.forge = |page| {
                    let landed = page.steps[3].landed.as_mut().unwrap();
                    let (entry, update) = (entry("b").id(id()), landed.update.id(id()));
                    landed.others[0][1].end = Some(Some(Leaf { entry, update }));
                };
                read(fake)
            },
        ),
        lie("half of an update, to a replay", Rule::Atomic, |fake| {
            half(fake);
            fake.audit().map(drop)
        }),
        provable("a dropped update", Rule::Promised, |fake| {
            let update = signed([Change::new(id(), &entry("a"), None, value(1))], &[ANN]);
            fake.noise();
            fake.confirm(&update, 2)
        }),
        provable(
            "an update in a later commit than was promised",
            Rule::Promised,
            |fake| {
                fake.noise();
                let update = fake.put(&entry("a"), 1);
                fake.confirm(&update, 2)
            },
        ),
        provable("a promise that is half kept", Rule::Promised, |fake| {
            let update = half(fake);
            fake.confirm(&update, 4)
        }),
    ]
}

#[test]
fn each_lie_is_refused_by_its_rule_and_by_no_other() {
    for Lie {
        name,
        rule,
        shown,
        tell,
    } in all()
    {
        let breach = tell(&mut Fake::new()).expect_err(name);
        assert_eq!(breach.rule(), rule, "{name}: {breach}");
        let evidence = breach
            .evidence()
            .map(|it| Evidence::from_bytes(&it.to_bytes()).unwrap());
        let convicted = evidence.map(|evidence| evidence.check(&policy()).unwrap().rule);
        assert_eq!(convicted, shown, "{name}");
        let outcome = without(rule, || tell(&mut Fake::new()));
        assert_eq!(outcome, Ok(()), "{name} is refused twice");
    }
}

#[test]
fn every_rule_has_a_lie_and_its_row_in_the_manual() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../../docs/registry-protocol.md"
    );
    let manual = std::fs::read_to_string(path).unwrap();
    let rules = all()
        .into_iter()
        .map(|lie| format!("| {} | {} |", lie.rule, lie.rule.text()));
    let rows: HashSet<_> = rules.collect();
    assert_eq!(rows.len(), 7);
    for row in rows {
        assert!(manual.contains(&row), "the manual lacks: {row}");
    }
}

#[test]
fn a_longer_fork_is_shown_by_one_path() {
    let mut shown = Fake::new();
    let mut other = shown.clone();
    shown.put(&entry("a"), 1);
    (2..6).for_each(|byte| _ = other.put(&entry("a"), byte));
    let mut reader = shown.read(&entry("a")).unwrap();
    let before = reader.clone();
    assert_eq!(
        other.serve(&policy(), &mut reader).unwrap_err().rule(),
        Rule::Complete
    );
    assert_eq!(reader, before);

    let earlier = reader.checkpoint().unwrap();
    let spot = |fake: &Fake| fake.spot(reader.entry(), earlier.commit()).unwrap();
    let evidence = spot(&other).fork(&policy(), earlier).unwrap();
    assert_eq!(evidence.check(&policy()).unwrap().rule, Rule::Signed);
    shown.noise();
    assert_eq!(spot(&shown).fork(&policy(), earlier), None);
}
