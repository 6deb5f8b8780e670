//! The key file: a header, then the points as they lie in memory.

use super::ProvingKey;
use super::encoding::{Reader, write_points};
use crate::{KeyError, VerifyingKey};

const MAGIC: [u8; 8] = *b"sumac-pk";
const VERSION: u32 = 1;

impl ProvingKey {
    /// The key as a file. Equal keys give equal bytes.
    pub fn to_bytes(&self) -> Vec<u8> {
        let vk = &self.verifying_key;
        let mut out = [&MAGIC[..], &VERSION.to_le_bytes(), &self.r1cs_hash].concat();
        for count in [vk.gamma_abc_g1.len(), self.l.len(), self.h.len()] {
            out.extend_from_slice(&(count as u32).to_le_bytes());
        }
        write_points(&[vk.alpha_g1], &mut out);
        write_points(&[vk.beta_g2, vk.gamma_g2, vk.delta_g2], &mut out);
        write_points(&vk.gamma_abc_g1, &mut out);
        write_points(&self.a, &mut out);
        write_points(&self.b, &mut out);
        write_points(&self.l, &mut out);
        write_points(&self.h, &mut out);
        out
    }

    /// Reads a key file without checking that its points are in their groups. Proofs under
    /// tampered points may leak the witness, so compare the file with a trusted hash first.
    pub fn read_unchecked(bytes: &[u8]) -> Result<Self, KeyError> {
        let mut reader = Reader(bytes);
        if reader.array()? != MAGIC {
            return Err(KeyError::Malformed("it is not a Sumac proving key"));
        }
        match reader.u32()? {
            VERSION => {}
            other => return Err(KeyError::UnknownVersion(other)),
        }
        let r1cs_hash = reader.array()?;
        let (public, private, domain_size) = (reader.count()?, reader.count()?, reader.count()?);
        let key = Self {
            r1cs_hash,
            verifying_key: VerifyingKey {
                alpha_g1: reader.point()?,
                beta_g2: reader.point()?,
                gamma_g2: reader.point()?,
                delta_g2: reader.point()?,
                gamma_abc_g1: reader.points(public)?,
            },
            a: reader.points(public.saturating_add(private))?,
            b: reader.points(public.saturating_add(private))?,
            l: reader.points(private)?,
            h: reader.points(domain_size)?,
        };
        reader.finish()?;
        Ok(key)
    }
}
