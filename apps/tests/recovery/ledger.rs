//! Random requests to the ledger, and what a plain map says that they should answer.

use std::collections::HashMap;

use rand::Rng;
use sumac_apps::ledger;
use sumac_circuits::{Call, Code, Data, Fr};
use sumac_trace::SigningKey;

/// Few enough that requests conflict, and enough that an audit takes several mappers.
const HOLDERS: u8 = 16;

/// One request, by a holder's number.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Order {
    caller: u8,
    action: Action,
}

#[derive(Clone, Copy, Debug)]
enum Action {
    Create,
    Issue { to: u8, amount: u128 },
    Transfer { to: u8, amount: u128 },
    Balance,
}

fn key(holder: u8) -> SigningKey {
    SigningKey::from_seed(&[holder; 32])
}

impl Order {
    /// The first request of every service.
    pub(crate) const CREATE: Self = Self {
        caller: 0,
        action: Action::Create,
    };

    /// Small amounts often empty an account, which deletes its record.
    pub(crate) fn random(rng: &mut impl Rng) -> Self {
        let (caller, to) = (rng.gen_range(0..HOLDERS), rng.gen_range(0..HOLDERS));
        let amount = rng.gen_range(1..=3);
        let (caller, action) = match rng.gen_range(0..10) {
            0..2 => (0, Action::Issue { to, amount }),
            2..4 => (caller, Action::Balance),
            _ => (caller, Action::Transfer { to, amount }),
        };
        Self { caller, action }
    }

    pub(crate) fn caller(self) -> SigningKey {
        key(self.caller)
    }

    /// The method's name and arguments.
    pub(crate) fn call(self) -> (String, Vec<Fr>) {
        fn parts<R: Data>(call: Call<R>) -> (String, Vec<Fr>) {
            (call.method_name().to_owned(), call.args().to_vec())
        }
        let asset: Code = "USD".parse().unwrap();
        let address = |holder| key(holder).public_key().address();
        match self.action {
            Action::Create => parts(ledger::create(asset)),
            Action::Issue { to, amount } => parts(ledger::issue(asset, address(to), amount)),
            Action::Transfer { to, amount } => parts(ledger::transfer(asset, address(to), amount)),
            Action::Balance => parts(ledger::balance(asset)),
        }
    }
}

/// The ledger of one asset.
#[derive(Default)]
pub(crate) struct Model {
    is_created: bool,
    balances: HashMap<u8, u128>,
}

impl Model {
    /// The result's leaves, or `None` for a rejection.
    pub(crate) fn run(&mut self, Order { caller, action }: Order) -> Option<Vec<Fr>> {
        match action {
            Action::Create if self.is_created => return None,
            Action::Create => self.is_created = true,
            Action::Issue { .. } if !self.is_created => return None,
            Action::Issue { to, amount } => *self.balance(to) += amount,
            Action::Transfer { to, amount } => {
                *self.balance(caller) = self.balance(caller).checked_sub(amount)?;
                *self.balance(to) += amount;
            }
            Action::Balance => return Some(vec![Fr::from(*self.balance(caller))]),
        }
        Some(Vec::new())
    }

    fn balance(&mut self, holder: u8) -> &mut u128 {
        self.balances.entry(holder).or_default()
    }
}
