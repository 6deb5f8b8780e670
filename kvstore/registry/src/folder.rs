//! A registry's folder. `docs/registry.md` has the table.

use std::path::{Path, PathBuf};

use rand::rngs::OsRng;
use sha2::{Digest, Sha256};
use sumac_client::registry::read_policy;
use sumac_kvstore::{BACKUP_MARKER, Disk, Store, make_whole, require_whole};
use sumac_registry::internal::NoteKey;
use sumac_registry::{Policy, RegistryId, SigningKey};

use crate::identity::{Identity, Role, secret_path};
use crate::{Error, Result};

/// What a log calls itself. It is part of the registry's id, so it never changes.
#[derive(Clone, Debug, Default)]
pub enum Origin {
    /// `sumac-registry/`, and the start of the key.
    #[default]
    OfKey,
    /// The one form that Sigsum's witnesses take.
    Sigsum,
    /// Usually the registry's URL, without its scheme.
    Named(String),
}

/// Makes a registry in `root`, which must be missing or empty.
pub fn init(disk: &Disk, root: &Path, origin: &Origin) -> Result<Folder> {
    let key = SigningKey::generate(&mut OsRng);
    let public = key.public_key();
    let origin = match origin {
        Origin::OfKey => format!("sumac-registry/{public:.16}"),
        Origin::Sigsum => {
            let hash = hex::encode(Sha256::digest(public.to_bytes()));
            format!("sigsum.org/v1/tree/{hash}")
        }
        Origin::Named(name) => name.clone(),
    };
    let public = NoteKey::new(&origin, Role::REGISTRY.kind, public)?;
    let policy = format!(
        "# Readers trust this registry as far as this file says. To demand a witness, add the line\n\
         # `witness NAME KEY URL` above the quorum, write `quorum NAME`, and restart the registry.\n\
         log {public}\n\
         quorum none\n"
    );
    let folder = Folder::at(disk, root);
    make_whole(disk, root, || {
        Store::create(disk, &folder.store())?;
        Identity { public, key }.write(disk, root, Role::REGISTRY)?;
        Ok::<_, Error>(disk.write_atomic(&folder.policy_path(), policy.as_bytes())?)
    })?;
    Ok(folder)
}

/// A registry's folder.
#[derive(Clone, Debug)]
pub struct Folder {
    pub(crate) disk: Disk,
    pub(crate) root: PathBuf,
}

/// How far a registry has come, by its files.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Status {
    /// The registry's id.
    pub registry: RegistryId,
    /// The last commit that has closed.
    pub commit: u64,
    /// How many updates it has promised.
    pub updates: u64,
    /// How many of those are in the open commit.
    pub waiting: u64,
    /// Whether the folder is a backup, which is never served.
    pub is_backup: bool,
}

impl Folder {
    /// Whether `root` holds a registry, whole or damaged.
    pub fn is_at(root: &Path) -> bool {
        let has_rest = || secret_path(root).exists() && root.join("store").exists();
        Role::REGISTRY.path(root).exists() || has_rest()
    }

    /// The folder at `root`, which must hold a registry.
    pub fn open(disk: &Disk, root: &Path) -> Result<Self> {
        if root.is_dir() {
            require_whole(disk, root)?;
        }
        if !Self::is_at(root) {
            return Err(Error::Invalid(format!(
                "{root:?} holds no registry; make one with `sumac registry init`"
            )));
        }
        Ok(Self::at(disk, root))
    }

    pub(crate) fn at(disk: &Disk, root: &Path) -> Self {
        Self {
            disk: disk.clone(),
            root: root.to_owned(),
        }
    }

    /// The policy: the registry's own, and the one to give to its readers.
    pub fn policy_path(&self) -> PathBuf {
        self.root.join("policy")
    }

    /// Reads that policy, which must be of this registry.
    pub fn policy(&self) -> Result<Policy> {
        let (path, log) = (self.policy_path(), self.log()?);
        let policy = read_policy(&path).map_err(|why| Error::Invalid(why.to_string()))?;
        if *policy.log() != log {
            return Err(Error::Invalid(format!(
                "{path:?} is of another registry; this one's line is `log {log}`"
            )));
        }
        Ok(policy)
    }

    /// What its files say, whether it runs or not.
    pub fn status(&self) -> Result<Status> {
        let journal = Store::inspect(&self.disk, &self.store())?;
        Ok(Status {
            registry: self.log()?.registry(),
            commit: journal.cuts,
            updates: journal.seq,
            waiting: journal.seq - journal.cut_seq,
            is_backup: self.disk.exists(&self.root.join(BACKUP_MARKER))?,
        })
    }

    pub(crate) fn log(&self) -> sumac_kvstore::Result<NoteKey> {
        Role::REGISTRY.read(&self.disk, &self.root)
    }

    pub(crate) fn identity(&self) -> sumac_kvstore::Result<Identity> {
        Identity::read(&self.disk, &self.root, Role::REGISTRY)
    }

    /// The journal: a store in which each commit is an update, and each cut closes a commit.
    pub(crate) fn store(&self) -> PathBuf {
        self.root.join("store")
    }
}
