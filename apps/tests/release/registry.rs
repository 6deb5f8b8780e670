//! A registry, its replaying witness, and a reader's cache and evidence.
//!
//! For `0.1.1/registry`, Ann put `c0ffee` and then `decade` into her entry `releases`; the cache and the
//! backup are of then. The pinned Spartan service and dictionary then published in it, and it was killed.
//! The evidence is against a copy that took another first value.

use serde_json::json;

use crate::scratch::Process;
use crate::site::{Site, fields};

/// The flags that name the registry, once it is served.
pub(crate) const AT: &str = "--registry $REGISTRY --policy registry/policy";
const ENTRY: &str = "e40d3a61023fdc59171f2914027432ee0bcf20c04f518651a968b14fe27b8082";

/// Starts copies of the registry and its witness. Each needs the other's address, so one starts twice.
pub(crate) fn serve(site: &mut Site) -> [Process; 2] {
    site.copy("0.1.1/registry/registry", "registry");
    site.copy("0.1.1/registry/witness", "witness");
    let serve = "sumac registry serve registry --commit-interval 0 --listen";
    let (first, url) = site.start(&format!("{serve} 127.0.0.1:0"));
    site.set("REGISTRY", &url);
    let witness = format!("sumac registry witness witness --listen 127.0.0.1:0 {AT}");
    let (witness, witness_url) = site.start(&witness);
    site.replace("registry/policy", "http://127.0.0.1:0", &witness_url);
    drop(first);
    let address = url.trim_start_matches("http://");
    [site.start(&format!("{serve} {address}")).0, witness]
}

#[test]
fn it_goes_on_under_its_witness_and_a_reader_goes_on_from_its_cache() {
    let mut site = Site::with(&[]);
    site.copy("0.1.1/registry/cache", "cache");
    let _servers = serve(&mut site);
    site.require_whole("registry");
    let put = site.run(&format!("sumac registry put releases facade --as ann {AT}"));
    assert_eq!(put["entry"], ENTRY);

    let other = format!(
        "sumac-verify registry get {} {AT} --cache cache",
        "0".repeat(64)
    );
    site.says(
        &other,
        2,
        &format!("the cache is of another entry, {ENTRY}"),
    );
    let get = format!("sumac-verify registry get {ENTRY} {AT}");
    let cached = site.run(&format!("{get} --cache cache"));
    assert_eq!(cached["value"], "facade");
    for value in ["c0ffee", "decade"] {
        site.says(&format!("{get} --history"), 0, value);
    }
    let audit = site.run(&format!("sumac-verify registry audit {AT}"));
    assert_eq!(audit["entries"], 3);
}

#[test]
fn its_backup_is_restored_and_its_witness_knows_that_to_be_stale() {
    let mut site = Site::with(&["0.1.1/registry"]);
    site.require_whole("backup");
    site.run("sumac restore backup restored --risk-breaking-promises");
    let status = site.run("sumac status restored");
    assert_eq!(fields(&status, ["commit", "updates"]), json!([2, 2]));

    site.set("REGISTRY", "http://127.0.0.1:0");
    let witness = format!("sumac registry witness witness --listen 127.0.0.1:0 {AT}");
    let (_witness, url) = site.start(&witness);
    site.replace("restored/policy", "http://127.0.0.1:0", &url);
    site.says(
        "sumac registry serve restored --listen 127.0.0.1:0",
        2,
        "cosigned",
    );
}

#[test]
fn its_evidence_convicts() {
    let site = Site::with(&["0.1.1/registry"]);
    let line = "sumac-verify registry evidence fork.evidence --policy registry/policy";
    site.says(line, 0, "two logs that differ by commit 1");
}
