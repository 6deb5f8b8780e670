//! Other people's witnesses, and another's reader of tiles, all on loopback.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::process::{Command, Stdio};

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use sha2::{Digest, Sha256};
use sumac_client::registry::{Action, Change, Descriptor, Update, read_policy};
use sumac_client::{Endpoint, PublicKey, SigningKey};
use sumac_registry::internal::NoteKey;

use super::{Process, Site};
use crate::common::wait_for;

impl Site {
    fn program(&self, name: &str, words: &[&str]) -> Command {
        let mut command = Command::new(name);
        command.current_dir(self.path("")).args(words);
        // Only the agent that the test starts is ever spoken to.
        command
            .env("SSH_AUTH_SOCK", self.path("agent"))
            .stdin(Stdio::null());
        command
    }

    /// Runs a program to its end, and returns all that it wrote.
    #[track_caller]
    fn run(&self, name: &str, words: &[&str]) -> String {
        let output = self.program(name, words).output();
        let output = output.unwrap_or_else(|error| panic!("{name}: {error}; .ci/install has it"));
        let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        assert!(output.status.success(), "{name}: {text}");
        text
    }

    fn spawn(&self, name: &str, words: &[&str]) -> Process {
        let log = File::create(self.path(format!("{name}.log"))).unwrap();
        Process(
            self.program(name, words)
                .stdout(Stdio::null())
                .stderr(log)
                .spawn()
                .unwrap(),
        )
    }

    /// Makes the OpenSSH key `witness`, and returns its public half.
    fn ssh_key(&self) -> PublicKey {
        self.run(
            "ssh-keygen",
            &["-q", "-t", "ed25519", "-N", "", "-f", "witness"],
        );
        let line = fs::read_to_string(self.path("witness.pub")).unwrap();
        let blob = BASE64.decode(line.split(' ').nth(1).unwrap()).unwrap();
        PublicKey::from_bytes(*blob.last_chunk().unwrap()).unwrap()
    }

    /// Has the policy demand a witness, once that listens.
    fn demand_peer(&self, name: &str, key: PublicKey, address: &str) {
        wait_for("the witness", || TcpStream::connect(address).ok());
        let key = NoteKey::new(name, NoteKey::WITNESS, key).unwrap();
        self.demand(&key.to_string(), &format!("http://{address}"));
    }

    /// The witness cosigns one log through two restarts, and refuses another of the same key.
    fn cosign_and_fork(&mut self) {
        let server = self.serve();
        let entry = self.put(&["root", "01"]);
        self.copy("fork");
        drop(server);
        let server = self.serve();
        ["02", "03"]
            .iter()
            .for_each(|value| _ = self.put(&["root", value]));
        assert_eq!(
            self.read(&["get", &entry], 0)["warnings"],
            serde_json::json!([])
        );
        drop(server);

        // The fork grows past the witness's size while its policy has no witness.
        let (paths, log) = (
            ["registry", "fork"].map(|it| self.path(it).join("policy")),
            &self.made["key"],
        );
        let (demanding, alone) = (
            fs::read(&paths[0]).unwrap(),
            format!("log {}\nquorum none", log.as_str().unwrap()),
        );
        paths
            .iter()
            .for_each(|path| fs::write(path, &alone).unwrap());
        let server = self.serve_from("fork", &[]);
        ["66", "67", "68"]
            .iter()
            .for_each(|value| _ = self.put(&["root", value]));
        paths
            .iter()
            .for_each(|path| fs::write(path, &demanding).unwrap());
        assert_eq!(self.read(&["get", &entry], 1)["rule"], "R1");
        drop(server);
        let mut fork = self.serve_from("fork", &[]);
        let exit = wait_for("the fork to give up", || fork.0.try_wait().unwrap());
        assert_eq!(exit.code(), Some(2));
        assert!(
            self.log().contains("refuses the log up to commit 4"),
            "{}",
            self.log()
        );

        let _server = self.serve();
        self.put(&["root", "04"]);
        assert_eq!(self.read(&["get", &entry], 0)["value"], "04");
    }
}

fn free_address() -> String {
    TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .to_string()
}

#[test]
#[ignore = "needs litewitness and OpenSSH; .ci/release runs it"]
fn litewitness_cosigns_the_checkpoints_and_refuses_a_fork() {
    let (mut site, address) = (
        Site::new(&["--origin", "registry.example/log"]),
        free_address(),
    );
    let (key, socket) = (site.ssh_key(), site.path("agent").display().to_string());
    let _agent = site.spawn("ssh-agent", &["-D", "-a", &socket]);
    wait_for("the agent", || site.path("agent").exists().then_some(()));
    site.run("ssh-add", &["witness"]);
    let [origin, log] = ["origin", "key"].map(|name| site.made[name].as_str().unwrap());
    site.run("witnessctl", &["add-log", "-origin", origin]);
    site.run("witnessctl", &["add-key", "-origin", origin, "-key", log]);
    let (name, hash) = (
        "witness.example",
        hex::encode(Sha256::digest(key.to_bytes())),
    );
    let flags = [
        "-name",
        name,
        "-ssh-agent",
        &socket,
        "-key",
        &hash,
        "-listen",
        &address,
    ];
    let _witness = site.spawn("litewitness", &flags);
    site.demand_peer(name, key, &address);
    site.cosign_and_fork();
}

#[test]
#[ignore = "needs sigsum-witness and OpenSSH; .ci/release runs it"]
fn sigsums_witness_cosigns_the_checkpoints_and_refuses_a_fork() {
    let (mut site, address) = (Site::new(&["--sigsum-origin"]), free_address());
    let (key, policy) = (
        site.ssh_key(),
        read_policy(site.path("registry/policy")).unwrap(),
    );
    let blob = [
        &b"\0\0\0\x0bssh-ed25519\0\0\0\x20"[..],
        &policy.log().public_key().to_bytes(),
    ];
    fs::write(
        site.path("log.pub"),
        format!("ssh-ed25519 {}\n", BASE64.encode(blob.concat())),
    )
    .unwrap();
    let flags = [
        "-k",
        "witness",
        "--log-key",
        "log.pub",
        "--state-file",
        "state",
        &address,
    ];
    let _witness = site.spawn("sigsum-witness", &flags);
    let hash = hex::encode(Sha256::digest(key.to_bytes()));
    site.demand_peer(&format!("sigsum.org/v1/witness/{hash}"), key, &address);
    site.cosign_and_fork();
}

#[tokio::test]
#[ignore = "needs Tessera's fsck; .ci/release runs it"]
async fn tesseras_fsck_accepts_full_and_partial_tiles_of_two_levels() {
    let (mut site, key) = (Site::new(&[]), SigningKey::from_seed(&[1; 32]));
    let _server = site.serve();
    let policy = read_policy(site.path("registry/policy")).unwrap();
    let (id, registry) = (
        policy.registry(),
        Endpoint::new(&site.url).registry(policy).await.unwrap(),
    );
    for number in 0..600 {
        let entry = Descriptor::named(0, &number.to_string(), key.public_key().into());
        let update = Update::new(
            999,
            [Change::new(id, &entry, None, Action::Value(Vec::new()))],
        );
        let update = update.unwrap().approved_by(id, &key);
        registry
            .confirm(&update, &registry.put(&update).await.unwrap())
            .await
            .unwrap();
    }
    // It exits with 0 whatever it finds.
    let fsck = |of: &Site| {
        fs::write(site.path("log.key"), of.made["key"].as_str().unwrap()).unwrap();
        site.run(
            "tessera-fsck",
            &[
                "-ui=false",
                "-public_key",
                "log.key",
                "-storage_url",
                &site.url,
            ],
        )
    };
    let report = fsck(&site);
    assert!(
        report.contains("Successfully fsck'd log with size 601") && !report.contains("failed"),
        "{report}"
    );
    assert!(fsck(&Site::new(&[])).contains("fsck failed"));
}
