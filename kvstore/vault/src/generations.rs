//! A party's `data` folder: generations of the memory, each with the journal of what followed (clause O16).
//!
//! A table's records never change, so they have a file of their own, which several generations share.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use sumac_doram::{Doram, Marked, Params, Shared};
use sumac_kvstore::{Disk, Error, Findings, Result, if_found};

use crate::batch::Batch;
use crate::choice::{Holding, Name, Run};
use crate::frames::{Reader, Writer};

const TABLE_PREFIX: &str = "table-";

pub(crate) struct Generations {
    disk: Disk,
    path: PathBuf,
    party: usize,
    /// The bytes of a record.
    width: usize,
}

/// What a generation's own file holds.
struct Manifest {
    cache: Shared,
    /// Each table's build, and its marks.
    tables: Vec<(u64, Vec<u8>)>,
    batches: Vec<Batch>,
    /// Why the journal ends before the file does. A crash may do that.
    torn: Option<Error>,
}

/// A generation, ready to be cleansed and replayed.
#[derive(Default)]
pub(crate) struct Contents {
    pub(crate) records: Shared,
    pub(crate) batches: Vec<Batch>,
}

impl Generations {
    pub(crate) fn new(disk: &Disk, path: &Path, party: usize, params: &Params) -> Self {
        Self {
            disk: disk.clone(),
            path: path.to_owned(),
            party,
            width: params.record_bytes(),
        }
    }

    /// Saves the memory, of whose tables those up to the build `saved` have their files. It returns the
    /// end of the new journal.
    pub(crate) fn save(&self, name: Name, memory: &Doram, saved: u64) -> Result<Writer> {
        let create = |file: String, fill: &dyn Fn(&mut Writer) -> Result<()>| {
            Writer::create(&self.disk, self.party, &self.path.join(file), fill)
        };
        for (build, table) in memory.tables().filter(|(build, _)| *build > saved) {
            create(table_file(name.run, build), &|out| put(out, &table.records))?;
        }
        create(name.to_string(), &|out| {
            put(out, memory.cache())?;
            out.put(&(memory.tables().count() as u64).to_le_bytes())?;
            memory.tables().try_for_each(|(build, table)| {
                out.put(&build.to_le_bytes())?;
                out.put_long(&table.used)
            })
        })
    }

    /// Reads every file, and makes sure that what it lists stays after a power cut.
    pub(crate) fn holdings(&self) -> Result<Vec<Holding>> {
        self.disk.create_dir(&self.path)?;
        self.disk.sync_dir(&self.path)?;
        let holding = |name| {
            let (batches, damage, _) = self.inspect(name);
            let is_whole = damage.is_empty();
            for error in damage {
                let Error::Damaged { path, detail } = error else {
                    return Err(error);
                };
                tracing::warn!(?path, detail, "a file is damaged");
            }
            Ok(Holding {
                name,
                batches,
                is_whole,
            })
        };
        self.names()?.into_iter().map(holding).collect()
    }

    /// Finds the damaged files. The next start has the other two parties mend them.
    pub(crate) fn check(&self) -> Findings {
        let mut found = Findings::default();
        let names = self.names().unwrap_or_else(|error| {
            found.vital.push(error);
            Vec::new()
        });
        if names.is_empty() {
            let detail =
                "it holds no generation, which is right only if the vault has never served";
            found.spare.push(Error::damaged(&self.path, detail));
        }
        for name in names {
            let (_, damage, torn) = self.inspect(name);
            // A party that is running may have deleted it meanwhile.
            if self.path.join(name.to_string()).exists() {
                found.spare.extend(damage.into_iter().chain(torn));
            }
        }
        found
    }

    pub(crate) fn load(&self, name: Name) -> Result<Contents> {
        let manifest = self.manifest(name)?;
        let mut records = manifest.cache;
        for (build, used) in manifest.tables {
            (self.table(name.run, build, used)?).extract_into(&mut records, self.width);
        }
        let batches = manifest.batches;
        Ok(Contents { records, batches })
    }

    /// Deletes all generations but these, durably, and then the tables that none of these needs.
    pub(crate) fn keep_only(&self, names: &[Name]) -> Result<()> {
        let mut needed = HashSet::new();
        for &name in names {
            needed.insert(name.to_string());
            let tables = self.manifest(name)?.tables;
            needed.extend(tables.iter().map(|(build, _)| table_file(name.run, *build)));
        }
        let files = self.disk.list(&self.path)?;
        let remove = |prefix: &str| {
            let is_needless = |file: &&String| file.starts_with(prefix) && !needed.contains(*file);
            (files.iter().filter(is_needless))
                .try_for_each(|it| self.disk.remove(&self.path.join(it)))
        };
        remove(Name::PREFIX)?;
        self.disk.sync_dir(&self.path)?;
        Ok(remove(TABLE_PREFIX)?)
    }

    fn names(&self) -> Result<Vec<Name>> {
        let files = if_found(self.disk.list(&self.path))?.unwrap_or_default();
        Ok(files.iter().filter_map(|file| Name::parse(file)).collect())
    }

    /// The batches of a generation, what keeps it from being whole, and what ends its journal early.
    fn inspect(&self, name: Name) -> (u64, Vec<Error>, Option<Error>) {
        match self.manifest(name) {
            Ok(manifest) => {
                let tables = manifest.tables.into_iter();
                let damage =
                    tables.filter_map(|(build, used)| self.table(name.run, build, used).err());
                (
                    manifest.batches.len() as u64,
                    damage.collect(),
                    manifest.torn,
                )
            }
            Err(error) => (0, vec![error], None),
        }
    }

    fn manifest(&self, name: Name) -> Result<Manifest> {
        let mut input = Reader::open(&self.disk, self.party, &self.path.join(name.to_string()))?;
        let cache = self.records(&mut input)?;
        let tables = (0..input.number()?).map(|_| Ok((input.number()?, input.long()?)));
        let mut manifest = Manifest {
            cache,
            tables: tables.collect::<Result<_>>()?,
            batches: Vec::new(),
            torn: None,
        };
        while manifest.torn.is_none() && !input.is_at_end()? {
            match input.next().map(|bytes| Batch::decode(&bytes)) {
                Ok(Some(batch)) => manifest.batches.push(batch),
                Ok(None) => manifest.torn = Some(input.damaged("a batch is malformed")),
                Err(error @ Error::Damaged { .. }) => manifest.torn = Some(error),
                Err(error) => return Err(error),
            }
        }
        Ok(manifest)
    }

    fn table(&self, run: Run, build: u64, used: Vec<u8>) -> Result<Marked> {
        let path = self.path.join(table_file(run, build));
        let mut input = Reader::open(&self.disk, self.party, &path)?;
        let records = self.records(&mut input)?;
        match used.len() == (records.len() / self.width).div_ceil(8) && input.is_at_end()? {
            true => Ok(Marked { records, used }),
            false => Err(input.damaged("it has the wrong length")),
        }
    }

    fn records(&self, input: &mut Reader) -> Result<Shared> {
        let shares = [input.long()?, input.long()?];
        match shares[0].len() == shares[1].len() && shares[0].len().is_multiple_of(self.width) {
            true => Ok(Shared(shares)),
            false => Err(input.damaged("its records are not whole")),
        }
    }
}

fn put(out: &mut Writer, records: &Shared) -> Result<()> {
    records.0.iter().try_for_each(|share| out.put_long(share))
}

fn table_file(run: Run, build: u64) -> String {
    format!("{TABLE_PREFIX}{}-{build}", hex::encode(run))
}
