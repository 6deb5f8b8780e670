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

use std::path::Path;
use std::sync::Arc;

use sumac_proto::registry::v1::question::Kind;
use sumac_proto::registry::v1::registry_client::RegistryClient;
use sumac_proto::registry::v1::{
    GetRequest, Outcome, PutRequest, Question, ReadUpdatesRequest, Reason,
};
use sumac_registry::internal::{
    Ask, Checkpoint, MAX_POLICY_BYTES, MAX_UPDATE_BYTES, Replay, Spot, open_checkpoint,
};
pub use sumac_registry::{
    Action, Breach, Change, Conviction, Descriptor, EntryId, Evidence, Group, Groups, Invalid,
    Policy, Promise, Reader, RegistryId, Rule, Unfit, Update, UpdateId,
};
use sumac_trace::Hash;
use sumac_trace::internal::system_time;
use tonic::transport::Channel;
use tonic::{Code, Status};

use crate::endpoint::Connection;
use crate::{Endpoint, Error, advice, failure, files, retry};

/// The most updates in one call.
const MAX_PUT: usize = 256;
/// The commits that an audit reads of each entry at fault, in search of evidence.
const SUSPECT_BUDGET: u64 = 1 << 20;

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

/// What a replay of every update has found to be in order.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Audit {
    /// The last commit.
    pub commit: u64,
    /// How many entries it has.
    pub entries: u64,
    /// How many updates have made them.
    pub updates: u64,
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

    /// Sends an update, and returns the registry's promise. After any error, it is safe to send the
    /// same update again.
    pub async fn put(&self, update: &Update) -> Result<Promise, Error> {
        self.put_all(std::slice::from_ref(update)).await?.remove(0)
    }

    /// The same for many, in few calls. Each is admitted or refused by itself.
    pub async fn put_all(&self, updates: &[Update]) -> Result<Vec<Result<Promise, Error>>, Error> {
        let mut outcomes = Vec::with_capacity(updates.len());
        let mut encoded = updates.iter().map(Update::to_bytes).peekable();
        while let Some(first) = encoded.next() {
            if first.len() > MAX_UPDATE_BYTES {
                let limit = format!("an update has at most {MAX_UPDATE_BYTES} bytes");
                outcomes.push(Err(Error::Input(limit)));
                continue;
            }
            let (mut bytes, mut some) = (first.len(), vec![first]);
            while some.len() < MAX_PUT
                && let Some(next) = encoded.next_if(|next| bytes + next.len() <= MAX_UPDATE_BYTES)
            {
                bytes += next.len();
                some.push(next);
            }
            let sent = &updates[outcomes.len()..][..some.len()];
            outcomes.extend(self.put_once(sent, some).await?);
        }
        Ok(outcomes)
    }

    async fn put_once(
        &self,
        updates: &[Update],
        encoded: Vec<Vec<u8>>,
    ) -> Result<Vec<Result<Promise, Error>>, Error> {
        let id = self.policy.registry();
        let request = PutRequest {
            registry_id: id.to_bytes().into(),
            updates: encoded,
        };
        let reply = self.call(|mut grpc| {
            let request = self.connection.authorized(request.clone());
            async move { grpc.put(request).await }
        });
        let outcomes: Vec<_> = reply.await?.outcomes.into_iter().map(promised).collect();
        let is_own = |(outcome, update): (&Result<Promise, _>, &Update)| {
            (outcome.as_ref().ok()).is_none_or(|promise| promise.update() == update.id(id))
        };
        let is_sound = outcomes.len() == updates.len()
            && outcomes.iter().zip(updates).all(is_own)
            && Promise::are_signed(&self.policy, outcomes.iter().flatten());
        match is_sound {
            true => Ok(outcomes),
            false => Err(Error::bad_answer(
                "it is not the registry's promise of that update",
            )),
        }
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

    /// Downloads every update up to the newest commit, and holds every entry to the rules. It needs
    /// as much memory as the registry does. `progress` gets the commits so far, and their count.
    pub async fn audit(&self, progress: impl FnMut(u64, u64)) -> Result<Audit, Error> {
        let (checkpoint, _) = self.get(GetRequest::default()).await?;
        let mut replay = Replay::new(self.policy.registry());
        match self.replay(&mut replay, &checkpoint, progress).await {
            Err(Error::Breach(breach)) => return Err(self.with_suspects(breach).await.into()),
            other => other?,
        }
        let (entries, updates) = replay.counts();
        Ok(Audit {
            commit: checkpoint.commit(),
            entries,
            updates,
        })
    }

    /// Updates are under no signature of the registry's, and an entry's paths are.
    async fn with_suspects(&self, breach: Breach) -> Breach {
        for entry in breach.suspects() {
            let mut reader = Reader::new(self.policy.registry(), *entry);
            match self.read(&mut reader, SUSPECT_BUDGET).await {
                Err(Error::Breach(shown)) if shown.evidence().is_some() => return shown,
                Ok(()) | Err(Error::Breach(_)) => {}
                Err(_) => break,
            }
        }
        breach
    }

    /// Takes `replay` to `checkpoint`.
    #[doc(hidden)]
    pub async fn replay(
        &self,
        replay: &mut Replay,
        checkpoint: &Checkpoint,
        mut progress: impl FnMut(u64, u64),
    ) -> Result<(), Error> {
        let end = checkpoint.size;
        while let (commit, offset) = replay.position()
            && commit < end
        {
            progress(commit, end);
            let request = ReadUpdatesRequest {
                commit,
                offset,
                end,
            };
            let reply = self.call(|mut grpc| async move { grpc.read_updates(request).await });
            for part in reply.await?.parts {
                replay.take(&part.updates)?;
                if let Ok(root) = part.root.try_into() {
                    replay.close(Hash::from_bytes(root))?;
                }
            }
            if replay.position() == (commit, offset) {
                let withheld = format!("it withholds the updates of commit {commit}");
                return Err(Error::BadAnswer(withheld));
            }
        }
        Ok(replay.reaches(checkpoint)?)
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

fn promised(outcome: Outcome) -> Result<Promise, Error> {
    Err(Error::Unfit(match outcome.reason() {
        _ if !outcome.promise.is_empty() => {
            return Promise::from_bytes(&outcome.promise).map_err(Error::bad_answer);
        }
        Reason::Unapproved => Unfit::Unapproved,
        Reason::Superseded => Unfit::Superseded,
        Reason::Expired => Unfit::Expired,
        Reason::Stale => Unfit::Stale,
        Reason::Early => Unfit::Early,
        Reason::Busy => Unfit::Busy,
        Reason::Unspecified | Reason::Malformed | Reason::Full => {
            return Err(Error::Refused(outcome.message));
        }
    }))
}

fn failed(endpoint: &Endpoint, status: &Status) -> Error {
    match status.code() {
        Code::Unauthenticated => Error::Unauthenticated,
        Code::InvalidArgument => Error::Refused(status.message().to_owned()),
        Code::Unimplemented => endpoint.unanswered("this is not a Sumac registry", advice::PROXY),
        _ => failure::unanswered(endpoint, status),
    }
}
