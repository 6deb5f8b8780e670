//! A party's folder: its key, the vault's file and its data. And the making of all three.

use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustls::crypto::CryptoProvider;
use rustls::pki_types::PrivateKeyDer;
use rustls::pki_types::pem::PemObject;
use rustls::sign::CertifiedKey;
use sumac_client::internal::read_file;
use sumac_client::vault::layout::CHUNK_BYTES;
use sumac_client::vault::{CERTIFIED_NAME, Member, VaultFile};
use sumac_doram::{Cipher, Params};
use sumac_kvstore::{Disk, Findings, make_whole, require_whole};
use sumac_server::Tls;
use zeroize::Zeroizing;

use crate::generations::Generations;
use crate::restart::Settings;
use crate::{Error, Result};

/// The name of the file that describes a vault.
pub const VAULT_FILE: &str = "vault.toml";
/// The name of the file that describes one party.
pub const PARTY_FILE: &str = "party.toml";
/// The name of the folder with a party's shares.
pub const DATA_FOLDER: &str = "data";
/// The size at which a vault is full, unless its file says otherwise.
pub const DEFAULT_MAX_RECORDS: u64 = 1 << 20;

const KEY_FILE: &str = "key.pem";
const MAX_KEY_BYTES: u64 = 16 << 10;

/// A party's folder, whose key is one of those that its vault's file lists.
pub struct Folder {
    root: PathBuf,
    file: VaultFile,
    settings: Settings,
    number: usize,
    key_pem: Zeroizing<Vec<u8>>,
    pub(crate) key: Arc<CertifiedKey>,
    pub(crate) provider: Arc<CryptoProvider>,
}

impl Folder {
    /// Whether `root` is meant to be a party's folder, or to hold three. Every other server's has a
    /// store, and its operator may keep a vault's file beside that.
    pub fn is_at(root: &Path) -> bool {
        let has = |name: &str| root.join(name).exists();
        (has(VAULT_FILE) || has(PARTY_FILE)) && !has("store")
    }

    /// Reads the key and the vault's file.
    pub fn open(disk: &Disk, root: &Path) -> Result<Self> {
        if root.is_file() {
            return Err(Error::Invalid(format!(
                "{root:?} is a file; give a party's folder"
            )));
        }
        require_whole(disk, root)?;
        let (key_path, path) = (root.join(KEY_FILE), root.join(VAULT_FILE));
        if !disk.exists(&key_path)? {
            return Err(Error::Invalid(format!(
                "{root:?} has no {KEY_FILE}, so it is no party's folder; `sumac vault init DIR` \
                 makes DIR/0, DIR/1 and DIR/2"
            )));
        } else if !disk.exists(&path)? {
            return Err(Error::Invalid(format!(
                "{root:?} has no {VAULT_FILE}; copy in the one that `sumac vault assemble` wrote"
            )));
        }
        let (file, key_pem) = (
            VaultFile::read(&path)?,
            read_file(&key_path, MAX_KEY_BYTES)?,
        );
        let key_pem = Zeroizing::new(key_pem);
        let key = PrivateKeyDer::from_pem_slice(&key_pem)
            .map_err(|_| Error::Invalid(format!("{key_path:?} holds no private key in PEM")))?;
        #[allow(deprecated, reason = "all of Sumac's TLS is on ring, as tonic's is")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let certified = |(number, party): (usize, &Member)| {
            let key = CertifiedKey::from_der(vec![party.der().ok()?], key.clone_key(), &provider);
            Some((number, Arc::new(key.ok()?)))
        };
        let own: Vec<_> = file
            .parties
            .iter()
            .enumerate()
            .filter_map(certified)
            .collect();
        let Ok([(number, key)]) = <[_; 1]>::try_from(own) else {
            return Err(Error::Invalid(format!(
                "{key_path:?} must be the key of just one party in {path:?}; one of the two files \
                 may be another vault's"
            )));
        };
        let cipher = (file.cipher.parse())
            .map_err(|problem| Error::Invalid(format!("{path:?}: {problem}")))?;
        let settings = Settings {
            params: Params::new(cipher, CHUNK_BYTES),
            max_records: file.max_records,
        };
        Ok(Self {
            root: root.to_owned(),
            file,
            settings,
            number,
            key_pem,
            key,
            provider,
        })
    }

    /// 0, 1 or 2.
    pub fn number(&self) -> usize {
        self.number
    }

    /// The vault's file.
    pub fn file(&self) -> &VaultFile {
        &self.file
    }

    /// Reads all the party's data, which may be in use, and changes nothing.
    pub fn check(&self, disk: &Disk) -> Findings {
        Generations::new(disk, &self.data(), self.number, &self.settings.params).check()
    }

    pub(crate) fn root(&self) -> &Path {
        &self.root
    }

    pub(crate) fn data(&self) -> PathBuf {
        self.root.join(DATA_FOLDER)
    }

    pub(crate) fn settings(&self) -> Settings {
        self.settings
    }

    /// What the party shows to clients.
    pub(crate) fn tls(&self) -> Tls {
        let certificate = &self.file.parties[self.number].certificate;
        Tls::from_pem(certificate.as_bytes(), &self.key_pem)
    }
}

/// Makes the folder of one party in `root`, with a new key, and the file that others need of it. Port 0
/// picks one that is free just now.
pub fn make_key(disk: &Disk, root: &Path, address: &str) -> Result<Member> {
    let [address] = with_free_ports([address])?;
    let made = rcgen::generate_simple_self_signed([CERTIFIED_NAME.to_owned()])
        .map_err(|error| Error::Invalid(format!("cannot make a key: {error}")))?;
    let member = Member {
        address,
        certificate: made.cert.pem(),
    };
    member.check().map_err(Error::Invalid)?;
    make_whole(disk, root, || {
        let key = Zeroizing::new(made.signing_key.serialize_pem());
        disk.write_atomic(&root.join(KEY_FILE), key.as_bytes())?;
        disk.write_atomic(&root.join(PARTY_FILE), member.to_toml().as_bytes())?;
        Ok(member)
    })
}

/// The file of the vault of these parties.
pub fn assemble(parties: [Member; 3], cipher: Cipher, max_records: u64) -> Result<VaultFile> {
    let file = VaultFile {
        cipher: cipher.to_string(),
        max_records,
        parties,
    };
    file.check().map_err(Error::Invalid)?;
    Ok(file)
}

/// Makes a whole vault in `root`: the folders `0`, `1` and `2`, and the clients' file.
pub fn init(
    disk: &Disk,
    root: &Path,
    addresses: &[String; 3],
    cipher: Cipher,
    max_records: u64,
) -> Result<VaultFile> {
    let addresses = with_free_ports(addresses.each_ref().map(String::as_str))?;
    let folders = ["0", "1", "2"].map(|number| root.join(number));
    make_whole(disk, root, || {
        let make = |number: usize| make_key(disk, &folders[number], &addresses[number]);
        let file = assemble([make(0)?, make(1)?, make(2)?], cipher, max_records)?;
        for folder in folders.iter().map(PathBuf::as_path).chain([root]) {
            disk.write_atomic(&folder.join(VAULT_FILE), file.to_toml().as_bytes())?;
        }
        Ok(file)
    })
}

/// The addresses, with a different free port in the place of each port 0.
fn with_free_ports<const N: usize>(addresses: [&str; N]) -> Result<[String; N]> {
    let (mut addresses, mut taken) = (addresses.map(|it| it.trim().to_owned()), Vec::new());
    for address in &mut addresses {
        if let Some(host) = address.strip_suffix(":0") {
            let socket = TcpListener::bind(&*address).map_err(|error| {
                Error::Invalid(format!("cannot find a free port of {host}: {error}"))
            })?;
            *address = format!("{host}:{}", socket.local_addr()?.port());
            taken.push(socket);
        }
    }
    Ok(addresses)
}
