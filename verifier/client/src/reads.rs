//! Queries and history: signed questions that take no `seq`.

use std::fmt;

use serde_json::{Map, Value};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use sumac_proto::v1::{ReadReply, ReadRequest};
use sumac_trace::SigningKey;
use sumac_trace::internal::{
    HistoryRequest, MAX_PAGE, MAX_READ_LIFETIME, Query, Question, SignedRead, system_time,
};
use tonic::{Code, Status};

use crate::client::find_method;
use crate::reply::{named, result_json};
use crate::{Client, Disclosed, Error, failure, retry};

/// How often a read is signed anew because the server has drawn another challenge.
const MAX_CHALLENGES: usize = 4;
/// The longest that a server is asked to wait for history, in seconds.
const LONGEST_WAIT: u64 = 20;

/// What the operator says that a query would answer. It is signed and **unproven**: no audit will
/// ever cover it. For an answer that one does, call the same method.
#[derive(Clone)]
pub struct Answer {
    as_of: u64,
    result: Result<Vec<Fr>, String>,
    json: Map<String, Value>,
}

impl Answer {
    /// The last `seq` whose effects it saw, or 0.
    pub fn as_of(&self) -> u64 {
        self.as_of
    }

    /// The leaves of the method's result, or the name of the reason for its rejection.
    pub fn result(&self) -> Result<&[Fr], &str> {
        self.result.as_deref().map_err(String::as_str)
    }

    /// `result` or `rejected`, `as_of`, `time` if the method reads the time, and `proven`, which is false.
    pub fn to_json(&self) -> Map<String, Value> {
        self.json.clone()
    }
}

impl fmt::Debug for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Answer")
            .field("as_of", &self.as_of)
            .finish_non_exhaustive()
    }
}

/// A stretch of an address's history. Each request in it is checked, but only the operator's word
/// says that none is left out.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HistoryPage {
    /// The address's own requests and the accepted ones that notified it, by rising `seq`.
    pub requests: Vec<Disclosed>,
    /// The last `seq` that was searched. The next page is the one after this.
    pub through: u64,
    /// Whether requests beyond that had run already. A page may be empty and still have more.
    pub has_more: bool,
    /// The service keeps no request up to this `seq`.
    pub kept_after: u64,
}

type Reply = tonic::Result<tonic::Response<ReadReply>>;

impl Client {
    /// Runs a method that its author has marked as a query. It takes no `seq`, and the trace shows
    /// nothing of it.
    pub async fn query(
        &self,
        caller: &SigningKey,
        method: &str,
        args: &[Fr],
    ) -> Result<Answer, Error> {
        let charter = self.charter();
        let method = find_method(charter.release().schema(), method).map_err(Error::Input)?;
        let name = &method.name;
        (method.check_args(args))
            .map_err(|error| Error::Input(format!("the arguments of {name}: {error}")))?;
        let query = Query {
            method: name.clone(),
            arguments: args.to_vec(),
        };
        let send = |message| async { self.connection.grpc().query(message).await };
        let answer = self.read(caller, query, send).await?;
        // An upgrade may have come meanwhile, and have changed the result.
        let method = self.method(name)?;
        let result = named(&method, &answer.response)?;
        let mut json = Map::from_iter([result_json(&method, &result)?]);
        json.insert("as_of".into(), answer.as_of.into());
        json.extend(answer.time.map(|time| ("time".into(), time.into())));
        json.insert("proven".into(), false.into());
        Ok(Answer {
            as_of: answer.as_of,
            result,
            json,
        })
    }

    /// The next page of the history of `reader`'s address, after the `seq` `after`.
    pub async fn history(&self, reader: &SigningKey, after: u64) -> Result<HistoryPage, Error> {
        self.page(reader, after, 0).await
    }

    /// As [`Self::history`], but it waits up to 20 seconds for a request if there is none yet. To
    /// follow a history, call it again and again.
    pub async fn await_history(
        &self,
        reader: &SigningKey,
        after: u64,
    ) -> Result<HistoryPage, Error> {
        let wait = (self.connection.endpoint.timeout.as_secs() / 2).min(LONGEST_WAIT);
        self.page(reader, after, wait as u8).await
    }

    async fn page(&self, reader: &SigningKey, after: u64, wait: u8) -> Result<HistoryPage, Error> {
        let limit = MAX_PAGE;
        let send = |message| async { self.connection.grpc().read_history(message).await };
        let page = (self.read(reader, HistoryRequest { after, limit, wait }, send)).await?;
        page.check_order(after).map_err(Error::bad_answer)?;
        let charter = self.charter();
        let check = |disclosure| Disclosed::check(disclosure, &charter)?.map_err(Error::bad_answer);
        Ok(HistoryPage {
            requests: page
                .disclosures
                .iter()
                .map(check)
                .collect::<Result<_, _>>()?,
            through: page.through,
            has_more: page.has_more,
            kept_after: page.kept_after,
        })
    }

    /// Each sending is signed anew, since the server answers a read once.
    async fn read<Q: Question + Clone, F: Future<Output = Reply>>(
        &self,
        caller: &SigningKey,
        question: Q,
        send: impl Fn(tonic::Request<ReadRequest>) -> F,
    ) -> Result<Q::Answer, Error> {
        let (connection, service) = (&self.connection, self.service());
        for _ in 0..MAX_CHALLENGES {
            let challenge = self.challenge().ok_or_else(|| {
                Error::Refused("it is too old for queries and history; ask its operator".into())
            })?;
            let ask = || async {
                // Halfway, so that either clock may be the one that is ahead.
                let expiry = system_time() + MAX_READ_LIFETIME / 2;
                let read = SignedRead::sign(caller, service, challenge, expiry, question.clone());
                let signed = read.to_bytes();
                let reply = connection.timed(send(connection.authorized(ReadRequest { signed })));
                Ok((reply.await?.into_inner().signed, read))
            };
            match retry::read(&connection.endpoint, ask).await {
                // A new operator's key comes with a new challenge, and so is known by now.
                Ok((answer, read)) => {
                    let answer = read.check_answer(self.charter().operator(), service, &answer);
                    return answer.map_err(Error::bad_answer);
                }
                Err(status) if Refusal::of(&status) == Some(Refusal::Stale) => {
                    self.refresh().await?;
                }
                Err(status) => return Err(self.unread(&status)),
            }
        }
        Err(Error::bad_answer("it refuses its own challenges"))
    }

    /// The error for a call that changes nothing.
    pub(crate) fn unread(&self, status: &Status) -> Error {
        use Code::{DataLoss, FailedPrecondition, InvalidArgument, OutOfRange};
        match status.code() {
            _ if failure::is_outage(status) => {
                failure::unanswered(&self.connection.endpoint, status)
            }
            Code::Unauthenticated => Error::Unauthenticated,
            Code::Unimplemented => {
                Error::Refused("it is too old for this; ask its operator".into())
            }
            InvalidArgument | FailedPrecondition | OutOfRange | DataLoss => {
                Error::Refused(status.message().to_owned())
            }
            _ => failure::unanswered(&self.connection.endpoint, status),
        }
    }
}
