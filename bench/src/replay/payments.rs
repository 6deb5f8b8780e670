//! One bank pays out a file of orders, and each receiving bank credits its share.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sumac_apps::payments::{self, Advice, Params, balance, credit, debit, issue, transfer};
use sumac_circuits::{Blinding, Call, Code, Data, Fr};
use sumac_client::{SigningKey, Wallet};
use sumac_trace::Network;

use super::{Totals, accepted, read_rows};
use crate::harness::{Bench, Node, Order, Role, Service, ServiceOptions, Task};
use crate::measure;

const NETWORK: Code = Code::new("CZ");
const PAYING_BANK: Code = Code::new("PAYER");

#[derive(Deserialize)]
struct Row {
    account_id: String,
    bank_to: String,
    account_to: String,
    amount: Cents,
}

#[derive(Deserialize)]
struct Expected {
    bank: String,
    payments: usize,
    total: Cents,
}

/// An amount that is written with two decimals, and read without a float.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(try_from = "String")]
struct Cents(u64);

impl TryFrom<String> for Cents {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let parts = text.split_once('.').filter(|(_, cents)| cents.len() == 2);
        let cents = parts.and_then(|(whole, cents)| format!("{whole}{cents}").parse().ok());
        cents
            .map(Self)
            .ok_or("an amount is digits with two decimals")
    }
}

struct Bank<'a> {
    code: Code,
    wallet: &'a Wallet,
    service: Service<'a>,
}

/// The key of an account at a bank. The bank's own is its account `bank`.
fn key(wallet: &Wallet, bank: Code, account: &str) -> Result<SigningKey> {
    Ok(wallet.key(&format!("{bank}-{account}"))?)
}

impl<'a> Bank<'a> {
    fn open(node: &'a Node, wallet: &'a Wallet, code: Code) -> Result<Self> {
        let bank = key(wallet, code, "bank")?.public_key().address();
        let options = ServiceOptions::new(Params {
            network: NETWORK,
            code,
            bank,
        })
        .full_batches();
        Ok(Self {
            code,
            wallet,
            service: Service::start(node, options)?,
        })
    }

    /// Sends calls in order, each from an account of this bank. All must be accepted.
    fn send<R: Data>(&self, calls: Vec<(&str, Call<R>)>) -> Result<Vec<R>> {
        let task = |(account, call): &(&str, Call<R>)| {
            Ok(Task::new(
                &key(self.wallet, self.code, account)?,
                call.clone(),
            ))
        };
        let tasks = calls.iter().map(task).collect::<Result<Vec<_>>>()?;
        let replies = self
            .service
            .submit(self.service.sign(&tasks)?, Order::AsGiven)?;
        calls
            .iter()
            .zip(&replies)
            .map(|((_, call), reply)| accepted(call, reply))
            .collect()
    }

    /// Gives each payer just what it will pay, and then debits every order.
    fn pay(&self, rows: &[Row]) -> Result<Vec<Advice>> {
        let mut needs = BTreeMap::<&str, u64>::new();
        for row in rows {
            *needs.entry(&row.account_id).or_default() += row.amount.0;
        }
        let mut funding = vec![("bank", issue(needs.values().sum()))];
        for (account, amount) in needs {
            funding.push((
                "bank",
                transfer(
                    key(self.wallet, self.code, account)?.public_key().address(),
                    amount,
                ),
            ));
        }
        self.send(funding)?;
        let mut debits = Vec::new();
        for row in rows {
            let bank: Code = row.bank_to.parse()?;
            let to = key(self.wallet, bank, &row.account_to)?
                .public_key()
                .address();
            debits.push((
                &row.account_id[..],
                debit(bank, to, row.amount.0, Blinding::random()),
            ));
        }
        self.send(debits)
    }

    /// Credits payments, and gives the sum of the balances that their payees then see.
    fn receive(&self, payments: &[(&Row, Advice)]) -> Result<u128> {
        let mut credits = Vec::new();
        for (row, advice) in payments {
            let to = key(self.wallet, self.code, &row.account_to)?
                .public_key()
                .address();
            credits.push(("bank", credit(PAYING_BANK, to, row.amount.0, *advice)));
        }
        self.send(credits)?;
        let payees: BTreeSet<&str> = payments
            .iter()
            .map(|(row, _)| &row.account_to[..])
            .collect();
        Ok(self
            .send(payees.into_iter().map(|payee| (payee, balance())).collect())?
            .iter()
            .sum())
    }

    /// Audits, and has the network verify the trace. Gives the trace's size.
    fn join(self, network: &mut Network) -> Result<usize> {
        ensure!(
            self.service.audit()?,
            "the audit of {} does not balance",
            self.code
        );
        let trace = self.service.trace()?;
        network.join(&trace[..], self.service.client().service())?;
        eprintln!("{}: audited and verified", self.code);
        Ok(trace.len())
    }
}

pub(super) fn run(bench: &Bench, file: &Path, expect: &Path) -> Result<Totals> {
    let (rows, expected) = (
        read_rows::<Row>(file, b';')?,
        read_rows::<Expected>(expect, b',')?,
    );
    let total = rows
        .iter()
        .try_fold(0, |sum: u64, row| sum.checked_add(row.amount.0));
    let total = total.context("the orders add up to more than 64 bits")?;
    let node = Node::start(
        bench,
        &payments::program(),
        Role::Local {
            cores: measure::cores(),
        },
    )?;
    let (wallet, mut network) = (Wallet::from_secret([0; 32]), Network::new([]));

    let payer = Bank::open(&node, &wallet, PAYING_BANK)?;
    let advices = payer.pay(&rows)?;
    let mut trace_bytes = payer.join(&mut network)?;
    for Expected {
        bank: code,
        payments,
        total,
    } in &expected
    {
        let all = rows.iter().zip(advices.iter().copied());
        let own: Vec<_> = all.filter(|(row, _)| row.bank_to == *code).collect();
        let bank = Bank::open(&node, &wallet, code.parse()?)?;
        let found = (own.len(), bank.receive(&own)?);
        ensure!(
            found == (*payments, total.0.into()),
            "{code} ends with {found:?} payments and cents"
        );
        trace_bytes += bank.join(&mut network)?;
    }

    let report = network.reconcile();
    ensure!(report.is_balanced(), "the banks do not reconcile");
    ensure!(
        report.matched == rows.len() as u64,
        "{} payments are in flight",
        report.in_flight
    );
    ensure!(
        report.sums.get("issued") == Some(&Fr::from(total)),
        "the published issue is not the total"
    );
    let requests = report
        .members
        .iter()
        .map(|member| member.verdict.audited)
        .sum();
    Ok(Totals {
        services: report.members.len(),
        requests,
        trace_bytes,
        matched: rows.len(),
    })
}

#[cfg(test)]
mod tests {
    use super::Cents;

    #[test]
    fn amounts_keep_every_cent() {
        let read = |text: &str| Cents::try_from(text.to_owned()).ok();
        // As a float, 1.15 × 100 is just below 115.
        assert_eq!(read("1.15"), Some(Cents(115)));
        assert_eq!(
            [read("1.1"), read("1"), read("-1.00"), read("1e3.00")],
            [None; 4]
        );
    }
}
