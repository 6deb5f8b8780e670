use std::fs;

use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use sumac_circuits::prelude::*;
use sumac_primitives::groth16::CircuitId;
use sumac_trace::internal::groth16::Circuit;
use sumac_trace::{Hash, KeyOrigin, Release};

use super::{COUNTS, Copy, add, add_circuit, generous, program, read};
use crate::check::{self, CeremonyFiles, Verdict};
use crate::keys::Draft;
use crate::{Circuits, Keys, KeysError, Manifest};

mod renamed {
    use super::*;

    #[method]
    pub(super) fn add(cx: &Cx, key: Var<u32>, refund: Var<u64>) {
        cx.update(COUNTS, key, |count| count + refund);
    }
}

mod reworded {
    use super::*;

    /// Makes a count larger.
    #[method]
    pub(super) fn add(cx: &Cx, key: Var<u32>, amount: Var<u64>) {
        cx.update(COUNTS, key, |count| count + amount);
    }
}

fn refusal(copy: &Copy, program: Program) -> String {
    Keys::open(&copy.folder, &program).unwrap_err().to_string()
}

#[test]
fn keys_for_another_version_of_a_method_name_it_and_its_line() {
    for copy in [Copy::new(), Copy::spartan()] {
        let message = refusal(&copy, generous::program());
        let at = |below| {
            format!(
                "method `add` ({}:{}:",
                generous::FILE,
                generous::LINE + below
            )
        };
        assert!(
            message.contains(&at(1)) || message.contains(&at(2)),
            "{message}"
        );
        assert!(
            message.contains("other constraints") && !message.contains("`read`"),
            "{message}"
        );
    }
}

#[test]
fn names_and_order_must_be_the_keys_but_documentation_need_not() {
    let (copy, named) = (Copy::new(), Program::new("counts"));
    let cases = [
        (
            named.clone().method::<renamed::add>().method::<read>(),
            "has other arguments",
        ),
        (
            named.clone().method::<read>().method::<add>(),
            "in another place",
        ),
        (
            named.clone().method::<add>(),
            "method `read` is not in the source",
        ),
        (
            Program::new("tally").method::<add>(),
            "`counts`, and this binary has tally",
        ),
    ];
    for (program, expected) in cases {
        let message = refusal(&copy, program);
        assert!(message.contains(expected), "{message}");
    }
    Keys::open(
        &copy.folder,
        &named.method::<reworded::add>().method::<read>(),
    )
    .unwrap();
}

#[test]
fn of_two_versions_under_one_name_the_keys_find_theirs() {
    let copy = Copy::new();
    let keys = Keys::open_among(
        &copy.folder,
        &[generous::program(), program(), generous::program()],
    )
    .unwrap();
    keys.load(add_circuit(&keys)).unwrap();
}

#[test]
fn a_key_is_read_on_first_use_and_its_damage_is_named_then() {
    let copy = Copy::new();
    let id = add_circuit(&copy.open());
    let name = format!("add-{}.key", id.size());
    copy.edit(&name, |bytes| *bytes.last_mut().unwrap() ^= 1);
    let keys = copy.open();
    let target = copy.scratch.path().join("copy");
    for error in [
        keys.load(id).unwrap_err(),
        keys.copy_to(&target).unwrap_err(),
    ] {
        assert!(
            error.to_string().contains(&format!("{name} is damaged")),
            "{error}"
        );
    }
    assert_eq!(copy.scratch.path().read_dir().unwrap().count(), 1);

    fs::remove_file(copy.folder.join(&name)).unwrap();
    assert!(refusal(&copy, program()).contains(&name));
}

#[test]
fn a_copy_is_the_same_keys_and_never_replaces_others() {
    let copy = Copy::new();
    let (keys, target) = (copy.open(), copy.scratch.path().join("deep/copy"));
    keys.copy_to(&target).unwrap();
    assert_eq!(Manifest::read(&target).unwrap(), keys.manifest);
    assert_eq!(keys.release().key_origin(), KeyOrigin::OneParty);
    assert!(matches!(keys.copy_to(&target), Err(KeysError::Exists(_))));
}

#[test]
fn a_setup_that_fails_midway_leaves_nothing() {
    let scratch = tempfile::tempdir().unwrap();
    let circuits = Circuits::of(&program(), Suite::Poseidon, 10).unwrap();
    let draft = Draft::new(&scratch.path().join("keys")).unwrap();
    let made = Copy::new();
    let keys = made.open();
    let make = |id, _: &_| match id {
        CircuitId::Mapper { .. } => Err(KeysError::LogSize(0, 1..=1)),
        _ => Ok(keys.load(id)?.1),
    };
    assert!(draft.fill(&circuits, make, |_| {}).is_err());
    assert!(!scratch.path().join("keys").exists());
    drop(draft);
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}

#[test]
fn a_manifest_of_a_later_version_asks_for_an_upgrade() {
    let copy = Copy::new();
    copy.edit(Manifest::FILE, |json| {
        *json = br#"{"version": 3, "new": []}"#.into()
    });
    assert!(refusal(&copy, program()).contains("has version 3"));
}

#[test]
fn no_damage_to_a_manifest_gives_another_release() {
    [Copy::new(), Copy::spartan()]
        .iter()
        .for_each(damage_manifest);
}

fn damage_manifest(copy: &Copy) {
    let mut rng = StdRng::seed_from_u64(1);
    let honest = fs::read(copy.folder.join(Manifest::FILE)).unwrap();
    let release = Manifest::read(&copy.folder).unwrap().release().clone();
    for round in 0..300 {
        let place = rng.gen_range(0..honest.len());
        copy.edit(Manifest::FILE, |json| {
            json.clone_from(&honest);
            match round % 3 {
                0 => json.truncate(place),
                1 => json[place] = rng.r#gen(),
                _ => json[place] = rng.gen_range(b'0'..=b'9'),
            }
        });
        let read = Manifest::read(&copy.folder);
        assert!(
            read.iter().all(|manifest| *manifest.release() == release),
            "round {round}"
        );
    }
}

/// The shared keys' release, claiming a ceremony, after `edit`.
fn claimed(copy: &Copy, edit: impl FnOnce(&mut Vec<Circuit>)) -> Release {
    let release = copy.open().release().clone();
    let mut circuits = release.circuits().to_vec();
    edit(&mut circuits);
    let origin = KeyOrigin::Ceremony {
        contributions: 9,
        powers_of_tau: Hash::from_bytes([0; 32]),
    };
    Release::new(release.schema().clone(), release.suite(), origin, circuits).unwrap()
}

#[test]
fn a_claimed_ceremony_is_never_verified_without_its_files() {
    let copy = Copy::new();
    let ptau = copy.scratch.path().join("ptau");
    fs::write(&ptau, "ptau, but another").unwrap();
    let other = CeremonyFiles::new(vec![copy.folder.clone()], vec![ptau]).unwrap();
    for (files, verdict, finding) in [
        (
            CeremonyFiles::default(),
            Verdict::Incomplete,
            "pass --zkeys",
        ),
        (other, Verdict::Different, "no --ptau does"),
    ] {
        let report = check::release(&claimed(&copy, |_| {}), &[program()], &files, |_| {}).unwrap();
        assert_eq!(report.verdict, verdict);
        assert!(report.findings[0].contains(finding), "{report:?}");
    }
}

#[test]
fn a_changed_mapper_is_found_whatever_the_methods() {
    let copy = Copy::new();
    let releases = [
        claimed(&copy, |all| {
            all.last_mut().unwrap().r1cs = Hash::from_bytes([1; 32])
        }),
        // Building this one would take tens of gigabytes.
        claimed(&copy, |all| {
            all.last_mut().unwrap().id = CircuitId::Mapper { size: u16::MAX }
        }),
    ];
    for release in releases {
        let report = check::release(&release, &[program()], &CeremonyFiles::default(), |_| {});
        let report = report.unwrap();
        assert_eq!(report.verdict, Verdict::Different);
        assert_eq!(report.findings, ["the audit has other constraints"]);
    }
}
