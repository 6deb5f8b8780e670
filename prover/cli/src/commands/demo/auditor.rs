//! The auditor of the demo, who has the traces and the service ids and nothing else.

use std::fs;
use std::path::Path;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Map, Value, json};
use sumac_client::internal::time_text;
use sumac_primitives::{OutputRole, spartan};
use sumac_trace::internal::{Chain, Entry, Executed, Replay};
use sumac_trace::{Fr, Network, ReceiptStatus, TraceError, Verifier};

use super::printer::{Printer, short};
use super::stage::Published;
use crate::output::count;

pub(super) fn verify(printer: &Printer<'_>, services: &[Published]) -> Result<Vec<Value>> {
    printer.chapter(
        "Verify, as an outsider",
        "The verifier has only the public trace, which it fetched over gRPC, and the service id. \
         It runs no request again.",
    )?;
    let verdicts = services
        .iter()
        .map(|published| verify_one(printer, published))
        .collect::<Result<_>>()?;

    let mut entries = entries(&services[0])?;
    let (
        _,
        Executed {
            seq,
            request,
            response,
            points,
            ..
        },
    ) = victim(&mut entries)?;
    printer.say(&format!(
        "Arguments and answers stay private. Of request #{seq}, the trace shows:"
    ))?;
    let [arguments, answer] = match points {
        Some(points) => [points.request, points.response].map(spartan::Point::to_bytes),
        None => [request.commitment().to_bytes(), response.to_bytes()],
    };
    let hidden =
        |commitment: [u8; 32]| format!("{} (a commitment)", short(hex::encode(commitment)));
    printer.row(&format!("  caller     {}", short(request.caller())))?;
    printer.row(&format!("  method     {}", request.method()))?;
    printer.row(&format!("  arguments  {}", hidden(arguments)))?;
    printer.row(&format!("  answer     {}", hidden(answer)))?;
    Ok(verdicts)
}

fn verify_one(printer: &Printer<'_>, published: &Published) -> Result<Value> {
    let Published {
        name,
        service,
        trace,
        last_receipt,
        ..
    } = published;
    let (status, verdict) =
        Verifier::new(trace.as_slice(), *service).check_receipt(last_receipt)?;
    ensure!(
        matches!(status, ReceiptStatus::Audited),
        "the trace of {name} does not honour a receipt"
    );
    let is_proof = |entry: &&Entry| entry.proof().is_some() || matches!(entry, Entry::Argument(_));
    let proofs = entries(published)?.iter().filter(is_proof).count();
    let as_of = verdict
        .as_of
        .map(|time| format!(" as of {}", time_text(time)));
    printer.fact(format!(
        "{name}: VALID, audited through request #{}{}, with {} in {} kB",
        verdict.audited,
        as_of.unwrap_or_default(),
        count(proofs as u64, "proof"),
        trace.len().div_ceil(1000),
    ))?;
    Ok(json!({
        "name": name,
        "service": service,
        "audited": verdict.audited,
        "unaudited": verdict.unaudited,
        "proofs": proofs,
    }))
}

/// Alters the trace in two ways, and returns how each was refused.
pub(super) fn catch_cheats(
    printer: &Printer<'_>,
    published: &Published,
    folder: &Path,
) -> Result<Vec<Value>> {
    printer.chapter(
        "Try to cheat",
        "The same verifier now gets altered copies of the trace.",
    )?;
    let mut changed = entries(published)?;
    if changed.iter().any(|entry| matches!(entry, Entry::Seal(_))) {
        printer
            .say("Any change gives the epoch other challenges, so even its first proof fails.")?;
    }
    let mut dropped = changed.clone();
    let (position, request) = victim(&mut changed)?;
    let seq = request.seq;
    change_answer(request);
    seal_again(&mut changed);
    dropped.remove(position);

    let cheats = [
        (
            format!("With another answer to request #{seq}"),
            "altered-answer.trace",
            changed,
        ),
        (
            format!("Without request #{seq}"),
            "altered-dropped.trace",
            dropped,
        ),
    ];
    let refuse = |(cheat, file, entries): (String, &str, Vec<Entry>)| {
        let trace: Vec<u8> = entries.iter().flat_map(Entry::to_bytes).collect();
        fs::write(folder.join(file), &trace).with_context(|| format!("cannot write {file}"))?;
        let Err(TraceError::Invalid(fault)) =
            Verifier::new(trace.as_slice(), published.service).run()
        else {
            bail!("an altered trace was not refused, which is a bug in Sumac: {cheat}");
        };
        let (rule, detail) = (fault.violation.rule().to_string(), fault.violation.detail());
        printer.fact(format!("{cheat}: REFUSED by rule {rule}, because {detail}"))?;
        Ok(json!({ "cheat": cheat, "entry": fault.at.entry, "rule": rule }))
    };
    cheats.into_iter().map(refuse).collect()
}

fn change_answer(request: &mut Executed) {
    let other = Fr::from(request.response) + Fr::from(1);
    request.response = match &mut request.points {
        None => other.into(),
        // Spartan's trace holds the point, and `response` is its hash.
        Some(points) => {
            points.response = spartan::commit(&[other], other);
            points.response.commitment()
        }
    };
}

/// Anyone can mend a seal, which is only a hash of what came before. That leaves the proofs.
fn seal_again(entries: &mut [Entry]) {
    let [Entry::Genesis(genesis), rest @ ..] = entries else {
        return;
    };
    let mut chain = Chain::new(genesis.clone());
    for entry in rest {
        if let Entry::Seal(seal) = entry {
            seal.head = chain.head();
        }
        if chain.append(entry).is_err() {
            return;
        }
    }
}

/// Whether there are several services, and their program passes tags between them.
pub(super) fn is_network(services: &[Published]) -> Result<bool> {
    let [first, _, ..] = services else {
        return Ok(false);
    };
    let replay = Replay::open(first.trace.as_slice(), Some(first.service))?;
    let methods = &replay.chain().charter().release().schema().methods;
    Ok(methods
        .iter()
        .flat_map(|method| &method.outputs)
        .any(|output| output.role == OutputRole::Emitted))
}

pub(super) fn reconcile(printer: &Printer<'_>, services: &[Published]) -> Result<Value> {
    printer.chapter(
        "Reconcile the services",
        "What passes between services shows in their traces only as a tag. Each tag that one of \
         them consumes must have been emitted before, and can be consumed once.",
    )?;
    let mut network = Network::default();
    services
        .iter()
        .try_for_each(|published| network.join(published.trace.as_slice(), published.service))?;
    let found = network.reconcile();
    ensure!(found.is_balanced(), "the services do not reconcile");
    for (published, member) in services.iter().zip(&found.members) {
        let emitted = count(member.emitted, "tag");
        printer.fact(format!(
            "{} emitted {emitted} and consumed {}",
            published.name, member.consumed
        ))?;
    }
    let (matched, in_flight) = (found.matched, found.in_flight);
    printer.fact(format!(
        "BALANCED: {matched} matched, {in_flight} still in flight"
    ))?;
    let mut sums = Map::new();
    for (name, sum) in found.sums {
        printer.fact(format!("{name} in all: {sum}"))?;
        sums.insert(name, sum.to_string().into());
    }
    Ok(json!({ "matched": matched, "in_flight": in_flight, "sums": sums }))
}

fn entries(published: &Published) -> Result<Vec<Entry>> {
    let (mut rest, mut entries) = (published.trace.as_slice(), Vec::new());
    while let Some((entry, length)) = Entry::parse(rest)? {
        entries.push(entry);
        rest = &rest[length..];
    }
    Ok(entries)
}

/// A request from the middle of the story, and its position among the entries. One that publishes
/// nothing is preferred.
fn victim(entries: &mut [Entry]) -> Result<(usize, &mut Executed)> {
    let requests = entries
        .iter_mut()
        .enumerate()
        .filter_map(|(position, entry)| match entry {
            Entry::Request(executed) => Some((position, executed)),
            _ => None,
        });
    let requests: Vec<_> = requests.collect();
    let middle = requests.len().div_ceil(2) as u64;
    let rank = |request: &Executed| {
        (
            !request.outputs.is_empty(),
            request.seq.get().abs_diff(middle),
        )
    };
    requests
        .into_iter()
        .min_by_key(|(_, request)| rank(request))
        .context("the trace has no request")
}
