//! The rounds and bytes of a durable vault. A server's link cannot be metered, so three threads go on
//! from its folders, over channels.

use std::path::{Path, PathBuf};
use std::thread;

use anyhow::{Result, anyhow, ensure};
use rand::Rng;
use rand::rngs::OsRng;
use sumac_client::vault::layout::{ACCESSES, REQUEST_BYTES};
use sumac_doram::ChannelLink;
use sumac_kvstore::Disk;
use sumac_vault::{Replica, Settings};

use super::meter::{Meter, Notes, Part, Timing, Traffic};

/// Runs a cycle's `requests` on the data of three stopped servers. Each is a batch of its own, which
/// takes the most rounds.
pub(super) fn traffic(data: &[PathBuf; 3], settings: Settings, requests: usize) -> Result<Traffic> {
    let notes = thread::scope(|scope| {
        let parties = ChannelLink::ring().into_iter().zip(data).enumerate();
        let threads = Vec::from_iter(parties.map(|(number, (link, data))| {
            scope.spawn(move || run(number, link, data, settings, requests))
        }));
        let join = |it: thread::ScopedJoinHandle<_>| {
            it.join().map_err(|_| anyhow!("a party has panicked"))?
        };
        threads.into_iter().map(join).collect::<Result<Vec<_>>>()
    })?;
    let traffic = Traffic::of([0, 1, 2].map(|number| &notes[number]), requests * ACCESSES)?;
    ensure!(
        traffic.bytes[Part::Cleansing as usize] > 0.0,
        "the replicas' cycle has had no cleansing"
    );
    Ok(traffic)
}

fn run(
    number: usize,
    link: ChannelLink,
    data: &Path,
    settings: Settings,
    requests: usize,
) -> Result<Notes> {
    let (meter, disk) = (Meter::default(), Disk::real());
    let link = meter.on(link);
    let mut replica = Replica::restore(number, link, OsRng.r#gen(), (&disk, data), settings)?;
    meter.take();
    for _ in 0..requests {
        // These read one address. No message's length or order depends on that.
        meter.during(Timing::Nothing, || {
            replica.run(vec![0; REQUEST_BYTES])?;
            replica.save_if_merged()
        })?;
    }
    Ok(meter.take())
}
