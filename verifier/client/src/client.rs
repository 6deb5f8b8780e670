//! A connection to one service.

use std::fmt;
use std::ops::RangeBounds;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use sumac_primitives::{Blinding, Fr, MethodSchema, Schema};
use sumac_proto::v1::{DescribeReply, DescribeRequest, SubmitReply};
use sumac_trace::internal::Challenge;
use sumac_trace::{
    Amendment, Charter, EXPIRY_WINDOW, Genesis, ServiceId, SignedRequest, SigningKey,
};
use tonic::Code;

use crate::endpoint::{Connection, Endpoint};
use crate::error::quoted;
use crate::failure::{self, Failure};
use crate::retry::{self, Retry};
use crate::{Error, Reply, Request, advice, values, window};

/// How old the last word from the service may be when [`Client::call`] picks an expiry.
const FRESH: Duration = Duration::from_secs(2);

/// A connection to one service. [`Endpoint::connect`] makes one. Clones share it, and may be used
/// at the same time.
#[derive(Clone)]
pub struct Client {
    pub(crate) connection: Connection,
    known: Arc<Mutex<Known>>,
}

/// What the client has learned of the service.
struct Known {
    charter: Arc<Charter>,
    next_seq: u64,
    heard: Instant,
    /// A server of the first release has none.
    challenge: Option<Challenge>,
    queries: Vec<String>,
    keeps_history: bool,
}

impl Known {
    fn check(description: &DescribeReply, pinned: Option<ServiceId>) -> Result<Self, Error> {
        let genesis = Genesis::from_bytes(&description.genesis).map_err(Error::bad_answer)?;
        let mut charter = Charter::new(genesis);
        let found = charter.service();
        if let Some(expected) = pinned.filter(|expected| *expected != found) {
            return Err(Error::WrongService { expected, found });
        }
        for bytes in &description.amendments {
            let amendment = Amendment::from_bytes(bytes).map_err(Error::bad_answer)?;
            charter.amend(amendment).map_err(Error::bad_answer)?;
        }
        Ok(Self {
            charter: Arc::new(charter),
            next_seq: description.next_seq,
            heard: Instant::now(),
            challenge: description.challenge[..].try_into().ok(),
            queries: description.queries.clone(),
            keeps_history: description.keeps_history,
        })
    }
}

impl Endpoint {
    /// Connects, and checks what the server says about its service. It waits while the service is
    /// overloaded, and fails at once if nothing listens.
    pub async fn connect(&self) -> Result<Client, Error> {
        if !(1..=EXPIRY_WINDOW).contains(&self.lifetime) {
            return Err(Error::Input(format!(
                "a lifetime is from 1 to {EXPIRY_WINDOW} requests, not {}",
                self.lifetime
            )));
        }
        Client::start(self.open().await?).await
    }
}

impl Client {
    async fn start(connection: Connection) -> Result<Self, Error> {
        let known = describe(&connection, connection.endpoint.service).await?;
        Ok(Self {
            connection,
            known: Arc::new(Mutex::new(known)),
        })
    }

    /// The service's id.
    pub fn service(&self) -> ServiceId {
        self.charter().service()
    }

    /// The schema of the service's program, as of the last [`Self::refresh`].
    pub fn schema(&self) -> Schema {
        self.charter().release().schema().clone()
    }

    /// One method of [`Self::schema`].
    pub fn method(&self, name: &str) -> Result<MethodSchema, Error> {
        let charter = self.charter();
        find_method(charter.release().schema(), name)
            .cloned()
            .map_err(Error::Input)
    }

    /// The service's parameters by name, as [`value_to_json`](crate::value_to_json) gives them.
    pub fn params(&self) -> Map<String, Value> {
        values::json::params_to_json(self.charter().genesis())
    }

    /// The methods that [`Self::query`] runs, by the server's word.
    pub fn queries(&self) -> Vec<String> {
        self.known.lock().queries.clone()
    }

    /// Whether the server says that it keeps [history](Self::history).
    pub fn keeps_history(&self) -> bool {
        self.known.lock().keeps_history
    }

    /// Asks the service again how far it has come, and what its governor has changed.
    ///
    /// The client asks by itself when a reply or a [`Self::call`] does not fit the program that it
    /// knows. After an upgrade that only renames or reorders a result's fields or the reasons, call
    /// this.
    pub async fn refresh(&self) -> Result<(), Error> {
        let latest = describe(&self.connection, Some(self.service())).await?;
        let mut known = self.known.lock();
        // A server that leaves amendments out must not bring a replaced key back.
        if latest.charter.amendments().len() >= known.charter.amendments().len() {
            *known = latest;
        }
        Ok(())
    }

    /// Signs a request without sending it. Its expiry counts from the last position that this
    /// client heard of, so after a long silence call [`Self::refresh`] first.
    pub fn sign(&self, caller: &SigningKey, method: &str, args: &[Fr]) -> Result<Request, Error> {
        self.sign_within(caller, method, args, ..)
    }

    /// As [`Self::sign`], for a method that reads the time: the request runs only at one of `times`,
    /// in seconds since 1970. An end that is left open follows from the [usual
    /// window](Endpoint::window), counted from now or from the start of `times`, whichever is later.
    pub fn sign_within(
        &self,
        caller: &SigningKey,
        method: &str,
        args: &[Fr],
        times: impl RangeBounds<u64>,
    ) -> Result<Request, Error> {
        let charter = self.charter();
        let (service, release) = (charter.service(), charter.release());
        let method = find_method(release.schema(), method).map_err(Error::Input)?;
        let window = window::of(method, times, self.connection.endpoint.window)?;
        let blinding = Blinding::random();
        let commitment = method
            .commit_request(release.backend(), release.suite(), blinding, args)
            .map_err(|error| Error::Input(format!("the arguments of {}: {error}", method.name)))?;
        let expiry = self
            .known
            .lock()
            .next_seq
            .saturating_add(self.connection.endpoint.lifetime - 1);
        let signed =
            SignedRequest::sign_within(caller, service, &method.name, commitment, expiry, window);
        Ok(Request::new(service, signed, blinding, args.to_vec()))
    }

    /// Sends a request and checks the reply. It waits while the service is overloaded, and sends
    /// the same request again when the connection is lost.
    ///
    /// It never signs a new request in place of one that the operator calls expired: an operator
    /// who lied about that could then run both.
    ///
    /// [`Error::Refused`], [`Error::Unauthenticated`] and [`Error::Expired`] say that the request
    /// has not run, in this call or an earlier one. After any other error it may have.
    pub async fn submit(&self, request: &Request) -> Result<Reply, Error> {
        let (connection, mut retry) = (&self.connection, Retry::default());
        loop {
            let message = connection.authorized(request.to_message());
            request.note_sent();
            match connection.timed(connection.grpc().submit(message)).await {
                Ok(answer) => return self.check(request, answer.get_ref()).await,
                Err(status) => {
                    let failure = Failure::of_call(status, [request]);
                    retry.wait(&connection.endpoint, failure, request).await?;
                }
            }
        }
    }

    /// Signs and submits a request. If it fails, the request may still have run: to be able to
    /// send the same one again, use [`Self::sign`] and [`Self::submit`].
    pub async fn call(
        &self,
        caller: &SigningKey,
        method: &str,
        args: &[Fr],
    ) -> Result<Reply, Error> {
        if self.known.lock().heard.elapsed() > FRESH {
            // If the service is away, `submit` has the patience for it.
            match self.refresh().await {
                Ok(()) | Err(Error::Unreachable { .. }) => {}
                Err(error) => return Err(error),
            }
        }
        let mut request = self.sign(caller, method, args);
        // Replies keep a busy client fresh, and tell it nothing of an upgrade.
        if request.is_err() && self.refresh().await.is_ok() {
            request = self.sign(caller, method, args);
        }
        self.submit(&request?).await
    }

    /// Checks a reply. One that fails gets a second chance under the governor's latest changes.
    #[doc(hidden)]
    pub async fn check(&self, request: &Request, message: &SubmitReply) -> Result<Reply, Error> {
        let reply = match Reply::check(&self.charter(), request, message) {
            Ok(reply) => reply,
            Err(_) => {
                // The request has an answer, so this failure must not read as its refusal.
                self.refresh().await.map_err(|error| match error {
                    Error::Unauthenticated => self.connection.endpoint.unanswered(
                        "a reply cannot be checked without a description, which needs a token",
                        advice::PROXY,
                    ),
                    error => error,
                })?;
                Reply::check(&self.charter(), request, message)?
            }
        };
        // The reply to a request that is sent again may be old, and says nothing of the present.
        let mut known = self.known.lock();
        if reply.seq().get() >= known.next_seq {
            (known.next_seq, known.heard) = (reply.seq().get() + 1, Instant::now());
        }
        Ok(reply)
    }

    pub(crate) fn challenge(&self) -> Option<Challenge> {
        self.known.lock().challenge
    }

    #[doc(hidden)]
    pub fn charter(&self) -> Arc<Charter> {
        self.known.lock().charter.clone()
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Client")
            .field("service", &self.service())
            .finish_non_exhaustive()
    }
}

async fn describe(connection: &Connection, pinned: Option<ServiceId>) -> Result<Known, Error> {
    let request = DescribeRequest { brief: true };
    let ask = || connection.timed(async { connection.grpc().describe(request).await });
    let answer = retry::read(&connection.endpoint, ask).await;
    let description = answer.map_err(|status| match status.code() {
        Code::Unauthenticated => Error::Unauthenticated,
        _ => failure::unanswered(&connection.endpoint, &status),
    })?;
    Known::check(description.get_ref(), pinned)
}

/// The method with this name or a loose spelling of it, or a message that lists the methods.
pub fn find_method<'a>(schema: &'a Schema, name: &str) -> Result<&'a MethodSchema, String> {
    let names = schema.methods.iter().map(|method| method.name.as_str());
    let found = values::position(names.clone(), name).map(|at| &schema.methods[at]);
    found.ok_or_else(|| {
        let names = names.collect::<Vec<_>>().join(", ");
        format!(
            "{} has no method {}, only {names}",
            schema.name,
            quoted(name)
        )
    })
}
