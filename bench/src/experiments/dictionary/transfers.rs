//! A workload of the real ledger program: transfers between random holders.

use anyhow::{Context, Result, bail};
use rand::Rng;
use rayon::prelude::*;
use sumac_apps::ledger;
use sumac_dictionary::{Call, Known, Obstacle, Trial};
use sumac_dictionary_server::Runner;
use sumac_trace::SigningKey;

use super::mirror::Mirror;
use super::site::{Chain, Request, Site};
use crate::experiments::workloads::{FORTUNE, code};

/// Gives each holder a fortune in an empty dictionary, and then makes so many `blocks`, each with
/// `count` transfers.
pub(super) fn chain(
    site: &mut Site<'_>,
    runner: &Runner,
    holders: &[SigningKey],
    blocks: usize,
    count: usize,
) -> Result<Chain> {
    let (asset, issuer) = (code(0), &holders[0]);
    let address = |holder: &SigningKey| holder.public_key().address();
    let extend = |site: &mut Site<'_>, calls: Vec<(&SigningKey, sumac_circuits::Call<()>)>| {
        let mirror = &site.mirror;
        let requests = calls
            .par_iter()
            .map(|(caller, call)| request(runner, mirror, caller, call));
        let lists = requests
            .chunks(count)
            .map(Result::from_iter)
            .collect::<Result<_>>()?;
        site.extend(lists)
    };
    extend(site, vec![(issuer, ledger::create(asset))])?;
    let issue = |to| (issuer, ledger::issue(asset, address(to), FORTUNE.into()));
    extend(site, holders.iter().map(issue).collect())?;

    let transfer = |_| {
        let from = site.rng.gen_range(0..holders.len());
        let to = &holders[(from + site.rng.gen_range(1..holders.len())) % holders.len()];
        let call = ledger::transfer(asset, address(to), site.rng.gen_range(1..1000));
        (&holders[from], call)
    };
    let transfers = (0..blocks * count).map(transfer).collect();
    extend(site, transfers)
}

/// Learns a call's keys by trial runs, as a client does.
fn request<'a>(
    runner: &Runner,
    mirror: &Mirror<'_>,
    caller: &'a SigningKey,
    call: &sumac_circuits::Call<()>,
) -> Result<Request<'a>> {
    let method = runner.schema().method_named(call.method_name());
    let call = Call {
        caller: caller.public_key().address(),
        method: method.context("the ledger lacks a method")?.0,
        args: call.args(),
    };
    let mut known = Known::new();
    loop {
        let mut trial = Trial::run(runner, &[call], &known, false);
        match trial.obstacle {
            Some(Obstacle::Unknown(keys)) => {
                known.extend(keys.into_iter().map(|key| (key, mirror.value(&key))));
            }
            Some(Obstacle::Unfit(why)) => bail!("no transaction can have a call: {why}"),
            None => {
                return Ok(Request {
                    caller,
                    method: call.method,
                    args: call.args.into(),
                    keys: trial.keys.remove(0),
                });
            }
        }
    }
}
