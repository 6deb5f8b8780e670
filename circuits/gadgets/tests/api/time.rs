//! `cx.now()`.

use sumac_circuits::{Backend, internal::Machine, prelude::*};

#[derive(Reason)]
enum Refusal {
    Early,
}

#[method]
fn after(cx: &Cx, time: Var<u64>) -> Var<u64> {
    cx.publish("asked", time);
    cx.now().sub_or(time, Refusal::Early)
}

#[method]
fn timeless(cx: &Cx, time: Var<u64>) {
    cx.publish("asked", time);
}

fn program() -> Program {
    Program::new("test").method::<after>().method::<timeless>()
}

#[test]
fn a_method_sees_the_time_that_is_set() {
    for backend in [Backend::Groth16, Backend::Spartan] {
        let mut sim = Sim::with_backend(program(), (), backend);
        for now in [0, 7, u64::MAX] {
            sim.set_time(now);
            assert_eq!(sim.call("ann", after(0)), Ok(now));
            let expected = now.checked_sub(8).ok_or(Refusal::Early.into());
            assert_eq!(sim.call("ann", after(8)), expected);
        }
        assert_eq!(sim.published("asked"), Some(8_u64));
        sim.audit();
    }
}

#[test]
fn only_a_method_that_reads_the_time_says_so() {
    let machine = Machine::new(&program(), Suite::Mimc).unwrap();
    let timed = machine.schema().methods.iter().map(|method| method.timed);
    assert_eq!(Vec::from_iter(timed), [true, false]);
}

#[test]
#[should_panic(expected = "time never goes back")]
fn a_simulators_time_never_goes_back() {
    let mut sim = Sim::new(program(), ());
    sim.call("ann", after(0)).unwrap();
    sim.set_time(sim.time() - 1);
}

#[test]
fn reading_the_time_only_inside_a_hint_is_a_mistake() {
    #[method]
    fn sly(cx: &Cx) -> Var<u64> {
        cx.hint(|view| view.value(cx.now()), |_| true.into())
    }
    let mistake = crate::only::<sly>().try_call("ann", sly()).unwrap_err();
    assert!(
        mistake
            .to_string()
            .contains("reads the time for some requests only")
    );
}
