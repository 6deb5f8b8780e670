//! Sending a request file so that no row runs twice, whatever is interrupted.
//!
//! A row is signed once, and the signed request is durable in the progress file before it is
//! sent. A later run sends those same bytes again, and the service runs a request at most once.

mod log;

use std::collections::VecDeque;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value};
use sha2::{Digest, Sha256};
use sumac_client::internal::{Draft, WINDOW};
use sumac_client::{Client, Error, OrderedStream, Reply, Request};
use sumac_trace::ServiceId;

use self::log::{Log, Record, Records, Run};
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

/// One run through a request file, which may have begun in an earlier process.
pub struct Submission<'a> {
    client: Client,
    rows: &'a [Row],
    log: Log,
    /// What is left to read of an earlier process's records, and its requests without a reply yet.
    earlier: Option<(Records, VecDeque<Request>)>,
    stream: OrderedStream,
    /// How many rows are signed, by this process or an earlier one.
    signed: usize,
    answered: usize,
    answered_earlier: usize,
    may_renew: bool,
    finished: bool,
}

/// How far the progress file's last run came.
#[derive(Clone, Copy)]
struct Reached {
    run: Run,
    offset: u64,
    signed: usize,
    answered: usize,
    finished: bool,
}

impl Reached {
    fn note(last: &mut Option<Self>, offset: u64, record: Record) {
        match (record, last) {
            (Record::Start(run), last) => {
                *last = Some(Self {
                    run,
                    offset,
                    signed: 0,
                    answered: 0,
                    finished: false,
                })
            }
            (Record::Signed(_), Some(last)) => last.signed += 1,
            (Record::Answered(_), Some(last)) => last.answered += 1,
            (Record::Renewed, Some(last)) => last.signed = last.answered,
            (Record::Finished, Some(last)) => last.finished = true,
            (_, None) => {}
        }
    }

    /// Whether a new run may begin in place of this one.
    fn gives_way(&self, again: bool) -> bool {
        self.signed == 0 || (again && self.finished)
    }

    /// Why this run cannot go on as `run`.
    fn conflict(&self, run: Run) -> String {
        let Self {
            signed,
            answered,
            run: Run { service, rows, .. },
            ..
        } = *self;
        if service != run.service {
            format!(
                "this is the progress at another service, {service}; name another with --progress"
            )
        } else if self.finished {
            format!(
                "the request file or the wallet has changed since its {rows} requests were sent; \
                 --again sends every row that it has now, the old ones too"
            )
        } else {
            format!(
                "the request file or the wallet has changed in the middle of a submit: the first \
                 {answered} of {rows} requests have run, and the next {} may have; put the file \
                 back as it was and let the command finish, or submit the rows that have not run \
                 from a new file",
                signed.saturating_sub(answered)
            )
        }
    }
}

impl<'a> Submission<'a> {
    /// Goes on with the run in the progress file, or begins one. With `again`, a finished run is
    /// followed by a new one.
    pub fn open(
        client: &Client,
        file: &'a RequestFile,
        progress: &Path,
        again: bool,
    ) -> Result<Self, Error> {
        let rows = file.rows();
        let run = Run {
            service: client.service(),
            fingerprint: file.fingerprint(),
            rows: rows.len(),
        };
        let mut last = None;
        let mut log = Log::open(progress, |offset, record| {
            Reached::note(&mut last, offset, record)
        })?;
        let last = last.filter(|last| !last.gives_way(again));
        let earlier = match last {
            Some(last) if last.run == run => Some((log.records(last.offset)?, VecDeque::new())),
            Some(last) => return Err(Error::file(log.path(), last.conflict(run))),
            None => log.append(&Record::Start(run)).map(|()| None)?,
        };
        Ok(Self {
            client: client.clone(),
            rows,
            log,
            earlier,
            stream: client.ordered(),
            signed: last.map_or(0, |last| last.signed),
            answered: 0,
            answered_earlier: last.map_or(0, |last| last.answered),
            may_renew: false,
            finished: last.is_some_and(|last| last.finished),
        })
    }

    /// Allows signing the unanswered rows anew, once, if the operator says that they expired.
    pub fn allow_renewal(&mut self) {
        self.may_renew = true;
    }

    /// How many rows had their reply before this process began.
    pub fn answered_earlier(&self) -> usize {
        self.answered_earlier
    }

    /// The first row that has not been answered yet.
    pub fn next_row(&self) -> Option<&'a Row> {
        self.rows.get(self.answered)
    }

    /// The rows without an answer that may have run. None after them has.
    pub fn in_doubt(&self) -> &'a [Row] {
        let reached = self.signed.saturating_sub(self.stream.not_run());
        self.rows.get(self.answered..reached).unwrap_or_default()
    }

    /// The next row's reply, or `None` after the last. It blocks on the progress file.
    pub async fn next(&mut self) -> Result<Option<Answer<'a>>, Error> {
        let Some(row) = self.next_row() else {
            return self.finish().map(|()| None);
        };
        let (earlier, (request, reply)) = match self.recall().await? {
            Some(exchange) => (true, exchange),
            None => (false, self.send().await?),
        };
        self.answered += 1;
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
        match std::mem::replace(&mut self.finished, true) {
            true => Ok(()),
            false => self.log.append(&Record::Finished),
        }
    }

    /// The next reply in the progress file. After the last, the unanswered requests are queued.
    async fn recall(&mut self) -> Result<Option<(Request, Reply)>, Error> {
        let Some((records, unanswered)) = &mut self.earlier else {
            return Ok(None);
        };
        while let Some(record) = records.next()? {
            let damaged = || self.log.damaged(records.offset);
            match record {
                Record::Start(_) | Record::Finished => {}
                Record::Renewed => unanswered.clear(),
                Record::Signed(message) => {
                    let request = Request::from_message(self.client.service(), &message);
                    unanswered.push_back(request.ok_or_else(damaged)?);
                }
                Record::Answered(message) => {
                    let request = unanswered.pop_front().ok_or_else(damaged)?;
                    let reply = self.client.check(&request, &message).await?;
                    return Ok(Some((request, reply)));
                }
            }
        }
        // The earlier process may have died between writing these and syncing them.
        self.log.sync()?;
        unanswered
            .drain(..)
            .for_each(|request| self.stream.push(request));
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
                    self.log.append(&Record::Answered(message))?;
                    return Ok((request, reply));
                }
                Ok(None) => unreachable!("the row without an answer has just been signed"),
                Err(Error::Expired(_)) if self.may_renew => self.renew().await?,
                Err(error) => return Err(error),
            }
        }
    }

    fn sign_chunk(&mut self) -> Result<(), Error> {
        let unsigned = self
            .rows
            .iter()
            .skip(self.answered + self.stream.unanswered());
        let mut requests = Vec::new();
        for row in unsigned.take(CHUNK) {
            let request = self
                .client
                .sign(&row.caller, &row.method, row.arguments.leaves())?;
            self.log.append(&Record::Signed(request.to_message()))?;
            requests.push(request);
        }
        if !requests.is_empty() {
            self.log.sync()?;
        }
        self.signed += requests.len();
        requests
            .into_iter()
            .for_each(|request| self.stream.push(request));
        Ok(())
    }

    /// The oldest unanswered row never ran, and so none after it did.
    async fn renew(&mut self) -> Result<(), Error> {
        self.client.refresh().await?;
        self.log.append(&Record::Renewed)?;
        self.signed = self.answered;
        (self.stream, self.may_renew) = (self.client.ordered(), false);
        Ok(())
    }
}
