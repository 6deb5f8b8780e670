//! An oblivious hash table, in which each address may be asked for once (clauses O7 to O11).

use crate::cipher::{BLOCK_BYTES, Cipher, Key};
use crate::cpu::Cpu;
use crate::cuckoo::{self, SLOT_BYTES, SLOTS_PER_RECORD};
use crate::error::{Error, Result};
use crate::fault::{Fault, planted};
use crate::link::{Peer, Step};
use crate::lookup::{self, OUTCOME_BYTES};
use crate::pair::{Half, Pair};
use crate::party::{Party, Role};
use crate::record::{ADDRESS_BYTES, ALIBIS, FLAG, FLAG_BIT, FLAG_BYTE, Marked};
use crate::shared::{Bit, Shared, xor};
use crate::shuffle::{POSITION_BYTES, Shuffle};

/// A build gives up after this many keys. With distinct addresses even a second is all but never needed.
const MAX_KEYS: usize = 64;

/// What all tables of one memory have in common.
#[derive(Clone, Copy)]
pub(crate) struct Shape {
    pub(crate) cipher: Cipher,
    pub(crate) cpu: Cpu,
    /// The bytes of a record.
    pub(crate) width: usize,
    /// The records of a stash.
    pub(crate) stash: usize,
}

pub(crate) struct Table {
    pub(crate) key: Key,
    /// The members and the spares, in the order that all three know.
    pub(crate) contents: Marked,
    width: usize,
    slots: Half,
    /// For the holders, the place in `contents` of each position.
    moved: Vec<u32>,
    spare_positions: Shared,
    queries: usize,
}

/// The tags of a build, placed.
struct Index {
    key: Key,
    shuffle: Shuffle,
    slots: Half,
    /// The stash's positions, which only the holders keep.
    stash: Vec<u32>,
}

impl Table {
    /// Builds a table for `spares` queries. It also returns the stash, whose records it does not hold.
    pub(crate) fn build(
        party: &mut Party,
        shape: Shape,
        mut records: Shared,
        spares: usize,
    ) -> Result<(Self, Shared)> {
        let (width, count) = (shape.width, records.len() / shape.width);
        let addresses = rename_dummies(party, &mut records, width)?;
        let mut attempts = (0..MAX_KEYS).map(|_| Index::build(party, shape, &addresses, spares));
        let mut index = (attempts.find_map(Result::transpose))
            .unwrap_or(Err(Error::Inconsistent("two records have one address")))?;
        drop(addresses);

        append_dummies(party.role, &mut records, width, spares);
        let spare_positions = index.shuffle.positions(party, count)?;
        let moved = index.shuffle.move_again(party);
        let records = index.shuffle.apply(party, records, width)?;
        let mut table = Self {
            key: index.key,
            contents: Marked::new(records, width),
            width,
            slots: index.slots,
            moved,
            spare_positions,
            queries: 0,
        };
        let stash = table.take(party, Step::Stash, &index.stash, shape.stash)?;
        Ok((table, stash))
    }

    /// Asks for `tag`, or for a random one if `decoy` is set. It gives whether a member matched, and
    /// that member's payload, or zeros.
    pub(crate) fn query(
        &mut self,
        party: &mut Party,
        tag: &Shared,
        decoy: Bit,
    ) -> Result<(Bit, Shared)> {
        let term = decoy.select_term(&party.random(BLOCK_BYTES), tag);
        let outcomes = match party.open_to_holders(Step::Tag, term)? {
            Some(tag) => lookup::compare(party, &self.slots, &tag)?,
            None => lookup::deal(party)?,
        };

        let next_spare = self.queries * POSITION_BYTES;
        let spare = (self.spare_positions).slice(next_spare..next_spare + POSITION_BYTES);
        self.queries += 1;
        let (mut term, mut found) = (spare.0[0].clone(), Bit::default());
        for start in [0, OUTCOME_BYTES] {
            let end = start + POSITION_BYTES;
            let matches = outcomes.bit(8 * end);
            matches.add_product(&(&outcomes.slice(start..end) ^ &spare), 0, &mut term);
            found = found ^ matches;
        }
        let position = party.open_to_holders(Step::Position, term)?;
        if planted(Fault::FoundOpened) {
            party.open(Step::Position, &found.byte())?;
        }

        let position = position.map(u32::from_le_bytes);
        let record = self.take(party, Step::Taken, position.as_slice(), 1)?;
        Ok((found, record.slice(ALIBIS..self.width)))
    }

    /// Takes the `count` records at positions that only the holders know. The builder learns where they
    /// have been moved to, which tells it nothing of their tags.
    fn take(
        &mut self,
        party: &mut Party,
        step: Step,
        positions: &[u32],
        count: usize,
    ) -> Result<Shared> {
        let moved = |position: &u32| self.moved.get(*position as usize).copied();
        let places: Option<Vec<u32>> = positions.iter().map(moved).collect();
        let mut places = places.ok_or(Error::Inconsistent("a position is out of range"))?;
        places.sort_unstable();
        match party.role {
            Role::BUILDER => {
                places = decode(&party.receive(Peer::Next, step, count * POSITION_BYTES)?);
            }
            Role::FIRST_HOLDER => party.send(Peer::Previous, step, &encode(&places))?,
            _ => {}
        }
        let mut records = Shared::default();
        for place in places {
            let record = self.contents.take(place as usize, self.width);
            records.extend(&record.ok_or(Error::Inconsistent("a record is asked for twice"))?);
        }
        Ok(records)
    }
}

impl Index {
    /// Tries a new key. It gives `None` if the stash overflows, or two tags are equal.
    fn build(
        party: &mut Party,
        shape: Shape,
        addresses: &Shared,
        spares: usize,
    ) -> Result<Option<Self>> {
        let count = addresses.len() / ADDRESS_BYTES;
        let key = shape.cipher.draw_key(party, shape.cpu)?;
        let mut tags = shape.cipher.encipher(party, shape.cpu, &key, addresses)?;
        tags.extend(&Shared::zeros(spares * BLOCK_BYTES));
        let (shuffle, length) = (Shuffle::draw(party, count + spares), tags.len());
        let mut tags = shuffle.apply_for_holders(party, tags, BLOCK_BYTES)?;
        // The builder has seen one of these halves in another order.
        Pair::HOLDERS.refresh(party, &mut tags);

        let placed = match party.role {
            Role::BUILDER => {
                let mut tags = party.receive(Peer::Next, Step::Tags, length)?;
                let other_half = party.receive(Peer::Previous, Step::Tags, length)?;
                xor(&mut tags, &other_half);
                drop(other_half);
                share_placement(party, &tags, count, shape.stash)?.then(Default::default)
            }
            holder => {
                party.send(holder.peer(Role::BUILDER), Step::Tags, &tags)?;
                drop(tags);
                receive_placement(party, count, shape.stash)?
            }
        };
        Ok(placed.map(|(slots, stash)| Self {
            key,
            shuffle,
            slots,
            stash,
        }))
    }
}

/// The builder places the tags, and says whether it could. The stash's message starts with a byte
/// that says so too.
fn share_placement(party: &mut Party, tags: &[u8], count: usize, stash: usize) -> Result<bool> {
    let placement = cuckoo::place(tags.as_chunks().0, count, stash, &mut party.private);
    let message = match &placement {
        Some(placement) => [vec![1], encode(&placement.stash)].concat(),
        None => vec![0; 1 + stash * POSITION_BYTES],
    };
    for holder in Peer::BOTH {
        party.send(holder, Step::Stash, &message)?;
    }
    let Some(mut placement) = placement else {
        return Ok(false);
    };
    party.add_drawn(Peer::Next, &mut placement.slots);
    party.send(Peer::Previous, Step::Slots, &placement.slots)?;
    Ok(true)
}

/// A holder's half of the slots, and the stash's positions.
fn receive_placement(
    party: &mut Party,
    count: usize,
    stash: usize,
) -> Result<Option<(Half, Vec<u32>)>> {
    let builder = party.role.peer(Role::BUILDER);
    let message = party.receive(builder, Step::Stash, 1 + stash * POSITION_BYTES)?;
    let [1, stash @ ..] = message.as_slice() else {
        return Ok(None);
    };
    let length = count * SLOTS_PER_RECORD * SLOT_BYTES;
    let slots = match party.role {
        Role::FIRST_HOLDER => party.draw(builder, length),
        _ => party.receive(builder, Step::Slots, length)?,
    };
    Ok(Some((slots, decode(stash))))
}

/// Gives each dummy its index as its address, under the flag, so that all addresses differ. It returns
/// the addresses.
fn rename_dummies(party: &mut Party, records: &mut Shared, width: usize) -> Result<Shared> {
    let mut addresses = records.map(|share| {
        let each = share.chunks(width).filter_map(<[u8]>::first_chunk);
        (each.copied().collect::<Vec<[u8; ADDRESS_BYTES]>>()).into_flattened()
    });
    if planted(Fault::DummiesNotRenamed) {
        return Ok(addresses);
    }
    let mut term = addresses.0[0].clone();
    let names = party.role.public_share(&mut addresses).unwrap_or_default();
    for (index, address) in (0u128..).zip(names.chunks_mut(ADDRESS_BYTES)) {
        xor(address, &(1 << FLAG_BIT | index).to_le_bytes());
    }
    for (index, term) in term.chunks_mut(ADDRESS_BYTES).enumerate() {
        let is_dummy = records.bit(8 * index * width + FLAG_BIT);
        is_dummy.add_product(&addresses, index * ADDRESS_BYTES, term);
    }
    let addresses = party.replicate(Step::Rename, term)?;
    for (records, addresses) in records.0.iter_mut().zip(&addresses.0) {
        for (record, address) in (records.chunks_mut(width)).zip(addresses.chunks(ADDRESS_BYTES)) {
            record[..ADDRESS_BYTES].copy_from_slice(address);
        }
    }
    Ok(addresses)
}

/// Appends dummies that are otherwise zero.
pub(crate) fn append_dummies(role: Role, records: &mut Shared, width: usize, count: usize) {
    let start = records.len();
    for share in &mut records.0 {
        share.reserve_exact(count * width);
        share.resize(start + count * width, 0);
    }
    if let Some(share) = role.public_share(records) {
        (share[start..].chunks_mut(width)).for_each(|dummy| dummy[FLAG_BYTE] = FLAG);
    }
}

fn encode(positions: &[u32]) -> Vec<u8> {
    positions.iter().flat_map(|it| it.to_le_bytes()).collect()
}

fn decode(bytes: &[u8]) -> Vec<u32> {
    let each = bytes.as_chunks().0.iter();
    each.map(|bytes| u32::from_le_bytes(*bytes)).collect()
}
