use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::join_all;
use prometheus_client::encoding::text;
use prometheus_client::registry::Registry;
use sumac_primitives::groth16::{Boundary, DigestBlinding, MapperJob};
use sumac_primitives::{Blinding, Key};

use super::{Copy, add_circuit, batch, job};
use crate::{Job, Keys, Pool, PoolOptions, ProveError, Prover};

fn pool(keys: &Arc<Keys>, threads: usize) -> Pool {
    let options = PoolOptions {
        threads,
        table_bytes: 0,
    };
    Pool::new(keys.clone(), options).unwrap()
}

fn mapper(keys: &Keys) -> Job {
    let (machine, size) = (keys.machine(), keys.circuits().last().unwrap().size());
    let mapper = MapperJob {
        lo: Boundary {
            key: Key::ZERO,
            blinding: Blinding::from_uniform_bytes(&[1; 64]),
        },
        records: Vec::new(),
        hi_blinding: Blinding::from_uniform_bytes(&[2; 64]),
        kept_blinding: DigestBlinding::from_uniform_bytes(&[3; 64]),
        dropped_blinding: DigestBlinding::from_uniform_bytes(&[4; 64]),
    };
    let statement = mapper.statement(&machine.schema().layout, machine.suite());
    Job::mapper(size, mapper, statement.public_inputs())
}

fn metrics(pool: &Pool) -> String {
    let (mut registry, mut page) = (Registry::default(), String::new());
    pool.register_metrics(&mut registry);
    text::encode(&mut page, &registry).unwrap();
    page
}

#[tokio::test]
async fn each_of_many_jobs_gets_the_proof_of_its_own_statement() {
    let copy = Copy::new();
    let keys = copy.open();
    let pool = pool(&keys, 3);
    let jobs: Vec<_> = (0..4)
        .map(|n| job(&keys, n))
        .chain([mapper(&keys)])
        .collect();
    let proofs = join_all(jobs.iter().map(|job| pool.prove(job.clone()))).await;
    for (made_for, proof) in proofs.into_iter().map(Result::unwrap).enumerate() {
        let holds: Vec<_> = (0..jobs.len())
            .filter(|&n| keys.verify(&jobs[n], &proof))
            .collect();
        assert_eq!(holds, [made_for]);
    }
    assert!(metrics(&pool).contains("local_proof_seconds_count{kind=\"batch\"} 4"));
}

#[tokio::test]
async fn a_job_that_does_not_prove_its_statement_fails_alone() {
    let copy = Copy::new();
    let keys = copy.open();
    let (pool, size) = (pool(&keys, 1), add_circuit(&keys).size());
    let (honest, inputs) = batch(&keys, 5);
    let mut reblinded = honest.clone();
    reblinded.blinding = DigestBlinding::from_uniform_bytes(&[9; 64]);
    let mut overfull = honest.clone();
    overfull.requests = vec![honest.requests[0].clone(); usize::from(size) + 1];
    let mut argless = honest.clone();
    argless.requests[0].args.clear();
    let bad = [
        Job::batch(size, reblinded, inputs.clone()),
        Job::batch(size, overfull, inputs.clone()),
        Job::batch(size, argless, inputs.clone()),
        Job::batch(size, honest.clone(), inputs[1..].to_vec()),
        Job::batch(u16::MAX, honest, inputs),
    ];
    for job in bad {
        let error = pool.prove(job).await.unwrap_err();
        assert!(matches!(error, ProveError::Unprovable { .. }), "{error}");
        assert!(!error.to_string().contains("panicked"), "{error}");
    }
    pool.prove(job(&keys, 5)).await.unwrap();
}

#[tokio::test]
async fn a_withdrawn_job_is_not_proven() {
    let copy = Copy::new();
    let keys = copy.open();
    let (pool, job) = (pool(&keys, 1), job(&keys, 1));
    let first = pool.prove(job.clone());
    (0..50).for_each(|_| drop(pool.prove(job.clone())));
    first.await.unwrap();
    pool.prove(job).await.unwrap();
    // The lane could start on one in the instant before it is dropped.
    let made = |count| metrics(&pool).contains(&format!("count{{kind=\"batch\"}} {count}\n"));
    assert!(made(2) || made(3), "{}", metrics(&pool));
}

#[test]
fn shutting_down_ends_every_job_without_waiting_for_a_proof() {
    let copy = Copy::new();
    let keys = copy.open();
    let (pool, job) = (pool(&keys, 1), job(&keys, 1));
    let mut jobs: Vec<_> = (0..20).map(|_| pool.prove(job.clone())).collect();
    pool.shutdown();
    jobs.push(pool.prove(job));
    let ends: Vec<_> = jobs
        .into_iter()
        .map(|job| job.now_or_never().unwrap())
        .collect();
    assert!(
        ends[10..]
            .iter()
            .all(|end| matches!(end, Err(ProveError::Stopped)))
    );
}

#[tokio::test]
async fn tables_are_built_up_front_if_the_budget_has_room() {
    let copy = Copy::new();
    let keys = copy.open();
    assert!(!pool(&keys, 1).build_tables(add_circuit(&keys)).unwrap());
    let roomy = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    assert!(roomy.build_tables(add_circuit(&keys)).unwrap());
    roomy.prove(job(&keys, 1)).await.unwrap();
}
