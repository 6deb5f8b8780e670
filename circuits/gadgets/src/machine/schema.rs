//! Learns a program's schema by running each method once, in an empty slot.

use std::collections::BTreeMap;

use sumac_primitives::{Address, Fr, Layout, Member, MethodSchema, Schema, Suite, Type};

use super::{Invocation, run_body};
use crate::{
    Program,
    api::Definition,
    builder::{Lies, Mode},
    mistake::Mistake,
    request::{Outcome, Setting, Source, TableInfo},
    system::System,
};

/// The schema, and each method's own rows.
pub(super) fn derive(program: &Program, suite: Suite) -> Result<(Schema, Vec<System>), Mistake> {
    let whole = |error| Mistake::new(program.line, error);
    let params = params(program)?;
    let widths = Type::Struct(params.clone()).widths();
    let zeros = vec![Fr::default(); widths.len()];
    let call = Invocation {
        method: 0,
        caller: Address::default(),
        args: &[],
        params: &zeros,
    };
    // An empty slot reads no record, and a body's rows do not depend on the layout.
    let setting = Setting {
        suite,
        layout: Layout::of(&[]).map_err(whole)?,
    };

    let mut tables: BTreeMap<u8, TableInfo> = BTreeMap::new();
    let (mut methods, mut bodies) = (Vec::new(), Vec::new());
    for method in &program.methods {
        let (outcome, builder) = run_body(
            Mode::Rows,
            &Lies::new(),
            method,
            setting,
            &widths,
            &call,
            Source::Empty,
        )?;
        for table in outcome.cells.iter().map(|cell| &cell.table) {
            let known = tables.entry(table.tag).or_insert_with(|| table.clone());
            known.clash(table).map_or(Ok(()), Err)?;
        }
        let (assignment, body) = (builder.assignment(), builder.into_system());
        body.check(&assignment).map_err(|mistake| {
            mistake.with_context("in a batch's empty slots, where every input is zero")
        })?;
        methods.push(describe(method, outcome)?);
        bodies.push(body);
    }

    let tables: Vec<_> = tables.into_values().map(|table| table.schema).collect();
    let schema = Schema::new(program.name(), params, methods, tables).map_err(whole)?;
    schema.validate().map_err(whole)?;
    Ok((schema, bodies))
}

/// The one struct of parameters that the methods ask for, if any does.
fn params(program: &Program) -> Result<Vec<Member>, Mistake> {
    let mut params: &[Member] = &[];
    for method in &program.methods {
        let fault = |message| Err(Mistake::new(method.line, message));
        match &method.params {
            Type::Struct(members) if members.is_empty() => {}
            Type::Struct(members) if params.is_empty() || params == members => params = members,
            Type::Struct(_) => {
                return fault("all methods must take the same `Cx<Params>`, or `Cx`");
            }
            _ => return fault("parameters must be a struct that derives `Data`"),
        }
    }
    Ok(params.to_vec())
}

fn describe(method: &Definition, outcome: Outcome) -> Result<MethodSchema, Mistake> {
    let mut schema = MethodSchema::new(method.name, method.args.clone(), method.result.clone());
    let (reasons, outputs) = (outcome.verdict.reasons, outcome.outputs);
    schema.doc = method.doc.to_owned();
    schema.reasons = reasons.into_iter().map(str::to_owned).collect();
    schema.outputs = outputs.into_iter().map(|(output, _)| output).collect();
    schema
        .validate()
        .map_err(|error| Mistake::new(method.line, error))?;
    Ok(schema)
}
