//! What a dictionary starts from.

use std::fmt;
use std::ops::RangeInclusive;

use sumac_primitives::{Fr, Schema, Suite};
use sumac_trace::internal::wire::{Label, Reader, Wire, Writer};
use sumac_trace::internal::{
    Binding, DictionaryId, Invalid, MAX_OUTPUTS, ensure, read_schema, schema_json,
};
use sumac_trace::{Hash, PublicKey, Violation};

use crate::kzg::{Kzg, Setup};
use crate::rule::encoded;

/// The program that a dictionary runs, as a validator and a reader know it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Program {
    /// Its schema.
    pub schema: Schema,
    /// What each table of the schema is called.
    pub tables: Vec<String>,
    /// The hash suite that its methods use.
    pub suite: Suite,
    /// The hash of its circuits, which tells it from any other with this schema.
    pub hash: Hash,
    /// The leaves of its parameters.
    pub params: Vec<Fr>,
}

impl Wire for Program {
    fn write(&self, out: Writer) -> Writer {
        let out = out.sized(&schema_json(&self.schema));
        let out = self.tables.iter().fold(out, |out, name| out.name(name));
        out.put(&self.suite).put(&self.hash).list(&self.params)
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        let schema = read_schema(input)?;
        let tables = schema.tables.iter().map(|_| input.name());
        Ok(Self {
            tables: tables.collect::<Result<_, _>>()?,
            schema,
            suite: input.get()?,
            hash: input.get()?,
            params: input.list(MAX_OUTPUTS)?,
        })
    }
}

/// All that a dictionary fixes for good. Its hash is the dictionary's id.
pub struct Genesis {
    id: DictionaryId,
    sequencer: PublicKey,
    window: u8,
    binding: Option<Binding>,
    program: Program,
    kzg: Kzg,
}
encoded!(Genesis, "genesis");

impl Genesis {
    /// The windows that a dictionary may have, in blocks.
    pub(crate) const WINDOWS: RangeInclusive<u8> = 1..=100;
    /// The usual window.
    pub const WINDOW: u8 = 10;

    /// A new dictionary. The sequencer's key, which must be new too, tells it from any other.
    pub fn new(
        sequencer: PublicKey,
        window: u8,
        binding: Option<Binding>,
        program: Program,
        setup: Setup,
    ) -> Result<Self, Invalid> {
        let (least, most) = Self::WINDOWS.into_inner();
        ensure(
            Self::WINDOWS.contains(&window),
            format_args!("a window has from {least} to {most} blocks"),
        )?;
        let valid = program.schema.validate();
        valid.map_err(|error| Invalid::new(format!("the schema is not valid: {error}")))?;
        let fit = program.schema.check_params(&program.params);
        fit.map_err(|error| {
            Invalid::new(format!("the parameters do not fit the program: {error}"))
        })?;
        ensure(
            program.tables.len() == program.schema.tables.len()
                && (program.tables.iter()).all(|name| name.len() <= u8::MAX.into()),
            "each table has one name, of at most 255 bytes",
        )?;
        let mut genesis = Self {
            id: DictionaryId::from_bytes([0; 32]),
            sequencer,
            window,
            binding,
            program,
            kzg: Kzg::new(setup),
        };
        let hash = genesis.write_fields(Label::Dictionary.start()).hash();
        genesis.id = DictionaryId::from_bytes(hash.to_bytes());
        Ok(genesis)
    }

    /// The dictionary's id.
    pub fn id(&self) -> DictionaryId {
        self.id
    }

    /// The key that signs blocks.
    pub fn sequencer(&self) -> PublicKey {
        self.sequencer
    }

    /// For how many blocks a context stays usable, and how far ahead a transaction may expire.
    pub fn window(&self) -> u64 {
        self.window.into()
    }

    /// The registry that gets its digests, if it names one.
    pub fn binding(&self) -> Option<Binding> {
        self.binding
    }

    /// Its program.
    pub fn program(&self) -> &Program {
        &self.program
    }

    /// Its commitment scheme.
    pub fn kzg(&self) -> &Kzg {
        &self.kzg
    }

    /// The slots of a bucket.
    pub fn width(&self) -> u32 {
        self.kzg.width() as u32
    }

    /// What every verdict on this dictionary must say, if its setup is one party's.
    pub fn warning(&self) -> Option<&'static str> {
        self.kzg.setup().is_alone().then_some(
            "the dictionary's maker drew its setup alone, and could forge any proof; that is for \
             trials only",
        )
    }

    fn write_fields(&self, out: Writer) -> Writer {
        let out = out.put(&self.sequencer).u8(self.window).put(&self.binding);
        out.put(&self.program).put(self.kzg.setup())
    }
}

impl Wire for Genesis {
    fn write(&self, out: Writer) -> Writer {
        self.write_fields(out.label(Label::Dictionary))
    }

    fn read(input: &mut Reader<'_>) -> Result<Self, Violation> {
        input.label(Label::Dictionary)?;
        let (sequencer, window, binding) = (input.get()?, input.get()?, input.get()?);
        Self::new(sequencer, window, binding, input.get()?, input.get()?)
            .map_err(|why| input.malformed(format_args!("is not valid: {why}")))
    }
}

impl fmt::Debug for Genesis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Genesis({})", self.id)
    }
}
