//! A vault's three parties, with sealed values and a kept disclosure.
//!
//! For `0.1.1/vault`, the binary stored `spare-key` and kept the disclosure of `0.1.1/spartan`. A party's
//! least table takes 4.5 MB, so three `Replica`s with a `cache` of 24 and a `least_size` of 32 then saved
//! that state again; no file names those sizes. Their journals got the binary's request that stores `late`.

use std::fs;
use std::net::TcpListener;

use serde_json::json;

use crate::site::{Site, fields, pinned};

const PARTIES: [&str; 3] = ["v/0", "v/1", "v/2"];

/// Gives each party a free port, in every `vault.toml`.
fn move_to_free_ports(site: &Site) {
    let sockets = PARTIES.map(|_| TcpListener::bind("127.0.0.1:0").unwrap());
    for (party, socket) in PARTIES.iter().zip(&sockets) {
        let text = fs::read_to_string(site.path(party).join("party.toml")).unwrap();
        let old = text.lines().find(|it| it.starts_with("address")).unwrap();
        // With two spaces, it cannot pass for a later party's old line.
        let new = format!("address =  \"{}\"", socket.local_addr().unwrap());
        for folder in PARTIES.iter().chain(&["v"]) {
            site.replace(&format!("{folder}/vault.toml"), old, &new);
        }
    }
}

#[test]
fn its_parties_go_on_with_the_values_of_their_tables_and_journals() {
    let mut site = Site::with(&["0.1.1/vault"]);
    move_to_free_ports(&site);
    site.set("SUMAC_VAULT", "v/vault.toml");
    // Two parties would refill a third whose files they cannot read.
    PARTIES.iter().for_each(|party| site.require_whole(party));
    let _parties = PARTIES.map(|party| site.start(&format!("sumac vault serve {party}")));

    let value = |label: &str| site.run(&format!("sumac vault get {label}"))["value"].clone();
    assert_eq!(value("spare-key"), "under the flowerpot\n");
    assert_eq!(value("late"), "in the journal\n");
    site.copy("0.1.1/groth16/disclosure", "second");
    site.lines("sumac vault keep second");
    let list = site.lines("sumac vault list --disclosures found");
    assert_eq!(fields(&list[1], ["seq", "method"]), json!([6, "put"]));
    let first = site.read(list[0]["file"].as_str().unwrap());
    assert_eq!(first, fs::read(pinned("0.1.1/spartan/disclosure")).unwrap());
}

#[test]
fn its_parties_files_are_assembled_into_its_own() {
    let site = Site::with(&["0.1.1/vault"]);
    site.run(
        "sumac vault assemble again.toml v/0/party.toml v/1/party.toml v/2/party.toml \
         --max-records 8192",
    );
    assert_eq!(site.read("again.toml"), site.read("v/vault.toml"));
}
