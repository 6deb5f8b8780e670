//! Reads the `.zkey` files of snarkjs. The crates that do so panic on damaged files.

use std::collections::BTreeMap;

use ark_bn254::{Fq, Fr};
use ark_ff::{Field, PrimeField};

use super::ProvingKey;
use super::checks::{Twins, check};
use super::encoding::Reader;
use crate::r1cs::canonicalize;
use crate::{KeyError, R1cs, VerifyingKey};

const MAGIC: [u8; 4] = *b"zkey";
const VERSION: u32 = 1;
const GROTH16: u32 = 1;
const FIELD_BYTES: u32 = 32;
/// snarkjs writes ten.
const MAX_SECTIONS: u32 = 64;

#[derive(Clone, Copy)]
enum Section {
    Protocol = 1,
    Header = 2,
    Inputs = 3,
    Coefficients = 4,
    A = 5,
    BInG1 = 6,
    B = 7,
    L = 8,
    H = 9,
}

impl ProvingKey {
    /// Imports a `.zkey` file that was made for `r1cs`.
    ///
    /// It checks the sizes and the matrices A and B against the circuit, that every point is in
    /// its group, that the points agree with each other, and that no secret is trivially known.
    /// A `.zkey` file holds neither the matrix C nor the powers of τ. So prove a sample witness to
    /// see that the key works, and run `snarkjs zkey verify` to see that it came from the ceremony.
    pub fn from_zkey(bytes: &[u8], r1cs: &R1cs) -> Result<Self, KeyError> {
        let (key, twins) = parse(bytes, r1cs)?;
        check(&key, &twins, r1cs)?;
        Ok(key)
    }
}

fn parse(bytes: &[u8], r1cs: &R1cs) -> Result<(ProvingKey, Twins), KeyError> {
    let file = Sections::new(bytes)?;
    if file.read(Section::Protocol, Reader::u32)? != GROTH16 {
        return Err(KeyError::Malformed("it is not a Groth16 key"));
    }
    let (alpha_g1, beta, beta_g2, gamma_g2, delta, delta_g2) = file.read(Section::Header, |r| {
        check_sizes(r, r1cs)?;
        let (alpha, beta_g1, beta_g2) = (r.point()?, r.point()?, r.point()?);
        Ok((alpha, beta_g1, beta_g2, r.point()?, r.point()?, r.point()?))
    })?;
    file.read(Section::Coefficients, |r| check_matrices(r, r1cs))?;

    let (wires, public) = (r1cs.wires(), r1cs.public_inputs() + 1);
    let key = ProvingKey {
        r1cs_hash: r1cs.hash(),
        verifying_key: VerifyingKey {
            alpha_g1,
            beta_g2,
            gamma_g2,
            delta_g2,
            gamma_abc_g1: file.read(Section::Inputs, |r| r.points(public))?,
        },
        a: file.read(Section::A, |r| r.points(wires))?,
        b: file.read(Section::B, |r| r.points(wires))?,
        l: file.read(Section::L, |r| r.points(wires - public))?,
        h: file.read(Section::H, |r| r.points(r1cs.domain_size()))?,
    };
    let b = file.read(Section::BInG1, |r| r.points(wires))?;
    Ok((key, Twins { beta, delta, b }))
}

struct Sections<'a>(BTreeMap<u32, &'a [u8]>);

impl<'a> Sections<'a> {
    fn new(bytes: &'a [u8]) -> Result<Self, KeyError> {
        let mut reader = Reader(bytes);
        if reader.array()? != MAGIC {
            return Err(KeyError::Malformed("it is not a .zkey file"));
        }
        match reader.u32()? {
            VERSION => {}
            other => return Err(KeyError::UnknownVersion(other)),
        }
        let count = reader.u32()?;
        if count > MAX_SECTIONS {
            return Err(KeyError::Malformed("it has too many sections"));
        }
        let mut sections = BTreeMap::new();
        for _ in 0..count {
            let id = reader.u32()?;
            let length = usize::try_from(reader.u64()?).unwrap_or(usize::MAX);
            if sections.insert(id, reader.bytes(length)?).is_some() {
                return Err(KeyError::Malformed("it repeats a section"));
            }
        }
        reader.finish()?;
        Ok(Self(sections))
    }

    /// Runs `parse` on a section, which it must use up.
    fn read<T>(
        &self,
        section: Section,
        parse: impl FnOnce(&mut Reader<'a>) -> Result<T, KeyError>,
    ) -> Result<T, KeyError> {
        let bytes = self.0.get(&(section as u32));
        let mut reader = Reader(bytes.ok_or(KeyError::Malformed("it lacks a section"))?);
        let value = parse(&mut reader)?;
        reader.finish()?;
        Ok(value)
    }
}

fn check_sizes(reader: &mut Reader, r1cs: &R1cs) -> Result<(), KeyError> {
    for modulus in [Fq::MODULUS, Fr::MODULUS] {
        if reader.u32()? != FIELD_BYTES || reader.integer()? != modulus {
            return Err(KeyError::WrongCircuit("its curve is not BN254"));
        }
    }
    for (expected, difference) in [
        (r1cs.wires(), "the number of wires differs"),
        (r1cs.public_inputs(), "the number of public inputs differs"),
        (r1cs.domain_size(), "the size of the domain differs"),
    ] {
        if reader.count()? != expected {
            return Err(KeyError::WrongCircuit(difference));
        }
    }
    Ok(())
}

/// Compares the file's A and B, which end in a row of A for each public wire, with the circuit's.
fn check_matrices(reader: &mut Reader, r1cs: &R1cs) -> Result<(), KeyError> {
    const DIFFERENT: KeyError = KeyError::WrongCircuit("the constraints differ");
    let constraints = r1cs.constraints();
    let mut rows = vec![[Vec::new(), Vec::new()]; constraints + r1cs.public_inputs() + 1];
    for _ in 0..reader.u32()? {
        let (matrix, row, wire) = (reader.count()?, reader.count()?, reader.count()?);
        // snarkjs puts coefficients into Montgomery form twice.
        let once = Fr::new_unchecked(reader.integer_below(Fr::MODULUS)?).into_bigint();
        let terms = rows.get_mut(row).and_then(|row| row.get_mut(matrix));
        terms
            .ok_or(DIFFERENT)?
            .push((Fr::new_unchecked(once), wire));
    }
    for (row, mut found) in rows.into_iter().enumerate() {
        found.iter_mut().for_each(canonicalize);
        let expected = match row.checked_sub(constraints) {
            None => [0, 1].map(|matrix| r1cs.matrices()[matrix].row(row).collect()),
            Some(wire) => [vec![(Fr::ONE, wire)], Vec::new()],
        };
        if found != expected {
            return Err(DIFFERENT);
        }
    }
    Ok(())
}
