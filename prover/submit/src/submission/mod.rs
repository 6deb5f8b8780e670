//! Sending a request file so that no row runs twice, whatever is interrupted.
//!
//! A row is signed once, and the signed request is durable in the progress file before it is
//! sent. A later run sends those same bytes again, and the service runs a request at most once.
//! A row is signed again only on the operator's signed word that the program rejected it.

mod log;
mod reached;
mod sent;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use sumac_client::internal::{Draft, WINDOW};
use sumac_client::{Client, Error, OrderedStream, Reply, Request};
use sumac_trace::ServiceId;

use self::log::{Log, Record, Records, Run};
use self::reached::Reached;
pub use self::sent::SentMark;
use crate::request_file::{RequestFile, Row};

/// How many rows are signed and synced at a time.
const CHUNK: usize = WINDOW / 2;

/// Where the progress of `file` at `service` is kept: beside it, or beside the wallet if its own
/// folder cannot be written.
pub fn default_progress_path(
    file: &Path,
    wallet: &Path,
    service: ServiceId,
) -> Result<PathBuf, Error> {
    // Every spelling of the path must lead to the same progress.
    let Some(file) = file.canonicalize().ok().filter(|file| file.is_file()) else {
        return Err(Error::file(
            file,
            "this is no regular file; name a progress file with --progress",
        ));
    };
    let suffix = format!("{service:.8}.progress");
    let beside_file = file.with_added_extension(&suffix);
    let place = hex::encode(Sha256::digest(file.as_os_str().as_encoded_bytes()));
    let wallet = wallet.canonicalize().map_err(Error::io("find", wallet))?;
    let beside_wallet = wallet.with_added_extension(format!("{place:.16}.{suffix}"));
    let usable = beside_file.exists() || (!beside_wallet.exists() && Draft::beside(&file).is_ok());
    Ok(if usable { beside_file } else { beside_wallet })
}

/// The reply to one row.
#[derive(Debug)]
pub struct Answer<'a> {
    /// The row.
    pub row: &'a Row,
    /// Its reply.
    pub reply: Reply,
    /// The blindings that were drawn for it.
    pub drawn: Map<String, Value>,
    /// Whether the reply comes from the progress file.
    pub earlier: bool,
}

/// What to send once more, of a file whose every row has its reply.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Repeat {
    /// No row.
    Nothing,
    /// The rows that the program rejected.
    Rejected,
    /// Every row.
    All,
}

/// One run through a request file, which may have begun in an earlier process.
pub struct Submission<'a> {
    client: Client,
    rows: &'a [Row],
    log: Log,
    /// The run as the whole progress file has it.
    reached: Reached,
    earlier: Option<Replay>,
    stream: OrderedStream,
    /// How many rows of the last round have been given their answer, by [`Self::next`].
    given: usize,
    may_renew: bool,
}

/// What is left to read of an earlier process's records.
struct Replay {
    records: Records,
    /// The run as the records that have been read have it.
    reached: Reached,
    unanswered: VecDeque<Request>,
}

impl<'a> Submission<'a> {
    /// Goes on with the run in the progress file, or begins one. If that run is finished, it
    /// sends what `repeat` says.
    pub fn open(
        client: &Client,
        file: &'a RequestFile,
        progress: &Path,
        repeat: Repeat,
    ) -> Result<Self, Error> {
        let run = Run {
            service: client.service(),
            fingerprint: file.fingerprint(),
            rows: file.rows().len(),
        };
        let unsent = || {
            let problem = "no row of this file has been sent under this progress file, so none is \
                           known to be rejected; if it was sent, name its progress with --progress";
            Err(Error::file(progress, problem))
        };
        if repeat == Repeat::Rejected && !progress.exists() {
            return unsent();
        }
        let mut last = None;
        let mut log = Log::open(progress, Reached::following(&mut last))?;
        let last = last.filter(|last| !last.gives_way(repeat == Repeat::All));
        let (reached, earlier) = match last {
            Some(last) if last.run != run => return Err(Error::file(progress, last.conflict(run))),
            Some(mut last) => {
                if repeat == Repeat::Rejected {
                    retry(&mut last, &mut log)?;
                }
                let replay = Replay {
                    records: log.records(last.offset)?,
                    reached: Reached::start(run, last.offset),
                    unanswered: VecDeque::new(),
                };
                (last, Some(replay))
            }
            None if repeat == Repeat::Rejected => return unsent(),
            None => (log.append(&Record::Start(run))).map(|()| (Reached::start(run, 0), None))?,
        };
        Ok(Self {
            client: client.clone(),
            rows: file.rows(),
            log,
            reached,
            earlier,
            stream: client.ordered(),
            given: 0,
            may_renew: false,
        })
    }

    /// Allows signing the unanswered rows anew, once, if the operator says that they expired.
    pub fn allow_renewal(&mut self) {
        self.may_renew = true;
    }

    /// Whether it sends only rows that were rejected before.
    pub fn is_retry(&self) -> bool {
        self.reached.retries > 0
    }

    /// The first row to be sent that has not been answered yet.
    pub fn next_row(&self) -> Option<&'a Row> {
        self.row(self.given)
    }

    fn row(&self, nth: usize) -> Option<&'a Row> {
        self.rows.get(self.reached.row(nth)?)
    }

    /// The first and the last of the rows without an answer that may have run. None after them has.
    pub fn in_doubt(&self) -> Option<(&'a Row, &'a Row)> {
        let sent = self.reached.signed.saturating_sub(self.stream.not_run());
        let last = sent.checked_sub(1).filter(|last| *last >= self.given)?;
        self.next_row().zip(self.row(last))
    }

    /// Each row's newest reply, in the order in which they ran, and then `None`. It blocks on the
    /// progress file.
    pub async fn next(&mut self) -> Result<Option<Answer<'a>>, Error> {
        let Some(next) = self.next_row() else {
            return self.finish().map(|()| None);
        };
        let (earlier, row, (request, reply)) = match self.recall().await? {
            Some((row, exchange)) => (true, row, exchange),
            None => (false, next, self.send().await?),
        };
        self.given += usize::from(row.number == next.number);
        Ok(Some(Answer {
            row,
            reply,
            drawn: row.arguments.drawn_in(request.opening().1),
            earlier,
        }))
    }

    /// The mark comes last and is not synced: `--again` repeats only a marked run, so the time
    /// in which an interrupted command could be taken for a finished one is as short as can be.
    fn finish(&mut self) -> Result<(), Error> {
        self.log.sync()?;
        match self.reached.finished {
            true => Ok(()),
            false => self.append(&Record::Finished),
        }
    }

    fn append(&mut self, record: &Record) -> Result<(), Error> {
        self.log.append(record)?;
        self.reached.note(record);
        Ok(())
    }

    /// The next reply in the progress file, unless its row was retried since. It checks those too.
    /// After the last, the unanswered requests are queued.
    async fn recall(&mut self) -> Result<Option<(&'a Row, (Request, Reply))>, Error> {
        let Some(replay) = &mut self.earlier else {
            return Ok(None);
        };
        while let Some(record) = replay.records.next()? {
            let damaged = || self.log.damaged(replay.records.offset);
            let at = replay.reached.row(replay.reached.answered);
            replay.reached.note(&record);
            match record {
                Record::Start(_) | Record::Finished | Record::Retried => {}
                Record::Renewed => replay.unanswered.clear(),
                Record::Signed(message) => {
                    let request = Request::from_message(self.client.service(), &message);
                    replay.unanswered.push_back(request.ok_or_else(damaged)?);
                }
                Record::Answered(message) => {
                    let (at, request) =
                        at.zip(replay.unanswered.pop_front()).ok_or_else(damaged)?;
                    let reply = self.client.check(&request, &message).await?;
                    if reply.result().is_ok() || replay.reached.retries == self.reached.retries {
                        return Ok(Some((&self.rows[at], (request, reply))));
                    }
                }
            }
        }
        // The earlier process may have died between writing these and syncing them.
        self.log.sync()?;
        (replay.unanswered.drain(..)).for_each(|request| self.stream.push(request));
        self.earlier = None;
        Ok(None)
    }

    async fn send(&mut self) -> Result<(Request, Reply), Error> {
        loop {
            if self.stream.unanswered() <= CHUNK {
                self.sign_chunk()?;
            }
            match self.stream.next_exchange().await {
                Ok(Some((request, message, reply))) => {
                    self.append(&Record::Answered(message))?;
                    return Ok((request, reply));
                }
                Ok(None) => unreachable!("the row without an answer has just been signed"),
                Err(Error::Expired(_)) if self.may_renew => self.renew().await?,
                Err(error) => return Err(error),
            }
        }
    }

    fn sign_chunk(&mut self) -> Result<(), Error> {
        let mut records = Vec::new();
        let mut requests = Vec::new();
        for row in (self.reached.signed..)
            .take(CHUNK)
            .map_while(|nth| self.row(nth))
        {
            let (key, leaves) = (row.caller.key(), row.arguments.leaves());
            let request = self.client.sign(&key, &row.method.name, leaves)?;
            records.push(Record::Signed(request.to_message()));
            requests.push(request);
        }
        (records.iter()).try_for_each(|record| self.log.append(record))?;
        if !records.is_empty() {
            self.log.sync()?;
        }
        // They count only now that they may be sent.
        records.iter().for_each(|record| self.reached.note(record));
        (requests.into_iter()).for_each(|request| self.stream.push(request));
        Ok(())
    }

    /// The oldest unanswered row never ran, and so none after it did.
    async fn renew(&mut self) -> Result<(), Error> {
        self.client.refresh().await?;
        self.append(&Record::Renewed)?;
        (self.stream, self.may_renew) = (self.client.ordered(), false);
        Ok(())
    }
}

/// Begins a round of the rejected rows, unless one is under way or there are none.
fn retry(reached: &mut Reached, log: &mut Log) -> Result<(), Error> {
    if reached.retries == 0 && reached.answered < reached.rows() {
        let problem = "some rows have no reply yet; run the command without --retry-rejected first";
        return Err(Error::file(log.path(), problem));
    }
    if (reached.retries == 0 || reached.finished) && !reached.rejected.is_empty() {
        log.append(&Record::Retried)?;
        reached.note(&Record::Retried);
    }
    Ok(())
}
