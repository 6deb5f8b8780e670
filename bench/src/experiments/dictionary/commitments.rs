//! The five operations of a vector commitment on one core, each beside a Merkle tree's.

use std::hint::black_box;

use anyhow::{Result, ensure};
use ark_bn254::G1Projective;
use ark_ff::UniformRand;
use rand::Rng;
use sumac_dictionary::{Kzg, Opening, Point, Setup};
use sumac_dictionary_server::Opener;
use sumac_primitives::Fr;
use sumac_trace::internal::wire::encode;

use super::merkle::{self, Node, Path, Tree};
use super::trapdoor::Trapdoor;
use crate::experiments::workloads;
use crate::harness::Bench;
use crate::measure::{self, Spent};
use crate::report::{Findings, Table, Target, number};

const WIDTH: usize = Setup::WIDTH;
/// A block of 10,000 on a million keys has about so many openings of each bucket.
const OPENINGS_OF_A_BUCKET: usize = 10;

/// One operation, both ways. Each way is given the number of its call.
struct Case<'a> {
    name: String,
    /// The calls of a round, and the operations in a call.
    calls: usize,
    operations: usize,
    kzg: &'a (dyn Fn(usize) + Sync),
    merkle: &'a (dyn Fn(usize) + Sync),
    /// Aardvark's figure and the target, in µs.
    aardvark: Option<f64>,
    target: Option<f64>,
}

/// The same bucket under both schemes.
struct Bucket {
    kzg: Kzg,
    opener: Opener,
    values: Vec<Fr>,
    commitment: G1Projective,
    /// That of index 0.
    proof: G1Projective,
    leaves: Vec<Node>,
    tree: Tree,
    paths: Vec<Path>,
}

pub(super) fn run(bench: &Bench, trapdoor: &Trapdoor) -> Result<Findings> {
    let pool = measure::pinned_pool(1)?;
    let kzg = Kzg::new(trapdoor.setup().clone());
    let before = measure::memory()?;
    let build = |index| kzg.update(&mut G1Projective::default(), index, Fr::from(1));
    let ((), built) = pool.install(|| measure::timed(|| (0..WIDTH).for_each(build)));
    let mut tables = Table::new(
        "The tables that update commitments",
        &["slots in a bucket"],
        ["memory, MB", "CPU s to build them"],
    );
    tables.row(
        &[&number(WIDTH as f64)],
        [measure::memory()? - before, built.cpu],
    );

    let bucket = Bucket::new(kzg)?;
    let openings = openings(trapdoor, bench.pick(10_000, 100));
    ensure!(bucket.kzg.verify_all(&openings), "an opening is false");
    let (calls, rounds) = (bench.pick(20, 1), bench.rounds(5));
    let mut findings = pool.install(|| bucket.measure(&openings, calls, rounds));
    findings.tables.push(tables);
    Ok(findings)
}

/// True openings at random indices of many buckets.
fn openings(trapdoor: &Trapdoor, count: usize) -> Vec<Opening> {
    let (mut rng, mut openings) = (workloads::seeded(), Vec::new());
    for _ in 0..count / OPENINGS_OF_A_BUCKET {
        let at_tau = Fr::rand(&mut rng);
        let commitment = trapdoor.commitment(at_tau);
        let indices = rand::seq::index::sample(&mut rng, WIDTH, OPENINGS_OF_A_BUCKET);
        openings.extend(indices.into_iter().map(|index| {
            let value = Fr::rand(&mut rng);
            Opening {
                commitment,
                index,
                value,
                proof: trapdoor.proof(at_tau, index, value),
            }
        }));
    }
    openings
}

impl Bucket {
    fn new(kzg: Kzg) -> Result<Self> {
        let mut rng = workloads::seeded();
        let values = Vec::from_iter((0..WIDTH).map(|_| Fr::rand(&mut rng)));
        let leaves = Vec::from_iter((0..WIDTH).map(|_| rng.r#gen()));
        let (opener, tree) = (Opener::new(&kzg), Tree::new(&leaves));
        let (commitment, proof) = (kzg.commit(&values), kzg.open(&values, 0));
        ensure!(
            opener.commit(&values) == commitment
                && opener.commit(&kzg.quotient(&values, 0)) == proof,
            "an archive commits otherwise than arkworks"
        );
        Ok(Self {
            paths: (0..WIDTH).map(|index| tree.path(index)).collect(),
            kzg,
            opener,
            values,
            commitment,
            proof,
            leaves,
            tree,
        })
    }

    /// A round has so many `calls` of the slowest operations, and more of the others.
    fn measure(&self, openings: &[Opening], calls: usize, rounds: usize) -> Findings {
        let Self {
            kzg,
            opener,
            values,
            leaves,
            tree,
            paths,
            ..
        } = self;
        // These go over all tables, as the updates of a block do.
        let index = |call: usize| 1 + call * 389 % (WIDTH - 1);
        let build = |_| keep(Tree::new(black_box(leaves)).root());
        let climb = |at: usize| merkle::climb(black_box(leaves[at]), at, &paths[at]);
        let check = |call: usize| keep(climb(index(call)) == tree.root());
        let case = |name: &str, calls, kzg, merkle| Case {
            name: name.into(),
            calls,
            operations: 1,
            kzg,
            merkle,
            aardvark: None,
            target: None,
        };
        let batch = format!("verify, in a batch of {}", number(openings.len() as f64));
        compare(
            &[
                Case {
                    aardvark: Some(40e3),
                    ..case(
                        "commit, with arkworks",
                        calls,
                        &|_| keep(kzg.commit(values)),
                        &build,
                    )
                },
                Case {
                    target: Some(7e3),
                    ..case(
                        "commit, as archives do",
                        calls,
                        &|_| keep(opener.commit(values)),
                        &build,
                    )
                },
                Case {
                    aardvark: Some(40e3),
                    ..case(
                        "open, with arkworks",
                        calls,
                        &|call| keep(kzg.open(values, index(call))),
                        &|call| keep(Tree::new(black_box(leaves)).path(index(call))),
                    )
                },
                Case {
                    target: Some(7e3),
                    ..case(
                        "open, as archives do",
                        calls,
                        &|call| keep(opener.commit(&kzg.quotient(values, index(call)))),
                        &|call| keep(Tree::new(black_box(leaves)).path(index(call))),
                    )
                },
                Case {
                    aardvark: Some(3700.0),
                    target: Some(1600.0),
                    ..case(
                        "verify one",
                        5 * calls,
                        &|call| keep(kzg.verify(&openings[call % openings.len()])),
                        &check,
                    )
                },
                Case {
                    operations: openings.len(),
                    target: Some(50.0),
                    ..case(&batch, 1, &|_| keep(kzg.verify_all(openings)), &|_| {
                        (0..openings.len()).for_each(check)
                    })
                },
                Case {
                    aardvark: Some(62.0),
                    target: Some(45.0),
                    ..case(
                        "update a commitment",
                        200 * calls,
                        &|call| {
                            let mut commitment = self.commitment;
                            kzg.update(&mut commitment, index(call), values[call % WIDTH]);
                            keep(commitment);
                        },
                        &|call| keep(climb(index(call))),
                    )
                },
                case(
                    "refresh a proof",
                    200 * calls,
                    &|call| {
                        let mut proof = self.proof;
                        kzg.refresh(&mut proof, 0, index(call), values[call % WIDTH]);
                        keep(proof);
                    },
                    &|call| {
                        let (mut path, at) = (paths[0], index(call));
                        merkle::refresh(&mut path, 0, at, leaves[at], &paths[at]);
                        keep(path);
                    },
                ),
            ],
            rounds,
            self.proof.into(),
        )
    }
}

fn keep<T>(result: T) {
    black_box(result);
}

fn compare(cases: &[Case<'_>], rounds: usize, proof: Point) -> Findings {
    let mut best = vec![[Spent::NEVER; 2]; cases.len()];
    for _ in 0..rounds {
        for (case, best) in cases.iter().zip(&mut best) {
            for (way, best) in [case.kzg, case.merkle].into_iter().zip(best) {
                let ((), spent) = measure::timed(|| (0..case.calls).for_each(way));
                best.keep_best(spent.per(case.calls * case.operations));
            }
        }
    }
    let mut table = Table::new(
        &format!("A bucket of {}: CPU µs on one core", number(WIDTH as f64)),
        &["operation"],
        [
            "KZG",
            "a SHA-256 Merkle tree",
            "KZG over Merkle",
            "Aardvark's",
        ],
    );
    let mut targets = Vec::new();
    for (case, best) in cases.iter().zip(best) {
        let [kzg, merkle] = best.map(|spent| spent.cpu * 1e6);
        table.row(
            &[&case.name],
            [Some(kzg), Some(merkle), Some(kzg / merkle), case.aardvark],
        );
        let what = format!("CPU µs to {}", case.name);
        targets.extend(case.target.map(|bound| Target::at_most(bound, kzg, what)));
    }
    let [kzg, merkle] = [encode(&proof).len(), size_of::<Path>()].map(|bytes| bytes as f64);
    table.row(
        &["a proof, in bytes"],
        [Some(kzg), Some(merkle), Some(kzg / merkle), None],
    );
    Findings {
        tables: vec![table],
        targets,
    }
}
