//! Each lie is refused by its rule, and is audited once that rule is taken out. A lie that a proof
//! refuses breaks one row, and is also audited under a release that lacks only that row.
//!
//! Every liar starts from [`AUDITED`]: keys 9 and 20 hold 7 and 3, and the next `seq` is 3.

use ark_ff::Field;
use sumac_primitives::Fr;
use sumac_primitives::spartan::{Bag, Part, SPLITS, Seed};

use super::AUDITED;
use super::operator::{Operator, SWAP, entry, exchange, tagged};
use crate::internal::Entry;
use crate::internal::spartan::{Argument, MAX_VECTORS};
use crate::tests::{fault, without};
use crate::{Hash, Rule};

/// Key 9 with a value that nobody wrote.
const INVENTED: (u8, u8, u64) = (9, 30, 1);
const NEVER_OPENED: (u8, u8, u64) = (9, 0, 0);
/// What request 3 leaves if it deletes key 9.
const DELETED: (u8, u8, u64) = (9, 0, 3);

fn check(rule: Rule, tell: fn(&mut Operator)) -> Operator {
    let mut liar = AUDITED.clone();
    without(rule, || tell(&mut liar));
    let refusal = fault(liar.verify());
    assert_eq!(refusal.violation.rule(), rule, "{refusal}");
    assert_eq!(without(rule, || liar.verify()).unwrap().epochs, 2);
    liar
}

fn check_row(tell: fn(&mut Operator)) {
    let broken = Vec::from_iter(check(Rule::Argument, tell).broken);
    assert_eq!(broken.len(), 1, "{broken:?}");
    let mut liar = Operator::new(&broken).with_two_records();
    tell(&mut liar);
    assert_eq!(liar.verify().unwrap().epochs, 2);
}

macro_rules! lies {
    ($($name:ident: $rule:ident => $tell:expr;)*) => {
        /// The rules that these lies show to be needed.
        pub(crate) fn rules() -> Vec<Rule> {
            vec![$(Rule::$rule),*]
        }
        $(
            #[test]
            fn $name() {
                check(Rule::$rule, $tell);
            }
        )*
    };
}

/// Tells a lie, and then audits its epoch as an honest operator would.
macro_rules! audited {
    (|$op:ident| $($step:expr),+) => {
        |$op: &mut Operator| {
            $(_ = $step;)+
            $op.audit();
        }
    };
}

fn read(op: &mut Operator, old: (u8, u8, u64), value: u8) {
    op.swap_from(old, value, |_| {});
}

/// Balances a read of the invented record with junk that is made for the challenges of `seed`.
fn forge(op: &mut Operator, seed: Seed) {
    let challenges = seed.challenges(Bag::Records);
    let f = challenges.fingerprint(&entry(INVENTED));
    let weight = -f / (challenges.gamma - f);
    op.junk = Some(challenges.gamma * weight / (Fr::ONE + weight));
}

/// An honest request and its seal, and then its proof as `change` leaves it.
fn with_proof(op: &mut Operator, change: fn(&mut Argument)) {
    op.swap(9, 1);
    op.commit();
    op.seal();
    let mut argument = op.draft(SWAP);
    change(&mut argument);
    op.push(&Entry::Argument(argument));
    op.prove_all();
    op.close();
}

lies! {
    an_invented_value: AuditEquation => audited!(|op| read(op, INVENTED, 1));
    a_stale_read: AuditEquation => audited!(|op| op.swap(9, 1), read(op, (9, 7, 1), 2));
    a_live_key_read_as_never_opened: AuditEquation => audited!(|op| read(op, NEVER_OPENED, 1));
    an_invented_gap: AuditEquation =>
        audited!(|op| op.open(9, Some([tagged(8), tagged(10), 0])), read(op, NEVER_OPENED, 1));
    an_altered_page: AuditEquation => audited!(|op| exchange(&mut op.records, &[(9, 7, 1)], &[INVENTED]));
    a_lost_record: AuditEquation => audited!(|op| op.records.remove(0));
    a_lost_page: AuditEquation => audited!(|op| op.records.clear());
    a_doubled_record: AuditEquation => audited!(|op| op.records.push((9, 7, 1)));

    a_signed_block_that_the_circuit_ignores: Argument =>
        audited!(|op| op.swap_from((9, 7, 1), 1, |signed| signed.push(17.into())));
    a_signed_block_past_the_opening: Argument => audited!(|op| op.swap_from((9, 7, 1), 1, |signed| {
        signed.resize(4095, 0.into());
        signed.push(17.into());
    }));
    a_late_commitment_too_many: Argument => |op| with_proof(op, |a| a.proof.late.push(a.total));
    a_late_commitment_too_few: Argument => |op| with_proof(op, |a| a.proof.late.clear());
    a_proof_of_more_requests_than_there_are: Covered => |op| with_proof(op, |a| a.count += 1);

    a_live_key_dropped_and_then_opened: OpensFirst => audited!(|op|
        op.drop(9, Some(DELETED)), op.open(9, None), read(op, NEVER_OPENED, 0),
        exchange(&mut op.records, &[DELETED], &[]));
    more_opens_than_a_verifier_holds: HeldVectors =>
        audited!(|op| (0..=MAX_VECTORS).for_each(|_| op.pad(Part::Open)));

    a_page_chosen_after_the_challenges: BeforeSeal => |op| {
        read(op, INVENTED, 0);
        op.cut();
        op.commit_page(Bag::Gaps);
        op.seal();
        forge(op, op.seed);
        op.commit_page(Bag::Records);
        op.prove_all();
        op.close();
    };
    an_open_after_the_challenges: BeforeSeal => |op| {
        op.commit();
        op.seal();
        op.pad(Part::Open);
        op.commit_splits();
        op.prove_all();
        op.close();
    };
    pages_before_their_cut: BeforeSeal => |op| {
        Bag::ALL.into_iter().for_each(|bag| op.commit_page(bag));
        op.cut();
        op.finish();
    };
    challenges_drawn_twice: BeforeSeal => |op| {
        op.commit();
        op.seal();
        op.finish();
    };
    challenges_of_the_operators_choice: SealHead => |op| {
        read(op, INVENTED, 0);
        forge(op, Seed([5; 32]));
        op.commit();
        op.seal_at(Hash::from_bytes([5; 32]));
        op.prove_all();
        op.close();
    };
    proofs_before_there_are_challenges: AfterSeal => |op| {
        read(op, INVENTED, 0);
        op.seed = Seed([0; 32]);
        forge(op, op.seed);
        op.commit();
        op.prove_all();
        op.finish();
    };
    a_request_committed_after_its_challenges: ThisEpoch => |op| {
        op.records[0] = (9, 1, 3);
        op.commit();
        op.seal();
        read(op, (9, 7, 1), 1);
        op.prove_all();
        op.close();
    };

    an_altered_page_that_is_never_scanned: AllCovered => |op| {
        op.records[0] = INVENTED;
        op.commit();
        op.skip(Part::Scan(Bag::Records));
        op.finish();
    };
    a_lost_page_that_is_never_scanned: AllCovered => |op| {
        op.records.clear();
        op.commit();
        op.skip(Part::Scan(Bag::Records));
        op.finish();
    };
    a_drop_that_is_never_proven: AllCovered => |op| {
        op.pad(Part::Drop);
        op.commit();
        op.skip(Part::Drop);
        op.finish();
    };
    an_epoch_with_no_seal: AllCovered => |op| {
        op.cut();
        op.close();
    };
    a_request_that_is_never_proven: AllProven => |op| {
        let records = op.records.clone();
        read(op, INVENTED, 1);
        op.records = records;
        op.skip(SWAP);
        op.audit();
    };
}

#[test]
fn other_arguments_than_the_signed_ones() {
    check_row(audited!(
        |op| op.swap_from((9, 7, 1), 1, |signed| signed[0] += Fr::from(512))
    ));
}

#[test]
fn a_read_of_its_own_write() {
    check_row(audited!(|op| read(op, (9, 30, 3), 30)));
}

#[test]
fn a_live_key_opened_again() {
    check_row(audited!(
        |op| op.open(9, Some(op.gaps[0])),
        read(op, NEVER_OPENED, 1)
    ));
}

#[test]
fn a_live_record_dropped() {
    check_row(audited!(|op| op.drop(9, None)));
}

/// The open splits the gap that the later drop will make, and a phantom answers one request.
#[test]
fn a_gap_that_makes_itself() {
    check_row(audited!(
        |op| op.open(9, Some([0, tagged(20), op.now() + SPLITS as u64])),
        read(op, NEVER_OPENED, 0),
        op.drop(9, Some(DELETED)),
        op.gaps.pop()
    ));
}

#[test]
fn a_request_without_its_points_and_a_proof_of_nothing_are_refused() {
    let mut op = AUDITED.clone();
    let mut chain = op.chain.clone();
    op.swap(9, 1);
    let bytes = &op.trace[chain.end().offset as usize..];
    let Ok(Some((Entry::Request(mut executed), _))) = Entry::parse(bytes) else {
        panic!("the request comes next");
    };
    executed.points = None;
    assert_eq!(
        chain.append(&Entry::Request(executed)).unwrap_err().rule(),
        Rule::OwnEntries
    );

    op.commit();
    op.seal();
    let argument = op.draft(SWAP);
    for (part, count) in [(SWAP, 0), (Part::Method(1), 1), (Part::Open, 1)] {
        let entry = Entry::Argument(Argument {
            part,
            count,
            ..argument.clone()
        });
        assert_eq!(op.chain.append(&entry).unwrap_err().rule(), Rule::Covered);
    }
}
