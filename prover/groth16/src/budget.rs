//! Decides which provers get tables, within the memory that they share.
//!
//! A prover earns its tables by use: building them costs about what they save over some dozens of
//! proofs. They stay until another prover has earned the room and they are idle.

use std::fmt;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Weak};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use crate::queries::Tables;

/// The proofs, with no idle spell between them, that earn a prover its tables.
pub(crate) const PROOFS_TO_EARN_TABLES: u32 = 16;
/// A prover is idle when it has begun no proof for this long.
pub(crate) const IDLE_AFTER: Duration = Duration::from_secs(120);

/// The memory that provers may spend on tables, together. Clones share one budget.
#[derive(Clone)]
pub struct TableBudget(Arc<Inner>);

struct Inner {
    limit: usize,
    /// Grows only under the lock of `accounts`.
    used: AtomicUsize,
    accounts: Mutex<Vec<Weak<Mutex<Usage>>>>,
}

impl TableBudget {
    /// The default budget: 2 GB.
    pub const DEFAULT_BYTES: usize = 2_000_000_000;

    /// A budget of `bytes`. With 0, no tables are built.
    pub fn new(bytes: usize) -> Self {
        Self(Arc::new(Inner {
            limit: bytes,
            used: AtomicUsize::new(0),
            accounts: Mutex::default(),
        }))
    }

    /// The bytes that tables hold now, those being built included.
    pub(crate) fn used(&self) -> usize {
        self.0.used.load(Ordering::Relaxed)
    }

    /// Opens the account of a prover whose tables would take `bytes`.
    pub(crate) fn open(&self, bytes: usize) -> Account {
        let usage = Arc::new(Mutex::new(Usage {
            tables: None,
            building: false,
            last_used: Instant::now(),
            streak: 0,
        }));
        let mut accounts = self.0.accounts.lock();
        accounts.retain(|account| account.strong_count() > 0);
        accounts.push(Arc::downgrade(&usage));
        let budget = self.clone();
        Account {
            budget,
            bytes,
            usage,
        }
    }

    /// Sets `bytes` aside. If evicting idle tables makes room, it evicts the longest idle first.
    fn reserve(&self, bytes: usize, now: Instant) -> Option<Reservation> {
        let accounts = self.0.accounts.lock();
        let shortfall = || {
            self.used()
                .saturating_add(bytes)
                .saturating_sub(self.0.limit)
        };
        let mut idle = Vec::new();
        for account in accounts.iter().filter_map(Weak::upgrade) {
            let usage = account.lock();
            if let Some(held) = usage.tables.as_ref().filter(|_| usage.is_idle(now)) {
                idle.push((
                    usage.last_used,
                    held.reservation.bytes,
                    Arc::clone(&account),
                ));
            }
        }
        if idle.iter().map(|(_, bytes, _)| bytes).sum::<usize>() < shortfall() {
            return None;
        }
        idle.sort_by_key(|&(last_used, ..)| last_used);
        for (.., account) in idle.iter().take_while(|_| shortfall() > 0) {
            account.lock().tables = None;
        }
        // A proof that is still running keeps its evicted tables, and their memory.
        (shortfall() == 0).then(|| {
            self.0.used.fetch_add(bytes, Ordering::Relaxed);
            let budget = self.clone();
            Reservation { budget, bytes }
        })
    }
}

impl Default for TableBudget {
    fn default() -> Self {
        Self::new(Self::DEFAULT_BYTES)
    }
}

impl fmt::Debug for TableBudget {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TableBudget({} of {} bytes)", self.used(), self.0.limit)
    }
}

/// Memory that counts against a budget until this is dropped.
pub(crate) struct Reservation {
    budget: TableBudget,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.budget.0.used.fetch_sub(self.bytes, Ordering::Relaxed);
    }
}

/// Tables, and the memory that they were granted.
pub(crate) struct Held {
    pub(crate) tables: Tables,
    reservation: Reservation,
}

struct Usage {
    tables: Option<Arc<Held>>,
    /// Whether a build runs in the background.
    building: bool,
    last_used: Instant,
    /// The proofs since the prover was last idle.
    streak: u32,
}

impl Usage {
    fn is_idle(&self, now: Instant) -> bool {
        now.saturating_duration_since(self.last_used) >= IDLE_AFTER
    }
}

/// One prover's standing with a budget. No lock is held while proving or building, so any number
/// of proofs can share a pool.
pub(crate) struct Account {
    budget: TableBudget,
    bytes: usize,
    usage: Arc<Mutex<Usage>>,
}

impl Account {
    pub(crate) fn tables(&self) -> Option<Arc<Held>> {
        self.usage.lock().tables.clone()
    }

    /// Counts a proof. If that earns tables and there is room, the caller is to build them, and
    /// then to call [`end_background_build`](Self::end_background_build).
    pub(crate) fn count_proof(&self, now: Instant) -> Option<Reservation> {
        let mut usage = self.usage.lock();
        let before = if usage.is_idle(now) { 0 } else { usage.streak };
        (usage.streak, usage.last_used) = (before.saturating_add(1), now);
        if usage.streak < PROOFS_TO_EARN_TABLES || usage.building || usage.tables.is_some() {
            return None;
        }
        usage.building = true;
        drop(usage);
        let reservation = self.reserve(now);
        if reservation.is_none() {
            self.end_background_build();
        }
        reservation
    }

    pub(crate) fn end_background_build(&self) {
        self.usage.lock().building = false;
    }

    pub(crate) fn reserve(&self, now: Instant) -> Option<Reservation> {
        self.budget.reserve(self.bytes, now)
    }

    pub(crate) fn install(&self, tables: Tables, reservation: Reservation) {
        let mut usage = self.usage.lock();
        usage.tables = Some(Arc::new(Held {
            tables,
            reservation,
        }));
        usage.last_used = usage.last_used.max(Instant::now());
    }
}
