//! The program API, as an author meets it.

mod compiler;
mod integers;
mod marks;
mod mistakes;
mod operations;
mod replay;
mod soundness;
mod store;
mod time;
mod upgrades;
mod values;

use sumac_circuits::{Method, prelude::*};

/// A simulator of a program with one method.
fn only<M: Method>() -> Sim {
    Sim::new(Program::new("test").method::<M>(), ())
}

/// Asserts that a mistake says `text`, and names the line of `source` that ends in `// mark`.
#[track_caller]
fn assert_names(mistake: &sumac_circuits::Mistake, source: &str, mark: &str, text: &str) {
    let line = source
        .lines()
        .nth(mistake.location().line() as usize - 1)
        .unwrap_or_default();
    assert!(
        line.ends_with(&format!("// {mark}")),
        "{mistake}\npoints at: {line}"
    );
    assert!(mistake.to_string().contains(text), "{mistake}");
}
