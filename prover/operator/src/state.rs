//! A service's records at one moment, from its files, whether or not it runs.

use sumac_primitives::{Fr, Key, Schema, Value};
use sumac_trace::Charter;

use crate::{Error, Folder, Result, read_charter};

/// One present record.
#[non_exhaustive]
pub struct Row {
    /// The position of its table in the schema.
    pub table: usize,
    /// The leaves of its key.
    pub key: Vec<Fr>,
    /// The leaves of its value.
    pub value: Vec<Fr>,
}

/// The state just after one request.
#[non_exhaustive]
pub struct Records {
    /// That request's `seq`: the last that was acknowledged.
    pub as_of: u64,
    /// Its release describes the tables.
    pub charter: Charter,
    /// By table, and then by key.
    pub rows: Box<dyn Iterator<Item = Result<Row>>>,
}

impl Records {
    /// It writes nothing, takes no lock and holds up no request.
    pub fn of(folder: &Folder) -> Result<Self> {
        let (as_of, records) = sumac_kvstore::scan(&folder.disk, &folder.store())?;
        // Afterwards, since an upgrade may add tables and takes none away.
        let charter = read_charter(folder)?;
        let schema = charter.release().schema().clone();
        let rows = records.map(move |record| {
            let (key, value) = record?;
            row(&schema, &key, &value).ok_or_else(|| Error::bug("a record cannot be decoded"))
        });
        Ok(Self {
            as_of,
            charter,
            rows: Box::new(rows),
        })
    }
}

fn row(schema: &Schema, key: &[u8], value: &[u8]) -> Option<Row> {
    let (key, value, layout) = (
        Key::from_bytes(key)?,
        Value::from_bytes(value)?,
        schema.layout,
    );
    let tag = layout.tag(key);
    let table = schema.tables.iter().position(|table| table.tag == tag)?;
    let types = &schema.tables[table];
    Some(Row {
        table,
        key: layout.key_leaves(&types.key.widths(), key),
        value: layout.packing(&types.value.widths()).unpack(value.blocks()),
    })
}
