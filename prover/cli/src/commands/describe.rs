//! `sumac describe`

use std::process::ExitCode;

use anyhow::Result;
use serde_json::json;
use sumac_client::MethodSchema;
use sumac_client::internal::assignments;

use crate::context::Context;
use crate::remote::Server;

/// Show a service's id, its parameters, and its methods with their arguments
#[derive(clap::Args)]
#[command(after_help = "Example:\n  sumac describe --server http://127.0.0.1:7450")]
pub(crate) struct Args {
    #[command(flatten)]
    server: Server,
}

pub(crate) fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let client = context.block_on(args.server.connect())?;
    let (service, schema) = (client.service(), client.schema());
    let (params, queries, history) = (client.params(), client.queries(), client.keeps_history());
    let mut lines = vec![format!("service {service}\nprogram {}", schema.name)];
    lines.extend((!params.is_empty()).then(|| format!("params  {}", assignments(&params))));
    lines.extend(history.then(|| "history kept".to_owned()));
    lines.push(String::new());
    for method in &schema.methods {
        lines.push(method_text(method));
        lines.extend(method.timed.then(|| "    Reads the time.".to_owned()));
        if queries.contains(&method.name) {
            lines.push("    Also runs as a query.".to_owned());
        }
    }
    let json = json!({
        "service": service, "schema": schema, "params": params,
        "queries": queries, "history": history,
    });
    context.print(&json, lines.join("\n"))?;
    Ok(ExitCode::SUCCESS)
}

fn method_text(method: &MethodSchema) -> String {
    let mut text = method.name.clone();
    for arg in &method.args {
        text += &format!(" {}=<{}>", arg.name, arg.ty);
    }
    if !method.result.widths().is_empty() {
        text += &format!(" -> {}", method.result);
    }
    for line in method.doc.lines().filter(|line| !line.trim().is_empty()) {
        text += &format!("\n    {}", line.trim());
    }
    let outputs: Vec<_> = method
        .outputs
        .iter()
        .map(|output| output.name.clone())
        .collect();
    for (label, names) in [("Publishes", &outputs), ("Rejects with", &method.reasons)] {
        if !names.is_empty() {
            text += &format!("\n    {label}: {}", names.join(", "));
        }
    }
    text
}
