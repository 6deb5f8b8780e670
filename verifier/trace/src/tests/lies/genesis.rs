use ark_bn254::{Bn254, G1Affine, G2Affine};
use ark_ec::AffineRepr;

use super::{Lie, Without, lie, then_audit};
use crate::internal::groth16::VerifyingKey;
use crate::tests::PLAIN;
use crate::tests::stand_in::{CALLER, Operator, Plan, genesis, key};
use crate::{Genesis, Rule, SignedRequest};

/// Starts again from `genesis`, and audits one transfer.
fn run(operator: &mut Operator, genesis: Genesis) -> u64 {
    *operator = Operator::new(genesis);
    operator.transfers(1);
    then_audit(0, operator)
}

/// Runs a release in which the key of `debit` is changed.
fn with_key(operator: &mut Operator, change: fn(&mut ark_groth16::VerifyingKey<Bn254>)) -> u64 {
    let plan = Plan::payments();
    let mut circuits = plan.circuits();
    let mut points = circuits[1].key.points().clone();
    change(&mut points);
    circuits[1].key = VerifyingKey::new(points).unwrap();
    run(operator, genesis(&plan.with(circuits), 1))
}

pub(super) fn lies() -> Vec<Lie> {
    vec![
        lie(
            "real requests under another genesis",
            Rule::ServiceId,
            |op| {
                let request =
                    SignedRequest::sign(&key(CALLER), op.service(), "transfer", op.commitment(), 9);
                *op = Operator::new(genesis(&PLAIN, 2));
                let mut executed = op.draft("transfer", &[]);
                executed.request = request;
                op.admit(&executed);
                then_audit(0, op)
            },
        ),
        lie(
            "other parameters under the pinned header",
            Rule::GenesisBody,
            |op| {
                let mut forged = genesis(&PLAIN, 2);
                forged.header = genesis(&PLAIN, 1).header;
                run(op, Genesis::from_bytes(&forged.to_bytes()).unwrap())
            },
        ),
        lie(
            "a parameter too wide for its type",
            Rule::Parameters,
            |op| run(op, genesis(&PLAIN, 256)),
        ),
        lie("markup for a name", Rule::Schema, |op| {
            let mut plan = Plan::plain();
            plan.schema.name = "<script>".into();
            run(op, genesis(&plan.release(), 1))
        }),
        lie("a method with no circuit", Rule::Circuits, |op| {
            run(
                op,
                genesis(&Plan::payments().with(PLAIN.circuits().to_vec()), 1),
            )
        }),
        lie("no mapper circuit", Rule::Circuits, |op| {
            *op = Operator::new(genesis(
                &Plan::plain().with(PLAIN.circuits()[..1].to_vec()),
                1,
            ));
            0
        })
        .or_else(Without::Unaudited),
    ]
}

pub(super) fn key_lies() -> Vec<Lie> {
    vec![
        lie("a key that leaves out an input", Rule::KeyInputs, |op| {
            with_key(op, |key| key.gamma_abc_g1.truncate(3))
        }),
        lie("γ = δ", Rule::SoundKey, |op| {
            with_key(op, |key| key.gamma_g2 = key.delta_g2)
        }),
        lie("β = −γ", Rule::SoundKey, |op| {
            with_key(op, |key| key.gamma_g2 = -key.beta_g2)
        }),
        lie("γ = 0", Rule::SoundKey, |op| {
            with_key(op, |key| key.gamma_g2 = G2Affine::zero())
        }),
        lie("δ = 1", Rule::SoundKey, |op| {
            with_key(op, |key| {
                std::mem::swap(&mut key.gamma_g2, &mut key.delta_g2)
            })
        }),
        lie("α = 0", Rule::SoundKey, |op| {
            with_key(op, |key| key.alpha_g1 = G1Affine::zero())
        }),
        lie("an input that binds nothing", Rule::SoundKey, |op| {
            with_key(op, |key| key.gamma_abc_g1[2] = G1Affine::zero())
        }),
        lie("two inputs that trade off", Rule::SoundKey, |op| {
            with_key(op, |key| key.gamma_abc_g1[2] = -key.gamma_abc_g1[3])
        }),
    ]
}
