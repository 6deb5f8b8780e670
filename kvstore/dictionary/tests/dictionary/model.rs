//! Seeded requests through real servers, held against a plain map.

use ark_ff::UniformRand;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::Fr;
use sumac_dictionary::{Kzg, Setup};
use sumac_dictionary_server::Opener;

use crate::site::{
    Call, Cells, Site, WIDTH, assert_fails, assert_sums, caught_up, read, run, url, validate,
};

const CELLS: u64 = 40;

/// Draws a call, and applies it to the map. It also gives what the method returns.
fn draw(rng: &mut ChaCha8Rng, cells: &mut Cells, is_growing: bool) -> (Call, Option<u64>) {
    let (cell, value) = (rng.gen_range(0..CELLS), rng.gen_range(1..1000));
    if rng.gen_bool(if is_growing { 0.1 } else { 0.9 }) {
        let cell = cells.range(cell..).next().map_or(cell, |(cell, _)| *cell);
        cells.remove(&cell);
        (("put", cell, 0), None)
    } else if rng.r#gen() {
        cells.insert(cell, value);
        (("put", cell, value), None)
    } else {
        let sum = cells.entry(cell).or_default();
        *sum += value;
        (("add", cell, value), Some(*sum))
    }
}

#[tokio::test]
async fn every_kind_of_server_agrees_with_a_plain_map_through_growth_and_shrinkage() {
    let (site, mut rng) = (Site::new(), ChaCha8Rng::seed_from_u64(1));
    let sequencer = site.sequencer().await;
    let full = site.archive("full", &sequencer, "all").await;
    let most = site.archive("most", &full, "0,2/3").await;
    let rest = site.archive("rest", &most, "1/3").await;
    let mut validator = site.validator("validator", &[url(&rest)]).await;
    let mut sender = site.sender(&[url(&sequencer), url(&most), url(&rest)]);
    let readers = [vec![url(&full)], vec![url(&most), url(&rest)]].map(|urls| site.client(&urls));
    let (mut cells, mut buckets) = (Cells::new(), Vec::new());
    for round in 0..28 {
        let count = rng.gen_range(1..=14);
        let drawn = (0..count).map(|_| draw(&mut rng, &mut cells, round / 7 % 2 == 0));
        let (calls, sums): (Vec<_>, Vec<_>) = drawn.unzip();
        let sums = Vec::from_iter(sums.into_iter().flatten());
        assert_sums(&run(&mut sender, &calls).await, &sums);

        caught_up(&rest, &sequencer).await;
        let head = sequencer.head();
        for reader in &readers {
            assert_eq!(read(reader, CELLS, head.number()).await.unwrap(), cells);
        }
        validate(&mut validator, head.number()).await.unwrap();
        let state = validator.validator();
        assert_eq!((state.head(), state.keys()), (&head, cells.len() as u64));
        buckets.push(state.base().commitments.0.len());
        assert_eq!(buckets[round], (cells.len() + 1).div_ceil(WIDTH));
    }
    assert!(buckets[6] > buckets[13] + 2 && buckets[20] > buckets[27] + 2);
    let clients = readers.iter().chain([sender.dictionary()]);
    assert!(clients.flat_map(|it| it.faults()).all(|it| !it.has_lied));
}

#[tokio::test]
async fn a_cached_proof_verifies_after_no_change_of_its_bucket_a_few_and_many() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    let archive = site.archive("archive", &sequencer, "all").await;
    let mut cells = Cells::from([(0, 1), (1, 1), (2, 1)]);
    site.blocks(&sequencer, 0..3).await;
    for blocks in [0, 0, 1, 2, 11, 10, 12] {
        // Each block changes three slots of the one bucket, and a refresh passes over 32 changes.
        for _ in 0..blocks {
            let calls = [0, 1, 2].map(|cell| ("add", cell, 1));
            site.run(&sequencer, &calls).await;
            cells.values_mut().for_each(|value| *value += 1);
        }
        caught_up(&archive, &sequencer).await;
        assert_eq!(site.cells(&archive, 4).await, cells);
    }
}

#[test]
fn an_opener_commits_as_the_scheme_does() {
    let mut rng = ChaCha8Rng::seed_from_u64(2);
    for width in [2, 8, 64] {
        let kzg = Kzg::new(Setup::insecure_alone(width, &mut rng).unwrap());
        let opener = Opener::new(&kzg);
        let random = Vec::from_iter((0..width).map(|_| Fr::rand(&mut rng)));
        let plain = [0, 1, -1].map(|value| vec![Fr::from(value); width]);
        for values in plain.iter().chain([&random]) {
            assert_eq!(opener.commit(values), kzg.commit(values));
            let last = width - 1;
            let proof = opener.commit(&kzg.quotient(values, last));
            assert_eq!(proof, kzg.open(values, last));
        }
    }
}

#[tokio::test]
async fn a_bucket_that_no_archive_has_is_named_as_lost() {
    let site = Site::new();
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, 0..6).await;
    let even = site.archive("even", &sequencer, "0/2").await;
    let client = site.client(&[url(&even)]);
    assert_eq!(read(&client, 3, 6).await.unwrap().len(), 3);
    assert_fails(read(&client, 4, 6).await, "no archive has the bucket");
    assert!(client.faults().is_empty());
}
