//! A dictionary's records, as people name and read them.

use serde_json::Value;
use sumac_dictionary::{Key, Program, record_key, value_from_bytes};
use sumac_primitives::{Member, TableSchema, Type};

use crate::error::quoted;
use crate::values::table_position;
use crate::{Arguments, Error, Wallet, value_to_json};

/// One record of a table, whether or not it exists.
#[derive(Clone, Debug)]
pub struct Record<'a> {
    program: &'a Program,
    /// The table's position in the schema.
    table: usize,
    /// Its key in the dictionary.
    pub key: Key,
}

impl<'a> Record<'a> {
    /// The record of a table, which goes by its name or its tag. A key with several parts is one text for
    /// each, or one for all: JSON, or the parts with commas between them.
    pub fn parse(
        program: &'a Program,
        table: &str,
        texts: &[&str],
        wallet: Option<&Wallet>,
    ) -> Result<Self, Error> {
        let (tables, names) = (&program.schema.tables, &program.tables);
        let table = table_position(tables, names, table).ok_or_else(|| {
            let (table, names) = (quoted(table), names.join(", "));
            Error::Input(format!("the dictionary has no table {table}, only {names}"))
        })?;
        let (ty, whole) = (
            &tables[table].key,
            [Member::new("key", tables[table].key.clone())],
        );
        let (members, texts) = match (ty, texts) {
            (_, [json]) if json.trim_start().starts_with(['[', '{']) => {
                (&whole[..], texts.to_vec())
            }
            (Type::Struct(parts), [all]) if parts.len() > 1 => {
                (&parts[..], all.split(',').collect())
            }
            (Type::Struct(parts), _) if !parts.is_empty() || texts.is_empty() => {
                (&parts[..], texts.to_vec())
            }
            _ => (&whole[..], texts.to_vec()),
        };
        if members.len() != texts.len() {
            let (name, count) = (&names[table], texts.len());
            return Err(Error::Input(format!(
                "a key of {name} is {ty}, and {count} parts are given"
            )));
        }
        let values = members.iter().map(|member| member.name.as_str()).zip(texts);
        let leaves = Arguments::parse(members, values, wallet)?;
        if !leaves.drawn().is_empty() {
            return Err(Error::Input("a part of the key is empty".into()));
        }
        let key = record_key(&program.schema.layout, &tables[table], leaves.leaves());
        Ok(Self {
            program,
            table,
            key,
        })
    }

    /// The record with a key of the dictionary, if that is of some table.
    pub fn at(program: &'a Program, key: Key) -> Option<Self> {
        let tag = (program.schema.layout).tag(sumac_primitives::Key::from_bytes(&key)?);
        let table = program.schema.tables.iter().position(|it| it.tag == tag)?;
        Some(Self {
            program,
            table,
            key,
        })
    }

    /// What its table is called.
    pub fn table(&self) -> &'a str {
        &self.program.tables[self.table]
    }

    fn schema(&self) -> &TableSchema {
        &self.program.schema.tables[self.table]
    }

    /// Its key, as [`value_to_json`] gives it.
    pub fn key_json(&self) -> Result<Value, Error> {
        let (ty, layout) = (&self.schema().key, &self.program.schema.layout);
        let key = sumac_primitives::Key::from_bytes(&self.key).unwrap_or_default();
        value_to_json(ty, &layout.key_leaves(&ty.widths(), key))
    }

    /// The same for its value, from the bytes that the dictionary has.
    pub fn value_json(&self, bytes: &[u8]) -> Result<Value, Error> {
        let (ty, layout) = (&self.schema().value, &self.program.schema.layout);
        let value = value_from_bytes(layout, bytes);
        let json =
            value.map(|it| value_to_json(ty, &layout.packing(&ty.widths()).unpack(it.blocks())));
        let alien = || Error::BadAnswer(format!("a signed state has a value that is no {ty}"));
        json.and_then(Result::ok).ok_or_else(alien)
    }
}
