//! What a power cut may take: everything that the simulated disk has not synced.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rand::Rng;

use crate::disk::operation::Effect;
use crate::disk::os::{private, read_fully};
use crate::disk::{if_found, parent};

const SECTOR_BYTES: usize = 512;

/// How the disk looked when it was last synced, where it differs from now.
#[derive(Debug, Default)]
pub(super) struct Unsynced {
    /// In the order of their first change, which a seed repeats and inode numbers do not.
    files: Vec<DirtyFile>,
    /// The file that each changed name durably stands for.
    names: BTreeMap<PathBuf, Option<File>>,
}

#[derive(Debug)]
struct DirtyFile {
    file: Arc<File>,
    inode: u64,
    durable_size: u64,
    sectors: BTreeMap<u64, Sector>,
}

#[derive(Debug)]
struct Sector {
    durable: [u8; SECTOR_BYTES],
    /// Linux marks pages clean when their sync fails, and a later sync passes them over.
    forgotten: bool,
}

impl Unsynced {
    /// Call it just before the operation on `path` that has this effect.
    pub(super) fn note(&mut self, path: &Path, effect: Effect<'_>) -> io::Result<()> {
        match effect {
            Effect::None => {}
            Effect::Write(file, at, bytes) => {
                self.dirty(file)?.save(at..at + bytes.len() as u64)?;
            }
            Effect::Truncate(file, size) => self.dirty(file)?.save(size..file.metadata()?.len())?,
            Effect::Sync(file) => {
                let dirty = self.dirty(file)?;
                dirty.durable_size = file.metadata()?.len();
                dirty.sectors.retain(|_, sector| sector.forgotten);
                if dirty.sectors.is_empty() {
                    let inode = dirty.inode;
                    self.files.retain(|other| other.inode != inode);
                }
            }
            Effect::Names(names) => {
                for &name in names {
                    let now = if_found(File::open(name))?;
                    self.names.entry(name.to_owned()).or_insert(now);
                }
            }
            Effect::SyncNames => self.names.retain(|name, _| parent(name) != path),
        }
        Ok(())
    }

    pub(super) fn fail_sync(&mut self, file: &Arc<File>) -> io::Result<()> {
        for sector in self.dirty(file)?.sectors.values_mut() {
            sector.forgotten = true;
        }
        Ok(())
    }

    /// Undoes a random part of what was not synced.
    pub(super) fn lose(self, rng: &mut impl Rng) -> io::Result<()> {
        for file in self.files {
            file.lose(rng)?;
        }
        for (name, durable) in self.names {
            if rng.gen_bool(0.5) {
                if_found(fs::remove_file(&name))?;
                if let Some(mut old) = durable {
                    io::copy(&mut old, &mut private().create_new(true).open(&name)?)?;
                }
            }
        }
        Ok(())
    }

    fn dirty(&mut self, file: &Arc<File>) -> io::Result<&mut DirtyFile> {
        let metadata = file.metadata()?;
        let known = self.files.iter().position(|f| f.inode == metadata.ino());
        let at = known.unwrap_or_else(|| {
            self.files.push(DirtyFile {
                file: file.clone(),
                inode: metadata.ino(),
                durable_size: metadata.len(),
                sectors: BTreeMap::new(),
            });
            self.files.len() - 1
        });
        Ok(&mut self.files[at])
    }
}

impl DirtyFile {
    fn save(&mut self, range: Range<u64>) -> io::Result<()> {
        let first = range.start - range.start % SECTOR_BYTES as u64;
        for offset in (first..range.end).step_by(SECTOR_BYTES) {
            let mut durable = [0; SECTOR_BYTES];
            read_fully(&self.file, offset, &mut durable)?;
            let forgotten = false;
            let sector = self.sectors.entry(offset);
            sector.or_insert(Sector { durable, forgotten }).forgotten = false;
        }
        Ok(())
    }

    fn lose(self, rng: &mut impl Rng) -> io::Result<()> {
        let (old, new) = (self.durable_size, self.file.metadata()?.len());
        let size = match rng.gen_range(0..3) {
            0 => old,
            1 => new,
            _ => rng.gen_range(old.min(new)..=old.max(new)),
        };
        let survival = [0.0, 0.5, 0.9, 1.0][rng.gen_range(0..4)];
        for (offset, sector) in self.sectors {
            let written = if sector.forgotten || offset >= new {
                0
            } else if rng.gen_bool(survival) {
                SECTOR_BYTES
            } else {
                rng.gen_range(0..2) * rng.gen_range(0..SECTOR_BYTES)
            };
            let lost = &sector.durable[written..];
            self.file.write_all_at(lost, offset + written as u64)?;
        }
        self.file.set_len(size)
    }
}
