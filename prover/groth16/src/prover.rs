//! Proves witnesses of one circuit.

use std::sync::Arc;
use std::time::Instant;
use std::{fmt, thread};

use ark_bn254::Fr;
use rand::{CryptoRng, RngCore};
use sumac_msm::{Cpu, Pace, with_arithmetic};

use crate::budget::{Account, Reservation};
use crate::qap::Qap;
use crate::queries::Queries;
use crate::{KeyError, Proof, ProveError, ProvingKey, R1cs, TableBudget, VerifyingKey};

/// Proves witnesses of one circuit, on the current rayon pool. Any number of threads may prove
/// with it at once.
///
/// It starts without tables. Once it is in steady use, it builds them on a thread of its own,
/// named `sumac-tables`, while proofs go on.
pub struct Prover {
    qap: Qap,
    key: Arc<Prepared>,
}

/// What a prover shares with the thread that builds its tables.
struct Prepared {
    queries: Queries,
    account: Account,
}

impl Prover {
    /// Prepares to prove. It fails if the key is another circuit's.
    pub fn new(r1cs: R1cs, key: ProvingKey, budget: &TableBudget) -> Result<Self, KeyError> {
        Self::for_cpu(r1cs, key, budget, Cpu::detect())
    }

    pub(crate) fn for_cpu(
        r1cs: R1cs,
        key: ProvingKey,
        budget: &TableBudget,
        cpu: Cpu,
    ) -> Result<Self, KeyError> {
        if key.r1cs_hash != r1cs.hash() {
            return Err(KeyError::WrongCircuit("the R1CS hashes differ"));
        }
        let sizes = [
            key.verifying_key.gamma_abc_g1.len(),
            key.a.len(),
            key.h.len(),
        ];
        if sizes != [r1cs.public_inputs() + 1, r1cs.wires(), r1cs.domain_size()] {
            return Err(KeyError::Malformed("its sizes are not its circuit's"));
        }
        let queries = Queries::new(key, &r1cs, cpu);
        let account = budget.open(queries.table_bytes());
        Ok(Self {
            qap: Qap::new(r1cs),
            key: Arc::new(Prepared { queries, account }),
        })
    }

    /// The circuit.
    pub fn r1cs(&self) -> &R1cs {
        &self.qap.r1cs
    }

    /// The key under which the proofs verify.
    pub fn verifying_key(&self) -> &VerifyingKey {
        &self.key.queries.verifying_key
    }

    /// Proves a witness, `[1, public.., private..]`. The proof hides it only if `rng` is
    /// unpredictable. How long proving takes depends on the witness.
    pub fn prove(
        &self,
        witness: &[Fr],
        rng: &mut (impl RngCore + CryptoRng),
    ) -> Result<Proof, ProveError> {
        self.prove_at(witness, rng, Instant::now())
    }

    pub(crate) fn prove_at(
        &self,
        witness: &[Fr],
        rng: &mut dyn RngCore,
        now: Instant,
    ) -> Result<Proof, ProveError> {
        let Prepared { queries, account } = &*self.key;
        let scalars = with_arithmetic!(queries.cpu, |arith| self.qap.scalars(witness, arith))?;
        if let Some(reservation) = account.count_proof(now) {
            self.build_in_background(reservation);
        }
        let held = account.tables();
        let proof = queries.prove(&scalars, held.as_ref().map(|held| &held.tables));
        Ok(proof.blind(rng))
    }

    /// Whether the next proof will use tables.
    pub(crate) fn has_tables(&self) -> bool {
        self.key.account.tables().is_some()
    }

    /// The memory that this prover's tables take, once they are built.
    pub fn table_bytes(&self) -> usize {
        self.key.queries.table_bytes()
    }

    /// Builds the tables now, on the current pool. Returns whether the prover has them, which it
    /// does unless the budget has no room.
    pub fn build_tables(&self) -> bool {
        if !self.has_tables()
            && let Some(reservation) = self.key.account.reserve(Instant::now())
        {
            self.key.build(Pace::Parallel, reservation);
        }
        self.has_tables()
    }

    /// Builds on one thread outside the pool, so that no proof waits behind it.
    fn build_in_background(&self, reservation: Reservation) {
        let key = Arc::clone(&self.key);
        let build = move || {
            let wanted = || Arc::strong_count(&key) > 1 && key.account.tables().is_none();
            key.build(Pace::Serial(&wanted), reservation);
            key.account.end_background_build();
        };
        let builder = thread::Builder::new().name("sumac-tables".into());
        if builder.spawn(build).is_err() {
            // Proofs go on without tables, and the next one tries again.
            self.key.account.end_background_build();
        }
    }
}

impl Prepared {
    fn build(&self, pace: Pace, reservation: Reservation) {
        if let Some(tables) = self.queries.tables(pace) {
            self.account.install(tables, reservation);
        }
    }
}

impl fmt::Debug for Prover {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Prover")
            .field("r1cs", self.r1cs())
            .field("cpu", &self.key.queries.cpu)
            .field("has_tables", &self.has_tables())
            .finish_non_exhaustive()
    }
}
