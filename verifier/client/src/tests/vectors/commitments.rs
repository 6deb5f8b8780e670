//! `commitments.json`: the packing's edges, under each backend and suite.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use sumac_primitives::{
    Backend, Blinding, Fr, Member, MethodSchema, Response, Suite, Type, bit_range, field_to_bytes,
};

use super::file::{joined, leaves, pin, response};

#[derive(Clone)]
struct Call {
    why: String,
    method: MethodSchema,
    r: Fr,
    id: [u8; 32],
    arguments: Vec<Fr>,
    response: Response,
}

impl Call {
    /// An accepted call with random values, whose request and response take so many `blocks`.
    fn new(why: &str, args: &[Type], result: Type, blocks: [usize; 2]) -> Self {
        let member = |(at, ty): (_, &Type)| Member::new(&format!("a{at}"), ty.clone());
        let members = args.iter().enumerate().map(member).collect();
        let mut method = MethodSchema::new("call", members, result);
        method.reasons = vec!["First".into(), "Second".into()];
        method.validate().unwrap();
        let mut rng = ChaCha8Rng::seed_from_u64(method.arg_widths().len() as u64);
        let mut draw = |widths: Vec<u32>| {
            Vec::from_iter(
                widths
                    .into_iter()
                    .map(|bits| bit_range(rng.r#gen(), 0, bits)),
            )
        };
        let arguments = draw(method.arg_widths());
        let response = Response::Accepted(draw(method.result.widths()));
        let packed = [
            method.pack_request(&arguments),
            method.pack_response(&response),
        ];
        assert_eq!(packed.map(|it| it.unwrap().len()), blocks, "{why}");
        Self {
            why: why.to_owned(),
            method,
            r: rng.r#gen(),
            id: rng.r#gen(),
            arguments,
            response,
        }
    }

    fn rejected(&self, reason: u8) -> Self {
        Self {
            why: format!("{}, rejected", self.why),
            response: Response::Rejected(reason),
            ..self.clone()
        }
    }

    fn entry(&self, backend: Backend, suite: Suite) -> Value {
        let (method, r) = (&self.method, Blinding::from(self.r));
        let request = method.commit_request(backend, suite, r, &self.arguments);
        let answer = method.commit_response(backend, suite, r, &self.id, &self.response);
        let asked = json!({
            "why": self.why,
            "backend": backend.to_string(),
            "suite": suite.to_string(),
            "method": method,
            "blinding": hex::encode(field_to_bytes(self.r)),
            "request_id": hex::encode(self.id),
            "arguments": leaves(&self.arguments),
        });
        let commitments = json!({
            "request": hex::encode(request.unwrap().to_bytes()),
            "response": hex::encode(answer.unwrap().to_bytes()),
        });
        joined([asked, response(&self.response), commitments])
    }
}

fn unit() -> Type {
    Type::Struct(Vec::new())
}

/// Elements that take `blocks` together with the block of the tag.
fn fields(blocks: usize) -> Type {
    Type::Array(Type::Field.into(), blocks - 1)
}

fn short() -> Call {
    let args = [Type::Address, Type::Int(64), Type::Bytes(32)];
    Call::new("a short call", &args, Type::Uint(64), [2, 1])
}

fn calls() -> Vec<Call> {
    let pair = |bits| {
        let members = [("a", 128), ("b", bits)];
        Type::Struct(
            members
                .map(|(name, bits)| Member::new(name, Type::Uint(bits)))
                .into(),
        )
    };
    let mut zero = Call::new("nothing, under the blinding 0", &[], unit(), [1, 1]);
    zero.r = 0.into();
    let mut largest = Call::new("the largest elements", &[Type::Field], unit(), [2, 1]);
    (largest.r, largest.arguments) = (-Fr::from(1), vec![-Fr::from(1)]);
    let around = [Type::Bool, Type::Blinding, Type::Bool];
    let long = Call::new("a long call", &[fields(13)], fields(25), [13, 25]);
    vec![
        short(),
        short().rejected(0),
        zero,
        largest,
        Call::new("253 bits fill a block", &[pair(124)], pair(116), [1, 1]),
        Call::new("254 bits do not", &[pair(125)], pair(117), [2, 2]),
        Call::new("an element has its own block", &around, Type::Field, [3, 2]),
        long.rejected(1),
        long,
    ]
}

#[test]
fn the_shared_commitments_are_what_the_code_computes() {
    let mut cases = Vec::new();
    for (backend, suite) in [
        (Backend::Groth16, Suite::Mimc),
        (Backend::Groth16, Suite::Poseidon),
        (Backend::Spartan, Suite::Mimc),
    ] {
        cases.extend(calls().iter().map(|call| call.entry(backend, suite)));
    }
    cases.push(short().entry(Backend::Spartan, Suite::Poseidon));
    for blocks in [[4, 5], [6, 7], [8, 9], [10, 11], [12, 23]] {
        let [args, result] = blocks.map(fields);
        let call = Call::new("Poseidon's other widths", &[args], result, blocks);
        cases.push(call.entry(Backend::Groth16, Suite::Poseidon));
    }
    pin("commitments.json", &json!({"cases": cases}));
}
