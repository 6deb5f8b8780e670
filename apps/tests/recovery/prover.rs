//! The prover of a service in this process: the real one under Spartan, and the stand-in under
//! Groth16.

use std::sync::{Arc, LazyLock, Mutex};

use sumac_proving::{Job, Keys, Pool, PoolOptions, Proof, Prover, Proving};

use crate::common::{self, Backend, Suite};
use crate::stand_in::STAND_IN;

static SPARTAN: LazyLock<(Arc<Keys>, Pool)> = LazyLock::new(|| {
    let folder = common::keys_with("ledger", Suite::Mimc, Backend::Spartan);
    let keys = Arc::new(Keys::open(&folder, &sumac_apps::ledger::program()).unwrap());
    let pool = Pool::new(keys.clone(), PoolOptions::default()).unwrap();
    (keys, pool)
});

/// The ledger's keys that [`Watched`] proves with.
pub(crate) fn keys(backend: Backend) -> &'static Keys {
    match backend {
        Backend::Spartan => &SPARTAN.0,
        _ => &STAND_IN.keys,
    }
}

type Watcher = Box<dyn FnMut(&Job) + Send>;

#[derive(Default)]
pub(crate) struct Watched(Arc<Mutex<Option<Watcher>>>);

impl Watched {
    /// Shows `watcher` each job, once its proof is made and before the service gets it.
    pub(crate) fn watch(&self, watcher: impl FnMut(&Job) + Send + 'static) {
        *self.0.lock().unwrap() = Some(Box::new(watcher));
    }
}

impl Prover for Watched {
    fn prove(&self, job: Job) -> Proving {
        let proving: Proving = match job.clone() {
            Job::Groth16(job) => {
                let proving = tokio::task::spawn_blocking(move || STAND_IN.prove(&job));
                Box::pin(async { Ok(Proof::Groth16(proving.await.unwrap())) })
            }
            job => SPARTAN.1.prove(job),
        };
        let watcher = self.0.clone();
        Box::pin(async move {
            let proof = proving.await;
            if let Some(watcher) = watcher.lock().unwrap().as_mut() {
                watcher(&job);
            }
            proof
        })
    }

    fn capacity(&self) -> usize {
        2
    }
}
