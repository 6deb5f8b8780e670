//! What a file would do, for a person to hold against what it should.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use num_bigint::{BigInt, Sign};
use serde_json::Value;
use sha2::{Digest, Sha256};
use sumac_client::internal::{loosely, plain};
use sumac_client::value_to_json;
use sumac_primitives::{Fr, Member, Type};

use crate::request_file::{RequestFile, Row};

/// The most totals, and the most repeated rows, that are listed.
const MAX_LISTED: usize = 1000;

/// The totals, payees and repeated rows of a file.
#[derive(Debug, Default)]
pub struct Summary {
    /// How many rows call each method.
    pub methods: BTreeMap<String, usize>,
    /// By method and asset. The rows of any assets past the limit are in none.
    pub totals: Vec<Total>,
    /// How many different addresses its arguments name.
    pub payees: usize,
    /// How many rows ask just what an earlier row does.
    pub repeated: usize,
    /// The first of them, each with that earlier row.
    pub repeats: Vec<(usize, usize)>,
}

/// The rows of one method and asset.
#[derive(Debug)]
pub struct Total {
    /// The method.
    pub method: String,
    /// Its arguments that are codes or are called `asset`, with spaces between them.
    pub asset: String,
    /// How many rows there are.
    pub rows: usize,
    /// The sum of each integer argument.
    pub sums: BTreeMap<String, Sum>,
}

/// A sum in the smallest unit. It may be too large for its argument's type.
#[derive(Debug)]
pub struct Sum {
    units: BigInt,
    places: usize,
}

impl Sum {
    /// With the decimals of its column, if that is scaled.
    pub fn as_written(&self) -> Option<String> {
        let places = self.places;
        let digits = format!("{:0width$}", self.units.magnitude(), width = places + 1);
        let (whole, decimals) = digits.split_at(digits.len() - places);
        let sign = if self.units.sign() == Sign::Minus {
            "-"
        } else {
            ""
        };
        (places > 0).then(|| format!("{sign}{whole}.{decimals}"))
    }
}

impl fmt::Display for Sum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.units.fmt(f)
    }
}

impl Summary {
    /// Adds up `file`.
    pub fn of(file: &RequestFile) -> Self {
        let mut summary = Self::default();
        summary.add_up(file);
        summary.find_repeats(file.rows());
        summary
    }

    fn add_up(&mut self, file: &RequestFile) {
        let (mut totals, mut payees) = (BTreeMap::new(), HashSet::new());
        for row in file.rows() {
            let method = &row.method.name;
            *self.methods.entry(method.clone()).or_default() += 1;
            let (mut asset, mut amounts) = (Vec::new(), Vec::new());
            for (arg, ty, leaves) in given(row) {
                let value = || value_to_json(ty, leaves).unwrap_or_default();
                match ty {
                    _ if *ty == Type::Code || loosely(&arg.name) == "asset" => {
                        asset.push(plain(&value()));
                    }
                    Type::Uint(_) | Type::Int(_) => amounts.push((&arg.name, value())),
                    Type::Address => _ = payees.insert(&leaves[0]),
                    _ => {}
                }
            }
            let key = (method, asset.join(" "));
            if totals.len() < MAX_LISTED || totals.contains_key(&key) {
                let total = totals.entry(key).or_insert_with_key(|(_, asset)| Total {
                    method: method.clone(),
                    asset: asset.clone(),
                    rows: 0,
                    sums: BTreeMap::new(),
                });
                total.add(amounts, file);
            }
        }
        (self.totals, self.payees) = (totals.into_values().collect(), payees.len());
    }

    fn find_repeats(&mut self, rows: &[Row]) {
        let mut firsts = HashMap::with_capacity(rows.len());
        for (at, row) in rows.iter().enumerate() {
            let mut hash = Sha256::new();
            row.hash_into(&mut hash);
            let first = *firsts.entry(hash.finalize()).or_insert(at);
            if first != at {
                self.repeated += 1;
                let repeat = (row.number, rows[first].number);
                (self.repeats).extend((self.repeated <= MAX_LISTED).then_some(repeat));
            }
        }
    }
}

impl Total {
    fn add(&mut self, amounts: Vec<(&String, Value)>, file: &RequestFile) {
        self.rows += 1;
        for (name, amount) in amounts {
            let amount: BigInt = plain(&amount)
                .parse()
                .expect("an integer's JSON is its digits");
            let sum = self.sums.entry(name.clone()).or_insert_with(|| Sum {
                units: BigInt::ZERO,
                places: file.places(name),
            });
            sum.units += amount;
        }
    }
}

/// A row's arguments, each with its type and leaves. An option is its value, or is left out.
fn given(row: &Row) -> impl Iterator<Item = (&Member, &Type, &[Fr])> {
    let mut rest = row.arguments.leaves();
    row.method.args.iter().filter_map(move |arg| {
        let leaves = rest.split_off(..arg.ty.widths().len())?;
        match &arg.ty {
            Type::Option(inner) => {
                (leaves[0] == Fr::from(true)).then(|| (arg, &**inner, &leaves[1..]))
            }
            ty => Some((arg, ty, leaves)),
        }
    })
}
