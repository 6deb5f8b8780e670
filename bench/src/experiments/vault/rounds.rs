//! Rounds: the longest chain of messages in which each waits for the one before.
//!
//! Each party notes the order in which it sends and receives. Lamport's clocks are run over those notes
//! afterwards, so no message has to carry one.

use std::collections::VecDeque;
use std::iter::repeat_n;
use std::mem;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use sumac_doram::Peer;

/// The letter of a message to each peer, and of one from each.
const SENT: [char; 2] = ['p', 'n'];
const RECEIVED: [char; 2] = ['P', 'N'];

/// The order of one party's messages, a letter for each.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Order {
    /// Stretches, each with how often it came in a row. Most accesses are like the one before.
    stretches: Vec<(String, usize)>,
    open: String,
}

impl Order {
    pub(super) fn sent(&mut self, to: Peer) {
        self.open.push(SENT[to as usize]);
    }

    pub(super) fn received(&mut self, from: Peer) {
        self.open.push(RECEIVED[from as usize]);
    }

    /// Ends a stretch. That only saves memory.
    pub(super) fn fold(&mut self) {
        match self.stretches.last_mut() {
            Some((last, count)) if *last == self.open => {
                *count += 1;
                self.open.clear();
            }
            _ => self.stretches.push((mem::take(&mut self.open), 1)),
        }
    }

    fn letters(&self) -> impl Iterator<Item = char> {
        let stretches = (self.stretches.iter()).flat_map(|(it, count)| repeat_n(it, *count));
        stretches.chain([&self.open]).flat_map(|it| it.chars())
    }
}

/// The rounds that parties 0, 1 and 2 have taken together.
pub(super) fn count(orders: [&Order; 3]) -> Result<u64> {
    let mut letters = orders.map(|order| order.letters().peekable());
    // By sender and receiver, the round in which each message arrives.
    let mut under_way: [[VecDeque<u64>; 3]; 3] = Default::default();
    let (mut clocks, mut has_moved) = ([0; 3], true);
    while mem::take(&mut has_moved) {
        for (party, (letters, clock)) in letters.iter_mut().zip(&mut clocks).enumerate() {
            while let Some(letter) = letters.peek() {
                let is_next = letter.eq_ignore_ascii_case(&SENT[Peer::Next as usize]);
                let peer = Peer::BOTH[usize::from(is_next)].of(party);
                if SENT.contains(letter) {
                    under_way[party][peer].push_back(*clock + 1);
                } else if let Some(round) = under_way[peer][party].pop_front() {
                    *clock = round.max(*clock);
                } else {
                    break;
                }
                letters.next();
                has_moved = true;
            }
        }
    }
    let are_all_read = letters.iter_mut().all(|it| it.peek().is_none());
    ensure!(
        are_all_read && under_way.iter().flatten().all(VecDeque::is_empty),
        "the messages that were sent are not those that were received"
    );
    Ok(clocks.into_iter().fold(0, u64::max))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rounds(parties: [&str; 3], times: usize) -> Option<u64> {
        let orders = parties.map(|letters| {
            let mut order = Order::default();
            for _ in 0..times {
                order.open += letters;
                order.fold();
            }
            order
        });
        count(orders.each_ref()).ok()
    }

    #[test]
    fn only_messages_that_wait_for_each_other_add_rounds() {
        assert_eq!(rounds(["pN"; 3], 5), Some(5));
        assert_eq!(rounds(["ppNN"; 3], 5), Some(5));
        assert_eq!(rounds(["nP", "Pn", "Pn"], 5), Some(15));
        assert_eq!(rounds(["n", "P", ""], 5), Some(1));
    }

    #[test]
    fn a_message_with_only_one_end_is_an_error() {
        assert_eq!(rounds(["n", "", ""], 1), None);
        assert_eq!(rounds(["", "P", ""], 1), None);
    }
}
