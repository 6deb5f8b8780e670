//! A service in this process, and requests made by hand.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures_util::FutureExt;
use sumac_circuits::Program;
use sumac_kvstore::Disk;
use sumac_operator::{
    AuditInterval, Ending, Folder, InitOptions, Options, Recovered, Service, read_signing_key,
};
use sumac_primitives::groth16::CircuitId;
use sumac_primitives::{Backend, Blinding, Fr, Suite, field_from_bytes, field_to_bytes};
use sumac_proto::v1::sumac_client::SumacClient;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_proving::{Job, Keys, Pool, PoolOptions, Prover, Proving};
use sumac_trace::internal::{Entry, Replay};
use sumac_trace::{Change, ServiceId, SignedRequest, SigningKey, Verdict, Verifier};
use tempfile::TempDir;
use tokio::sync::Semaphore;
use tonic::transport::Channel;

use crate::common;

/// An expiry that no test reaches.
pub(crate) const FAR: u64 = 100_000;

/// A backend with a hash suite. A suite alone stands for Groth16 with it.
#[derive(Clone, Copy)]
pub(crate) struct Variant {
    pub(crate) backend: Backend,
    pub(crate) suite: Suite,
}

impl From<Suite> for Variant {
    fn from(suite: Suite) -> Self {
        let backend = Backend::Groth16;
        Self { backend, suite }
    }
}

impl Variant {
    pub(crate) fn mimc() -> Self {
        Suite::Mimc.into()
    }

    pub(crate) fn poseidon() -> Self {
        Suite::Poseidon.into()
    }

    /// There the suite serves only a program's own commitments.
    pub(crate) fn spartan() -> Self {
        let (backend, suite) = (Backend::Spartan, Suite::Poseidon);
        Self { backend, suite }
    }

    /// The keys of one of the binary's programs.
    pub(crate) fn keys(self, program: &str) -> PathBuf {
        common::keys_with(program, self.suite, self.backend)
    }

    /// A service of such a program, for the binary to run.
    pub(crate) fn init(self, program: &str) -> common::Service {
        common::Service::init_from(&self.keys(program), &[])
    }
}

/// A real prover that does one job at a time, and only as many as it has been allowed.
pub(crate) struct HeldProver {
    pool: Arc<Pool>,
    allowed: Arc<Semaphore>,
    asked: Mutex<Vec<CircuitId>>,
}

impl HeldProver {
    pub(crate) fn allow(&self, jobs: usize) {
        self.allowed.add_permits(jobs);
    }

    pub(crate) fn allow_all(&self) {
        self.allow(1 << 20);
    }

    pub(crate) fn hold(&self) {
        self.allowed.forget_permits(usize::MAX);
    }

    /// The circuit of each Groth16 job so far.
    pub(crate) fn asked(&self) -> Vec<CircuitId> {
        self.asked.lock().unwrap().clone()
    }
}

impl Prover for HeldProver {
    fn prove(&self, job: Job) -> Proving {
        let circuit = job.as_groth16().map(|job| job.circuit());
        self.asked.lock().unwrap().extend(circuit);
        let (pool, allowed) = (self.pool.clone(), self.allowed.clone());
        let proving = async move {
            allowed.acquire().await.unwrap().forget();
            pool.prove(job).await
        };
        proving.boxed()
    }

    fn capacity(&self) -> usize {
        1
    }
}

/// A release of a program, with what proves it.
#[derive(Clone)]
pub(crate) struct Version {
    pub(crate) keys: Arc<Keys>,
    pub(crate) prover: Arc<HeldProver>,
}

impl Version {
    pub(crate) fn new(label: &str, program: &Program, variant: impl Into<Variant>) -> Self {
        let Variant { backend, suite } = variant.into();
        let folder = common::keys_of_with(label, program, suite, backend);
        let keys = Arc::new(Keys::open(&folder, program).unwrap());
        let options = PoolOptions {
            table_bytes: 0,
            ..PoolOptions::default()
        };
        let prover = HeldProver {
            pool: Arc::new(Pool::new(keys.clone(), options).unwrap()),
            allowed: Arc::new(Semaphore::new(0)),
            asked: Mutex::default(),
        };
        Self {
            keys,
            prover: Arc::new(prover),
        }
    }

    /// Unless `adjust` says otherwise, time alone cuts no epoch.
    pub(crate) async fn start(&self, dir: &Path, adjust: impl FnOnce(&mut Options)) -> Service {
        let mut options = Options::default();
        options.audit_interval = AuditInterval::Never;
        adjust(&mut options);
        let recovered = Recovered::open(dir, options).unwrap();
        recovered
            .start(&self.keys, self.prover.clone())
            .await
            .unwrap()
    }

    pub(crate) fn sign(
        &self,
        service: ServiceId,
        caller: u8,
        method: &str,
        args: &[Fr],
        expiry: u64,
    ) -> SubmitRequest {
        self.sign_under(Blinding::random(), service, caller, method, args, expiry)
    }

    pub(crate) fn sign_under(
        &self,
        blinding: Blinding,
        service: ServiceId,
        caller: u8,
        method: &str,
        args: &[Fr],
        expiry: u64,
    ) -> SubmitRequest {
        let release = self.keys.release();
        let (_, schema) = release.schema().method_named(method).unwrap();
        let commitment = schema
            .commit_request(release.backend(), release.suite(), blinding, args)
            .unwrap();
        SubmitRequest {
            signed: SignedRequest::sign(&key(caller), service, method, commitment, expiry)
                .to_bytes(),
            blinding: blinding.to_bytes().into(),
            arguments: args
                .iter()
                .map(|leaf| field_to_bytes(*leaf).into())
                .collect(),
        }
    }
}

/// A service's folder. Its prover is held back until a test allows it jobs.
pub(crate) struct Local {
    pub(crate) version: Version,
    pub(crate) id: ServiceId,
    dir: TempDir,
}

impl Local {
    pub(crate) fn new(label: &str, program: &Program, variant: impl Into<Variant>) -> Self {
        Self::of(Version::new(label, program, variant), Vec::new())
    }

    pub(crate) fn of(version: Version, params: Vec<Fr>) -> Self {
        let dir = tempfile::tempdir().unwrap();
        let mut options = InitOptions::default();
        options.copy_keys = false;
        let genesis = sumac_operator::init(dir.path(), &version.keys, params, &options).unwrap();
        Self {
            version,
            id: genesis.id(),
            dir,
        }
    }

    pub(crate) fn kv(variant: impl Into<Variant>) -> Self {
        Self::new("kv", &sumac_apps::kv::program(), variant)
    }

    pub(crate) fn ledger(variant: impl Into<Variant>) -> Self {
        Self::new("ledger", &sumac_apps::ledger::program(), variant)
    }

    /// A copy of a stopped service, with the same prover.
    pub(crate) fn fork(&self) -> Self {
        let dir = tempfile::tempdir().unwrap();
        fs::remove_dir(dir.path()).unwrap();
        common::copy_private(self.dir(), dir.path());
        let (version, id) = (self.version.clone(), self.id);
        Self { version, id, dir }
    }

    /// The secret from which the operator's blindings follow.
    pub(crate) fn blinding_secret(&self) -> Vec<u8> {
        let file = fs::read_to_string(self.dir().join("secrets/blinding.key")).unwrap();
        hex::decode(file.split(' ').nth(2).unwrap()).unwrap()
    }

    /// Has the governor ask the running `service` to move to `next`.
    pub(crate) async fn upgrade(
        &self,
        service: &Service,
        next: &Version,
    ) -> sumac_operator::Result<()> {
        let folder = Folder::open(&Disk::real(), self.dir())?;
        let governor = read_signing_key(&Disk::real(), &folder.governor_key())?;
        let change = Change::Upgrade(next.keys.release().clone());
        service
            .govern(|chain| chain.sign_amendment(&governor, change))
            .await?;
        assert!(matches!(service.ended().await, Ending::Amended));
        Ok(())
    }

    pub(crate) fn dir(&self) -> &Path {
        self.dir.path()
    }

    pub(crate) fn prover(&self) -> &HeldProver {
        &self.version.prover
    }

    pub(crate) async fn start(&self) -> Service {
        self.start_with(|_| {}).await
    }

    pub(crate) async fn start_with(&self, adjust: impl FnOnce(&mut Options)) -> Service {
        self.version.start(self.dir(), adjust).await
    }

    pub(crate) fn sign(&self, caller: u8, method: &str, args: &[Fr], expiry: u64) -> SubmitRequest {
        self.version.sign(self.id, caller, method, args, expiry)
    }

    pub(crate) fn put(&self, key: u64, value: u64) -> SubmitRequest {
        self.sign(1, "put", &[key.into(), value.into()], FAR)
    }

    pub(crate) fn get(&self, key: u64) -> SubmitRequest {
        self.sign(1, "get", &[key.into()], FAR)
    }

    pub(crate) fn trace(&self) -> Vec<u8> {
        fs::read(self.dir().join("trace")).unwrap()
    }

    /// The trace's entries after the genesis.
    pub(crate) fn entries(&self) -> Vec<Entry> {
        let trace = self.trace();
        let mut replay = Replay::open(&trace[..], Some(self.id)).unwrap();
        std::iter::from_fn(|| replay.step().unwrap())
            .map(|step| step.entry)
            .collect()
    }

    pub(crate) fn verifier(&self) -> Verifier<File> {
        Verifier::new(File::open(self.dir().join("trace")).unwrap(), self.id)
    }

    pub(crate) fn verify(&self) -> Verdict {
        self.verifier().run().unwrap()
    }
}

pub(crate) fn key(caller: u8) -> SigningKey {
    SigningKey::from_seed(&[caller; 32])
}

pub(crate) fn address(caller: u8) -> Fr {
    key(caller).public_key().address().into()
}

pub(crate) fn code(text: &str) -> Fr {
    text.parse::<sumac_primitives::Code>().unwrap().into()
}

/// The one leaf of an accepted request's result.
pub(crate) fn result(reply: &SubmitReply) -> Fr {
    assert_eq!((reply.status, reply.result.len()), (0, 1));
    field_from_bytes(&reply.result[0]).unwrap()
}

pub(crate) async fn channel(service: &Service) -> Channel {
    let endpoint = Channel::from_shared(format!("http://{}", service.address())).unwrap();
    endpoint.connect().await.unwrap()
}

pub(crate) async fn connect(service: &Service) -> SumacClient<Channel> {
    SumacClient::new(channel(service).await)
}

/// Waits until `holds`, while the service's tasks run.
pub(crate) async fn until(mut holds: impl FnMut() -> bool) {
    let poll = async {
        while !holds() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(common::PATIENCE, poll).await.unwrap();
}
