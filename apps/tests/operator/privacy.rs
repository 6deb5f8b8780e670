//! An onlooker who has the trace, knows every caller and all of the state before, and guesses.
//!
//! Each search is also run with the secret that the onlooker lacks, and must then succeed. So it
//! fails for want of that secret, and not because it recomputes the wrong thing.

use std::collections::HashSet;

use hmac::{Hmac, Mac};
use sha2::Sha512;
use sumac_primitives::groth16::{BlindedDigest, Boundary, DigestBlinding, MapperJob};
use sumac_primitives::{Backend, Blinding, Fr, Key, Record, Response, Schema, Seq, Suite, Value};
use sumac_trace::internal::groth16::Batch;
use sumac_trace::internal::{Entry, Executed};

use crate::local::{FAR, Local, Variant, address, code};
use crate::under;

const AMOUNTS: std::ops::Range<u64> = 0..1 << 10;
const ISSUED: u64 = 1000;
const PAID: u64 = 617;
/// The place of the transfer of [`PAID`], which is alone in its epoch. An overdraft follows twice.
const TRANSFER: u64 = 3;

under!(mimc, poseidon: async guessing_finds_neither_an_amount_nor_a_rejection_and_equal_requests_share_nothing);

async fn guessing_finds_neither_an_amount_nor_a_rejection_and_equal_requests_share_nothing(
    variant: Variant,
) {
    let local = Local::ledger(variant);
    local.prover().allow_all();
    let service = local.start().await;
    let mut blindings = Vec::new();
    for (method, args, ends_epoch) in [
        ("create", vec![code("USD")], false),
        ("issue", vec![code("USD"), address(1), ISSUED.into()], true),
        ("transfer", transfer(PAID), true),
        ("transfer", transfer(PAID), false),
        ("transfer", transfer(PAID), true),
    ] {
        let request = local.sign(1, method, &args, FAR);
        blindings.push(Blinding::from_bytes(&request.blinding).unwrap());
        let reply = service.submit(request).await.unwrap();
        assert_eq!(reply.status != 0, reply.seq > TRANSFER);
        service.proven(reply.seq).await.unwrap();
        if ends_epoch {
            service.audit().await.unwrap();
        }
    }
    assert_eq!(local.verify().audited, 5);
    let onlooker = Onlooker {
        schema: local.version.keys.release().schema(),
        suite: variant.suite,
        entries: local.entries(),
    };

    for (seq, response) in [
        (TRANSFER, Response::Accepted(vec![])),
        (TRANSFER + 1, onlooker.overdraft()),
    ] {
        let true_r = [blindings[seq as usize - 1]];
        assert_eq!(onlooker.amounts_in_commitment(seq, &true_r), [PAID]);
        assert_eq!(onlooker.responses(seq, &true_r), [response]);
        assert!(
            onlooker
                .amounts_in_commitment(seq, &onlooker.public_blindings(seq))
                .is_empty()
        );
        let small: Vec<_> = AMOUNTS.map(|guess| Fr::from(guess).into()).collect();
        assert!(
            onlooker
                .responses(seq, &[small, onlooker.public_blindings(seq)].concat())
                .is_empty()
        );
    }
    assert_eq!(
        onlooker.amounts_in_digest(&[true_mask(&local, &onlooker)]),
        [PAID]
    );
    assert!(
        onlooker
            .amounts_in_digest(&onlooker.public_masks())
            .is_empty()
    );

    assert_eq!(
        onlooker.request(TRANSFER).outputs,
        onlooker.request(TRANSFER + 1).outputs
    );
    let published = onlooker.commitments_and_digests();
    assert_eq!(
        HashSet::<&[u8; 32]>::from_iter(&published).len(),
        published.len()
    );
}

fn transfer(amount: u64) -> Vec<Fr> {
    vec![code("USD"), address(2), amount.into()]
}

struct Onlooker<'a> {
    schema: &'a Schema,
    suite: Suite,
    entries: Vec<Entry>,
}

impl Onlooker<'_> {
    fn request(&self, seq: u64) -> &Executed {
        let found = self.entries.iter().find_map(|entry| match entry {
            Entry::Request(request) if request.seq.get() == seq => Some(request),
            _ => None,
        });
        found.unwrap()
    }

    fn overdraft(&self) -> Response {
        let reasons = &self.schema.method_named("transfer").unwrap().1.reasons;
        Response::Rejected(
            reasons
                .iter()
                .position(|name| name == "InsufficientFunds")
                .unwrap() as u8,
        )
    }

    /// What a careless client might have used for `r`.
    fn public_blindings(&self, seq: u64) -> Vec<Blinding> {
        let Executed {
            request, response, ..
        } = self.request(seq);
        let guesses: [Fr; 4] = [
            0.into(),
            seq.into(),
            request.commitment().into(),
            (*response).into(),
        ];
        guesses.map(Blinding::from).into()
    }

    fn amounts_in_commitment(&self, seq: u64, blindings: &[Blinding]) -> Vec<u64> {
        let (_, method) = self.schema.method_named("transfer").unwrap();
        let (commitment, mut args) = (self.request(seq).request.commitment(), transfer(0));
        let fits = |amount: &u64| {
            args[2] = (*amount).into();
            // The paper's commitment, x + t, gives t away to a guess of x.
            let implied = Blinding::from(Fr::from(commitment) - args[2]);
            let mut tried = blindings.iter().chain([&implied]);
            tried.any(|r| {
                method.commit_request(Backend::Groth16, self.suite, *r, &args) == Ok(commitment)
            })
        };
        AMOUNTS.filter(fits).collect()
    }

    fn responses(&self, seq: u64, blindings: &[Blinding]) -> Vec<Response> {
        let (_, method) = self.schema.method_named("transfer").unwrap();
        let commitment = Ok(self.request(seq).response);
        let fits = |response: &Response| {
            blindings.iter().any(|r| {
                method.commit_response(Backend::Groth16, self.suite, *r, &[0; 32], response)
                    == commitment
            })
        };
        [Response::Accepted(vec![]), self.overdraft()]
            .into_iter()
            .filter(fits)
            .collect()
    }

    /// The key and the value of a balance. A zero balance is absent.
    fn balance(&self, holder: Fr, amount: u64) -> (Key, Option<Value>) {
        let (layout, table) = (&self.schema.layout, self.schema.tables.last().unwrap());
        let key = layout.key(table.tag, &table.key.widths(), &[code("USD"), holder]);
        (
            key,
            (amount > 0).then(|| layout.value(&table.value.widths(), &[amount.into()])),
        )
    }

    /// The amounts for which the transfer's digest, under one of `masks`, is the published one.
    /// Those above [`ISSUED`] stand for a rejection, which moves nothing.
    fn amounts_in_digest(&self, masks: &[BlindedDigest]) -> Vec<u64> {
        let mut batches = self.entries.iter().filter_map(|entry| match entry {
            Entry::Batch(Batch { digest, .. }) => Some(*digest),
            _ => None,
        });
        let published = batches.nth(TRANSFER as usize - 1).unwrap();
        let record = |holder, amount, seq| {
            let ((key, value), seq) = (self.balance(holder, amount), Seq::new(seq).unwrap());
            let (blinding, unblinded) = Default::default();
            let mapper = MapperJob {
                lo: Boundary {
                    key: Key::ZERO,
                    blinding,
                },
                records: vec![Record { key, value, seq }],
                hi_blinding: blinding,
                kept_blinding: unblinded,
                dropped_blinding: unblinded,
            };
            let statement = mapper.statement(&self.schema.layout, self.suite);
            statement.kept + statement.dropped
        };
        let (payer, payee) = (address(1), address(2));
        let read = record(payer, ISSUED, TRANSFER - 1);
        let fits = |amount: &u64| {
            let written = match ISSUED.checked_sub(*amount) {
                Some(left) => record(payer, left, TRANSFER) + record(payee, *amount, TRANSFER),
                None => record(payer, ISSUED, TRANSFER),
            };
            masks.contains(&(published - (written - read)))
        };
        AMOUNTS.filter(fits).collect()
    }

    /// No mask at all, and each that a close reveals, with either sign.
    fn public_masks(&self) -> Vec<BlindedDigest> {
        let none = BlindedDigest::default();
        let revealed = self.entries.iter().filter_map(|entry| match entry {
            Entry::Close(close) => Some(
                DigestBlinding::from_bytes(&close.blinding.0)
                    .unwrap()
                    .times_generator(),
            ),
            _ => None,
        });
        revealed
            .flat_map(|mask| [mask, none - mask])
            .chain([none])
            .collect()
    }

    /// A mapper's `lo` is left out, since it is the `hi` before it.
    fn commitments_and_digests(&self) -> Vec<[u8; 32]> {
        let of_entry = |entry: &Entry| match entry {
            Entry::Request(ran) => {
                vec![ran.request.commitment().to_bytes(), ran.response.to_bytes()]
            }
            Entry::Batch(batch) => vec![batch.digest.to_bytes()],
            Entry::Mapper(mapper) => {
                let statement = mapper.statement;
                vec![
                    statement.hi.to_bytes(),
                    statement.kept.to_bytes(),
                    statement.dropped.to_bytes(),
                ]
            }
            _ => Vec::new(),
        };
        self.entries.iter().flat_map(of_entry).collect()
    }
}

/// The transfer's mask, from the operator's secret. This also pins the PRF: a service that was
/// stopped in the middle of an epoch could not close it under another.
fn true_mask(local: &Local, onlooker: &Onlooker) -> BlindedDigest {
    const EPOCH: u64 = 2;
    let record = |holder, amount, seq: u64| {
        let (key, value) = onlooker.balance(address(holder), amount);
        let value = value.unwrap().to_bytes();
        [
            &key.to_bytes()[..],
            &seq.to_be_bytes(),
            &(value.len() as u32).to_be_bytes(),
            &value,
        ]
        .concat()
    };
    let message: [&[u8]; 10] = [
        b"sumac/v1/blinding\0",
        &local.id.to_bytes(),
        &EPOCH.to_be_bytes(),
        &[1],
        &TRANSFER.to_be_bytes(),
        &[1],
        &record(1, ISSUED, TRANSFER - 1),
        &record(1, ISSUED - PAID, TRANSFER),
        &[0],
        &record(2, PAID, TRANSFER),
    ];
    let output = Hmac::<Sha512>::new_from_slice(&local.blinding_secret())
        .unwrap()
        .chain_update(message.concat());
    DigestBlinding::from_uniform_bytes(&output.finalize().into_bytes().into()).times_generator()
}
