//! Sending a request file so that no row runs twice, whatever is interrupted.
//!
//! A row is signed once, and the signed request is durable in the progress file before it is
//! sent. A later run sends those same bytes again, and the service runs a request at most once.
//! A row is signed again only on a signed word that the program rejected it, or that it never can run.

mod destination;
mod dictionary;
mod log;
mod reached;
mod sent;
mod service;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use sumac_client::internal::Draft;
use sumac_client::{Client, Error};
use sumac_trace::ServiceId;

pub use self::destination::Destination;
pub use self::dictionary::ToDictionary;
use self::log::{Log, Record, Records, Run};
use self::reached::Reached;
pub use self::sent::SentMark;
pub use self::service::ToService;
use crate::request_file::{RequestFile, Row};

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
pub struct Answer<'a, R> {
    /// The row.
    pub row: &'a Row,
    /// Its reply.
    pub reply: R,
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
pub struct Submission<'a, D: Destination = ToService> {
    destination: D,
    rows: &'a [Row],
    log: Log,
    /// The run as the whole progress file has it.
    reached: Reached,
    earlier: Option<Replay<D::Request>>,
    /// How many rows of the last round have been given their answer, by [`Self::next`].
    given: usize,
}

type Exchange<D> = (<D as Destination>::Request, <D as Destination>::Reply);

/// What is left to read of an earlier process's records.
struct Replay<R> {
    records: Records,
    /// The run as the records that have been read have it.
    reached: Reached,
    unanswered: VecDeque<R>,
}

impl<'a> Submission<'a> {
    /// As [`Self::to`], for a service.
    pub fn open(
        client: &Client,
        file: &'a RequestFile,
        progress: &Path,
        repeat: Repeat,
    ) -> Result<Self, Error> {
        Self::to(ToService::new(client), file, progress, repeat)
    }

    /// Allows signing the unanswered rows anew, once, if the operator says that they expired.
    pub fn allow_renewal(&mut self) {
        self.destination.may_renew = true;
    }
}

impl<'a, D: Destination> Submission<'a, D> {
    /// Goes on with the run in the progress file, or begins one. If that run is finished, it
    /// sends what `repeat` says.
    pub fn to(
        destination: D,
        file: &'a RequestFile,
        progress: &Path,
        repeat: Repeat,
    ) -> Result<Self, Error> {
        let run = Run {
            service: destination.id(),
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
            destination,
            rows: file.rows(),
            log,
            reached,
            earlier,
            given: 0,
        })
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
        let sent = self
            .reached
            .signed
            .saturating_sub(self.destination.not_run());
        let last = sent.checked_sub(1).filter(|last| *last >= self.given)?;
        self.next_row().zip(self.row(last))
    }

    /// Each row's newest reply, in the order in which they ran, and then `None`. It blocks on the
    /// progress file.
    pub async fn next(&mut self) -> Result<Option<Answer<'a, D::Reply>>, Error> {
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
            drawn: row.arguments.drawn_in(D::arguments(&request)),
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
    async fn recall(&mut self) -> Result<Option<(&'a Row, Exchange<D>)>, Error> {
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
                    let request = self.destination.recall(&message);
                    replay.unanswered.push_back(request.ok_or_else(damaged)?);
                }
                Record::Answered(message) => {
                    let (at, request) =
                        at.zip(replay.unanswered.pop_front()).ok_or_else(damaged)?;
                    let reply = self.destination.check(&request, &message).await?;
                    if message.status == 0 || replay.reached.retries == self.reached.retries {
                        return Ok(Some((&self.rows[at], (request, reply))));
                    }
                }
            }
        }
        // The earlier process may have died between writing these and syncing them.
        self.log.sync()?;
        (replay.unanswered.drain(..)).for_each(|request| self.destination.push(request));
        self.earlier = None;
        Ok(None)
    }

    async fn send(&mut self) -> Result<Exchange<D>, Error> {
        loop {
            self.sign_some().await?;
            match self.destination.next().await? {
                Some((request, message, reply)) => {
                    self.append(&Record::Answered(message))?;
                    return Ok((request, reply));
                }
                None => self.append(&Record::Renewed)?,
            }
        }
    }

    async fn sign_some(&mut self) -> Result<(), Error> {
        let rows = (self.reached.signed..).take(self.destination.wanted());
        let rows = Vec::from_iter(rows.map_while(|nth| self.row(nth)));
        if rows.is_empty() {
            return Ok(());
        }
        let requests = self.destination.sign(&rows).await?;
        let records = Vec::from_iter(requests.iter().map(D::record).map(Record::Signed));
        (records.iter()).try_for_each(|record| self.log.append(record))?;
        self.log.sync()?;
        // They count only now that they may be sent.
        records.iter().for_each(|record| self.reached.note(record));
        (requests.into_iter()).for_each(|request| self.destination.push(request));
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
