//! Publishing the newest digest in a registry. It only follows the archive, so no block waits for it.

use std::convert::Infallible;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sumac_client::Endpoint;
use sumac_client::dictionary::entry;
use sumac_client::registry::{Action, Change, Descriptor, Latest, Policy, Registry, Unfit, Update};
use sumac_dictionary::SignedDigest;
use sumac_server::blocking;
use sumac_trace::SigningKey;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use crate::archive::Archive;
use crate::{Error, Result};

const PAUSE: Duration = Duration::from_secs(1);
/// How long a start waits to hear from the registry whether the folder is stale.
const FIRST_PATIENCE: Duration = Duration::from_secs(5);
/// For how many commits an update can land.
const LIFETIME: u64 = 1000;

pub(crate) struct Publisher {
    endpoint: Endpoint,
    policy: Policy,
    descriptor: Descriptor,
    key: SigningKey,
    archive: Arc<Archive>,
    /// How many blocks, block 0 among them, the registry is known to vouch for.
    pub(crate) published: Arc<AtomicU64>,
}

impl Publisher {
    /// Fails if the registry answers in time, and shows the folder to be stale.
    pub(crate) async fn new(
        (endpoint, policy): (Endpoint, Policy),
        key: SigningKey,
        archive: Arc<Archive>,
    ) -> Result<Self> {
        let this = Self {
            descriptor: entry(archive.genesis(), policy.registry())?,
            endpoint,
            policy,
            key,
            archive,
            published: Arc::default(),
        };
        let first = async { this.latest(&this.connect().await?).await };
        match timeout(FIRST_PATIENCE, first).await {
            Ok(Err(error @ Error::Behind(_))) => Err(error),
            _ => Ok(this),
        }
    }

    /// Tries until `stop`.
    pub(crate) async fn run(self, stop: CancellationToken) -> Result<()> {
        let mut warned = None;
        while let Some(Err(error)) = stop.run_until_cancelled(self.attempt()).await {
            match error {
                // An update of the entry is on its way into a commit.
                Error::Client(sumac_client::Error::Unfit(Unfit::Stale | Unfit::Busy)) => {}
                Error::Client(error) => {
                    let published = Some(self.published.load(Ordering::Relaxed));
                    if std::mem::replace(&mut warned, published) != published {
                        tracing::warn!(%error, "cannot publish in the registry; trying again");
                    }
                }
                other => return Err(other),
            }
            stop.run_until_cancelled(sleep(PAUSE)).await;
        }
        Ok(())
    }

    async fn connect(&self) -> Result<Registry> {
        Ok(self.endpoint.registry(self.policy.clone()).await?)
    }

    async fn attempt(&self) -> Result<Infallible> {
        let (registry, mut head) = (self.connect().await?, self.archive.head());
        let (id, descriptor) = (self.policy.registry(), &self.descriptor);
        loop {
            let latest = self.latest(&registry).await?;
            let published = self.published.load(Ordering::Relaxed);
            let newer = head.wait_for(|head| head.number() >= published).await;
            let digest = newer.map_err(Error::invalid)?.digest();
            // It may have waited for long, and the update's expiry counts from now.
            let expiry = registry.commit().await?.saturating_add(LIFETIME);
            let change = Change::new(
                id,
                descriptor,
                latest.head,
                Action::Value(digest.to_bytes()),
            );
            let update = Update::new(expiry, [change]).map_err(Error::invalid)?;
            let update = update.approved_by(id, &self.key);
            let promise = registry.put(&update).await?;
            registry.confirm(&update, &promise).await?;
        }
    }

    /// The entry, whose digest must be one of this folder's.
    async fn latest(&self, registry: &Registry) -> Result<Latest> {
        let genesis = self.archive.genesis();
        let latest = registry
            .latest(self.descriptor.id(self.policy.registry()))
            .await?;
        if let Some(Action::Value(value)) = &latest.action
            && let Ok(found) = SignedDigest::from_bytes(value)
            && found.check(genesis).is_ok()
        {
            let archive = self.archive.clone();
            if found.number > archive.head().borrow().number()
                || blocking(move || archive.header(found.number))
                    .await??
                    .digest()
                    != found
            {
                return Err(Error::Behind(found.number));
            }
            self.published
                .fetch_max(found.number + 1, Ordering::Relaxed);
        }
        Ok(latest)
    }
}
