//! What a service's folder holds for its registry: the way to it, and the governor's appointments.

use std::path::{Path, PathBuf};

use prost::Message;
use sumac_client::registry::{Policy, Update};
use sumac_kvstore::if_found;
use sumac_registry::internal::appointment;
use sumac_trace::internal::Binding;
use sumac_trace::{Change, Charter, PublicKey, SigningKey};

use crate::damage::{Findings, Remedy};
use crate::options::{RegistryChoice, RegistryLink};
use crate::{Error, Folder, Result, checksummed};

const APPOINTMENT: &str = "writer-";

#[derive(Message)]
struct StoredLink {
    #[prost(string, tag = "1")]
    url: String,
    #[prost(string, tag = "2")]
    policy: String,
}

impl RegistryLink {
    pub(crate) fn parsed(&self) -> Result<Policy> {
        (self.policy.parse()).map_err(|why| Error::Invalid(format!("the registry's policy: {why}")))
    }

    /// Where the service of `charter` has its entry, unless its genesis names another registry.
    pub(crate) fn binding(&self, charter: &Charter) -> Result<Binding> {
        let registry = self.parsed()?.registry();
        match charter.genesis().header().binding {
            Some(named) if named.registry != registry => Err(Error::Invalid(format!(
                "the service's genesis names the registry {}, and the policy is of {registry}",
                named.registry
            ))),
            named => Ok(named.unwrap_or(Binding { registry, floor: 0 })),
        }
    }
}

/// The governor's word that one operator's key writes the service's entry.
pub struct Appointment {
    /// The entry's registry and floor.
    pub binding: Binding,
    /// The update, which nobody has approved yet.
    pub update: Update,
    governor: PublicKey,
}

impl Appointment {
    /// Of the key `operator`, which the amendment with this number brings in.
    pub fn new(charter: &Charter, binding: Binding, amendment: u32, operator: PublicKey) -> Self {
        let governor = charter.genesis().governor();
        let update = appointment(
            (charter.service(), governor),
            binding,
            (amendment, operator),
        );
        Self {
            binding,
            update,
            governor,
        }
    }

    /// Of the key in force.
    pub(crate) fn in_force(charter: &Charter, binding: Binding) -> Self {
        let mut amendments = charter.amendments().iter();
        let last = amendments.rfind(|it| matches!(it.change(), Change::OperatorKey(_)));
        let number = last.map_or(0, |amendment| amendment.number());
        Self::new(charter, binding, number, charter.operator())
    }

    /// The update, with the governor's approval.
    pub fn signed_by(&self, governor: &SigningKey) -> Update {
        (self.update.clone()).approved_by(self.binding.registry, governor)
    }

    /// Whether `signed` is that.
    pub fn is(&self, signed: &Update) -> bool {
        let registry = self.binding.registry;
        signed.changes() == self.update.changes()
            && signed.expiry() == self.update.expiry()
            && signed.signers().eq([self.governor])
            && Update::are_signed(registry, [signed])
    }

    fn path(&self, folder: &Folder) -> PathBuf {
        let id = self.update.id(self.binding.registry);
        folder.registry().join(format!("{APPOINTMENT}{id:.16}"))
    }

    /// Stores `signed`, in the mirror too. The service sends it once that key is in force.
    pub fn save(&self, folder: &Folder, signed: &Update) -> Result<()> {
        let mirror = folder.mirror()?.map(|root| Folder::at(&folder.disk, &root));
        for side in [folder].into_iter().chain(&mirror) {
            let bytes = checksummed::encode(&signed.to_bytes());
            folder.disk.create_dir(&side.registry())?;
            folder.disk.write_atomic(&self.path(side), &bytes)?;
        }
        Ok(())
    }

    pub(super) fn load(&self, folder: &Folder) -> Result<Option<Update>> {
        let path = self.path(folder);
        match read_appointment(folder, &path)? {
            Some(signed) if !self.is(&signed) => {
                Err(Error::damaged(&path, "it is not what its name says"))
            }
            found => Ok(found),
        }
    }
}

fn read_appointment(folder: &Folder, path: &Path) -> Result<Option<Update>> {
    let decode = |bytes: Vec<u8>| {
        Update::from_bytes(checksummed::decode(path, &bytes)?)
            .map_err(|why| Error::damaged(path, why))
    };
    if_found(folder.disk.read(path))?.map(decode).transpose()
}

impl Folder {
    /// Where the service publishes its closes, if its genesis says or its folder remembers.
    pub fn binding(&self, charter: &Charter) -> Result<Option<Binding>> {
        match charter.genesis().header().binding {
            None => self.link()?.map(|link| link.binding(charter)).transpose(),
            named => Ok(named),
        }
    }

    fn link(&self) -> Result<Option<RegistryLink>> {
        let stored = checksummed::read(&self.disk, &self.registry_link())?;
        Ok(stored.map(|StoredLink { url, policy }| RegistryLink { url, policy }))
    }

    /// Follows `choice`, and remembers it.
    pub(crate) fn choose_registry(
        &self,
        charter: &Charter,
        choice: &RegistryChoice,
    ) -> Result<Option<RegistryLink>> {
        let (disk, path) = (&self.disk, self.registry_link());
        let link = match choice {
            RegistryChoice::Remembered => {
                self.link().or_else(|error| match error.is_transient() {
                    true => Err(error),
                    // It is reported as damage, and requests go on.
                    false => Ok(None),
                })?
            }
            RegistryChoice::At(link) => Some(link.clone()),
            RegistryChoice::Without if disk.exists(&path)? => {
                disk.remove(&path)?;
                return Ok(disk.sync_dir(&self.registry()).map(|()| None)?);
            }
            RegistryChoice::Without => None,
        };
        if let Some(link) = &link {
            link.binding(charter)?;
            let RegistryLink { url, policy } = link.clone();
            let bytes = checksummed::encode(&StoredLink { url, policy }.encode_to_vec());
            disk.create_dir(&self.registry())?;
            disk.write_atomic(&path, &bytes)?;
        }
        Ok(link)
    }
}

/// No request is lost with these files, but nothing is published without them.
pub(crate) fn check(folder: &Folder, found: &mut Findings) -> Result<()> {
    for name in if_found(folder.disk.list(&folder.registry()))?.unwrap_or_default() {
        let path = folder.registry().join(&name);
        if path == folder.registry_link() {
            found.note(&path, Remedy::Replace, folder.link())?;
        } else if name.starts_with(APPOINTMENT) && !name.contains('.') {
            found.note(&path, Remedy::Replace, read_appointment(folder, &path))?;
        }
    }
    Ok(())
}
