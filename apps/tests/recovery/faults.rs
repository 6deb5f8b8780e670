//! Seeded faults at every stage of a service under concurrent clients, on a simulated disk.
//!
//! A seed fixes the stages, the kinds of fault, the operation that each waits for, the requests
//! and the dice of each power cut. It does not fix how threads interleave, and so which requests
//! share a sync or a batch. A failure that depends on that may take several runs of its seed.

use std::sync::Arc;
use std::time::Duration;

use rand::seq::SliceRandom;
use sumac_kvstore::{Fault, FaultKind, Operation};
use tokio::time::{sleep, timeout};
use tonic::Code;

use crate::common::Backend;
use crate::ledger::Order;
use crate::run::{PATIENCE, Run, Tally};
use crate::stages::Stage;
use crate::{count, setting};

async fn no_fault_at_any_stage_loses_repeats_or_changes_anything(backend: Backend) {
    let faults = count("SUMAC_FAULTS", backend, 32, 4) as usize;
    let (first, mut tally) = (setting("SUMAC_FAULT_SEED", 0), Tally::new());
    let per_seed = Stage::all(backend).len();
    for (seed, done) in (first..).zip((0..faults).step_by(per_seed)) {
        println!("SUMAC_FAULT_SEED={seed}");
        let mut run = Run::new(backend, seed, tally);
        let mut stages = Stage::all(backend);
        stages.shuffle(&mut run.rng);
        for stage in stages.into_iter().take(faults - done) {
            let lived = timeout(PATIENCE, run.live(stage)).await;
            lived.expect("the service hangs");
        }
        tally = timeout(PATIENCE, run.finish())
            .await
            .expect("the service hangs");
    }
    println!("{faults} faults under {backend}: {tally:#?}");
}
under_each_backend!(async no_fault_at_any_stage_loses_repeats_or_changes_anything);

/// After `kill -9` a file can be seen although its name is not durable. If the next process relies
/// on it, a later power cut takes it away.
#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_name_that_a_killed_process_left_unsynced_is_synced_before_it_is_relied_on() {
    // Even seeds have no mirror, whose catching up would sync more than the service does.
    for seed in [0, 2, 4, 6] {
        let mut run = Run::new(Backend::Groth16, seed, Tally::new());
        let service = run.start(&Arc::default()).await.unwrap();
        run.settle(&service).await;
        let mut dice = run.dice();
        run.round(&service, &mut dice).await;
        run.simulation.inject(Fault {
            kind: FaultKind::Full,
            operation: Some(Operation::SyncDir),
            file: "replies",
            after: 0,
        });
        while run.simulation.fault_is_waiting() {
            _ = timeout(Duration::from_millis(5), service.audit()).await;
        }
        run.simulation.restart();
        _ = service.shutdown().await;

        let service = run.start(&Arc::default()).await.unwrap();
        run.settle(&service).await;
        run.simulation.cut_power().unwrap();
        _ = service.shutdown().await;
        run.finish().await;
    }
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn the_status_says_that_an_audit_waits_for_a_full_disk() {
    let mut run = Run::new(Backend::Groth16, 0, Tally::new());
    let service = run.start(&Arc::default()).await.unwrap();
    run.settle(&service).await;
    let mut dice = run.dice();
    run.round(&service, &mut dice).await;
    service.proven(run.book.last_seq()).await.unwrap();
    run.simulation.inject(Fault {
        kind: FaultKind::Full,
        operation: Some(Operation::Create),
        file: "snapshot",
        after: 0,
    });
    let trouble = || service.status().running.unwrap().disk_error;
    let stuck = async {
        while !trouble().is_some_and(|error| error.contains("full disk")) {
            _ = timeout(Duration::from_millis(5), service.audit()).await;
        }
    };
    timeout(PATIENCE, stuck)
        .await
        .expect("the status is silent");

    run.simulation.make_room();
    timeout(PATIENCE, run.settle(&service)).await.unwrap();
    assert_eq!(trouble(), None);
    service.shutdown().await.unwrap();
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_full_disk_refuses_requests_and_the_service_recovers_once_there_is_room() {
    let mut run = Run::new(Backend::Groth16, 1, Tally::new());
    let service = run.start(&Arc::default()).await.unwrap();
    run.settle(&service).await;
    let trouble = || service.status().running.unwrap().disk_error;

    run.simulation.fill();
    for expected in [Code::Unavailable, Code::ResourceExhausted] {
        let ticket = run.book.sign(Order::random(&mut run.rng), &mut run.rng);
        let refusal = service.submit(ticket.message.clone()).await.unwrap_err();
        assert!(refusal.message().contains("disk is full"), "{refusal}");
        // The first is committed, and may not be revealed. The second is turned away.
        assert_eq!(refusal.code(), expected);
    }
    sleep(Duration::from_millis(50)).await;
    assert!(trouble().unwrap().contains("full disk"));
    assert_eq!(service.status().executed, 1);

    run.simulation.make_room();
    timeout(PATIENCE, run.settle(&service)).await.unwrap();
    assert_eq!((trouble(), service.status().audited), (None, 3));
    service.shutdown().await.unwrap();
}
