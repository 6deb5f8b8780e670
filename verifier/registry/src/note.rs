//! Checkpoints and cosignatures, as C2SP's signed-note, tlog-checkpoint and tlog-cosignature have
//! them.

use std::fmt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use sha2::{Digest, Sha256};
use sumac_trace::internal::wire::{Label, fields};
use sumac_trace::internal::{Invalid, Signature, ensure};
use sumac_trace::{Hash, PublicKey, RegistryId, SigningKey};

/// The most bytes in a note, with all its signatures.
pub const MAX_NOTE_BYTES: usize = 32 << 10;
const MAX_NAME_BYTES: usize = 255;
/// Other programs count a log's records in 63 bits.
const MAX_SIZE: u64 = i64::MAX as u64;

/// A note's verifier key: a name, a kind of signature and an Ed25519 key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct NoteKey {
    name: String,
    kind: u8,
    key: PublicKey,
}

impl NoteKey {
    /// The kind of a log's key.
    pub const LOG: u8 = 1;
    /// The kind of a witness's key, whose signatures have a timestamp.
    pub const WITNESS: u8 = 4;

    /// A key of one of those kinds.
    pub fn new(name: &str, kind: u8, key: PublicKey) -> Result<Self, Invalid> {
        let is_unfit = |c: char| c.is_whitespace() || c.is_control() || c == '+';
        ensure(
            (1..=MAX_NAME_BYTES).contains(&name.len()) && !name.contains(is_unfit),
            format_args!("a key's name has 1 to {MAX_NAME_BYTES} bytes, with no space and no `+`"),
        )?;
        let name = name.to_owned();
        Ok(Self { name, kind, key })
    }

    /// Reads `NAME+ID+KEY`, which must be of `kind`.
    pub fn parse(text: &str, kind: u8) -> Result<Self, Invalid> {
        let parts = || {
            let (name, rest) = text.split_once('+')?;
            let (id, bytes) = rest.split_once('+')?;
            let [found, key @ ..] = <[u8; 33]>::try_from(BASE64.decode(bytes).ok()?).ok()?;
            Some((name, hex::decode(id).ok()?, found, key))
        };
        let cut = || Invalid::new("this is no Ed25519 verifier key, which is written NAME+ID+KEY");
        let (name, id, found, key) = parts().ok_or_else(cut)?;
        ensure(
            found == kind,
            format_args!("the key is of type {found}: a log's has type 1, and a witness's type 4"),
        )?;
        let key = Self::new(name, kind, PublicKey::from_bytes(key)?)?;
        ensure(
            id == key.id(),
            "the key's id does not fit its name and its bytes; copy it again",
        )?;
        Ok(key)
    }

    /// Its name, which for a log is the origin.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its Ed25519 key.
    pub fn public_key(&self) -> PublicKey {
        self.key
    }

    /// The id of the registry whose log has this key.
    pub fn registry(&self) -> RegistryId {
        let hash = Label::Registry.start().raw(self.to_string().as_bytes());
        RegistryId::from_bytes(hash.hash().to_bytes())
    }

    fn bytes(&self) -> Vec<u8> {
        [&[self.kind][..], &self.key.to_bytes()].concat()
    }

    fn id(&self) -> [u8; 4] {
        let hash = Sha256::digest([self.name.as_bytes(), b"\n", &self.bytes()].concat());
        [hash[0], hash[1], hash[2], hash[3]]
    }

    fn line(&self, signature: &[u8]) -> String {
        let signature = BASE64.encode([&self.id(), signature].concat());
        format!("— {} {signature}\n", self.name)
    }

    /// What the first of `lines` that names this key has after the key's id.
    fn find<const N: usize>(&self, lines: &str) -> Option<[u8; N]> {
        lines.lines().find_map(|line| {
            let (name, text) = line.strip_prefix("— ")?.split_once(' ')?;
            let bytes = (name == self.name).then(|| BASE64.decode(text).ok())??;
            bytes.strip_prefix(&self.id())?.try_into().ok()
        })
    }
}

impl fmt::Display for NoteKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (id, bytes) = (hex::encode(self.id()), BASE64.encode(self.bytes()));
        write!(f, "{}+{id}+{bytes}", self.name)
    }
}

/// What a log has signed of itself.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Checkpoint {
    /// How many commits it has, with commit 0.
    pub size: u64,
    /// The root of their records.
    pub root: Hash,
    signature: Signature,
}
fields!(Checkpoint: size, root, signature);

fn text(log: &NoteKey, size: u64, root: Hash) -> String {
    format!("{}\n{size}\n{}\n", log.name, BASE64.encode(root.to_bytes()))
}

impl Checkpoint {
    /// Two checkpoints of one size convict the log, so what it signs must be durable.
    pub fn sign(log: &NoteKey, key: &SigningKey, size: u64, root: Hash) -> Self {
        Self {
            size,
            root,
            signature: key.sign(text(log, size, root).as_bytes()),
        }
    }

    /// The number of its newest commit.
    pub fn commit(&self) -> u64 {
        self.size - 1
    }

    /// Whether `log` signed it.
    pub fn is_signed(&self, log: &NoteKey) -> bool {
        let text = text(log, self.size, self.root);
        (1..=MAX_SIZE).contains(&self.size) && log.key.signed(text.as_bytes(), &self.signature)
    }

    /// The note, with the log's signature. Witnesses' lines may follow it.
    pub fn note(&self, log: &NoteKey) -> String {
        let text = text(log, self.size, self.root);
        format!("{text}\n{}", log.line(&self.signature))
    }

    fn cosigned(&self, log: &NoteKey, time: u64) -> Vec<u8> {
        let text = text(log, self.size, self.root);
        format!("cosignature/v1\ntime {time}\n{text}").into_bytes()
    }

    /// A witness's cosignature at `time`, in seconds since 1970.
    pub fn cosign(&self, log: &NoteKey, key: &SigningKey, time: u64) -> Cosignature {
        let signature = key.sign(&self.cosigned(log, time));
        Cosignature { time, signature }
    }

    /// The cosignature of `witness` among `lines`, if it holds.
    pub fn cosignature(
        &self,
        log: &NoteKey,
        witness: &NoteKey,
        lines: &str,
    ) -> Option<Cosignature> {
        let bytes: [u8; 72] = witness.find(lines)?;
        let (time, signature) = (bytes.first_chunk()?, *bytes.last_chunk()?);
        let time = u64::from_be_bytes(*time);
        let holds = witness.key.signed(&self.cosigned(log, time), &signature);
        holds.then_some(Cosignature { time, signature })
    }
}

/// A witness's word that a checkpoint was the log's newest at some time.
#[derive(Clone, Copy, Debug)]
pub struct Cosignature {
    /// In seconds since 1970.
    pub time: u64,
    signature: Signature,
}

impl Cosignature {
    /// Its line in a note.
    pub fn line(&self, witness: &NoteKey) -> String {
        witness.line(&[&self.time.to_be_bytes()[..], &self.signature].concat())
    }
}

/// A note of one log, none of whose signatures is checked yet.
#[derive(Debug)]
pub struct Note<'a> {
    /// The checkpoint.
    pub checkpoint: Checkpoint,
    /// All its lines of signatures.
    pub lines: &'a str,
}

impl<'a> Note<'a> {
    /// Reads a checkpoint of `log`, in its one spelling and with no extension lines.
    pub fn parse(log: &NoteKey, note: &'a str) -> Result<Self, Invalid> {
        ensure(
            note.len() <= MAX_NOTE_BYTES,
            format_args!("the checkpoint has over {MAX_NOTE_BYTES} bytes"),
        )?;
        ensure(
            note.lines().next() == Some(&log.name),
            format_args!("the checkpoint is not of the log {}", log.name),
        )?;
        let parts = || {
            let mut lines = note.lines().skip(1);
            let size = lines.next()?.parse().ok()?;
            let root = Hash::from_bytes(BASE64.decode(lines.next()?).ok()?.try_into().ok()?);
            let lines = note.strip_prefix(&text(log, size, root))?;
            let lines = lines.strip_prefix('\n')?;
            let checkpoint = Checkpoint {
                size,
                root,
                signature: log.find(lines)?,
            };
            (size > 0).then_some(Self { checkpoint, lines })
        };
        let malformed = "the checkpoint is malformed, or has no signature of the log's key";
        parts().ok_or_else(|| Invalid::new(malformed))
    }
}
