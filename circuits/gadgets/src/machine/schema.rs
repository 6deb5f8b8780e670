//! Learns a program's schema by running each method in an empty slot.

use std::collections::BTreeMap;

use sumac_primitives::{Layout, Member, MethodSchema, Schema, Suite, Type};

use super::body::Body;
use crate::{
    Program,
    api::Definition,
    mistake::Mistake,
    request::{Outcome, Setting, TableInfo},
};

/// The schema, and each method's body.
pub(super) fn derive(program: &Program, suite: Suite) -> Result<(Schema, Vec<Body>), Mistake> {
    let whole = |error| Mistake::new(program.line, error);
    let params = params(program)?;
    let widths = Type::Struct(params.clone()).widths();
    // An empty slot reads no record, and a body's rows do not depend on the layout.
    let setting = Setting {
        suite,
        layout: Layout::of(&[]).map_err(whole)?,
    };

    let mut tables: BTreeMap<u8, TableInfo> = BTreeMap::new();
    let (mut methods, mut bodies) = (Vec::new(), Vec::new());
    for method in &program.methods {
        let body = Body::learn(method, setting, &widths)?;
        for table in body.outcome.cells.iter().map(|cell| &cell.table) {
            let known = tables.entry(table.tag).or_insert_with(|| table.clone());
            known.clash(table).map_or(Ok(()), Err)?;
        }
        if let Some(line) = body.outcome.first_lock.filter(|_| method.is_query) {
            let name = method.name;
            let message = format!("`{name}` is a query, so it may lock and write no record");
            return Err(Mistake::new(line, message));
        }
        methods.push(describe(method, &body.outcome)?);
        bodies.push(body);
    }

    let tables: Vec<_> = tables.into_values().collect();
    (0..tables.len()).try_for_each(|at| tables[at].check_name(&tables[..at]))?;
    let tables = tables.into_iter().map(|table| table.schema).collect();
    let mut schema = Schema::new(program.name(), params, methods, tables).map_err(whole)?;
    if let Some((key_bits, blocks)) = program.room {
        schema.layout = schema.layout.with_room(key_bits, blocks).map_err(whole)?;
    }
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

fn describe(method: &Definition, outcome: &Outcome) -> Result<MethodSchema, Mistake> {
    let mut schema = MethodSchema::new(method.name, method.args.clone(), method.result.clone());
    let (reasons, outputs) = (&outcome.verdict.reasons, &outcome.outputs);
    schema.timed = outcome.time.is_some();
    schema.doc = method.doc.to_owned();
    schema.reasons = reasons.iter().copied().map(str::to_owned).collect();
    schema.outputs = outputs.iter().map(|(output, _)| output.clone()).collect();
    schema
        .validate()
        .map_err(|error| Mistake::new(method.line, error))?;
    Ok(schema)
}
