//! Where everything lies in a service's folder. `docs/operations.md` has the table.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io;
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use rand::rngs::OsRng;
use sumac_kvstore::{Disk, if_found, secret_file};
use sumac_proving::{DRAFT_PREFIX, Keys};
use sumac_trace::{Change, Charter, PublicKey, Release, SigningKey};
use zeroize::Zeroizing;

use crate::role::{Role, STORE};
use crate::{Error, Result, checksummed, key_file, proving_keys};

/// The subfolder that holds a folder of proving keys for each release.
pub(crate) const KEYS: &str = "keys";
const BLINDING_SECRET: &str = "sumac-blinding-secret";

/// A service's folder.
#[derive(Clone, Debug)]
pub struct Folder {
    pub(crate) disk: Disk,
    root: PathBuf,
}

impl Folder {
    /// The folder at `root`, which must hold a service.
    pub fn open(disk: &Disk, root: &Path) -> Result<Self> {
        use io::ErrorKind::{NotADirectory, NotFound};
        let folder = Self::at(disk, root);
        if root.is_dir() {
            folder.role()?;
        }
        match disk.open_read(&folder.trace()) {
            Ok(_) => Ok(folder),
            Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => Err(error.into()),
            Err(_) if disk.list(&folder.secrets()).is_ok() => {
                Err(Error::damaged(&folder.trace(), "the file is missing"))
            }
            Err(_) => Err(Error::NoService(folder.root)),
        }
    }

    pub(crate) fn at(disk: &Disk, root: &Path) -> Self {
        Self {
            disk: disk.clone(),
            root: root.to_owned(),
        }
    }

    pub(crate) fn role(&self) -> Result<Role> {
        Role::of(&self.disk, &self.root)
    }

    /// The folder, and then the mirror that its disk writes to, each by itself.
    pub(crate) fn sides(&self) -> impl Iterator<Item = Self> + use<> {
        let disk = self.disk.unmirrored();
        (self.disk.copies(&self.root)).map(move |root| Self::at(&disk, &root))
    }

    /// The folder itself.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The trace.
    pub fn trace(&self) -> PathBuf {
        self.root.join("trace")
    }

    /// The store: the journal, the records and the snapshots.
    pub fn store(&self) -> PathBuf {
        self.root.join(STORE)
    }

    /// The service's own copy of a release's proving keys.
    pub fn keys(&self, release: &Release) -> PathBuf {
        self.all_keys().join(format!("{:.16}", release.hash()))
    }

    pub(crate) fn all_keys(&self) -> PathBuf {
        self.root.join(KEYS)
    }

    /// Where [`init`](crate::init) leaves the governor's key, unless it is given one.
    pub fn governor_key(&self) -> PathBuf {
        self.root.join("governor.key")
    }

    /// Makes and stores a key that the governor may then make the operator's. Keys that it
    /// replaces stay, to repeat the receipts that they signed.
    pub fn new_operator_key(&self) -> Result<PublicKey> {
        let key = SigningKey::generate(&mut OsRng);
        self.add_operator_key(&key)?;
        // The mirror will get the entry that names this key, and cannot be served without it.
        if let Some(mirror) = self.mirror()? {
            Self::at(&self.disk, &mirror).add_operator_key(&key)?;
        }
        Ok(key.public_key())
    }

    /// Says, until the result is dropped, that this process serves the folder or is about to. The
    /// store's own lock is free for a moment whenever the service starts again.
    pub fn mark_served(&self) -> Result<File> {
        let folder = File::open(&self.root)?;
        // Some file systems lock no folders. The governor then only does not wait for the restart.
        _ = folder.lock_shared();
        Ok(folder)
    }

    /// Whether a process holds what [`Self::mark_served`] gave it.
    pub fn is_served(&self) -> bool {
        File::open(&self.root)
            .is_ok_and(|folder| matches!(folder.try_lock(), Err(TryLockError::WouldBlock)))
    }

    /// Stores a copy of a release's proving keys, in the mirror too, unless there is a whole one.
    pub fn add_keys(&self, keys: &Keys) -> Result<()> {
        let mirror = self.mirror()?.map(|root| Self::at(&self.disk, &root));
        for side in [self].into_iter().chain(&mirror) {
            let copy = side.keys(keys.release());
            side.remove_key_drafts()?;
            if !proving_keys::check(&self.disk, &copy).is_empty() {
                self.disk.create_dir(&side.all_keys())?;
                if_found(fs::remove_dir_all(&copy))?;
                keys.copy_to(&copy)
                    .map_err(|error| Error::Invalid(error.to_string()))?;
            }
        }
        Ok(())
    }

    /// Removes what an upgrade left that was killed while it copied its keys.
    pub(crate) fn remove_key_drafts(&self) -> Result<()> {
        let names = if_found(self.disk.list(&self.all_keys()))?.unwrap_or_default();
        for name in names.iter().filter(|name| name.starts_with(DRAFT_PREFIX)) {
            if_found(fs::remove_dir_all(self.all_keys().join(name)))?;
        }
        Ok(())
    }

    pub(crate) fn pending_trace(&self) -> PathBuf {
        self.root.join("trace.pending")
    }

    pub(crate) fn bookmark(&self) -> PathBuf {
        self.root.join("trace.bookmark")
    }

    pub(crate) fn closes(&self) -> PathBuf {
        self.root.join("trace.closes")
    }

    /// The mirror that the service had last.
    pub(crate) fn mirror(&self) -> Result<Option<PathBuf>> {
        match self.mirror_paths().map(|path| self.read_mirror(&path)) {
            [Err(error), _] if error.is_transient() => Err(error),
            [Ok(Some(mirror)), _] | [_, Ok(Some(mirror))] => Ok(Some(mirror)),
            [first, spare] => first.and(spare),
        }
    }

    pub(crate) fn read_mirror(&self, path: &Path) -> Result<Option<PathBuf>> {
        let Some(bytes) = if_found(self.disk.read(path))? else {
            return Ok(None);
        };
        let mirror = checksummed::decode(path, &bytes)?.to_vec();
        Ok(Some(OsString::from_vec(mirror).into()))
    }

    pub(crate) fn set_mirror(&self, mirror: Option<&Path>) -> Result<()> {
        let bytes = mirror.map(|path| checksummed::encode(path.as_os_str().as_encoded_bytes()));
        let ([first, spare], disk) = (self.mirror_paths(), &self.disk);
        match bytes {
            Some(bytes) => [first, spare]
                .iter()
                .try_for_each(|path| disk.write_atomic(path, &bytes))?,
            None => [spare, first].iter().try_for_each(|path| {
                disk.remove(path)?;
                disk.sync_dir(&self.root)
            })?,
        }
        Ok(())
    }

    /// There are two, since a mirror that is forgotten falls behind and still passes for the latest.
    pub(crate) fn mirror_paths(&self) -> [PathBuf; 2] {
        ["mirror.path", "mirror.path.spare"].map(|name| self.root.join(name))
    }

    pub(crate) fn clock(&self) -> PathBuf {
        self.root.join("clock")
    }

    pub(crate) fn identity(&self) -> PathBuf {
        self.root.join("identity")
    }

    pub(crate) fn replies(&self) -> PathBuf {
        self.root.join("replies")
    }

    pub(crate) fn history(&self) -> PathBuf {
        self.root.join("history")
    }

    pub(crate) fn history_retention(&self) -> PathBuf {
        self.root.join("history.kept")
    }

    /// What it needs to publish in a registry.
    pub(crate) fn registry(&self) -> PathBuf {
        self.root.join("registry")
    }

    pub(crate) fn registry_link(&self) -> PathBuf {
        self.registry().join("link")
    }

    /// What is derived from the other files, and so is neither copied nor mirrored.
    pub(crate) fn index(&self) -> PathBuf {
        self.root.join("index")
    }

    pub(crate) fn history_filters(&self) -> PathBuf {
        self.index().join("history")
    }

    pub(crate) fn endpoint(&self) -> PathBuf {
        self.root.join("endpoint")
    }

    pub(crate) fn secrets(&self) -> PathBuf {
        self.root.join("secrets")
    }

    pub(crate) fn operator_key_path(&self, key: PublicKey) -> PathBuf {
        self.secrets().join(format!("operator-{key}.key"))
    }

    pub(crate) fn add_operator_key(&self, key: &SigningKey) -> Result<()> {
        key_file::write_signing_key(&self.disk, &self.operator_key_path(key.public_key()), key)
    }

    pub(crate) fn operator_key(&self, public: PublicKey) -> Result<SigningKey> {
        let path = self.operator_key_path(public);
        let key = key_file::read_signing_key(&self.disk, &path)?;
        if key.public_key() != public {
            return Err(Error::damaged(
                &path,
                "it holds another key than its name says",
            ));
        }
        Ok(key)
    }

    /// The operator's key in force, and those before it that the folder still holds. They only
    /// repeat old receipts, so the service runs without them.
    pub(crate) fn operator_keys(
        &self,
        charter: &Charter,
    ) -> Result<HashMap<PublicKey, SigningKey>> {
        let amendments = charter.amendments().iter();
        let later = amendments.filter_map(|amendment| match amendment.change() {
            Change::OperatorKey(key) => Some(*key),
            _ => None,
        });
        let mut keys = HashMap::new();
        for public in later.chain([charter.genesis().operator()]) {
            match self.operator_key(public) {
                Ok(key) => _ = keys.insert(public, key),
                Err(error) if public == charter.operator() => return Err(error),
                Err(error) => {
                    tracing::info!(%error, "receipts of an earlier key cannot be repeated")
                }
            }
        }
        Ok(keys)
    }

    pub(crate) fn set_blinding_secret(&self, secret: &[u8; 32]) -> Result<()> {
        Ok(secret_file::write(
            &self.disk,
            &self.blinding_path(),
            BLINDING_SECRET,
            secret,
        )?)
    }

    pub(crate) fn blinding_secret(&self) -> Result<Zeroizing<[u8; 32]>> {
        let path = self.blinding_path();
        // Its absence is damage, and no passing failure of the disk.
        self.disk.require(&path)?;
        Ok(secret_file::read(&self.disk, &path, BLINDING_SECRET)?)
    }

    pub(crate) fn blinding_path(&self) -> PathBuf {
        self.secrets().join("blinding.key")
    }
}
