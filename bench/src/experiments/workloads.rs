//! Made-up accounts, state and requests. They are the same in every run.

use anyhow::Result;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_apps::{kv, ledger};
use sumac_circuits::{Address, Code};
use sumac_client::SigningKey;
use sumac_primitives::Fr;

use crate::harness::{Node, Order, Service, ServiceOptions, Task};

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
            rng: seeded(),
        })
    }

    /// Transfers between two different holders, drawn uniformly.
    pub(super) fn transfers(&mut self, count: usize) -> Vec<Task> {
        let transfer = |_| {
            let from = self.rng.gen_range(0..HOLDERS);
            let to = address((from + self.rng.gen_range(1..HOLDERS)) % HOLDERS);
            Task::new(
                &account(from),
                ledger::transfer(code(0), to, self.rng.gen_range(1..1000)),
            )
        };
        (0..count).map(transfer).collect()
    }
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
