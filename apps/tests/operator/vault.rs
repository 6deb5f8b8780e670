//! The vault through the binary, with each party a process.

use std::fs;
use std::io::{self, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;

use serde_json::{Value, json};

use crate::common::{
    Auditor, Backend, Server, Service, Suite, failure, files_under, json, lines, wait_for,
};
use crate::scratch::{Process, Scratch};

const ANY_PORTS: &str = "127.0.0.1:0,127.0.0.1:0,127.0.0.1:0";
const PAY: &str = "call transfer asset=USD to=bob amount=6 --as ann";

/// A vault in `v`, and the wallet that its commands use.
struct Site(Scratch);

impl Site {
    fn new() -> Self {
        let site = Self(Scratch::new());
        json(&mut site.vault(&["init", "v", "--listen", ANY_PORTS]), 0);
        site
    }

    fn vault(&self, words: &[&str]) -> Command {
        let mut command = self.0.sumac(&["vault"]);
        command.env("SUMAC_VAULT", "v/vault.toml");
        command.env("SUMAC_WALLET", "wallet").args(words);
        command
    }

    fn serve(&self, party: usize, flags: &[&str]) -> Option<Process> {
        let mut serve = self.vault(&["serve", &format!("v/{party}")]);
        let (process, started) = self.0.start(serve.args(flags));
        assert_eq!(started["party"], party);
        Some(process)
    }

    fn serve_all(&self, flags: &[&str]) -> [Option<Process>; 3] {
        [0, 1, 2].map(|party| self.serve(party, flags))
    }

    /// Whether the vault acknowledged it.
    fn put(&self, label: &str, value: &[u8]) -> bool {
        let mut put = self.vault(&["put", label, "-"]);
        put.stdin(Stdio::piped()).stdout(Stdio::null());
        let mut put = put.stderr(Stdio::null()).spawn().unwrap();
        put.stdin.take().unwrap().write_all(value).unwrap();
        put.wait().unwrap().success()
    }

    #[track_caller]
    fn get(&self, label: &str) -> Option<Vec<u8>> {
        let output = self.vault(&["get", label]).output().unwrap();
        match output.status.code() {
            Some(0) => Some(output.stdout),
            Some(1) if output.stdout.is_empty() => None,
            _ => panic!("{}", String::from_utf8_lossy(&output.stderr)),
        }
    }

    fn call(&self, server: &Server, words: &str) -> Command {
        let mut call = server.client();
        call.args(words.split(' ')).arg("--vault");
        call.arg(self.0.path("v/vault.toml"));
        call
    }
}

#[test]
fn a_value_comes_back_byte_for_byte_and_only_to_its_wallet() {
    let site = Site::new();
    let _parties = site.serve_all(&["--log", "trace"]);
    let bytes: Vec<u8> = (0..=255).cycle().take(4096).collect();
    fs::write(site.0.path("bytes"), &bytes).unwrap();
    let stored = json(&mut site.vault(&["put", "Jos\u{e9}", "bytes"]), 0);
    assert_eq!(stored, json!({ "stored": 4096 }));
    assert_eq!(site.get(" Jose\u{301} "), Some(bytes));
    assert_eq!(site.get("jos\u{e9}"), None);

    assert!(site.put("note", b"blue flowerpot\n") && site.put("empty", b""));
    assert_eq!(site.get("empty"), Some(Vec::new()));
    let note = json(&mut site.vault(&["get", "note"]), 0);
    assert_eq!(note["value"], "blue flowerpot\n");
    json(&mut site.0.sumac(&["wallet", "new", "other"]), 0);
    let others = json(&mut site.vault(&["get", "note", "--wallet", "other"]), 1);
    assert_eq!(others, json!({ "value": null, "hex": null }));
    json(&mut site.vault(&["delete", "note"]), 0);
    assert_eq!(site.get("note"), None);

    let mut files = files_under(&site.0.path("v"));
    for file in &files {
        // A running party may just have deleted it.
        let mode = file.metadata().map_or(0o600, |it| it.permissions().mode());
        assert_eq!(mode & 0o777, 0o600, "{file:?}");
    }
    files.push(site.0.path("log"));
    for bytes in files.iter().flat_map(fs::read) {
        assert!(!String::from_utf8_lossy(&bytes).contains("flowerpot"));
    }
}

#[test]
fn kills_of_any_or_all_parties_under_load_lose_no_acknowledged_value() {
    let site = Site::new();
    let mut parties = site.serve_all(&[]);
    let (is_done, count) = (AtomicBool::new(false), AtomicUsize::new(0));
    let acknowledged = thread::scope(|scope| {
        let writer = scope.spawn(|| {
            let labels = (0..).take_while(|_| !is_done.load(Ordering::SeqCst));
            let labels = labels.map(|number: u32| number.to_string());
            let stored = labels.filter(|label| site.put(label, label.as_bytes()));
            (stored.inspect(|_| _ = count.fetch_add(1, Ordering::SeqCst))).collect::<Vec<_>>()
        });
        for (round, victims) in [&[0][..], &[1], &[2], &[0, 1, 2], &[0, 2]]
            .iter()
            .enumerate()
        {
            let wanted = count.load(Ordering::SeqCst) + 4;
            wait_for("values", || {
                (count.load(Ordering::SeqCst) >= wanted).then_some(())
            });
            victims.iter().for_each(|party| parties[*party] = None);
            if round == 2 {
                fs::remove_dir_all(site.0.path("v/2/data")).unwrap();
            }
            (victims.iter()).for_each(|party| parties[*party] = site.serve(*party, &[]));
        }
        is_done.store(true, Ordering::SeqCst);
        writer.join().unwrap()
    });
    assert!(acknowledged.len() >= 20);
    for label in acknowledged {
        assert_eq!(site.get(&label), Some(label.into_bytes()));
    }
}

#[test]
fn a_party_that_is_down_or_damaged_is_named_and_its_start_mends_it() {
    let site = Site::new();
    let mut parties = site.serve_all(&[]);
    assert!(site.put("note", b"kept"));
    assert_eq!(json(&mut site.vault(&["status"]), 0)["size"], 4096);

    parties[1] = None;
    let error = failure(&mut site.vault(&["get", "note"]));
    assert!(
        error.contains("no answer from party 1 of the vault"),
        "{error}"
    );
    wait_for("the others to notice", || {
        let status = json(&mut site.vault(&["status"]), 1);
        (status["parties"][0]["state"] == "waiting for party 1").then_some(())
    });

    let check = |code| json(&mut site.0.sumac(&["check", "v/1"]), code);
    assert_eq!(check(0)["damaged"], json!([]));
    let table = files_under(&site.0.path("v/1/data"))
        .into_iter()
        .max()
        .unwrap();
    let mut bytes = fs::read(&table).unwrap();
    bytes[100_000] ^= 1;
    fs::write(&table, bytes).unwrap();
    assert!(table.ends_with(check(1)["damaged"][0].as_str().unwrap()));
    parties[1] = site.serve(1, &[]);
    assert_eq!(site.get("note").unwrap(), b"kept");
    assert_eq!(check(0)["damaged"], json!([]));
}

#[test]
fn an_idle_party_whose_data_is_removed_is_refilled_by_itself() {
    let site = Site::new();
    let unserved = json(&mut site.0.sumac(&["check", "v/2"]), 1);
    assert_eq!(unserved["damaged"], json!(["v/2/data"]));
    let mut parties = site.serve_all(&[]);
    assert!(site.put("note", b"kept"));
    fs::remove_dir_all(site.0.path("v/2/data")).unwrap();
    wait_for("the refill", || {
        let checked = site.0.sumac(&["check", "v/2"]).output().unwrap();
        checked.status.success().then_some(())
    });

    parties[1] = None;
    fs::remove_dir_all(site.0.path("v/1/data")).unwrap();
    parties[1] = site.serve(1, &[]);
    assert_eq!(site.get("note").unwrap(), b"kept");
}

#[test]
fn the_status_tells_what_the_parties_files_say_and_that_they_differ() {
    let site = Site::new();
    let mut parties = site.serve_all(&[]);
    assert_eq!(site.get("note"), None);
    let text = fs::read_to_string(site.0.path("v/vault.toml")).unwrap();
    fs::write(site.0.path("v/vault.toml"), text.replace("1048576", "8192")).unwrap();
    assert_eq!(
        json(&mut site.vault(&["status"]), 0)["max_records"],
        1 << 20
    );

    parties[1] = None;
    fs::remove_file(site.0.path("v/1/vault.toml")).unwrap();
    let order = ["v/2/party.toml", "v/1/party.toml", "v/0/party.toml"];
    json(site.vault(&["assemble", "v/1/vault.toml"]).args(order), 0);
    parties[1] = site.serve(1, &[]);
    wait_for("the cause", || {
        let status = json(&mut site.vault(&["status"]), 1);
        let state = status["parties"][1]["state"].as_str()?;
        state.contains("the same vault.toml").then_some(())
    });
}

#[test]
fn three_operators_make_their_own_keys_and_ask_for_a_token() {
    let site = Site(Scratch::new());
    for folder in ["v/0", "v/1", "v/2"] {
        json(
            &mut site.vault(&["keygen", folder, "--listen", "127.0.0.1:0"]),
            0,
        );
    }
    assert!(failure(&mut site.vault(&["serve", "v/0"])).contains("sumac vault assemble"));
    let assemble = |last| {
        let mut assemble = site.vault(&["assemble", "v/vault.toml", "--cipher", "aes"]);
        assemble.args(["v/0/party.toml", "v/1/party.toml", last]);
        assemble
    };
    assert!(failure(&mut assemble("v/1/party.toml")).contains("each needs its own"));
    let error = failure(&mut assemble("v/2/key.pem"));
    assert!(error.contains("not a sumac-vault-party file") && !error.contains("PRIVATE"));
    json(&mut assemble("v/2/party.toml"), 0);
    assert!(failure(&mut assemble("v/2/party.toml")).contains("never replaces"));

    // As an editor on Windows would pass it on.
    let text = fs::read_to_string(site.0.path("v/vault.toml")).unwrap();
    let text = format!("\u{feff}{}", text.replace('\n', "\r\n"));
    for party in 0..3 {
        fs::write(site.0.path(format!("v/{party}/vault.toml")), &text).unwrap();
    }
    fs::write(site.0.path("tokens"), "0123456789abcdef\n").unwrap();
    let _parties = site.serve_all(&["--tokens", "tokens"]);
    assert!(failure(&mut site.vault(&["get", "note"])).contains("valid token"));
    json(
        &mut site.vault(&["get", "note", "--token", "0123456789abcdef"]),
        1,
    );
}

#[test]
fn mistakes_are_named_before_anything_is_made_or_sent() {
    let site = Site::new();
    fs::write(site.0.path("long"), [0; 4097]).unwrap();
    let init = |listen| vec!["init", "new", "--listen", listen];
    for (words, problem) in [
        (init("127.0.0.1:1,127.0.0.1:2"), "three addresses"),
        (init("a:1,b:1,a:1"), "each needs its own"),
        (init("a:1,b:1,0.0.0.0:1"), "no address that others can call"),
        (init("a:1,b:1,c"), "write HOST:PORT"),
        (
            [init(ANY_PORTS), vec!["--max-records", "10000"]].concat(),
            "power of two",
        ),
        (vec!["init", "v", "--listen", ANY_PORTS], "not empty"),
        (vec!["serve", "v"], "no party's folder"),
        (vec!["serve", "v/vault.toml"], "is a file"),
        (vec!["put", "label", "long"], "more than 4096 bytes"),
        (vec!["put", "label", "missing"], "cannot read missing"),
        (vec!["get", " "], "1 to 256 characters"),
        (
            vec!["get", "label", "--vault", "wallet"],
            "not a sumac-vault file",
        ),
        (vec!["keep", "long"], "not a sumac-disclosure file"),
    ] {
        let error = failure(&mut site.vault(&words));
        assert!(error.contains(problem), "{words:?}: {error}");
    }
    assert!(!site.0.path("new").exists());
    assert!(failure(&mut site.0.sumac(&["serve", "v/0"])).contains("sumac vault --help"));
    let _running = site.serve(0, &[]);
    assert!(failure(&mut site.vault(&["serve", "v/0"])).contains("in use"));
}

fn funded() -> (Service, Server) {
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
    let server = service.serve(&["--audit-interval", "0"]);
    server.call("bank", &["create", "asset=USD"]);
    server.call("bank", &["issue", "asset=USD", "to=ann", "amount=10"]);
    (service, server)
}

#[test]
fn a_service_stays_one_with_a_vaults_file_in_its_folder() {
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
    fs::copy(
        Site::new().0.path("v/vault.toml"),
        service.dir.join("vault.toml"),
    )
    .unwrap();
    let _server = service.serve(&[]);
    assert_eq!(service.status()["executed"], 0);
    assert_eq!(
        json(&mut service.command(&["check"]), 0)["damaged"],
        json!([])
    );
}

fn list(site: &Site, service: &Service) -> Vec<Value> {
    let mut list = site.vault(&["list", "--disclosures", "found", "--wallet"]);
    lines(list.arg(&service.wallet))
}

#[test]
fn the_wallet_alone_finds_its_disclosures_and_a_third_party_accepts_them() {
    let (site, (service, server)) = (Site::new(), funded());
    let _parties = site.serve_all(&[]);
    assert!(list(&site, &service).is_empty());
    json(&mut site.call(&server, PAY), 0);
    json(&mut site.call(&server, PAY), 1);
    service.audit();

    let found = list(&site, &service);
    assert_eq!(found, list(&site, &service));
    assert_eq!(found.len(), 2);
    let auditor = Auditor::of(&service, "auditor");
    for (line, seq, code) in [(&found[0], 3, 0), (&found[1], 4, 1)] {
        assert_eq!(
            (&line["seq"], &line["method"]),
            (&json!(seq), &json!("transfer"))
        );
        let file = site.0.path(line["file"].as_str().unwrap());
        let mut check = auditor.command(&["disclosure", "--trace", &server.url]);
        let verdict = json(check.arg(file), code);
        assert_eq!(verdict["args"]["amount"], "6");
    }
    let is_disclosure = |file: &std::path::PathBuf| file.extension() == Some("disclosure".as_ref());
    assert!(!files_under(&service.path("")).iter().any(is_disclosure));
}

#[test]
fn a_vault_that_fails_before_or_after_a_call_costs_no_disclosure() {
    let (site, (service, server)) = (Site::new(), funded());
    assert!(failure(&mut site.call(&server, PAY)).contains("the request was not sent"));
    assert_eq!(service.status()["executed"], 2);

    // The call connects to the service once it has found the vault serving.
    let mut parties = site.serve_all(&[]);
    assert!(list(&site, &service).is_empty());
    let relay = TcpListener::bind("127.0.0.1:0").unwrap();
    relay.set_nonblocking(true).unwrap();
    let (url, mut call) = (
        relay.local_addr().unwrap().to_string(),
        site.call(&server, PAY),
    );
    let calling = thread::spawn(move || failure(call.args(["--server", &url, "--patience", "0"])));
    let (client, _) = wait_for("the call", || relay.accept().ok());
    parties[2] = None;
    let upstream = TcpStream::connect(server.address).unwrap();
    thread::scope(|scope| {
        scope.spawn(|| io::copy(&mut &upstream, &mut &client));
        _ = io::copy(&mut &client, &mut &upstream);
        upstream.shutdown(Shutdown::Both).unwrap();
    });
    let error = calling.join().unwrap();
    assert!(
        error.contains("the request ran") && error.contains("party 2"),
        "{error}"
    );
    let file = service.path(&format!("{:.16}-3.disclosure", service.id.to_string()));
    assert!(error.contains(file.to_str().unwrap()), "{error}");

    parties[2] = site.serve(2, &[]);
    let mut keep = site.vault(&["keep", "--wallet"]);
    assert_eq!(lines(keep.args([&service.wallet, &file, &file])).len(), 2);
    assert_eq!(list(&site, &service).len(), 1);
}

#[test]
fn the_demo_refills_a_party_and_ends_in_an_audited_disclosure() {
    let told = json(&mut Scratch::new().sumac(&["vault", "demo"]), 0);
    assert!(told["refused"].as_str().unwrap().contains("party 1"));
    assert!(told["note"].as_str().unwrap().contains("flowerpot"));
    assert_eq!(told["disclosed"].as_array().unwrap().len(), 1);
}
