//! Two releases of a program of loyalty points. The second moves each record as it is touched.

use sumac_circuits::prelude::*;

#[derive(Data)]
struct Params {
    founder: Address,
}

#[derive(Reason)]
enum Refusal {
    NotAdmin,
}

const ADMIN: Table<(), Option<Address>> = Table::new(1);
const POINTS: Table<Address, u32> = Table::sparse(2);

fn require_admin(cx: &Cx<Params>) {
    let admin = cx.get(ADMIN, ()).unwrap_or(cx.params().founder);
    cx.require(admin.equals(cx.caller()), Refusal::NotAdmin);
}

/// Hands the administrator's role to another key.
#[method]
fn hand_over(cx: &Cx<Params>, to: Var<Address>) {
    require_admin(cx);
    cx.put(ADMIN, (), Optional::some(to));
}

/// Gives a member points.
#[method]
fn award(cx: &Cx<Params>, to: Var<Address>, points: Var<u32>) {
    require_admin(cx);
    cx.update(POINTS, to, |held| held + points);
}

fn first() -> Program {
    let program = Program::new("points").reserve(208, 2);
    program.method::<hand_over>().method::<award>()
}

mod second {
    use super::*;

    #[derive(Debug, PartialEq, Data)]
    pub(super) struct Member {
        pub(super) points: u128,
        pub(super) last_award: u64,
    }

    pub(super) const MEMBERS: Table<Address, Member> = Table::new(3);

    /// Locks a member's record, with whatever the old table still has for it.
    fn member<'a>(cx: &Cx<'a, Params>, who: Var<Address>) -> sumac_circuits::Lock<'a, Member> {
        let mut member = cx.lock(MEMBERS, who);
        member.points += cx.get(POINTS, who).cast();
        cx.delete(POINTS, who);
        member
    }

    /// Gives a member points.
    #[method]
    fn award(cx: &Cx<Params>, to: Var<Address>, points: Var<u32>) {
        require_admin(cx);
        let mut member = member(cx, to);
        member.points += points.cast();
        member.last_award = cx.now();
        member.unlock();
    }

    pub(super) fn program() -> Program {
        let program = Program::new("points").reserve(208, 2);
        program.method::<hand_over>().method::<award>()
    }
}

fn main() -> std::process::ExitCode {
    sumac_cli::run([first(), second::program()])
}

#[test]
fn the_administrator_changes_and_records_move() {
    let [founder, sue, ann, bob] = ["founder", "sue", "ann", "bob"].map(Sim::address);
    let mut sim = Sim::new(first(), Params { founder });
    sim.call("founder", award(ann, u32::MAX)).unwrap();
    sim.call("founder", award(bob, 7)).unwrap();
    sim.call("founder", hand_over(sue)).unwrap();

    sim.upgrade(second::program()).unwrap();
    assert!(sim.call("founder", award(ann, 1)).is_err());
    sim.call("sue", award(ann, 1)).unwrap();
    let (points, last_award) = (1 << 32, sim.time());
    let moved = second::Member { points, last_award };
    assert_eq!(sim.rows(second::MEMBERS), [(ann, moved)]);
    assert_eq!(sim.rows(POINTS), [(bob, 7)]);
    sim.audit();
}
