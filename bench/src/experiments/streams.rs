//! For every method of the apps, a stream of requests that it accepts.

use sumac_apps::{dark_pool, ledger, payments};
use sumac_circuits::{Address, Blinding, Code, Data, Program, Suite, commit};

use super::workloads::{FORTUNE, HOLDERS, account, address, code, ledger_opening};
use crate::harness::{ServiceOptions, Task};

/// A program, and requests that it accepts when they run in this order.
pub(super) struct App {
    pub(super) program: Program,
    pub(super) options: fn() -> ServiceOptions,
    pub(super) opening: Vec<Task>,
    pub(super) streams: Vec<Stream>,
}

/// Requests of one method.
pub(super) struct Stream {
    pub(super) method: &'static str,
    /// The request with a number, from 0.
    pub(super) task: Box<dyn Fn(usize) -> Task>,
}

fn stream(task: impl Fn(usize) -> Task + 'static) -> Stream {
    Stream {
        method: task(0).method(),
        task: Box::new(task),
    }
}

pub(super) fn apps(suite: Suite) -> [App; 3] {
    [ledger(), payments(suite), dark_pool()]
}

/// Account 0 is the issuer, the bank and the custodian.
fn by_admin<R: Data>(call: sumac_circuits::Call<R>) -> Task {
    by_holder(0, call)
}

/// The holders take turns.
fn by_holder<R: Data>(n: usize, call: sumac_circuits::Call<R>) -> Task {
    Task::new(&account(n % HOLDERS), call)
}

fn next_holder(n: usize) -> Address {
    address((n + 1) % HOLDERS)
}

fn ledger() -> App {
    App {
        program: ledger::program(),
        options: || ServiceOptions::new(()),
        opening: ledger_opening(),
        streams: vec![
            stream(|n| by_holder(n, ledger::create(code(n + 1)))),
            stream(|n| by_admin(ledger::issue(code(0), next_holder(n), 100))),
            stream(|n| by_holder(n, ledger::transfer(code(0), next_holder(n), 100))),
            stream(|n| by_holder(n, ledger::retire(code(0), 100))),
            stream(|n| by_holder(n, ledger::balance(code(0)))),
            stream(|n| by_holder(n, ledger::supply(code(0)))),
        ],
    }
}

const NETWORK: Code = Code::new("NET");
const THIS_BANK: Code = Code::new("HERE");
const OTHER_BANK: Code = Code::new("THERE");

fn payments(suite: Suite) -> App {
    let fund = |n| by_admin(payments::transfer(next_holder(n), FORTUNE));
    let treasury = by_admin(payments::issue(FORTUNE * HOLDERS as u64));
    App {
        program: payments::program(),
        options: || {
            ServiceOptions::new(payments::Params {
                network: NETWORK,
                code: THIS_BANK,
                bank: address(0),
            })
        },
        opening: [treasury]
            .into_iter()
            .chain((0..HOLDERS).map(fund))
            .collect(),
        streams: vec![
            stream(|_| by_admin(payments::issue(100))),
            stream(|_| by_admin(payments::retire(100))),
            stream(|n| by_holder(n, payments::transfer(next_holder(n), 100))),
            stream(|n| {
                by_holder(
                    n,
                    payments::debit(OTHER_BANK, next_holder(n), 100, blinding()),
                )
            }),
            stream(move |n| credit(suite, n as u64 + 1, next_holder(n))),
            stream(|n| by_holder(n, payments::balance())),
        ],
    }
}

fn blinding() -> Blinding {
    Blinding::random()
}

/// The credit of a payment that the other bank is taken to have sent.
fn credit(suite: Suite, n: u64, to: Address) -> Task {
    /// What a payment's tag commits to.
    #[derive(Data)]
    struct Payment {
        network: Code,
        from_bank: Code,
        to_bank: Code,
        n: u64,
        to: Address,
        amount: u64,
    }
    let (r, amount) = (blinding(), 100);
    let payment = Payment {
        network: NETWORK,
        from_bank: OTHER_BANK,
        to_bank: THIS_BANK,
        n,
        to,
        amount,
    };
    let advice = payments::Advice {
        n,
        r,
        tag: commit(suite, r, &payment),
    };
    by_admin(payments::credit(OTHER_BANK, to, amount, advice))
}

/// One large ask is the best throughout. Submitted orders take turns to rest behind it and to
/// trade with it, and withdrawals shrink it.
pub(super) fn dark_pool() -> App {
    const CASH: Code = Code::new("USD");
    const SHARE: Code = Code::new("ACME");
    const BEST: u64 = 100;
    let fund = |n| {
        [CASH, SHARE].map(|asset| by_admin(dark_pool::deposit(asset, address(n), FORTUNE.into())))
    };
    let large_ask = by_admin(dark_pool::submit(SHARE, false, BEST, u32::MAX, true));
    App {
        program: dark_pool::program(),
        options: || {
            ServiceOptions::new(dark_pool::Params {
                custodian: address(0),
                cash: CASH,
            })
        },
        opening: (0..2).flat_map(fund).chain([large_ask]).collect(),
        streams: vec![
            stream(|n| by_admin(dark_pool::deposit(CASH, next_holder(n), 100))),
            stream(|n| by_holder(n % 2, dark_pool::redeem(CASH, 100))),
            stream(|n| by_holder(n, dark_pool::balance(CASH))),
            stream(|n| {
                let (buy, price) = (n % 2 == 1, BEST + 1 + n as u64 % 7);
                by_holder(n % 2, dark_pool::submit(SHARE, buy, price, 10, true))
            }),
            stream(|_| by_admin(dark_pool::withdraw(SHARE, false, BEST, 1, 10))),
        ],
    }
}

#[cfg(test)]
mod tests {
    use sumac_circuits::internal::Machine;

    use super::*;

    #[test]
    fn every_method_has_a_stream() {
        for app in apps(Suite::Mimc) {
            let machine = Machine::new(&app.program, Suite::Mimc).unwrap();
            let methods: Vec<_> = machine
                .schema()
                .methods
                .iter()
                .map(|method| &method.name)
                .collect();
            assert_eq!(
                methods,
                Vec::from_iter(app.streams.iter().map(|stream| stream.method))
            );
        }
    }
}
