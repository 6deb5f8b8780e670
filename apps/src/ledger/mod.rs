//! A ledger of many assets, after Figure 5 of the Spice paper. `docs/ledger.md` says what is proven
//! and what stays visible.

mod story;

use sumac_circuits::prelude::*;

/// Who created each asset, and so may issue it.
///
/// The supply has a table of its own so that every record of the program is two hash blocks.
pub const ISSUERS: Table<Code, Address> = Table::new(1).named("issuers");
/// How much of each asset exists.
pub const SUPPLIES: Table<Code, u128> = Table::sparse(2).named("supplies");
/// What each holder has of each asset.
pub const BALANCES: Table<(Code, Address), u128> = Table::sparse(3).named("balances");

/// Why the ledger rejects a request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Reason)]
#[non_exhaustive]
pub enum Refusal {
    /// An asset with this code exists already.
    AssetExists,
    /// Nobody has created this asset.
    UnknownAsset,
    /// Only an asset's creator issues it.
    NotIssuer,
    /// The asset's supply would pass 2¹²⁸ − 1.
    SupplyOverflow,
    /// The caller holds less than the amount. Of an unknown asset, everybody holds nothing.
    InsufficientFunds,
}

/// Creates an asset, with the caller as its issuer.
#[method]
pub fn create(cx: &Cx, asset: Var<Code>) {
    cx.insert(ISSUERS, asset, cx.caller(), Refusal::AssetExists);
}

/// Gives a holder new units of an asset that the caller created.
#[method]
pub fn issue(cx: &Cx, asset: Var<Code>, to: Var<Address>, amount: Var<u128>) {
    let issuer = cx.get_or(ISSUERS, asset, Refusal::UnknownAsset);
    cx.require(issuer.equals(cx.caller()), Refusal::NotIssuer);
    // Balances add up to the supply, so none of them can overflow either.
    cx.update(SUPPLIES, asset, |supply| {
        supply.add_or(amount, Refusal::SupplyOverflow)
    });
    cx.update(BALANCES, (asset, to), |balance| balance + amount);
    cx.notify(to);
}

/// Moves units from the caller to another holder.
#[method]
pub fn transfer(cx: &Cx, asset: Var<Code>, to: Var<Address>, amount: Var<u128>) {
    take(cx, asset, amount);
    cx.update(BALANCES, (asset, to), |balance| balance + amount);
    cx.notify(to);
}

/// Destroys units that the caller holds.
#[method]
pub fn retire(cx: &Cx, asset: Var<Code>, amount: Var<u128>) {
    take(cx, asset, amount);
    cx.update(SUPPLIES, asset, |supply| supply - amount);
}

/// Tells the caller, and nobody else, what it holds.
#[method(query)]
pub fn balance(cx: &Cx, asset: Var<Code>) -> Var<u128> {
    cx.get(BALANCES, (asset, cx.caller()))
}

/// Publishes an asset's code and its total supply.
#[method]
pub fn supply(cx: &Cx, asset: Var<Code>) -> Var<u128> {
    cx.require(cx.exists(ISSUERS, asset), Refusal::UnknownAsset);
    let supply = cx.get(SUPPLIES, asset);
    cx.publish("asset", asset);
    cx.publish("supply", supply);
    supply
}

fn take(cx: &Cx, asset: Var<Code>, amount: Var<u128>) {
    cx.update(BALANCES, (asset, cx.caller()), |held| {
        held.sub_or(amount, Refusal::InsufficientFunds)
    });
}

/// The program `ledger`.
pub fn program() -> Program {
    Program::new("ledger")
        .method::<create>()
        .method::<issue>()
        .method::<transfer>()
        .method::<retire>()
        .method::<balance>()
        .method::<supply>()
        .demo(story::tell)
}
