//! The progress file's records, and what makes them durable.
//!
//! The file is lines of the form `CHECKSUM TEXT`. The first, of fixed length, says how much of the
//! file was synced. A fault before that length is damage, and is reported: to pass over a signed
//! request could run its row twice. A fault after it is what a crash leaves, and is cut off.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use sumac_client::Error;
use sumac_client::internal::{Draft, unknown_version};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::ServiceId;

const FORMAT: &str = "sumac-progress";
const FIRST_VERSION: u32 = 1;
/// A file gets this version with its first [`Record::Retried`], so that older releases read all
/// others.
const VERSION: u32 = 2;
const MAX_LINE_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Record {
    /// A run through a request file begins.
    Start(Run),
    /// The next row, as it is sent.
    Signed(SubmitRequest),
    /// The reply to the oldest unanswered row.
    Answered(SubmitReply),
    /// The unanswered rows expired, and are signed anew.
    Renewed,
    /// The user has been shown every reply.
    Finished,
    /// Every row has its reply, and the rejected ones are signed anew.
    Retried,
}

/// What a run sends, and where to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Run {
    pub(super) service: ServiceId,
    pub(super) fingerprint: [u8; 32],
    pub(super) rows: usize,
}

impl Record {
    /// The first version of the format that has it.
    fn version(&self) -> u32 {
        match self {
            Self::Retried => VERSION,
            _ => FIRST_VERSION,
        }
    }

    fn encode(&self) -> String {
        let base64 = |bytes: Vec<u8>| BASE64_STANDARD.encode(bytes);
        match self {
            Self::Start(Run {
                service,
                fingerprint,
                rows,
            }) => {
                format!("start {service} {} {rows}", hex::encode(fingerprint))
            }
            Self::Signed(request) => format!("signed {}", base64(request.encode_to_vec())),
            Self::Answered(reply) => format!("answered {}", base64(reply.encode_to_vec())),
            Self::Renewed => "renewed".to_owned(),
            Self::Finished => "finished".to_owned(),
            Self::Retried => "retried".to_owned(),
        }
    }

    fn decode(text: &str) -> Option<Self> {
        fn message<M: Message + Default>(text: &str) -> Option<M> {
            M::decode(BASE64_STANDARD.decode(text).ok()?.as_slice()).ok()
        }
        Some(match text.split(' ').collect::<Vec<_>>()[..] {
            ["start", service, fingerprint, rows] => Self::Start(Run {
                service: service.parse().ok()?,
                fingerprint: hex::decode(fingerprint).ok()?.try_into().ok()?,
                rows: rows.parse().ok()?,
            }),
            ["signed", request] => Self::Signed(message(request)?),
            ["answered", reply] => Self::Answered(message(reply)?),
            ["renewed"] => Self::Renewed,
            ["finished"] => Self::Finished,
            ["retried"] => Self::Retried,
            _ => return None,
        })
    }
}

fn with_checksum(text: &str) -> String {
    format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes()))
}

fn first_line(version: u32, synced: u64) -> String {
    with_checksum(&format!("{FORMAT} {version} {synced:020}"))
}

/// A progress file, locked against other processes.
pub(super) struct Log {
    path: PathBuf,
    file: File,
    length: u64,
    version: u32,
}

impl Log {
    /// Opens or creates the file, and shows `visit` each record with its offset.
    pub(super) fn open(path: &Path, mut visit: impl FnMut(u64, Record)) -> Result<Self, Error> {
        let file = open_or_create(path).map_err(Error::io("open the progress file", path))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::Error(error)) => return Err(Error::io("lock", path)(error)),
            Err(TryLockError::WouldBlock) => {
                return Err(Error::file(
                    path,
                    "another submit is sending this file; wait for it",
                ));
            }
        }
        let mut log = Self {
            path: path.to_owned(),
            file,
            length: 0,
            version: FIRST_VERSION,
        };
        let mut records = log.records(0)?;
        let synced = records.first_line()?;
        log.length = records.visit(|offset, record| {
            log.version = log.version.max(record.version());
            visit(offset, record);
        })?;
        if log.length < synced {
            return Err(log.damaged(log.length));
        }
        log.file
            .set_len(log.length)
            .map_err(Error::io("write", path))?;
        Ok(log)
    }

    /// The records from `offset` on. Nothing may be appended while they are read.
    pub(super) fn records(&self, offset: u64) -> Result<Records, Error> {
        let mut file = self
            .file
            .try_clone()
            .map_err(Error::io("read", &self.path))?;
        file.seek(SeekFrom::Start(offset))
            .map_err(Error::io("read", &self.path))?;
        Ok(Records {
            path: self.path.clone(),
            lines: BufReader::new(file),
            offset,
        })
    }

    /// Appends a record, which is durable after the next [`Self::sync`].
    pub(super) fn append(&mut self, record: &Record) -> Result<(), Error> {
        let line = with_checksum(&record.encode());
        self.write_at(self.length, &line)
            .map_err(Error::io("write", &self.path))?;
        self.length += line.len() as u64;
        self.version = self.version.max(record.version());
        Ok(())
    }

    /// Makes the records durable, and only then says so in the first line.
    pub(super) fn sync(&mut self) -> Result<(), Error> {
        (self.file.sync_data())
            .and_then(|()| self.write_at(0, &first_line(self.version, self.length)))
            .and_then(|()| self.file.sync_data())
            .map_err(Error::io("write", &self.path))
    }

    pub(super) fn path(&self) -> &Path {
        &self.path
    }

    pub(super) fn damaged(&self, offset: u64) -> Error {
        Error::file(
            &self.path,
            format!(
                "this progress file is damaged at byte {offset}, so it cannot tell which rows have \
                 run; look in the trace, and submit the others from a new file"
            ),
        )
    }

    fn write_at(&self, offset: u64, text: &str) -> io::Result<()> {
        let mut file = &self.file;
        file.seek(SeekFrom::Start(offset))?;
        file.write_all(text.as_bytes())
    }
}

/// Shows `visit` each record with its offset, up to any fault, and neither locks nor changes the
/// file.
pub(super) fn peek(path: &Path, mut visit: impl FnMut(u64, Record)) -> Result<(), Error> {
    let file = File::open(path).map_err(Error::io("read", path))?;
    let mut records = Records {
        path: path.to_owned(),
        lines: BufReader::new(file),
        offset: 0,
    };
    records.first_line()?;
    records.visit(&mut visit).map(drop)
}

fn open_or_create(path: &Path) -> io::Result<File> {
    if !path.try_exists()? {
        match Draft::beside(path)?.publish(path, first_line(FIRST_VERSION, 0).as_bytes()) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
            _ => {}
        }
    }
    File::options().read(true).write(true).open(path)
}

pub(super) struct Records {
    path: PathBuf,
    lines: BufReader<File>,
    pub(super) offset: u64,
}

impl Records {
    /// The next record, or `None` at the end or at a fault.
    pub(super) fn next(&mut self) -> Result<Option<Record>, Error> {
        Ok(self.line()?.as_deref().and_then(Record::decode))
    }

    /// Shows `visit` each record with its offset, and returns where the last one ends.
    fn visit(&mut self, mut visit: impl FnMut(u64, Record)) -> Result<u64, Error> {
        let mut end = self.offset;
        while let Some(record) = self.next()? {
            visit(end, record);
            end = self.offset;
        }
        Ok(end)
    }

    /// How much of the file was synced.
    fn first_line(&mut self) -> Result<u64, Error> {
        let line = self.line()?.unwrap_or_default();
        let synced = match line.split(' ').collect::<Vec<_>>()[..] {
            [FORMAT, version, ..] if !matches!(version.parse(), Ok(FIRST_VERSION..=VERSION)) => {
                return Err(Error::file(&self.path, unknown_version(version, VERSION)));
            }
            [FORMAT, _, synced] => synced.parse().ok(),
            _ => None,
        };
        synced
            .ok_or_else(|| Error::file(&self.path, "this is not a progress file, or it is damaged"))
    }

    fn line(&mut self) -> Result<Option<String>, Error> {
        let mut line = Vec::new();
        let read = self
            .lines
            .by_ref()
            .take(MAX_LINE_BYTES)
            .read_until(b'\n', &mut line);
        self.offset += read.map_err(Error::io("read", &self.path))? as u64;
        let text = str::from_utf8(&line)
            .ok()
            .and_then(|line| line.trim_end().split_once(' '));
        Ok(text
            .map(|(_, text)| text.to_owned())
            .filter(|text| with_checksum(text).as_bytes() == line))
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn read(path: &Path) -> Result<Vec<Record>, Error> {
        let mut records = Vec::new();
        Log::open(path, |_, record| records.push(record)).map(|_| records)
    }

    /// Writes two synced records and one that is not, and returns them with the synced length.
    fn write(path: &Path) -> ([Record; 3], usize) {
        let run = Run {
            service: ServiceId::from_bytes([1; 32]),
            fingerprint: [2; 32],
            rows: 3,
        };
        let records = [
            Record::Start(run),
            Record::Signed(SubmitRequest {
                signed: vec![4; 9],
                ..Default::default()
            }),
            Record::Answered(SubmitReply {
                seq: 5,
                ..Default::default()
            }),
        ];
        let mut log = Log::open(path, |_, _| {}).unwrap();
        records[..2]
            .iter()
            .for_each(|record| log.append(record).unwrap());
        log.sync().unwrap();
        let synced = log.length as usize;
        log.append(&records[2]).unwrap();
        (records, synced)
    }

    #[test]
    fn a_fault_is_reported_in_what_was_synced_and_cut_off_after_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("p");
        let (records, synced) = write(&path);
        assert_eq!(read(&path).unwrap(), records);
        let bytes = fs::read(&path).unwrap();
        for at in 0..bytes.len() {
            let mut flipped = bytes.clone();
            flipped[at] ^= 1 << (at % 8);
            for faulty in [&flipped[..], &bytes[..at]] {
                fs::write(&path, faulty).unwrap();
                let expected = (at >= synced).then(|| records[..2].to_vec());
                assert_eq!(read(&path).ok(), expected, "byte {at}");
                let left = if at >= synced {
                    &bytes[..synced]
                } else {
                    faulty
                };
                assert_eq!(fs::read(&path).unwrap(), left);
            }
        }
    }

    #[test]
    fn a_second_process_and_a_later_version_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("p");
        let log = Log::open(&path, |_, _| {}).unwrap();
        assert!(
            read(&path)
                .unwrap_err()
                .to_string()
                .contains("another submit")
        );
        drop(log);
        fs::write(&path, with_checksum("sumac-progress 3 more to come")).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains("version 3"));
    }
}
