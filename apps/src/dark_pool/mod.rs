//! A limit order book for many symbols, with escrow, settlement and strict price-time priority.
//! `docs/dark-pool.md` says what is proven and what stays visible.

mod book;
mod story;

use sumac_circuits::prelude::*;

use book::SideVar;
pub use book::{BOOKS, Book, ORDERS, Order, Place, Side};
use book::{OrderVar, PlaceVar};

/// The most resting orders that one `submit` fills.
pub const MAX_FILLS: usize = 4;

/// What makes a service one pool.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Data)]
pub struct Params {
    /// Who holds the real assets, and so may `deposit`.
    pub custodian: Address,
    /// The asset in which all prices are quoted.
    pub cash: Code,
}

/// A trade with one resting order, at that order's price. It is all zero if there was none.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Data)]
pub struct Fill {
    /// The resting order's number.
    pub maker: u64,
    /// The price of each share.
    pub price: u64,
    /// The number of shares.
    pub quantity: u32,
}

/// What became of a submitted order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Data)]
pub struct Submitted {
    /// Its trades, best price first.
    pub fills: [Fill; MAX_FILLS],
    /// The number under which its remainder rests, or 0. With symbol, side and price, this names
    /// the order to `withdraw`.
    pub number: u64,
    /// The shares that neither traded nor rest.
    pub returned: u32,
}

/// What a withdrawal took from an order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Data)]
pub struct Withdrawn {
    /// The shares that are no longer on offer.
    pub cancelled: u32,
    /// The shares that had traded since the last withdrawal, and are now settled.
    pub collected: u32,
}

/// What each trader has of each asset, outside any order.
pub const FUNDS: Table<(Code, Address), u128> = Table::sparse(1).named("funds");

/// Why the pool rejects a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reason)]
#[non_exhaustive]
pub enum Refusal {
    /// Only the custodian deposits.
    NotCustodian,
    /// The caller's funds do not cover the whole request.
    InsufficientFunds,
    /// An order needs a price, a quantity, and a symbol other than the cash asset.
    BadOrder,
    /// The caller has no such order. Whether somebody else has is not revealed.
    UnknownOrder,
}

/// Credits a trader with an asset that the custodian has received.
#[method]
pub fn deposit(cx: &Cx<Params>, asset: Var<Code>, to: Var<Address>, amount: Var<u128>) {
    cx.require(
        cx.caller().equals(cx.params().custodian),
        Refusal::NotCustodian,
    );
    cx.update(FUNDS, (asset, to), |held| held + amount);
    cx.notify(to);
}

/// Takes the caller's funds out of the pool, for the custodian to pay out.
#[method]
pub fn redeem(cx: &Cx, asset: Var<Code>, amount: Var<u128>) {
    cx.update(FUNDS, (asset, cx.caller()), |held| {
        held.sub_or(amount, Refusal::InsufficientFunds)
    });
}

/// Tells the caller what it holds outside its orders.
#[method(query)]
pub fn balance(cx: &Cx, asset: Var<Code>) -> Var<u128> {
    cx.get(FUNDS, (asset, cx.caller()))
}

/// Buys or sells at a limit price: trades with up to four of the best resting orders, then rests
/// the remainder if it may and no longer crosses, and otherwise returns it.
#[method]
pub fn submit(
    cx: &Cx<Params>,
    symbol: Var<Code>,
    buy: Var<bool>,
    price: Var<u64>,
    quantity: Var<u32>,
    may_rest: Var<bool>,
) -> Var<Submitted> {
    let cash = cx.params().cash;
    cx.require(
        !(price.is_zero() | quantity.is_zero() | symbol.equals(cash)),
        Refusal::BadOrder,
    );
    let (own, other) = (SideVar { symbol, buy }, SideVar { symbol, buy: !buy });

    // The whole order must be covered before it meets the book. Otherwise a trader with no funds
    // could learn from its rejections where the book is.
    let mut paying = cx.lock(FUNDS, (buy.select(cash, symbol), cx.caller()));
    let escrow = |shares: Var<u32>| buy.select(worth(price, shares), shares.cast());
    cx.require(paying.ge(escrow(quantity)), Refusal::InsufficientFunds);

    let mut book = cx.lock(BOOKS, symbol);
    let limit = other.rank(price);
    let crosses = |head: Var<Place>| !head.is_zero() & head.rank.le(limit);
    let (mut head, mut left, mut cost) = (book.head(other), quantity, Var::<u128>::zero());
    let fills = [(); MAX_FILLS].map(|()| {
        let trades = crosses(head) & !left.is_zero();
        let (fill, next) = cx.when(trades, || trade(cx, other, head, left));
        head = trades.select(next, head);
        left -= fill.quantity;
        cost += worth(fill.price, fill.quantity);
        fill
    });
    book.set_head(other, head);

    // A remainder that still crosses must not rest, or the book would be crossed.
    let rests = may_rest & !left.is_zero() & !crosses(head);
    let place = PlaceVar {
        rank: own.rank(price),
        number: book.orders + 1,
    };
    let head = cx.when(rests, || {
        let (head, next) = own.relink(cx, book.head(own), place, place);
        cx.put(
            ORDERS,
            (own, place),
            OrderVar {
                owner: cx.caller(),
                open: left,
                filled: 0.into(),
                next,
            },
        );
        head
    });
    let rested = rests.select((head, place.number), (book.head(own), book.orders));
    book.set_head(own, rested.0);
    book.orders = rested.1;
    book.unlock();

    let (traded, resting) = ((quantity - left).cast(), rests.select(left, 0.into()));
    *paying -= buy.select(cost, traded) + escrow(resting);
    paying.unlock();
    cx.update(FUNDS, (buy.select(symbol, cash), cx.caller()), |held| {
        held + buy.select(traded, cost)
    });
    SubmittedVar {
        fills,
        number: rests.select(place.number, 0.into()),
        returned: left - resting,
    }
}

/// Trades up to `wanted` shares with the order at `head`. Returns the fill, and the new head.
fn trade(
    cx: &Cx<Params>,
    side: Var<Side>,
    head: Var<Place>,
    wanted: Var<u32>,
) -> (Var<Fill>, Var<Place>) {
    let mut maker = cx.lock(ORDERS, (side, head));
    let quantity = wanted.min(maker.open);
    maker.open -= quantity;
    maker.filled += quantity;
    let next = maker.open.is_zero().select(maker.next, head);
    maker.unlock();
    (
        FillVar {
            maker: head.number,
            price: side.rank(head.rank),
            quantity,
        },
        next,
    )
}

/// Cancels up to `quantity` shares of the caller's order, and collects what the order has earned.
/// The rest keeps its priority.
#[method]
pub fn withdraw(
    cx: &Cx<Params>,
    symbol: Var<Code>,
    buy: Var<bool>,
    price: Var<u64>,
    number: Var<u64>,
    quantity: Var<u32>,
) -> Var<Withdrawn> {
    let side = SideVar { symbol, buy };
    let place = PlaceVar {
        rank: side.rank(price),
        number,
    };
    let mut order = cx.lock(ORDERS, (side, place));
    cx.require(
        order.exists() & order.owner.equals(cx.caller()),
        Refusal::UnknownOrder,
    );
    let (cancelled, collected) = (quantity.min(order.open), order.filled);
    order.open -= cancelled;
    order.filled = 0.into();
    let (done, next) = (order.open.is_zero(), order.next);
    order.unlock_or_delete(done);

    // An order that trading emptied has left the list already.
    cx.when(done & !cancelled.is_zero(), || {
        let mut book = cx.lock(BOOKS, symbol);
        let (head, _) = side.relink(cx, book.head(side), place, next);
        book.set_head(side, head);
        book.unlock();
    });

    let (for_cash, shares) = buy.select((cancelled, collected), (collected, cancelled));
    cx.update(FUNDS, (cx.params().cash, cx.caller()), |held| {
        held + worth(price, for_cash)
    });
    cx.update(FUNDS, (symbol, cx.caller()), |held| held + shares.cast());
    WithdrawnVar {
        cancelled,
        collected,
    }
}

/// The cash value of some shares. It has at most 96 bits.
fn worth(price: Var<u64>, shares: Var<u32>) -> Var<u128> {
    price.cast::<u128>() * shares.cast()
}

/// The program `dark-pool`.
pub fn program() -> Program {
    Program::new("dark-pool")
        .method::<deposit>()
        .method::<redeem>()
        .method::<balance>()
        .method::<submit>()
        .method::<withdraw>()
        .demo(story::tell)
}
