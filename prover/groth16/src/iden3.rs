//! Writes circuits and witnesses in the binary formats of circom and snarkjs.

use std::io::{self, BufWriter, Write};

use ark_bn254::Fr;
use ark_ff::PrimeField;
use r1cs_file::{Constraint, Constraints, Header, R1csFile, WireMap};
use wtns_file::WtnsFile;

use crate::R1cs;
use crate::r1cs::{limb_bytes, scalar_bytes};

/// The version of `.wtns` that snarkjs writes.
const WTNS_VERSION: u32 = 2;

impl R1cs {
    /// Writes the system as an `.r1cs` file.
    pub fn write_r1cs(&self, mut writer: impl Write) -> io::Result<()> {
        write_r1cs(self, &mut writer)
    }
}

/// Writes a witness, `[1, public.., private..]`, as a `.wtns` file.
pub fn write_wtns(witness: &[Fr], mut writer: impl Write) -> io::Result<()> {
    write_witness(witness, &mut writer)
}

fn write_r1cs(r1cs: &R1cs, writer: &mut dyn Write) -> io::Result<()> {
    let constraint = |row| {
        let [a, b, c] = r1cs.matrices().each_ref().map(|matrix| {
            let encode = |(value, wire)| (scalar_bytes(&value).into(), wire as u32);
            matrix.row(row).map(encode).collect()
        });
        Constraint(a, b, c)
    };
    let file = R1csFile::<32> {
        header: Header {
            prime: limb_bytes(Fr::MODULUS.0).into(),
            n_wires: r1cs.wires() as u32,
            n_pub_out: 0,
            n_pub_in: r1cs.public_inputs() as u32,
            n_prvt_in: (r1cs.wires() - r1cs.public_inputs() - 1) as u32,
            n_labels: r1cs.wires() as u64,
            n_constraints: r1cs.constraints() as u32,
        },
        constraints: Constraints((0..r1cs.constraints()).map(constraint).collect()),
        map: WireMap((0..r1cs.wires() as u64).collect()),
    };
    let mut writer = BufWriter::new(writer);
    file.write(&mut writer)?;
    writer.flush()
}

fn write_witness(witness: &[Fr], writer: &mut dyn Write) -> io::Result<()> {
    let values = witness.iter().map(|value| scalar_bytes(value).into());
    let mut file = WtnsFile::<32>::from_vec(values.collect(), limb_bytes(Fr::MODULUS.0).into());
    file.version = WTNS_VERSION;
    let mut writer = BufWriter::new(writer);
    file.write(&mut writer)?;
    writer.flush()
}
