//! A client of the real servers. It has records of its own, and checks every reply against its copy.

use std::time::Instant;

use anyhow::{Result, ensure};
use rand::{Rng, RngCore, SeedableRng};
use rand_chacha::ChaCha8Rng;
use sumac_client::vault::layout::{ADDRESS_BYTES, CHUNK_BYTES, READ, RECORDS, VALUE_BYTES, WRITE};
use sumac_client::vault::{Parties, Settings, VaultFile};

pub(super) struct Client {
    parties: Parties,
    rng: ChaCha8Rng,
    records: Vec<([u8; ADDRESS_BYTES], Option<[u8; CHUNK_BYTES]>)>,
}

impl Client {
    pub(super) async fn connect(file: &VaultFile, seed: u64, records: usize) -> Result<Self> {
        let mut rng = ChaCha8Rng::seed_from_u64(seed);
        Ok(Self {
            parties: Parties::connect(file, &Settings::default()).await?,
            records: (0..records).map(|_| (rng.r#gen(), None)).collect(),
            rng,
        })
    }

    pub(super) async fn reconnect(&mut self, file: &VaultFile) -> Result<()> {
        self.parties = Parties::connect(file, &Settings::default()).await?;
        Ok(())
    }

    /// Writes all its records.
    pub(super) async fn fill(&mut self) -> Result<()> {
        let count = self.records.len();
        for first in (0..count).step_by(RECORDS) {
            let numbers = std::array::from_fn(|offset| (first + offset) % count);
            self.request(WRITE, numbers).await?;
        }
        Ok(())
    }

    /// Reads or overwrites random records, in one request after the other. It gives the seconds of each.
    pub(super) async fn mix(&mut self, requests: usize) -> Result<Vec<f64>> {
        let mut latencies = Vec::new();
        for _ in 0..requests {
            let mode = if self.rng.r#gen() { WRITE } else { READ };
            let numbers = std::array::from_fn(|_| self.rng.gen_range(0..self.records.len()));
            latencies.push(self.request(mode, numbers).await?);
        }
        Ok(latencies)
    }

    async fn request(&mut self, mode: u8, numbers: [usize; RECORDS]) -> Result<f64> {
        let (mut request, mut expected) = (vec![mode], Vec::new());
        for number in numbers {
            let ((address, stored), mut chunk) = (&mut self.records[number], [0; CHUNK_BYTES]);
            self.rng.fill_bytes(&mut chunk);
            request.extend_from_slice(&[&address[..], &[1], &chunk].concat());
            expected.push(match mode {
                WRITE => stored.replace(chunk),
                _ => *stored,
            });
        }
        let start = Instant::now();
        let (reply, _) = self.parties.run(&request).await?;
        let latency = start.elapsed().as_secs_f64();

        let values = reply[1..].chunks(VALUE_BYTES);
        let found = values.map(|value| (value[0] & 1 == 1).then(|| &value[1..]));
        let expected = (expected.iter()).map(|it| it.as_ref().map(|chunk| &chunk[..]));
        ensure!(
            (reply[0] & 1 == 1) == (mode == WRITE) && found.eq(expected),
            "a request has a wrong reply"
        );
        Ok(latency)
    }
}
