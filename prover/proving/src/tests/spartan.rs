use std::collections::BTreeMap;

use sumac_circuits::internal::Invocation;
use sumac_circuits::prelude::*;
use sumac_primitives::spartan::{
    self, Bag, Inputs, Instance, Part, Point, Seed, Split, Statement, output_of, request_inputs,
    request_moves,
};
use sumac_primitives::{Fr, Seq, power_of_two};
use sumac_spartan::{commit, commit_scalar};
use sumac_trace::{KeyOrigin, Release};

use super::{Copy, add, generous, program};
use crate::check::{self, CeremonyFiles, Verdict};
use crate::{Job, Keys, KeysError, Manifest, Pool, PoolOptions, ProveError, Prover};

const SEED: Seed = Seed([1; 32]);

/// A job whose instances have these public inputs and early vectors.
fn job(keys: &Keys, part: Part, inputs: Inputs, all: &[(Vec<Fr>, Vec<Vec<Fr>>)]) -> spartan::Job {
    let (release, schema) = (keys.release(), keys.release().schema());
    let (_, shape) = release
        .spartan_circuits()
        .unwrap()
        .get(schema, part)
        .unwrap();
    let (mut instances, mut blindings, mut total) = (Vec::new(), Vec::new(), Fr::default());
    for (public, vectors) in all {
        let hide = |vector: &Vec<Fr>| {
            let blinding = Fr::from(100 + blindings.len() as u64);
            blindings.push(blinding);
            Point::from(commit(vector, blinding))
        };
        let (public, early) = (public.clone(), vectors.iter().map(hide).collect());
        instances.push(Instance { public, early });
        total += output_of(&schema.layout, SEED, &shape.moves, vectors.last().unwrap());
    }
    let total_blinding = Fr::from(2);
    let statement = Statement {
        service: [3; 32],
        release: release.hash().to_bytes(),
        seed: SEED,
        part,
        instances,
        total: commit_scalar(total, total_blinding).into(),
    };
    spartan::Job {
        statement,
        inputs,
        blindings,
        total_blinding,
    }
}

/// An `add` for each amount.
fn adds(keys: &Keys, amounts: &[u64]) -> spartan::Job {
    let (machine, schema) = (keys.machine(), keys.release().schema());
    let (mut requests, mut all) = (Vec::new(), Vec::new());
    for (seq, amount) in (1..).zip(amounts) {
        let call = Invocation {
            method: 0,
            caller: Address::from_bytes([1; 20]),
            time: 0,
            args: &[seq.into(), (*amount).into()],
            params: &[],
        };
        let execution = machine.execute(&call, &mut &BTreeMap::new()).unwrap();
        let blinding = Blinding::from_uniform_bytes(&[2; 64]);
        let request = execution.commit(&call, Seq::new(seq).unwrap(), blinding, |_| None);
        let early = vec![
            schema.methods[0].pack_request(&request.args).unwrap(),
            schema.methods[0].pack_response(&request.response).unwrap(),
            request_moves(&schema.layout, &request, &[0]),
        ];
        all.push((request_inputs(request.seq, request.caller, &[], &[]), early));
        requests.push(request);
    }
    let params = Vec::new();
    job(
        keys,
        Part::Method(0),
        Inputs::Requests { params, requests },
        &all,
    )
}

/// The open of a service's first key, and an instance that is only padding.
fn opens(keys: &Keys) -> spartan::Job {
    let layout = &keys.release().schema().layout;
    let splits = vec![Split {
        key: 9.into(),
        hi: power_of_two(layout.key_bits),
        stamps: [0, 1, 1].map(Fr::from),
        ..Split::default()
    }];
    let all = [
        (vec![1.into()], vec![Split::moves(layout, &splits)]),
        (vec![Fr::from(1 + spartan::SPLITS as u64)], vec![Vec::new()]),
    ];
    job(keys, Part::Open, Inputs::Splits(splits), &all)
}

#[tokio::test]
async fn each_job_gets_a_fresh_proof_of_its_own_statement_alone() {
    let keys = Copy::spartan().open();
    let pool = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    let honest = adds(&keys, &[5, 6, 7]);
    let (mut elsewhere, mut reblinded) = (honest.clone(), honest.clone());
    elsewhere.statement.service[0] ^= 1;
    reblinded.total_blinding += Fr::from(1);
    let total = honest.statement.total.decompress().unwrap() + spartan::blinding_base();
    reblinded.statement.total = total.into();
    let jobs = [honest, elsewhere, reblinded, opens(&keys)].map(Job::spartan);
    let mut proofs = Vec::new();
    for (made_for, job) in jobs.iter().enumerate() {
        let proof = pool.prove(job.clone()).await.unwrap();
        let holds = (0..jobs.len()).filter(|&n| keys.verify(&jobs[n], &proof));
        assert_eq!(Vec::from_iter(holds), [made_for]);
        proofs.push(proof);
    }
    assert_ne!(pool.prove(jobs[0].clone()).await.unwrap(), proofs[0]);
}

#[tokio::test]
async fn a_malformed_job_is_unprovable_and_causes_no_panic() {
    type Edit = fn(&mut spartan::Job);
    fn requests(job: &mut spartan::Job) -> &mut Vec<sumac_primitives::ExecutedRequest> {
        let Inputs::Requests { requests, .. } = &mut job.inputs else {
            unreachable!()
        };
        requests
    }
    let edits: [Edit; 16] = [
        |job| job.statement.release[0] ^= 1,
        |job| job.statement.part = Part::Scan(Bag::Records),
        |job| job.statement.part = Part::Method(9),
        |job| job.statement.part = Part::Drop,
        |job| job.statement.instances.clear(),
        |job| job.statement.instances = vec![job.statement.instances[0].clone(); 1025],
        |job| job.statement.instances[1].public.clear(),
        |job| job.statement.instances[1].early.truncate(2),
        |job| job.statement.instances[1].early[0] = Point::from_bytes([0xff; 32]),
        |job| job.statement.total = Point::IDENTITY,
        |job| job.blindings.truncate(5),
        |job| job.blindings[0] += Fr::from(1),
        |job| job.inputs = Inputs::Splits(Vec::new()),
        |job| requests(job).truncate(1),
        |job| requests(job)[0].args.clear(),
        |job| requests(job)[0].args[1] += Fr::from(1),
    ];
    let (keys, groth16) = (Copy::spartan().open(), Copy::new());
    let pool = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    let honest = adds(&keys, &[5, 6]);
    let edited = edits.map(|edit| {
        let mut job = honest.clone();
        edit(&mut job);
        Job::spartan(job)
    });
    for (number, job) in edited
        .into_iter()
        .chain([super::job(&groth16.open(), 5)])
        .enumerate()
    {
        let error = pool
            .prove(job)
            .await
            .err()
            .unwrap_or_else(|| panic!("{number} is proven"));
        assert!(matches!(error, ProveError::Unprovable { .. }), "{error}");
        assert!(!error.to_string().contains("panicked"), "{number}: {error}");
    }
    let other = Pool::new(groth16.open(), PoolOptions::default()).unwrap();
    let error = other.prove(Job::spartan(honest.clone())).await.unwrap_err();
    assert!(error.to_string().contains("another release"), "{error}");
    pool.prove(Job::spartan(honest)).await.unwrap();
}

#[test]
fn everyone_makes_the_same_release_and_its_folder_holds_only_a_manifest() {
    let (copy, other) = (Copy::spartan(), Copy::spartan());
    let (keys, target) = (copy.open(), copy.scratch.path().join("copy"));
    assert_eq!(copy.folder.read_dir().unwrap().count(), 1);
    assert_eq!(keys.release(), other.open().release());
    assert_eq!(keys.release().key_origin(), KeyOrigin::NoSetup);
    keys.copy_to(&target).unwrap();
    assert_eq!(Manifest::read(&target).unwrap(), keys.manifest);
    let again = Keys::setup_spartan(&target, &program(), Suite::Poseidon);
    assert!(matches!(again, Err(KeysError::Exists(_))));
}

#[test]
fn the_source_alone_verifies_a_release_and_names_a_weakened_circuit() {
    let honest = Copy::spartan().open().release().clone();
    let check = |edit: fn(&mut spartan::Circuits), program: Program| {
        let mut circuits = honest.spartan_circuits().unwrap().clone();
        edit(&mut circuits);
        let release = Release::spartan(honest.schema().clone(), honest.suite(), circuits).unwrap();
        check::release(&release, &[program], &CeremonyFiles::default(), |_| {}).unwrap()
    };
    assert_eq!(check(|_| {}, program()).verdict, Verdict::Verified);
    let reports = [
        (check(|_| {}, generous::program()), "method `add`"),
        (
            check(|all| drop(all.list[1].rows.pop()), program()),
            "method `read`",
        ),
        (
            check(|all| all.list[0].bits -= 1, program()),
            "method `add`",
        ),
        (
            check(|all| all.list[0].accesses += 1, program()),
            "method `add`",
        ),
        (
            check(|all| all.list[3].rows[0] = Default::default(), program()),
            "the audit",
        ),
    ];
    for (report, culprit) in reports {
        assert_eq!(
            (report.verdict, report.findings.len()),
            (Verdict::Different, 1)
        );
        assert!(report.findings[0].starts_with(culprit), "{report:?}");
    }
    let rescaled = check(|all| all.coefficients[0] += Fr::from(1), program());
    assert_eq!(rescaled.verdict, Verdict::Different);
}

#[method]
fn churn(cx: &Cx, r: Var<Blinding>, seed: Var<Commitment>) -> Var<Commitment> {
    (0..300).fold(seed, |last, _| cx.commit(r, last))
}

#[test]
fn circuits_that_no_release_can_hold_are_refused_with_a_way_out() {
    let scratch = tempfile::tempdir().unwrap();
    let program = Program::new("counts").method::<add>().method::<churn>();
    let error = Keys::setup_spartan(&scratch.path().join("keys"), &program, Suite::Poseidon);
    let message = error.unwrap_err().to_string();
    assert!(
        message.contains("`churn`") && message.contains("--backend groth16"),
        "{message}"
    );
    assert_eq!(scratch.path().read_dir().unwrap().count(), 0);
}
