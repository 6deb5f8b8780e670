//! A simulated network on top of a real link.
//!
//! The sender puts the time of its arrival before each message, and the receiver waits until then. All
//! processes of a machine share the clock, so the real link's own delay lies within the simulated one.

use std::num::NonZero;
use std::sync::{Arc, OnceLock};
use std::time::Duration;
use std::{io, thread};

use rustix::thread::set_current_timer_slack;
use rustix::time::ClockId;
use serde::{Deserialize, Serialize};
use sumac_doram::{Link, Peer, Step};

use crate::measure;

/// A sleep ends late, so it stops this many seconds short, and the thread yields for the rest.
const WAKING: f64 = 60e-6;

/// The line from each party to each other one.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Network {
    /// One way, in seconds.
    pub(super) latency: f64,
    /// The seconds for which a byte occupies the line.
    pub(super) byte_time: f64,
}

pub(super) struct SlowLink<L> {
    link: L,
    /// It delays nothing until this is set.
    network: Arc<OnceLock<Network>>,
    /// When the line to each peer will have sent all that it has been given.
    free_at: [f64; 2],
}

impl<L> SlowLink<L> {
    /// For use on this thread.
    pub(super) fn new(link: L, network: Arc<OnceLock<Network>>) -> io::Result<Self> {
        set_current_timer_slack(NonZero::new(1))?;
        Ok(Self {
            link,
            network,
            free_at: [0.0; 2],
        })
    }
}

impl<L: Link> Link for SlowLink<L> {
    fn send(&mut self, to: Peer, step: Step, bytes: &[u8]) -> io::Result<()> {
        let network = self.network.get().copied().unwrap_or_default();
        let free_at = &mut self.free_at[to as usize];
        *free_at = free_at.max(now()) + bytes.len() as f64 * network.byte_time;
        let arrival = *free_at + network.latency;
        self.link.send(to, step, &arrival.to_le_bytes())?;
        self.link.send(to, step, bytes)
    }

    fn receive(&mut self, from: Peer, step: Step, bytes: &mut [u8]) -> io::Result<()> {
        let mut arrival = [0; 8];
        self.link.receive(from, step, &mut arrival)?;
        self.link.receive(from, step, bytes)?;
        let arrival = f64::from_le_bytes(arrival);
        if arrival > now() {
            self.link.flush()?;
            if let Ok(sleep) = Duration::try_from_secs_f64(arrival - now() - WAKING) {
                thread::sleep(sleep);
            }
            while arrival > now() {
                thread::yield_now();
            }
        }
        Ok(())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.link.flush()
    }
}

fn now() -> f64 {
    measure::clock(ClockId::Monotonic)
}
