//! The payment network.

use std::collections::{BTreeMap, BTreeSet};

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_apps::payments::*;
use sumac_circuits::{Backend, prelude::*};

use crate::{BACKENDS, SETTINGS};

const CODES: [Code; 2] = [Code::new("NORTH"), Code::new("SOUTH")];
const NAMES: [&str; 3] = ["bank", "ann", "bob"];

fn bank(code: Code, suite: Suite, backend: Backend) -> Sim {
    let params = Params {
        network: Code::new("NET"),
        code,
        bank: Sim::address("bank"),
    };
    Sim::try_with_backend(program(), params, suite, backend).unwrap()
}

#[derive(Default)]
struct Model {
    accounts: BTreeMap<(usize, Address), u128>,
    /// Each payment's paying bank, account, amount and advice.
    sent: Vec<(usize, Address, u64, Advice)>,
    credited: BTreeSet<usize>,
    outstanding: u128,
}

impl Model {
    fn take(&mut self, at: usize, name: &str, amount: u64) -> Result<(), Refusal> {
        let held = self.accounts.entry((at, Sim::address(name))).or_default();
        *held = held
            .checked_sub(amount.into())
            .ok_or(Refusal::InsufficientFunds)?;
        Ok(())
    }

    fn give(&mut self, at: usize, to: Address, amount: u64) {
        *self.accounts.entry((at, to)).or_default() += u128::from(amount);
    }

    fn in_flight(&self) -> u128 {
        let open = self
            .sent
            .iter()
            .enumerate()
            .filter(|(i, _)| !self.credited.contains(i));
        open.map(|(_, payment)| u128::from(payment.2)).sum()
    }
}

fn random_request(rng: &mut ChaCha8Rng, banks: &mut [Sim; 2], model: &mut Model) {
    let (at, name) = (
        rng.gen_range(0..2),
        *["bank", "bank", "ann", "bob"].choose(rng).unwrap(),
    );
    let to = Sim::address(NAMES.choose(rng).unwrap());
    let amount = *[0, 7, 40, 300, u64::MAX].choose(rng).unwrap();
    let allowed = if name == "bank" {
        Ok(())
    } else {
        Err(Refusal::NotTheBank)
    };
    let (answer, expected) = match rng.gen_range(0..10) {
        0 | 1 => {
            let answer = banks[at].call(name, issue(amount));
            model.outstanding += u128::from(banks[at].published::<u64>("issued").unwrap());
            (
                answer,
                allowed.map(|()| model.give(at, Sim::address(name), amount)),
            )
        }
        2 => {
            let answer = banks[at].call(name, retire(amount));
            model.outstanding -= u128::from(banks[at].published::<u64>("retired").unwrap());
            (answer, allowed.and_then(|()| model.take(at, name, amount)))
        }
        3 | 4 => {
            let expected = model
                .take(at, name, amount)
                .map(|()| model.give(at, to, amount));
            (banks[at].call(name, transfer(to, amount)), expected)
        }
        5 | 6 => {
            let answer = banks[at].call(
                name,
                debit(CODES[1 - at], to, amount, Blinding::from_rng(rng)),
            );
            let tag = answer.as_ref().map(|advice| advice.tag).unwrap_or_default();
            assert_eq!(banks[at].published("sent"), Some(tag));
            (
                answer.map(|advice| model.sent.push((at, to, amount, advice))),
                model.take(at, name, amount),
            )
        }
        _ if model.sent.is_empty() => return,
        _ => {
            let i = rng.gen_range(0..model.sent.len());
            let (from, to, amount, advice) = model.sent[i];
            let expected = allowed.and_then(|()| match at == from {
                true => Err(Refusal::WrongTag),
                false => model
                    .credited
                    .insert(i)
                    .then(|| model.give(at, to, amount))
                    .ok_or(Refusal::AlreadyCredited),
            });
            let answer = banks[at].call(name, credit(CODES[from], to, amount, advice));
            assert_eq!(
                banks[at].published("received"),
                Some(expected.map(|()| advice.tag).unwrap_or_default())
            );
            (answer, expected)
        }
    };
    assert_eq!(answer, expected.map_err(Into::into));
}

#[test]
fn random_requests_agree_with_a_plain_model_and_conserve_money() {
    for (seed, (suite, backend)) in (0..).zip(SETTINGS) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (mut banks, mut model) = (
            CODES.map(|code| bank(code, suite, backend)),
            Model::default(),
        );
        for _ in 0..150 {
            random_request(rng, &mut banks, &mut model);
            model.accounts.retain(|_, held| *held > 0);
            let rows = |at: usize| {
                banks[at]
                    .rows(ACCOUNTS)
                    .into_iter()
                    .map(move |(who, held)| ((at, who), held))
            };
            let accounts: BTreeMap<_, _> = (0..2).flat_map(rows).collect();
            assert_eq!(accounts, model.accounts);
            assert_eq!(
                accounts.values().sum::<u128>() + model.in_flight(),
                model.outstanding
            );
        }
        assert!(model.credited.len() >= 3);
        banks.iter_mut().for_each(Sim::audit);
    }
}

#[test]
fn each_method_has_one_way_to_answer() {
    for backend in BACKENDS {
        let [mut north, mut south] = CODES.map(|code| bank(code, Suite::Poseidon, backend));
        let (bob, r) = (
            Sim::address("bob"),
            Blinding::from_rng(&mut ChaCha8Rng::seed_from_u64(0)),
        );
        for call in [issue(100), retire(10), transfer(bob, 30)] {
            north.check_soundness("bank", &call).unwrap();
            north.call("bank", call).unwrap();
        }
        assert_eq!(
            north.call("bob", debit(CODES[0], bob, 5, r)),
            Err(Refusal::SameBank.into())
        );
        north
            .check_soundness("bob", &debit(CODES[1], bob, 5, r))
            .unwrap();
        let advice = north.call("bob", debit(CODES[1], bob, 5, r)).unwrap();
        south
            .check_soundness("bank", &credit(CODES[0], bob, 5, advice))
            .unwrap();
        south
            .call("bank", credit(CODES[0], bob, 5, advice))
            .unwrap();
        south.check_soundness("bob", &balance()).unwrap();
        assert_eq!(south.call("bob", balance()), Ok(5));
    }
}
