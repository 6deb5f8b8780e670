//! A sequencer that signs an invalid block, or two histories.

use std::fs;
use std::path::Path;

use sumac_dictionary::{Call, Effects, Evidence, Key, Rule, SignedHeader, StateMachine};
use sumac_dictionary_server::{Error, Result, Runner, Server};

use crate::site::{
    Site, assert_fails, bundle, copy_folder, quick_disk, sign, until, url, validate,
};

/// The program, but it writes 99 wherever it writes.
struct Crooked<'a>(&'a Runner);

impl StateMachine for Crooked<'_> {
    fn run(
        &self,
        call: Call<'_>,
        read: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let mut effects = self.0.run(call, read)?;
        (effects.writes.iter_mut()).for_each(|(_, value)| *value = Some(vec![99]));
        Ok(effects)
    }
}

/// A sequencer with two valid blocks, and an invalid third.
async fn cheat(site: &Site) -> Server {
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, [1, 1]).await;
    let mut sender = site.sender(&[url(&sequencer)]);
    let transaction = sign(&mut sender, &[("add", 1, 1)]).await.unwrap().remove(0);
    let bundle = bundle(sender.dictionary(), transaction).await;
    sequencer.shutdown().await.unwrap();

    let ((archive, state), crooked) = (site.folder.archive().unwrap(), Crooked(&site.runner));
    let mut draft = state.draft(&crooked);
    draft.push(bundle, None).unwrap();
    let (block, step) = draft.seal(Vec::new(), &site.folder.key().unwrap()).unwrap();
    archive.append(&block, &step.base, &step.delta).unwrap();
    drop(archive);
    site.sequencer().await
}

/// Two sequencers that share block 1, each with its blocks 2 and 3.
async fn fork(site: &Site) -> [(Server, [SignedHeader; 2]); 2] {
    let sequencer = site.sequencer().await;
    site.blocks(&sequencer, [0]).await;
    sequencer.shutdown().await.unwrap();
    copy_folder(&site.root, &site.path("twin"));
    let branch = async |name, cell| {
        let server = site.sequencer_in(name, quick_disk()).await.unwrap();
        site.blocks(&server, [cell]).await;
        let second = server.head();
        site.blocks(&server, [cell]).await;
        let heads = [second, server.head()];
        (server, heads)
    };
    [branch("sequencer", 1).await, branch("twin", 2).await]
}

/// The block and the rule for which the file convicts the sequencer.
fn verdict(site: &Site, evidence: &Path) -> (u64, Rule) {
    let evidence = Evidence::from_bytes(&fs::read(evidence).unwrap()).unwrap();
    let (block, breach) = evidence.check(site.genesis.id(), &site.runner).unwrap();
    (block, breach.rule)
}

#[track_caller]
fn assert_convicts(site: &Site, outcome: Result<()>, expected: (u64, Rule)) {
    let Err(Error::Fraud {
        block,
        breach,
        evidence,
    }) = outcome
    else {
        panic!("{outcome:?}");
    };
    assert_eq!((block, breach.rule), expected);
    assert_eq!(verdict(site, &evidence), expected);
}

#[tokio::test]
async fn a_validator_stops_before_an_invalid_block_with_evidence_that_convicts() {
    let site = Site::new();
    let sequencer = cheat(&site).await;
    for start in [0, 2] {
        let mut validator = site.validator("validator", &[url(&sequencer)]).await;
        assert_eq!(validator.validator().head().number(), start);
        let outcome = validate(&mut validator, 3).await;
        assert_convicts(&site, outcome, (3, Rule::Resulting));
    }
}

#[tokio::test]
async fn an_archive_that_meets_an_invalid_block_keeps_serving_its_last_valid_state() {
    let site = Site::new();
    let sequencer = cheat(&site).await;
    let own = site.following(&[url(&sequencer)]);
    let archive = site.archive_in("archive", quick_disk(), own).await.unwrap();
    until(|| {
        let mut metrics = String::new();
        prometheus_client::encoding::text::encode(&mut metrics, &archive.metrics()).unwrap();
        metrics.contains("\nsumac_dictionary_invalid_block 1")
    })
    .await;
    let evidence = site.path("archive/block-3.evidence");
    assert_eq!(verdict(&site, &evidence), (3, Rule::Resulting));
    assert_eq!(archive.head().number(), 2);
    assert_eq!(site.cells(&archive, 2).await, [(1, 2)].into());
    archive.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_digest_of_another_history_gives_evidence_of_a_fork() {
    let site = Site::new();
    let [(own, own_heads), (other, other_heads)] = fork(&site).await;
    let mut validator = site.validator("validator", &[url(&own)]).await;
    validate(&mut validator, 2).await.unwrap();
    let later = validator.check_passed(other_heads[1].digest()).await;
    assert_fails(later, "comes after block 2");
    validate(&mut validator, 3).await.unwrap();
    for (own, other) in own_heads.into_iter().zip(other_heads) {
        validator.check_passed(own.digest()).await.unwrap();
        let outcome = validator.check_passed(other.digest()).await;
        assert_convicts(&site, outcome, (other.number(), Rule::Single));
    }

    // A server of the other history gives the headers that lead to another head.
    let client = site.client(&[url(&other)]);
    let found = client.fork_between(other_heads[0].digest(), &own_heads[1]);
    let evidence = found.await.unwrap().unwrap();
    let (block, breach) = evidence.check(site.genesis.id(), &site.runner).unwrap();
    assert_eq!((block, breach.rule), (3, Rule::Single));
}

#[tokio::test]
async fn a_validator_that_is_shown_another_history_convicts_the_sequencer() {
    let site = Site::new();
    let [(own, _), (other, _)] = fork(&site).await;
    for (last, rule) in [(2, Rule::Chained), (3, Rule::Single)] {
        let mut validator = site.validator("validator", &[url(&own)]).await;
        validate(&mut validator, last).await.unwrap();
        drop(validator);
        let mut validator = site.validator("validator", &[url(&other)]).await;
        let outcome = validator.step(u64::MAX, false).await;
        assert_convicts(&site, outcome.map(drop), (3, rule));
    }
}
