//! What is admitted, and what is not.

use sumac_client::registry::{Action, Change, Descriptor, Groups, Unfit, Update};
use sumac_client::{Endpoint, Error};
use sumac_proto::Refusal;
use sumac_proto::registry::v1::registry_client::RegistryClient;
use sumac_proto::registry::v1::{GetRequest, PutRequest, Question, ReadUpdatesRequest, Reason};
use sumac_server::Tokens;
use tonic::Code;

use crate::site::{Site, entry, key, manual, quick};

fn value(byte: u8) -> Action {
    Action::Value(vec![byte])
}

#[track_caller]
fn unfit<T: std::fmt::Debug>(outcome: Result<T, Error>) -> Unfit {
    match outcome {
        Err(Error::Unfit(why)) => why,
        other => panic!("{other:?}"),
    }
}

#[tokio::test]
async fn a_retry_gets_the_same_promise_after_later_updates_and_a_restart() {
    let site = Site::new();
    let running = site.start(manual()).await;
    let first = running.set(&entry("a"), 1).await;
    let promise = running.client.put(&first).await.unwrap();
    let second = running.next(&entry("a"), value(2), 1).await;
    let open = running.client.put(&second).await.unwrap();
    let third = Change::after(entry("a").id(site.id), open.update(), value(3));
    let third = Update::new(9, [third])
        .unwrap()
        .approved_by(site.id, &key(1));
    assert_eq!(unfit(running.client.put(&third).await), Unfit::Busy);
    running.server.shutdown().await.unwrap();

    let running = site.start(quick()).await;
    assert_eq!(running.client.put(&first).await.unwrap(), promise);
    assert_eq!(running.client.put(&second).await.unwrap(), open);
    running.client.confirm(&second, &open).await.unwrap();
    assert_eq!(
        (promise.commit(), open.commit(), running.land(&third).await),
        (1, 2, 3)
    );
    assert_eq!(running.values(&entry("a")).await, [[1], [2], [3]]);
}

#[tokio::test]
async fn a_writer_who_changes_the_entry_in_every_commit_cannot_outrun_a_recall() {
    let site = Site::new();
    let (running, id) = (site.start(manual()).await, entry("a").id(site.id));
    let recall = |term, writer| {
        let (writers, keepers) = (key(writer).public_key().into(), key(1).public_key().into());
        let action = Action::Recall {
            term,
            groups: Groups::new(writers, keepers),
        };
        let update = Update::new(u64::MAX, [Change::new(site.id, &entry("a"), None, action)]);
        update.unwrap().approved_by(site.id, &key(1))
    };
    running.land(&recall(1, 2)).await;
    let head = async || running.client.latest(id).await.unwrap().head;

    let stolen = running.next(&entry("a"), value(66), 2).await;
    running.client.put(&stolen).await.unwrap();
    let outrun = recall(2, 3).following(id, head().await);
    assert_eq!(unfit(running.client.put(&outrun).await), Unfit::Stale);
    running.land(&stolen).await;
    let again = running.next(&entry("a"), value(67), 2).await;
    assert_eq!(unfit(running.client.put(&again).await), Unfit::Busy);

    running
        .land(&recall(2, 3).following(id, head().await))
        .await;
    let replayed = recall(1, 2).following(id, head().await);
    assert_eq!(
        unfit(running.client.put(&replayed).await),
        Unfit::Superseded
    );
    let late = running.next(&entry("a"), value(68), 2).await;
    assert_eq!(unfit(running.client.put(&late).await), Unfit::Unapproved);
    running
        .land(&running.next(&entry("a"), value(1), 3).await)
        .await;
    assert_eq!(running.values(&entry("a")).await, [[66], [1]]);
}

#[tokio::test]
async fn entries_are_limited_in_all_and_for_each_signer_and_changes_go_on() {
    let (site, mut options) = (Site::new(), quick());
    (options.limits.entries, options.limits.writer_entries) = (4, 2);
    let of = |holder, name| Descriptor::named(0, name, key(holder).public_key().into());
    for _restarted in [false, true] {
        let running = site.start(options.clone()).await;
        let make = async |holder, name| {
            let update = running.next(&of(holder, name), value(0), holder).await;
            let promise = running.client.put(&update).await?;
            running.client.confirm(&update, &promise).await
        };
        for name in ["a", "b"] {
            make(1, name).await.unwrap();
        }
        let refusal = make(1, "c").await.unwrap_err().to_string();
        assert!(
            refusal.contains("may make only 2") || refusal.contains("only 4"),
            "{refusal}"
        );
        // Naming a key as a writer uses up nothing of its own.
        for name in ["a", "b"] {
            make(2, name).await.unwrap();
        }
        assert!(
            make(3, "a")
                .await
                .unwrap_err()
                .to_string()
                .contains("only 4 entries")
        );
        running.server.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn only_updates_need_a_token() {
    let (site, mut options) = (Site::new(), quick());
    options.server.tokens = Some(Tokens::parse("0123456789abcdef").unwrap());
    let running = site.start(options).await;
    let update = running.next(&entry("a"), value(1), 1).await;
    assert!(matches!(
        running.client.put(&update).await,
        Err(Error::Unauthenticated)
    ));
    let holder = Endpoint::new(running.server.address().to_string()).token("0123456789abcdef");
    let holder = holder.registry(site.policy()).await.unwrap();
    let promise = holder.put(&update).await.unwrap();
    running.client.confirm(&update, &promise).await.unwrap();
}

#[tokio::test]
async fn bad_calls_are_refused_one_by_one_and_spoil_no_others() {
    let (site, mut options) = (Site::new(), quick());
    (options.limits.writer_rate, options.limits.writer_burst) = (1, 1);
    let running = site.start(options).await;
    let url = format!("http://{}", running.server.address());
    let grpc = RegistryClient::connect(url).await.unwrap();
    let put = async |updates: Vec<Vec<u8>>| {
        let registry_id = site.id.to_bytes().into();
        grpc.clone()
            .put(PutRequest {
                registry_id,
                updates,
            })
            .await
    };
    let good = running.next(&entry("a"), value(1), 1).await;
    let padded = running
        .next(&entry("b"), value(1), 1)
        .await
        .approved_by(site.id, &key(9));
    let mut forged = running.next(&entry("c"), value(1), 1).await.to_bytes();
    *forged.iter_mut().nth_back(40).unwrap() ^= 1;
    let mixed = vec![forged, b"junk".into(), good.to_bytes(), padded.to_bytes()];
    let outcomes = put(mixed).await.unwrap().into_inner().outcomes;
    let reasons = Vec::from_iter(
        outcomes
            .iter()
            .map(|it| (it.reason(), it.promise.is_empty())),
    );
    let (no, bad) = ((Reason::Unapproved, true), (Reason::Malformed, true));
    assert_eq!(reasons, [no, bad, (Reason::Unspecified, false), no]);

    let mut many = Vec::new();
    for name in 0..50 {
        many.push(running.next(&entry(name), value(1), 1).await.to_bytes());
    }
    let hasty = put(many).await.unwrap_err();
    assert!(
        matches!(Refusal::of(&hasty), Some(Refusal::Overloaded { .. })),
        "{hasty}"
    );
    assert_eq!(
        put(vec![Vec::new(); 257]).await.unwrap_err().code(),
        Code::InvalidArgument
    );
    assert_eq!(
        put(vec![vec![0; 81 << 10]]).await.unwrap_err().code(),
        Code::OutOfRange
    );
    let elsewhere = grpc.clone().put(PutRequest::default()).await;
    assert!(
        elsewhere
            .unwrap_err()
            .message()
            .contains("policy is of another")
    );

    for (kind, commit) in
        (0..4).flat_map(|kind| [None, Some(0), Some(u64::MAX)].map(|it| (kind, it)))
    {
        let questions = vec![
            Question {
                entry_id: vec![7; 32],
                kind,
                commit
            };
            64
        ];
        let reply = grpc
            .clone()
            .get(GetRequest {
                questions,
                ..Default::default()
            })
            .await;
        match reply {
            Ok(reply) => assert_eq!(reply.get_ref().pages.len(), 64),
            Err(status) => assert_eq!((status.code(), commit), (Code::InvalidArgument, None)),
        }
    }
    for (commit, offset) in [(u64::MAX, 0), (0, u64::MAX)] {
        let request = ReadUpdatesRequest {
            commit,
            offset,
            end: u64::MAX,
        };
        let parts = grpc
            .clone()
            .read_updates(request)
            .await
            .unwrap()
            .into_inner()
            .parts;
        assert!(parts.first().is_none_or(|part| part.updates.is_empty()));
    }
}
