//! The folder of a sequencer, an archive or a validator. `docs/dictionary.md` has the table.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rand::rngs::OsRng;
use sumac_dictionary::{Block, Breach, Evidence, Genesis, Program, Setup, Snapshot, Validator};
use sumac_kvstore::secret_file::{self, SIGNING_KEY};
use sumac_kvstore::{Disk, make_whole, require_whole};
use sumac_trace::SigningKey;
use sumac_trace::internal::Binding;
use zeroize::Zeroizing;

use crate::archive::{Archive, LOG, STORE};
use crate::share::Share;
use crate::{Error, Result};

const GENESIS: &str = "dictionary.genesis";
pub(crate) const KEY: &str = "sequencer.key";
const STATE: &str = "validator.state";

/// What a new dictionary has beside its program.
#[derive(Clone, Debug)]
pub struct InitOptions {
    /// Its commitments' setup.
    pub setup: Setup,
    /// For how many blocks a context stays usable.
    pub window: u8,
    /// The registry that its genesis names.
    pub binding: Option<Binding>,
}

/// Makes a dictionary's sequencer in `root`, which must be missing or empty.
pub fn init(disk: &Disk, root: &Path, program: Program, options: InitOptions) -> Result<Folder> {
    let key = SigningKey::generate(&mut OsRng);
    let InitOptions {
        setup,
        window,
        binding,
    } = options;
    let genesis = Genesis::new(key.public_key(), window, binding, program, setup);
    let genesis = Arc::new(genesis.map_err(Error::invalid)?);
    let (block, snapshot) = Snapshot::first(&genesis, &key);
    let start = Validator::join(genesis.clone(), snapshot).map_err(Error::invalid)?;
    Folder::make(disk, root, genesis, |folder| {
        let seed = Zeroizing::new(key.to_seed());
        secret_file::write(disk, &root.join(KEY), SIGNING_KEY, &seed)?;
        folder.make_archive(Share::ALL, &block, &start)
    })
}

/// A folder that belongs to one dictionary.
#[derive(Clone, Debug)]
pub struct Folder {
    pub(crate) disk: Disk,
    pub(crate) root: PathBuf,
    genesis: Arc<Genesis>,
}

impl Folder {
    /// Whether `root` is a dictionary's folder, whole or damaged.
    pub fn is_at(root: &Path) -> bool {
        [GENESIS, KEY, STATE]
            .iter()
            .any(|name| root.join(name).exists())
    }

    /// The folder at `root`, which must be a dictionary's.
    pub fn open(disk: &Disk, root: &Path) -> Result<Self> {
        Self::find(disk, root)?.ok_or_else(|| {
            Error::Invalid(format!(
                "{root:?} holds no dictionary; make one with `sumac dictionary init`"
            ))
        })
    }

    /// The same, unless `root` holds none.
    pub(crate) fn find(disk: &Disk, root: &Path) -> Result<Option<Self>> {
        if root.is_dir() {
            require_whole(disk, root)?;
        }
        if !Self::is_at(root) {
            return Ok(None);
        }
        let path = root.join(GENESIS);
        disk.require(&path)?;
        let genesis = Genesis::from_bytes(&disk.read(&path)?);
        let genesis =
            genesis.map_err(|why| sumac_kvstore::Error::damaged(&path, why.to_string()))?;
        Ok(Some(Self {
            disk: disk.clone(),
            root: root.to_owned(),
            genesis: genesis.into(),
        }))
    }

    /// The same for a process that follows `dictionary`, and makes its own folder. One whose making was
    /// cut short holds nothing of value, and is made again.
    pub(crate) fn find_own(
        disk: &Disk,
        root: &Path,
        dictionary: sumac_dictionary::DictionaryId,
    ) -> Result<Option<Self>> {
        if !root.join(KEY).exists() {
            sumac_kvstore::discard_unfinished(disk, root, &[GENESIS, STATE, LOG, STORE])?;
        }
        let found = Self::find(disk, root)?;
        match found.as_ref().map(|folder| folder.genesis.id()) {
            Some(own) if own != dictionary => Err(Error::Invalid(format!(
                "{root:?} is of the dictionary {own}, not of {dictionary}; choose another folder"
            ))),
            _ => Ok(found),
        }
    }

    pub(crate) fn make(
        disk: &Disk,
        root: &Path,
        genesis: Arc<Genesis>,
        fill: impl FnOnce(&Self) -> Result<()>,
    ) -> Result<Self> {
        let folder = Self {
            disk: disk.clone(),
            root: root.to_owned(),
            genesis,
        };
        make_whole(disk, root, || {
            fill(&folder)?;
            Ok::<_, Error>(disk.write_atomic(&root.join(GENESIS), &folder.genesis.to_bytes())?)
        })?;
        Ok(folder)
    }

    /// Its dictionary.
    pub fn genesis(&self) -> &Arc<Genesis> {
        &self.genesis
    }

    /// The sequencer's key.
    pub fn key(&self) -> Result<SigningKey> {
        let path = self.root.join(KEY);
        if !self.disk.exists(&path)? {
            return Err(Error::Invalid(format!(
                "{:?} has no {KEY}, so it is not the sequencer's folder; `sumac dictionary archive` \
                 serves an archive",
                self.root
            )));
        }
        let key = SigningKey::from_seed(&*secret_file::read(&self.disk, &path, SIGNING_KEY)?);
        if key.public_key() != self.genesis.sequencer() {
            let detail = "it is not the key that the genesis names";
            return Err(sumac_kvstore::Error::damaged(&path, detail).into());
        }
        Ok(key)
    }

    pub(crate) fn make_archive(
        &self,
        share: Share,
        first: &Block,
        start: &Validator,
    ) -> Result<()> {
        Ok(Archive::create(
            (&self.disk, &self.root),
            share,
            first,
            start,
        )?)
    }

    /// Locks and recovers its archive. It also gives the validator of the next block.
    pub fn archive(&self) -> Result<(Archive, Validator)> {
        if self.state().exists() {
            let root = &self.root;
            return Err(Error::Invalid(format!(
                "{root:?} is a validator's folder, and has no archive; choose another"
            )));
        }
        self.make_durable()?;
        Ok(Archive::open(&self.disk, &self.root, self.genesis.clone())?)
    }

    /// The last process may have died before it synced the folder. A power cut could then bring back an
    /// older state, or the mark of a folder that is unfinished.
    pub(crate) fn make_durable(&self) -> Result<()> {
        Ok(self.disk.sync_dir(&self.root)?)
    }

    pub(crate) fn has_archive(&self) -> bool {
        [LOG, STORE]
            .iter()
            .any(|name| self.root.join(name).exists())
    }

    /// Where a validator keeps its snapshot.
    pub(crate) fn state(&self) -> PathBuf {
        self.root.join(STATE)
    }

    /// Keeps the evidence of a breach in `block`, and returns the error that names it.
    pub(crate) fn convict(&self, block: u64, breach: Breach, evidence: &Evidence) -> Error {
        let path = self.root.join(format!("block-{block}.evidence"));
        match self.disk.write_atomic(&path, &evidence.to_bytes()) {
            Ok(()) => Error::Fraud {
                block,
                breach,
                evidence: path,
            },
            Err(error) => Error::Invalid(format!(
                "block {block} is invalid: {breach}; the evidence cannot be kept: {error}"
            )),
        }
    }
}
