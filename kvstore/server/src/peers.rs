//! The open connections, and which of them gives way to a new one.
//!
//! A connection shows no token before it has been accepted, so no room can be set aside for those
//! who hold one. A new connection takes the place of a stranger's instead.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::net::{IpAddr, Ipv6Addr};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::Extensions;

use crate::limits::STRANGER_CALLS_PER_CONNECTION;

/// The other end of a connection. Each of its calls carries this among its extensions.
pub(crate) struct Peer {
    network: IpAddr,
    kept: AtomicBool,
    /// Ends the connection, and is cancelled when that has ended.
    pub(crate) hang_up: CancellationToken,
    /// Room for calls without a token that no other connection can take.
    pub(crate) own_calls: Arc<Semaphore>,
}

impl Peer {
    pub(crate) fn of(call: &Extensions) -> Option<&Self> {
        call.get::<Arc<Self>>().map(Arc::as_ref)
    }
}

/// From now on, the connection of the call with these extensions gives way to no other.
pub fn keep_connection(call: &Extensions) {
    if let Some(peer) = Peer::of(call) {
        peer.kept.store(true, Ordering::Relaxed);
    }
}

pub(crate) struct Peers {
    /// Oldest first. Those that have left are removed before the list grows or one must go.
    open: Vec<Arc<Peer>>,
    limit: usize,
    hang_up: CancellationToken,
}

impl Peers {
    /// `hang_up` ends every connection.
    pub(crate) fn new(limit: usize, hang_up: CancellationToken) -> Self {
        Self {
            open: Vec::new(),
            limit,
            hang_up,
        }
    }

    /// Makes room for a connection from `address`, unless all others are kept.
    pub(crate) fn admit(&mut self, address: IpAddr) -> Option<Arc<Peer>> {
        if self.open.len() >= self.limit.min(self.open.capacity()) {
            self.open.retain(|peer| !peer.hang_up.is_cancelled());
        }
        if self.open.len() >= self.limit {
            let place = self.first_to_go()?;
            self.open.remove(place).hang_up.cancel();
            tracing::debug!("too many connections: closed a stranger's");
        }
        let peer = Arc::new(Peer {
            network: network(address),
            kept: AtomicBool::new(false),
            // A token of its own, since each poll locks it.
            hang_up: self.hang_up.child_token(),
            own_calls: Arc::new(Semaphore::new(STRANGER_CALLS_PER_CONNECTION)),
        });
        self.open.push(peer.clone());
        Some(peer)
    }

    /// The oldest stranger of the network that has the most. So one machine that connects without
    /// pause closes its own connections, and not one that is about to show its token.
    fn first_to_go(&self) -> Option<usize> {
        let mut networks = HashMap::new();
        for (place, peer) in self.open.iter().enumerate() {
            if !peer.kept.load(Ordering::Relaxed) {
                networks
                    .entry(peer.network)
                    .or_insert((0, Reverse(place)))
                    .0 += 1;
            }
        }
        networks.into_values().max().map(|(_, oldest)| oldest.0)
    }
}

/// One machine may have a whole /64 of IPv6.
fn network(address: IpAddr) -> IpAddr {
    match address.to_canonical() {
        IpAddr::V6(address) => Ipv6Addr::from_bits(address.to_bits() >> 64 << 64).into(),
        address => address,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn admit(peers: &mut Peers, address: &str) -> Option<Arc<Peer>> {
        peers.admit(address.parse().unwrap())
    }

    #[test]
    fn a_flood_from_one_network_closes_only_its_own_connections() {
        let mut peers = Peers::new(3, CancellationToken::new());
        let quiet = admit(&mut peers, "2001:db8:1::1").unwrap();
        let flood: Vec<_> = (1..=9)
            .map(|host| admit(&mut peers, &format!("2001:db8:2::{host}")).unwrap())
            .collect();
        assert!(!quiet.hang_up.is_cancelled());
        for (place, peer) in flood.iter().enumerate() {
            assert_eq!(peer.hang_up.is_cancelled(), place < 7);
        }
    }

    #[test]
    fn a_kept_connection_gives_way_only_by_leaving() {
        let mut peers = Peers::new(1, CancellationToken::new());
        let (kept, mut call) = (admit(&mut peers, "::1").unwrap(), Extensions::new());
        call.insert(kept.clone());
        keep_connection(&call);
        assert!(admit(&mut peers, "::1").is_none());
        kept.hang_up.cancel();
        assert!(admit(&mut peers, "::1").is_some());
    }
}
