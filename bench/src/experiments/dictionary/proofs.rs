//! How fast an archive proves, and that the trapdoor's contexts are the archive's.

use anyhow::{Result, ensure};
use rand::seq::SliceRandom;
use sumac_dictionary::{Ask, Key};

use super::site::Site;
use crate::measure::{self, Spent};
use crate::report::{Table, cores};

/// The most questions in a call. Each is of another bucket.
const IN_A_CALL: usize = 64;

/// The archive must not have proven anything yet.
pub(super) fn measure(site: &mut Site<'_>, rounds: usize) -> Result<Table> {
    let mut counts = vec![1, measure::cores()];
    counts.dedup();
    // The last bucket may have too few keys.
    let mut buckets = Vec::from_iter(0..site.archive.buckets() - 1);
    buckets.shuffle(&mut site.rng);
    let in_a_call = IN_A_CALL.min(buckets.len() / (rounds * counts.len()));
    let mut best = vec![[Spent::NEVER; 2]; counts.len()];
    let calls = buckets.chunks(in_a_call).take(rounds * counts.len());
    for (buckets, turn) in calls.zip((0..counts.len()).cycle()) {
        let pool = measure::pinned_pool(counts[turn])?;
        let two_keys = |bucket: &usize| {
            let keys = site.mirror.keys_of(*bucket);
            keys.choose_multiple(&mut site.rng, 2).copied().collect()
        };
        let keys: Vec<Vec<Key>> = buckets.iter().map(two_keys).collect();
        // The first key brings its bucket into the cache, where the second finds it.
        for (which, best) in best[turn].iter_mut().enumerate() {
            let asks = Vec::from_iter(keys.iter().map(|two| Ask::covering(two[which])));
            best.keep_best(pool.install(|| prove(site, &asks))?.per(asks.len()));
        }
    }
    let mut table = Table::new(
        "An archive's new proofs a second",
        &["their bucket is"],
        counts.iter().map(|count| cores(*count)),
    );
    for (which, place) in ["read from the store", "in the cache"]
        .into_iter()
        .enumerate()
    {
        table.row(&[place], best.iter().map(|it| it[which].wall.recip()));
    }
    Ok(table)
}

/// The proofs are checked after the clock has stopped.
fn prove(site: &Site<'_>, asks: &[Ask]) -> Result<Spent> {
    let (proofs, spent) = measure::timed(|| site.archive.prove(asks));
    let proofs = proofs?;
    proofs.check(site.archive.genesis())?;
    ensure!(proofs.list.len() == asks.len(), "a proof is missing");
    for proof in &proofs.list {
        ensure!(
            proof.context == site.mirror.context(proof.ask)?,
            "the archive makes another context than the trapdoor"
        );
    }
    Ok(spent)
}
