//! Publishing the newest close in a registry. It only follows the trace, so nothing waits for it.

mod files;

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use sumac_client::Endpoint;
use sumac_client::registry::{Action, Change, Descriptor, Policy, Registry, Unfit, Update};
use sumac_registry::internal::service_entry;
use sumac_trace::internal::SignedEpochEnd;
use sumac_trace::{Charter, SigningKey};
use tokio::sync::watch;
use tokio::time::{sleep, timeout};

pub use self::files::Appointment;
pub(crate) use self::files::check;
use crate::inclusion::Inclusions;
use crate::options::{RegistryAccess, RegistryLink};
use crate::status::Publication;
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::{Folder, Result, read_signing_key};

/// The pause after a failure doubles from the first of these to the second.
const PAUSES: (Duration, Duration) = (Duration::from_millis(250), Duration::from_secs(5));
/// How long one step may take before the operator hears that the registry does not get on.
const PATIENCE: Duration = Duration::from_secs(120);
/// For how many commits an update can land.
const LIFETIME: u64 = 1000;

pub(crate) struct Publisher {
    folder: Folder,
    charter: Arc<Charter>,
    key: SigningKey,
    inclusions: Arc<Inclusions>,
    endpoint: Endpoint,
    policy: Policy,
    descriptor: Descriptor,
    appointment: Appointment,
    pub(crate) state: watch::Sender<Publication>,
}

/// Why an attempt has ended.
enum Setback {
    /// An update of the entry is on its way into a commit.
    NotYet,
    Trouble(String),
}

impl From<sumac_client::Error> for Setback {
    fn from(error: sumac_client::Error) -> Self {
        match error {
            sumac_client::Error::Unfit(Unfit::Stale | Unfit::Busy) => Self::NotYet,
            sumac_client::Error::Unfit(Unfit::Unapproved) => Self::Trouble(
                "the governor has not made the operator's key the entry's writer; run `sumac govern \
                 operator-key`"
                    .into(),
            ),
            other => Self::Trouble(other.to_string()),
        }
    }
}

impl From<crate::Error> for Setback {
    fn from(error: crate::Error) -> Self {
        Self::Trouble(error.to_string())
    }
}

async fn in_time<T>(step: impl Future<Output = Result<T, Setback>>) -> Result<T, Setback> {
    let slow = || Setback::Trouble("the registry is busy, or its witnesses do not cosign".into());
    timeout(PATIENCE, step).await.map_err(|_| slow())?
}

impl Publisher {
    /// `key` is the operator's key in force.
    pub(crate) fn new(
        folder: &Folder,
        (charter, key): (Arc<Charter>, SigningKey),
        inclusions: Arc<Inclusions>,
        (link, access): (&RegistryLink, &RegistryAccess),
    ) -> Result<Self> {
        let (binding, governor) = (link.binding(&charter)?, charter.genesis().governor());
        Ok(Self {
            folder: folder.clone(),
            key,
            inclusions,
            endpoint: access.endpoint(&link.url),
            policy: link.parsed()?,
            descriptor: service_entry(charter.service(), governor, binding.floor),
            appointment: Appointment::in_force(&charter, binding),
            state: watch::Sender::new(Publication {
                registry: binding.registry,
                epochs: 0,
                published: 0,
                error: None,
            }),
            charter,
        })
    }

    /// Tries until the service stops.
    pub(crate) async fn run(self, shutdown: Shutdown) -> Result<()> {
        let this = Arc::new(self);
        let (mut pause, mut epochs) = (PAUSES.0, 0);
        loop {
            let Err(setback) = shutdown.unless(this.attempt()).await?;
            if let Setback::Trouble(cause) = setback {
                this.note(Some(cause));
            }
            let now = this.state.borrow().epochs;
            pause = match std::mem::replace(&mut epochs, now) < now {
                true => PAUSES.0,
                false => PAUSES.1.min(2 * pause),
            };
            shutdown.unless(sleep(pause)).await?;
        }
    }

    fn note(&self, error: Option<String>) {
        self.state.send_modify(|state| {
            match &error {
                _ if error == state.error => {}
                Some(cause) => {
                    tracing::warn!(?cause, "cannot publish in the registry; trying again")
                }
                None => tracing::info!("the registry takes closes again"),
            }
            state.error = error;
        });
    }

    async fn attempt(self: &Arc<Self>) -> Result<Infallible, Setback> {
        let registry = self.endpoint.registry(self.policy.clone()).await?;
        in_time(self.take_over(&registry)).await?;
        loop {
            let published = self.state.borrow().epochs;
            if !self.inclusions.has_closed(published + 1) {
                self.note(None);
            }
            let close = self.inclusions.newest_close(published + 1).await?;
            in_time(self.publish(&registry, close)).await?;
            (self.state).send_modify(|it| {
                (it.epochs, it.published) = (close.end.epoch, close.end.last_seq)
            });
            self.note(None);
        }
    }

    /// Has the key in force become the writer, unless it is already.
    async fn take_over(self: &Arc<Self>, registry: &Registry) -> Result<(), Setback> {
        let (this, entry) = (self.clone(), self.descriptor.id(self.policy.registry()));
        let head = registry.latest(entry).await?.head;
        let Some(appointment) = blocking(move || this.signed_appointment()).await? else {
            return Ok(());
        };
        match self
            .land(registry, &appointment.following(entry, head))
            .await
        {
            Err(sumac_client::Error::Unfit(Unfit::Superseded)) => Ok(()),
            landed => Ok(landed?),
        }
    }

    /// If there is none and the governor's key lies in the folder, that signs one.
    fn signed_appointment(&self) -> Result<Option<Update>> {
        let Self {
            folder,
            appointment,
            ..
        } = self;
        let stored = appointment.load(folder);
        if matches!(stored, Ok(Some(_))) {
            return stored;
        }
        let governor = read_signing_key(&folder.disk, &folder.governor_key());
        let signed = governor.ok().map(|key| appointment.signed_by(&key));
        match signed.filter(|signed| appointment.is(signed)) {
            Some(signed) => appointment.save(folder, &signed).map(|()| Some(signed)),
            None => stored,
        }
    }

    async fn publish(
        self: &Arc<Self>,
        registry: &Registry,
        close: SignedEpochEnd,
    ) -> Result<(), Setback> {
        let id = self.policy.registry();
        let latest = registry.latest(self.descriptor.id(id)).await?;
        if let Some(Action::Value(value)) = &latest.action
            && let Ok(found) = SignedEpochEnd::from_bytes(value)
        {
            if found == close {
                return Ok(());
            } else if found.end.epoch >= close.end.epoch
                && found.is_signed_by(self.key.public_key(), self.charter.service())
            {
                return Err(Setback::Trouble(format!(
                    "the registry has a close of epoch {} that this trace lacks: the folder is a \
                     stale copy, or someone else has the operator's key",
                    found.end.epoch
                )));
            }
        }
        let change = Change::new(
            id,
            &self.descriptor,
            latest.head,
            Action::Value(close.to_bytes()),
        );
        let update = Update::new(latest.commit.saturating_add(LIFETIME), [change]);
        let update = update
            .map_err(crate::Error::bug)?
            .approved_by(id, &self.key);
        Ok(self.land(registry, &update).await?)
    }

    /// Returns once the update is proven to be in a commit. It keeps evidence of a broken promise.
    async fn land(
        self: &Arc<Self>,
        registry: &Registry,
        update: &Update,
    ) -> Result<(), sumac_client::Error> {
        let promise = registry.put(update).await?;
        let confirmed = registry.confirm(update, &promise).await;
        if let Err(sumac_client::Error::Breach(breach)) = &confirmed
            && let Some(bytes) = breach.evidence().map(|evidence| evidence.to_bytes())
        {
            let name = format!("{:.16}.evidence", promise.update());
            let (disk, path) = (self.folder.disk.clone(), self.folder.registry().join(name));
            tracing::error!(
                ?path,
                "the registry has broken a promise; keeping the evidence"
            );
            if let Err(error) = blocking(move || Ok(disk.write_atomic(&path, &bytes)?)).await {
                tracing::error!(%error, "cannot keep the evidence");
            }
        }
        confirmed
    }
}
