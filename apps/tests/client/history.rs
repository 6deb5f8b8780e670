//! `history`, `query`, `log` and `state`, against a plain model.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use serde_json::{Value, json};

use crate::common::{Auditor, Backend, Server, Service, Suite, failure, json, lines, sumac};

const HOLDERS: [&str; 4] = ["bank", "ann", "bob", "cat"];

fn history(server: &Server, holder: &str) -> Command {
    let mut command = server.client();
    command.args(["history", "--as", holder]);
    command
}

fn seqs(lines: &[Value]) -> Vec<u64> {
    lines.iter().map(|it| it["seq"].as_u64().unwrap()).collect()
}

/// A ledger of one asset, with each line that its log should have.
struct Model {
    addresses: BTreeMap<&'static str, String>,
    balances: BTreeMap<String, u64>,
    log: Vec<Value>,
    rng: ChaCha8Rng,
}

impl Model {
    /// Adds so many requests, and sends them as one file.
    fn submit(&mut self, service: &Service, server: &Server, count: usize) {
        let mut file = "caller,method,asset,to,amount\n".to_owned();
        for _ in 0..count {
            let (amount, seq) = (self.rng.gen_range(1..9), self.log.len() + 1);
            let [caller, to] = match seq {
                2 => ["bank", "bob"],
                _ => [(); 2].map(|()| HOLDERS[self.rng.gen_range(0..4)]),
            };
            if seq == 1 {
                file += "bank,create,1E5,,\n";
                let (caller, args) = (&self.addresses["bank"], json!({ "asset": "1E5" }));
                (self.log).push(json!({ "seq": 1, "caller": caller, "method": "create", "args": args, "result": null }));
                continue;
            }
            let method = if caller == "bank" {
                "issue"
            } else {
                "transfer"
            };
            file += &format!("{caller},{method},1E5,{to},{amount}\n");
            let [from, to] = [caller, to].map(|name| self.addresses[name].clone());
            let args = json!({ "asset": "1E5", "to": to, "amount": amount.to_string() });
            let mut line = json!({ "seq": seq, "caller": from, "method": method, "args": args });
            let held = self.balances.entry(from.clone()).or_default();
            if caller == "bank" || *held >= amount {
                *held -= amount * u64::from(caller != "bank");
                *self.balances.entry(to.clone()).or_default() += amount;
                line["result"] = Value::Null;
                if to != from {
                    line["notified"] = json!([to]);
                }
            } else {
                line["rejected"] = "InsufficientFunds".into();
            }
            self.log.push(line);
        }
        let path = service.path(&format!("{}.csv", self.log.len()));
        fs::write(&path, file).unwrap();
        assert_eq!(lines(server.client().arg("submit").arg(path)).len(), count);
    }

    #[track_caller]
    fn check(&self, service: &Service, server: &Server) {
        let without = |name: &str, mut lines: Vec<Value>| {
            (lines.iter_mut()).for_each(|line| _ = line.as_object_mut().unwrap().remove(name));
            lines
        };
        assert_eq!(
            without("request", lines(&mut service.command(&["log"]))),
            self.log
        );
        for (holder, address) in &self.addresses {
            let is_own =
                |line: &&Value| line["caller"] == *address || line["notified"][0] == *address;
            let own = without(
                "notified",
                self.log.iter().filter(is_own).cloned().collect(),
            );
            assert_eq!(without("request", lines(&mut history(server, holder))), own);
            let mut query = server.client();
            let answer = json(
                query.args(["query", "balance", "asset=1E5", "--as", holder]),
                0,
            );
            let held = self.balances.get(address).unwrap_or(&0).to_string();
            assert_eq!(
                answer,
                json!({ "result": held, "as_of": self.log.len(), "proven": false })
            );
        }
        let held = self.balances.iter().filter(|(_, held)| **held > 0);
        let mut expected = Vec::from_iter(held.map(|(to, held)| format!("'1E5,{to},{held}")));
        let csv = service
            .command(&["state"])
            .arg("Balances")
            .output()
            .unwrap()
            .stdout;
        let mut found = Vec::from_iter(csv.lines().map(Result::unwrap));
        assert_eq!(found.remove(0), "key.0,key.1,value");
        found.sort();
        expected.sort();
        assert_eq!(found, expected);
    }
}

under_each_backend!(history_queries_and_state_agree_with_a_model_through_a_kill_and_a_restore);

fn history_queries_and_state_agree_with_a_model_through_a_kill_and_a_restore(backend: Backend) {
    let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
    let mut model = Model {
        addresses: HOLDERS.map(|name| (name, service.address(name))).into(),
        balances: BTreeMap::new(),
        log: Vec::new(),
        rng: ChaCha8Rng::seed_from_u64(1),
    };
    let server = service.serve(&["--history", "--audit-interval", "0"]);
    // Under Spartan it takes this many to prune the journal.
    let count = if backend == Backend::Spartan { 60 } else { 8 };
    model.submit(&service, &server, count);
    service.audit();
    assert!(!service.dir.join("store/journal-0000000001").exists());
    model.submit(&service, &server, 6);
    assert!(model.log.iter().any(|line| line["rejected"].is_string()));
    model.check(&service, &server);
    json(service.command(&["backup"]).arg(service.path("backup")), 0);
    server.kill();

    let log = lines(&mut service.command(&["log"]));
    assert_eq!(lines(sumac().arg("log").arg(service.path("backup"))), log);
    model.check(&service, &service.serve(&[]));
    fs::remove_dir_all(&service.dir).unwrap();
    let mut restore = sumac();
    restore.arg("restore").arg(service.path("backup"));
    json(restore.arg(&service.dir).arg("--risk-reusing-seq"), 0);
    let server = service.serve(&[]);
    model.check(&service, &server);

    // A payee shows a third party what it was paid, from its history alone.
    let (paid, saved) = (&model.log[1], service.path("saved"));
    for _ in 0..2 {
        lines(history(&server, "bob").arg("--disclosures").arg(&saved));
    }
    let auditor = Auditor::of(&service, "auditor");
    auditor.attest(&server);
    let shown = auditor.check(&server, &format!("saved/{}.disclosure", paid["seq"]), 0);
    assert_eq!(shown["args"], paid["args"]);
    let all = seqs(&lines(&mut history(&server, "bob")));
    let later = lines(history(&server, "bob").args(["--after", &all[0].to_string()]));
    assert_eq!(seqs(&later), all[1..]);
    assert!(lines(&mut history(&server, "a stranger")).is_empty());
}

/// A command that follows. Dropping it ends it.
struct Follower(Child, Box<dyn Iterator<Item = Value>>);

impl Follower {
    fn start(command: &mut Command) -> Self {
        let command = command.args(["--follow", "--json"]).stderr(Stdio::null());
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = BufReader::new(child.stdout.take().unwrap()).lines();
        let lines = lines.map(|line| serde_json::from_str(&line.unwrap()).unwrap());
        Self(child, Box::new(lines))
    }

    fn seqs(&mut self, count: usize) -> Vec<u64> {
        seqs(&Vec::from_iter(self.1.by_ref().take(count)))
    }
}

impl Drop for Follower {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

#[test]
fn followers_see_each_request_once_across_a_kill_and_a_new_key() {
    let service = Service::init_with("ledger", Suite::Mimc, Backend::Spartan, &[]);
    let server = service.serve(&["--history"]);
    let issue = |server: &Server, to| server.call("bank", &["issue", "asset=USD", to, "amount=1"]);
    server.call("bank", &["create", "asset=USD"]);
    issue(&server, "to=bob");
    let mut bob = Follower::start(&mut history(&server, "bob"));
    let mut log = Follower::start(&mut service.command(&["log"]));
    assert_eq!((bob.seqs(1), log.seqs(2)), (vec![2], vec![1, 2]));
    issue(&server, "to=ann");
    issue(&server, "to=bob");
    assert_eq!(bob.seqs(1), [4]);

    let server = service.serve_on(server.kill(), &[]);
    issue(&server, "to=bob");
    let retired = service.status()["operator"].take();
    json(&mut service.command(&["govern", "operator-key"]), 0);
    issue(&server, "to=bob");
    assert_eq!((bob.seqs(2), log.seqs(4)), (vec![5, 6], vec![3, 4, 5, 6]));
    assert_eq!(seqs(&lines(&mut history(&server, "bob"))), [2, 4, 5, 6]);

    server.stop();
    let retired = format!("secrets/operator-{}.key", retired.as_str().unwrap());
    fs::remove_file(service.dir.join(retired)).unwrap();
    let log = lines(&mut service.command(&["log"]));
    assert_eq!(seqs(&log), [1, 2, 3, 4, 5, 6]);

    let server = service.serve(&["--erase-history"]);
    assert!(failure(&mut history(&server, "bob")).contains("--history"));
    assert!(failure(&mut service.command(&["log"])).contains("--history"));
}

#[test]
fn parameters_queries_and_tables_are_shown_by_name() {
    let params = ["network=NET", "code=NORTH", "bank=bank"];
    let service = Service::init_with("payments", Suite::Mimc, Backend::Spartan, &params);
    let (server, [bank, ann]) = (
        service.serve(&["--history"]),
        ["bank", "ann"].map(|it| service.address(it)),
    );
    let params = json!({ "network": "NET", "code": "NORTH", "bank": bank });
    let described = json(server.client().arg("describe"), 0);
    assert_eq!(
        (&described["params"], &described["queries"]),
        (&params, &json!(["balance"]))
    );
    assert_eq!(service.status()["params"], params);
    let mut trace = Auditor::of(&service, "auditor").command(&["trace", &server.url]);
    assert_eq!(json(&mut trace, 0)["params"], params);

    server.call("bank", &["issue", "amount=9"]);
    server.call("bank", &["transfer", "to=ann", "amount=9"]);
    server.call("ann", &["debit", "to_bank=SOUTH", "to=bob", "amount=4"]);
    assert_eq!(seqs(&lines(&mut history(&server, "ann"))), [2, 3]);
    let state = [
        json!({ "table": "accounts", "key": ann, "value": "5" }),
        json!({ "table": "sent", "key": "SOUTH", "value": "1" }),
    ];
    assert_eq!(lines(&mut service.command(&["state"])), state);
    assert_eq!(lines(service.command(&["state"]).arg("2")), state[1..]);
    let csv = service.command(&["state"]).output().unwrap().stdout;
    assert_eq!(
        csv,
        format!("table,key,value\naccounts,{ann},5\nsent,SOUTH,1\n").as_bytes()
    );
    let error = failure(service.command(&["state"]).arg("acounts"));
    assert!(error.contains("only accounts, sent, received"), "{error}");
    let error = failure(
        server
            .client()
            .args(["query", "issue", "amount=1", "--as", "bank"]),
    );
    assert!(
        error.contains("no query") && error.contains("only balance"),
        "{error}"
    );
}
