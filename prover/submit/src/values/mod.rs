//! The values of one file or one command, judged together.

mod amounts;
mod doubts;
mod rounding;

use std::slice;
use std::sync::Arc;

use sumac_client::internal::{Holder, Lookup, Names, Problem, quoted};
use sumac_client::{Arguments, Error, Wallet};
use sumac_primitives::{Address, Code, MethodSchema};

pub(crate) use self::amounts::{Amounts, CENTS, is_number};
use self::doubts::Numbered;
pub(crate) use self::doubts::{is_total, mentions_total};
use crate::Units;
use crate::warnings::{Example, Warnings};

/// What a name or a code takes in memory, its letters apart.
const NAME_BYTES: usize = 200;

/// Reads the arguments of one call from pairs of a name and its text. It also returns warnings.
pub fn read_arguments(
    method: &MethodSchema,
    texts: &[(&str, &str)],
    wallet: &Wallet,
    units: &Units,
) -> Result<(Arguments, Vec<String>), Error> {
    let mut amounts = Amounts::new(slice::from_ref(method), units).map_err(Error::Input)?;
    amounts.settle();
    let mut values = Values::new(wallet, amounts, false);
    let arguments = Arguments::read(&method.args, texts, &mut values)?;
    let (faults, warnings) = values.finish();
    match faults.into_iter().next() {
        Some((_, problem)) => Err(problem.into()),
        None => Ok((arguments, warnings.into_lines())),
    }
}

/// Reads values, and remembers what only all of them together can show.
pub(crate) struct Values<'a> {
    /// The row that is being read.
    pub(crate) row: Option<usize>,
    pub(crate) amounts: Amounts,
    pub(crate) warnings: Warnings,
    names: Names<'a>,
    letters: usize,
    numbered: Numbered,
    may_be_rounded: bool,
}

impl<'a> Values<'a> {
    /// With `may_be_rounded`, what a spreadsheet seems to have cut short is refused.
    pub(crate) fn new(wallet: &'a Wallet, amounts: Amounts, may_be_rounded: bool) -> Self {
        Self {
            row: None,
            amounts,
            warnings: Warnings::default(),
            names: Names::new(Some(wallet)),
            letters: 0,
            numbered: Numbered::default(),
            may_be_rounded,
        }
    }

    /// About how much memory the names take.
    pub(crate) fn bytes(&self) -> usize {
        self.names.count() * NAME_BYTES + self.letters
    }

    pub(crate) fn holder(&mut self, text: &str) -> Result<Arc<Holder>, String> {
        let known = self.names.count();
        let holder = self.names.holder(text)?;
        let (name, is_new) = (holder.name(), self.names.count() > known);
        let is_exponent = doubts::is_exponent(name);
        if is_exponent && self.may_be_rounded {
            return Err(format!(
                "{} {}; go back to the original file, or pass --not-rounded",
                quoted(text),
                doubts::EXPONENT
            ));
        }
        if is_new {
            self.letters += name.len();
            self.numbered.see(self.row, &holder);
            let exponent = is_exponent.then(|| format!("this {}", doubts::EXPONENT));
            if let Some(cause) = exponent.or_else(|| doubts::about(name, text)) {
                (self.warnings).add(Example::new(self.row, text), &cause);
            }
        }
        Ok(holder)
    }

    /// The faults of whole columns, each with a row that shows it, and every warning.
    pub(crate) fn finish(mut self) -> (Vec<(Option<usize>, Problem)>, Warnings) {
        drop(self.names);
        let faults = self.amounts.judge(self.may_be_rounded, &mut self.warnings);
        (self.numbered).judge(self.may_be_rounded, &mut self.warnings);
        (faults, self.warnings)
    }
}

impl Lookup for Values<'_> {
    fn digits(&mut self, path: &str, text: &str) -> Result<String, String> {
        self.amounts.digits(self.row, path, text)
    }

    fn address(&mut self, name: &str) -> Result<Address, String> {
        Ok(self.holder(name)?.public_key().address())
    }

    fn code(&mut self, text: &str) -> Result<Code, String> {
        self.names.code(text)
    }
}
