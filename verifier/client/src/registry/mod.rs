//! A client for a registry. It checks every answer against a [`Policy`], and trusts nothing else.
//!
//! ```no_run
//! use sumac_client::registry::{Action, Change, Descriptor, Policy, Reader, Update};
//! use sumac_client::{Endpoint, SigningKey};
//!
//! # async fn publish(policy: Policy, key: SigningKey) -> Result<(), Box<dyn std::error::Error>> {
//! let id = policy.registry();
//! let registry = Endpoint::new("https://registry.example:7460").registry(policy).await?;
//!
//! let floor = registry.commit().await?;
//! let descriptor = Descriptor::named(floor, "releases", key.public_key().into());
//! let change = Change::new(id, &descriptor, None, Action::Value(vec![7; 32]));
//! let update = Update::new(floor + 100, [change])?.approved_by(id, &key);
//! let promise = registry.put(&update).await?;
//! registry.confirm(&update, &promise).await?;
//!
//! let mut reader = Reader::of(id, &descriptor);
//! registry.read(&mut reader, u64::MAX).await?;
//! assert_eq!(reader.value(), Some(&[7; 32][..]));
//! # Ok(())
//! # }
//! ```

mod audit;
mod put;

use std::path::Path;
use std::sync::Arc;

use sumac_proto::registry::v1::question::Kind;
use sumac_proto::registry::v1::registry_client::RegistryClient;
use sumac_proto::registry::v1::{GetRequest, Question};
use sumac_registry::internal::{Ask, Checkpoint, MAX_POLICY_BYTES, Spot, open_checkpoint};
pub use sumac_registry::{
    Action, Breach, Change, Conviction, Descriptor, EntryId, Evidence, Group, Groups, Invalid,
    Policy, Promise, Reader, RegistryId, Rule, Unfit, Update, UpdateId,
};
use sumac_trace::internal::system_time;
use tonic::transport::Channel;
use tonic::{Code, Status};

pub use self::audit::Audit;
use crate::endpoint::Connection;
use crate::{Endpoint, Error, advice, failure, files, retry};

/// Reads a policy's file.
pub fn read_policy(path: impl AsRef<Path>) -> Result<Policy, Error> {
    let bytes = files::read(path.as_ref(), MAX_POLICY_BYTES)?;
    (String::from_utf8_lossy(&bytes).parse()).map_err(|why| Error::file(path.as_ref(), why))
}

/// A connection to a registry. Clones share it. A call waits for as long as the registry says that
/// it is overloaded.
#[derive(Clone)]
pub struct Registry {
    connection: Connection,
    policy: Arc<Policy>,
}

/// An entry in the newest commit, with nothing proven of its history.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Latest {
    /// That commit.
    pub commit: u64,
    /// The entry's last update, unless it is absent. The next change names it.
    pub head: Option<UpdateId>,
    /// What that update did to the entry.
    pub action: Option<Action>,
}

impl Endpoint {
    /// Connects to the registry of `policy`.
    pub async fn registry(&self, policy: Policy) -> Result<Registry, Error> {
        Ok(Registry {
            connection: self.open().await?,
            policy: policy.into(),
        })
    }
}

impl Registry {
    /// The policy that it holds the registry to.
    pub fn policy(&self) -> &Policy {
        &self.policy
    }

    /// The newest commit that a quorum has cosigned.
    pub async fn commit(&self) -> Result<u64, Error> {
        Ok(self.get(GetRequest::default()).await?.0.commit())
    }

    /// What a writer needs for its next change. Only [`Self::read`] shows how the entry came to it.
    pub async fn latest(&self, entry: EntryId) -> Result<Latest, Error> {
        let (checkpoint, page) = self.page(entry, Ask::Spot(None)).await?;
        let spot = Spot::check(&checkpoint, entry, Some(checkpoint.commit()), &page)?;
        let change = spot.update(&self.policy).and_then(|it| it.change(entry));
        Ok(Latest {
            commit: spot.commit(),
            head: spot.head(),
            action: change.map(|change| change.action().clone()),
        })
    }

    /// Waits, without limit, until a quorum has cosigned `commit`.
    pub async fn wait_for(&self, commit: u64) -> Result<(), Error> {
        let wait = self.connection.endpoint.timeout / 2;
        let waiting = GetRequest {
            questions: Vec::new(),
            wait_for: commit,
            wait_ms: retry::milliseconds(wait),
        };
        while self.get(waiting.clone()).await?.0.commit() < commit {
            tokio::time::sleep(retry::FIRST_PAUSE).await;
        }
        Ok(())
    }

    /// [Waits](Self::wait_for) for the promised commit, and proves that the whole update is in it.
    pub async fn confirm(&self, update: &Update, promise: &Promise) -> Result<(), Error> {
        if promise.update() != update.id(self.policy.registry()) {
            return Err(Error::Input("the promise is of another update".into()));
        }
        let commit = promise.commit();
        self.wait_for(commit).await?;
        for change in update.changes() {
            let spot = self.spot(change.entry(), commit).await?;
            spot.keeps(&self.policy, promise, update)?;
        }
        Ok(())
    }

    /// Takes `reader` to the newest commit, or stops once it has read about `budget` commits, as
    /// [`Reader::is_current`] then says. After an error it keeps what was proven before.
    pub async fn read(&self, reader: &mut Reader, budget: u64) -> Result<(), Error> {
        let mut spent = 0;
        loop {
            let (checkpoint, page) = self.page(reader.entry(), reader.ask(&self.policy)).await?;
            match reader.read(&self.policy, &checkpoint, &page) {
                Ok(count) => spent += count.max(1) as u64,
                Err(breach) => return Err(self.with_fork(reader, breach).await.into()),
            }
            if reader.is_current() || spent >= budget {
                return Ok(());
            }
        }
    }

    /// A page that does not fit the reader's past may be of another log, which one path shows.
    async fn with_fork(&self, reader: &Reader, breach: Breach) -> Breach {
        let Some(earlier) = reader.checkpoint().filter(|_| breach.evidence().is_none()) else {
            return breach;
        };
        let spot = self.spot(reader.entry(), earlier.commit()).await;
        breach.shown_by(spot.ok().and_then(|spot| spot.fork(&self.policy, earlier)))
    }

    async fn spot(&self, entry: EntryId, commit: u64) -> Result<Spot, Error> {
        let (checkpoint, page) = self.page(entry, Ask::Spot(Some(commit))).await?;
        Ok(Spot::check(&checkpoint, entry, Some(commit), &page)?)
    }

    async fn page(&self, entry: EntryId, ask: Ask) -> Result<(Checkpoint, Vec<u8>), Error> {
        let (checkpoint, mut pages) = self.pages([(entry, ask)]).await?;
        Ok((checkpoint, pages.pop().unwrap_or_default()))
    }

    /// The checkpoint, and the pages that answer the first of `asks`. Those are not checked.
    #[doc(hidden)]
    pub async fn pages(
        &self,
        asks: impl IntoIterator<Item = (EntryId, Ask)>,
    ) -> Result<(Checkpoint, Vec<Vec<u8>>), Error> {
        let request = GetRequest {
            questions: asks.into_iter().map(question).collect(),
            ..GetRequest::default()
        };
        self.get(request).await
    }

    async fn get(&self, request: GetRequest) -> Result<(Checkpoint, Vec<Vec<u8>>), Error> {
        let request = &request;
        let reply = self.call(|mut grpc| async move { grpc.get(request.clone()).await });
        let reply = reply.await?;
        let checkpoint = open_checkpoint(&self.policy, &reply.checkpoint, system_time())?;
        Ok((checkpoint, reply.pages))
    }

    /// Every call of a registry may be made twice.
    async fn call<T, F: Future<Output = tonic::Result<tonic::Response<T>>>>(
        &self,
        send: impl Fn(RegistryClient<Channel>) -> F,
    ) -> Result<T, Error> {
        let Connection {
            endpoint, channel, ..
        } = &self.connection;
        let timed = || (self.connection).timed(send(RegistryClient::new(channel.clone())));
        let reply = retry::read(endpoint, timed).await;
        (reply.map(tonic::Response::into_inner)).map_err(|status| failed(endpoint, &status))
    }
}

/// What asks that of a server.
#[doc(hidden)]
pub fn question((entry, ask): (EntryId, Ask)) -> Question {
    let (kind, commit) = match ask {
        Ask::First(floor) => (Kind::First, floor),
        Ask::After(commit) => (Kind::After, Some(commit)),
        Ask::Leap(commit) => (Kind::Leap, Some(commit)),
        Ask::Spot(commit) => (Kind::Spot, commit),
    };
    Question {
        entry_id: entry.to_bytes().into(),
        kind: kind.into(),
        commit,
    }
}

fn failed(endpoint: &Endpoint, status: &Status) -> Error {
    match status.code() {
        Code::Unauthenticated => Error::Unauthenticated,
        Code::InvalidArgument => Error::Refused(status.message().to_owned()),
        Code::Unimplemented => endpoint.unanswered("this is not a Sumac registry", advice::PROXY),
        _ => failure::unanswered(endpoint, status),
    }
}
