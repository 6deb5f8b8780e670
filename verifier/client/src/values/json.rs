//! Between JSON and values. Numbers stay text on the way in, so none is rounded.

use std::fmt;

use serde::de::{Deserialize, Deserializer, MapAccess, Visitor};
use serde_json::value::RawValue;
use serde_json::{Map, Value};
use sumac_primitives::{Address, Code, Fr, Member, Type, field_to_bytes, low_u128, string};
use sumac_trace::Genesis;

use crate::Error;

/// Integers up to this width are exact in every JSON reader.
const EXACT_BITS: u32 = 53;

/// A value as JSON. Integers that may pass 2⁵³ are decimal strings, field elements and bytes are
/// `0x` and hexadecimal digits, an enum is its variant's name, tuples are arrays, and none and `()`
/// are `null`.
///
/// It fails unless `leaves` are a value of type `ty`.
pub fn value_to_json(ty: &Type, leaves: &[Fr]) -> Result<Value, Error> {
    let value = ty
        .check(leaves)
        .ok()
        .and_then(|()| take(ty, &mut leaves.iter().copied()));
    value.ok_or_else(|| Error::Input(format!("these leaves are no value of type {ty}")))
}

/// Named values as a JSON object. It fails unless `leaves` are theirs.
pub(crate) fn members_to_json(
    members: &[Member],
    leaves: &[Fr],
) -> Result<Map<String, Value>, Error> {
    let mut rest = leaves;
    let each = members.iter().map(|member| {
        let own = rest.split_off(..member.ty.widths().len());
        let value = value_to_json(&member.ty, own.unwrap_or_default())?;
        Ok((member.name.clone(), value))
    });
    each.collect()
}

/// A service's parameters, by name.
pub fn params_to_json(genesis: &Genesis) -> Map<String, Value> {
    // They fit their types, by rule V5.
    members_to_json(&genesis.release().schema().params, genesis.params()).unwrap_or_default()
}

#[deny(clippy::wildcard_enum_match_arm)]
fn take(ty: &Type, leaves: &mut impl Iterator<Item = Fr>) -> Option<Value> {
    Some(match ty {
        Type::Bool => (leaves.next()? == Fr::from(true)).into(),
        Type::Uint(bits) => {
            let number = low_u128(leaves.next()?);
            match *bits <= EXACT_BITS {
                true => u64::try_from(number).ok()?.into(),
                false => number.to_string().into(),
            }
        }
        Type::Int(bits) => {
            let spare = i128::BITS.checked_sub(*bits)?;
            let number = low_u128(leaves.next()?).cast_signed().checked_shl(spare)? >> spare;
            match *bits <= EXACT_BITS {
                true => i64::try_from(number).ok()?.into(),
                false => number.to_string().into(),
            }
        }
        Type::Bytes(length) => string::to_hex(&string::from_leaves(*length, leaves)).into(),
        Type::Text(length) => string::text(&string::from_leaves(*length, leaves))?.into(),
        Type::Enum(names) => names.get(low_u128(leaves.next()?) as usize)?.clone().into(),
        Type::Option(inner) => {
            let (is_some, value) = (leaves.next()? == Fr::from(true), take(inner, leaves)?);
            is_some.then_some(value).into()
        }
        Type::Address => Address::from_field(leaves.next()?)?.to_string().into(),
        Type::Code => Code::from_field(leaves.next()?)?.to_string().into(),
        Type::Field | Type::Blinding => field_to_text(leaves.next()?).into(),
        Type::Struct(members) if members.is_empty() => Value::Null,
        Type::Struct(members) if members[0].name == "0" => members
            .iter()
            .map(|member| take(&member.ty, leaves))
            .collect::<Option<_>>()?,
        Type::Struct(members) => members
            .iter()
            .map(|member| Some((member.name.clone(), take(&member.ty, leaves)?)))
            .collect::<Option<_>>()?,
        Type::Array(element, length) => (0..*length)
            .map(|_| take(element, leaves))
            .collect::<Option<_>>()?,
        _ => return None,
    })
}

/// A field element in hexadecimal, after `0x`.
pub fn field_to_text(value: Fr) -> String {
    string::to_hex(&field_to_bytes(value))
}

/// The members of a JSON object, in order, repeated names included.
pub fn members(text: &str) -> serde_json::Result<Vec<(String, &RawValue)>> {
    serde_json::from_str(text).map(|Members(members)| members)
}

/// As [`members`], as text.
pub(crate) fn object(text: &str) -> serde_json::Result<Vec<(String, String)>> {
    members(text)?
        .into_iter()
        .map(|(name, value)| Ok((name, as_text(value)?)))
        .collect()
}

/// The elements of a JSON array as text.
pub(crate) fn array(text: &str) -> serde_json::Result<Vec<String>> {
    serde_json::from_str::<Vec<&RawValue>>(text)?
        .into_iter()
        .map(as_text)
        .collect()
}

/// A string's contents, nothing for `null`, and anything else as it was written.
pub fn as_text(value: &RawValue) -> serde_json::Result<String> {
    match value.get() {
        "null" => Ok(String::new()),
        text if text.starts_with('"') => serde_json::from_str(text),
        text => Ok(text.to_owned()),
    }
}

struct Members<'a>(Vec<(String, &'a RawValue)>);

impl<'de> Deserialize<'de> for Members<'de> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Members(Vec::new()))
    }
}

impl<'de> Visitor<'de> for Members<'de> {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> Result<Self, A::Error> {
        while let Some(member) = map.next_entry()? {
            self.0.push(member);
        }
        Ok(self)
    }
}
