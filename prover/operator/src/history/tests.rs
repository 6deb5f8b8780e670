//! History against a plain list. Under test a file holds 4 requests, and a filter 256.

use std::fs;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use sumac_kvstore::Disk;
use sumac_trace::ServiceId;
use tempfile::TempDir;

use super::*;
use crate::damage::{Findings, Remedy};
use crate::{Folder, HistoryChoice};

const SERVICE: ServiceId = ServiceId::from_bytes([1; 32]);
const KEEP: HistoryChoice = HistoryChoice::Keep(None);
const READERS: u8 = 40;

/// Two share each fingerprint, and the first two have that of a lost record.
fn reader(number: u8) -> Address {
    let mut bytes = [(number / 2).wrapping_mul(37); 20];
    bytes[19] = number;
    Address::from_bytes(bytes)
}

fn readers_of(seq: u64) -> Vec<u8> {
    let mut rng = StdRng::seed_from_u64(seq);
    let caller = rng.gen_range(0..READERS);
    let others = (1..rng.gen_range(1..4)).map(|step| (caller + step) % READERS);
    [caller].into_iter().chain(others).collect()
}

struct Site(TempDir);

impl Site {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    fn folder(&self) -> Folder {
        Folder::at(&Disk::real(), self.0.path())
    }

    fn open(&self, choice: HistoryChoice, pruned: u64, durable: u64) -> Result<Option<History>> {
        History::open(&self.folder(), SERVICE, choice, [pruned, pruned, durable])
    }

    /// Opens it, and adds what the journal holds.
    fn start(&self, choice: HistoryChoice, pruned: u64, durable: u64) -> History {
        let history = self.open(choice, pruned, durable).unwrap().unwrap();
        run_through(&history, durable);
        history
    }

    fn file(&self, first: u64) -> std::path::PathBuf {
        crate::segment::path(&self.folder().history(), first - 1)
    }

    fn damaged(&self, pruned: u64, durable: u64) -> Vec<(String, Remedy)> {
        let (folder, mut found) = (self.folder(), Findings::default());
        check(&folder, Some(SERVICE), pruned, || durable, &mut found).unwrap();
        check_filters(&folder, Some(SERVICE), &mut found).unwrap();
        let name = |path: &std::path::Path| {
            path.strip_prefix(self.0.path())
                .unwrap()
                .display()
                .to_string()
        };
        found
            .0
            .iter()
            .map(|it| (name(&it.path), it.remedy))
            .collect()
    }
}

fn run_through(history: &History, last: u64) {
    for seq in history.last() + 1..=last {
        let readers = readers_of(seq).into_iter();
        history.push(Record {
            disclosure: seq.to_be_bytes().into(),
            readers: readers.map(|it| reader(it).to_bytes().into()).collect(),
        });
        history.spill().unwrap();
    }
}

/// Pages to the end. Returns the `seq` of each record, and the ranges that are lost.
fn page(
    history: &History,
    number: u8,
    mut after: u64,
    limit: usize,
) -> (Vec<u64>, Vec<(u64, u64)>) {
    let (mut seqs, mut gaps) = (Vec::new(), Vec::new());
    while after < history.last() {
        let found = history.search(reader(number), after, limit).unwrap();
        assert!(found.records.len() <= limit);
        let seq =
            |record: &Arc<Record>| u64::from_be_bytes(record.disclosure[..].try_into().unwrap());
        seqs.extend(found.records.iter().map(seq));
        gaps.extend(
            found
                .gap
                .as_ref()
                .map(|gap| (found.through + 1, gap.through)),
        );
        let next = found.gap.map_or(found.through, |gap| gap.through);
        assert!(next > after, "the search gets no further");
        after = next;
    }
    (seqs, gaps)
}

fn model(number: u8, seqs: impl Iterator<Item = u64>) -> Vec<u64> {
    seqs.filter(|seq| readers_of(*seq).contains(&number))
        .collect()
}

fn flip(path: &std::path::Path, from_end: usize) {
    let mut bytes = fs::read(path).unwrap();
    let at = bytes.len() - from_end;
    bytes[at] ^= 1;
    fs::write(path, bytes).unwrap();
}

#[test]
fn every_reader_gets_just_its_own_through_restarts_and_changes_of_retention() {
    for seed in 0..3 {
        let (site, mut rng) = (Site::new(), StdRng::seed_from_u64(seed));
        let (mut pruned, mut durable) = (rng.gen_range(0..7), 7);
        let (mut start, mut keep) = (pruned, 0);
        for life in 0..6 {
            let new = (life > 1 && seed > 0).then(|| [0, 1, 300][rng.gen_range(0..3)]);
            let history = site.start(HistoryChoice::Keep(new), pruned, durable);
            keep = new.unwrap_or(keep);
            durable += rng.gen_range(0..250);
            run_through(&history, durable);
            if keep > 0 {
                start = start.max(floor(durable.saturating_sub(keep)));
            }
            for number in 0..8 {
                let (after, limit) = (
                    rng.gen_range(0..=durable) * (number % 2) as u64,
                    rng.gen_range(1..9),
                );
                let expected = model(number, start.max(after) + 1..=durable);
                assert_eq!(page(&history, number, after, limit), (expected, Vec::new()));
            }
            assert_eq!(history.search(reader(0), 0, 1).unwrap().kept_after, start);
            let closed = rng.gen_range(pruned..=durable);
            history.secure(pruned, closed).unwrap();
            pruned = closed;
            assert_eq!(site.damaged(pruned, durable), []);
            let held = crate::segment::list(&Disk::real(), &site.folder().history()).unwrap();
            assert!(held.iter().all(|after| *after >= start), "{held:?}");
        }
    }
}

#[test]
fn a_filter_spares_most_files_and_damage_to_it_hides_nothing() {
    let site = Site::new();
    let history = site.start(KEEP, 0, 520);
    let (files, stranger) = (&history.files, record::fingerprint_of(&[0xa7; 20]));
    assert!(
        filter::Filter::covering(files, 0)
            .candidates(stranger)
            .count_ones()
            < 8
    );

    let [first, second] = [0, 256].map(|after| filter::Filter::covering(files, after).path());
    fs::copy(&second, &first).unwrap();
    flip(&second, 9);
    for number in 0..READERS {
        assert_eq!(page(&history, number, 0, 1000).0, model(number, 1..=520));
    }
    let remedies = site.damaged(520, 520).into_iter().map(|(_, remedy)| remedy);
    assert_eq!(Vec::from_iter(remedies), [Remedy::Restart; 2]);
    site.start(KEEP, 520, 520);
    assert_eq!(site.damaged(520, 520), []);
}

#[test]
fn a_damaged_file_is_a_gap_that_is_named_and_never_passed_in_silence() {
    let site = Site::new();
    let history = site.start(KEEP, 0, 14);
    history.secure(0, 14).unwrap();
    fs::write(site.file(5), "rot").unwrap();
    let number = readers_of(6)[0];
    let rest = model(number, (1..=4).chain(9..=14));
    assert_eq!(page(&history, number, 0, 9), (rest, vec![(5, 8)]));
    let expected = ("history/0000000000005".to_owned(), Remedy::Replace);
    assert_eq!(site.damaged(14, 14), [expected]);
}

#[test]
fn the_journal_is_pruned_only_for_records_that_read_back() {
    let site = Site::new();
    let history = site.start(KEEP, 0, 9);
    flip(&site.file(5), 9);
    assert!(history.secure(0, 9).is_err());
    // The journal still has them, so the next start writes the file again.
    site.start(KEEP, 0, 9).secure(0, 9).unwrap();
}

#[test]
fn a_damaged_last_file_stops_the_start_until_it_is_replaced_or_given_up() {
    let site = Site::new();
    site.start(KEEP, 0, 6).secure(0, 6).unwrap();
    flip(&site.file(5), 9);
    let error = site.open(KEEP, 6, 7).err().unwrap().to_string();
    assert!(
        error.contains("0000000000005") && error.contains("5 to 6"),
        "{error}"
    );

    fs::remove_file(site.file(5)).unwrap();
    for durable in [7, 300] {
        let history = site.start(KEEP, 6, durable);
        history.secure(6, durable).unwrap();
        let rest = model(3, (1..=4).chain(7..=durable));
        assert_eq!(page(&history, 3, 0, 9), (rest, vec![(5, 6)]));
    }
}

#[test]
fn history_is_remembered_even_without_its_mark_until_it_is_erased() {
    let (site, remembered) = (Site::new(), HistoryChoice::Remembered);
    assert!(site.open(remembered, 2, 2).unwrap().is_none());
    site.start(KEEP, 2, 300).secure(2, 300).unwrap();
    fs::remove_file(site.folder().history_retention()).unwrap();
    assert_eq!(
        site.damaged(300, 300),
        [("history.kept".into(), Remedy::Restart)]
    );
    let history = site.start(remembered, 300, 300);
    assert_eq!(page(&history, 1, 0, 9).0, model(1, 3..=300));

    fs::write(site.file(301).with_extension("tmp"), "unfinished").unwrap();
    assert!(site.open(HistoryChoice::Erase, 300, 300).unwrap().is_none());
    assert!(site.open(remembered, 300, 300).unwrap().is_none());
    for folder in [site.folder().history(), site.folder().history_filters()] {
        assert_eq!(fs::read_dir(folder).unwrap().count(), 0);
    }
}

#[test]
fn no_changed_byte_of_a_file_gives_another_record() {
    let site = Site::new();
    let history = site.start(KEEP, 0, 4);
    let (path, number) = (site.file(1), readers_of(4)[0]);
    for from_end in 1..=path.metadata().unwrap().len() as usize {
        flip(&path, from_end);
        let (seqs, gaps) = page(&history, number, 0, 9);
        assert!(seqs == model(number, 1..=4) || gaps == [(1, 4)]);
        assert_eq!(site.damaged(4, 4).len(), 1);
        flip(&path, from_end);
    }
}
