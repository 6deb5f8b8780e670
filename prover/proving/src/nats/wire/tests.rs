use rand::rngs::StdRng;
use rand::{Rng, SeedableRng};
use sumac_primitives::groth16::{BatchJob, Boundary, DigestBlinding, MapperJob};
use sumac_primitives::spartan::{self, Instance, Part, Point, Seed, Split, Statement};
use sumac_primitives::{
    Access, Address, Blinding, ExecutedRequest, Fr, Key, OldRecord, Record, Response, Seq, Value,
};

use super::*;

fn jobs() -> [Job; 4] {
    let fields = |n: u64| vec![Fr::from(n), -Fr::from(n)];
    let key = |n: u64| Key::from_field(n.into()).unwrap();
    let value = |n| Some(Value::from_blocks(fields(n)));
    let seq = |n| Seq::new(n).unwrap();
    let blinding = |n| Blinding::from_uniform_bytes(&[n; 64]);
    let rho = |n| DigestBlinding::from_uniform_bytes(&[n; 64]);
    let old = |value| Some(OldRecord { value, seq: seq(3) });
    let access = |(old, new)| Access {
        key: key(4),
        old,
        new,
    };
    let accesses = [
        (None, value(5)),
        (old(None), None),
        (old(value(6)), value(7)),
    ];
    let request = |response| ExecutedRequest {
        seq: seq(8),
        caller: Address::from_bytes([9; 20]),
        blinding: blinding(10),
        args: fields(11),
        hints: fields(12),
        response,
        outputs: fields(13),
        accesses: accesses.clone().map(access).into(),
    };
    let responses = [
        Response::Accepted(vec![]),
        Response::Accepted(fields(14)),
        Response::Rejected(0),
    ];
    let batch = BatchJob {
        method: 2,
        params: fields(15),
        requests: responses.map(request).into(),
        blinding: rho(16),
    };
    let record = |value| Record {
        key: key(17),
        value,
        seq: seq(18),
    };
    let mapper = MapperJob {
        lo: Boundary {
            key: key(19),
            blinding: blinding(20),
        },
        records: vec![record(None), record(value(21))],
        hi_blinding: blinding(22),
        kept_blinding: rho(23),
        dropped_blinding: rho(24),
    };
    let point = |n| Point::from_bytes([n; 32]);
    let instance = |n| Instance {
        public: fields(27),
        early: vec![point(n), point(28)],
    };
    let spartan = |part, inputs| {
        Job::spartan(spartan::Job {
            statement: Statement {
                service: [29; 32],
                release: [30; 32],
                seed: Seed([31; 32]),
                part,
                instances: vec![instance(32), instance(33)],
                total: point(34),
            },
            inputs,
            blindings: fields(35),
            total_blinding: 36.into(),
        })
    };
    let requests = spartan::Inputs::Requests {
        params: fields(37),
        requests: batch.requests.clone(),
    };
    let split = Split {
        lo: 38.into(),
        key: 39.into(),
        hi: 40.into(),
        stamps: [41, 42, 43].map(Fr::from),
        seq: 44.into(),
    };
    [
        Job::batch(5, batch, fields(25)),
        Job::mapper(9, mapper, fields(26)),
        spartan(Part::Method(3), requests),
        spartan(
            Part::Drop,
            spartan::Inputs::Splits(vec![split, Split::default()]),
        ),
    ]
}

#[test]
fn a_job_arrives_as_it_was_sent() {
    for job in jobs() {
        let bytes = encode_job(1, &job).encode_to_vec();
        assert_eq!(decode_job(&Message::decode(&*bytes).unwrap()), Ok(job));
    }
}

#[test]
fn a_probe_is_as_large_as_the_job_that_it_stands_for_and_no_larger() {
    for bytes in [100, 130, 16_390, 1 << 20] {
        assert!((bytes - 2..=bytes).contains(&encode_probe(bytes).len()));
    }
}

#[test]
fn a_job_of_a_later_version_is_refused_as_such() {
    let mut message = encode_job(1, &jobs()[0]);
    message.version = 3;
    assert_eq!(decode_job(&message), Err(WireError::Version(3)));
}

#[test]
fn only_spartan_jobs_have_the_version_that_older_workers_refuse() {
    for (job, version) in jobs().iter().zip([1, 1, 2, 2]) {
        let mut message = encode_job(1, job);
        assert_eq!(message.version, version);
        message.version = 3 - version;
        assert_eq!(decode_job(&message), Err(WireError::Malformed));
    }
}

#[test]
fn a_damaged_proof_is_refused_or_decodes_to_what_its_bytes_say() {
    let mut rng = StdRng::seed_from_u64(7);
    let [groth16, _, spartan, _] = jobs();
    let proof = Proof::Spartan(trace::spartan::Proof {
        late: vec![Point::from_bytes([1; 32])],
        points: vec![Point::IDENTITY; 2],
        scalars: vec![2.into(), 3.into()],
    });
    let honest = encode_proof(&proof);
    assert_eq!(decode_proof(&spartan, &honest), Some(proof));
    assert_eq!(decode_proof(&groth16, &honest), None);
    for _ in 0..1000 {
        let mut bytes = honest.clone();
        bytes[rng.gen_range(0..honest.len())] = rng.r#gen();
        if rng.gen_bool(0.2) {
            bytes.resize(rng.gen_range(0..2 * honest.len()), 0);
        }
        if let Some(proof) = decode_proof(&spartan, &bytes) {
            assert_eq!(encode_proof(&proof), bytes);
        }
    }
}

#[test]
fn a_damaged_job_is_refused_or_decodes_to_what_its_bytes_say() {
    let mut rng = StdRng::seed_from_u64(6);
    for job in jobs() {
        let honest = encode_job(1, &job).encode_to_vec();
        for _ in 0..1000 {
            let mut bytes = honest.clone();
            bytes[rng.gen_range(0..honest.len())] = rng.r#gen();
            let Ok(message) = proto::Job::decode(&*bytes) else {
                continue;
            };
            if let Ok(job) = decode_job(&message) {
                assert!(encode_job(1, &job).inputs == message.inputs);
            }
        }
    }
}
