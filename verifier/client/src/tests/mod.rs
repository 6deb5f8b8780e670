//! The client against a server that fails and lies on cue.

mod api_example;
mod calls;
mod fuzz;
mod mock;
mod submissions;

use sumac_primitives::{Layout, Member, MethodSchema, Schema, TableSchema, Type};

use crate::Wallet;

pub(crate) fn wallet() -> Wallet {
    Wallet::from_secret([7; 32])
}

/// A program with most kinds of argument.
pub(crate) fn schema() -> Schema {
    let method = |name: &str, args: &[(&str, Type)]| MethodSchema {
        name: name.into(),
        doc: String::new(),
        args: args
            .iter()
            .map(|(name, ty)| Member::new(name, ty.clone()))
            .collect(),
        result: Type::Uint(64),
        reasons: vec!["Zero".into()],
        outputs: Vec::new(),
    };
    let (asset, amount) = (("asset", Type::Code), ("amount", Type::Uint(128)));
    let tables = vec![TableSchema {
        tag: 1,
        key: Type::Code,
        value: Type::Uint(128),
    }];
    Schema {
        name: "mock".into(),
        params: Vec::new(),
        methods: vec![
            method("create", std::slice::from_ref(&asset)),
            method("transfer", &[asset, ("to", Type::Address), amount.clone()]),
            method("debit", &[("r", Type::Blinding), amount]),
        ],
        layout: Layout::of(&tables).unwrap(),
        tables,
    }
}
