//! A replaying witness: it answers C2SP's `add-checkpoint`, and cosigns only after it has run every
//! update up to that checkpoint. So it needs no proof of consistency, and reads none.

use std::fs::File;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use futures_util::FutureExt;
use futures_util::future::BoxFuture;
use hyper::body::Bytes;
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::{Method, Request, Response, StatusCode};
use rand::rngs::OsRng;
use sumac_client::Endpoint;
use sumac_kvstore::{Disk, make_whole, require_whole};
use sumac_registry::internal::{Checkpoint, Note, NoteKey, REPLAYING, Replay};
use sumac_registry::{Policy, SigningKey};
use sumac_server::metrics::gauges;
use sumac_server::{Listener, Readiness, Tasks, Web, blocking, plain_text};
use sumac_trace::internal::system_time;
use tokio::sync::Mutex;

use crate::admission::overloaded;
use crate::identity::{Identity, Role};
use crate::{Error, Result};

/// What its file holds before it has cosigned anything.
const NOTHING: &str = "nothing is cosigned yet\n";

/// How a replaying witness runs.
#[derive(Clone, Debug)]
pub struct WitnessOptions {
    /// Where all durable reads and writes go.
    pub disk: Disk,
    /// Where it listens.
    pub server: sumac_server::Options,
    /// The registry's server, which gives the updates.
    pub registry: Endpoint,
    /// Only its log counts.
    pub policy: Policy,
}

/// A running witness of one registry.
pub struct Witness {
    address: SocketAddr,
    shared: Arc<Shared>,
    tasks: Tasks<Error>,
}

struct Shared {
    options: WitnessOptions,
    identity: Identity,
    /// The last checkpoint that it has cosigned, as a note.
    path: PathBuf,
    state: Arc<Mutex<State>>,
    size: AtomicU64,
    /// Two processes with one key could cosign two logs.
    _lock: File,
}

struct State {
    cosigned: Option<Checkpoint>,
    /// It starts afresh with the process, and after a breach.
    replay: Replay,
}

type Refusal = (StatusCode, String);

impl Witness {
    /// Starts the witness in `root`. If that is missing or empty, it makes one with a new key.
    pub async fn start(root: &Path, options: WitnessOptions) -> Result<Self> {
        let (disk, path) = (&options.disk, root.join("cosigned"));
        let listener = Listener::public(&options.server).await?;
        if !Role::WITNESS.path(root).exists() {
            let key = SigningKey::generate(&mut OsRng);
            let name = format!("{REPLAYING}{:.16}", key.public_key());
            let public = NoteKey::new(&name, Role::WITNESS.kind, key.public_key())?;
            make_whole(disk, root, || {
                disk.write_atomic(&path, NOTHING.as_bytes())?;
                Identity { public, key }.write(disk, root, Role::WITNESS)
            })?;
        }
        require_whole(disk, root)?;
        let lock = File::open(root)?;
        (lock.try_lock()).map_err(|_| sumac_kvstore::Error::InUse(root.to_owned()))?;
        let state = State {
            cosigned: last_cosigned(disk, &path, options.policy.log())?,
            replay: Replay::new(options.policy.registry()),
        };
        let shared = Arc::new(Shared {
            identity: Identity::read(disk, root, Role::WITNESS)?,
            size: state.cosigned.map_or(0, |last| last.size).into(),
            state: Arc::new(Mutex::new(state)),
            options,
            path,
            _lock: lock,
        });
        let (address, mut tasks) = (listener.address(), Tasks::default());
        let listener = listener.with_web(shared.clone());
        tasks.spawn(listener.serve_web(shared.clone(), tasks.stop.clone()));
        Ok(Self {
            address,
            shared,
            tasks,
        })
    }

    /// Its verifier key, for a policy.
    pub fn key(&self) -> String {
        self.shared.identity.public.to_string()
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Its metrics, for Prometheus.
    pub fn metrics(&self) -> prometheus_client::registry::Registry {
        let shared = self.shared.clone();
        let help = "Commits that it has cosigned, with commit 0.";
        let read = move || vec![("size", help, shared.size.load(Ordering::Relaxed))];
        gauges("sumac_witness", read)
    }

    /// Waits until it stops by itself. [`Self::shutdown`] then says why.
    pub async fn ended(&self) {
        self.tasks.stop.cancelled().await;
    }

    /// Stops listening.
    pub async fn shutdown(mut self) -> Result<()> {
        self.tasks.join().await
    }
}

fn last_cosigned(disk: &Disk, path: &Path, log: &NoteKey) -> Result<Option<Checkpoint>> {
    disk.require(path)?;
    let text = String::from_utf8_lossy(&disk.read(path)?).into_owned();
    let last = Note::parse(log, &text).ok().map(|note| note.checkpoint);
    match last.filter(|checkpoint| checkpoint.is_signed(log)) {
        None if text != NOTHING => Err(Error::Invalid(format!(
            "{path:?} is damaged, or is of another registry than the policy; a witness that has \
             lost its last checkpoint needs a new folder, and so a new key"
        ))),
        last => Ok(last),
    }
}

impl Shared {
    async fn add_checkpoint(self: Arc<Self>, body: Bytes) -> Result<String, Refusal> {
        let (old, checkpoint) = self.parse(&body)?;
        let busy = |_| {
            (
                StatusCode::SERVICE_UNAVAILABLE,
                "still replaying".to_owned(),
            )
        };
        let mut state = self.state.clone().try_lock_owned().map_err(busy)?;
        let known = state.cosigned.map_or(0, |last| last.size);
        let is_rival = (state.cosigned)
            .is_some_and(|last| last.size == checkpoint.size && last.root != checkpoint.root);
        if old != known || is_rival {
            return Err((StatusCode::CONFLICT, known.to_string()));
        }
        // A long replay goes on after its caller has given up, and the next call gains by it.
        let runtime = tokio::runtime::Handle::current();
        let work = move || {
            runtime.block_on(self.replay(&mut state, checkpoint))?;
            self.cosign(&mut state, checkpoint).map_err(unavailable)
        };
        blocking(work).await.map_err(unavailable)?
    }

    fn parse(&self, body: &[u8]) -> Result<(u64, Checkpoint), Refusal> {
        let (log, bad) = (self.options.policy.log(), StatusCode::BAD_REQUEST);
        let parts = || {
            let (head, note) = str::from_utf8(body).ok()?.split_once("\n\n")?;
            Some((
                head.lines().next()?.strip_prefix("old ")?.parse().ok()?,
                note,
            ))
        };
        let (old, note) = parts().ok_or((bad, "this is no add-checkpoint request".into()))?;
        if note.lines().next() != Some(log.name()) {
            return Err((
                StatusCode::NOT_FOUND,
                "this is the witness of another log".into(),
            ));
        }
        let checkpoint = Note::parse(log, note).ok().map(|note| note.checkpoint);
        match checkpoint.filter(|checkpoint| checkpoint.is_signed(log)) {
            None => Err((
                StatusCode::FORBIDDEN,
                "the log's key did not sign this".into(),
            )),
            Some(checkpoint) if old > checkpoint.size => {
                Err((bad, "the old size is larger".into()))
            }
            Some(checkpoint) => Ok((old, checkpoint)),
        }
    }

    /// Replays through the last checkpoint that it cosigned, and on to `next`.
    async fn replay(&self, state: &mut State, next: Checkpoint) -> Result<(), Refusal> {
        let WitnessOptions {
            registry, policy, ..
        } = &self.options;
        let State { cosigned, replay } = state;
        if replay.position() > (next.size, 0) {
            return Err(unavailable("the log has a later checkpoint"));
        }
        let registry = registry
            .registry(policy.clone())
            .await
            .map_err(unavailable)?;
        let unreached = cosigned.filter(|last| replay.position() < (last.size, 0));
        for checkpoint in unreached.iter().chain([&next]) {
            match registry.replay(replay, checkpoint, |_, _| {}).await {
                Err(sumac_client::Error::Breach(breach)) => {
                    tracing::error!(%breach, "refused a checkpoint; `sumac-verify registry audit` looks for evidence");
                    *replay = Replay::new(policy.registry());
                    return Err((StatusCode::UNPROCESSABLE_ENTITY, breach.to_string()));
                }
                other => other.map_err(unavailable)?,
            }
        }
        Ok(())
    }

    fn cosign(&self, state: &mut State, checkpoint: Checkpoint) -> Result<String> {
        let (log, Identity { public, key }) = (self.options.policy.log(), &self.identity);
        if state.cosigned != Some(checkpoint) {
            (self.options.disk).write_atomic(&self.path, checkpoint.note(log).as_bytes())?;
            state.cosigned = Some(checkpoint);
            self.size.store(checkpoint.size, Ordering::Relaxed);
        }
        Ok(checkpoint.cosign(log, key, system_time()).line(public))
    }
}

fn unavailable(cause: impl ToString) -> Refusal {
    (StatusCode::SERVICE_UNAVAILABLE, cause.to_string())
}

impl Web for Shared {
    fn answer(self: Arc<Self>, request: Request<Bytes>) -> BoxFuture<'static, Response<Vec<u8>>> {
        let answer = async move {
            if (request.method(), request.uri().path()) != (&Method::POST, "/add-checkpoint") {
                return plain_text(StatusCode::NOT_FOUND, "try POST /add-checkpoint\n");
            }
            let (status, text) = match self.add_checkpoint(request.into_body()).await {
                Ok(line) => return plain_text(StatusCode::OK, line),
                Err(refusal) => refusal,
            };
            let mut response = plain_text(status, text + "\n");
            if status == StatusCode::CONFLICT {
                let size = HeaderValue::from_static("text/x.tlog.size");
                response.headers_mut().insert(CONTENT_TYPE, size);
            }
            response
        };
        answer.boxed()
    }
}

impl Readiness for Shared {
    fn is_healthy(&self) -> bool {
        true
    }

    fn busy(&self) -> tonic::Status {
        overloaded("too many calls are open")
    }
}
