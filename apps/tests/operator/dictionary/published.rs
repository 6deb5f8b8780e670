//! Digests in a registry, and the forks that this exposes.

use serde_json::Value;

use super::Site;
use crate::common::{copy_private, failure, json, wait_for};
use crate::scratch::{Process, Scratch};

/// Starts a registry, and returns the flags that name it.
fn registry(scratch: &Scratch, dir: &str) -> (Process, Vec<String>) {
    json(&mut scratch.sumac(&["registry", "init", dir]), 0);
    let mut serve = scratch.sumac(&["registry", "serve", dir, "--listen", "127.0.0.1:0"]);
    let (process, started) = scratch.start(serve.args(["--commit-interval", "0"]));
    let flags = format!(
        "--registry {} --policy {dir}/policy",
        started["url"].as_str().unwrap()
    );
    (process, flags.split(' ').map(String::from).collect())
}

fn wait_until_published(site: &Site, flags: &[&str], block: u64) {
    wait_for("the digest to be published", || {
        let read = site
            .getting(&["supplies", "USD", "--json"])
            .args(flags)
            .output();
        let read: Value = serde_json::from_slice(&read.unwrap().stdout).unwrap();
        (read["published"] == block).then_some(())
    });
}

#[test]
fn a_genesis_that_names_a_registry_is_served_and_read_only_with_that_one() {
    let scratch = Scratch::new();
    let ((_named, named), (_other, other)) =
        (registry(&scratch, "named"), registry(&scratch, "other"));
    let [named, other] = [&named, &other].map(|it| Vec::from_iter(it.iter().map(String::as_str)));
    let mut site = Site::within(scratch, &named);
    assert!(failure(&mut site.serving("sequencer", &[])).contains("give --registry"));
    assert!(failure(&mut site.serving("sequencer", &other)).contains("names the registry"));
    let _sequencer = site.serve(&named);
    site.call("bank", &["create", "asset=USD"], 0);
    wait_until_published(&site, &named, 1);

    let read = || site.getting(&["issuers", "USD"]);
    assert_eq!(json(read().args(&named), 0)["published"], 1);
    assert_eq!(json(&mut read(), 3)["present"], true);
    assert!(failure(read().args(&other)).contains("names the registry"));
    let validate = || site.sumac(&["validate", "validator"]);
    assert_eq!(json(validate().args(&named), 0)["published"], 1);
    assert!(
        json(&mut validate(), 0)["warnings"][1]
            .as_str()
            .unwrap()
            .contains("names a registry")
    );
}

#[test]
fn a_second_history_is_caught_by_one_reader_alone_and_a_stale_copy_does_not_start() {
    let mut site = Site::new(&[]);
    let (_registry, flags) = registry(&site.scratch, "registry");
    let flags = Vec::from_iter(flags.iter().map(String::as_str));
    copy_private(&site.scratch.path("sequencer"), &site.scratch.path("twin"));
    let sequencer = site.serve(&flags);
    site.call("bank", &["create", "asset=USD"], 0);
    wait_until_published(&site, &flags, 1);
    json(&mut site.sumac(&["validate", "witness"]), 0);
    drop(sequencer);

    assert!(failure(&mut site.serving("twin", &flags)).contains("stale copy"));
    let _twin = site.serve_from("twin", &[]);
    let read = || site.getting(&["issuers", "USD"]);
    assert_eq!(json(read().args(&flags), 3)["block"], 0);
    assert!(failure(site.sumac(&["validate", "fooled"]).args(&flags)).contains("withholds"));
    site.call("thief", &["create", "asset=USD"], 0);
    site.call("thief", &["issue", "asset=USD", "to=thief", "amount=1"], 0);

    // Without the registry, the second history is as good as the first.
    json(&mut read(), 0);
    json(&mut site.sumac(&["validate", "fooled"]), 0);
    json(read().args(&flags).args(["--evidence", "fork"]), 1);
    assert_eq!(
        json(&mut site.sumac(&["evidence", "fork"]), 0)["rule"],
        "D17"
    );
    assert_eq!(
        json(site.sumac(&["validate", "fooled"]).args(&flags), 1)["rule"],
        "D17"
    );
    assert_eq!(
        json(&mut site.sumac(&["validate", "witness"]), 1)["rule"],
        "D3"
    );
}
