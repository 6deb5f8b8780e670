//! A block whose changes take several commits of the store.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::Duration;

use sumac_dictionary::{
    Ask, Block, Bundle, Call, Context, Declared, Effects, Key, MAX_KEYS, Point, Slot, StateMachine,
    Step, Terms, Transaction, Validator,
};
use sumac_dictionary_server::{Archive, Folder};
use sumac_kvstore::{Disk, Fault, FaultKind, MAX_TOUCHED_KEYS, Operation, Simulation, Store};
use sumac_primitives::{Fr, Response};

use crate::program::key_of;
use crate::site::{Site, caller, copy_folder, quick_disk};

/// Deleting the lower half moves the upper half, and so changes the index and the slot of each.
const CELLS: u64 = 4224;

/// Writes one value, or none, to each key of the group that its argument numbers.
struct Writer(Vec<Vec<Key>>, Option<Vec<u8>>);

impl StateMachine for Writer {
    fn run(
        &self,
        call: Call<'_>,
        _: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let group: usize = call.args[0].to_string().parse().unwrap();
        Ok(Effects {
            response: Response::Accepted(Vec::new()),
            outputs: Vec::new(),
            writes: (self.0[group].iter().map(|key| (*key, self.1.clone()))).collect(),
        })
    }
}

/// The next block, which writes `cells`. The window has every slot, so no context need be true.
fn block(
    site: &Site,
    (archive, state): (&Archive, &Validator),
    cells: Range<u64>,
    value: Option<Vec<u8>>,
) -> (Block, Step) {
    let keys = Vec::from_iter(cells.map(|cell| key_of(&site.genesis, cell)));
    let writer = Writer(keys.chunks(MAX_KEYS).map(Vec::from).collect(), value);
    let mut draft = state.draft(&writer);
    for (group, keys) in (0_u64..).zip(&writer.0) {
        let is_deletable = writer.1.is_none();
        let terms = Terms {
            method: 0,
            args: vec![Fr::from(group)],
            keys: (keys.iter().map(|&key| Declared { key, is_deletable })).collect(),
            nonce: [0; 16],
            expiry: state.head().number() + 1,
            after: None,
        };
        let context = Context {
            version: 0,
            position: 0,
            slot: Slot::default(),
            proof: Point::identity(),
        };
        let transaction = Transaction::sign(terms, site.genesis.id(), &caller());
        let bundle = Bundle::new(transaction, |_| Ok::<_, ()>(context.clone()));
        draft.push(bundle.unwrap(), None).unwrap();
    }
    let removed = archive.contents(draft.removed()).unwrap();
    draft.seal(removed, &site.folder.key().unwrap()).unwrap()
}

fn contents(archive: &Archive, buckets: usize) -> Vec<Option<Slot>> {
    let buckets = archive.contents(0..buckets as u32).unwrap();
    buckets.into_iter().flat_map(|bucket| bucket.0).collect()
}

/// Appends a block to a copy of the site's folder, and crashes after the block's place and the first
/// commit of its changes. The journal may write several commits at once, so an attempt may miss.
fn cut(site: &Site, (block, step): &(Block, Step)) -> PathBuf {
    let durable = |root: &Path| Store::inspect(&Disk::real(), &root.join("store")).unwrap();
    // A start writes the last block again, which is small and takes one commit.
    let before = durable(&site.root).seq + 1;
    let attempt = |seed| {
        let root = site.path(&format!("{}-{seed}", block.head.header.digest()));
        copy_folder(&site.root, &root);
        let simulation = Simulation::new(seed);
        let folder = Folder::open(&simulation.disk(), &root).unwrap();
        let (archive, _) = folder.archive().unwrap();
        while durable(&root).seq < before {
            std::thread::sleep(Duration::from_millis(1));
        }
        simulation.inject(Fault {
            kind: FaultKind::Crash,
            operation: Some(Operation::Sync),
            file: "journal",
            after: 1,
        });
        _ = archive.append(block, &step.base, &step.delta);
        drop(archive);
        let written = Store::verify(&Disk::real(), &root.join("store")).unwrap();
        (written.seq == before + 2).then_some(root)
    };
    (0..100).find_map(attempt).expect("every attempt misses")
}

#[test]
fn a_block_that_is_cut_between_its_commits_is_whole_after_a_restart() {
    let site = Site::new();
    let (archive, mut state) = site.folder.archive().unwrap();
    for cells in [0..CELLS, 0..1] {
        let (block, step) = block(&site, (&archive, &state), cells, Some(vec![7]));
        archive.append(&block, &step.base, &step.delta).unwrap();
        state.advance(step);
    }
    // The first commit of the one ends among the index, and that of the other among the slots.
    let deleted = [0..CELLS / 2, 0..CELLS / 3];
    let blocks = deleted.map(|cells| block(&site, (&archive, &state), cells, None));
    let (buckets, before) = (archive.buckets(), contents(&archive, archive.buckets()));
    drop(archive);

    let keys = (0..CELLS).step_by(67).map(|it| key_of(&site.genesis, it));
    let asks = Vec::from_iter(keys.flat_map(|key| [Ask::covering(key), Ask::preceding(key)]));
    for next @ (_, step) in &blocks {
        let mut slots = before.clone();
        (step.delta.written()).for_each(|(at, slot)| slots[at as usize] = slot.cloned());
        assert!(2 * step.delta.written().count() > MAX_TOUCHED_KEYS);

        let folder = Folder::open(&quick_disk(), &cut(&site, next)).unwrap();
        let (archive, state) = folder.archive().unwrap();
        assert_eq!(*state.base(), step.base);
        assert!(contents(&archive, buckets) == slots);
        let proofs = archive.prove(&asks).unwrap();
        assert_eq!(proofs.list.len(), asks.len());
        proofs.check(&site.genesis).unwrap();
    }
}
