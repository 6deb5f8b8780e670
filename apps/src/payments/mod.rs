//! A payment network in which each bank runs its own service. A payment between two banks is a tag
//! that the one emits and the other consumes, and `sumac-verify reconcile` matches the tags.
//! `docs/payments.md` says what is proven and what stays visible.

mod story;

use sumac_circuits::prelude::*;

/// What makes a service one bank's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Data)]
pub struct Params {
    /// The network, which all of its banks share.
    pub network: Code,
    /// This bank's code.
    pub code: Code,
    /// This bank's own address. Its account is the treasury.
    pub bank: Address,
}

/// What the paying bank tells the receiving one, beside the account and the amount. Only `tag` is
/// public.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Data)]
pub struct Advice {
    /// The payment's number among those of this pair of banks, from 1.
    pub n: u64,
    /// What hides the payment in its tag.
    pub r: Blinding,
    /// The commitment to the payment.
    pub tag: Commitment,
}

/// What a tag commits to.
#[derive(Data)]
struct Payment {
    network: Code,
    from_bank: Code,
    to_bank: Code,
    n: u64,
    to: Address,
    amount: u64,
}

/// Each account's balance. Amounts have 64 bits and a trace holds fewer than 2⁴⁰ requests, so no
/// balance overflows, and a credit cannot fail for that.
pub const ACCOUNTS: Table<Address, u128> = Table::sparse(1).named("accounts");
/// How many payments have gone to each other bank.
const SENT: Table<Code, u64> = Table::new(2).named("sent");
/// The payments that have been credited, by paying bank and number.
const RECEIVED: Table<(Code, u64), ()> = Table::new(3).named("received");

/// Why a bank rejects a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reason)]
#[non_exhaustive]
pub enum Refusal {
    /// Only the bank's own address may call this.
    NotTheBank,
    /// The account holds less than the amount.
    InsufficientFunds,
    /// A payment inside the bank is a `transfer`.
    SameBank,
    /// The tag is not that of such a payment to this bank.
    WrongTag,
    /// This payment has been credited before.
    AlreadyCredited,
}

/// Puts new money in the bank's treasury, and publishes the amount.
#[method]
pub fn issue(cx: &Cx<Params>, amount: Var<u64>) {
    require_bank(cx);
    give(cx, cx.caller(), amount);
    cx.publish_sum("issued", amount);
}

/// Takes money out of the bank's treasury, and publishes the amount.
#[method]
pub fn retire(cx: &Cx<Params>, amount: Var<u64>) {
    require_bank(cx);
    take(cx, amount);
    cx.publish_sum("retired", amount);
}

/// Pays another account of this bank.
#[method]
pub fn transfer(cx: &Cx<Params>, to: Var<Address>, amount: Var<u64>) {
    take(cx, amount);
    give(cx, to, amount);
    cx.notify(to);
}

/// Pays an account of another bank: takes the amount from the caller, and emits the payment's tag.
#[method]
pub fn debit(
    cx: &Cx<Params>,
    to_bank: Var<Code>,
    to: Var<Address>,
    amount: Var<u64>,
    r: Var<Blinding>,
) -> Var<Advice> {
    let ParamsVar {
        network,
        code: from_bank,
        ..
    } = cx.params();
    cx.require(!to_bank.equals(from_bank), Refusal::SameBank);
    take(cx, amount);
    let n = cx.get(SENT, to_bank) + 1;
    cx.put(SENT, to_bank, n);
    let tag = cx.commit(
        r,
        PaymentVar {
            network,
            from_bank,
            to_bank,
            n,
            to,
            amount,
        },
    );
    cx.emit("sent", tag);
    AdviceVar { n, r, tag }
}

/// Completes a payment from another bank: opens its tag, consumes it, and pays the account.
#[method]
pub fn credit(
    cx: &Cx<Params>,
    from_bank: Var<Code>,
    to: Var<Address>,
    amount: Var<u64>,
    advice: Var<Advice>,
) {
    require_bank(cx);
    let (
        ParamsVar {
            network,
            code: to_bank,
            ..
        },
        AdviceVar { n, r, tag },
    ) = (cx.params(), advice);
    cx.decommit(
        tag,
        r,
        PaymentVar {
            network,
            from_bank,
            to_bank,
            n,
            to,
            amount,
        },
        Refusal::WrongTag,
    );
    cx.insert(RECEIVED, (from_bank, n), (), Refusal::AlreadyCredited);
    give(cx, to, amount);
    cx.notify(to);
    cx.consume("received", tag);
}

/// Tells the caller, and nobody else, what its account holds.
#[method(query)]
pub fn balance(cx: &Cx) -> Var<u128> {
    cx.get(ACCOUNTS, cx.caller())
}

fn require_bank(cx: &Cx<Params>) {
    cx.require(cx.caller().equals(cx.params().bank), Refusal::NotTheBank);
}

fn take(cx: &Cx<Params>, amount: Var<u64>) {
    cx.update(ACCOUNTS, cx.caller(), |held| {
        held.sub_or(amount.cast(), Refusal::InsufficientFunds)
    });
}

fn give(cx: &Cx<Params>, to: Var<Address>, amount: Var<u64>) {
    cx.update(ACCOUNTS, to, |held| held + amount.cast());
}

/// The program `payments`.
pub fn program() -> Program {
    Program::new("payments")
        .method::<issue>()
        .method::<retire>()
        .method::<transfer>()
        .method::<debit>()
        .method::<credit>()
        .method::<balance>()
        .demo(story::tell)
}
