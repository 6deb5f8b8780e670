//! An onlooker who has the traces of two copies of a ledger, knows all that happened in them but one
//! 10-bit amount, and guesses.
//!
//! Each commitment that hides the amount is then stripped of its blinding, or given that of its twin
//! in the other copy, and the same search must succeed. So it fails for want of the blindings, and
//! not because it recomputes the wrong thing.

use std::collections::{BTreeSet, HashMap, HashSet};

use ark_bn254::{Fq, G1Projective};
use ark_ec::{AffineRepr, CurveGroup};
use sumac_primitives::spartan::{
    Bag, Part, Point, blinding_base, commit, response_blinding, scalar_base,
};
use sumac_primitives::{Blinding, Fr, Response, Schema, field_from_bytes};
use sumac_proto::v1::SubmitRequest;
use sumac_trace::SignedRequest;

use super::published::{Epoch, curve, epochs};
use super::secret::Secret;
use crate::local::{FAR, Local, Variant, address, code, result};

const AMOUNTS: u64 = 1 << 10;
const ISSUED: u64 = 2000;
/// What the transfer pays in one copy, and in the other. The onlooker knows only the second.
const PAID: [u64; 2] = [617, 1];

/// The vectors of the second epoch that depend on the amount.
#[derive(Clone, Copy, Debug)]
enum Vector {
    /// Of the transfer, at `seq` 3.
    Arguments,
    TransferMoves,
    /// Of the payee's `balance`, at `seq` 4. Both copies run the same signed request.
    Response,
    BalanceMoves,
    /// The records at the cut.
    Page,
}

const VECTORS: [Vector; 5] = [
    Vector::Arguments,
    Vector::TransferMoves,
    Vector::Response,
    Vector::BalanceMoves,
    Vector::Page,
];

#[tokio::test]
async fn no_commitment_or_difference_of_two_gives_an_amount_away_even_of_a_request_that_ran_twice()
{
    let local = Local::ledger(Variant::spartan());
    local.prover().allow_all();
    let service = local.start().await;
    let usd = code("USD");
    for (method, args) in [
        ("create", vec![usd]),
        ("issue", vec![usd, address(1), ISSUED.into()]),
    ] {
        service
            .submit(local.sign(1, method, &args, FAR))
            .await
            .unwrap();
    }
    service.audit().await.unwrap();
    service.shutdown().await.unwrap();
    let balance = local.sign(2, "balance", &[usd], FAR);
    let mut histories = Vec::new();
    for amount in PAID {
        histories.push(History::run(local.fork(), amount, &balance).await);
    }

    let search = Search::new(&Ledger(local.version.keys.release().schema()));
    let epochs = || histories.iter().flat_map(|history| &history.epochs);
    let revealed = epochs().map(|epoch| {
        let net = field_from_bytes(&epoch.close.unwrap().blinding.0).unwrap();
        commit(&[], net)
    });
    let commitments =
        HashSet::<Point>::from_iter(epochs().flat_map(Epoch::commitments).chain(revealed));
    let commitments = Vec::from_iter(commitments.into_iter().map(curve));
    assert_eq!(search.among(&commitments), BTreeSet::new());
    let proofs = epochs().flat_map(|epoch| &epoch.arguments);
    let inner = proofs.flat_map(|argument| argument.proof.points.iter().copied().map(curve));
    assert_eq!(search.each(&Vec::from_iter(inner)), BTreeSet::new());

    let masked = |blinding: Fr| G1Projective::from(blinding_base()) * blinding;
    for vector in VECTORS {
        let [(point, blinding), (twin, twins)] = [0, 1].map(|copy| histories[copy].opening(vector));
        let missing = search.among(&[point - masked(blinding)]);
        let shared = search.among(&[point, twin + masked(blinding - twins)]);
        assert!(
            missing.contains(&PAID[0]) && shared.contains(&PAID[0]),
            "{vector:?}"
        );
    }
    // A response under its request's own `r`, beside that request's commitment.
    let (response, blinding) = histories[0].opening(Vector::Response);
    let request = curve(histories[0].epochs[1].requests[1].request);
    let careless = response + masked(Fr::from(r_of(&balance)) - blinding);
    assert!(search.among(&[request, careless]).contains(&PAID[0]));
}

fn r_of(request: &SubmitRequest) -> Blinding {
    Blinding::from_bytes(&request.blinding).unwrap()
}

/// One copy, after its transfer and the payee's `balance`.
struct History {
    local: Local,
    amount: u64,
    requests: [SubmitRequest; 2],
    epochs: Vec<Epoch>,
}

impl History {
    async fn run(local: Local, amount: u64, balance: &SubmitRequest) -> Self {
        let service = local.start().await;
        let transfer = local.sign(1, "transfer", &Ledger::transfer(amount), FAR);
        service.submit(transfer.clone()).await.unwrap();
        let reply = service.submit(balance.clone()).await.unwrap();
        assert_eq!(result(&reply), Fr::from(amount));
        service.audit().await.unwrap();
        assert_eq!(local.verify().audited, 4);
        Self {
            epochs: epochs(&local),
            local,
            amount,
            requests: [transfer, balance.clone()],
        }
    }

    /// A vector's commitment, and the blinding that the onlooker lacks.
    fn opening(&self, vector: Vector) -> (G1Projective, Fr) {
        let (secret, epoch) = (Secret::of(&self.local), &self.epochs[1]);
        let entries =
            Ledger(self.local.version.keys.release().schema()).vector(vector, self.amount);
        let [transfer, balance] = self.requests.each_ref().map(r_of);
        let (point, blinding) = match vector {
            Vector::Arguments => (epoch.requests[0].request, transfer.into()),
            Vector::TransferMoves => (epoch.requests[0].moves, secret.moves(3, transfer, &entries)),
            Vector::Response => {
                let signed = SignedRequest::from_bytes(&self.requests[1].signed).unwrap();
                let id = signed.id(self.local.id).to_bytes();
                (
                    epoch.requests[1].response,
                    response_blinding(balance, &id, &entries),
                )
            }
            Vector::BalanceMoves => (epoch.requests[1].moves, secret.moves(4, balance, &entries)),
            Vector::Page => {
                let blinding = secret.page(2, Bag::Records, commit(&entries, 0.into()));
                (epoch.of(Part::Scan(Bag::Records))[0], blinding)
            }
        };
        assert_eq!(point, commit(&entries, blinding), "{vector:?}");
        (curve(point), blinding)
    }
}

/// The onlooker's model of the service.
struct Ledger<'a>(&'a Schema);

impl Ledger<'_> {
    fn transfer(amount: u64) -> [Fr; 3] {
        [code("USD"), address(2), amount.into()]
    }

    /// The blocks of a record about USD in the table at `place`.
    fn record(&self, place: usize, holder: &[Fr], value: Option<Fr>, seq: u64) -> Vec<Fr> {
        let (layout, table) = (&self.0.layout, &self.0.tables[place]);
        let key = layout.key(
            table.tag,
            &table.key.widths(),
            &[&[code("USD")], holder].concat(),
        );
        let value = value.map(|value| layout.value(&table.value.widths(), &[value]));
        layout.blocks(key.into(), value.as_ref(), seq.into())
    }

    fn balance(&self, holder: u8, amount: Option<u64>, seq: u64) -> Vec<Fr> {
        self.record(2, &[address(holder)], amount.map(Fr::from), seq)
    }

    /// The records' page, which starts with the issuer and the supply.
    fn page(&self, balances: &[Vec<Fr>]) -> Vec<Fr> {
        let issuer = self.record(0, &[], Some(address(1)), 2);
        let supply = self.record(1, &[], Some(ISSUED.into()), 2);
        [issuer, supply, balances.concat()].concat()
    }

    fn vector(&self, vector: Vector, amount: u64) -> Vec<Fr> {
        let method = |name| self.0.method_named(name).unwrap().1;
        let payer = self.balance(1, Some(ISSUED - amount), 3);
        let payee = |seq| self.balance(2, Some(amount), seq);
        match vector {
            Vector::Arguments => method("transfer")
                .pack_request(&Self::transfer(amount))
                .unwrap(),
            Vector::TransferMoves => {
                let (before, opened) = (self.balance(1, Some(ISSUED), 2), self.balance(2, None, 0));
                [before, payer, opened, payee(3)].concat()
            }
            Vector::Response => {
                let response = Response::Accepted(vec![amount.into()]);
                method("balance").pack_response(&response).unwrap()
            }
            Vector::BalanceMoves => [payee(3), payee(4)].concat(),
            Vector::Page => self.page(&[payer, payee(4)]),
        }
    }

    /// The vectors near the transfer that do not depend on its amount, the empty one among them.
    fn known(&self) -> Vec<Vec<Fr>> {
        let method = |name| self.0.method_named(name).unwrap().1;
        let mut known = vec![
            Vec::new(),
            self.page(&[self.balance(1, Some(ISSUED), 2)]),
            method("transfer")
                .pack_response(&Response::Accepted(Vec::new()))
                .unwrap(),
            method("balance").pack_request(&[code("USD")]).unwrap(),
        ];
        known.extend(VECTORS.map(|vector| self.vector(vector, PAID[1])));
        known
    }
}

/// The amounts that each difference of two unblinded commitments would stand for. It goes by `x`,
/// which a point shares with its opposite.
struct Search(HashMap<Fq, Vec<u64>>);

impl Search {
    fn new(ledger: &Ledger<'_>) -> Self {
        let bare = |vector: &[Fr]| curve(commit(vector, 0.into()));
        // Each is a line: its point for the amount 1, and its step from one amount to the next.
        let line = |vector| {
            let [one, two] = [1, 2].map(|amount| bare(&ledger.vector(vector, amount)));
            (one, two - one)
        };
        let scalar = G1Projective::from(scalar_base());
        let mut lines = Vec::from(VECTORS.map(line));
        lines.push((scalar, scalar));
        let hiding = lines.len();
        lines.extend(
            ledger
                .known()
                .iter()
                .map(|known| (bare(known), G1Projective::default())),
        );

        let mut table = HashMap::<Fq, Vec<u64>>::new();
        for (place, one) in lines[..hiding].iter().enumerate() {
            for other in &lines[place + 1..] {
                let step = (one.1 - other.1).into_affine();
                let points =
                    std::iter::successors(Some(one.0 - other.0), |point| Some(*point + step));
                let points = Vec::from_iter(points.take(AMOUNTS as usize - 1));
                for (amount, point) in (1..).zip(G1Projective::normalize_batch(&points)) {
                    table
                        .entry(point.x().unwrap_or_default())
                        .or_default()
                        .push(amount);
                }
            }
        }
        Self(table)
    }

    /// The amounts that any of `points` gives away.
    fn each(&self, points: &[G1Projective]) -> BTreeSet<u64> {
        let xs = G1Projective::normalize_batch(points)
            .into_iter()
            .map(|point| point.x().unwrap_or_default());
        xs.filter_map(|x| self.0.get(&x))
            .flatten()
            .copied()
            .collect()
    }

    /// The same, and those that any difference of two gives away.
    fn among(&self, points: &[G1Projective]) -> BTreeSet<u64> {
        let differences = (0..points.len()).flat_map(|place| {
            points[..place]
                .iter()
                .map(move |other| points[place] - other)
        });
        self.each(&Vec::from_iter(differences.chain(points.iter().copied())))
    }
}
