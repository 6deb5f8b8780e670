//! The ledger.

use std::collections::BTreeMap;

use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_apps::ledger::*;
use sumac_circuits::{Call, prelude::*};

use crate::{BACKENDS, PEOPLE, SETTINGS};

const USD: Code = Code::new("USD");
const EUR: Code = Code::new("EUR");

#[derive(Default)]
struct Model {
    issuers: BTreeMap<Code, Address>,
    balances: BTreeMap<(Code, Address), u128>,
}

impl Model {
    fn supply(&self, asset: Code) -> u128 {
        self.balances
            .iter()
            .filter(|(key, _)| key.0 == asset)
            .map(|(_, held)| held)
            .sum()
    }

    fn create(&mut self, caller: Address, asset: Code) -> Result<(), Refusal> {
        if self.issuers.contains_key(&asset) {
            return Err(Refusal::AssetExists);
        }
        self.issuers.insert(asset, caller);
        Ok(())
    }

    fn issue(
        &mut self,
        caller: Address,
        asset: Code,
        to: Address,
        amount: u128,
    ) -> Result<(), Refusal> {
        if *self.issuers.get(&asset).ok_or(Refusal::UnknownAsset)? != caller {
            return Err(Refusal::NotIssuer);
        }
        self.supply(asset)
            .checked_add(amount)
            .ok_or(Refusal::SupplyOverflow)?;
        self.give(asset, to, amount);
        Ok(())
    }

    fn take(&mut self, asset: Code, from: Address, amount: u128) -> Result<(), Refusal> {
        let held = self.balances.entry((asset, from)).or_default();
        *held = held.checked_sub(amount).ok_or(Refusal::InsufficientFunds)?;
        Ok(())
    }

    fn give(&mut self, asset: Code, to: Address, amount: u128) {
        *self.balances.entry((asset, to)).or_default() += amount;
    }
}

#[test]
fn random_requests_agree_with_a_plain_model() {
    for (seed, (suite, backend)) in (0..).zip(SETTINGS) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let (mut sim, mut model) = (
            Sim::try_with_backend(program(), (), suite, backend).unwrap(),
            Model::default(),
        );
        for round in 0..150 {
            let name = *PEOPLE.choose(rng).unwrap();
            let (caller, to) = (
                Sim::address(name),
                Sim::address(PEOPLE.choose(rng).unwrap()),
            );
            let asset = *[USD, USD, EUR].choose(rng).unwrap();
            let held = model.balances.get(&(asset, caller)).copied().unwrap_or(0);
            let amounts = [
                0,
                1,
                rng.gen_range(0..100),
                held / 2,
                held,
                held.saturating_add(1),
                1 << 127,
            ];
            let amount = *amounts.choose(rng).unwrap();
            let (call, expected): (Call<()>, _) = match rng.gen_range(0..10) {
                0 => (create(asset), model.create(caller, asset)),
                1..=4 => (
                    issue(asset, to, amount),
                    model.issue(caller, asset, to, amount),
                ),
                5 => (retire(asset, amount), model.take(asset, caller, amount)),
                _ => {
                    let taken = model.take(asset, caller, amount);
                    (
                        transfer(asset, to, amount),
                        taken.map(|()| model.give(asset, to, amount)),
                    )
                }
            };
            assert_eq!(
                sim.call(name, call),
                expected.map_err(Into::into),
                "round {round}"
            );
            model.balances.retain(|_, held| *held > 0);
            assert_eq!(sim.rows(BALANCES), Vec::from_iter(model.balances.clone()));
            if round % 30 == 29 {
                let known = model.issuers.contains_key(&asset);
                let expected = known
                    .then(|| model.supply(asset))
                    .ok_or(Refusal::UnknownAsset.into());
                assert_eq!(sim.call(name, supply(asset)), expected);
                assert_eq!(sim.published("supply"), Some(expected.unwrap_or(0)));
                sim.audit();
            }
        }
    }
}

#[test]
fn each_method_has_one_way_to_answer() {
    for backend in BACKENDS {
        let mut sim = Sim::with_backend(program(), (), backend);
        let [ann, bob, _] = PEOPLE.map(Sim::address);
        let calls = [
            create(USD),
            issue(USD, ann, 90),
            transfer(USD, bob, 5),
            transfer(USD, ann, 5),
            retire(USD, 85),
        ];
        for call in calls {
            sim.check_soundness("ann", &call).unwrap();
            sim.check_soundness("cat", &call).unwrap();
            sim.call("ann", call).unwrap();
        }
        for (call, answer) in [(balance(USD), 5), (supply(USD), 5)] {
            sim.check_soundness("bob", &call).unwrap();
            assert_eq!(sim.call("bob", call), Ok(answer));
        }
    }
}
