//! A party's files: chains of the store's frames, of which the first says whose file it is, and which.

use std::os::unix::ffi::OsStrExt;
use std::path::Path;

use sumac_kvstore::{Disk, DiskFile, Error, Frame, Result, put_frame};

use crate::fault::{Fault, planted};

const MAGIC: &[u8; 8] = b"SUMACVLT";
const VERSION: u32 = 1;
/// Long runs of bytes are cut into frames of this size, and written about as many at a time.
const CHUNK_BYTES: usize = 1 << 20;

/// The end of a file that is being written.
pub(crate) struct Writer {
    file: DiskFile,
    unwritten: Vec<u8>,
    offset: u64,
    chain: u32,
}

/// A place in a file that is being read.
pub(crate) struct Reader {
    file: DiskFile,
    offset: u64,
    chain: u32,
}

fn header(party: usize, path: &Path) -> Vec<u8> {
    let name = path.file_name().unwrap_or_default().as_bytes();
    [&MAGIC[..], &VERSION.to_le_bytes(), &[party as u8], name].concat()
}

impl Writer {
    /// Makes a file of what `fill` puts, atomically and durably. More may be appended.
    pub(crate) fn create(
        disk: &Disk,
        party: usize,
        path: &Path,
        fill: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<Self> {
        let written = disk.replace(path, |file| {
            let mut writer = Self {
                file: file.clone(),
                unwritten: Vec::new(),
                offset: 0,
                chain: 0,
            };
            writer.put(&header(party, path))?;
            fill(&mut writer)?;
            writer.write().map(|()| writer)
        })?;
        let file = disk.open(path)?;
        Ok(Self { file, ..written })
    }

    pub(crate) fn put(&mut self, body: &[u8]) -> Result<()> {
        self.chain = put_frame(&mut self.unwritten, self.chain, |out| out.extend(body));
        match self.unwritten.len() < CHUNK_BYTES {
            true => Ok(()),
            false => self.write(),
        }
    }

    /// Puts bytes of any length.
    pub(crate) fn put_long(&mut self, bytes: &[u8]) -> Result<()> {
        self.put(&(bytes.len() as u64).to_le_bytes())?;
        (bytes.chunks(CHUNK_BYTES)).try_for_each(|chunk| self.put(chunk))
    }

    /// Makes all that was put durable. After an error the file must not be written again.
    pub(crate) fn sync(&mut self) -> Result<()> {
        self.write()?;
        if !planted(Fault::JournalNotSynced) {
            self.file.sync()?;
        }
        Ok(())
    }

    /// Fails if the file has been removed, replaced or cut short.
    pub(crate) fn require_in_place(&self) -> Result<()> {
        Ok(self.file.require_in_place()?)
    }

    fn write(&mut self) -> Result<()> {
        self.file.write_at(self.offset, &self.unwritten)?;
        self.offset += self.unwritten.len() as u64;
        self.unwritten.clear();
        Ok(())
    }
}

impl Reader {
    pub(crate) fn open(disk: &Disk, party: usize, path: &Path) -> Result<Self> {
        let mut reader = Self {
            file: disk.require(path)?,
            offset: 0,
            chain: 0,
        };
        let found = reader.next()?;
        let version = found.strip_prefix(MAGIC).and_then(<[u8]>::first_chunk);
        match version.map(|version| u32::from_le_bytes(*version)) {
            Some(version) if version > VERSION => Err(Error::UnknownVersion {
                path: path.to_owned(),
                version,
            }),
            _ if found == header(party, path) || planted(Fault::OwnerIgnored) => Ok(reader),
            _ => Err(reader.damaged("it is another party's file, or has been renamed")),
        }
    }

    pub(crate) fn next(&mut self) -> Result<Vec<u8>> {
        let frame = Frame::read(&self.file, self.offset, self.chain)?;
        (self.offset, self.chain) = (frame.end, frame.checksum);
        Ok(frame.body)
    }

    /// A frame that holds one number.
    pub(crate) fn number(&mut self) -> Result<u64> {
        let bytes = self.next()?.try_into();
        (bytes.map(u64::from_le_bytes)).map_err(|_| self.damaged("a number is missing"))
    }

    /// Reads what [`Writer::put_long`] put.
    pub(crate) fn long(&mut self) -> Result<Vec<u8>> {
        let length = self.number()?;
        let mut bytes = Vec::with_capacity(length.min(self.file.size()?) as usize);
        while (bytes.len() as u64) < length {
            bytes.extend(self.next()?);
        }
        Ok(bytes)
    }

    pub(crate) fn is_at_end(&self) -> Result<bool> {
        Ok(self.offset >= self.file.size()?)
    }

    pub(crate) fn damaged(&self, detail: &str) -> Error {
        Error::damaged(self.file.path(), detail)
    }
}
