//! What the numbers of an epoch's entries show, and their times.

use sumac_primitives::spartan::{Part, SPLITS};
use sumac_proto::v1::ReadTraceRequest;
use sumac_trace::internal::Entry;

use super::grid::{COLUMNS, NAMED, grid};
use super::published::epochs;
use super::secret::Secret;
use crate::local::{Local, connect};

/// An epoch is quiet if its methods name at most this many keys.
const QUIET: usize = 256;

/// A service whose secret gives its first epoch such a padding of opens and drops.
fn padded(wanted: impl Fn([usize; 2]) -> bool) -> Local {
    let mut services = std::iter::repeat_with(grid);
    services
        .find(|local| wanted(Secret::of(local).padding(1)))
        .unwrap()
}

/// The first epoch's slots in a copy of `local` that fills each of these pairs of rows with `value`.
async fn slots_after(
    local: &Local,
    rows: impl IntoIterator<Item = [u16; 2]>,
    value: u8,
) -> [usize; 2] {
    let copy = local.fork();
    copy.prover().allow_all();
    let service = copy.start().await;
    for rows in rows {
        service.submit(copy.fill(rows, value)).await.unwrap();
    }
    let audited = service.audit().await.unwrap();
    assert_eq!(copy.verify().audited, audited);
    let epoch = epochs(&copy).remove(0);
    [Part::Open, Part::Drop].map(|part| epoch.of(part).len() * SPLITS)
}

#[tokio::test]
async fn a_busy_epoch_adds_a_secret_to_each_count_up_to_the_keys_that_its_methods_name() {
    const FILLS: usize = QUIET / NAMED + 1;
    // The opens' padding passes the cap if a row is opened for each request, and the drops' is less.
    let cap = FILLS * NAMED;
    let local = padded(|[opens, drops]| opens > cap / 2 + SPLITS && (SPLITS..100).contains(&drops));
    let [opens, drops] = Secret::of(&local).padding(1);
    let whole = |slots: usize| slots.next_multiple_of(SPLITS);

    let one_row = slots_after(&local, [[1, 1]; FILLS], 0).await;
    assert_eq!(one_row, [COLUMNS + opens, COLUMNS + drops].map(whole));
    // These touch only half of the keys that they name.
    let many_rows = slots_after(&local, (0..FILLS as u16).map(|row| [row; 2]), 7).await;
    assert_eq!(many_rows, [cap, whole(drops)]);
}

#[tokio::test]
async fn a_quiet_epoch_has_a_slot_for_each_key_that_its_methods_name_whatever_they_did() {
    // This padding alone would leave the last case far below its cap.
    let local = padded(|[opens, drops]| opens.max(drops) < QUIET / 2);
    // All that it names is opened and kept; half of it; half is opened, and dropped again.
    for (rows, value) in [([1, 2], 7), ([1, 1], 7), ([1, 1], 0)] {
        assert_eq!(
            slots_after(&local, [rows], value).await,
            [NAMED; 2],
            "{rows:?} {value}"
        );
    }
    assert_eq!(
        slots_after(&local, [[1, 1]; QUIET / NAMED], 7).await,
        [QUIET; 2]
    );
}

#[tokio::test]
async fn the_proofs_of_opens_drops_and_scans_reach_a_reader_at_one_moment() {
    let local = grid();
    let service = local.start().await;
    service.submit(local.fill([1, 2], 7)).await.unwrap();
    let follow = ReadTraceRequest {
        offset: 0,
        follow: true,
    };
    let mut reader = connect(&service)
        .await
        .read_trace(follow)
        .await
        .unwrap()
        .into_inner();
    let (mut copy, mut lengths) = (Vec::new(), Vec::new());
    let read = async {
        while !steps(&copy)
            .last()
            .is_some_and(|(entry, _)| matches!(entry, Entry::Close(_)))
        {
            copy.extend(reader.message().await.unwrap().unwrap().data);
            lengths.push(copy.len());
            // The proofs start only once the reader is seen to keep up.
            if let Some((Entry::Seal(_), _)) = steps(&copy).last() {
                local.prover().allow_all();
            }
        }
    };
    tokio::join!(service.audit(), read).0.unwrap();

    let of_state = steps(&copy)
        .into_iter()
        .filter_map(|(entry, end)| match entry {
            Entry::Argument(argument) if Part::OF_STATE.contains(&argument.part) => Some(end),
            _ => None,
        });
    let ends = Vec::from_iter(of_state);
    assert_eq!(ends.len(), Part::OF_STATE.len());
    let between = ends[0]..ends[ends.len() - 1];
    assert!(
        !lengths.iter().any(|length| between.contains(length)),
        "{lengths:?} {ends:?}"
    );
}

/// Each whole entry of a trace, and where it ends.
fn steps(trace: &[u8]) -> Vec<(Entry, usize)> {
    let mut end = 0;
    let next = || {
        let (entry, length) = Entry::parse(&trace[end..]).unwrap()?;
        end += length;
        Some((entry, end))
    };
    std::iter::from_fn(next).collect()
}
