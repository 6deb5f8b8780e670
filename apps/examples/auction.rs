//! A sealed-bid, second-price auction.

use sumac_circuits::prelude::*;

#[derive(Data)]
struct Params {
    seller: Address,
    reserve: u64,
}

#[derive(Data)]
struct Lot {
    closed: bool,
    leader: Address,
    best: u64,
    second: u64,
}

#[derive(Reason)]
enum Refusal {
    Closed,
    TooLow,
    AlreadyBid,
    NotSeller,
}

const LOTS: Table<u32, Lot> = Table::new(1);
const BIDS: Table<(u32, Address), u64> = Table::new(2);

/// Places the caller's one bid on a lot.
#[method]
fn bid(cx: &Cx<Params>, id: Var<u32>, amount: Var<u64>) {
    let mut lot = cx.lock(LOTS, id); // zero if absent
    cx.require(!lot.closed, Refusal::Closed);
    cx.require(amount.ge(cx.params().reserve), Refusal::TooLow);
    cx.insert(BIDS, (id, cx.caller()), amount, Refusal::AlreadyBid);
    let leads = amount.gt(lot.best);
    lot.second = lot.second.max(leads.select(lot.best, amount));
    lot.leader = leads.select(cx.caller(), lot.leader);
    lot.best = leads.select(amount, lot.best);
    lot.unlock();
}

/// Ends the bidding, and publishes the winner and the price.
#[method]
fn close(cx: &Cx<Params>, id: Var<u32>) -> Var<u64> {
    cx.require(cx.caller().equals(cx.params().seller), Refusal::NotSeller);
    let lot = cx.get(LOTS, id);
    cx.put(
        LOTS,
        id,
        LotVar {
            closed: true.into(),
            ..lot
        },
    );
    let price = lot.second.max(cx.params().reserve);
    cx.publish("winner", lot.leader);
    cx.publish("price", price);
    price
}

fn auction() -> Program {
    Program::new("auction").method::<bid>().method::<close>()
}

fn main() -> std::process::ExitCode {
    sumac_cli::run([auction()])
}

#[test]
fn the_highest_bidder_pays_the_second_price() {
    let seller = Sim::address("sue");
    let mut sim = Sim::new(
        auction(),
        Params {
            seller,
            reserve: 10,
        },
    );
    sim.call("ann", bid(7, 50)).unwrap();
    sim.check_soundness("bob", &bid(7, 80)).unwrap();
    sim.call("bob", bid(7, 80)).unwrap();
    assert_eq!(sim.call("ann", bid(7, 99)), Err(Refusal::AlreadyBid.into()));
    assert_eq!(sim.call("sue", close(7)), Ok(50));
    assert_eq!(sim.published("winner"), Some(Sim::address("bob")));
    sim.audit();
}
