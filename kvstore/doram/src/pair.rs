//! Secrets that two parties hold as halves u ⊕ v, and the third not at all (clause O3).

use crate::error::Result;
use crate::fault::{Fault, planted};
use crate::link::{Peer, Step};
use crate::party::{Party, Role};
use crate::shared::{Shared, xor};

/// Two of the parties.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Pair {
    pub(crate) without: Role,
}

/// A party's half of a secret. That of the party outside the pair is empty.
pub(crate) type Half = Vec<u8>;

impl Pair {
    pub(crate) const HOLDERS: Self = Self {
        without: Role::BUILDER,
    };

    /// The pair's other member, unless `role` is outside it.
    pub(crate) fn partner(self, role: Role) -> Option<Peer> {
        (role != self.without).then(|| role.peer(Role(3 - role.0 - self.without.0)))
    }

    /// Makes halves of replicated shares, without a message.
    pub(crate) fn fold(self, role: Role, Shared([mut first, second]): Shared) -> Half {
        match self.partner(role) {
            Some(Peer::Next) => {
                xor(&mut first, &second);
                first
            }
            Some(Peer::Previous) => second,
            None => Half::new(),
        }
    }

    /// Makes the halves random anew.
    pub(crate) fn refresh(self, party: &mut Party, half: &mut Half) {
        if let Some(partner) = self.partner(party.role)
            && !planted(Fault::StaleHalves)
        {
            party.add_drawn(partner, half);
        }
    }

    /// Passes a secret of `length` bytes to another pair. The member that leaves sends its half, made
    /// random anew, to the one that joins.
    pub(crate) fn pass(
        self,
        to: Self,
        party: &mut Party,
        mut half: Half,
        length: usize,
    ) -> Result<Half> {
        let (role, leaver, joiner) = (party.role, to.without, self.without);
        self.refresh(party, &mut half);
        if role == leaver {
            party.send(role.peer(joiner), Step::Shuffle, &half)?;
            Ok(Half::new())
        } else if role == joiner {
            party.receive(role.peer(leaver), Step::Shuffle, length)
        } else {
            Ok(half)
        }
    }

    /// Makes replicated shares of a secret of `length` bytes. Each member draws the share that it has
    /// in common with the third party, and the two exchange what is left of their halves.
    pub(crate) fn reshare(
        self,
        party: &mut Party,
        step: Step,
        mut half: Half,
        length: usize,
    ) -> Result<Shared> {
        let Some(partner) = self.partner(party.role) else {
            return Ok(party.random(length));
        };
        let drawn = party.draw(party.role.peer(self.without), length);
        xor(&mut half, &drawn);
        let own = party.exchange(partner, step, &half)?;
        Ok(Shared(match partner {
            Peer::Next => [drawn, own],
            Peer::Previous => [own, drawn],
        }))
    }
}
