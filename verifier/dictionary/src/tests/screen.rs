//! Finding the bundles at fault among many.

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::on_threads;
use super::stand_in::Op::Get;
use super::stand_in::{Chain, key, value};
use crate::{Ask, Bundle, Rule};

fn faulty(chain: &Chain, rule: Rule) -> Bundle {
    let mut bundle = chain.bundle(&[Get(20)]);
    let context = &mut bundle.contexts[0];
    match rule {
        Rule::Timely => return chain.bundle_with(&[Get(20)], |it| it.expiry = 0),
        Rule::Relevant => *context = chain.context(chain.last(), Ask::covering(key(30))),
        Rule::Recent => context.version = 0,
        Rule::Opens => context.slot.value = value(99),
        _ => {
            let mut transaction = bundle.transaction().clone();
            transaction.signature[0] ^= 1;
            return chain.prove(transaction);
        }
    }
    bundle
}

#[test]
fn each_list_gets_its_first_fault_with_that_bundles_own_rule() {
    use Rule::{Authorized, Opens, Recent, Relevant, Timely};
    let (chain, mut rng) = (Chain::settled(), ChaCha8Rng::seed_from_u64(1));
    let honest = (chain.bundle(&[Get(10)]), None);
    let faults = [Authorized, Timely, Relevant, Recent, Opens];
    let faults = faults.map(|rule| (faulty(&chain, rule), Some(rule)));
    let (mut lists, mut expected) = (Vec::new(), Vec::new());
    for length in (0..40).map(|list| list % 8) {
        let drawn = (0..length).map(|_| faults.get(rng.gen_range(0..16)).unwrap_or(&honest));
        let (list, rules): (Vec<_>, Vec<_>) = drawn.map(|(it, rule)| (it, *rule)).unzip();
        expected.push((0..).zip(rules).find_map(|(at, rule)| Some((at, rule?))));
        lists.push(list);
    }
    for (_, rule) in &faults {
        assert!(expected.iter().flatten().any(|(_, it)| Some(*it) == *rule));
    }
    let lists = Vec::from_iter(lists.iter().map(Vec::as_slice));
    for threads in [1, 3] {
        let found = on_threads(threads, || chain.validator.screen(&lists));
        let found = found.into_iter().map(|it| it.map(|(at, it)| (at, it.rule)));
        assert_eq!(Vec::from_iter(found), expected);
    }
}

#[test]
fn honest_lists_and_empty_ones_pass() {
    let chain = Chain::settled();
    let bundle = chain.bundle(&[Get(10)]);
    assert_eq!(chain.validator.screen(&[]), []);
    let found = chain.validator.screen(&[&[], &[&bundle; 300], &[&bundle]]);
    assert_eq!(found, [None, None, None]);
}
