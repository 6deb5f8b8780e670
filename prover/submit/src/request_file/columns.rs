//! What a file's columns are to its requests.

use sumac_client::internal::{is_plain, loosely, position, quoted};
use sumac_primitives::Schema;

use crate::ReadOptions;

pub(super) const CALLER: &str = "caller";
pub(super) const METHOD: &str = "method";
/// Columns that are for people, in the singular, unless a method has such an argument.
const NOTES: [&str; 5] = ["comment", "description", "memo", "note", "remark"];

pub(super) struct Column<'a> {
    /// How messages name it.
    pub(super) label: String,
    pub(super) role: Role<'a>,
    /// The `--rename` that gave it the role.
    rename: Option<usize>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role<'a> {
    /// [`CALLER`], [`METHOD`] or an argument, as the schema spells it.
    Field(&'a str),
    /// Skipped, for its name or by `--ignore`.
    Skipped,
    Unknown,
    /// It has no name, and the flags do not give its number.
    Nameless,
}

impl<'a> Column<'a> {
    pub(super) fn field(&self) -> Option<&'a str> {
        match self.role {
            Role::Field(field) => Some(field),
            _ => None,
        }
    }

    pub(super) fn is_skipped(&self) -> bool {
        self.role == Role::Skipped
    }
}

/// Gives each column its role, by the schema and the flags.
pub(super) struct Columns<'a> {
    fields: Vec<&'a str>,
    /// These names are as [`loosely`] gives them.
    ignored: Vec<String>,
    renames: Vec<Rename<'a>>,
    /// The fields that `--set` gives, with their values.
    pub(super) set: Vec<(&'a str, &'a str)>,
}

struct Rename<'a> {
    typed: &'a str,
    from: String,
    to: &'a str,
    is_met: bool,
}

impl<'a> Columns<'a> {
    pub(super) fn new(schema: &'a Schema, options: &'a ReadOptions) -> Result<Self, String> {
        let mut fields = vec![CALLER, METHOD];
        for arg in schema.methods.iter().flat_map(|method| &method.args) {
            if !fields.contains(&&*arg.name) {
                fields.push(&arg.name);
            }
        }
        let field = |flag: &str, name: &str| {
            let found = position(fields.iter().copied(), name).map(|at| fields[at]);
            found.ok_or_else(|| {
                let (name, known) = (quoted(name), fields.join(", "));
                format!("{flag} names {name}, but requests have only {known}")
            })
        };
        let ignored: Vec<_> = options.ignore.iter().map(|name| loosely(name)).collect();
        let (mut renames, mut set) = (Vec::<Rename>::new(), Vec::new());
        for (typed, to) in &options.rename {
            let from = loosely(typed);
            if ignored.contains(&from) || renames.iter().any(|other| other.from == from) {
                let typed = quoted(typed);
                return Err(format!("--rename and --ignore name {typed} more than once"));
            }
            renames.push(Rename {
                typed,
                from,
                to: field("--rename", to)?,
                is_met: false,
            });
        }
        for (name, value) in &options.set {
            let name = field("--set", name)?;
            if set.iter().any(|(other, _)| *other == name) {
                return Err(format!("--set names {} twice", quoted(name)));
            }
            set.push((name, value.as_str()));
        }
        Ok(Self {
            fields,
            ignored,
            renames,
            set,
        })
    }

    /// The column of this name.
    pub(super) fn named(&self, name: &str) -> Column<'a> {
        let loose = loosely(name);
        let field = position(self.fields.iter().copied(), name).map(|at| self.fields[at]);
        let is_note = field.is_none() && NOTES.contains(&loose.trim_end_matches('s'));
        let rename = self.renames.iter().position(|rename| rename.from == loose);
        let role = match (rename, self.ignored.contains(&loose), is_note) {
            (Some(at), ..) => Role::Field(self.renames[at].to),
            (None, false, false) => field.map_or(Role::Unknown, Role::Field),
            (None, ..) => Role::Skipped,
        };
        Column {
            label: quoted(name),
            role,
            rename,
        }
    }

    /// The column at this position, from 1, which has no name. Its number stands for one.
    pub(super) fn numbered(&self, number: usize, is_in_header: bool) -> Column<'a> {
        let label = number.to_string();
        let Column { role, rename, .. } = self.named(&label);
        let role = match role {
            Role::Unknown if is_in_header && self.ignored.contains(&String::new()) => Role::Skipped,
            Role::Unknown => Role::Nameless,
            role => role,
        };
        Column {
            label,
            role,
            rename,
        }
    }

    /// Notes that the file has `column`.
    pub(super) fn meet(&mut self, column: &Column<'_>) {
        if let Some(at) = column.rename {
            self.renames[at].is_met = true;
        }
    }

    pub(super) fn is_set(&self, field: &str) -> bool {
        self.set.iter().any(|(name, _)| *name == field)
    }

    /// Whether `--rename` names a column by its number, as for a file with no header.
    pub(super) fn has_numbers(&self) -> bool {
        self.renames.iter().any(|rename| is_plain(&rename.from))
    }

    /// Refuses a `--rename` of a column that the file has not had.
    pub(super) fn check_renames(&self) -> Result<(), String> {
        match self.renames.iter().find(|rename| !rename.is_met) {
            Some(rename) => Err(format!(
                "--rename names {}, but the file has no such column; only a column without a name goes \
                 by its number",
                quoted(rename.typed)
            )),
            None => Ok(()),
        }
    }
}
