use std::fs;
use std::io::{BufRead, BufReader, Lines};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};

use serde_json::Value;

use crate::common::{Backend, Server, Service, Suite, failure};

const HEADER: &str = "caller,method,asset,to,amount\nbank,create,USD,,\n";

fn write(service: &Service, text: &str) -> PathBuf {
    let path = service.path("requests.csv");
    fs::write(&path, text).unwrap();
    path
}

fn submit(server: &Server, service: &Service) -> Command {
    let mut command = server.client();
    command
        .args(["submit", "--json"])
        .arg(service.path("requests.csv"));
    command
}

#[track_caller]
fn rows(command: &mut Command) -> Vec<Value> {
    let output = command.output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    output
        .stdout
        .lines()
        .map(|line| serde_json::from_str(&line.unwrap()).unwrap())
        .collect()
}

fn seqs(rows: &[Value]) -> Vec<u64> {
    rows.iter()
        .map(|row| row["seq"].as_u64().unwrap())
        .collect()
}

under_each_backend!(a_file_runs_once_in_its_order_and_only_if_every_row_is_good);

fn a_file_runs_once_in_its_order_and_only_if_every_row_is_good(backend: Backend) {
    let service = Service::init_with("ledger", Suite::Mimc, backend, &[]);
    let server = service.serve(&[]);
    let good = format!("{HEADER}bank,issue,USD,ann,10\nann,retire,USD,,11\nann,balance,USD,,\n");
    write(&service, &format!("{good}ann,retire,USD,,1.23E+18\n"));
    assert!(failure(&mut submit(&server, &service)).contains("row 6, column `amount`"));
    write(&service, &good);
    assert_eq!(
        rows(submit(&server, &service).arg("--check"))[0]["requests"],
        4
    );
    assert_eq!(service.status()["executed"], 0);

    let first = rows(&mut submit(&server, &service));
    assert_eq!(seqs(&first), [1, 2, 3, 4]);
    assert!(first[2]["rejected"].is_string());
    assert_eq!(
        (&first[3]["row"], &first[3]["result"]),
        (&5.into(), &"10".into())
    );

    write(&service, &good.replace(',', ";").replace('\n', "\r\n"));
    let receipts = service.path("receipts");
    assert_eq!(
        seqs(&rows(
            submit(&server, &service).arg("--receipts").arg(&receipts)
        )),
        [1, 2, 3, 4]
    );
    assert_eq!(fs::read_dir(receipts).unwrap().count(), 4);

    write(&service, "caller,method,asset\nann,balance,USD\n");
    assert!(failure(&mut submit(&server, &service)).contains("has changed"));
    assert_eq!(seqs(&rows(submit(&server, &service).arg("--again"))), [5]);
    assert_eq!((service.audit(), service.verify().audited), (5, 5));
}

/// A `submit` that has printed a row which no earlier one had. It cannot get much further until
/// its output is read, so an interruption now comes in the middle of the file.
fn under_way(command: &mut Command) -> (Child, Lines<BufReader<ChildStdout>>) {
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| !line.unwrap().contains("earlier")));
    (child, lines)
}

#[test]
fn no_row_runs_twice_when_client_and_server_are_killed() {
    // More rows than three pipes hold. The backlog has room for all, so none waits for a proof.
    const ISSUES: u64 = 3000;
    let flags = [
        "--threads",
        "1",
        "--max-backlog",
        "10000",
        "--caller-rate",
        "0",
    ];
    let service = Service::init("ledger", Suite::Poseidon, &[]);
    let server = service.serve(&flags);
    write(
        &service,
        &(HEADER.to_owned() + &"bank,issue,USD,ann,1\n".repeat(ISSUES as usize)),
    );

    let (mut client, _lines) = under_way(&mut submit(&server, &service));
    assert!(failure(&mut submit(&server, &service)).contains("another submit"));
    client.kill().unwrap();
    client.wait().unwrap();

    // The server dies, and the client gives up.
    let (mut client, lines) = under_way(submit(&server, &service).args(["--patience", "0"]));
    let address = server.kill();
    lines.for_each(drop);
    assert_eq!(client.wait().unwrap().code(), Some(2));

    // The server dies, and the client waits for it.
    let server = service.serve_on(address, &flags);
    let (mut client, lines) = under_way(submit(&server, &service).args(["--patience", "180"]));
    let server = service.serve_on(server.kill(), &flags);
    lines.for_each(drop);
    assert!(client.wait().unwrap().success());

    assert_eq!(
        seqs(&rows(&mut submit(&server, &service))),
        Vec::from_iter(1..=ISSUES + 1)
    );
    let balance = server.call("ann", &["balance", "asset=USD"]);
    assert_eq!(
        (&balance["seq"], &balance["result"]),
        (&(ISSUES + 2).into(), &ISSUES.to_string().into())
    );
}
