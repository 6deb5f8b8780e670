//! A real NATS cluster of three nodes, with its clients and its routes on loopback.

use std::fs::{self, File};
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU16, Ordering};
use std::time::Duration;

use async_nats::jetstream::stream::Info;
use async_nats::jetstream::{self, Context};
use tempfile::TempDir;
use tokio::runtime::Runtime;

use crate::common::wait_for;

const NODES: usize = 3;
const PASSWORD: &str = "sesame";

/// Dropping it ends every node. Its one account has these users: `all` may do anything, `operator`
/// and `worker` just what docs/scaling.md lists, and `no-api` lacks `$JS.API.>`.
pub(crate) struct Nodes {
    running: [Option<Child>; NODES],
    ports: [u16; NODES],
    folder: TempDir,
    runtime: Runtime,
}

impl Nodes {
    /// `limits` are the account's for JetStream. It returns when the cluster has a leader.
    pub(crate) fn start(limits: &str) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let [ports, route_ports] = [(); 2].map(|()| [(); NODES].map(|()| free_port()));
        let routes = urls(&route_ports);
        for node in 0..NODES {
            let (port, route_port) = (ports[node], route_ports[node]);
            let store = folder.path().join(format!("{node}.store"));
            let config = format!(
                r#"
                server_name: n{node}
                listen: "127.0.0.1:{port}"
                jetstream {{ store_dir: {store:?}, max_memory_store: 256M, max_file_store: 256M }}
                cluster {{ name: test, listen: "127.0.0.1:{route_port}", routes: {routes:?} }}
                accounts {{ sumac {{
                    jetstream {{ {limits} }}
                    users: [
                        {{ user: all, password: {PASSWORD} }}
                        {{ user: no-api, password: {PASSWORD}, permissions {{ publish: "sumac.>" }} }}
                        {{ user: operator, password: {PASSWORD}, permissions {{
                            publish: ["sumac.default.>", "$JS.API.>", "_INBOX.>"]
                            subscribe: ["sumac.default.>", "_INBOX.>"]
                        }} }}
                        {{ user: worker, password: {PASSWORD}, permissions {{
                            publish: ["sumac.default.>", "$JS.API.>", "$JS.ACK.>"]
                            subscribe: "_INBOX.>"
                        }} }}
                    ]
                }} }}
                "#
            );
            fs::write(folder.path().join(format!("{node}.conf")), config).unwrap();
        }
        let mut nodes = Self {
            running: Default::default(),
            ports,
            folder,
            runtime: Runtime::new().unwrap(),
        };
        (0..NODES).for_each(|node| nodes.revive(node));
        // Only a leader that knows of all three nodes can place this.
        let trial = jetstream::stream::Config {
            name: "trial".into(),
            num_replicas: NODES,
            max_bytes: 1024,
            ..Default::default()
        };
        wait_for("the cluster to form", || {
            nodes.ask(async |jetstream| {
                jetstream.create_stream(trial.clone()).await.ok()?;
                jetstream.delete_stream(&trial.name).await.ok()
            })
        });
        nodes
    }

    /// Starts a node on what it has stored, and waits until it listens.
    pub(crate) fn revive(&mut self, node: usize) {
        assert!(self.running[node].is_none());
        let log = self.path(&format!("{node}.log"));
        let child = Command::new("nats-server")
            .arg("-c")
            .arg(self.path(&format!("{node}.conf")))
            .stdin(Stdio::null())
            .stderr(File::create(&log).unwrap())
            .spawn()
            .expect("nats-server is on PATH; .ci/install/nats-server.sh installs it");
        let child = self.running[node].insert(child);
        wait_for("nats-server to listen", || {
            let log = fs::read_to_string(&log).unwrap();
            assert!(child.try_wait().unwrap().is_none(), "{log}");
            log.contains("Server is ready").then_some(())
        });
    }

    /// `kill -9`
    pub(crate) fn kill(&mut self, node: usize) {
        if let Some(mut child) = self.running[node].take() {
            _ = child.kill();
            _ = child.wait();
        }
    }

    /// The addresses of all nodes, as `--nats` takes them.
    pub(crate) fn url(&self) -> String {
        urls(&self.ports).join(",")
    }

    /// A file for `--nats-credentials`.
    pub(crate) fn credentials(&self, user: &str) -> String {
        let path = self.path(user);
        fs::write(&path, format!("{user}:{PASSWORD}")).unwrap();
        path.to_str().unwrap().to_owned()
    }

    /// Uses JetStream as the user `all`.
    pub(crate) fn ask<T>(&self, work: impl AsyncFnOnce(Context) -> T) -> T {
        self.runtime.block_on(async {
            let user =
                async_nats::ConnectOptions::with_user_and_password("all".into(), PASSWORD.into());
            let user = user.request_timeout(Some(Duration::from_secs(3)));
            let client = user.connect(urls(&self.ports)).await.unwrap();
            work(jetstream::new(client)).await
        })
    }

    /// The job queue, once it has a leader, and the node that leads it.
    pub(crate) fn queue(&self) -> (Info, usize) {
        wait_for("the queue to have a leader", || {
            let stream = self.ask(async |jetstream| jetstream.get_stream("sumac-default").await);
            let info = stream.ok()?.cached_info().clone();
            let leader = info.cluster.clone()?.leader?;
            Some((info, leader.strip_prefix('n')?.parse().unwrap()))
        })
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}

impl Drop for Nodes {
    fn drop(&mut self) {
        for node in 0..NODES {
            self.kill(node);
            if std::thread::panicking() {
                let log = fs::read_to_string(self.path(&format!("{node}.log")));
                eprintln!("the log of node {node}:\n{}", log.unwrap_or_default());
            }
        }
    }
}

fn urls(ports: &[u16]) -> Vec<String> {
    let url = |port| format!("nats://127.0.0.1:{port}");
    ports.iter().map(url).collect()
}

/// It lies below the ports that Linux hands out, so nobody gets it while its node is down.
fn free_port() -> u16 {
    static NEXT: LazyLock<AtomicU16> =
        LazyLock::new(|| AtomicU16::new(20_000 + rand::random::<u16>() % 10_000));
    loop {
        let port = NEXT.fetch_add(1, Ordering::Relaxed);
        if TcpListener::bind(("127.0.0.1", port)).is_ok() {
            return port;
        }
    }
}
