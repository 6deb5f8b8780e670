//! The bytes that a validator holds, and those that an archive does.

use anyhow::{Result, ensure};
use sumac_dictionary::Setup;
use sumac_trace::internal::wire::encode;

use super::site::Site;
use crate::measure::on_disk;
use crate::report::{Findings, Table, Target, number};

/// The keys for which Aardvark gives the size of its commitments.
const MANY_KEYS: f64 = 1e8;

/// Closes the site's archive.
pub(super) fn measure(site: Site<'_>) -> Result<Findings> {
    let (mut slots, mut slot_bytes) = (0, 0);
    for bucket in 0..site.archive.buckets() as u32 {
        for contents in site.archive.contents(bucket..bucket + 1)? {
            for slot in contents.0.iter().flatten() {
                slots += 1;
                slot_bytes += slot.to_bytes().len();
            }
        }
    }
    let (keys, base) = (site.validator.keys(), site.validator.base());
    ensure!(
        slots == keys + 1,
        "the archive has {slots} slots for {keys} keys"
    );
    site.archive.close()?;

    let [state, genesis] =
        [base.to_bytes(), site.validator.genesis().to_bytes()].map(|it| it.len() as f64);
    let for_a_bucket = encode(&base.commitments.0[0]).len() as f64;
    let many = for_a_bucket * (MANY_KEYS / Setup::WIDTH as f64).ceil();
    let title = format!("State at {} keys with 8-byte values", number(keys as f64));
    let mut table = Table::new(&title, &["of", "what"], ["bytes"]);
    for (labels, bytes) in [
        (["a validator", "its state, the window apart"], state),
        (["a validator", "the genesis, with the setup"], genesis),
        (
            ["an archive", "its slots, as plain bytes"],
            slot_bytes as f64,
        ),
        (
            ["an archive", "its folder, with every block"],
            on_disk(&site.root)? as f64,
        ),
        (
            ["a validator", "commitments for 100 million keys, computed"],
            many,
        ),
        (
            ["Aardvark's validator", "commitments for 100 million keys"],
            4.8e6,
        ),
    ] {
        table.row(&labels, [bytes]);
    }
    let targets = vec![
        Target::at_least(
            800.0,
            slot_bytes as f64 / (state + genesis),
            "an archive's slots, over a validator's state and genesis",
        ),
        Target::at_most(3.2, many / 1e6, "MB of commitments for 100 million keys"),
    ];
    Ok(Findings {
        tables: vec![table],
        targets,
    })
}
