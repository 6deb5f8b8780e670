use ark_ff::PrimeField;

use super::*;
use crate::{CircuitError, KeyError, write_wtns};

fn one_row(a: &[(i64, usize)]) -> Result<R1cs, CircuitError> {
    let a = a.iter().map(|&(k, wire)| (Fr::from(k), wire)).collect();
    R1cs::new(1, 3, [vec![a], vec![vec![(Fr::ONE, 2)]], vec![vec![]]])
}

#[test]
fn the_hash_is_pinned_and_ignores_how_a_row_is_written() {
    let hash = one_row(&[(5, 0), (-1, 1)]).unwrap().hash();
    // Computed in Python from the layout that `R1cs::hash` documents.
    assert_eq!(
        hex::encode(hash),
        "eb26a55cdd5705f2ad36a179a6b377055c203aadcfb201c30c66850549a8803b"
    );
    assert_eq!(
        one_row(&[(-1, 1), (2, 0), (0, 2), (3, 0)]).unwrap().hash(),
        hash
    );
    assert_ne!(one_row(&[(5, 0), (-1, 2)]).unwrap().hash(), hash);
    assert_ne!(one_row(&[(5, 0), (1, 1)]).unwrap().hash(), hash);
}

#[test]
fn malformed_matrices_are_refused() {
    let new = |public, wires, matrices| R1cs::new(public, wires, matrices).unwrap_err();
    assert_eq!(
        one_row(&[(1, 3)]).unwrap_err(),
        CircuitError::UnknownWire { row: 0, wire: 3 }
    );
    assert_eq!(
        new(0, 1, [vec![vec![]], vec![], vec![]]),
        CircuitError::UnevenMatrices([1, 0, 0])
    );
    assert!(matches!(
        new(1, 1, Default::default()),
        CircuitError::TooFewWires { .. }
    ));
    assert!(matches!(
        new(1, usize::MAX, Default::default()),
        CircuitError::TooLarge { .. }
    ));
}

#[test]
fn exported_files_hold_the_circuit_and_the_witness() {
    let sample = Sample::new(20, 2);
    let (mut r1cs, mut wtns) = (Vec::new(), Vec::new());
    sample.r1cs().write_r1cs(&mut r1cs).unwrap();
    write_wtns(&sample.witness, &mut wtns).unwrap();

    let file = r1cs_file::R1csFile::<32>::read(&r1cs[..]).unwrap();
    let mut matrices: [Matrix<Fr>; 3] = Default::default();
    for row in &file.constraints.0 {
        for (matrix, side) in matrices.iter_mut().zip([&row.0, &row.1, &row.2]) {
            let terms = side
                .iter()
                .map(|(k, wire)| (Fr::from_le_bytes_mod_order(k.as_bytes()), *wire as usize));
            matrix.push(terms.collect());
        }
    }
    let read = R1cs::new(
        file.header.n_pub_in as usize,
        file.header.n_wires as usize,
        matrices,
    );
    assert_eq!(read.unwrap().hash(), sample.r1cs().hash());

    let values = wtns_file::WtnsFile::<32>::read(&wtns[..])
        .unwrap()
        .witness
        .0;
    let values = values
        .iter()
        .map(|value| Fr::from_le_bytes_mod_order(value.as_bytes()));
    assert!(values.eq(sample.witness));
}

#[test]
fn a_key_file_reads_back_and_names_an_unknown_version() {
    let key = Sample::new(8, 1).key();
    let mut bytes = key.to_bytes();
    assert_eq!(ProvingKey::read_unchecked(&bytes).unwrap(), key);
    bytes[8] = 2;
    assert!(matches!(
        ProvingKey::read_unchecked(&bytes),
        Err(KeyError::UnknownVersion(2))
    ));
}

#[test]
fn a_damaged_key_file_never_panics() {
    let sample = Sample::new(3, 1);
    let bytes = sample.key().to_bytes();
    for length in 0..bytes.len() {
        assert!(ProvingKey::read_unchecked(&bytes[..length]).is_err());
    }
    assert!(ProvingKey::read_unchecked(&[&bytes[..], &[0]].concat()).is_err());

    let mut used = 0;
    for at in (0..56).chain((56..bytes.len()).step_by(32)) {
        let mut damaged = bytes.clone();
        match at {
            ..56 => damaged[at] ^= 0x81,
            _ => damaged[at..at + 32].fill(0),
        }
        let key = ProvingKey::read_unchecked(&damaged);
        let budget = TableBudget::default();
        if let Ok(prover) = key.and_then(|key| Prover::new(sample.r1cs(), key, &budget)) {
            assert!(at >= 56, "a damaged header was accepted");
            assert!(prover.build_tables());
            used += usize::from(prover.prove(&sample.witness, &mut seeded(0)).is_ok());
        }
    }
    assert!(used > 0);
}
