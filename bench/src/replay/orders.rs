//! Order flow for one symbol, through the dark pool.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sumac_apps::dark_pool::{self, Params, deposit, submit, withdraw};
use sumac_circuits::{Call, Code, Data};
use sumac_client::{SigningKey, Wallet};

use super::{Totals, accepted, read_rows};
use crate::harness::{Bench, Node, Role, Service, ServiceOptions};
use crate::measure;

const CASH: Code = Code::new("USD");
const SYMBOL: Code = Code::new("STOCK");
/// The data names no traders, so its orders are dealt out among this many.
const TRADERS: u64 = 8;
const FORTUNE: u128 = 1 << 110;

#[derive(Deserialize)]
struct Row {
    order: u64,
    action: Action,
    side: Side,
    price: Option<u64>,
    quantity: Option<u32>,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Action {
    Limit,
    Immediate,
    Reduce,
    Cancel,
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Side {
    Buy,
    Sell,
}

#[derive(Debug, PartialEq, Deserialize)]
struct Fill {
    taker: u64,
    maker: u64,
    price: u64,
    quantity: u32,
}

/// What names a resting order to the pool, and how much of it is open.
struct Resting {
    buy: bool,
    price: u64,
    number: u64,
    open: u32,
}

struct Market<'a> {
    bench: &'a Bench,
    service: Service<'a>,
    traders: Vec<SigningKey>,
    /// By the data's own order ids.
    resting: HashMap<u64, Resting>,
    /// The data's id for each of the pool's order numbers.
    ids: HashMap<u64, u64>,
    fills: Vec<Fill>,
}

impl Market<'_> {
    /// Calls as the owner of an order.
    fn call<R: Data>(&self, order: u64, call: Call<R>) -> Result<R> {
        let trader = &self.traders[(order % TRADERS) as usize];
        let reply = self
            .service
            .client()
            .call(trader, call.method_name(), call.args());
        accepted(&call, &self.bench.block_on(reply)?)
    }

    fn submit(&mut self, row: &Row) -> Result<()> {
        let (price, mut open) = row
            .price
            .zip(row.quantity)
            .context("it lacks a price or a quantity")?;
        let buy = row.side == Side::Buy;
        loop {
            let answer = self.call(
                row.order,
                submit(SYMBOL, buy, price, open, row.action == Action::Limit),
            )?;
            let fills = answer.fills.into_iter().filter(|fill| fill.quantity > 0);
            for dark_pool::Fill {
                maker,
                price,
                quantity,
            } in fills.clone()
            {
                let maker = *self
                    .ids
                    .get(&maker)
                    .context("a fill names an unknown order")?;
                self.fills.push(Fill {
                    taker: row.order,
                    maker,
                    price,
                    quantity,
                });
                self.resting
                    .entry(maker)
                    .and_modify(|maker| maker.open -= quantity);
                open -= quantity;
            }
            if answer.number != 0 {
                self.ids.insert(answer.number, row.order);
                self.resting.insert(
                    row.order,
                    Resting {
                        buy,
                        price,
                        number: answer.number,
                        open,
                    },
                );
            }
            // A remainder that the limit on fills cut off is sent again at once.
            if answer.returned == 0 || fills.count() < dark_pool::MAX_FILLS {
                return Ok(());
            }
        }
    }

    /// An order that never rested, or is gone, has nothing to withdraw.
    fn withdraw(&mut self, order: u64, quantity: u32) -> Result<()> {
        let Some(Resting {
            buy,
            price,
            number,
            open,
        }) = self.resting.remove(&order)
        else {
            return Ok(());
        };
        let cancelled = self
            .call(order, withdraw(SYMBOL, buy, price, number, quantity))?
            .cancelled;
        ensure!(
            cancelled == quantity.min(open),
            "the pool cancelled {cancelled} of {open} shares"
        );
        if cancelled < open {
            self.resting.insert(
                order,
                Resting {
                    buy,
                    price,
                    number,
                    open: open - cancelled,
                },
            );
        }
        Ok(())
    }

    fn apply(&mut self, row: &Row) -> Result<()> {
        match row.action {
            Action::Limit | Action::Immediate => self.submit(row),
            Action::Reduce => {
                self.withdraw(row.order, row.quantity.context("it lacks a quantity")?)
            }
            Action::Cancel => self.withdraw(row.order, u32::MAX),
        }
    }
}

pub(super) fn run(bench: &Bench, file: &Path, expect: &Path) -> Result<Totals> {
    let (rows, expected) = (
        read_rows::<Row>(file, b',')?,
        read_rows::<Fill>(expect, b',')?,
    );
    let wallet = Wallet::from_secret([0; 32]);
    let traders = (0..TRADERS)
        .map(|i| wallet.key(&format!("trader{i}")))
        .collect::<Result<Vec<_>, _>>()?;
    let addresses: Vec<_> = traders
        .iter()
        .map(|trader| trader.public_key().address())
        .collect();
    let node = Node::start(
        bench,
        &dark_pool::program(),
        Role::Local {
            cores: measure::cores(),
        },
    )?;
    let options = ServiceOptions::new(Params {
        custodian: addresses[0],
        cash: CASH,
    })
    .full_batches();
    let (resting, ids, fills) = Default::default();
    let mut market = Market {
        bench,
        service: Service::start(&node, options)?,
        traders,
        resting,
        ids,
        fills,
    };

    for address in addresses {
        market.call(0, deposit(CASH, address, FORTUNE))?;
        market.call(0, deposit(SYMBOL, address, FORTUNE))?;
    }
    for (line, row) in (2..).zip(&rows) {
        market
            .apply(row)
            .with_context(|| format!("line {line} of {file:?}"))?;
    }
    let same = market
        .fills
        .iter()
        .zip(&expected)
        .take_while(|(found, expected)| found == expected)
        .count();
    let (found, wanted) = (market.fills.get(same), expected.get(same));
    ensure!(
        found == wanted,
        "fill {} is {found:?}, not {wanted:?}",
        same + 1
    );
    eprintln!("all {same} fills are as expected; waiting for the proofs");

    let requests = market.service.verify()?.audited;
    Ok(Totals {
        services: 1,
        requests,
        trace_bytes: market.service.trace()?.len(),
        matched: same,
    })
}
