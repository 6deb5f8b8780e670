//! Proofs, blocks and states, each from the first server whose answer passes its checks.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use sumac_dictionary::{
    Ask, Base, Block, Delta, DictionaryId, Genesis, Proof, Proofs, SignedHeader, Snapshot,
    Validator,
};
use sumac_proto::dictionary::v1::{DescribeRequest, JoinRequest, Part, ProveRequest, ReadRequest};
use sumac_trace::Hash;
use tokio::time::{Instant, sleep_until, timeout};

use super::servers::{Fault, First, Server, Servers};
use crate::{Endpoint, Error, retry};

/// How long an archive gets to catch up with a block that the client has seen.
const CATCH_UP: Duration = Duration::from_secs(2);
/// How long a vain wait for a block takes at least, so that a server which does not wait causes no busy
/// loop.
const LEAST_WAIT: Duration = Duration::from_millis(200);

/// The servers of one dictionary. Clones share them.
#[derive(Clone)]
pub struct Dictionary {
    pub(super) genesis: Arc<Genesis>,
    pub(super) servers: Arc<Servers>,
    newest: Arc<AtomicU64>,
    pub(super) names_archive: bool,
}

/// A proof that has been checked.
#[derive(Clone, Debug)]
pub struct Proven {
    /// The block in whose state it holds.
    pub head: SignedHeader,
    /// The proof.
    pub proof: Proof,
}

/// Blocks that the sequencer has signed. They are not validated.
#[derive(Debug)]
pub struct News {
    /// The blocks, in order.
    pub blocks: Vec<Block>,
    /// The newest that their server has.
    pub head: SignedHeader,
}

impl Proven {
    /// The bytes that it takes when it is sent alone.
    pub fn bytes(&self) -> usize {
        let (head, list) = (self.head, vec![self.proof.clone()]);
        Proofs { head, list }.to_bytes().len()
    }

    /// The value of the key that it covers, unless that is absent.
    pub fn value(&self) -> Option<&[u8]> {
        self.proof.context.slot.value_of(&self.proof.ask.key)
    }
}

#[doc(hidden)]
impl Endpoint {
    /// Connects to a dictionary's sequencer or archive. `archives` are further servers, with the same
    /// settings and no token. Without `pinned`, it takes this server's word for which dictionary it is.
    pub async fn dictionary(
        &self,
        pinned: Option<DictionaryId>,
        archives: &[String],
    ) -> Result<Dictionary, Error> {
        let servers = Arc::new(Servers::new(self, archives)?);
        let mut round = servers.round(First::Named);
        while let Some((server, patience)) = round.next() {
            let described = describe(server, patience.min(retry::READ_PATIENCE), pinned).await;
            if let Some((genesis, head, is_sequencer)) = round.take(server, described) {
                return Ok(Dictionary {
                    genesis: genesis.into(),
                    names_archive: !is_sequencer && std::ptr::eq(server, servers.named()),
                    servers: servers.clone(),
                    newest: Arc::new(head.number().into()),
                });
            } else if pinned.is_none() {
                break;
            }
        }
        Err(round.error())
    }

    /// The same for a dictionary that is known. It connects when it is first used.
    pub fn dictionary_of(
        &self,
        genesis: Arc<Genesis>,
        archives: &[String],
    ) -> Result<Dictionary, Error> {
        Ok(Dictionary {
            genesis,
            servers: Servers::new(self, archives)?.into(),
            newest: Arc::default(),
            names_archive: false,
        })
    }
}

async fn describe(
    server: &Server,
    patience: Duration,
    pinned: Option<DictionaryId>,
) -> Result<(Genesis, SignedHeader, bool), Error> {
    let reply = server.call(
        patience,
        &DescribeRequest {},
        |mut grpc, _, request| async move { grpc.describe(request).await },
    );
    let reply = reply.await?;
    let genesis = Genesis::from_bytes(&reply.genesis).map_err(Error::bad_answer)?;
    if let Some(pinned) = pinned.filter(|pinned| *pinned != genesis.id()) {
        return Err(Error::Input(format!(
            "{} has the dictionary {}, not {pinned}; check the address and the id",
            server.endpoint.url,
            genesis.id()
        )));
    }
    let head = signed_header(&genesis, &reply.head)?;
    Ok((genesis, head, reply.is_sequencer))
}

fn signed_header(genesis: &Genesis, bytes: &[u8]) -> Result<SignedHeader, Error> {
    let head = SignedHeader::from_bytes(bytes).map_err(Error::bad_answer)?;
    head.check(genesis).map_err(Error::bad_answer)?;
    Ok(head)
}

impl Dictionary {
    /// Its genesis.
    pub fn genesis(&self) -> &Arc<Genesis> {
        &self.genesis
    }

    /// The newest signed block that this client has heard of.
    pub fn newest(&self) -> u64 {
        self.newest.load(Ordering::Relaxed)
    }

    /// The servers that have failed so far.
    pub fn faults(&self) -> Vec<Fault> {
        self.servers.faults()
    }

    /// Checks a signed header, and notes that its block exists.
    pub(super) fn hear(&self, head: &[u8]) -> Result<SignedHeader, Error> {
        let head = signed_header(&self.genesis, head)?;
        self.newest.fetch_max(head.number(), Ordering::Relaxed);
        Ok(head)
    }

    /// A proof for each of `asks`, each in the state after block `at_least` or a later one.
    pub async fn prove(
        &self,
        asks: impl IntoIterator<Item = Ask>,
        at_least: u64,
    ) -> Result<Vec<Proven>, Error> {
        let (asks, mut proven) = (Vec::from_iter(BTreeSet::from_iter(asks)), Vec::new());
        for some in asks.chunks(Proofs::MOST) {
            let mut open = BTreeSet::from_iter(some.iter().copied());
            let mut round = self.servers.round(First::Archives);
            while !open.is_empty() {
                let Some((server, patience)) = round.next() else {
                    let cause =
                        format!("no archive has the bucket of a key, as of block {at_least}");
                    let advice = "name one that has it with --archive, or try later";
                    let withheld = || self.servers.named().endpoint.unanswered(cause, advice);
                    return Err(round.failure().unwrap_or_else(withheld));
                };
                let proofs = self.proofs(server, patience, &open, at_least).await;
                if let Some(Proofs { head, list }) = round.take(server, proofs) {
                    let wanted = list.into_iter().filter(|proof| open.remove(&proof.ask));
                    proven.extend(wanted.map(|proof| Proven { head, proof }));
                }
            }
        }
        Ok(proven)
    }

    async fn proofs(
        &self,
        server: &Server,
        patience: Duration,
        asks: &BTreeSet<Ask>,
        at_least: u64,
    ) -> Result<Proofs, Error> {
        let request = ProveRequest {
            asks: asks.iter().map(Ask::to_bytes).collect(),
            at_least,
            wait_ms: retry::milliseconds(CATCH_UP.min(server.endpoint.timeout / 2)),
        };
        let reply = server.call(patience, &request, |mut grpc, _, request| async move {
            grpc.prove(request).await
        });
        let proofs = Proofs::from_bytes(&reply.await?.proofs).map_err(Error::bad_answer)?;
        proofs.check(&self.genesis).map_err(Error::bad_answer)?;
        let last = proofs.head.number();
        self.newest.fetch_max(last, Ordering::Relaxed);
        // As a failure, it spares the next questions the same wait.
        if last < at_least {
            let cause = format!("it is behind, at block {last} and not {at_least}");
            return Err((server.endpoint).unanswered(cause, "try later, or name another archive"));
        }
        Ok(proofs)
    }

    /// The first of some blocks: as many as one answer holds, or none if they do not exist yet. With
    /// `waits`, a server gets some seconds for the first to appear.
    pub async fn blocks(&self, numbers: RangeInclusive<u64>, waits: bool) -> Result<News, Error> {
        let check = |number, bytes: &[u8]| {
            let block = Block::from_bytes(bytes).map_err(Error::bad_answer)?;
            self.check_place(&block.head, number)?;
            block.check_whole().map_err(Error::bad_answer)?;
            Ok(block)
        };
        let started = Instant::now();
        let (blocks, head) = self.read(Part::Block, numbers, waits, check).await?;
        if waits && blocks.is_empty() {
            sleep_until(started + LEAST_WAIT).await;
        }
        Ok(News { blocks, head })
    }

    /// The signed headers of the first of some blocks, which must exist.
    pub(super) async fn headers(
        &self,
        numbers: RangeInclusive<u64>,
    ) -> Result<Vec<SignedHeader>, Error> {
        let check = |number, bytes: &[u8]| {
            let head = SignedHeader::from_bytes(bytes).map_err(Error::bad_answer)?;
            self.check_place(&head, number).map(|()| head)
        };
        let first = *numbers.start();
        let (headers, _) = self.read(Part::Header, numbers, false, check).await?;
        self.some_of(first, headers)
    }

    /// The parts that were read from block `first` on, unless there are none.
    pub(super) fn some_of<T>(&self, first: u64, parts: Vec<T>) -> Result<Vec<T>, Error> {
        if parts.is_empty() {
            let (endpoint, cause) = (
                &self.servers.named().endpoint,
                format!("it lacks block {first}"),
            );
            return Err(endpoint.unanswered(cause, "try later, or name another archive"));
        }
        Ok(parts)
    }

    fn check_place(&self, head: &SignedHeader, number: u64) -> Result<(), Error> {
        head.check(&self.genesis).map_err(Error::bad_answer)?;
        let misplaced = || Error::BadAnswer(format!("it gives another block for block {number}"));
        (head.number() == number)
            .then_some(())
            .ok_or_else(misplaced)
    }

    /// A server that has none of the blocks may be behind, or say so falsely. So the others are asked too.
    async fn read<T>(
        &self,
        part: Part,
        numbers: RangeInclusive<u64>,
        waits: bool,
        check: impl Fn(u64, &[u8]) -> Result<T, Error>,
    ) -> Result<(Vec<T>, SignedHeader), Error> {
        let (mut round, mut behind) = (self.servers.round(First::Named), None);
        while let Some((server, patience)) = round.next() {
            let (first, waits) = (*numbers.start(), waits && behind.is_none());
            if behind.is_some() && first > self.newest() && !self.has_block(server, first).await {
                continue;
            }
            let read = self.read_from((server, patience), part, numbers.clone(), waits, &check);
            match round.take(server, read.await) {
                Some((parts, head)) if parts.is_empty() => _ = behind.get_or_insert((parts, head)),
                Some(answer) => return Ok(answer),
                None => {}
            }
        }
        behind.ok_or_else(|| round.error())
    }

    /// Whether a server soon shows a block that may well not exist.
    async fn has_block(&self, server: &Server, number: u64) -> bool {
        let (source, one) = ((server, Duration::ZERO), number..=number);
        let read = self.read_from(source, Part::Header, one, false, |_, _| Ok(()));
        matches!(timeout(CATCH_UP, read).await, Ok(Ok((_, head))) if head.number() >= number)
    }

    async fn read_from<T>(
        &self,
        (server, patience): (&Server, Duration),
        part: Part,
        numbers: RangeInclusive<u64>,
        waits: bool,
        check: impl Fn(u64, &[u8]) -> Result<T, Error>,
    ) -> Result<(Vec<T>, SignedHeader), Error> {
        let (from, last) = (*numbers.start(), *numbers.end());
        let wait = match from > self.newest() {
            true => server.endpoint.timeout / 2,
            false => CATCH_UP.min(server.endpoint.timeout / 2),
        };
        let request = ReadRequest {
            part: part.into(),
            from,
            count: (last.saturating_sub(from).saturating_add(1)).min(u32::MAX.into()) as u32,
            wait_ms: retry::milliseconds(wait * u32::from(waits)),
        };
        let reply = server.call(patience, &request, |mut grpc, _, request| async move {
            grpc.read(request).await
        });
        let reply = reply.await?;
        let head = self.hear(&reply.head)?;
        if reply.parts.is_empty() && head.number() >= from {
            return Err(Error::BadAnswer(format!("it withholds block {from}")));
        }
        let parts = numbers
            .zip(&reply.parts)
            .map(|(at, bytes)| check(at, bytes));
        Ok((parts.collect::<Result<_, _>>()?, head))
    }

    /// A validator that stands after the block with a digest that the caller trusts.
    pub async fn join(&self, digest: Hash) -> Result<Validator, Error> {
        let mut round = self.servers.round(First::Named);
        while let Some((server, patience)) = round.next() {
            let joined = self.join_from((server, patience), digest).await;
            if let Some(Some(validator)) = round.take(server, joined) {
                return Ok(validator);
            }
        }
        let unknown = || Error::Input(format!("no server has a block with the digest {digest}"));
        Err(round.failure().unwrap_or_else(unknown))
    }

    async fn join_from(
        &self,
        source: (&Server, Duration),
        digest: Hash,
    ) -> Result<Option<Validator>, Error> {
        let request = JoinRequest {
            digest: digest.to_bytes().into(),
        };
        let reply = source
            .0
            .call(source.1, &request, |mut grpc, _, request| async move {
                grpc.join(request).await
            });
        let base = match reply.await?.base {
            bytes if bytes.is_empty() => return Ok(None),
            bytes => Base::from_bytes(&bytes).map_err(Error::bad_answer)?,
        };
        if base.head.header.digest() != digest {
            return Err(Error::bad_answer("it gives the state of another block"));
        }
        let mut window = Vec::new();
        for number in Snapshot::window_of(&self.genesis, base.head.number()) {
            let header = |_, it: &[u8]| SignedHeader::from_bytes(it).map_err(Error::bad_answer);
            let delta = |_, it: &[u8]| Delta::from_bytes(it).map_err(Error::bad_answer);
            let one = number..=number;
            let (headers, _) =
                (self.read_from(source, Part::Header, one.clone(), false, header)).await?;
            let (deltas, _) = (self.read_from(source, Part::Delta, one, false, delta)).await?;
            window.extend(headers.into_iter().map(|head| head.header).zip(deltas));
        }
        let joined = Validator::join(self.genesis.clone(), Snapshot { base, window });
        joined.map(Some).map_err(Error::bad_answer)
    }
}
