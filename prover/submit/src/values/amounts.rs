//! Integers, judged a column at a time: which mark sets off decimals, and what the unit is.

use std::collections::BTreeMap;

use sumac_client::internal::{Fault, Numeral, Problem, loosely, quoted, sign};
use sumac_primitives::{MethodSchema, Type};

use super::rounding::{self, Rounding};
use crate::Units;
use crate::warnings::{Example, Warnings};

/// The decimals with which money is written.
pub(crate) const CENTS: usize = 2;
/// As many as `1,234` has, if they are decimals.
const GROUP: usize = 3;

/// Every integer argument of some methods.
pub(crate) struct Amounts {
    /// By the path of the argument.
    columns: BTreeMap<String, Column>,
    point: Option<char>,
    stage: Stage,
    /// Of the digits that are written, with each one's column.
    written: Rounding<(String, Example)>,
    /// Of the zeros that `--decimals` adds.
    scaled: Rounding<Example>,
}

enum Stage {
    /// Rows are still to come that may say what `1,234` means.
    Surveying {
        any_ambiguous: bool,
    },
    Settled,
}

#[derive(Default)]
struct Column {
    places: Option<usize>,
    /// The decimal marks that its numbers show, each with the most decimals after it.
    points: BTreeMap<char, usize>,
    /// Its first number of each kind. Zero is of none, since it is the same in any unit.
    fraction: Option<Example>,
    cents: Option<Example>,
    bare: Option<Example>,
}

impl Amounts {
    pub(crate) fn new(methods: &[MethodSchema], units: &Units) -> Result<Self, String> {
        let mut columns = BTreeMap::new();
        for arg in methods.iter().flat_map(|method| &method.args) {
            add_columns(&mut columns, arg.name.clone(), &arg.ty);
        }
        for (name, places) in &units.decimals {
            let within = format!("{}.", loosely(name));
            let covered: Vec<_> = (columns.iter_mut())
                .filter(|(path, _)| (loosely(path) + ".").starts_with(&within))
                .collect();
            if covered.is_empty() {
                let known: Vec<_> = columns.into_keys().collect();
                return Err(format!(
                    "--decimals names {}, which is no integer argument; those are: {}",
                    quoted(name),
                    known.join(", ")
                ));
            }
            for (path, column) in covered {
                if column.places.replace(*places).is_some() {
                    return Err(format!("--decimals names {} twice", quoted(path)));
                }
            }
        }
        Ok(Self {
            columns,
            point: units.point,
            stage: Stage::Surveying {
                any_ambiguous: false,
            },
            written: Rounding::new(),
            scaled: Rounding::new(),
        })
    }

    /// Whether `argument` is an integer in some method.
    pub(crate) fn has(&self, argument: &str) -> bool {
        self.columns.contains_key(argument)
    }

    /// The decimals that the user gave for `argument`.
    pub(crate) fn places(&self, argument: &str) -> usize {
        let column = self.columns.get(argument);
        column.and_then(|column| column.places).unwrap_or(0)
    }

    /// The arguments for which the user gave decimals, with those.
    pub(crate) fn scaled_columns(&self) -> impl Iterator<Item = (String, usize)> {
        (self.columns.iter()).filter_map(|(path, column)| Some((path.clone(), column.places?)))
    }

    /// Ends the survey of the decimal marks. Returns whether a number was passed over in it, so
    /// that everything must be read again.
    pub(crate) fn settle(&mut self) -> bool {
        let survey = std::mem::replace(&mut self.stage, Stage::Settled);
        let again = matches!(survey, Stage::Surveying { any_ambiguous } if any_ambiguous);
        if again {
            (self.written, self.scaled) = (Rounding::new(), Rounding::new());
        }
        again
    }

    /// The digits of `text` in the smallest unit.
    ///
    /// It gives 0 for two kinds of number, with which no request is ever sent: for an ambiguous one
    /// during the survey, after which the file is read again, and for a fraction without
    /// `--decimals`, for which [`Self::judge`] refuses the column.
    pub(super) fn digits(
        &mut self,
        row: Option<usize>,
        path: &str,
        text: &str,
    ) -> Result<String, String> {
        let column = (self.columns.get_mut(path)).ok_or("is for no integer argument")?;
        let number = match (Numeral::parse(text, self.point), &mut self.stage) {
            (Err(Fault::Ambiguous), Stage::Surveying { any_ambiguous }) => {
                *any_ambiguous = true;
                return Ok("0".into());
            }
            (Err(Fault::Ambiguous), Stage::Settled) => column.disambiguate(text)?,
            (number, _) => {
                let number = number.map_err(|fault| fault.to_string())?;
                column.survey(&number);
                number
            }
        };
        if let Some(point) = self
            .point
            .filter(|it| number.point.is_some_and(|c| c != *it))
        {
            return Err(format!("does not have `{point}` as its decimal mark"));
        }
        let example = || Example::new(row, text);
        let exact = number.scaled(number.places()).unwrap_or_default();
        if exact != "0" {
            column.note(&number, example);
        }
        self.written.see(&exact, || (path.to_owned(), example()));
        match (number.scaled(column.places.unwrap_or(0)), column.places) {
            (Ok(digits), None | Some(0)) => Ok(digits),
            (Ok(digits), Some(_)) => {
                self.scaled.see(&digits, example);
                Ok(digits)
            }
            (Err(_), None) => Ok("0".into()),
            (Err(_), Some(places)) => Err(format!(
                "has more than the {places} decimals that --decimals gives, and nothing is rounded"
            )),
        }
    }

    /// What is wrong with whole columns, each with the row that shows it.
    pub(super) fn judge(
        self,
        may_be_rounded: bool,
        warnings: &mut Warnings,
    ) -> Vec<(Option<usize>, Problem)> {
        let columns = self.columns.iter();
        let mut faults: Vec<_> = columns
            .filter_map(|(path, column)| column.judge(path, warnings))
            .collect();
        if may_be_rounded {
            if let Some((path, Example { row, quoted })) = self.written.verdict() {
                let cause = format!("{quoted} seems to have lost digits: {}", rounding::CAUSE);
                faults.push((row, Problem::new(&path, cause)));
            } else if let Some(example) = self.scaled.verdict() {
                warnings.add(example, rounding::CAUSE);
            }
        }
        faults
    }
}

impl Column {
    fn survey(&mut self, number: &Numeral<'_>) {
        if let Some(point) = number.point {
            let most = self.points.entry(point).or_default();
            *most = number.decimals.len().max(*most);
        }
    }

    /// Reads `1,234` as the other rows suggest. In a column of cents, `1.000` is as likely to be
    /// a thousand in another country's way, so it stays ambiguous.
    fn disambiguate<'t>(&self, text: &'t str) -> Result<Numeral<'t>, String> {
        let only = (self.points.first_key_value()).filter(|_| self.points.len() == 1);
        let read = only.and_then(|(point, most)| {
            let number = Numeral::parse(text, Some(*point)).ok()?;
            (number.decimals.is_empty() || self.places.max(Some(*most)) >= Some(GROUP))
                .then_some(number)
        });
        read.ok_or_else(|| format!("{}, or pass --decimal-mark", Fault::Ambiguous))
    }

    fn note(&mut self, number: &Numeral<'_>, example: impl Fn() -> Example) {
        if number.places() > 0 {
            self.fraction.get_or_insert_with(&example);
        }
        if number.decimals.is_empty() {
            self.bare.get_or_insert_with(example);
        } else if number.decimals.len() >= CENTS && number.decimals.ends_with('0') {
            self.cents.get_or_insert_with(example);
        }
    }

    fn judge(&self, path: &str, warnings: &mut Warnings) -> Option<(Option<usize>, Problem)> {
        let flag = format!("--decimals {path}");
        let either = format!(
            "pass {flag}=2 if the smallest unit is a cent, or {flag}=0 if the numbers are in that unit already"
        );
        let (example, cause) = match (self.places, &self.fraction, &self.cents, &self.bare) {
            (None, Some(fraction), ..) => (
                fraction,
                format!(
                    "has a fraction; pass {flag}=N to scale every {path} to the smallest unit, \
                     with N=2 for cents"
                ),
            ),
            (None, _, Some(cents), Some(bare)) => (
                cents,
                format!(
                    "has cents and {bare} has none, so the column's unit is ambiguous; {either}"
                ),
            ),
            (None, _, Some(cents), None) => {
                let cause = format!(
                    "`{path}` has decimals that are all zeros, and is sent without scaling; {either}"
                );
                warnings.add(cents, &cause);
                return None;
            }
            // A spreadsheet writes `12.5` beside `30`. Only a hand writes `12.50` beside it.
            (Some(1..), _, Some(cents), Some(bare)) => {
                let cause = format!(
                    "this has no decimals, unlike {cents}, and is scaled all the same; check that it \
                     is not in the smallest unit already"
                );
                warnings.add(bare, &cause);
                return None;
            }
            _ => return None,
        };
        let cause = format!("{} {cause}", example.quoted);
        Some((example.row, Problem::new(path, cause)))
    }
}

/// Whether `text` is a number, whatever its marks mean.
pub(crate) fn is_number(text: &str) -> bool {
    matches!(
        Numeral::parse(sign(text).1, None),
        Ok(_) | Err(Fault::Ambiguous)
    )
}

/// Adds each integer in a value of type `ty`, under the path that its errors have.
fn add_columns(columns: &mut BTreeMap<String, Column>, path: String, ty: &Type) {
    match ty {
        Type::Uint(_) | Type::Int(_) => _ = columns.insert(path, Column::default()),
        Type::Option(inner) => add_columns(columns, path, inner),
        Type::Struct(members) => (members.iter())
            .for_each(|member| add_columns(columns, format!("{path}.{}", member.name), &member.ty)),
        Type::Array(element, length) => {
            (0..*length).for_each(|at| add_columns(columns, format!("{path}.{at}"), element));
        }
        _ => {}
    }
}
