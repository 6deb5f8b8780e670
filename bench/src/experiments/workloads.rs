//! Made-up accounts, state and requests. They are the same in every run.

use anyhow::{Context, Result};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_apps::{kv, ledger};
use sumac_circuits::{Address, Code, Data};
use sumac_client::SigningKey;
use sumac_primitives::{Fr, Type};

use crate::harness::{Node, Order, Service, ServiceOptions, Task};
use crate::measure::Spent;

pub(super) const HOLDERS: usize = 8;
/// More than any run spends.
pub(super) const FORTUNE: u64 = 1 << 40;

pub(super) fn seeded() -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(0)
}

pub(super) fn account(number: usize) -> SigningKey {
    SigningKey::generate(&mut ChaCha8Rng::seed_from_u64(number as u64))
}

pub(super) fn address(number: usize) -> Address {
    account(number).public_key().address()
}

/// A code for each number below a million.
pub(super) fn code(number: usize) -> Code {
    number
        .to_string()
        .parse()
        .expect("up to six digits are a code")
}

/// The key-value store, with a value at each key below `keys`, and one proven request.
pub(super) fn preloaded_store<'a>(node: &'a Node, keys: u64) -> Result<Service<'a>> {
    let schema = node.keys.keys.machine().schema();
    let (layout, tag, mut rng) = (schema.layout, schema.tables[0].tag, seeded());
    let records = (0..keys).map(move |key| {
        let value = layout.value(&[u64::BITS], &[Fr::from(rng.r#gen::<u64>())]);
        (layout.key(tag, &[u64::BITS], &[key.into()]), value)
    });
    let service = Service::start(
        node,
        ServiceOptions::new(()).preload(records).full_batches(),
    )?;
    // Preloaded records count as written at seq 1, so that request must touch none of them.
    service.prove(&[Task::new(&account(0), kv::get(keys))], Order::Any)?;
    Ok(service)
}

/// A ledger whose holders are rich enough for any run.
pub(super) struct Ledger<'a> {
    pub(super) service: Service<'a>,
    holders: usize,
    rng: ChaCha8Rng,
}

impl<'a> Ledger<'a> {
    /// On a new service that waits for full batches.
    pub(super) fn open(node: &'a Node) -> Result<Self> {
        Self::on(Service::start(
            node,
            ServiceOptions::new(()).full_batches(),
        )?)
    }

    pub(super) fn on(service: Service<'a>) -> Result<Self> {
        service.prove(&ledger_opening(), Order::AsGiven)?;
        Ok(Self {
            service,
            holders: HOLDERS,
            rng: seeded(),
        })
    }

    /// With so many `records` besides: balances of another asset, which no request wrote.
    pub(super) fn preloaded(node: &'a Node, records: u64) -> Result<Self> {
        let schema = node.keys.keys.machine().schema();
        let balances = schema.tables.last().context("the ledger has no tables")?;
        let (layout, tag) = (schema.layout, balances.tag);
        let widths = [&balances.key, &balances.value].map(Type::widths);
        let mut asset = Vec::new();
        code(1).write(&mut asset);
        // Addresses are hashes, so these are spread over all 160 bits.
        let stride = Fr::from(u128::MAX / u128::from(records) - 1) * Fr::from(u32::MAX);
        let records = (1..=records).map(move |number| {
            let key = layout.key(tag, &widths[0], &[asset[0], stride * Fr::from(number)]);
            (key, layout.value(&widths[1], &[FORTUNE.into()]))
        });
        let options = ServiceOptions::new(()).preload(records);
        Self::on(Service::start(node, options.full_batches())?)
    }

    /// Issues a fortune to new holders until there are `holders`. Gives what each request took.
    pub(super) fn grow(&mut self, holders: usize) -> Result<Spent> {
        /// Fewer than a request's lifetime.
        const SIGNED_AT_ONCE: usize = 100_000;
        let (new, issuer) = (self.holders..holders, account(0));
        let mut total = Spent {
            wall: 0.0,
            cpu: 0.0,
        };
        for first in new.clone().step_by(SIGNED_AT_ONCE) {
            let issue =
                |to| Task::new(&issuer, ledger::issue(code(0), address(to), FORTUNE.into()));
            let tasks = Vec::from_iter((first..holders).take(SIGNED_AT_ONCE).map(issue));
            let each = self.service.prove(&tasks, Order::AsGiven)?;
            total.wall += each.wall * tasks.len() as f64;
            total.cpu += each.cpu * tasks.len() as f64;
        }
        self.holders = holders;
        Ok(total.per(new.len()))
    }

    pub(super) fn transfers(&mut self, count: usize) -> Vec<Task> {
        transfers(self.holders, count, &mut self.rng)
    }
}

/// Transfers between two different holders, drawn uniformly.
pub(super) fn transfers(holders: usize, count: usize, rng: &mut impl Rng) -> Vec<Task> {
    let transfer = |_| {
        let from = rng.gen_range(0..holders);
        let to = address((from + rng.gen_range(1..holders)) % holders);
        let call = ledger::transfer(code(0), to, rng.gen_range(1..1000));
        Task::new(&account(from), call)
    };
    (0..count).map(transfer).collect()
}

/// Account 0 creates the asset `code(0)`, and gives each holder a fortune.
pub(super) fn ledger_opening() -> Vec<Task> {
    let issue = |holder| {
        Task::new(
            &account(0),
            ledger::issue(code(0), address(holder), FORTUNE.into()),
        )
    };
    let create = Task::new(&account(0), ledger::create(code(0)));
    [create]
        .into_iter()
        .chain((0..HOLDERS).map(issue))
        .collect()
}
