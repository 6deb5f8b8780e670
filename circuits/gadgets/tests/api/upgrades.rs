//! Room in a layout, and upgrades on the simulator.

use sumac_circuits::{Backend, prelude::*};

const SMALL: Table<u8, u8> = Table::new(1);
const WIDE: Table<Address, [u128; 2]> = Table::new(2);

#[method]
fn count(cx: &Cx) -> Var<u8> {
    cx.update(SMALL, 0.into(), |count| count + 1);
    cx.get(SMALL, 0.into())
}

#[method]
fn widen(cx: &Cx) {
    cx.put(WIDE, cx.caller(), [cx.get(SMALL, 0.into()).cast(); 2]);
}

fn first() -> Program {
    Program::new("test").method::<count>()
}

fn refusal(sim: &mut Sim, next: Program) -> String {
    sim.upgrade(next).unwrap_err().to_string()
}

#[test]
fn a_table_can_be_added_just_if_there_is_room_for_it() {
    for backend in [Backend::Groth16, Backend::Spartan] {
        let mut sim = Sim::with_backend(first().reserve(160, 2), (), backend);
        assert_eq!(sim.call("ann", count()), Ok(1));
        assert!(refusal(&mut sim, first()).contains("`.reserve(160, 2)`"));
        sim.upgrade(first().method::<widen>().reserve(160, 2))
            .unwrap();
        assert_eq!(sim.call("ann", count()), Ok(2));
        sim.call("ann", widen()).unwrap();
        assert_eq!(sim.rows(WIDE), [(Sim::address("ann"), [2, 2])]);
        sim.audit();
    }
    for (key_bits, blocks) in [(159, 2), (160, 1)] {
        let mut sim = Sim::new(first().reserve(key_bits, blocks), ());
        let next = first().method::<widen>().reserve(key_bits, blocks);
        assert!(refusal(&mut sim, next).contains("keys of 160 bits and values of 2 blocks"));
        assert_eq!(sim.call("ann", count()), Ok(1));
    }
}

#[test]
fn there_is_no_more_room_than_a_record_can_have() {
    assert!(first().reserve(208, 6).costs(Suite::Poseidon).is_ok());
    for (key_bits, blocks) in [(209, 6), (208, 7), (u32::MAX, usize::MAX)] {
        let mistake = first().reserve(key_bits, blocks).costs(Suite::Mimc).err();
        assert!(
            mistake
                .unwrap()
                .to_string()
                .contains("208 bits and values of 6")
        );
    }
}

#[test]
fn a_simulator_refuses_a_dropped_table_and_other_arguments() {
    mod other {
        use super::*;

        #[method]
        pub(super) fn count(cx: &Cx, key: Var<u8>) -> Var<u8> {
            cx.get(SMALL, key)
        }
    }
    let mut sim = Sim::new(first().method::<widen>().reserve(160, 2), ());
    assert!(refusal(&mut sim, first().reserve(160, 2)).contains("drops table 2"));
    let without = Program::new("test").method::<widen>().reserve(160, 2);
    sim.upgrade(without.clone()).unwrap();
    let again = without.method::<other::count>();
    assert!(refusal(&mut sim, again).contains("count() becomes count(key: u8)"));
}
