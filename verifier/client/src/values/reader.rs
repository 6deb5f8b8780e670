//! Reads the text of a value of each type into its leaves.

use std::fmt;

use sumac_primitives::{Address, Blinding, Fr, Member, Type, field_from_bytes, string};

use super::{Arguments, Lookup, Problem, json, number, position, trimmed};
use crate::error::quoted;
use crate::name::looks_like_address;

/// The digits of the field's modulus.
const MAX_FIELD_DIGITS: usize = 77;
/// How databases and JSON write that there is no value.
const NULL: &str = "null";

pub(super) fn read(
    members: &[Member],
    values: &[(&str, &str)],
    lookup: &mut dyn Lookup,
) -> Result<Arguments, Problem> {
    let mut reader = Reader {
        lookup,
        read: Arguments::default(),
    };
    reader.members("", members, values)?;
    Ok(reader.read)
}

struct Reader<'a> {
    lookup: &'a mut dyn Lookup,
    read: Arguments,
}

impl Reader<'_> {
    fn members(
        &mut self,
        parent: &str,
        members: &[Member],
        values: &[(impl AsRef<str>, impl AsRef<str>)],
    ) -> Result<(), Problem> {
        let path = |name: &str| match parent {
            "" => name.to_owned(),
            _ => format!("{parent}.{name}"),
        };
        let mut texts = vec![None; members.len()];
        for (name, text) in values
            .iter()
            .map(|(name, text)| (name.as_ref(), text.as_ref()))
        {
            let at = position(members.iter().map(|member| member.name.as_str()), name)
                .ok_or_else(|| Problem::new(&path(name), unexpected(members)))?;
            if texts[at].replace(text).is_some() {
                return Err(Problem::new(&path(name), "this is given twice"));
            }
        }
        members
            .iter()
            .zip(texts)
            .try_for_each(|(member, text)| self.value(&path(&member.name), &member.ty, text))
    }

    #[deny(clippy::wildcard_enum_match_arm)]
    fn value(&mut self, path: &str, ty: &Type, given: Option<&str>) -> Result<(), Problem> {
        let text = trimmed(given.unwrap_or_default());
        let leaf = match ty {
            Type::Struct(members) if members.is_empty() && text.is_empty() => return Ok(()),
            Type::Option(inner) => return self.option(path, inner, text),
            Type::Text(length) if given.is_some() => {
                return self.string(path, text, string::parse_text(text, *length));
            }
            Type::Blinding if text.is_empty() => {
                self.read
                    .drawn
                    .push((path.to_owned(), self.read.leaves.len()));
                Ok(Blinding::random().into())
            }
            _ if text.is_empty() => Err(missing(ty)),
            Type::Text(_) => Err(missing(ty)),
            Type::Bytes(length) => {
                return self.string(path, text, string::parse_hex(text, *length));
            }
            Type::Struct(_) | Type::Array(..) => return self.compound(path, ty, text),
            Type::Bool => boolean(text),
            Type::Uint(bits) => self.unsigned(path, text, *bits),
            Type::Int(bits) => self.signed(path, text, *bits),
            Type::Enum(names) => variant(text, names),
            Type::Address => self.address(text).map(Fr::from),
            Type::Code => self.lookup.code(text).map(Fr::from),
            Type::Field | Type::Blinding => field(text),
            _ => Err(format!("a value of type {ty} cannot be given as text")),
        };
        self.read
            .leaves
            .push(leaf.map_err(|cause| Problem::new(path, cause))?);
        Ok(())
    }

    /// No text is both an address and a name, and neither is a mistyped address a name.
    fn address(&mut self, text: &str) -> Result<Address, String> {
        match looks_like_address(text) {
            true => (text.parse()).map_err(|error| about(text, format!("is {error}"))),
            false => self.lookup.address(text),
        }
    }

    fn unsigned(&mut self, path: &str, text: &str, bits: u32) -> Result<Fr, String> {
        let digits = (self.lookup.digits(path, text)).map_err(|cause| about(text, cause))?;
        let most = u128::MAX
            .checked_shr(u128::BITS.saturating_sub(bits))
            .unwrap_or(0);
        let number = digits.parse::<u128>().ok().filter(|number| *number <= most);
        number
            .map(Fr::from)
            .ok_or_else(|| about(text, format!("is too large: a u{bits} is at most {most}")))
    }

    /// The number in two's complement.
    fn signed(&mut self, path: &str, text: &str, bits: u32) -> Result<Fr, String> {
        let (is_negative, rest) = number::sign(text);
        let digits = (self.lookup.digits(path, rest)).map_err(|cause| about(text, cause))?;
        let spare = i128::BITS.saturating_sub(bits);
        let (least, most) = (i128::MIN >> spare, i128::MAX >> spare);
        let number = format!("{}{digits}", if is_negative { "-" } else { "" }).parse::<i128>();
        let number = number.ok().filter(|number| (least..=most).contains(number));
        number
            .map(|number| Fr::from(number.cast_unsigned() << spare >> spare))
            .ok_or_else(|| {
                let cause = format!("does not fit: an i{bits} is from {least} to {most}");
                about(text, cause)
            })
    }

    fn option(&mut self, path: &str, inner: &Type, text: &str) -> Result<(), Problem> {
        let is_null = text.eq_ignore_ascii_case(NULL);
        let could_be_value = match inner {
            Type::Text(_) | Type::Code => true,
            Type::Enum(names) => variant(NULL, names).is_ok(),
            _ => false,
        };
        if is_null && could_be_value {
            let cause = format!(
                "{} may be a value or none; for none, leave it empty",
                quoted(text)
            );
            return Err(Problem::new(path, cause));
        }
        let is_some = !(text.is_empty() || is_null);
        self.read.leaves.push(is_some.into());
        if is_some {
            return self.value(path, inner, Some(text));
        }
        let zeros = inner.widths().into_iter().map(|_| Fr::default());
        self.read.leaves.extend(zeros);
        Ok(())
    }

    fn string(
        &mut self,
        path: &str,
        text: &str,
        bytes: Result<Vec<u8>, String>,
    ) -> Result<(), Problem> {
        let bytes = bytes.map_err(|cause| Problem::new(path, about(text, cause)))?;
        self.read.leaves.extend(string::to_leaves(&bytes));
        Ok(())
    }

    fn compound(&mut self, path: &str, ty: &Type, text: &str) -> Result<(), Problem> {
        match (ty, json::object(text), json::array(text)) {
            (Type::Struct(members), Ok(values), _) => self.members(path, members, &values),
            (Type::Struct(members), _, Ok(texts)) if texts.len() == members.len() => {
                let names = members.iter().map(|member| &member.name);
                self.members(path, members, &names.zip(texts).collect::<Vec<_>>())
            }
            (Type::Array(element, length), _, Ok(texts)) if texts.len() == *length => {
                texts.iter().enumerate().try_for_each(|(at, text)| {
                    self.value(&format!("{path}.{at}"), element, Some(text))
                })
            }
            _ => Err(Problem::new(
                path,
                format!("{} is not JSON of type {ty}", quoted(text)),
            )),
        }
    }
}

fn unexpected(members: &[Member]) -> String {
    let names: Vec<_> = members.iter().map(|member| member.name.as_str()).collect();
    match names.is_empty() {
        true => "no value is expected".to_owned(),
        false => format!("no such value is expected, only {}", names.join(", ")),
    }
}

fn missing(ty: &Type) -> String {
    format!("a value of type {ty} is missing")
}

fn variant(text: &str, names: &[String]) -> Result<Fr, String> {
    let tag = position(names.iter().map(String::as_str), text);
    tag.map(|tag| Fr::from(tag as u64))
        .ok_or_else(|| format!("{} is none of {}", quoted(text), names.join(", ")))
}

fn boolean(text: &str) -> Result<Fr, String> {
    match text.to_ascii_lowercase().as_str() {
        "true" | "yes" | "1" => Ok(true.into()),
        "false" | "no" | "0" => Ok(false.into()),
        _ => Err(format!("{} is neither true nor false", quoted(text))),
    }
}

/// Puts `text` before a cause that completes a sentence about it.
fn about(text: &str, cause: impl fmt::Display) -> String {
    format!("{} {cause}", quoted(text))
}

/// A field element may be a secret, so errors about its hexadecimal form do not repeat it.
fn field(text: &str) -> Result<Fr, String> {
    let value = if let Some(hex) = text.strip_prefix("0x") {
        let bytes = hex::decode(hex).ok().filter(|bytes| bytes.len() == 32);
        field_from_bytes(&bytes.ok_or("`0x` must be followed by 64 hexadecimal digits")?)
    } else {
        // Parsing reduces by the modulus, which printing the value again shows.
        let digits = number::digits(text).map_err(|fault| about(text, fault))?;
        let digits = Some(digits).filter(|digits| digits.len() <= MAX_FIELD_DIGITS);
        digits.and_then(|digits| digits.parse().ok().filter(|x: &Fr| x.to_string() == digits))
    };
    value.ok_or_else(|| "this is too large: it must be below the field's modulus".to_owned())
}
