//! Seeded updates, good and bad, against a plain map.

use std::collections::HashMap;

use rand::seq::IteratorRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::Error;
use sumac_client::registry::{
    Action, Change, Descriptor, Group, Groups, Reader, Unfit, Update, UpdateId,
};

use crate::site::{Running, Site, entry, http, key, manual, quick, soon};

const ENTRIES: usize = 40;
const HOLDERS: u8 = 3;

/// An entry as the plain map has it. A group is a threshold and its holders.
#[derive(Clone)]
struct Plain {
    head: Option<UpdateId>,
    values: Vec<Vec<u8>>,
    groups: [(u8, Vec<u8>); 2],
    changed: u64,
}

fn group(rng: &mut impl Rng) -> (u8, Vec<u8>) {
    let count = rng.gen_range(1..=HOLDERS);
    let holders = (1..=HOLDERS).choose_multiple(rng, count.into());
    (rng.gen_range(1..=count), holders)
}

fn groups([writers, keepers]: &[(u8, Vec<u8>); 2]) -> Groups {
    let of = |(threshold, holders): &(u8, Vec<u8>)| {
        Group::new(*threshold, holders.iter().map(|it| key(*it).public_key())).unwrap()
    };
    Groups::new(of(writers), of(keepers))
}

struct Model {
    rng: ChaCha8Rng,
    descriptors: Vec<Descriptor>,
    map: HashMap<usize, Plain>,
    open: u64,
}

impl Model {
    /// A random update, and whether the registry must admit it. If so, the map has taken it.
    fn draw(&mut self, site: &Site) -> (Update, bool) {
        let (rng, mut after, mut changes) = (&mut self.rng, Vec::new(), Vec::new());
        let (count, mut signers, mut is_good) = (rng.gen_range(1..=3), Vec::new(), true);
        let mut needs = Vec::new();
        for index in (0..ENTRIES).choose_multiple(rng, count) {
            let (mut plain, descriptor) = (self.map[&index].clone(), &self.descriptors[index]);
            let is_value = rng.gen_bool(0.8);
            let (threshold, holders) = plain.groups[usize::from(!is_value)].clone();
            let wanted = threshold - u8::from(rng.gen_bool(0.05));
            signers.extend(holders.iter().copied().choose_multiple(rng, wanted.into()));
            needs.push((threshold, holders));
            let action = if is_value {
                plain
                    .values
                    .push((0..rng.gen_range(0..=256)).map(|_| rng.r#gen()).collect());
                Action::Value(plain.values.last().unwrap().clone())
            } else {
                plain.groups = [group(rng), group(rng)];
                Action::Regroup(groups(&plain.groups))
            };
            let previous = plain.head.filter(|_| rng.gen_bool(0.95));
            is_good &=
                previous == plain.head && plain.changed < self.open && descriptor.floor < self.open;
            changes.push(Change::new(site.id, descriptor, previous, action));
            after.push((index, plain));
        }
        let is_approved = |(threshold, holders): &(u8, Vec<u8>)| {
            holders.iter().filter(|it| signers.contains(it)).count() >= usize::from(*threshold)
        };
        let expiry = self.open + 2 - rng.gen_range(0..=3).min(rng.gen_range(0..=3));
        is_good &= needs.iter().all(is_approved) && expiry >= self.open;
        let update = Update::new(expiry, changes).unwrap();
        let update = signers
            .iter()
            .fold(update, |it, who| it.approved_by(site.id, &key(*who)));
        for (index, plain) in after.into_iter().filter(|_| is_good) {
            let (head, changed) = (Some(update.id(site.id)), self.open);
            self.map.insert(
                index,
                Plain {
                    head,
                    changed,
                    ..plain
                },
            );
        }
        (update, is_good)
    }

    async fn compare(&self, running: &Running, index: usize, reader: &mut Reader) {
        soon(running.client.read(reader, u64::MAX)).await.unwrap();
        let plain = &self.map[&index];
        assert_eq!(
            (reader.head(), reader.values()),
            (plain.head, Some(&plain.values[..]))
        );
        assert_eq!(reader.changed(), plain.head.map(|_| plain.changed));
        assert_eq!(
            reader.groups().cloned(),
            plain.head.map(|_| groups(&plain.groups))
        );
        assert_eq!(reader.commit(), Some(self.open - 1));
    }
}

#[tokio::test]
async fn seeded_updates_agree_with_a_plain_map() {
    let (site, mut rng) = (Site::new(), ChaCha8Rng::seed_from_u64(1));
    let first = |_| Plain {
        head: None,
        values: Vec::new(),
        groups: [group(&mut rng), group(&mut rng)],
        changed: 0,
    };
    let plains: Vec<_> = (0..ENTRIES).map(first).collect();
    let named = |(index, plain): (usize, &Plain)| {
        Descriptor::named(index as u64 / 4, "", groups(&plain.groups))
    };
    let descriptors = plains.iter().enumerate().map(named).enumerate();
    let mut model = Model {
        descriptors: descriptors
            .map(|(index, it)| Descriptor::new(it.floor, [index as u8; 32], it.groups))
            .collect(),
        map: (0..).zip(plains).collect(),
        open: 1,
        rng,
    };
    // Half of the readers know only the entry's id.
    let reader = |(index, it): (usize, &Descriptor)| match index % 2 {
        0 => Reader::of(site.id, it).keeping_values(),
        _ => Reader::new(site.id, it.id(site.id)).keeping_values(),
    };
    let fresh: Vec<_> = model.descriptors.iter().enumerate().map(reader).collect();
    let (mut cached, mut counts) = (fresh.clone(), [0, 0]);
    for life in 0..2 {
        let running = site.start(manual()).await;
        running.set(&entry(format!("first of {life}")), 0).await;
        model.open += 1;
        for round in 0..15 {
            let (updates, expected): (Vec<_>, Vec<_>) = (0..16).map(|_| model.draw(&site)).unzip();
            let outcomes = running.client.put_all(&updates).await.unwrap();
            for (outcome, is_good) in outcomes.iter().zip(expected) {
                counts[usize::from(is_good)] += 1;
                match outcome {
                    Ok(promise) => assert_eq!((is_good, promise.commit()), (true, model.open)),
                    Err(error) => assert!(!is_good && matches!(error, Error::Unfit(_)), "{error}"),
                }
            }
            running.set(&entry(format!("{life} {round}")), 0).await;
            model.open += 1;
            for index in (0..ENTRIES).choose_multiple(&mut model.rng, 4) {
                model.compare(&running, index, &mut cached[index]).await;
            }
        }
        for (index, reader) in fresh.iter().enumerate() {
            model.compare(&running, index, &mut reader.clone()).await;
        }
        let audit = running.client.audit(|_, _| {}).await.unwrap();
        assert_eq!(
            (audit.commit, audit.updates),
            (model.open - 1, counts[1] + 16 * (life + 1))
        );
        running.server.shutdown().await.unwrap();
    }
    assert!(counts.iter().all(|count| *count > 100), "{counts:?}");
}

#[tokio::test]
async fn long_histories_come_in_pages_and_a_budget_stops_between_them() {
    let site = Site::new();
    let running = site.start(quick()).await;
    let (entries, mut head) = (Vec::from_iter((0..64).map(entry)), None);
    for byte in 0..16 {
        let change = |it| Change::new(site.id, it, head, Action::Value(vec![byte; 256]));
        let update = Update::new(99, entries.iter().map(change)).unwrap();
        let update = update.approved_by(site.id, &key(1));
        running.client.put(&update).await.unwrap();
        head = Some(update.id(site.id));
        while running.client.commit().await.unwrap() <= byte.into() {}
    }
    let mut reader = Reader::of(site.id, &entries[0]).keeping_values();
    running.client.read(&mut reader, 1).await.unwrap();
    assert!((1..16).contains(&reader.commit().unwrap()) && reader.heads().is_none());
    running.client.read(&mut reader, u64::MAX).await.unwrap();
    assert_eq!((reader.values().unwrap().len(), reader.head()), (16, head));
    assert_eq!(running.client.audit(|_, _| {}).await.unwrap().updates, 16);

    let mut early = entry("early");
    early.floor = 17;
    let update = running.next(&early, Action::Value(Vec::new()), 1).await;
    assert!(matches!(
        running.client.put(&update).await,
        Err(Error::Unfit(Unfit::Early))
    ));
    assert_eq!(running.values(&early).await, [[0]; 0]);

    let get = async |path: &str| http(running.server.address(), &format!("GET {path}"), b"").await;
    assert_eq!(get("/tile/0/000.p/17").await.1.len(), 17 * 32);
    assert_eq!(
        get("/tile/entries/000.p/3").await.1.len(),
        3 * (2 + 16 + 8 + 32)
    );
    assert_eq!(get("/tile/0/000.p/18").await.0, 404);
    let note = String::from_utf8(get("/checkpoint").await.1).unwrap();
    assert_eq!(note.lines().nth(1), Some("17"));
}
