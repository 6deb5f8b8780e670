//! Disks and settings that are not as the last run left them (clause O17).

use sumac_doram::Cipher;
use sumac_kvstore::{Disk, put_frame};

use super::model::{Reply, get, put};
use super::trio::{Files, Trio, tiny};
use crate::Error;
use crate::fault::Fault;
use crate::generations::Generations;

/// What may be wrong with a party's disk.
#[derive(Clone, Copy, Debug)]
enum Harm {
    Empty,
    /// A copy from an earlier run.
    Stale,
    /// A copy of the next party's.
    OfNextParty,
    TableMissing,
    TableChanged,
    CacheChanged,
    /// The last two batches are gone.
    JournalCut,
}

const HARMS: [Harm; 7] = [
    Harm::Empty,
    Harm::Stale,
    Harm::OfNextParty,
    Harm::TableMissing,
    Harm::TableChanged,
    Harm::CacheChanged,
    Harm::JournalCut,
];

/// A vault's disks at two times. Label 0 was filled with 1, and then with 4.
struct History {
    early: [Files; 3],
    last: [Files; 3],
}

fn vault(seed: u64) -> Trio {
    Trio::new(seed, tiny(56))
}

fn all_files(trio: &Trio) -> [Files; 3] {
    [0, 1, 2].map(|party| trio.files(party))
}

fn file<'a>(files: &'a mut Files, prefix: &str) -> &'a mut Vec<u8> {
    let mut named = files.iter_mut().filter(|it| it.0.starts_with(prefix));
    named.next().unwrap().1
}

impl History {
    fn new() -> Self {
        let mut trio = vault(1);
        trio.replies(&[put(0, 1)]);
        let early = all_files(&trio);
        trio.replies(&[put(0, 3), put(0, 4)]);
        let last = all_files(&trio);
        Self { early, last }
    }

    fn harmed(&self, harm: Harm, parties: &[usize]) -> Trio {
        let mut trio = vault(2);
        for party in 0..3 {
            let mut files = self.last[party].clone();
            match harm {
                _ if !parties.contains(&party) => {}
                Harm::Empty => files.clear(),
                Harm::Stale => files = self.early[party].clone(),
                Harm::OfNextParty => files = self.last[(party + 1) % 3].clone(),
                Harm::TableMissing => files.retain(|name, _| !name.starts_with("table")),
                Harm::TableChanged => file(&mut files, "table")[5000] ^= 1,
                Harm::CacheChanged => file(&mut files, "generation")[500] ^= 1,
                Harm::JournalCut => {
                    let generation = file(&mut files, "generation");
                    generation.truncate(generation.len() - 10_000);
                }
            }
            trio.replace_disk(party, &files);
        }
        trio
    }
}

fn assert_refused_and_unchanged(mut trio: Trio, expected: &Error, case: &str) {
    let before = all_files(&trio);
    let errors = trio.run(&[vec![put(0, 5)]]).errors();
    assert_eq!(errors, vec![expected.to_string(); 3], "{case}");
    assert!(all_files(&trio) == before, "{case}");
}

#[test]
fn one_bad_disk_is_mended_so_well_that_another_may_then_be_lost() {
    let history = History::new();
    for (harm, party) in HARMS.into_iter().zip((0..3).cycle()) {
        let mut trio = history.harmed(harm, &[party]);
        trio.replies(&[]);
        trio.lose_disk((party + 1) % 3);
        assert!(trio.replies(&[get(0)]) == [Reply::of_get(4)], "{harm:?}");
    }
}

#[test]
fn two_bad_disks_are_refused_and_nothing_is_overwritten() {
    let history = History::new();
    for (harm, party) in HARMS.into_iter().zip((0..3).cycle()) {
        let trio = history.harmed(harm, &[party, (party + 1) % 3]);
        assert_refused_and_unchanged(trio, &Error::Lost, &format!("{harm:?}"));
    }
}

#[test]
fn one_or_two_disks_of_another_vault_are_refused_and_nothing_is_overwritten() {
    let history = History::new();
    for batches in [1, 5] {
        let mut other = vault(10);
        other.replies(&vec![put(0, 9); batches]);
        for (parties, odd) in [(&[1][..], 1), (&[0, 1], 2)] {
            let mut trio = history.harmed(Harm::Empty, &[]);
            (parties.iter()).for_each(|it| trio.replace_disk(*it, &other.files(*it)));
            let case = format!("{batches} batches at {parties:?}");
            assert_refused_and_unchanged(trio, &Error::Foreign(odd), &case);
        }
    }
}

#[test]
fn two_stale_disks_undo_acknowledged_writes_if_the_third_is_overruled() {
    let mut trio = History::new().harmed(Harm::Stale, &[0, 2]);
    trio.planted = Some(Fault::LeadIgnored);
    assert!(trio.replies(&[get(0)]) == [Reply::of_get(1)]);
}

#[test]
fn a_copy_of_another_partys_disk_ruins_the_vault_if_files_have_no_owner() {
    let mut trio = History::new().harmed(Harm::OfNextParty, &[0]);
    trio.planted = Some(Fault::OwnerIgnored);
    assert!(trio.run(&[vec![get(0)]]).replies() != [[Reply::of_get(4)]]);
}

#[test]
fn a_check_finds_each_damaged_file_and_changes_nothing() {
    let history = History::new();
    let findings = |trio: &Trio, party: usize| {
        let params = &trio.settings[party].params;
        let found = Generations::new(&Disk::real(), &trio.data(party), party, params).check();
        (found.vital.len(), found.spare.len())
    };
    for harm in [Harm::OfNextParty].iter().chain(&HARMS[3..]) {
        let trio = history.harmed(*harm, &[1]);
        let before = all_files(&trio);
        assert_eq!([0, 1].map(|it| findings(&trio, it)), [(0, 0), (0, 1)]);
        assert!(all_files(&trio) == before);
    }
}

#[test]
fn other_settings_at_one_party_are_refused_by_all() {
    let history = History::new();
    let changes: [fn(&mut Trio); 2] = [
        |trio| trio.settings[1].params.cipher = Cipher::Aes,
        |trio| trio.settings[1].max_records = 64,
    ];
    for change in changes {
        let mut trio = history.harmed(Harm::Empty, &[]);
        change(&mut trio);
        let blamed = trio.run(&[]).0.map(|side| match side.error {
            Some(Error::Disagreement(party)) => Some(party),
            _ => None,
        });
        assert_eq!(blamed, [Some(1), Some(0), Some(1)]);
        assert!(all_files(&trio) == history.last);

        trio.planted = Some(Fault::SettingsIgnored);
        assert_eq!(trio.run(&[vec![put(0, 5)]]).errors().len(), 3);
    }
}

#[test]
fn a_file_of_a_later_version_stops_its_party_and_is_not_taken_for_damage() {
    let history = History::new();
    for prefix in ["generation", "table"] {
        let (mut trio, mut files) = (history.harmed(Harm::Empty, &[]), history.last[2].clone());
        let later = file(&mut files, prefix);
        later.clear();
        put_frame(later, 0, |out| out.extend(b"SUMACVLT\x02\0\0\0"));
        trio.replace_disk(2, &files);
        let before = all_files(&trio);
        let errors = trio.run(&[]).errors();
        assert!(errors[2].contains("has format version 2"), "{errors:?}");
        assert!(all_files(&trio) == before);
    }
}

#[test]
fn a_party_keeps_one_generation_and_only_the_tables_that_it_needs() {
    let mut trio = Trio::new(3, tiny(20));
    trio.replies(&Vec::from_iter((0..12).map(|fill| put(0, fill))));
    for files in all_files(&trio) {
        let count = |prefix| files.keys().filter(|it| it.starts_with(prefix)).count();
        assert_eq!(count("generation"), 1);
        assert!((1..=3).contains(&count("table")), "{:?}", files.keys());
    }
}
