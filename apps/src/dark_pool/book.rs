//! The order book: for each side of each symbol, a list of the open orders by priority.

use sumac_circuits::{View, prelude::*};

use super::Params;

/// One side of one symbol's book.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Data)]
pub struct Side {
    /// What is traded.
    pub symbol: Code,
    /// Bids, or else asks.
    pub buy: bool,
}

/// An order's priority on its side: the lower, the sooner it trades. Zero is no order's place. It
/// stands both for the sentinel before the first order and for the end of the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Data)]
pub struct Place {
    /// An ask's price, or `u64::MAX` less a bid's.
    pub rank: u64,
    /// Its number among the symbol's orders, from 1.
    pub number: u64,
}

/// A resting order. It is in its side's list exactly while `open` is not zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Data)]
pub struct Order {
    /// Who submitted it.
    pub owner: Address,
    /// The shares still on offer. What they would cost the owner is in escrow.
    pub open: u32,
    /// The shares that have traded, and that the owner has yet to collect.
    pub filled: u32,
    /// The next open order. It is stale once this one has left the list.
    pub next: Place,
}

/// The sentinels of both sides of a symbol. One record for the two saves `submit` an access.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Data)]
pub struct Book {
    /// How many orders have rested.
    pub orders: u64,
    /// The best bid.
    pub bids: Place,
    /// The best ask.
    pub asks: Place,
}

/// Each symbol's sentinels.
pub const BOOKS: Table<Code, Book> = Table::sparse(2).named("books");
/// The orders, keyed by their priority.
pub const ORDERS: Table<(Side, Place), Order> = Table::new(3).named("orders");

impl BookVar {
    pub(super) fn head(self, side: Var<Side>) -> Var<Place> {
        side.buy.select(self.bids, self.asks)
    }

    pub(super) fn set_head(&mut self, side: Var<Side>, head: Var<Place>) {
        (self.bids, self.asks) = side.buy.select((head, self.asks), (self.bids, head));
    }
}

impl SideVar {
    /// The rank of a price on this side, and equally the price of a rank.
    pub(super) fn rank(self, price: Var<u64>) -> Var<u64> {
        self.buy.select(Var::<u64>::from(u64::MAX) - price, price)
    }

    /// Points the predecessor of `place` at `target`, in the list that starts at `head`. Returns
    /// the list's head after that, and where the predecessor pointed before.
    pub(super) fn relink(
        self,
        cx: &Cx<Params>,
        head: Var<Place>,
        place: Var<Place>,
        target: Var<Place>,
    ) -> (Var<Place>, Var<Place>) {
        let after = |prev: Var<Place>| {
            prev.is_zero()
                .select(head, cx.get(ORDERS, (self, prev)).next)
        };
        let prev = cx.hint(
            |view| predecessor(view, view.value(self), view.value(head), view.value(place)),
            |prev| {
                // A filled order still points into the list, so it could pass for the predecessor,
                // and a new order linked behind it would be hidden.
                let listed = prev.is_zero() | !cx.get(ORDERS, (self, prev)).open.is_zero();
                let next = after(prev);
                listed & prev.precedes(place) & (next.is_zero() | !next.precedes(place))
            },
        );
        let (is_first, next) = (prev.is_zero(), after(prev));
        cx.when(!is_first, || {
            cx.update(ORDERS, (self, prev), |order| OrderVar {
                next: target,
                ..order
            })
        });
        (is_first.select(target, head), next)
    }
}

/// The last open order before `place` in the list that starts at `head`, or zero.
///
/// It is usually the record just before `place`. But any number of filled orders may lie there,
/// so for each one that it passes, the search also takes a step along the list.
fn predecessor(view: &View<'_>, side: Side, head: Place, place: Place) -> Place {
    let is_before = |other: &Place| *other != Place::default() && *other < place;
    if !is_before(&head) {
        return Place::default();
    }
    let mut listed = head;
    for ((_, earlier), order) in view.range(ORDERS, (side, head)..(side, place)).rev() {
        if order.open > 0 {
            return earlier;
        }
        match view.get(ORDERS, (side, listed)) {
            Some(Order { next, .. }) if is_before(&next) => listed = next,
            _ => break,
        }
    }
    listed
}
