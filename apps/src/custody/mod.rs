//! A custodian's books. `docs/custody.md` says what is proven and what stays visible.

mod story;

use sumac_circuits::{Array, Lock, prelude::*};

/// A fee rate of 100%: rates have 18 decimals.
pub const WHOLE: u128 = 10_u128.pow(18);
/// Where a withdrawal is paid: an IBAN, or an address on another chain.
pub type Destination = Text<62>;

/// What a service fixes for life.
#[derive(Clone, Copy, Debug, Data)]
pub struct Params {
    /// Who has each role that nobody was appointed to.
    pub founder: Address,
    /// For how many seconds a withdrawal is locked.
    pub delay: u32,
}

/// Who may do what.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Data)]
#[non_exhaustive]
pub enum Role {
    /// Appoints to roles, seats the board, and sets each asset's terms.
    Admin,
    /// Credits deposits, and pays withdrawals out.
    Teller,
    /// Freezes accounts, and cancels withdrawals.
    Compliance,
}

/// A customer's balance.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Data)]
pub struct Statement {
    /// What it has, outside its withdrawals.
    pub held: u128,
    /// Whether it may not spend that.
    pub frozen: bool,
    /// The time, in seconds since 1970.
    pub as_of: u64,
}

#[derive(Data)]
enum Status {
    Pending,
    Cancelled,
    Released,
}

#[derive(Data)]
struct Terms {
    fee_rate: u64,
    limit: u128,
}

#[derive(Data)]
struct Board {
    members: [Address; 3],
    term: u32,
}

#[derive(Data)]
struct Withdrawal {
    status: Status,
    asset: Code,
    amount: u128,
    unlocks: u64,
    /// The term of the board in which each seat approved it.
    approvals: [Option<u32>; 3],
}

const ROLES: Table<Role, Option<Address>> = Table::sparse(1).named("roles");
const BOARD: Table<(), Board> = Table::new(2).named("board");
const TERMS: Table<Code, Terms> = Table::new(3).named("terms");
const FROZEN: Table<Address, bool> = Table::sparse(4).named("frozen");
const CREDITED: Table<LongKey, ()> = Table::new(5).named("credited");
const WITHDRAWALS: Table<(Address, u32), Withdrawal> = Table::new(6).named("withdrawals");
const DESTINATIONS: Table<(Address, u32), Destination> = Table::new(7).named("destinations");
/// What each customer has of each asset, outside its withdrawals.
pub const BALANCES: Table<(Code, Address), u128> = Table::sparse(8).named("balances");
const OWED: Table<Code, u128> = Table::sparse(9).named("owed");

/// Why the custodian rejects a request. `docs/custody.md` says when.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reason)]
#[allow(missing_docs)]
#[non_exhaustive]
pub enum Refusal {
    NotAllowed,
    SameMember,
    UnknownAsset,
    AlreadyCredited,
    Frozen,
    FeeTooHigh,
    InsufficientFunds,
    IdTaken,
    NotPending,
    Locked,
    NotApproved,
}

/// Gives a role to another holder.
#[method]
pub fn appoint(cx: &Cx<Params>, role: Var<Role>, to: Var<Address>) {
    cx.require(has(cx, Role::Admin), Refusal::NotAllowed);
    cx.put(ROLES, role, Optional::some(to));
}

/// Seats the three who approve large withdrawals. All earlier approvals lapse.
#[method]
pub fn seat(cx: &Cx<Params>, members: Var<[Address; 3]>) {
    cx.require(has(cx, Role::Admin), Refusal::NotAllowed);
    let [a, b, c] = members;
    cx.require(
        !(a.equals(b) | b.equals(c) | c.equals(a)),
        Refusal::SameMember,
    );
    let term = cx.get(BOARD, ()).term + 1;
    cx.put(BOARD, (), BoardVar { members, term });
}

/// Lists an asset, or changes its fee rate and the most that is withdrawn without approvals.
#[method]
pub fn list(cx: &Cx<Params>, asset: Var<Code>, fee_rate: Var<u64>, limit: Var<u128>) {
    cx.require(has(cx, Role::Admin), Refusal::NotAllowed);
    cx.put(TERMS, asset, TermsVar { fee_rate, limit });
}

/// Credits one output of an outside transaction, once.
#[method]
pub fn deposit(
    cx: &Cx<Params>,
    transaction: Var<Bytes<32>>,
    index: Var<u32>,
    asset: Var<Code>,
    to: Var<Address>,
    amount: Var<u128>,
) {
    cx.require(has(cx, Role::Teller), Refusal::NotAllowed);
    cx.require(cx.exists(TERMS, asset), Refusal::UnknownAsset);
    let source = cx.long_key((transaction, index));
    cx.insert(CREDITED, source, (), Refusal::AlreadyCredited);
    cx.update(OWED, asset, |owed| owed + amount);
    cx.update(BALANCES, (asset, to), |held| held + amount);
    cx.notify(to);
}

/// Pays another customer, and returns the fee, which comes on top and is at most `max_fee`.
#[method]
pub fn transfer(
    cx: &Cx<Params>,
    asset: Var<Code>,
    to: Var<Address>,
    amount: Var<u128>,
    max_fee: Var<Option<u128>>,
) -> Var<u128> {
    let rate = cx.get_or(TERMS, asset, Refusal::UnknownAsset).fee_rate;
    let fee = amount.mul_div(rate.cast(), WHOLE, Rounding::Up);
    cx.require(fee.le(max_fee.unwrap_or(fee)), Refusal::FeeTooHigh);
    take(cx, asset, amount.add_or(fee, Refusal::InsufficientFunds));
    cx.update(BALANCES, (asset, to), |held| held + amount);
    cx.update(OWED, asset, |owed| owed - fee);
    cx.notify(to);
    fee
}

/// Stops an account from paying and withdrawing, or lets it again.
#[method]
pub fn freeze(cx: &Cx<Params>, account: Var<Address>, frozen: Var<bool>) {
    cx.require(has(cx, Role::Compliance), Refusal::NotAllowed);
    cx.put(FROZEN, account, frozen);
    cx.notify(account);
}

/// Sets funds aside under an id of the caller's choice, and returns when they unlock.
#[method]
pub fn withdraw(
    cx: &Cx<Params>,
    id: Var<u32>,
    asset: Var<Code>,
    amount: Var<u128>,
    to: Var<Destination>,
) -> Var<u64> {
    let limit = cx.get_or(TERMS, asset, Refusal::UnknownAsset).limit;
    take(cx, asset, amount);
    let (key, unlocks) = ((cx.caller(), id), cx.now() + cx.params().delay.cast());
    let (status, approvals) = (Status::Pending.into(), [Optional::none(); 3]);
    let withdrawal = WithdrawalVar {
        status,
        asset,
        amount,
        unlocks,
        approvals,
    };
    cx.insert(WITHDRAWALS, key, withdrawal, Refusal::IdTaken);
    cx.put(DESTINATIONS, key, to);
    let board = cx.get(BOARD, ()).members;
    cx.when(amount.gt(limit), || {
        board.iter().for_each(|it| cx.notify(*it))
    });
    unlocks
}

/// Approves a withdrawal, from one of the board's seats 0 to 2.
#[method]
pub fn approve(cx: &Cx<Params>, owner: Var<Address>, id: Var<u32>, seat: Var<u8>) {
    let board = cx.get(BOARD, ());
    let is_seated = board.members.at(seat).equals(cx.caller());
    cx.require(is_seated & !owner.equals(cx.caller()), Refusal::NotAllowed);
    let mut withdrawal = pending(cx, (owner, id));
    withdrawal
        .approvals
        .set_at(seat, Optional::some(board.term));
    withdrawal.unlock();
    cx.notify(owner);
}

/// Gives a pending withdrawal's funds back, as its owner or as compliance.
#[method]
pub fn cancel(cx: &Cx<Params>, owner: Var<Address>, id: Var<u32>) {
    let may = owner.equals(cx.caller()) | has(cx, Role::Compliance);
    cx.require(may, Refusal::NotAllowed);
    let mut withdrawal = pending(cx, (owner, id));
    cx.update(BALANCES, (withdrawal.asset, owner), |held| {
        held + withdrawal.amount
    });
    withdrawal.status = Status::Cancelled.into();
    withdrawal.unlock();
    cx.notify(owner);
}

/// Takes the caller's withdrawal off the books, and tells the teller what to pay where.
#[method]
pub fn release(cx: &Cx<Params>, id: Var<u32>) -> Var<(Code, u128, Destination)> {
    cx.require(!cx.get(FROZEN, cx.caller()), Refusal::Frozen);
    let mut withdrawal = pending(cx, (cx.caller(), id));
    let WithdrawalVar { asset, amount, .. } = *withdrawal;
    cx.require(cx.now().ge(withdrawal.unlocks), Refusal::Locked);
    let term = Optional::some(cx.get(BOARD, ()).term);
    let [a, b, c] = withdrawal.approvals.map(|approval| approval.equals(term));
    let is_small = amount.le(cx.get(TERMS, asset).limit);
    cx.require(is_small | (a & b) | (b & c) | (c & a), Refusal::NotApproved);
    withdrawal.status = Status::Released.into();
    withdrawal.unlock();
    cx.update(OWED, asset, |owed| owed - amount);
    cx.notify(holder(cx, Role::Teller));
    (asset, amount, cx.get(DESTINATIONS, (cx.caller(), id)))
}

/// Tells the caller what it holds, whether that is frozen, and as of when.
#[method(query)]
pub fn balance(cx: &Cx<Params>, asset: Var<Code>) -> Var<Statement> {
    StatementVar {
        held: cx.get(BALANCES, (asset, cx.caller())),
        frozen: cx.get(FROZEN, cx.caller()),
        as_of: cx.now(),
    }
}

/// Publishes all that is owed of an asset, pending withdrawals included, as of now.
#[method]
pub fn liabilities(cx: &Cx<Params>, asset: Var<Code>) -> Var<u128> {
    cx.require(has(cx, Role::Admin), Refusal::NotAllowed);
    let owed = cx.get(OWED, asset);
    cx.publish("asset", asset);
    cx.publish("owed", owed);
    cx.publish("as_of", cx.now());
    owed
}

fn holder(cx: &Cx<Params>, role: Role) -> Var<Address> {
    cx.get(ROLES, role.into()).unwrap_or(cx.params().founder)
}

fn has(cx: &Cx<Params>, role: Role) -> Bool {
    holder(cx, role).equals(cx.caller())
}

fn take(cx: &Cx<Params>, asset: Var<Code>, amount: Var<u128>) {
    cx.require(!cx.get(FROZEN, cx.caller()), Refusal::Frozen);
    cx.update(BALANCES, (asset, cx.caller()), |held| {
        held.sub_or(amount, Refusal::InsufficientFunds)
    });
}

fn pending<'a>(cx: &Cx<'a, Params>, key: Var<(Address, u32)>) -> Lock<'a, Withdrawal> {
    let withdrawal = cx.lock(WITHDRAWALS, key);
    let is_pending = withdrawal.exists() & withdrawal.status.equals(Status::Pending);
    cx.require(is_pending, Refusal::NotPending);
    withdrawal
}

/// The program `custody`.
pub fn program() -> Program {
    Program::new("custody")
        .reserve(208, 3)
        .method::<appoint>()
        .method::<seat>()
        .method::<list>()
        .method::<deposit>()
        .method::<transfer>()
        .method::<freeze>()
        .method::<withdraw>()
        .method::<approve>()
        .method::<cancel>()
        .method::<release>()
        .method::<balance>()
        .method::<liabilities>()
        .demo(story::tell)
}
