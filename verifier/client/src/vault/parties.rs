//! The three servers: splitting a request among them, and saying which one fails.

use std::time::Duration;

use rand::RngCore;
use rand::rngs::OsRng;
use sumac_proto::vault::v1::vault_client::VaultClient;
use sumac_proto::vault::v1::{AccessReply, AccessRequest, StatusReply, StatusRequest};
use tonic::{Code, Status};
use zeroize::Zeroizing;

use super::file::{CERTIFIED_NAME, Member, VaultFile};
use super::layout::{ID_BYTES, REPLY_BYTES};
use crate::endpoint::Connection;
use crate::{Endpoint, Error, failure, retry};

/// How long a party may take to say how it stands, after a request has failed.
const DIAGNOSIS: Duration = Duration::from_secs(2);
const ALL_MUST_RUN: &str =
    "a vault answers only while all three of its parties run, and loses nothing meanwhile";

/// How to talk to a vault.
#[derive(Clone)]
pub struct Settings {
    /// The bearer token, which goes to all three parties.
    pub token: Option<String>,
    /// How long to wait for a connection, or for one answer. A cleansing holds answers up.
    pub timeout: Duration,
    /// How long to keep sending a request again while a party is down or starting.
    pub patience: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            token: None,
            timeout: Duration::from_secs(60),
            patience: Duration::from_secs(30),
        }
    }
}

/// What a party says of itself, or why it says nothing.
pub type Standing = Result<StatusReply, String>;

/// Connections to the three parties of a vault.
#[derive(Clone)]
pub struct Parties {
    file: VaultFile,
    settings: Settings,
    connections: [Connection; 3],
}

impl Parties {
    /// Connects to all three, or says which is down.
    pub async fn connect(file: &VaultFile, settings: &Settings) -> Result<Self, Error> {
        let open = async |number: usize| match connect(&file.parties[number], settings).await {
            Err(error @ Error::Unreachable { .. }) => Err(unanswered(file, number, &cause(error))),
            opened => opened,
        };
        let (first, second, third) = tokio::try_join!(open(0), open(1), open(2))?;
        Ok(Self {
            file: file.clone(),
            settings: settings.clone(),
            connections: [first, second, third],
        })
    }

    /// Runs a request, and returns its reply and whether the vault was full. It may run more than once.
    pub async fn run(&self, request: &[u8]) -> Result<(Zeroizing<Vec<u8>>, bool), Error> {
        let mut id = vec![0; ID_BYTES];
        OsRng.fill_bytes(&mut id);
        let mut parts = [(); 3].map(|()| Zeroizing::new(request.to_vec()));
        let [first, second, last] = &mut parts;
        for part in [first, second] {
            OsRng.fill_bytes(part);
            xor(last, part);
        }
        let send = async |number: usize| {
            let (connection, part) = (&self.connections[number], parts[number].to_vec());
            let id = id.clone();
            let mut client = VaultClient::new(connection.channel.clone());
            let call = client.access(connection.authorized(AccessRequest { id, part }));
            match connection.timed(call).await {
                Err(status) if status.code() == Code::Unauthenticated => {
                    Err(Status::unauthenticated(format!(
                        "party {number} wants a valid token, in SUMAC_VAULT_TOKEN; ask its operator"
                    )))
                }
                reply => reply.map(tonic::Response::into_inner),
            }
        };
        let attempt = || async {
            let replies: [AccessReply; 3] = tokio::try_join!(send(0), send(1), send(2))?.into();
            match replies.iter().all(|reply| reply.batch == replies[0].batch) {
                true => Ok(replies),
                false => Err(Status::unavailable("the replies are of different batches")),
            }
        };
        let replies = match retry::within(self.settings.patience, attempt).await {
            Ok(replies) => replies,
            Err(status) => return Err(self.diagnose(&status).await),
        };
        let mut joined = Zeroizing::new(vec![0; REPLY_BYTES]);
        for reply in &replies {
            if reply.part.len() != REPLY_BYTES {
                return Err(Error::bad_answer("a party's reply has the wrong length"));
            }
            xor(&mut joined, &reply.part);
        }
        Ok((joined, replies[0].full))
    }

    /// The first party to answer may only be waiting for another, so all are asked.
    async fn diagnose(&self, status: &Status) -> Error {
        if status.code() == Code::Unauthenticated {
            return Error::VaultRefused(status.message().to_owned());
        }
        let settings = Settings {
            timeout: DIAGNOSIS,
            ..self.settings.clone()
        };
        let mut states = Vec::new();
        for (number, standing) in standings(&self.file, &settings)
            .await
            .into_iter()
            .enumerate()
        {
            match standing {
                Err(cause) => return unanswered(&self.file, number, &cause),
                Ok(reply) if reply.serving => {}
                Ok(reply) => states.push((number, reply.state)),
            }
        }
        states.dedup_by(|(_, state), (_, before)| state == before);
        let states = states
            .iter()
            .map(|(number, state)| format!("party {number}: {state}"));
        let cause = match Vec::from_iter(states).join("; ") {
            states if states.is_empty() => failure::cause(status),
            states => states,
        };
        Error::Unreachable {
            url: "the vault".into(),
            cause,
            advice: "try again once `sumac vault status` says that it is serving".into(),
        }
    }
}

/// Asks each party how it stands.
pub async fn standings(file: &VaultFile, settings: &Settings) -> [Standing; 3] {
    let ask = async |number: usize| {
        let connection = (connect(&file.parties[number], settings).await).map_err(cause)?;
        let mut client = VaultClient::new(connection.channel.clone());
        let call = client.status(connection.authorized(StatusRequest {}));
        let reply = connection.timed(call).await;
        Ok(reply.map_err(|it| failure::cause(&it))?.into_inner())
    };
    tokio::join!(ask(0), ask(1), ask(2)).into()
}

async fn connect(party: &Member, settings: &Settings) -> Result<Connection, Error> {
    let mut endpoint = Endpoint::new("").timeout(settings.timeout);
    if let Some(token) = &settings.token {
        endpoint = endpoint.token(token);
    }
    let endpoint = endpoint.pinned(&party.address, &party.certificate, CERTIFIED_NAME);
    endpoint.open().await
}

fn cause(error: Error) -> String {
    match error {
        Error::Unreachable { cause, .. } if cause.contains("certificate") => {
            "its certificate is not the one in the vault's file".into()
        }
        Error::Unreachable { cause, .. } => cause,
        other => other.to_string(),
    }
}

fn unanswered(file: &VaultFile, number: usize, cause: &str) -> Error {
    let address = &file.parties[number].address;
    Error::Unreachable {
        url: format!("party {number} of the vault, at {address}"),
        cause: cause.to_owned(),
        advice: ALL_MUST_RUN.into(),
    }
}

fn xor(bytes: &mut [u8], other: &[u8]) {
    (bytes.iter_mut().zip(other)).for_each(|(byte, other)| *byte ^= other);
}
