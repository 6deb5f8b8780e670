//! Making a new service.

use std::path::Path;

use rand::Rng;
use rand::rngs::OsRng;
use sumac_kvstore::{Disk, Store, make_whole};
use sumac_primitives::Fr;
use sumac_proving::Keys;
use sumac_trace::internal::{Binding, Entry};
use sumac_trace::{Charter, Genesis, PublicKey, SigningKey};
use zeroize::Zeroizing;

use crate::{
    Appointment, Error, Folder, RegistryChoice, RegistryLink, Result, identity, write_signing_key,
};

/// How a service is made.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct InitOptions {
    /// Where all durable writes go.
    pub disk: Disk,
    /// The governor. Without one, a new key is left at [`Folder::governor_key`].
    pub governor: Option<PublicKey>,
    /// That governor's secret, if it is at hand. It signs only the first [`Appointment`].
    pub governor_secret: Option<SigningKey>,
    /// The registry that the genesis names, and its newest commit.
    pub registry: Option<(RegistryLink, u64)>,
    /// Whether the folder gets its own copy of the proving keys, at [`Folder::keys`].
    pub copy_keys: bool,
}

impl Default for InitOptions {
    fn default() -> Self {
        Self {
            disk: Disk::real(),
            governor: None,
            governor_secret: None,
            registry: None,
            copy_keys: true,
        }
    }
}

/// Makes a service in `root`, which must be missing or empty. `params` are the leaves of the
/// program's parameters.
pub fn init(root: &Path, keys: &Keys, params: Vec<Fr>, options: &InitOptions) -> Result<Genesis> {
    make(root, keys, params, options, |folder| {
        Ok(Store::create(&folder.disk, &folder.store())?)
    })
}

/// For benchmarks: as [`init`], but the state starts with `records`, by rising key. No request
/// accounts for them, so under Groth16 an audit proves all its mappers and then fails as
/// [`Error::Unbalanced`]. Under Spartan epochs close, and no verifier accepts the first.
#[cfg(feature = "preload")]
pub fn preload_unproven(
    root: &Path,
    keys: &Keys,
    params: Vec<Fr>,
    options: &InitOptions,
    records: impl IntoIterator<Item = (sumac_primitives::Key, sumac_primitives::Value)>,
) -> Result<Genesis> {
    let records = records
        .into_iter()
        .map(|(key, value)| (key.to_bytes(), value.to_bytes()));
    make(root, keys, params, options, |folder| {
        Ok(Store::create_with_unproven_records(
            &folder.disk,
            &folder.store(),
            records,
        )?)
    })
}

fn make(
    root: &Path,
    keys: &Keys,
    params: Vec<Fr>,
    options: &InitOptions,
    make_store: impl FnOnce(&Folder) -> Result<()>,
) -> Result<Genesis> {
    let (disk, folder) = (&options.disk, Folder::at(&options.disk, root));
    let (operator, own_governor) = (
        SigningKey::generate(&mut OsRng),
        SigningKey::generate(&mut OsRng),
    );
    let governor = options.governor.unwrap_or(own_governor.public_key());
    let release = keys.release().clone();
    let mut genesis = Genesis::new(
        release,
        params,
        operator.public_key(),
        governor,
        OsRng.r#gen(),
    )
    .map_err(|violation| Error::Invalid(violation.detail().to_owned()))?;
    if let Some((link, floor)) = &options.registry {
        let (registry, floor) = (link.parsed()?.registry(), *floor);
        genesis = genesis.bound(Binding { registry, floor });
    }

    let secret = Zeroizing::new(OsRng.r#gen());
    make_whole(disk, root, || {
        make_store(&folder)?;
        if options.copy_keys {
            folder.add_keys(keys)?;
        }
        disk.create_dir(&folder.secrets())?;
        folder.set_blinding_secret(&secret)?;
        identity::write(&folder, genesis.id(), &secret)?;
        folder.add_operator_key(&operator)?;
        if options.governor.is_none() {
            write_signing_key(disk, &folder.governor_key(), &own_governor)?;
        }
        if let Some((link, _)) = &options.registry {
            let secret = options
                .governor
                .map_or(Some(&own_governor), |_| options.governor_secret.as_ref());
            bind(&folder, &Charter::new(genesis.clone()), link, secret)?;
        }
        let trace = Entry::Genesis(genesis.clone()).to_bytes();
        Ok::<_, Error>(disk.write_atomic(&folder.trace(), &trace)?)
    })?;
    Ok(genesis)
}

fn bind(
    folder: &Folder,
    charter: &Charter,
    link: &RegistryLink,
    governor: Option<&SigningKey>,
) -> Result<()> {
    folder.choose_registry(charter, &RegistryChoice::At(link.clone()))?;
    let appointment = Appointment::in_force(charter, link.binding(charter)?);
    governor.map_or(Ok(()), |key| {
        appointment.save(folder, &appointment.signed_by(key))
    })
}
