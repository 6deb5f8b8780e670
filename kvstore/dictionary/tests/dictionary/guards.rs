//! Programs, callers and messages that a dictionary refuses.

use sumac_circuits::prelude::*;
use sumac_client::dictionary::{MAX_SENT, MAX_SENT_BYTES, Sender};
use sumac_client::{Error, Fr};
use sumac_dictionary::{Ask, Declared, Outcome, Proofs, Receipt, Rule, Terms, Transaction};
use sumac_dictionary_server::{Runner, Server};
use sumac_proto::dictionary::v1::{JoinRequest, Part, ProveRequest, ReadRequest, SubmitRequest};
use sumac_server::Tokens;
use tonic::Code;

use crate::program::{CELLS, program, put};
use crate::proxy::grpc;
use crate::site::{
    Site, assert_fails, assert_sums, at_once, bundle, caller, endpoint, init_options, on,
    quick_disk, run, sign, url, validate,
};

#[method]
fn guess(cx: &Cx, cell: Var<u64>) {
    let same = cx.hint(|view| view.value(cell), |same| same.equals(cell));
    cx.put(CELLS, cell, same);
}

#[method]
fn stamp(cx: &Cx, cell: Var<u64>) {
    cx.put(CELLS, cell, cx.now());
}

/// As `put`, with the same name and arguments.
mod swapped {
    use super::*;

    #[method]
    pub(super) fn put(cx: &Cx, cell: Var<u64>, value: Var<u64>) {
        cx.put(CELLS, value, cell);
    }
}

fn code<T>(outcome: tonic::Result<T>) -> Code {
    outcome.map_or_else(|status| status.code(), |_| Code::Ok)
}

#[test]
fn a_program_with_a_hint_or_a_clock_is_refused_by_name() {
    let runner = |program| Runner::new(&program, Default::default());
    let hint = runner(program().method::<guess>());
    assert_fails(hint, "`cells`: its method `guess` takes a hint at");
    let clock = runner(program().method::<stamp>());
    assert_fails(clock, "`cells`: its method `stamp` reads `cx.now()`");
}

#[tokio::test]
async fn a_binary_with_another_version_of_the_program_or_none_is_refused() {
    let site = Site::new();
    let own = Program::new("small").method::<put>();
    let other = Program::new("small").method::<swapped::put>();
    let runner = |program| Runner::new(program, Default::default()).unwrap();
    assert_eq!(runner(&own).schema(), runner(&other).schema());
    let (root, described) = (site.path("small"), runner(&own).describe().clone());
    let options = init_options();
    sumac_dictionary_server::init(&quick_disk(), &root, described, options).unwrap();

    let start = async |programs: &[Program]| {
        Server::sequencer(&root, programs, on(quick_disk()), at_once()).await
    };
    assert_fails(
        start(&[program()]).await,
        "`small`, which this binary lacks",
    );
    let both = [other, own];
    assert_fails(start(&both[..1]).await, "has another version of");
    start(&both).await.unwrap();
}

#[tokio::test]
async fn only_sending_takes_a_token() {
    let (site, token) = (Site::new(), "0123456789abcdef");
    let mut options = on(quick_disk());
    options.server.tokens = Some(Tokens::parse(token).unwrap());
    let sequencer = Server::sequencer(&site.root, &[program()], options, at_once()).await;
    let sequencer = sequencer.unwrap();
    let open = endpoint(&url(&sequencer));
    for stranger in [open.clone(), open.clone().token("fedcba9876543210")] {
        let client = stranger.dictionary(None, &[]).await.unwrap();
        let mut sender = Sender::new(&client, &site.runner).unwrap();
        let chain = sign(&mut sender, &[("add", 1, 1)]).await.unwrap();
        let refused = sender.settle(&chain).await;
        assert!(matches!(refused, Err(Error::Unauthenticated)));
    }
    let client = open.token(token).dictionary(None, &[]).await.unwrap();
    let mut sender = Sender::new(&client, &site.runner).unwrap();
    assert_sums(&run(&mut sender, &[("add", 1, 1)]).await, &[1]);
    let archive = site.archive("archive", &sequencer, "all").await;
    assert_eq!(site.cells(&archive, 2).await, [(1, 1)].into());
}

#[tokio::test]
async fn an_archive_sends_a_caller_to_the_sequencer() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let archive = site.archive("archive", &sequencer, "all").await;
    let client = endpoint(&url(&archive)).dictionary(None, &[]).await;
    let sender = Sender::new(&client.unwrap(), &site.runner);
    assert_fails(sender, "is an archive; name the sequencer");
    let mut sender = site.sender(&[url(&archive)]);
    let chain = sign(&mut sender, &[("add", 1, 1)]).await.unwrap();
    assert_fails(sender.settle(&chain).await, "send to the sequencer");
}

#[tokio::test]
async fn oversized_and_malformed_messages_are_refused_and_the_server_goes_on() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut grpc = grpc(&sequencer).await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let transaction = sign(&mut sender, &[("add", 1, 1)]).await.unwrap().remove(0);
    let sound = bundle(sender.dictionary(), transaction).await.to_bytes();
    for (bundles, expected) in [
        (vec![vec![0; MAX_SENT_BYTES]], Code::OutOfRange),
        (vec![sound.clone(); MAX_SENT + 1], Code::InvalidArgument),
        (vec![sound.clone(), Vec::new()], Code::InvalidArgument),
        (vec![[&sound[..], &[0]].concat()], Code::InvalidArgument),
        (Vec::new(), Code::Ok),
    ] {
        assert_eq!(code(grpc.submit(SubmitRequest { bundles }).await), expected);
    }
    for at in (0..sound.len()).step_by(7) {
        let mut bundles = vec![sound.clone()];
        bundles[0][at] ^= 0x80;
        match grpc.submit(SubmitRequest { bundles }).await {
            Ok(reply) => assert_ne!(reply.get_ref().rule, 0, "byte {at}"),
            Err(status) => assert_eq!(status.code(), Code::InvalidArgument),
        }
    }
    let ask = |key| Ask::covering(key).to_bytes();
    let too_many = vec![ask([1; 32]); Proofs::MOST + 1];
    for asks in [too_many, vec![ask([0; 32])], vec![vec![1; 32]]] {
        let request = ProveRequest {
            asks,
            ..ProveRequest::default()
        };
        assert_eq!(code(grpc.prove(request).await), Code::InvalidArgument);
    }
    for (part, from, expected) in [
        (0, 0, Code::InvalidArgument),
        (99, 0, Code::InvalidArgument),
        (Part::Block.into(), 0, Code::Ok),
        (Part::Block.into(), u64::MAX, Code::Ok),
    ] {
        let request = ReadRequest {
            part,
            from,
            count: u32::MAX,
            wait_ms: 0,
        };
        assert_eq!(code(grpc.read(request).await), expected);
    }
    let short = grpc.join(JoinRequest { digest: vec![1] }).await;
    assert_eq!(code(short), Code::InvalidArgument);

    assert_eq!(sequencer.head().number(), 0);
    let bundles = vec![sound; 2];
    let reply = grpc.submit(SubmitRequest { bundles }).await.unwrap();
    let reply = reply.into_inner();
    assert_eq!((reply.receipts.len(), reply.rule), (1, Rule::Once as u32));
}

#[tokio::test]
async fn a_signed_call_that_the_program_cannot_run_has_no_effect_and_stops_nobody() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let sound = sign(&mut sender, &[("add", 1, 1)]).await.unwrap().remove(0);
    let (method, one) = (sound.terms.method, Fr::from(1));
    // These lie above every key of a program, where the store keeps its other records.
    let far = [1, 2, 5, u8::MAX].map(|byte| Declared {
        key: [byte; 32],
        is_deletable: true,
    });
    let calls = [
        (u8::MAX, vec![one; 2], Outcome::Failed),
        (method, Vec::new(), Outcome::Failed),
        (method, vec![one; 512], Outcome::Failed),
        (method, vec![-one; 2], Outcome::Failed),
        (method, vec![one; 2], Outcome::Undeclared),
    ];
    let (mut bundles, mut expected) = (Vec::new(), Vec::new());
    for (method, args, outcome) in calls {
        let terms = Terms {
            method,
            args,
            keys: far.into(),
            ..sound.terms.clone()
        };
        let transaction = Transaction::sign(terms, site.genesis.id(), &caller());
        bundles.push(bundle(sender.dictionary(), transaction).await.to_bytes());
        expected.push(outcome);
    }
    let mut grpc = grpc(&sequencer).await;
    let reply = grpc.submit(SubmitRequest { bundles }).await.unwrap();
    let receipts = reply.get_ref().receipts.iter();
    let outcomes = receipts.map(|it| Receipt::from_bytes(it).unwrap().outcome);
    assert_eq!(Vec::from_iter(outcomes), expected);
    let mut validator = site.validator("validator", &[url(&sequencer)]).await;
    validate(&mut validator, 1).await.unwrap();
    assert_eq!(validator.validator().keys(), 0);
}
