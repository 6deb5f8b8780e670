//! When an epoch is cut, and the limits that keep it within what verifiers hold.

use std::time::Instant;

use sumac_circuits::prelude::*;
use sumac_operator::{AuditInterval, Options, Recovered};

use super::grid::CELLS;
use super::published::epochs;
use crate::common::failure;
use crate::local::{Local, Variant, until};

#[tokio::test]
async fn half_the_backlog_is_cut_though_time_alone_cuts_nothing() {
    let local = Local::kv(Variant::spartan());
    local.prover().allow_all();
    let service = local.start_with(|options| options.limits.backlog = 6).await;
    for seq in 1..=6 {
        service.submit(local.put(seq, seq)).await.unwrap();
        // Once the trace has the request, a cut that came too early would be on its way.
        until(|| local.verify().unaudited + service.status().audited >= seq).await;
        until(|| service.status().audited == seq - seq % 3).await;
    }
    let sizes = epochs(&local).into_iter().map(|epoch| epoch.requests.len());
    assert_eq!(Vec::from_iter(sizes), [3, 3]);
}

#[tokio::test]
async fn by_default_a_lone_request_waits_for_its_cut_and_is_then_audited() {
    let local = Local::kv(Variant::spartan());
    local.prover().allow_all();
    let service = local
        .start_with(|options| options.audit_interval = AuditInterval::Default)
        .await;
    let sent = Instant::now();
    service.submit(local.put(1, 1)).await.unwrap();
    until(|| !epochs(&local).is_empty()).await;
    assert!(sent.elapsed() >= Options::SPARTAN_AUDIT_INTERVAL);
    until(|| service.status().audited == 1).await;
    assert_eq!(local.verify().epochs, 1);
}

/// The last number in a refusal, which is the limit to use.
fn advised(refusal: &str) -> u64 {
    let mut numbers = refusal
        .split_whitespace()
        .filter_map(|word| word.parse().ok());
    numbers.next_back().unwrap()
}

#[test]
fn more_records_than_verifiers_hold_pages_for_are_refused_with_the_limit() {
    let service = Variant::spartan().init("kv");
    let serve = |records: u64| {
        let flags = [
            "--listen",
            "127.0.0.1:0",
            "--max-records",
            &records.to_string(),
        ];
        failure(service.command(&["serve"]).args(flags))
    };
    let refusal = serve(u64::MAX);
    assert!(refusal.contains("lower --max-records"), "{refusal}");
    let most = advised(&refusal);
    assert_eq!(advised(&serve(most + 1)), most);
    service.serve(&["--max-records", &most.to_string()]).stop();
}

/// Names 80 keys.
#[method]
fn sweep(cx: &Cx, row: Var<u16>) {
    for column in 0..80u8 {
        cx.delete(CELLS, (row, Var::<u8>::from(column)));
    }
}

#[tokio::test]
async fn a_backlog_whose_opens_verifiers_could_not_hold_is_refused_with_the_limit() {
    let program = Program::new("sweep").method::<sweep>();
    let local = Local::new("sweep", &program, Variant::spartan());
    let start = async |backlog| {
        let mut options = Options::default();
        options.limits.backlog = backlog;
        let (recovered, version) = (Recovered::open(local.dir(), options)?, &local.version);
        recovered.start(&version.keys, version.prover.clone()).await
    };
    let most = (1 << 24) / 80;
    let refusal = start(most + 1).await.err().unwrap().to_string();
    assert!(
        refusal.contains("names 80 keys") && refusal.contains("lower --max-backlog"),
        "{refusal}"
    );
    assert_eq!(advised(&refusal), most);
    start(most).await.unwrap().shutdown().await.unwrap();
}
