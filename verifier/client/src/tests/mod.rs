//! The client against a server that fails and lies on cue.

mod api_example;
mod calls;
mod fuzz;
mod mock;
mod submissions;

use sumac_primitives::{Member, MethodSchema, Schema, TableSchema, Type};

use crate::Wallet;

pub(crate) fn wallet() -> Wallet {
    Wallet::from_secret([7; 32])
}

/// A program with most kinds of argument.
pub(crate) fn schema() -> Schema {
    let method = |name: &str, args: &[(&str, Type)]| {
        let args = args.iter().map(|(name, ty)| Member::new(name, ty.clone()));
        let mut method = MethodSchema::new(name, args.collect(), Type::Uint(64));
        method.reasons.push("Zero".into());
        method
    };
    let (asset, amount) = (("asset", Type::Code), ("amount", Type::Uint(128)));
    let tables = vec![TableSchema::new(1, Type::Code, Type::Uint(128))];
    let methods = vec![
        method("create", std::slice::from_ref(&asset)),
        method("transfer", &[asset, ("to", Type::Address), amount.clone()]),
        method("debit", &[("r", Type::Blinding), amount]),
    ];
    Schema::new("mock", Vec::new(), methods, tables).unwrap()
}
