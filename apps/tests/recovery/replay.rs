//! A Spartan service keeps closed epochs in its journal, and makes its pages again from them.

use std::fs;
use std::sync::Arc;

use rand::Rng;
use rand::seq::IteratorRandom;
use sumac_operator::{
    BackupOptions, Ending, Remedy, RestoreOptions, back_up, check_folder, restore,
};
use sumac_trace::internal::Entry;
use tokio::time::timeout;

use crate::common::Backend;
use crate::run::{PATIENCE, Run};
use crate::setting;
use crate::site::{entries, flip};

/// A stopped service whose journal holds two closed epochs, and the entries of its trace from the
/// last one's cut on.
async fn two_closed_epochs() -> (Run, Vec<(Entry, u64)>) {
    let mut run = Run::with_history(Backend::Spartan, 0).await;
    let (service, mut dice) = (run.start(&Arc::default()).await.unwrap(), run.dice());
    run.round(&service, &mut dice).await;
    run.settle(&service).await;
    service.shutdown().await.unwrap();
    assert_eq!(run.closed_in_journal(), 2);
    let epoch = last_epoch(&run);
    (run, epoch)
}

fn last_epoch(run: &Run) -> Vec<(Entry, u64)> {
    let mut all = entries(&run.path("service/trace"));
    let cut = all.iter().rposition(|at| matches!(at.0, Entry::Cut(_)));
    all.split_off(cut.unwrap())
}

/// A copy whose trace ends at byte `end`, with nothing else to say how long it was or what it held.
fn ending_at(original: &Run, end: u64) -> Run {
    let run = original.fork(end);
    for name in ["trace.bookmark", "trace.closes", "trace.pending"] {
        fs::remove_file(run.path("service").join(name)).unwrap();
    }
    let trace = fs::File::options()
        .write(true)
        .open(run.path("service/trace"));
    trace.unwrap().set_len(end).unwrap();
    run
}

/// What must come out the same each time: all but the proofs, and the signature over them.
fn fixed_part(epoch: &[(Entry, u64)]) -> Vec<Vec<u8>> {
    let fixed = |(entry, _): &(Entry, u64)| match entry {
        Entry::Argument(proof) => [&proof.part.to_bytes()[..], &proof.total.to_bytes()].concat(),
        Entry::Close(_) => Vec::new(),
        entry => entry.to_bytes(),
    };
    let mut all = Vec::from_iter(epoch.iter().map(fixed));
    // Proofs come in the order in which they are ready.
    all.sort();
    all
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn closed_epochs_in_the_journal_are_neither_lost_nor_signed_again() {
    let (mut original, epoch) = two_closed_epochs().await;
    a_trace_that_lacks_a_close_is_refused(&original).await;
    each_flip_in_an_open_epoch_is_found(&original, &epoch).await;

    let places = setting("SUMAC_RESUMES", 2) as usize;
    let ends = epoch[..epoch.len() - 1].iter().enumerate().skip(1);
    let mut ends = ends.choose_multiple(&mut original.rng, places.saturating_sub(1));
    ends.insert(0, (0, &epoch[0]));
    for (kept, (_, end)) in ends {
        println!("after entry {kept} of {}", epoch.len());
        let mut run = ending_at(&original, *end);
        let (root, backup) = (run.path("service"), run.path("backup"));
        if kept % 2 == 0 {
            fs::remove_dir_all(root.join("store/sled")).unwrap();
        } else {
            let (disk, mut options) = (run.simulation.disk(), RestoreOptions::default());
            back_up(&disk, &root, &backup, &BackupOptions::default()).unwrap();
            fs::remove_dir_all(&root).unwrap();
            options.risk_reusing_seq = true;
            restore(&disk, &backup, &root, &options).unwrap();
        }
        let service = run.start(&Arc::default()).await.unwrap();
        timeout(PATIENCE, run.settle(&service)).await.unwrap();
        service.shutdown().await.unwrap();
        assert!(fixed_part(&last_epoch(&run)) == fixed_part(&epoch));
    }
}

/// The checkpoint is older than either close. The journal's next cut tells of the first, and only
/// `trace.closes` of the last.
async fn a_trace_that_lacks_a_close_is_refused(original: &Run) {
    let all = entries(&original.path("service/trace"));
    let closes = (0..all.len()).filter(|at| matches!(all[*at].0, Entry::Close(_)));
    let runs = Vec::from_iter(closes.skip(1).map(|at| ending_at(original, all[at - 1].1)));
    is_refused_for_a_close(&runs[0], 2).await;
    let [from, to] = [original, &runs[1]].map(|run| run.path("service/trace.closes"));
    fs::copy(from, to).unwrap();
    is_refused_for_a_close(&runs[1], 3).await;
}

async fn is_refused_for_a_close(run: &Run, epoch: u64) {
    let (disk, root) = (run.simulation.disk(), run.path("service"));
    let found = check_folder(&disk, &root).unwrap();
    assert_eq!((found.len(), found[0].remedy), (1, Remedy::Restore));
    let copied = back_up(&disk, &root, &run.path("backup"), &BackupOptions::default());
    let started = run.start(&Arc::default()).await;
    let errors = [copied.err().unwrap(), started.err().unwrap()].map(|error| error.to_string());
    for error in [&found[0].detail, &errors[0], &errors[1]] {
        let cause = format!("lacks the close of epoch {epoch}");
        assert!(error.contains(&cause), "{error}");
    }
}

/// No close signs these entries yet, and no bookmark covers them.
async fn each_flip_in_an_open_epoch_is_found(original: &Run, epoch: &[(Entry, u64)]) {
    let open = &epoch[..epoch.len() - 1];
    let mut run = ending_at(original, open.last().unwrap().1);
    let (root, trace) = (run.path("service"), run.path("service/trace"));
    assert_eq!(check_folder(&run.simulation.disk(), &root).unwrap(), []);
    for pair in open.windows(2) {
        // Past the entry's length: one that reaches beyond the file looks like a torn end.
        let at = run.rng.gen_range(pair[0].1 + 5..pair[1].1);
        flip(&trace, at);
        let found = check_folder(&run.simulation.disk(), &root).unwrap();
        assert!(found.iter().any(|damage| damage.path == trace), "byte {at}");
        flip(&trace, at);
    }

    // Before the seal, only the pages themselves can show it.
    let pages = open.iter().rfind(|at| matches!(at.0, Entry::Vectors(_)));
    let run = ending_at(original, pages.unwrap().1);
    let trace = run.path("service/trace");
    flip(&trace, pages.unwrap().1 - 9);
    let error = match run.start(&Arc::default()).await {
        Err(error) => error,
        Ok(service) => {
            let ending = timeout(PATIENCE, service.ended()).await.unwrap();
            _ = service.shutdown().await;
            let Ending::Failed(error) = ending else {
                panic!("it goes on over a damaged page");
            };
            error
        }
    };
    assert!(error.to_string().contains(&format!("{trace:?}")), "{error}");
    assert!(
        !last_epoch(&run)
            .iter()
            .any(|at| matches!(at.0, Entry::Seal(_)))
    );
}
