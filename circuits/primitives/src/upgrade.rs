//! What an upgrade must keep of a schema, so that the state and signed requests keep their meaning.

use std::{collections::HashMap, fmt};

use crate::{Key, Layout, Member, Schema, TableSchema, Type};

/// Why a service's state cannot carry over to a program. It displays with the way out.
#[derive(Clone, Debug)]
pub enum Obstacle {
    /// Records are packed the first way, and would be the second.
    Layout(Layout, Layout),
    /// This table is dropped, or becomes the second.
    Table(TableSchema, Option<TableSchema>),
    /// The parameters are the first, and would be the second.
    Params(Vec<Member>, Vec<Member>),
}

impl Schema {
    /// All that keeps a service of this schema from carrying its state on under `next`.
    #[doc(hidden)]
    pub fn obstacles(&self, next: &Self) -> Vec<Obstacle> {
        let layout =
            (self.layout != next.layout).then_some(Obstacle::Layout(self.layout, next.layout));
        let tables = self.tables.iter().filter_map(|old| {
            let new = next.tables.iter().find(|new| new.tag == old.tag);
            (new != Some(old)).then(|| Obstacle::Table(old.clone(), new.cloned()))
        });
        let params = (self.params != next.params)
            .then(|| Obstacle::Params(self.params.clone(), next.params.clone()));
        layout.into_iter().chain(tables).chain(params).collect()
    }
}

impl fmt::Display for Obstacle {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Layout(old, new) => {
                write!(
                    f,
                    "the upgrade packs records differently: the service has {old}, and the program \
                     {new}. A new table must fit the old layout"
                )?;
                match old.inline {
                    true => Ok(()),
                    false => write!(
                        f,
                        ", which `.reserve({}, {})` gives",
                        old.key_bits - Key::TAG_BITS,
                        old.value_blocks
                    ),
                }
            }
            Self::Table(old, None) => write!(
                f,
                "the upgrade drops table {}. Some method must still name it",
                old.tag
            ),
            Self::Table(old, Some(new)) => write!(
                f,
                "the upgrade changes the types of table {} from {} → {} to {} → {}. Keep it, and \
                 move its records to a table with a new tag",
                old.tag, old.key, old.value, new.key, new.value
            ),
            Self::Params(old, new) => write!(
                f,
                "the upgrade changes the names or types of the parameters, from {} to {}. Keep \
                 what may change in a table",
                Type::Struct(old.clone()),
                Type::Struct(new.clone())
            ),
        }
    }
}

/// The arguments that each name of a method had last. A name that was dropped stays here for good:
/// a request may be signed with any expiry, and wait until that is near enough for it to run.
#[derive(Clone, Default)]
pub struct Signatures(HashMap<String, Vec<Member>>);

/// A method's name with other arguments than it had. It displays with both.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedArguments {
    /// The name.
    pub method: String,
    old: Vec<Member>,
    new: Vec<Member>,
}

impl Signatures {
    /// Takes the next release's schema, and says which names it gives other arguments.
    pub fn enter(&mut self, schema: &Schema) -> Vec<ChangedArguments> {
        let changed = schema.methods.iter().filter_map(|method| {
            let old = self.0.insert(method.name.clone(), method.args.clone())?;
            (old != method.args).then(|| ChangedArguments {
                method: method.name.clone(),
                old,
                new: method.args.clone(),
            })
        });
        changed.collect()
    }
}

impl ChangedArguments {
    /// Why an upgrade that does this is refused, and the way out.
    pub fn refusal(&self) -> String {
        format!(
            "the upgrade changes a method's arguments: {self}. A request that is signed for the old \
             ones could run with the new. Keep their names, order and types, or give the method a \
             name that this service has never had"
        )
    }
}

impl fmt::Display for ChangedArguments {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [old, new] = [&self.old, &self.new].map(|args| {
            let args = args.iter().map(|arg| format!("{}: {}", arg.name, arg.ty));
            args.collect::<Vec<_>>().join(", ")
        });
        write!(f, "{0}({old}) becomes {0}({new})", self.method)
    }
}
