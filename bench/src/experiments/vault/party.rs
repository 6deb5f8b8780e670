//! The inside of a party's process: a memory on the real link, or the whole server.

use std::fs;
use std::io::stdin;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, ensure};
use rand::rngs::OsRng;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};
use sumac_doram::{Doram, Link, Params, Party, Peer, Shared, Step, record};
use sumac_kvstore::Disk;
use sumac_vault::{Folder, Links, Options, Server, TlsLink};
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

use super::meter::{Meter, Timing};
use super::protocol::{Ask, Cycle, Cycled, Usage};
use super::slow_link::{Network, SlowLink};
use super::workload::{Access, VALUE_BYTES};
use crate::harness::answer;
use crate::measure;

/// How long the other two may take to start.
const PATIENCE: Duration = Duration::from_secs(60);
/// One in so many accesses is timed message by message. As a prime, it meets every state of the cache.
const SAMPLED: usize = 61;

/// Serves the benchmark that started this process, until that closes its input.
pub(crate) fn run_party() -> Result<()> {
    let (runtime, started) = (Runtime::new()?, Instant::now());
    let mut lines = stdin().lines();
    let root: PathBuf = serde_json::from_str(&lines.next().context("nothing drives this party")??)?;
    let mut server = None;
    let mut work = |ask| -> Result<Value> {
        let open = || Folder::open(&Disk::real(), &root);
        Ok(match ask {
            Ask::Rounds {
                count,
                bytes,
                network,
            } => {
                let link = runtime.block_on(link(&open()?))?;
                json!(match network {
                    Some(it) => rounds(SlowLink::new(link, Arc::new(it.into()))?, count, bytes)?,
                    None => rounds(link, count, bytes)?,
                })
            }
            Ask::Cycle(plan) => {
                let folder = open()?;
                let link = runtime.block_on(link(&folder))?;
                json!(cycle(&folder, &root, link, plan)?)
            }
            Ask::Serve => {
                let folder = open()?;
                let options = Options::new(address(&folder)?);
                server = Some(runtime.block_on(Server::start(folder, options))?);
                Value::Null
            }
            Ask::Usage => json!(Usage::now(started)?),
            Ask::PeakMemory => json!(measure::take_peak_memory()?),
        })
    };
    for line in lines {
        answer(work(serde_json::from_str(&line?)?));
    }
    Ok(())
}

fn address(folder: &Folder) -> Result<SocketAddr> {
    Ok(folder.file().parties[folder.number()].address.parse()?)
}

/// The link that a server would have.
async fn link(folder: &Folder) -> Result<TlsLink> {
    let listener = TcpListener::bind(address(folder)?).await?;
    let (mut links, diversion) = Links::new(folder)?;
    let accept = async {
        loop {
            let (socket, _) = listener.accept().await?;
            diversion.sockets.send(socket.into_std()?).await?;
        }
    };
    tokio::select! {
        link = tokio::time::timeout(PATIENCE, links.gather(|_| ())) => {
            link.context("the other parties have not come")
        }
        failed = accept => failed,
    }
}

/// Each round is that of a product: a message to the previous party, and one from the next.
fn rounds(mut link: impl Link, count: usize, bytes: usize) -> Result<Usage> {
    let mut pass = |count: usize, bytes: usize| {
        let mut message = vec![0; bytes];
        for _ in 0..count {
            link.send(Peer::Previous, Step::Caller, &message)?;
            link.receive(Peer::Next, Step::Caller, &mut message)?;
        }
        link.flush()
    };
    // After these, all three have started.
    pass(3, 1)?;
    let start = Instant::now();
    let before = Usage::now(start)?;
    pass(count, bytes)?;
    Ok(Usage::now(start)?.since(before))
}

fn cycle(folder: &Folder, root: &Path, link: TlsLink, plan: Cycle) -> Result<Cycled> {
    let (meter, network) = (Meter::default(), Arc::<OnceLock<Network>>::default());
    let link = match plan.network {
        Some(_) => meter.on(SlowLink::new(link, network.clone())?),
        None => meter.on(link),
    };
    let (number, records) = (folder.number(), plan.workload.records);
    let cipher = folder.file().cipher.parse().map_err(|it| anyhow!("{it}"))?;
    let mut params = Params::new(cipher, VALUE_BYTES);
    // Only a quick run has so few.
    params.least_size = params.least_size.min(records);

    // All three deal the same shares, and each keeps its own.
    let mut dealer = ChaCha8Rng::seed_from_u64(2);
    let mut deal = |secret: &[u8]| std::mem::take(&mut Shared::split(secret, &mut dealer)[number]);
    let mut contents = Shared::default();
    for (address, value) in plan.workload.contents() {
        contents.extend(&deal(&record(address, &value)));
    }
    let mut memory = Doram::new(Party::join(number, link, OsRng.r#gen())?, params, contents)?;

    let (accesses, filling) = (
        memory.accesses_before_cleansing(),
        params.cache - params.stash,
    );
    let measured = if plan.only_last_filling {
        filling
    } else {
        accesses
    };
    let (mut workload, mut answers) = ((1..).zip(plan.workload.accesses()), Vec::new());
    let mut run = |memory: &mut Doram, count: usize| -> Result<()> {
        for (
            place,
            Access {
                address,
                value,
                writes,
            },
        ) in workload.by_ref().take(count)
        {
            let timing = match (place % SAMPLED, place % filling) {
                (0, _) => Timing::All,
                (_, 0) => Timing::Rebuild,
                _ => Timing::Nothing,
            };
            let (address, write) = (deal(&address.to_le_bytes()), deal(&[writes.into()]));
            let value = deal(&[&[1][..], &value].concat());
            let old = meter.during(timing, || memory.access(&address, &value, &write))?;
            answers.extend_from_slice(&old.0[0]);
        }
        Ok(())
    };

    run(&mut memory, accesses - measured)?;
    // After two rounds, all three have come this far.
    (0..2).try_for_each(|_| memory.party().input(vec![0]).map(drop))?;
    network.get_or_init(|| plan.network.unwrap_or_default());
    meter.take();
    let start = Instant::now();
    let before = Usage::now(start)?;
    run(&mut memory, measured - 1)?;
    let last = Instant::now();
    run(&mut memory, 1)?;
    let pause = last.elapsed().as_secs_f64();
    let usage = Usage::now(start)?.since(before);

    ensure!(
        memory.size() == records && memory.accesses_before_cleansing() == accesses,
        "the cycle has not ended with a cleansing to its first size"
    );
    let path = root.join("answers");
    fs::write(&path, answers)?;
    Ok(Cycled {
        accesses,
        measured,
        usage,
        notes: meter.take(),
        pause,
        answers: path,
    })
}
