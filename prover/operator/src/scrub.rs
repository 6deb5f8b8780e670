//! Looks after the files of a running service and of its mirror, so that damage is found while the
//! other copy is still whole.

use std::num::NonZero;
use std::sync::Arc;
use std::time::Duration;

use sumac_kvstore::Pace;
use sumac_trace::{Charter, SigningKey};
use tokio::sync::watch;
use tokio::time::sleep;
use zeroize::Zeroizing;

use crate::damage::{Damage, Findings, Remedy};
use crate::supervisor::Shutdown;
use crate::task::blocking;
use crate::trace::Trace;
use crate::{Folder, Result, check};

/// How often the trace and the secrets are looked for. The store watches its own files.
const WATCH_INTERVAL: Duration = Duration::from_secs(1);

pub(crate) struct Scrubber {
    pub(crate) folder: Folder,
    pub(crate) charter: Arc<Charter>,
    pub(crate) trace: Arc<Trace>,
    /// The operator's key in force.
    pub(crate) key: SigningKey,
    pub(crate) blinding_secret: Zeroizing<[u8; 32]>,
    /// The damage that the service runs on with, as of the last pass.
    pub(crate) damaged: watch::Sender<Vec<Damage>>,
}

impl Scrubber {
    /// Notices at once what is cheap to notice, until the service stops.
    pub(crate) async fn watch(self: Arc<Self>, shutdown: Shutdown) -> Result<()> {
        loop {
            let stopped = shutdown.unless(sleep(WATCH_INTERVAL)).await;
            let scrubber = self.clone();
            match blocking(move || scrubber.glance()).await {
                Err(error) if !error.is_transient() => return Err(error),
                _ => stopped?,
            }
        }
    }

    /// Memory may hold the last copy of a secret, so to stop for its loss would make that final.
    fn glance(&self) -> Result<()> {
        // First, so that nothing is written to another service's folder that has taken a side's place.
        self.trace.require_in_place()?;
        let public = self.key.public_key();
        for side in self.folder.sides() {
            let has_secret = side
                .blinding_secret()
                .is_ok_and(|held| held == self.blinding_secret);
            if !has_secret || side.operator_key(public).is_err() {
                side.disk.create_dir(&side.secrets())?;
                side.set_blinding_secret(&self.blinding_secret)?;
                side.add_operator_key(&self.key)?;
                let path = if has_secret {
                    side.operator_key_path(public)
                } else {
                    side.blinding_path()
                };
                tracing::warn!(
                    ?path,
                    "a secret could not be read, and is written again from memory"
                );
            }
        }
        Ok(())
    }

    /// Reads every file at `rate` bytes a second, again and again, with `pause` before each pass.
    pub(crate) async fn scrub(
        self: Arc<Self>,
        pause: Duration,
        rate: NonZero<u64>,
        shutdown: Shutdown,
    ) -> Result<()> {
        loop {
            shutdown.unless(sleep(pause)).await?;
            let pass = |scrubber: &Arc<Self>, pace: &Pace| scrubber.pass(pace);
            self.report(
                shutdown
                    .read("scrub the files", rate, self.clone(), pass)
                    .await?,
            );
        }
    }

    /// It fails on damage that puts answered requests at stake, and returns any other.
    fn pass(&self, pace: &Pace) -> Result<Vec<Damage>> {
        let disk = self.folder.disk.paced(pace);
        let folder = Folder::at(&disk, self.folder.root());
        self.trace.read_back(self.trace.origin(), pace)?;
        for side in folder.sides() {
            let mut found = Findings::confirmed(|found| check::store(&side, found))?
                .0
                .into_iter();
            if let Some(damage) = found.find(|damage| damage.remedy == Remedy::Restore) {
                return Err(damage.into());
            }
        }
        let mut damaged = Vec::new();
        for side in folder.sides() {
            let look = |found: &mut Findings| check::replaceable(&side, Some(&self.charter), found);
            damaged.extend(Findings::confirmed(look)?.0);
        }
        Ok(damaged)
    }

    pub(crate) fn report(&self, damaged: Vec<Damage>) {
        let before = self.damaged.send_replace(damaged.clone());
        for damage in damaged.iter().filter(|damage| !before.contains(damage)) {
            tracing::error!("{damage}");
        }
    }
}
