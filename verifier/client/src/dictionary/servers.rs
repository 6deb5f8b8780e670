//! The servers that a client may ask, and which of them have failed it.

use std::fmt;
use std::time::Duration;

use parking_lot::Mutex;
use sumac_proto::Refusal;
use sumac_proto::dictionary::v1::dictionary_client::DictionaryClient;
use sumac_proto::dictionary::v1::{SubmitReply, SubmitRequest};
use tokio::sync::OnceCell;
use tokio::time::Instant;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::endpoint::Connection;
use crate::{Endpoint, Error, advice, failure, retry};

/// Above the largest block, and the commitments of the largest dictionary.
const MAX_ANSWER_BYTES: usize = 64 << 20;
/// For how long a server that has failed is asked last.
const DISGRACE: Duration = Duration::from_secs(30);
/// The most servers of one client.
const MAX_SERVERS: usize = 64;

/// How a server has failed.
#[derive(Clone, Debug)]
pub struct Fault {
    /// The server.
    pub url: String,
    /// Whether its answer failed a check. Otherwise it gave none.
    pub has_lied: bool,
    /// The cause.
    pub detail: String,
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.has_lied {
            true => write!(f, "{} has lied: {}", self.url, self.detail),
            false => f.write_str(&self.detail),
        }
    }
}

pub(super) struct Server {
    pub(super) endpoint: Endpoint,
    connection: OnceCell<Connection>,
    failure: Mutex<Option<(Instant, Fault)>>,
}

impl Server {
    /// Makes a call, again and again for `patience` if the connection is lost. An overload is waited out
    /// only as long, or a few seconds, since any archive can claim one for ever.
    pub(super) async fn call<M: Clone, T, F>(
        &self,
        patience: Duration,
        message: &M,
        send: impl Fn(DictionaryClient<Channel>, &Connection, M) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = tonic::Result<tonic::Response<T>>>,
    {
        let overload = patience.max(retry::READ_PATIENCE);
        self.call_within((patience, overload), message, send).await
    }

    /// Sends transactions. No other server could take them, so it waits out any overload.
    pub(super) async fn submit(&self, request: &SubmitRequest) -> Result<SubmitReply, Error> {
        let limits = (self.endpoint.patience, Duration::MAX);
        let reply = self.call_within(limits, request, |mut grpc, connection, request| {
            let request = connection.authorized(request);
            async move { grpc.submit(request).await }
        });
        reply.await
    }

    async fn call_within<M: Clone, T, F>(
        &self,
        (patience, overload): (Duration, Duration),
        message: &M,
        send: impl Fn(DictionaryClient<Channel>, &Connection, M) -> F,
    ) -> Result<T, Error>
    where
        F: Future<Output = tonic::Result<tonic::Response<T>>>,
    {
        let endpoint = &self.endpoint;
        let connection = self.connection.get_or_try_init(|| endpoint.open()).await?;
        let started = Instant::now();
        let limited = |status: Status| match Refusal::of(&status) {
            Some(Refusal::Overloaded { retry_after })
                if retry_after >= overload.saturating_sub(started.elapsed()) =>
            {
                Status::unavailable("it is overloaded")
            }
            _ => status,
        };
        let timed = || {
            let grpc = DictionaryClient::new(connection.channel.clone());
            let grpc = grpc.max_decoding_message_size(MAX_ANSWER_BYTES);
            let answer = connection.timed(send(grpc, connection, message.clone()));
            async { answer.await.map_err(limited) }
        };
        let reply = retry::within(patience, timed).await;
        reply
            .map(tonic::Response::into_inner)
            .map_err(|status| match status.code() {
                Code::Unauthenticated => Error::Unauthenticated,
                Code::Unimplemented => {
                    endpoint.unanswered("this is not a Sumac dictionary", advice::PROXY)
                }
                _ => failure::unanswered(endpoint, &status),
            })
    }

    fn is_in_disgrace(&self) -> bool {
        let failure = self.failure.lock();
        (failure.as_ref()).is_some_and(|(at, fault)| fault.has_lied || at.elapsed() < DISGRACE)
    }

    fn note(&self, error: &Error) {
        let fault = Fault {
            url: self.endpoint.url.clone(),
            has_lied: matches!(error, Error::BadAnswer(_)),
            detail: match error {
                Error::BadAnswer(lie) => lie.clone(),
                other => other.to_string(),
            },
        };
        let mut failure = self.failure.lock();
        if !(failure.as_ref()).is_some_and(|(_, earlier)| earlier.has_lied) {
            *failure = Some((Instant::now(), fault));
        }
    }
}

/// The server that the user has named, which is the sequencer if there are transactions to send, and
/// then the further archives.
pub(super) struct Servers(Vec<Server>);

/// Who is asked first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum First {
    /// The named server, which has the newest blocks.
    Named,
    /// The further archives, which are there to take the making of proofs off it.
    Archives,
}

impl Servers {
    pub(super) fn new(named: &Endpoint, archives: &[String]) -> Result<Self, Error> {
        if archives.len() >= MAX_SERVERS {
            let most = MAX_SERVERS - 1;
            return Err(Error::Input(format!("name at most {most} archives")));
        }
        let archives = archives.iter().map(|url| named.beside(url));
        let servers = [named.clone()].into_iter().chain(archives).map(|endpoint| {
            endpoint.uri().map(|_| Server {
                endpoint,
                connection: OnceCell::new(),
                failure: Mutex::default(),
            })
        });
        servers.collect::<Result<_, _>>().map(Self)
    }

    pub(super) fn named(&self) -> &Server {
        &self.0[0]
    }

    pub(super) fn round(&self, first: First) -> Round<'_> {
        let mut order = Vec::from_iter(&self.0);
        order.rotate_left(usize::from(first == First::Archives));
        order.sort_by_cached_key(|server| server.is_in_disgrace());
        Round {
            left: order.into_iter(),
            patience: self.named().endpoint.patience,
            error: None,
        }
    }

    pub(super) fn faults(&self) -> Vec<Fault> {
        let failures = self.0.iter().filter_map(|it| it.failure.lock().clone());
        failures.map(|(_, fault)| fault).collect()
    }
}

/// One question, put to each server in turn.
pub(super) struct Round<'a> {
    left: std::vec::IntoIter<&'a Server>,
    patience: Duration,
    error: Option<Error>,
}

impl<'a> Round<'a> {
    /// The next server, and how long to wait for it if it is away. Only the last is waited for.
    pub(super) fn next(&mut self) -> Option<(&'a Server, Duration)> {
        let server = self.left.next()?;
        Some((server, self.patience * u32::from(self.left.len() == 0)))
    }

    /// Takes what has come of asking `server`.
    pub(super) fn take<T>(&mut self, server: &Server, outcome: Result<T, Error>) -> Option<T> {
        let failed = |error| {
            server.note(&error);
            // A lie says more than a silence.
            if !matches!(self.error, Some(Error::BadAnswer(_))) {
                self.error = Some(error);
            }
        };
        outcome.map_err(failed).ok()
    }

    /// Why the round has brought no answer, if a server has failed.
    pub(super) fn failure(self) -> Option<Error> {
        self.error
    }

    /// The same for a question that every server can answer.
    pub(super) fn error(self) -> Error {
        self.error
            .expect("a round has a server, and each has failed")
    }
}
