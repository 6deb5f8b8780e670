//! Serializability, and what conflicts with what.

use std::pin::pin;
use std::sync::{Arc, mpsc};
use std::task::{Context, Poll, Wake, Waker};
use std::thread;

use sumac_kvstore::{
    CommitError, Direction, Entry, Error, MAX_PAYLOAD_BYTES, MAX_TOUCHED_KEYS, MAX_VALUE_BYTES,
    Position, Record, Transaction,
};

use crate::support::*;

fn conflicts(outcome: Outcome) -> bool {
    matches!(outcome, Err(CommitError::Conflict))
}

#[test]
fn readers_of_one_key_never_conflict_and_each_sees_the_stamp_before_it() {
    let site = Site::new(0);
    let store = site.open();
    write(&store, &[(1, Some(7))]);
    let mut readers = [store.begin(), store.begin(), store.begin()];
    for reader in &mut readers {
        assert_eq!(reader.get(&key(1)).unwrap(), value(7));
    }
    for (reader, seq) in readers.into_iter().zip(1..) {
        let (_, done) = commit(reader, &[(1, Some(7))]).unwrap();
        let value = value(7);
        assert_eq!(done.changes[0].old, Some(Record { value, seq }));
    }
}

#[test]
fn a_changed_read_conflicts_whether_or_not_the_key_is_touched() {
    let site = Site::new(0);
    let store = site.open();
    for (round, touched) in [(1, 1), (2, 9)] {
        let mut reader = store.begin();
        reader.get(&key(1)).unwrap();
        assert!(reader.is_current().unwrap());
        write(&store, &[(1, Some(round))]);
        assert!(!reader.is_current().unwrap());
        assert!(conflicts(commit(reader, &[(touched, Some(0))])));
    }
    assert_eq!(store.pending_progress().seq, 2);
}

#[test]
fn a_search_conflicts_exactly_when_its_result_changes() {
    let cases = [
        (Direction::Ascending, (12, Some(0)), true),
        (Direction::Ascending, (14, None), true),
        (Direction::Ascending, (14, Some(0)), true),
        (Direction::Ascending, (12, None), false),
        (Direction::Ascending, (15, Some(0)), false),
        (Direction::Ascending, (9, Some(0)), false),
        (Direction::Descending, (20, Some(0)), true),
        (Direction::Descending, (14, None), false),
        (Direction::Descending, (21, Some(0)), false),
    ];
    let site = Site::new(0);
    let store = site.open();
    for (direction, change, matters) in cases {
        let reset = |store| {
            write(store, &[(change.0, None)]);
            write(store, &[(14, Some(1)), (16, Some(1))]);
        };
        let search = |mut searcher: Transaction| {
            searcher.seek(key(10)..=key(20), direction).unwrap();
            searcher
        };
        reset(&store);
        let optimistic = search(store.begin());
        write(&store, &[change]);
        assert_eq!(conflicts(commit(optimistic, &[])), matters);

        reset(&store);
        let protected = search(store.begin_protected());
        assert_eq!(conflicts(commit(store.begin(), &[change])), matters);
        commit(protected, &[]).unwrap();
        reset(&store);
    }
}

#[test]
fn a_protected_transaction_stops_only_changes_to_what_it_read() {
    let site = Site::new(0);
    let store = site.open();
    write(&store, &[(1, Some(1))]);
    let mut protected = store.begin_protected();
    protected.get(&key(1)).unwrap();
    assert!(conflicts(commit(store.begin(), &[(1, Some(2))])));
    write(&store, &[(1, Some(1)), (2, Some(2))]);
    drop(protected);
    write(&store, &[(1, Some(2))]);
}

#[test]
fn every_writer_of_a_hot_key_commits_in_two_attempts_and_loses_no_update() {
    const THREADS: u64 = 8;
    const EACH: u64 = 100;
    let site = Site::new(0);
    let store = site.open();
    let increment = |mut transaction: Transaction, own| {
        let [hot, mine] = [0, own].map(|at| number(transaction.get(&key(at)).unwrap()));
        thread::yield_now();
        commit(transaction, &[(0, Some(hot + 1)), (own, Some(mine + 1))])
    };
    thread::scope(|scope| {
        for own in 1..=THREADS {
            let store = &store;
            scope.spawn(move || {
                for _ in 0..EACH {
                    if conflicts(increment(store.begin(), own)) {
                        increment(store.begin_protected(), own).unwrap();
                    }
                }
            });
        }
    });
    write(&store, &[]);
    assert_eq!(read(&store, 0), Some(THREADS * EACH));
    assert!((1..=THREADS).all(|own| read(&store, own) == Some(EACH)));
    for entry in journal(&store, 0) {
        let Entry::Commit(done) = entry else {
            panic!("only commits were made")
        };
        if let Some(hot) = done.changes.first() {
            assert_eq!(number(hot.new.clone()), done.seq);
            assert_eq!(hot.old.as_ref().map_or(0, |old| old.seq), done.seq - 1);
        }
    }
}

#[test]
fn a_refused_or_oversized_commit_uses_no_seq() {
    let site = Site::new(0);
    let store = site.open();
    let attempt = |touched, payload: Result<Vec<u8>, &'static str>| {
        store.begin().commit(touched, |_| payload).unwrap_err()
    };
    let refused = attempt(vec![(key(1), value(1))], Err("expired"));
    assert!(matches!(refused, CommitError::Refused("expired")));
    let too_many = (0..=MAX_TOUCHED_KEYS as u64).map(|n| (key(n), None));
    for (touched, payload) in [
        (vec![(key(1), None), (key(1), None)], 0),
        (vec![(key(1), Some(vec![0; MAX_VALUE_BYTES + 1]))], 0),
        (too_many.collect(), 0),
        (vec![(key(1), value(1))], MAX_PAYLOAD_BYTES + 1),
    ] {
        let error = attempt(touched, Ok(vec![0; payload]));
        assert!(matches!(error, CommitError::Store(Error::Invalid(_))));
    }
    assert_eq!(read(&store, 1), None);
    assert_eq!(write(&store, &[]).seq, 1);
}

#[test]
fn the_largest_commit_can_be_read_back() {
    let site = Site::new(0);
    let store = site.open();
    let largest = || {
        let keys = 0..MAX_TOUCHED_KEYS as u64;
        let touched = keys.map(|n| (key(n), Some(vec![1; MAX_VALUE_BYTES])));
        let payload = |_| Ok::<_, ()>(vec![2; MAX_PAYLOAD_BYTES]);
        store.begin().commit(touched.collect(), payload).unwrap()
    };
    largest();
    let (position, with_old_values) = largest();
    store.durable(position).wait().unwrap();
    assert_eq!(journal(&store, 1), [Entry::Commit(with_old_values)]);
}

#[test]
fn a_task_that_awaits_a_position_is_woken_by_its_sync_or_by_the_close() {
    struct Signal(mpsc::Sender<()>);
    impl Wake for Signal {
        fn wake(self: Arc<Self>) {
            self.0.send(()).unwrap();
        }
    }
    let site = Site::new(0);
    let store = site.open();
    let (sender, woken) = mpsc::channel();
    let waker = Waker::from(Arc::new(Signal(sender)));
    let context = &mut Context::from_waker(&waker);
    let mut first = pin!(store.durable(Position(1)));
    let mut second = pin!(store.durable(Position(2)));
    assert!(first.as_mut().poll(context).is_pending());
    assert!(second.as_mut().poll(context).is_pending());

    store.cut(|_, _| Vec::new()).unwrap();
    woken.recv().unwrap();
    assert!(matches!(first.poll(context), Poll::Ready(Ok(()))));
    assert!(second.as_mut().poll(context).is_pending());
    store.close().unwrap();
    woken.recv().unwrap();
    assert!(matches!(
        second.poll(context),
        Poll::Ready(Err(Error::Closed))
    ));
}
