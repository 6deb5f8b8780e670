//! The checkpoint: the cut that recovery starts from, and the caller's own data at that cut.
//!
//! After the header come the cut's payload, the data in frames, and an empty frame.

use std::io::{self, BufWriter, Read, Write};

use crate::disk::DiskFile;
use crate::entry::Cut;
use crate::error::{Error, Result};
use crate::folder::{CHECKPOINT, Folder};
use crate::format::{Frame, HEADER_BYTES, Mark, magic, put_frame};
use crate::snapshot::Snapshot;

const DATA_FRAME_BYTES: usize = 64 << 10;

/// What [`Store::save_checkpoint`](crate::Store::save_checkpoint) saved.
#[derive(Debug)]
pub struct Checkpoint {
    pub(crate) file: DiskFile,
    pub(crate) mark: Mark,
    cut: Cut,
    data_offset: u64,
    data_chain: u32,
}

impl Checkpoint {
    pub(crate) fn open(folder: &Folder) -> Result<Self> {
        let file = folder.disk.require(&folder.file(CHECKPOINT))?;
        let mark = Mark::read(&file, 0, magic::CHECKPOINT)?;
        let payload = Frame::read(&file, HEADER_BYTES as u64, mark.chain)?;
        Ok(Self {
            file,
            mark,
            cut: mark.cut(payload.body),
            data_offset: payload.end,
            data_chain: payload.checksum,
        })
    }

    pub(crate) fn write(
        folder: &Folder,
        snapshot: &Snapshot,
        data: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let mark = snapshot.mark();
        Ok(folder.disk.replace(&folder.file(CHECKPOINT), |file| {
            file.write_at(0, &mark.header(magic::CHECKPOINT))?;
            let mut frames = DataWriter {
                file,
                offset: HEADER_BYTES as u64,
                chain: mark.chain,
            };
            frames.put(&snapshot.cut().payload)?;
            let mut buffered = BufWriter::with_capacity(DATA_FRAME_BYTES, frames);
            data(&mut buffered)?;
            buffered.into_inner()?.put(&[])
        })?)
    }

    /// The cut that it was saved at. In a new store that is cut 0, with no data.
    pub fn cut(&self) -> &Cut {
        &self.cut
    }

    /// Streams the caller's data. No byte is given out before its checksum is checked.
    pub fn data(&self) -> impl Read + Send + use<> {
        DataReader {
            file: self.file.clone(),
            next: Some((self.data_offset, self.data_chain)),
            rest: io::Cursor::default(),
        }
    }

    /// The snapshot at its cut.
    pub(crate) fn snapshot(&self, folder: &Folder) -> Result<Snapshot> {
        // Either of the two may be the file that came from elsewhere.
        let (path, own) = (folder.snapshot(self.cut.number), self.file.path());
        if !folder.disk.exists(&path)? {
            let detail = format!("it is missing, and {own:?} needs it");
            return Err(Error::damaged(&path, detail));
        }
        let snapshot = Snapshot::open(folder, self.cut.number)?;
        if snapshot.mark() != self.mark {
            let detail = format!("it belongs to another history than {own:?}");
            return Err(Error::damaged(&path, detail));
        }
        Ok(snapshot)
    }

    /// Checks the checksums of the caller's data.
    pub(crate) fn verify(&self) -> Result<()> {
        Ok(io::copy(&mut self.data(), &mut io::sink()).map(drop)?)
    }
}

struct DataWriter<'a> {
    file: &'a DiskFile,
    offset: u64,
    chain: u32,
}

impl DataWriter<'_> {
    fn put(&mut self, body: &[u8]) -> io::Result<()> {
        let mut frame = Vec::new();
        let chain = put_frame(&mut frame, self.chain, |out| out.extend_from_slice(body));
        self.file.write_at(self.offset, &frame)?;
        (self.offset, self.chain) = (self.offset + frame.len() as u64, chain);
        Ok(())
    }
}

impl Write for DataWriter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = bytes.len().min(DATA_FRAME_BYTES);
        if count > 0 {
            self.put(&bytes[..count])?;
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

struct DataReader {
    file: DiskFile,
    /// The offset and chain of the next frame, until the empty one was read.
    next: Option<(u64, u32)>,
    rest: io::Cursor<Vec<u8>>,
}

impl Read for DataReader {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.rest.position() == self.rest.get_ref().len() as u64
            && let Some((offset, chain)) = self.next
        {
            let frame = Frame::read(&self.file, offset, chain).map_err(io::Error::other)?;
            self.next = (!frame.body.is_empty()).then_some((frame.end, frame.checksum));
            self.rest = io::Cursor::new(frame.body);
        }
        self.rest.read(buffer)
    }
}
