//! What a program tells the world about itself.

use std::collections::HashSet;

use ark_ff::PrimeField;
use serde::{Deserialize, Serialize};

use crate::{
    Error, Fr, Key, Layout, Member, TableSchema, Type, error::ensure, fits, string, types,
};

/// The most methods of a program, and the most reasons of a method: each is numbered in a byte.
const MAX_NUMBERED: usize = 255;
/// The most types, nested and repeated ones counted, in one list of arguments or other value.
const MAX_TYPE_NODES: usize = 512;
/// The most leaves that a method publishes, and the most in a program's parameters.
const MAX_PUBLIC_LEAVES: usize = 32;
const MAX_VARIANTS: usize = 256;
const MAX_NAME_BYTES: usize = 64;
const MAX_DOC_BYTES: usize = 4096;
/// A request file has these columns beside the arguments'.
const RESERVED_ARGUMENTS: [&str; 2] = ["caller", "method"];

/// A program's name, parameters, methods and tables. One that comes from outside must pass
/// [`Schema::validate`] before any other use.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Schema {
    /// The program's name: only a claim, until its circuits are checked.
    pub name: String,
    /// The parameters that each service fixes in its genesis.
    pub params: Vec<Member>,
    /// The methods. A method's number is its position here.
    pub methods: Vec<MethodSchema>,
    /// The tables, by rising tag.
    pub tables: Vec<TableSchema>,
    /// How every record is packed.
    #[doc(hidden)]
    pub layout: Layout,
}

/// One method of a program.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct MethodSchema {
    /// Its name.
    pub name: String,
    /// What it does, in its author's words. This is free text.
    pub doc: String,
    /// Its arguments.
    pub args: Vec<Member>,
    /// What it returns when it accepts a request.
    pub result: Type,
    /// The reasons for which it may reject a request.
    pub reasons: Vec<String>,
    /// What it publishes in the trace.
    pub outputs: Vec<Output>,
    /// Whether it reads the time. Its requests then sign a window, and the time is one more leaf
    /// after what they publish, which a rejection leaves as it is.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub timed: bool,
}

/// A value that a method publishes. It is zero when the request is rejected.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[non_exhaustive]
pub struct Output {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub ty: Type,
    /// What it means when services are reconciled.
    pub role: OutputRole,
}

/// What a published value means when services are reconciled.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum OutputRole {
    /// Nothing.
    Plain,
    /// A tag, of type `field`, that one request of some service may consume.
    Emitted,
    /// A tag, of type `field`, that some service must have emitted before.
    Consumed,
    /// An integer that is added up under its name.
    Summed,
}

impl Schema {
    /// A schema with the layout that its tables give. The rest is left to [`Self::validate`].
    #[doc(hidden)]
    pub fn new(
        name: &str,
        params: Vec<Member>,
        methods: Vec<MethodSchema>,
        tables: Vec<TableSchema>,
    ) -> Result<Self, Error> {
        Ok(Self {
            name: name.to_owned(),
            params,
            methods,
            layout: Layout::of(&tables)?,
            tables,
        })
    }

    /// The method with this number.
    pub fn method(&self, number: u8) -> Result<&MethodSchema, Error> {
        self.methods
            .get(usize::from(number))
            .ok_or(Error::Method(number))
    }

    /// The method with this name, and its number.
    pub fn method_named(&self, name: &str) -> Option<(u8, &MethodSchema)> {
        (0..=u8::MAX)
            .zip(&self.methods)
            .find(|(_, method)| method.name == name)
    }

    /// The widths of the parameters' leaves.
    #[doc(hidden)]
    pub fn param_widths(&self) -> Vec<u32> {
        types::widths(self.params.iter().map(|param| &param.ty))
    }

    /// Checks that `leaves` are parameters for this program. Circuits rely on this (clause B2).
    pub fn check_params(&self, leaves: &[Fr]) -> Result<(), Error> {
        types::check(self.params.iter().map(|param| &param.ty), leaves)
    }

    /// Whether the first release could read it: it has none of the later types, no method that
    /// reads the time, and no room in its layout.
    #[doc(hidden)]
    pub fn is_of_first_release(&self) -> bool {
        let params = self.params.iter().map(|param| &param.ty);
        let tables = self.tables.iter().flat_map(|it| [&it.key, &it.value]);
        let methods = self.methods.iter().flat_map(|method| {
            let args = method.args.iter().map(|arg| &arg.ty);
            let outputs = method.outputs.iter().map(|output| &output.ty);
            args.chain(outputs).chain([&method.result])
        });
        (params.chain(tables).chain(methods)).all(Type::is_of_first_release)
            && !self.methods.iter().any(|method| method.timed)
            && Layout::of(&self.tables) == Ok(self.layout)
    }

    /// Checks every limit, and that the layout is the one that the tables give, or that with room
    /// reserved. All names are then ASCII letters, digits, `_` and `-`, and start with no `-`.
    pub fn validate(&self) -> Result<(), Error> {
        validate_names([&self.name])?;
        validate_type(&Type::Struct(self.params.clone()))?;
        ensure(self.param_widths().len() <= MAX_PUBLIC_LEAVES, || {
            format!("a program's parameters hold at most {MAX_PUBLIC_LEAVES} values")
        })?;
        ensure((1..=MAX_NUMBERED).contains(&self.methods.len()), || {
            format!("a program has from 1 to {MAX_NUMBERED} methods")
        })?;
        validate_names(self.methods.iter().map(|method| &method.name))?;
        self.methods.iter().try_for_each(MethodSchema::validate)?;
        ensure(self.tables.is_sorted_by(|a, b| a.tag < b.tag), || {
            "table tags must rise".into()
        })?;
        for table in &self.tables {
            validate_type(&table.key)?;
            validate_type(&table.value)?;
        }
        let (least, layout) = (Layout::of(&self.tables)?, self.layout);
        let key_bits = layout.key_bits.saturating_sub(Key::TAG_BITS);
        let roomy = least.with_room(key_bits, layout.value_blocks);
        ensure(layout == least || roomy == Ok(layout), || {
            "the layout is not the tables'".into()
        })
    }
}

impl MethodSchema {
    /// The width of the time, in seconds since 1970.
    #[doc(hidden)]
    pub const TIME_BITS: u32 = u64::BITS;

    /// A method with no description, reasons or outputs yet.
    #[doc(hidden)]
    pub fn new(name: &str, args: Vec<Member>, result: Type) -> Self {
        Self {
            name: name.to_owned(),
            doc: String::new(),
            args,
            result,
            reasons: Vec::new(),
            outputs: Vec::new(),
            timed: false,
        }
    }

    /// The widths of the arguments' leaves.
    #[doc(hidden)]
    pub fn arg_widths(&self) -> Vec<u32> {
        types::widths(self.args.iter().map(|arg| &arg.ty))
    }

    /// The widths of the published leaves, and then of the time.
    #[doc(hidden)]
    pub fn output_widths(&self) -> Vec<u32> {
        types::widths(self.output_types())
    }

    fn output_types(&self) -> impl Iterator<Item = &Type> + Clone {
        const TIME: &Type = &Type::Uint(MethodSchema::TIME_BITS);
        let published = self.outputs.iter().map(|output| &output.ty);
        published.chain(self.timed.then_some(TIME))
    }

    /// The published ones of a request's output leaves.
    #[doc(hidden)]
    pub fn published<'a>(&self, outputs: &'a [Fr]) -> &'a [Fr] {
        &outputs[..outputs.len().saturating_sub(self.timed.into())]
    }

    /// The time at which a request ran, in seconds since 1970, from the output leaves of its
    /// receipt. There is none unless the method reads the time.
    pub fn time(&self, outputs: &[Fr]) -> Option<u64> {
        let time = outputs.last().filter(|_| self.timed)?;
        fits(*time, Self::TIME_BITS).then(|| time.into_bigint().0[0])
    }

    /// Checks that `leaves` are arguments for this method.
    pub fn check_args(&self, leaves: &[Fr]) -> Result<(), Error> {
        types::check(self.args.iter().map(|arg| &arg.ty), leaves)
    }

    /// Checks that `leaves` are published outputs of this method, and then its time if it has one.
    pub fn check_outputs(&self, leaves: &[Fr]) -> Result<(), Error> {
        types::check(self.output_types(), leaves)
    }

    /// Checks the limits of one method.
    #[doc(hidden)]
    pub fn validate(&self) -> Result<(), Error> {
        ensure(self.doc.len() <= MAX_DOC_BYTES, || {
            format!("a method's description takes at most {MAX_DOC_BYTES} bytes")
        })?;
        validate_type(&Type::Struct(self.args.clone()))?;
        ensure(
            !self
                .args
                .iter()
                .any(|arg| RESERVED_ARGUMENTS.contains(&arg.name.as_str())),
            || {
                "no argument may be called `caller` or `method`: request files use those columns"
                    .into()
            },
        )?;
        validate_type(&self.result)?;
        ensure(self.reasons.len() <= MAX_NUMBERED, || {
            format!("a method has at most {MAX_NUMBERED} reasons")
        })?;
        validate_names(&self.reasons)?;
        let outputs = self
            .outputs
            .iter()
            .map(|output| Member::new(&output.name, output.ty.clone()));
        validate_type(&Type::Struct(outputs.collect()))?;
        let published = self.output_widths().len() - usize::from(self.timed);
        ensure(published <= MAX_PUBLIC_LEAVES, || {
            format!("a method publishes at most {MAX_PUBLIC_LEAVES} values")
        })?;
        self.outputs.iter().try_for_each(|output| {
            let suits = match output.role {
                OutputRole::Plain => true,
                OutputRole::Emitted | OutputRole::Consumed => output.ty == Type::Field,
                OutputRole::Summed => matches!(output.ty, Type::Uint(_)),
            };
            ensure(suits, || {
                format!(
                    "the output `{}` has the wrong type for its role",
                    output.name
                )
            })
        })
    }
}

impl Output {
    #[doc(hidden)]
    pub fn new(name: &str, ty: Type, role: OutputRole) -> Self {
        let name = name.to_owned();
        Self { name, ty, role }
    }
}

impl OutputRole {
    /// Its name, as a schema in JSON spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Plain => "plain",
            Self::Emitted => "emitted",
            Self::Consumed => "consumed",
            Self::Summed => "summed",
        }
    }
}

fn validate_names<'a>(names: impl IntoIterator<Item = &'a String>) -> Result<(), Error> {
    let mut seen = HashSet::new();
    names.into_iter().try_for_each(|name| {
        let plain = name
            .bytes()
            .all(|c| c.is_ascii_alphanumeric() || c == b'_' || c == b'-');
        let sized = (1..=MAX_NAME_BYTES).contains(&name.len());
        ensure(plain && sized && !name.starts_with('-'), || {
            let shown: String = name.chars().take(MAX_NAME_BYTES).collect();
            format!(
                "{shown:?} is not a name: use up to {MAX_NAME_BYTES} ASCII letters, digits, _ or -"
            )
        })?;
        ensure(seen.insert(name), || {
            format!("the name `{name}` is used twice")
        })
    })
}

/// Checks a type, and returns how many types it holds once its arrays are written out.
fn validate_type(ty: &Type) -> Result<usize, Error> {
    let inside = match ty {
        Type::Uint(bits) => {
            ensure((1..=u128::BITS).contains(bits), || {
                "an integer has 1 to 128 bits".into()
            })?;
            0
        }
        Type::Struct(members) => {
            validate_names(members.iter().map(|member| &member.name))?;
            members
                .iter()
                .map(|member| validate_type(&member.ty))
                .sum::<Result<_, _>>()?
        }
        Type::Array(element, length) => validate_type(element)?.saturating_mul(*length),
        Type::Int(bits) => {
            ensure((2..=i128::BITS).contains(bits), || {
                "a signed integer has 2 to 128 bits".into()
            })?;
            0
        }
        Type::Bytes(length) | Type::Text(length) => {
            ensure((1..=string::MAX_BYTES).contains(length), || {
                format!("bytes and text have a length of 1 to {}", string::MAX_BYTES)
            })?;
            ty.widths().len() - 1
        }
        Type::Enum(names) => {
            ensure((1..=MAX_VARIANTS).contains(&names.len()), || {
                format!("an enum has 1 to {MAX_VARIANTS} variants")
            })?;
            validate_names(names)?;
            0
        }
        Type::Option(inner) => {
            let inside = validate_type(inner)?;
            let is_null = matches!(**inner, Type::Option(_)) || inner.widths().is_empty();
            ensure(!is_null, || {
                "an option of an option or of `()` could not be told from none in JSON: use an \
                 enum or a `bool`"
                    .into()
            })?;
            inside
        }
        Type::Bool | Type::Address | Type::Code | Type::Field | Type::Blinding => 0,
    };
    ensure(inside < MAX_TYPE_NODES, || {
        format!("a value has at most {MAX_TYPE_NODES} parts")
    })?;
    Ok(inside + 1)
}
