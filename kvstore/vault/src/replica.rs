//! One party's durable share of the vault, for the length of one run (clauses O16 and O18).

use std::path::Path;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha20Rng;
use sumac_doram::{Doram, Link, Party, Peer, Shared};
use sumac_kvstore::Disk;

use crate::batch::Batch;
use crate::choice::Name;
use crate::fault::{Fault, planted};
use crate::frames::Writer;
use crate::generations::Generations;
use crate::restart::{Settings, agree};
use crate::{Error, Result};

/// The memory, with its journal. All three parties make the same calls in the same order, and after an
/// error they must all restore a new one.
pub struct Replica {
    memory: Doram,
    generations: Generations,
    max_records: u64,
    /// The newest generation, and the end of its journal.
    name: Name,
    journal: Writer,
    /// The builds that it covers.
    saved: u64,
    batches: u64,
}

/// A party's answers to a batch.
pub struct Answers {
    /// The batch's number in the vault's life, from 1.
    pub batch: u64,
    /// Whether the vault was full.
    pub is_full: bool,
    /// This party's part of each reply.
    pub parts: Vec<Vec<u8>>,
}

impl Replica {
    /// Starts a run as party `number`, from the folder `data` and those of the other two. `seed` must be
    /// secret, and never used again.
    pub fn restore(
        number: usize,
        link: Box<dyn Link>,
        seed: [u8; 32],
        (disk, data): (&Disk, &Path),
        settings: Settings,
    ) -> Result<Self> {
        let mut rng = ChaCha20Rng::from_seed(seed);
        let mut party = Party::join(number, link, rng.r#gen())?;
        let generations = Generations::new(disk, data, number, &settings.params);
        let (contents, name) = agree(&mut party, &generations, settings, rng.r#gen())?;
        let mut memory = Doram::new(party, settings.params, contents.records)?;
        for batch in contents.batches {
            batch.run(&mut memory)?;
        }
        Ok(Self {
            journal: save(&generations, name, &mut memory, 0)?,
            saved: memory.builds(),
            batches: name.start,
            max_records: settings.max_records,
            memory,
            generations,
            name,
        })
    }

    /// Makes a batch durable, and runs it. `parts` has this party's parts of up to eight requests, one
    /// after the other.
    pub fn run(&mut self, parts: Vec<u8>) -> Result<Answers> {
        if !Batch::can_have(parts.len()) {
            return Err(Error::Invalid("a batch has the wrong length".into()));
        }
        // If a batch outlasted the cleansing that finds the vault full, it could outgrow its limit.
        let would_outlast = self.memory.accesses_before_cleansing() < Batch::accesses(parts.len());
        if would_outlast && !planted(Fault::LateCleansing) {
            self.memory.cleanse()?;
        }
        let batch = Batch {
            is_full: self.is_full(),
            requests: self.party().input(parts)?,
        };
        self.party().flush()?;
        self.journal.put(&batch.encode())?;
        self.journal.sync()?;
        self.batches += 1;

        let replies = batch.run(&mut self.memory)?;
        self.party().flush()?;
        let output = |reply: &Shared| match planted(Fault::UnmaskedReplies) {
            true => reply.0[0].clone(),
            false => self.memory.party().output(reply),
        };
        Ok(Answers {
            batch: self.batches,
            is_full: batch.is_full,
            parts: replies.iter().map(output).collect(),
        })
    }

    /// Saves a generation if there has been a merge, so that the journal stays short. The answers need
    /// not wait for it.
    pub fn save_if_merged(&mut self) -> Result<()> {
        if self.memory.builds() > self.saved {
            (self.name.number, self.name.start) = (self.name.number + 1, self.batches);
            self.journal = save(&self.generations, self.name, &mut self.memory, self.saved)?;
            self.saved = self.memory.builds();
        }
        Ok(())
    }

    /// Fails if the journal is gone, so that an idle party is refilled before another loses its own.
    pub(crate) fn require_journal(&self) -> Result<()> {
        Ok(self.journal.require_in_place()?)
    }

    /// The party, for agreeing on the next batch.
    pub(crate) fn party(&mut self) -> &mut Party {
        self.memory.party()
    }

    /// The power of two that covered the records at the last cleansing.
    pub fn size(&self) -> u64 {
        self.memory.size() as u64
    }

    /// Whether it stores no more values. Below its limit the size can at most double before the next
    /// cleansing, so it never passes it.
    pub(crate) fn is_full(&self) -> bool {
        self.size() >= self.max_records
    }

    /// The batches of the vault's whole life.
    pub fn batches(&self) -> u64 {
        self.batches
    }
}

/// Saves a generation, and deletes the others once both peers have said that they have saved it too.
fn save(generations: &Generations, name: Name, memory: &mut Doram, saved: u64) -> Result<Writer> {
    memory.party().flush()?;
    let journal = generations.save(name, memory, saved)?;
    if planted(Fault::DeletedEarly) {
        generations.keep_only(&[name])?;
    }
    let party = memory.party();
    (Peer::BOTH.into_iter()).try_for_each(|peer| party.tell(peer, &[1]))?;
    party.flush()?;
    (Peer::BOTH.into_iter()).try_for_each(|peer| party.hear(peer, 1).map(drop))?;
    generations.keep_only(&[name])?;
    Ok(journal)
}
