use ark_bn254::{FqConfig, FrConfig};
use ark_ff::{BigInt, BigInteger, Fp256, MontBackend, MontConfig, UniformRand};
use rand::Rng;

use super::*;
use crate::{seeded, with_arithmetic};

/// Values around 0, p and 2p, values with full limbs, and random ones on both sides of p.
fn operands<C: MontConfig<4>>(m: &Modulus) -> Vec<Limbs> {
    let mut rng = seeded(1);
    let below = |mut limbs: Limbs| {
        limbs[0] -= 1;
        limbs
    };
    let ones = u64::MAX;
    let mut all = vec![
        [0; 4],
        [1, 0, 0, 0],
        below(m.p),
        m.p,
        below(m.twice),
        m.twice,
    ];
    all.extend([
        [ones, 0, 0, 0],
        [ones, ones, ones, m.twice[3] - 1],
        [0, 0, 0, m.twice[3]],
    ]);
    for _ in 0..120 {
        let mut value = Fp256::<MontBackend<C, 4>>::rand(&mut rng).0;
        if rng.r#gen() {
            value.add_with_carry(&C::MODULUS);
        }
        all.push(value.0);
    }
    all
}

fn agrees_with_arkworks<C: MontConfig<4>>(m: &Modulus, arith: impl Arithmetic) {
    let (all, ark) = (operands::<C>(m), to_ark::<C>);
    let check = |found: Limbs, expected, strictly_below: bool| {
        assert_eq!(ark(found), expected);
        assert!(BigInt(found) < BigInt(m.twice) || (found == m.twice && !strictly_below));
    };
    for (index, a) in all.iter().enumerate() {
        check(arith.negate_if(m, a, true), -ark(*a), false);
        assert_eq!(arith.negate_if(m, a, false), *a);
        for b in &all {
            let (x, y) = (ark(*a), ark(*b));
            check(arith.add(m, a, b), x + y, *a != m.twice);
            check(arith.sub(m, a, b), x - y, *a != m.twice);
            check(arith.mul(m, a, b), x * y, true);
            check(arith.mul_add(m, a, b, b, a), x * y + y * x, true);
            let c = &all[(index * 7 + 3) % all.len()];
            check(arith.mul_add(m, a, c, b, b), x * ark(*c) + y * y, true);
        }
    }
}

#[test]
fn both_paths_agree_with_arkworks_and_stay_within_twice_the_prime() {
    for cpu in Cpu::all() {
        with_arithmetic!(cpu, |arith| {
            agrees_with_arkworks::<FqConfig>(FQ, arith);
            agrees_with_arkworks::<FrConfig>(FR, arith);
        });
    }
}

#[test]
#[cfg(target_arch = "x86_64")]
fn the_assembly_is_chosen_exactly_where_it_can_run() {
    let able = is_x86_feature_detected!("adx") && is_x86_feature_detected!("bmi2");
    assert_eq!(matches!(Cpu::detect(), Cpu::Adx(_)), able);
}
