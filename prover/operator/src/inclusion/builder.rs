//! The index as it is written: finding how much of it is whole, and adding what the trace has more.

use std::sync::Arc;

use prost::Message;
use sumac_kvstore::if_found;
use sumac_trace::ServiceId;
use sumac_trace::internal::{Closes, Entry, Frames, StoredTree, Tree};

use super::column::{Column, Row};
use super::index::Index;
use crate::trace::Trace;
use crate::{Error, Folder, Result, checksummed};

/// How much of the trace one step reads. No entry is longer.
const STEP_BYTES: usize = 4 << 20;
const FILES: [&str; 2] = ["requests", "closes"];
const SEAL: &str = "seal";

/// How many rows a clean stop left. Only then is a wrong one damage, and no torn write.
#[derive(Message)]
struct Seal {
    #[prost(uint64, tag = "1")]
    requests: u64,
    #[prost(uint64, tag = "2")]
    closes: u64,
}

pub(super) struct Builder {
    folder: Folder,
    pub(super) index: Index,
    /// Where the next entry lies in the trace.
    offset: u64,
    requests: u64,
    pub(super) epochs: u64,
    /// The requests since the last cut.
    epoch: Tree,
    closes: Tree<Closes>,
}

impl Builder {
    /// Keeps the whole rows of up to `most` epochs, and cuts off the rest. `folder` has no mirror.
    pub(super) fn recover(
        folder: &Folder,
        service: ServiceId,
        trace: Arc<Trace>,
        most: u64,
        is_stopped: impl Fn() -> bool,
    ) -> Result<Self> {
        let (disk, root) = (&folder.disk, folder.index());
        disk.create_dir(&root)?;
        disk.remove(&root.join(SEAL))?;
        disk.sync_dir(&root)?;
        let [requests, closes] = FILES.map(|name| {
            let path = root.join(name);
            let file = if_found(disk.open(&path))?.map_or_else(|| disk.create(&path), Ok)?;
            Ok::<_, Error>(Column::new(file, service))
        });
        let index = Index {
            service,
            trace,
            requests: requests?,
            closes: closes?,
        };
        let whole_requests = index.requests.whole_rows(&is_stopped)?;
        let whole_epochs = index.closes.whole_rows(&is_stopped)?.min(most);
        let epochs = match fitting(&index, whole_requests, whole_epochs) {
            Err(error) if !error.is_transient() => 0,
            epochs => epochs?,
        };
        let requests = index.last_seq(epochs)?;
        index.closes.truncate(epochs)?;
        index.requests.truncate(requests)?;
        Ok(Self {
            folder: folder.clone(),
            // The next epoch's requests may come before the last close, but not before this one.
            offset: match requests {
                0 => 0,
                last => index.requests.get(last - 1)?.offset,
            },
            requests,
            epochs,
            epoch: Tree::default(),
            closes: Tree::resume(&index, epochs)?,
            index,
        })
    }

    /// Indexes more of the durable trace. After an error the builder is of no more use.
    pub(super) fn step(&mut self) -> Result<()> {
        let (service, trace) = (self.index.service, &self.index.trace);
        let damaged = |error: &dyn ToString| Error::damaged(&trace.path(), error.to_string());
        let bytes = trace.read(self.offset, STEP_BYTES)?;
        let (mut frames, mut offset) = (Frames::new(&bytes[..]), self.offset);
        let (mut requests, mut closes) = (Vec::new(), Vec::new());
        while let Some((_, frame)) = frames.next_frame().map_err(|error| damaged(&error))? {
            let is_leaf = frame.is_request() || frame.is_close();
            match is_leaf.then(|| frame.entry()).transpose() {
                Ok(Some(Entry::Request(request))) if request.seq.get() > self.requests => {
                    let peak = self.epoch.push(request.merkle_leaf(service));
                    requests.push(Row { offset, peak });
                }
                Ok(Some(Entry::Close(close))) if close.signed.end.epoch > self.epochs => {
                    let peak = self.closes.push(close.signed.merkle_leaf(service));
                    closes.push(Row { offset, peak });
                }
                Ok(_) if frame.is_cut() => self.epoch = Tree::default(),
                Ok(_) => {}
                Err(violation) => return Err(damaged(&violation)),
            }
            offset += frame.bytes().len() as u64;
        }
        if offset == self.offset {
            return Err(damaged(&format!("the entry at byte {offset} has no end")));
        }
        self.index.requests.put(self.requests, &requests)?;
        self.index.closes.put(self.epochs, &closes)?;
        self.offset = offset;
        self.requests += requests.len() as u64;
        self.epochs += closes.len() as u64;
        Ok(())
    }

    /// Makes the rows durable, and vouches for them.
    pub(super) fn seal(self) -> Result<()> {
        self.index.requests.file.sync()?;
        self.index.closes.file.sync()?;
        let seal = Seal {
            requests: self.requests,
            closes: self.epochs,
        };
        let (bytes, root) = (
            checksummed::encode(&seal.encode_to_vec()),
            self.folder.index(),
        );
        self.folder.disk.sync_dir(&root)?;
        Ok(self.folder.disk.write_atomic(&root.join(SEAL), &bytes)?)
    }
}

/// How many of the first `epochs` have all their requests among the first `requests`. It fails if
/// the rows are of another copy of the service: a close covers all of the trace before it.
fn fitting(index: &Index, requests: u64, epochs: u64) -> Result<u64> {
    let epochs = index.epochs_before(requests + 1, epochs)?;
    if let Some(last) = epochs.checked_sub(1)
        && Tree::<Closes>::resume(index, last)?.push(index.leaf(last)?) != index.peak(last)?
    {
        return Err(index.closes.wrong(last));
    }
    Ok(epochs)
}

/// Checks the rows that a clean stop left.
pub(crate) fn check(folder: &Folder, service: ServiceId) -> Vec<Error> {
    let root = folder.index();
    let seal = match checksummed::read::<Seal>(&folder.disk, &root.join(SEAL)) {
        Ok(Some(seal)) => seal,
        absent => return absent.err().into_iter().collect(),
    };
    let check = |(name, rows): (&str, u64)| {
        let column = Column::new(folder.disk.require(&root.join(name))?, service);
        match column.whole_rows(|| false)? {
            whole if whole < rows => Err(column.wrong(whole)),
            _ => Ok(()),
        }
    };
    let files = FILES.into_iter().zip([seal.requests, seal.closes]);
    files.map(check).filter_map(Result::err).collect()
}
