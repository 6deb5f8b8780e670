//! The key of a registry or a witness: its secret in one file, and its public name in another.

use std::path::{Path, PathBuf};

use sumac_kvstore::secret_file::{self, SIGNING_KEY};
use sumac_kvstore::{Disk, Error, Result};
use sumac_registry::SigningKey;
use sumac_registry::internal::NoteKey;
use zeroize::Zeroizing;

const VERSION: u32 = 1;
const SECRET: &str = "signing.key";

/// What a folder is there for.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    /// The name of the public file, and its first word after `sumac-`.
    name: &'static str,
    pub(crate) kind: u8,
}

impl Role {
    pub(crate) const REGISTRY: Self = Self {
        name: "registry",
        kind: NoteKey::LOG,
    };
    pub(crate) const WITNESS: Self = Self {
        name: "witness",
        kind: NoteKey::WITNESS,
    };

    pub(crate) fn path(self, root: &Path) -> PathBuf {
        root.join(format!("{}.id", self.name))
    }

    fn line(self, public: &NoteKey) -> String {
        format!("sumac-{} {VERSION} {public}\n", self.name)
    }

    pub(crate) fn read(self, disk: &Disk, root: &Path) -> Result<NoteKey> {
        let path = self.path(root);
        disk.require(&path)?;
        let text = String::from_utf8_lossy(&disk.read(&path)?).into_owned();
        let mut words = text.split_whitespace().skip(1);
        if let Some(Ok(version @ 2..)) = words.next().map(str::parse) {
            return Err(Error::UnknownVersion { path, version });
        }
        let public = words
            .next()
            .and_then(|key| NoteKey::parse(key, self.kind).ok());
        let public = public.filter(|public| self.line(public) == text);
        public.ok_or_else(|| Error::damaged(&path, "it is not as it was written"))
    }
}

/// Where the secret lies.
pub(crate) fn secret_path(root: &Path) -> PathBuf {
    root.join(SECRET)
}

pub(crate) struct Identity {
    pub(crate) public: NoteKey,
    pub(crate) key: SigningKey,
}

impl Identity {
    pub(crate) fn write(&self, disk: &Disk, root: &Path, role: Role) -> Result<()> {
        let seed = Zeroizing::new(self.key.to_seed());
        secret_file::write(disk, &secret_path(root), SIGNING_KEY, &seed)?;
        Ok(disk.write_atomic(&role.path(root), role.line(&self.public).as_bytes())?)
    }

    pub(crate) fn read(disk: &Disk, root: &Path, role: Role) -> Result<Self> {
        let (public, path) = (role.read(disk, root)?, secret_path(root));
        disk.require(&path)?;
        let key = match secret_file::read(disk, &path, SIGNING_KEY) {
            Err(Error::Invalid(_)) => return Err(Error::damaged(&path, "it is not such a file")),
            seed => SigningKey::from_seed(&*seed?),
        };
        if key.public_key() != public.public_key() {
            let detail = format!("it is not the key that {:?} names", role.path(root));
            return Err(Error::damaged(&path, detail));
        }
        Ok(Self { public, key })
    }
}
