//! Aardvark's workload: a program that only puts and deletes, on uniformly random keys.

use anyhow::{Result, ensure};
use ark_ff::{BigInteger, PrimeField};
use rand::Rng;
use rand::seq::SliceRandom;
use sumac_dictionary::{
    Ask, Bundle, Call, Declared, Effects, Key, MAX_BLOCK_KEYS, MAX_KEYS, StateMachine,
};
use sumac_primitives::{Fr, Response};
use sumac_trace::SigningKey;

use super::site::{Chain, Request, Site};

const PUT: u8 = 0;
const DELETE: u8 = 1;

/// Its arguments are a value of 8 bytes, and then the keys that get that value, or go.
pub(super) struct Writer;

impl StateMachine for Writer {
    fn run(
        &self,
        call: Call<'_>,
        _: &mut dyn FnMut(&Key) -> Option<Vec<u8>>,
    ) -> Result<Effects, String> {
        let (value, keys) = call.args.split_first().ok_or("there is no value")?;
        let value = value.into_bigint().0[0].to_be_bytes();
        let write = |key: &Fr| {
            let key = key.into_bigint().to_bytes_be().try_into();
            let key = key.expect("a scalar has 32 bytes");
            (key, (call.method == PUT).then(|| value.into()))
        };
        Ok(Effects {
            response: Response::Accepted(Vec::new()),
            outputs: Vec::new(),
            writes: keys.iter().map(write).collect(),
        })
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Operation {
    Modify,
    Insert,
    Delete,
}

impl Operation {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Modify => "modify",
            Self::Insert => "insert",
            Self::Delete => "delete",
        }
    }

    /// Makes so many `blocks` of it, on distinct keys. Each has a transaction of every caller.
    pub(super) fn chain(
        self,
        site: &mut Site<'_>,
        blocks: usize,
        callers: &[SigningKey],
    ) -> Result<Chain> {
        let (count, before) = (blocks * callers.len(), site.validator.keys());
        let keys = match self {
            Self::Insert => new_keys(count, &mut site.rng),
            _ => site
                .mirror
                .keys()
                .partial_shuffle(&mut site.rng, count)
                .0
                .into(),
        };
        let mut list = |keys: &[Key]| {
            let each = |(caller, key): (_, &Key)| self.request(caller, site.rng.r#gen(), &[*key]);
            callers.iter().zip(keys).map(each).collect()
        };
        let lists = keys.chunks(callers.len()).map(&mut list).collect();
        let chain = site.extend(lists)?;
        let after = match self {
            Self::Modify => before,
            Self::Insert => before + count as u64,
            Self::Delete => before - count as u64,
        };
        ensure!(
            site.validator.keys() == after,
            "the dictionary lacks keys, or has too many"
        );
        ensure!(
            self != Self::Delete || chain.removed > 0,
            "the deletions have removed no bucket"
        );
        Ok(chain)
    }

    fn request<'a>(self, caller: &'a SigningKey, value: u64, keys: &[Key]) -> Request<'a> {
        let is_deletable = self == Self::Delete;
        let args = keys.iter().map(|key| Fr::from_be_bytes_mod_order(key));
        Request {
            caller,
            method: if is_deletable { DELETE } else { PUT },
            args: [value.into()].into_iter().chain(args).collect(),
            keys: keys
                .iter()
                .map(|&key| Declared { key, is_deletable })
                .collect(),
        }
    }
}

/// An archive's keys start with a zero byte.
fn new_keys(count: usize, rng: &mut impl Rng) -> Vec<Key> {
    let key = |_| {
        let mut key = Key::default();
        rng.fill(&mut key[1..]);
        key
    };
    (0..count).map(key).collect()
}

/// Fills an empty dictionary. Each block's keys lie above all earlier ones, so one context covers them.
pub(super) fn load(site: &mut Site<'_>, count: usize, caller: &SigningKey) -> Result<()> {
    let mut keys = new_keys(count, &mut site.rng);
    keys.sort_unstable();
    for stripe in keys.chunks_mut(MAX_BLOCK_KEYS) {
        let context = site.mirror.context(Ask::covering(stripe[0]))?;
        stripe.shuffle(&mut site.rng);
        let requests = stripe.chunks_mut(MAX_KEYS).map(|keys| {
            keys.sort_unstable();
            Operation::Insert.request(caller, site.rng.r#gen(), keys)
        });
        let requests = requests.collect();
        let bundles = site.sign(requests, 0).into_iter();
        let bundles = bundles.map(|it| Bundle::new(it, |_| anyhow::Ok(context.clone())));
        site.add(bundles.collect::<Result<_>>()?)?;
    }
    ensure!(
        site.validator.keys() == count as u64,
        "the dictionary lacks keys"
    );
    Ok(site.archive.prune()?)
}
