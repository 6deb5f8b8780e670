//! Running every update of a registry again.

use sumac_proto::registry::v1::{GetRequest, ReadUpdatesRequest};
use sumac_registry::internal::{Checkpoint, Replay};
use sumac_registry::{Breach, Reader};
use sumac_trace::Hash;

use super::Registry;
use crate::Error;

/// The commits that an audit reads of each entry at fault, in search of evidence.
const SUSPECT_BUDGET: u64 = 1 << 20;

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

impl Registry {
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
}
