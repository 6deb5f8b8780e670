//! A named value as records: its addresses, and its encryption under a key of its own.

use rand::RngCore;
use rand::rngs::OsRng;
use ring::aead::{Aad, CHACHA20_POLY1305, LessSafeKey, NONCE_LEN, Nonce, UnboundKey};
use zeroize::Zeroizing;

use super::layout::{ADDRESS_BYTES, CHUNK_BYTES, RECORDS, VALUE_BYTES};
use crate::{Error, Wallet};

/// The most bytes of a value.
pub const MAX_VALUE_BYTES: usize = 4096;

const ADDRESS_LABEL: &[u8] = b"sumac/v1/vault-address\0";
const KEY_LABEL: &[u8] = b"sumac/v1/vault-key\0";
const VERSION: u8 = 1;
/// The version and the length.
const HEADER_BYTES: usize = 3;

/// Where a wallet keeps the value of one name.
pub(crate) struct Place<'a> {
    pub(crate) wallet: &'a Wallet,
    pub(crate) name: &'a str,
}

impl Place<'_> {
    /// A request in this mode, for a value or for none.
    pub(crate) fn request(
        &self,
        mode: u8,
        value: Option<&[u8]>,
    ) -> Result<Zeroizing<Vec<u8>>, Error> {
        let sealed = value.map(|value| self.seal(value)).transpose()?;
        let mut chunks = sealed.iter().flat_map(|sealed| sealed.chunks(CHUNK_BYTES));
        let mut request = Zeroizing::new(vec![mode]);
        for record in 0..RECORDS {
            let name = format!("{record}/{}", self.name);
            request.extend(&self.wallet.derive(ADDRESS_LABEL, &name)[..ADDRESS_BYTES]);
            let (chunk, end) = (chunks.next(), request.len() + VALUE_BYTES);
            request.push(chunk.is_some().into());
            request.extend(chunk.unwrap_or_default());
            request.resize(end, 0);
        }
        Ok(request)
    }

    /// The value that a reply's records hold, if they hold one.
    pub(crate) fn open(&self, records: &[u8]) -> Result<Option<Vec<u8>>, Error> {
        let records = records.as_chunks::<VALUE_BYTES>().0.iter();
        let present = records.take_while(|record| record[0] & 1 == 1);
        let mut sealed: Vec<u8> = present.flat_map(|record| &record[1..]).copied().collect();
        let Some((&mut header @ [version, low, high], rest)) = sealed.split_first_chunk_mut()
        else {
            return Ok(None);
        };
        let length = usize::from(u16::from_le_bytes([low, high])) + CHACHA20_POLY1305.tag_len();
        let opened = rest.split_first_chunk_mut().and_then(|(nonce, rest)| {
            let (nonce, rest) = (
                Nonce::assume_unique_for_key(*nonce),
                rest.get_mut(..length)?,
            );
            self.key()
                .open_in_place(nonce, Aad::from(header), rest)
                .ok()
        });
        match (opened, version) {
            (Some(value), VERSION) => Ok(Some(value.to_vec())),
            (_, VERSION) => Err(Error::bad_answer(
                "the vault's value is not one that this wallet stored",
            )),
            _ => Err(Error::bad_answer(format!(
                "the vault's value is damaged, or has version {version} and needs a newer Sumac"
            ))),
        }
    }

    fn seal(&self, value: &[u8]) -> Result<Vec<u8>, Error> {
        let too_long = || Error::Input(format!("a value has at most {MAX_VALUE_BYTES} bytes"));
        if value.len() > MAX_VALUE_BYTES {
            return Err(too_long());
        }
        let [low, high] = (value.len() as u16).to_le_bytes();
        let (header, mut nonce): ([u8; HEADER_BYTES], _) = ([VERSION, low, high], [0; NONCE_LEN]);
        OsRng.fill_bytes(&mut nonce);
        let (mut sealed, unique) = (value.to_vec(), Nonce::assume_unique_for_key(nonce));
        (self.key())
            .seal_in_place_append_tag(unique, Aad::from(header), &mut sealed)
            .map_err(|_| too_long())?;
        Ok([&header[..], &nonce, &sealed].concat())
    }

    fn key(&self) -> LessSafeKey {
        let key = self.wallet.derive(KEY_LABEL, self.name);
        LessSafeKey::new(UnboundKey::new(&CHACHA20_POLY1305, &*key).expect("a key has 32 bytes"))
    }
}

#[cfg(test)]
mod tests {
    use super::super::layout::{REQUEST_BYTES, WRITE};
    use super::*;
    use crate::tests::wallet;

    /// Both vectors are for the secret of 32 sevens, and come from Python's `hmac` and `cryptography`.
    const NAME: &str = "value/café";
    const ADDRESSES: [(usize, &str); 3] = [
        (0, "1ff01aa0eb1b86117207515fa33b50c3"),
        (1, "545f1b2da5c11a9dd0582bb8fe2b4445"),
        (16, "0215ce61431ae5c623143a31d332dacd"),
    ];
    const SEALED_HELLO: &str =
        "010500000102030405060708090a0bb584e604de97b3cef2a6be6e09813eb72cfbb78c42";

    fn records(request: &[u8]) -> Vec<(&[u8], &[u8])> {
        let records = request[1..].chunks(ADDRESS_BYTES + VALUE_BYTES);
        records.map(|it| it.split_at(ADDRESS_BYTES)).collect()
    }

    #[test]
    fn addresses_and_a_sealed_value_are_those_of_a_second_implementation() {
        let (wallet, name) = (&wallet(), NAME);
        let place = Place { wallet, name };
        let request = place.request(WRITE, None).unwrap();
        for (record, address) in ADDRESSES {
            assert_eq!(hex::encode(records(&request)[record].0), address);
        }
        let mut reply = [vec![1], hex::decode(SEALED_HELLO).unwrap()].concat();
        reply.resize(RECORDS * VALUE_BYTES, 0);
        assert_eq!(place.open(&reply).unwrap().unwrap(), b"hello");

        reply[1] = VERSION + 1;
        let error = place.open(&reply).unwrap_err().to_string();
        assert!(error.contains("needs a newer Sumac"), "{error}");
    }

    #[test]
    fn a_value_fills_the_records_that_it_needs_under_a_new_nonce_and_the_rest_is_zero() {
        let (wallet, name) = (&wallet(), NAME);
        let request = || Place { wallet, name }.request(WRITE, Some(&[9; 300]));
        let (request, again) = (request().unwrap(), request().unwrap());
        assert_eq!((request.len(), request[0]), (REQUEST_BYTES, WRITE));
        let records = records(&request);
        assert_eq!(records[0].1[..4], [1, VERSION, 44, 1]);
        assert_ne!(records[0].1[4..16], self::records(&again)[0].1[4..16]);
        let end = 1 + (3 + 12 + 300 + 16) - CHUNK_BYTES;
        assert!(records[1].1[0] == 1 && records[1].1[end..].iter().all(|byte| *byte == 0));
        assert!(records[2..].iter().all(|it| it.1 == [0; VALUE_BYTES]));
    }
}
