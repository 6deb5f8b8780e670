//! The first entry of a trace.

use sumac_primitives::Fr;

use super::hash::{Hash, RegistryId, ServiceId};
use super::key::PublicKey;
use super::label::Label;
use super::release::Release;
use super::wire::{Reader, Wire, Writer, decode, encode, fields};
use crate::rule::{Rule, Violation};

const MAX_PARAMETERS: usize = 255;
/// What comes before the body of a trace's entry: its kind, and its length.
pub(super) const FRAME_HEADER_BYTES: usize = 5;

/// The registry in which a service publishes its closes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Binding {
    /// The registry.
    pub registry: RegistryId,
    /// The commit after which the service's entry is made.
    pub floor: u64,
}
fields!(Binding: registry, floor);

/// The start of a genesis, whose SHA-256 is the service id. It names the rest by hash, so that
/// evidence can show a service's signing keys without carrying its verifying keys.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Header {
    pub(crate) operator: PublicKey,
    /// The key that signs amendments.
    pub governor: PublicKey,
    nonce: [u8; 32],
    body: Hash,
    /// The registry that it names, if any.
    pub binding: Option<Binding>,
}

impl Header {
    /// This many bytes of a trace hold its header, of either kind.
    pub const WITHIN: usize = 256;

    /// The header in the first bytes of a trace, if they are those of the service `pinned`.
    pub fn of_trace(start: &[u8], pinned: ServiceId) -> Option<Self> {
        let header = Reader::new(start.get(FRAME_HEADER_BYTES..)?, "genesis").get::<Self>();
        header.ok().filter(|header| header.id() == pinned)
    }

    pub(crate) fn id(&self) -> ServiceId {
        ServiceId::from_bytes(Writer::new().put(self).hash().to_bytes())
    }

    pub(crate) fn check_id(&self, pinned: ServiceId) -> Result<(), Violation> {
        let id = self.id();
        Rule::ServiceId.require(id == pinned, || {
            format!("the genesis is of service {id}, not of {pinned}")
        })
    }
}

impl Wire for Header {
    fn write(&self, out: Writer) -> Writer {
        let label = self.binding.map_or(Label::Genesis, |_| Label::BoundGenesis);
        let out = out.label(label).put(&self.operator).put(&self.governor);
        let out = out.put(&self.nonce).put(&self.body);
        self.binding.iter().fold(out, Writer::put)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let is_bound = input.skip_label(Label::BoundGenesis);
        if !is_bound {
            input.label(Label::Genesis)?;
        }
        Ok(Self {
            operator: input.get()?,
            governor: input.get()?,
            nonce: input.get()?,
            body: input.get()?,
            binding: is_bound.then(|| input.get()).transpose()?,
        })
    }
}

/// All that a service starts from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Genesis {
    pub(crate) header: Header,
    id: ServiceId,
    params: Vec<Fr>,
    release: Release,
}

impl Genesis {
    /// The genesis of a new service. `params` are the leaves of the program's parameters, and a
    /// random `nonce` tells the service from any other.
    #[doc(hidden)]
    pub fn new(
        release: Release,
        params: Vec<Fr>,
        operator: PublicKey,
        governor: PublicKey,
        nonce: [u8; 32],
    ) -> Result<Self, Violation> {
        let body = Label::GenesisBody
            .start()
            .list(&params)
            .put(&release)
            .hash();
        Self::assemble(
            Header {
                operator,
                governor,
                nonce,
                body,
                binding: None,
            },
            params,
            release,
        )
    }

    /// The genesis of another service, which differs only in that it names a registry.
    #[doc(hidden)]
    #[must_use]
    pub fn bound(mut self, binding: Binding) -> Self {
        self.header.binding = Some(binding);
        self.id = self.header.id();
        self
    }

    fn assemble(header: Header, params: Vec<Fr>, release: Release) -> Result<Self, Violation> {
        let fit = release.schema().check_params(&params);
        let fit = fit.map_err(|error| format!("the parameters do not fit the program: {error}"));
        Rule::Parameters.require(fit.is_ok(), || fit.err().unwrap_or_default())?;
        Ok(Self {
            id: header.id(),
            header,
            params,
            release,
        })
    }

    /// The service id.
    pub fn id(&self) -> ServiceId {
        self.id
    }

    /// The program's first release.
    pub fn release(&self) -> &Release {
        &self.release
    }

    /// The leaves of the program's parameters.
    pub fn params(&self) -> &[Fr] {
        &self.params
    }

    /// The operator's first key.
    pub fn operator(&self) -> PublicKey {
        self.header.operator
    }

    /// The key that signs amendments.
    pub fn governor(&self) -> PublicKey {
        self.header.governor
    }

    /// The registry that it names, if any. Only the epochs that are published there are audited.
    pub fn registry(&self) -> Option<RegistryId> {
        self.header.binding.map(|binding| binding.registry)
    }

    /// Its header.
    #[doc(hidden)]
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The genesis's one encoding.
    pub fn to_bytes(&self) -> Vec<u8> {
        encode(self)
    }

    /// Reads and checks a genesis. The caller still has to hold [`Self::id`] against its own.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Violation> {
        decode(bytes, "genesis")
    }

    /// Reads the genesis of the service `pinned`. It decodes no key of any other.
    pub(crate) fn from_bytes_pinned(bytes: &[u8], pinned: ServiceId) -> Result<Self, Violation> {
        Reader::new(bytes, "genesis")
            .get::<Header>()?
            .check_id(pinned)?;
        Self::from_bytes(bytes)
    }
}

impl Wire for Genesis {
    fn write(&self, out: Writer) -> Writer {
        out.put(&self.header).list(&self.params).put(&self.release)
    }

    /// Takes all the rest of the input.
    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let header: Header = input.get()?;
        let body = input.rest();
        Rule::GenesisBody.require(
            Label::GenesisBody.start().raw(body).hash() == header.body,
            || "the genesis's parameters or release are not those that its header names".into(),
        )?;
        let mut body = Reader::new(body, "genesis");
        let (params, release) = (body.list(MAX_PARAMETERS)?, body.get()?);
        body.finish()?;
        Self::assemble(header, params, release)
    }
}
