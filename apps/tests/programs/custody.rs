//! The custodian against a plain model.

use std::collections::{BTreeMap, BTreeSet};

use num_bigint::BigUint;
use rand::{Rng, SeedableRng, seq::SliceRandom};
use rand_chacha::ChaCha8Rng;
use sumac_apps::custody::{Refusal::*, *};
use sumac_circuits::{Call, Rejection, prelude::*};

use crate::SETTINGS;

const PEOPLE: [&str; 5] = ["ann", "bob", "cat", "dan", "eve"];
const ASSETS: [Code; 2] = [Code::new("BTC"), Code::new("EUR")];
const DELAY: u32 = 60;

type Name = &'static str;
type Answer<T = ()> = Result<T, Rejection>;

fn require(holds: bool, reason: Refusal) -> Answer {
    holds.then_some(()).ok_or(reason.into())
}

#[derive(Clone)]
struct Pending {
    payout: (Code, u128, Destination),
    unlocks: u64,
    approvers: BTreeSet<Name>,
}

/// It keeps no total of what is owed, and forgets approvals when the board changes.
#[derive(Clone, Default)]
struct Model {
    roles: Vec<(Role, Name)>,
    board: Option<[Name; 3]>,
    terms: BTreeMap<Code, (u64, u128)>,
    credited: BTreeSet<(Bytes<32>, u32)>,
    balances: BTreeMap<(Code, Name), u128>,
    frozen: BTreeMap<Name, bool>,
    /// `None` once it is cancelled or released.
    withdrawals: BTreeMap<(Name, u32), Option<Pending>>,
}

impl Model {
    fn holder(&self, role: Role) -> Name {
        let last = self.roles.iter().rfind(|(held, _)| *held == role);
        last.map_or(PEOPLE[0], |(_, name)| name)
    }

    fn allow(&self, caller: Name, role: Role) -> Answer {
        require(self.holder(role) == caller, NotAllowed)
    }

    fn is_frozen(&self, name: Name) -> bool {
        self.frozen.get(name) == Some(&true)
    }

    fn held(&mut self, asset: Code, name: Name) -> &mut u128 {
        self.balances.entry((asset, name)).or_default()
    }

    fn owed(&self, asset: Code) -> u128 {
        let held = self
            .balances
            .iter()
            .map(|((asset, _), held)| (*asset, *held));
        let pending = self.withdrawals.values().flatten();
        let all = held.chain(pending.map(|it| (it.payout.0, it.payout.1)));
        all.filter(|(of, _)| *of == asset).map(|(_, sum)| sum).sum()
    }

    fn take(&mut self, asset: Code, caller: Name, amount: u128) -> Answer {
        require(!self.is_frozen(caller), Frozen)?;
        let held = self.held(asset, caller);
        *held = held.checked_sub(amount).ok_or(InsufficientFunds)?;
        Ok(())
    }

    fn pending(&mut self, owner: Name, id: u32) -> Answer<&mut Option<Pending>> {
        let found = self.withdrawals.get_mut(&(owner, id));
        Ok(found.filter(|it| it.is_some()).ok_or(NotPending)?)
    }
}

struct Run {
    sim: Sim,
    model: Model,
    /// Each method that was accepted, and each reason that was given.
    seen: BTreeSet<String>,
}

impl Run {
    /// Runs a call on the simulator, and `step` on the model, which a rejection leaves as it was.
    fn both<R: Data + PartialEq + std::fmt::Debug>(
        &mut self,
        caller: Name,
        call: Call<R>,
        step: impl FnOnce(&mut Model) -> Answer<R>,
    ) {
        let (method, mut next) = (call.method_name(), self.model.clone());
        let expected = step(&mut next);
        assert_eq!(self.sim.call(caller, call), expected, "{caller}: {method}");
        let outcome = expected.as_ref().map_or_else(Rejection::reason, |_| method);
        self.seen.insert(outcome.to_owned());
        if expected.is_ok() {
            self.model = next;
        }
    }

    /// Mostly whoever has the role.
    fn officer(&self, rng: &mut ChaCha8Rng, role: Role) -> Name {
        [self.model.holder(role), person(rng)][usize::from(rng.gen_ratio(1, 6))]
    }

    fn administer(&mut self, rng: &mut ChaCha8Rng) {
        let (caller, asset) = (self.officer(rng, Role::Admin), *ASSETS.choose(rng).unwrap());
        match rng.gen_range(0..5) {
            0 => {
                let role = *[Role::Admin, Role::Teller, Role::Compliance]
                    .choose(rng)
                    .unwrap();
                let to = person(rng);
                self.both(caller, appoint(role, Sim::address(to)), |model| {
                    model
                        .allow(caller, Role::Admin)
                        .map(|()| model.roles.push((role, to)))
                });
            }
            1 => {
                let members = [(); 3].map(|()| person(rng));
                self.both(caller, seat(members.map(Sim::address)), |model| {
                    model.allow(caller, Role::Admin)?;
                    require(BTreeSet::from(members).len() == 3, SameMember)?;
                    model.board = Some(members);
                    (model.withdrawals.values_mut().flatten()).for_each(|it| it.approvers.clear());
                    Ok(())
                });
            }
            2 => {
                let (caller, account) = (self.officer(rng, Role::Compliance), person(rng));
                let frozen = rng.gen_ratio(1, 3);
                self.both(caller, freeze(Sim::address(account), frozen), |model| {
                    model
                        .allow(caller, Role::Compliance)
                        .map(|()| _ = model.frozen.insert(account, frozen))
                });
            }
            _ => {
                let rate = *[0, 1, 10_u64.pow(15), u64::MAX].choose(rng).unwrap();
                let limit = *[0, 20, 1_000].choose(rng).unwrap();
                self.both(caller, list(asset, rate, limit), |model| {
                    model
                        .allow(caller, Role::Admin)
                        .map(|()| _ = model.terms.insert(asset, (rate, limit)))
                });
            }
        }
    }

    fn pay(&mut self, rng: &mut ChaCha8Rng) {
        let (asset, to, amount) = (*ASSETS.choose(rng).unwrap(), person(rng), amount(rng));
        if rng.r#gen() {
            let (caller, mut id) = (self.officer(rng, Role::Teller), [7; 32]);
            id[*[0, 31].choose(rng).unwrap()] = rng.gen_range(0..8);
            let (id, index, amount) = (Bytes(id), rng.gen_range(0..3), amount.saturating_mul(20));
            return self.both(
                caller,
                deposit(id, index, asset, Sim::address(to), amount),
                |model| {
                    model.allow(caller, Role::Teller)?;
                    require(model.terms.contains_key(&asset), UnknownAsset)?;
                    require(model.credited.insert((id, index)), AlreadyCredited)?;
                    model
                        .owed(asset)
                        .checked_add(amount)
                        .ok_or(Failure::Overflow)?;
                    *model.held(asset, to) += amount;
                    Ok(())
                },
            );
        }
        let (caller, max_fee) = (
            person(rng),
            *[None, None, Some(0), Some(1)].choose(rng).unwrap(),
        );
        self.both(
            caller,
            transfer(asset, Sim::address(to), amount, max_fee),
            |model| {
                let (rate, _) = model.terms.get(&asset).ok_or(UnknownAsset)?;
                let fee = u128::try_from((BigUint::from(amount) * rate + (WHOLE - 1)) / WHOLE);
                let fee = fee.or(Err(Failure::Overflow))?;
                require(max_fee.is_none_or(|most| fee <= most), FeeTooHigh)?;
                model.take(
                    asset,
                    caller,
                    amount.checked_add(fee).ok_or(InsufficientFunds)?,
                )?;
                *model.held(asset, to) += amount;
                Ok(fee)
            },
        );
    }

    fn withdraw(&mut self, rng: &mut ChaCha8Rng) {
        let (caller, id, now) = (person(rng), rng.gen_range(0..12), self.sim.time());
        let to = *["", "DE89370400440532013000"]
            .map(Text::new)
            .choose(rng)
            .unwrap();
        let (asset, amount) = (*ASSETS.choose(rng).unwrap(), amount(rng));
        self.both(caller, withdraw(id, asset, amount, to), |model| {
            require(model.terms.contains_key(&asset), UnknownAsset)?;
            model.take(asset, caller, amount)?;
            let (payout, unlocks, approvers) =
                ((asset, amount, to), now + u64::from(DELAY), BTreeSet::new());
            let earlier = model.withdrawals.insert(
                (caller, id),
                Some(Pending {
                    payout,
                    unlocks,
                    approvers,
                }),
            );
            require(earlier.is_none(), IdTaken).map(|()| unlocks)
        });
    }

    /// Mostly acts on the first withdrawal that is pending, so that some get far.
    fn settle(&mut self, rng: &mut ChaCha8Rng) {
        let first = self.model.withdrawals.iter().find(|(_, it)| it.is_some());
        let first = first.filter(|_| rng.gen_ratio(7, 8)).map(|(key, _)| *key);
        let ((owner, id), now) = (
            first.unwrap_or((person(rng), rng.gen_range(0..12))),
            self.sim.time(),
        );
        match rng.gen_range(0..8) {
            0 => {
                let caller = *[owner, self.officer(rng, Role::Compliance), person(rng)]
                    .choose(rng)
                    .unwrap();
                self.both(caller, cancel(Sim::address(owner), id), |model| {
                    require(
                        caller == owner || model.holder(Role::Compliance) == caller,
                        NotAllowed,
                    )?;
                    let (asset, amount, _) = model.pending(owner, id)?.take().unwrap().payout;
                    *model.held(asset, owner) += amount;
                    Ok(())
                });
            }
            1..4 => self.both(owner, release(id), |model| {
                require(!model.is_frozen(owner), Frozen)?;
                let Pending {
                    payout,
                    unlocks,
                    approvers,
                } = model.pending(owner, id)?.take().unwrap();
                require(now >= unlocks, Locked)?;
                require(
                    payout.1 <= model.terms[&payout.0].1 || approvers.len() >= 2,
                    NotApproved,
                )?;
                Ok(payout)
            }),
            _ => {
                let place = rng.gen_range(0..10) / 3;
                let member = self.model.board.and_then(|board| board.get(place).copied());
                let caller = member
                    .filter(|_| rng.gen_ratio(7, 8))
                    .unwrap_or(person(rng));
                self.both(
                    caller,
                    approve(Sim::address(owner), id, place as u8),
                    |model| {
                        (place < 3).then_some(()).ok_or(Failure::OutOfBounds)?;
                        require(member == Some(caller) && caller != owner, NotAllowed)?;
                        model
                            .pending(owner, id)?
                            .as_mut()
                            .unwrap()
                            .approvers
                            .insert(caller);
                        Ok(())
                    },
                );
            }
        }
    }

    fn look(&mut self, rng: &mut ChaCha8Rng) {
        let (caller, now) = (person(rng), self.sim.time());
        for asset in ASSETS {
            self.both(caller, balance(asset), |model| {
                let (held, frozen) = (*model.held(asset, caller), model.is_frozen(caller));
                Ok(Statement {
                    held,
                    frozen,
                    as_of: now,
                })
            });
            self.both(
                self.model.holder(Role::Admin),
                liabilities(asset),
                |model| Ok(model.owed(asset)),
            );
            assert_eq!(self.sim.published("owed"), Some(self.model.owed(asset)));
            assert_eq!(self.sim.published("as_of"), Some(now));
        }
        let held = self.model.balances.iter().filter(|(_, held)| **held > 0);
        let held = held.map(|((asset, name), held)| ((*asset, Sim::address(name)), *held));
        assert_eq!(BTreeMap::from_iter(self.sim.rows(BALANCES)), held.collect());
    }
}

fn person(rng: &mut ChaCha8Rng) -> Name {
    PEOPLE.choose(rng).unwrap()
}

fn amount(rng: &mut ChaCha8Rng) -> u128 {
    let edges = [0, 20, 21, 1 << 100, u128::MAX];
    *edges
        .get(rng.gen_range(0..15))
        .unwrap_or(&rng.gen_range(1..60))
}

fn start((suite, backend): (Suite, sumac_circuits::Backend)) -> Sim {
    let (founder, delay) = (Sim::address(PEOPLE[0]), DELAY);
    Sim::try_with_backend(program(), Params { founder, delay }, suite, backend).unwrap()
}

#[test]
fn random_requests_agree_with_the_model_and_liabilities_are_the_sum_of_what_is_owed() {
    let mut seen = BTreeSet::new();
    for (seed, setting) in (0..).zip(SETTINGS) {
        let rng = &mut ChaCha8Rng::seed_from_u64(seed);
        let mut run = Run {
            sim: start(setting),
            model: Model::default(),
            seen,
        };
        for round in 1..=360 {
            let pause = *[0, 0, 0, 1, 29, 30].choose(rng).unwrap();
            run.sim.set_time(run.sim.time() + pause);
            match rng.gen_range(0..10) {
                _ if round < 4 => run.pay(rng),
                _ if round < 20 => run.administer(rng),
                0 => run.administer(rng),
                1..4 => run.pay(rng),
                4..6 => run.withdraw(rng),
                _ => run.settle(rng),
            }
            if round % 40 == 0 {
                run.look(rng);
            }
        }
        run.sim.audit();
        seen = run.seen;
    }
    // Twelve methods, eleven reasons of its own, an overflow and a seat that is none.
    assert_eq!(seen.len(), 12 + 11 + 2, "{seen:?}");
}

#[test]
fn a_large_withdrawal_needs_its_time_and_two_members_of_the_present_board() {
    let (mut sim, asset, to) = (start(SETTINGS[2]), ASSETS[0], Text::new("BTC-USD"));
    let [ann, bob, cat, dan, eve] = PEOPLE.map(Sim::address);
    sim.call("ann", seat([bob, cat, dan])).unwrap();
    sim.call("ann", list(asset, 0, 10)).unwrap();
    sim.call("ann", deposit(Bytes([1; 32]), 0, asset, eve, 99))
        .unwrap();
    sim.call("eve", withdraw(1, asset, 10, to)).unwrap();
    assert_eq!(sim.notified(), []);
    let unlocks = sim.call("eve", withdraw(2, asset, 11, to)).unwrap();
    assert_eq!(sim.notified().len(), 3);

    sim.set_time(unlocks - 1);
    assert_eq!(sim.call("eve", release(1)), Err(Locked.into()));
    sim.set_time(unlocks);
    assert_eq!(sim.call("eve", release(1)), Ok((asset, 10, to)));
    assert_eq!(sim.notified(), [ann]);

    for _ in 0..2 {
        sim.call("bob", approve(eve, 2, 0)).unwrap();
    }
    assert_eq!(sim.call("eve", release(2)), Err(NotApproved.into()));
    // In another seat, Bob must not count twice.
    sim.call("ann", seat([cat, bob, dan])).unwrap();
    sim.call("bob", approve(eve, 2, 1)).unwrap();
    assert_eq!(sim.call("eve", release(2)), Err(NotApproved.into()));
    sim.call("dan", approve(eve, 2, 2)).unwrap();
    sim.check_soundness("eve", &release(2)).unwrap();
    assert_eq!(sim.call("eve", release(2)), Ok((asset, 11, to)));
    assert_eq!(sim.call("eve", cancel(eve, 2)), Err(NotPending.into()));
}
