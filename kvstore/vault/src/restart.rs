//! The start of a run: the parties compare their settings and their disks, and refill one that lacks
//! something (clause O17).

use sumac_client::vault::MAX_RECORDS;
use sumac_doram::{Params, Party, Peer, Shared};

use crate::batch::Batch;
use crate::choice::{Choice, Holding, Name, Run, VAULT_BYTES, choose, in_common};
use crate::fault::{Fault, planted};
use crate::generations::{Contents, Generations};
use crate::{Error, Result};

/// The version of all that parties send each other.
const PROTOCOL: u32 = 1;
/// The most bytes of what a party says of its settings, or of its generations.
const MAX_STATEMENT_BYTES: usize = 1 << 20;
/// A memory holds fewer than so many times its size in records.
const MAX_RECORDS_PER_SIZE: usize = 4;

/// What all three parties must have in common.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The memory's sizes.
    pub params: Params,
    /// The size at which the vault is full.
    pub max_records: u64,
}

/// Agrees on the state to go on from. It returns this party's shares of it, and the name that it will
/// be saved under. What is new in the run's name is the XOR of each party's `nonce`.
pub(crate) fn agree(
    party: &mut Party,
    generations: &Generations,
    settings: Settings,
    nonce: Run,
) -> Result<(Contents, Name)> {
    let (params, number) = (settings.params, party.number());
    let own = format!("{PROTOCOL} {} {}", params.cipher, settings.max_records).into_bytes();
    let other = compare(party, &own)?.iter().position(|said| *said != own);
    if let Some(other) = other.filter(|_| !planted(Fault::SettingsIgnored)) {
        return Err(Error::Disagreement(other));
    }
    let nonces = compare(party, &nonce)?;
    let mut run: Run = std::array::from_fn(|at| {
        let bytes = nonces.iter().filter_map(|nonce| nonce.get(at));
        bytes.fold(0, |sum, byte| sum ^ byte)
    });

    let own: Vec<u8> = generations
        .holdings()?
        .iter()
        .flat_map(Holding::encode)
        .collect();
    let holdings: [Vec<_>; 3] = compare(party, &own)?.map(|said| {
        said.chunks(Holding::BYTES)
            .filter_map(Holding::decode)
            .collect()
    });
    let choice = choose(&holdings)?;
    let mut kept = in_common(&holdings, number);
    if planted(Fault::NoFallback) {
        kept.retain(|name| Some(*name) == choice.map(|it| it.name));
    }
    generations.keep_only(&kept)?;

    if let Some(choice) = choice {
        run[..VAULT_BYTES].copy_from_slice(&choice.name.run[..VAULT_BYTES]);
    }
    let name = Name {
        number: choice.map_or(0, |it| it.name.number) + 1,
        start: choice.map_or(0, |it| it.name.start + it.batches),
        run,
    };
    let contents = match choice {
        None => Contents::default(),
        Some(choice) if choice.needy == Some(number) => be_refilled(party, choice, &params)?,
        Some(choice) => load(party, generations, choice)?,
    };
    Ok((contents, name))
}

/// Tells both peers something, and returns what each of the three has told.
fn compare(party: &mut Party, own: &[u8]) -> Result<[Vec<u8>; 3]> {
    let mut all = [(); 3].map(|()| own.to_vec());
    Peer::BOTH
        .into_iter()
        .try_for_each(|peer| tell(party, peer, own))?;
    // The peers must hear it even if this party then gives up, or is busy with its disk.
    party.flush()?;
    for peer in Peer::BOTH {
        all[peer.of(party.number())] = hear(party, peer, MAX_STATEMENT_BYTES)?;
    }
    Ok(all)
}

/// Reads the chosen state, and sends a party that lacks it the share that the two have in common.
fn load(party: &mut Party, generations: &Generations, choice: Choice) -> Result<Contents> {
    let mut contents = generations.load(choice.name)?;
    if (contents.batches.len() as u64) < choice.batches {
        return Err(inconsistent("a journal has shrunk since it was read"));
    }
    contents.batches.truncate(choice.batches as usize);
    let is_needy = |peer: &Peer| Some(peer.of(party.number())) == choice.needy;
    if let Some(needy) = Peer::BOTH.into_iter().find(is_needy) {
        tracing::info!(party = choice.needy, "refilling a party");
        tell(party, needy, &contents.records.0[needy as usize])?;
        for batch in &contents.batches {
            party.tell(needy, &[batch.is_full.into()])?;
            tell(party, needy, &batch.requests.0[needy as usize])?;
        }
    }
    Ok(contents)
}

fn be_refilled(party: &mut Party, choice: Choice, params: &Params) -> Result<Contents> {
    tracing::warn!("this party lacks some of the vault's state; the other two refill it");
    let most = MAX_RECORDS_PER_SIZE * *MAX_RECORDS.end() as usize * params.record_bytes();
    let hear_shares = |party: &mut Party| {
        let shares = [
            hear(party, Peer::Previous, most)?,
            hear(party, Peer::Next, most)?,
        ];
        let are_alike = shares[0].len() == shares[1].len();
        (are_alike.then_some(Shared(shares))).ok_or(inconsistent("the refills differ in length"))
    };
    let (records, mut batches) = (hear_shares(party)?, Vec::new());
    for _ in 0..choice.batches {
        let flags = [party.hear(Peer::Previous, 1)?, party.hear(Peer::Next, 1)?];
        let (is_full, requests) = (flags[0] == [1], hear_shares(party)?);
        if flags[0] != flags[1] || !Batch::can_have(requests.len()) {
            return Err(inconsistent("the refills differ in a batch"));
        }
        batches.push(Batch { is_full, requests });
    }
    Ok(Contents { records, batches })
}

/// Sends bytes whose length the peer does not know.
fn tell(party: &mut Party, to: Peer, bytes: &[u8]) -> Result<()> {
    party.tell(to, &(bytes.len() as u64).to_le_bytes())?;
    Ok(party.tell(to, bytes)?)
}

fn hear(party: &mut Party, from: Peer, most: usize) -> Result<Vec<u8>> {
    let length = party.hear(from, 8)?.try_into().map(u64::from_le_bytes);
    let length = length.ok().filter(|length| *length <= most as u64);
    let length = length.ok_or(inconsistent("a message is too long"))?;
    Ok(party.hear(from, length as usize)?)
}

fn inconsistent(what: &'static str) -> Error {
    sumac_doram::Error::Inconsistent(what).into()
}
