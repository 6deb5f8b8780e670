//! The dark pool.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_apps::dark_pool::*;
use sumac_circuits::internal::{Direction, Invocation, Machine, Store};
use sumac_circuits::{Backend, prelude::*};
use sumac_primitives::{Fr, Key, Record, Response, Seq, Value};

use crate::{BACKENDS, PEOPLE};

const USD: Code = Code::new("USD");
const SYMBOLS: [Code; 2] = [Code::new("ACME"), Code::new("ZETA")];
const ENDOWMENT: [(Code, u128); 3] = [(USD, 12_000), (SYMBOLS[0], 150), (SYMBOLS[1], 150)];

#[derive(Clone, Copy)]
struct Resting {
    side: Side,
    price: u64,
    number: u64,
    owner: &'static str,
    open: u32,
    filled: u32,
}

impl Resting {
    fn priority(&self) -> (i128, u64) {
        (
            if self.side.buy { -1 } else { 1 } * i128::from(self.price),
            self.number,
        )
    }
}

/// An engine that sorts its orders, and knows nothing of lists or hints.
#[derive(Default)]
struct Model {
    funds: BTreeMap<(Code, Address), u128>,
    orders: Vec<Resting>,
    numbers: BTreeMap<Code, u64>,
}

/// The asset and the amount that it takes to buy or sell some shares.
fn stake(Side { symbol, buy }: Side, price: u64, shares: u32) -> (Code, u128) {
    if buy {
        (USD, u128::from(price) * u128::from(shares))
    } else {
        (symbol, shares.into())
    }
}

fn opposite(side: Side) -> Side {
    Side {
        buy: !side.buy,
        ..side
    }
}

impl Model {
    fn funds(&mut self, asset: Code, owner: &str) -> &mut u128 {
        self.funds.entry((asset, Sim::address(owner))).or_default()
    }

    fn receive(&mut self, owner: &str, (asset, amount): (Code, u128)) {
        *self.funds(asset, owner) += amount;
    }

    fn pay(&mut self, owner: &str, (asset, amount): (Code, u128)) {
        *self.funds(asset, owner) -= amount;
    }

    fn best_match(&mut self, side: Side, price: u64) -> Option<&mut Resting> {
        let crosses = |other: u64| {
            if side.buy {
                other <= price
            } else {
                other >= price
            }
        };
        let open = self
            .orders
            .iter_mut()
            .filter(|o| o.side == opposite(side) && o.open > 0);
        open.filter(|order| crosses(order.price))
            .min_by_key(|order| order.priority())
    }

    fn submit(&mut self, mut order: Resting, may_rest: bool) -> Result<Submitted, Refusal> {
        let Resting {
            side, price, owner, ..
        } = order;
        let (asset, needed) = stake(side, price, order.open);
        if order.open == 0 {
            return Err(Refusal::BadOrder);
        } else if *self.funds(asset, owner) < needed {
            return Err(Refusal::InsufficientFunds);
        }
        let mut answer = Submitted::default();
        for fill in &mut answer.fills {
            let Some(maker) = self.best_match(side, price).filter(|_| order.open > 0) else {
                break;
            };
            let quantity = order.open.min(maker.open);
            (order.open, maker.open) = (order.open - quantity, maker.open - quantity);
            maker.filled += quantity;
            *fill = Fill {
                maker: maker.number,
                price: maker.price,
                quantity,
            };
            self.pay(owner, stake(side, fill.price, quantity));
            self.receive(owner, stake(opposite(side), fill.price, quantity));
        }
        if !may_rest || order.open == 0 || self.best_match(side, price).is_some() {
            return Ok(Submitted {
                returned: order.open,
                ..answer
            });
        }
        let number = *self
            .numbers
            .entry(side.symbol)
            .and_modify(|n| *n += 1)
            .or_insert(1);
        self.pay(owner, stake(side, price, order.open));
        self.orders.push(Resting { number, ..order });
        Ok(Submitted { number, ..answer })
    }

    fn withdraw(
        &mut self,
        caller: &str,
        index: usize,
        quantity: u32,
    ) -> Result<Withdrawn, Refusal> {
        let order = self.orders[index];
        if order.owner != caller {
            return Err(Refusal::UnknownOrder);
        }
        let cancelled = quantity.min(order.open);
        self.receive(caller, stake(order.side, order.price, cancelled));
        self.receive(
            caller,
            stake(opposite(order.side), order.price, order.filled),
        );
        self.orders[index] = Resting {
            open: order.open - cancelled,
            filled: 0,
            ..order
        };
        if cancelled == order.open {
            self.orders.remove(index);
        }
        Ok(Withdrawn {
            cancelled,
            collected: order.filled,
        })
    }
}

fn pool(suite: Suite, backend: Backend) -> (Sim, Model) {
    let params = Params {
        custodian: Sim::address("custodian"),
        cash: USD,
    };
    let (mut sim, mut model) = (
        Sim::try_with_backend(program(), params, suite, backend).unwrap(),
        Model::default(),
    );
    for name in PEOPLE {
        for (asset, amount) in ENDOWMENT {
            sim.call("custodian", deposit(asset, Sim::address(name), amount))
                .unwrap();
            model.receive(name, (asset, amount));
        }
    }
    (sim, model)
}

fn price(side: Side, place: Place) -> u64 {
    if side.buy {
        u64::MAX - place.rank
    } else {
        place.rank
    }
}

/// Each list holds exactly its side's open orders, by priority; no book is crossed; and nothing
/// has appeared or vanished.
fn assert_invariants(sim: &Sim) {
    let orders = BTreeMap::from_iter(sim.rows(ORDERS));
    for (symbol, book) in sim.rows(BOOKS) {
        let best = [(true, book.bids), (false, book.asks)].map(|(buy, head)| {
            let side = Side { symbol, buy };
            let listed =
                std::iter::successors(Some(head), |place| Some(orders.get(&(side, *place))?.next));
            let open = orders
                .iter()
                .filter(|(key, order)| key.0 == side && order.open > 0);
            assert!(listed.eq(open.map(|(key, _)| key.1).chain([Place::default()])));
            (head != Place::default()).then(|| price(side, head))
        });
        assert!(best[0].zip(best[1]).is_none_or(|(bid, ask)| bid < ask));
    }
    let mut amounts: Vec<_> = sim
        .rows(FUNDS)
        .into_iter()
        .map(|((asset, _), held)| (asset, held))
        .collect();
    for ((side, place), order) in orders {
        amounts.push(stake(side, price(side, place), order.open));
        amounts.push(stake(opposite(side), price(side, place), order.filled));
    }
    for (asset, each) in ENDOWMENT {
        let total: u128 = amounts
            .iter()
            .filter(|amount| amount.0 == asset)
            .map(|amount| amount.1)
            .sum();
        assert_eq!(total, each * PEOPLE.len() as u128);
    }
}

#[test]
fn random_requests_agree_with_a_plain_engine() {
    BACKENDS.into_iter().for_each(agree_with_a_plain_engine);
}

fn agree_with_a_plain_engine(backend: Backend) {
    let rng = &mut ChaCha8Rng::seed_from_u64(4);
    let (mut sim, mut model) = pool(Suite::Mimc, backend);
    let (mut cut_short, mut unlinked) = (0, 0);
    for round in 0..250 {
        let owner = *PEOPLE.choose(rng).unwrap();
        if model.orders.is_empty() || rng.gen_bool(0.65) {
            let side = Side {
                symbol: SYMBOLS[usize::from(rng.gen_bool(0.15))],
                buy: rng.r#gen(),
            };
            let (reach, open) = if rng.gen_bool(0.08) {
                (7, 25)
            } else {
                (rng.gen_range(0..5), rng.gen_range(0..4))
            };
            let (price, may_rest) = (
                if side.buy { 97 + reach } else { 104 - reach },
                rng.gen_bool(0.9),
            );
            let answer = sim.call(owner, submit(side.symbol, side.buy, price, open, may_rest));
            cut_short += u32::from(
                answer
                    .as_ref()
                    .is_ok_and(|answer| may_rest && answer.returned > 0),
            );
            let order = Resting {
                side,
                price,
                number: 0,
                owner,
                open,
                filled: 0,
            };
            assert_eq!(
                answer,
                model.submit(order, may_rest).map_err(Into::into),
                "round {round}"
            );
        } else {
            let (index, quantity) = (
                rng.gen_range(0..model.orders.len()),
                *[0, 1, 99].choose(rng).unwrap(),
            );
            let Resting {
                side,
                price,
                number,
                open,
                ..
            } = model.orders[index];
            let caller = if rng.gen_bool(0.8) {
                model.orders[index].owner
            } else {
                owner
            };
            let answer = sim.call(
                caller,
                withdraw(side.symbol, side.buy, price, number, quantity),
            );
            unlinked += u32::from(answer.is_ok() && (1..=quantity).contains(&open));
            assert_eq!(
                answer,
                model.withdraw(caller, index, quantity).map_err(Into::into),
                "round {round}"
            );
        }
        model.funds.retain(|_, held| *held > 0);
        assert_eq!(BTreeMap::from_iter(sim.rows(FUNDS)), model.funds);
        assert_invariants(&sim);
    }
    assert!(
        cut_short >= 2 && unlinked >= 5,
        "{cut_short} cut short, {unlinked} unlinked"
    );
    sim.audit();
}

#[test]
fn no_hint_lets_the_operator_skip_hide_or_reorder_an_order() {
    for backend in BACKENDS {
        let (mut sim, _) = pool(Suite::Poseidon, backend);
        let acme = SYMBOLS[0];
        for price in [100, 104, 104, 108] {
            sim.call("ann", submit(acme, false, price, 5, true))
                .unwrap();
        }
        // Order 1 is now filled and out of the list, but still points at order 2.
        assert_eq!(
            sim.call("bob", submit(acme, true, 100, 5, true))
                .unwrap()
                .fills[0]
                .maker,
            1
        );
        for price in [99, 102, 104, 110] {
            sim.check_soundness("cat", &submit(acme, false, price, 5, true))
                .unwrap();
        }
        sim.check_soundness("bob", &submit(acme, true, 105, 12, true))
            .unwrap();
        for (price, number) in [(100, 1), (104, 2), (104, 3), (108, 4)] {
            sim.check_soundness("ann", &withdraw(acme, false, price, number, 5))
                .unwrap();
        }
    }
}

#[test]
fn only_the_custodian_brings_funds_in_and_only_their_owner_takes_them_out() {
    for backend in BACKENDS {
        let (mut sim, _) = pool(Suite::Poseidon, backend);
        let gift = deposit(USD, Sim::address("ann"), 1);
        sim.check_soundness("ann", &gift).unwrap();
        assert_eq!(sim.call("ann", gift), Err(Refusal::NotCustodian.into()));
        sim.check_soundness("custodian", &redeem(USD, 1)).unwrap();
        assert_eq!(
            sim.call("custodian", redeem(USD, 1)),
            Err(Refusal::InsufficientFunds.into())
        );
        assert_eq!(sim.call("ann", redeem(USD, 2_000)), Ok(()));
        sim.check_soundness("ann", &balance(USD)).unwrap();
        assert_eq!(sim.call("ann", balance(USD)), Ok(10_000));
        assert_eq!(
            sim.call("ann", submit(USD, true, 1, 1, true)),
            Err(Refusal::BadOrder.into())
        );
        // A trader with no funds hears the same whether or not its order would have crossed.
        assert_eq!(
            sim.call("dan", submit(SYMBOLS[0], true, 1, 1, false)),
            Err(Refusal::InsufficientFunds.into())
        );
    }
}

/// A store that counts the searches of hints.
#[derive(Default)]
struct Counting {
    records: BTreeMap<Key, Record>,
    seeks: usize,
}

impl Store for Counting {
    fn get(&mut self, key: &Key) -> Option<Value> {
        Store::get(&mut &self.records, key)
    }

    fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)> {
        self.seeks += 1;
        Store::seek(&mut &self.records, range, direction)
    }
}

#[test]
fn filled_orders_do_not_lengthen_the_search_of_a_short_list() {
    let machine = Machine::new(&program(), Suite::Poseidon).unwrap();
    let (acme, caller, mut store) = (SYMBOLS[0], Sim::address("ann"), Counting::default());
    let mut seeks = |method: &str, args: &[Fr]| {
        let call = Invocation {
            method: machine.schema().method_named(method).unwrap().0,
            caller,
            time: 0,
            args,
            params: &[caller.into(), USD.into()],
        };
        let execution = machine.execute(&call, &mut store).unwrap();
        assert!(matches!(execution.response, Response::Accepted(_)));
        for touch in execution.touched {
            let (key, value, seq) = (touch.key, touch.new, Seq::FIRST);
            store.records.insert(key, Record { key, value, seq });
        }
        std::mem::take(&mut store.seeks)
    };
    for asset in [USD, acme] {
        seeks("deposit", deposit(asset, caller, 10_000).args());
    }
    for _ in 0..20 {
        seeks("submit", submit(acme, false, 100, 1, true).args());
        seeks("submit", submit(acme, true, 100, 1, false).args());
    }
    let ask = |price| seeks("submit", submit(acme, false, price, 1, true).args());
    assert_eq!([110, 90, 105, 95, 104].map(ask), [0, 0, 2, 1, 4]);
}
