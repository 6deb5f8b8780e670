//! The registry and its replaying witness.

use std::net::SocketAddr;
use std::time::Duration;

use sumac_client::registry::{Action, Change, Reader, Rule, Update};
use sumac_client::{Endpoint, Error};
use sumac_kvstore::{Disk, Store};
use sumac_registry_server::{Folder, Options, Witness, WitnessOptions, back_up, restore};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

use crate::site::{Running, Site, entry, http, key, quick, soon};

/// A registry whose policy demands one replaying witness.
struct Watched {
    site: Site,
    /// They keep the registry's address.
    options: Options,
    witness: Witness,
}

async fn start_witness(
    site: &Site,
    registry: SocketAddr,
    listen: SocketAddr,
) -> sumac_registry_server::Result<Witness> {
    let options = WitnessOptions {
        disk: Disk::real(),
        server: sumac_server::Options {
            listen,
            ..Default::default()
        },
        registry: Endpoint::new(registry.to_string()),
        policy: site.policy(),
    };
    Witness::start(&site.path("witness"), options).await
}

impl Watched {
    async fn new() -> Self {
        let (site, mut options) = (Site::new(), quick());
        let alone = site.start(quick()).await.server;
        let (address, any) = (alone.address(), options.server.listen);
        let witness = start_witness(&site, address, any).await.unwrap();
        let (key, url) = (witness.key(), witness.address());
        site.demand(&format!(
            "witness replay {key} http://{url}/\nquorum replay"
        ));
        alone.shutdown().await.unwrap();
        options.server.listen = address;
        Self {
            site,
            options,
            witness,
        }
    }

    async fn start(&self) -> Running {
        self.site.start(self.options.clone()).await
    }

    /// Restores a copy of the registry as it is now, under `name`.
    fn copy(&self, name: &str) -> std::path::PathBuf {
        let (backup, copy) = (
            self.site.path(&format!("{name}.backup")),
            self.site.path(name),
        );
        back_up(&self.site.folder, &backup).unwrap();
        restore(&Folder::open(&Disk::real(), &backup).unwrap(), &copy).unwrap();
        copy
    }
}

async fn last_words(running: Running) -> String {
    soon(running.server.ended()).await;
    running.server.shutdown().await.unwrap_err().to_string()
}

#[tokio::test]
async fn nothing_is_shown_until_it_is_cosigned_and_a_witness_goes_on_after_a_restart() {
    let watched = Watched::new().await;
    let running = watched.start().await;
    for byte in 1..=3 {
        running.set(&entry("a"), byte).await;
    }
    let (site, address) = (&watched.site, watched.witness.address());
    let registry = running.server.address();
    let twin = start_witness(site, registry, ([127, 0, 0, 1], 0).into()).await;
    assert!(twin.err().unwrap().to_string().contains("in use"));
    watched.witness.shutdown().await.unwrap();

    let update = running.next(&entry("a"), Action::Value(vec![4]), 1).await;
    let promise = running.client.put(&update).await.unwrap();
    let confirming = || running.client.confirm(&update, &promise);
    assert!(
        tokio::time::timeout(Duration::from_millis(300), confirming())
            .await
            .is_err()
    );
    assert_eq!(running.client.commit().await.unwrap(), 3);
    let _witness = start_witness(site, registry, address).await.unwrap();
    soon(confirming()).await.unwrap();

    let leaping = Endpoint::new(registry.to_string());
    let leaping = leaping
        .registry(site.policy().replayed().unwrap())
        .await
        .unwrap();
    let mut reader = Reader::of(site.id, &entry("a")).keeping_values();
    leaping.read(&mut reader, u64::MAX).await.unwrap();
    assert_eq!(reader.values().unwrap(), [[1], [2], [3], [4]]);
}

#[tokio::test]
async fn an_idle_registry_renews_its_cosignatures() {
    let mut watched = Watched::new().await;
    watched.options.renewal = Duration::from_millis(100);
    let running = watched.start().await;
    soon(running.client.commit()).await.unwrap();
    let note = async || {
        http(running.server.address(), "GET /checkpoint", b"")
            .await
            .1
    };
    let first = note().await;
    let renewed = async {
        while note().await == first {
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    };
    soon(renewed).await;
    assert_eq!(running.client.commit().await.unwrap(), 0);
}

#[tokio::test]
async fn a_stale_copy_promises_nothing_and_a_fork_is_never_cosigned() {
    let watched = Watched::new().await;
    let (site, running) = (&watched.site, watched.start().await);
    running.set(&entry("a"), 1).await;
    let (stale, fork) = (watched.copy("stale"), watched.copy("fork"));
    running.set(&entry("a"), 2).await;
    let mut reader = Reader::of(site.id, &entry("a"));
    running.client.read(&mut reader, u64::MAX).await.unwrap();
    running.server.shutdown().await.unwrap();

    let running = site.start_from(&stale, watched.options.clone()).await;
    assert!(
        last_words(running)
            .await
            .contains("has cosigned commit 2, and the last here is 1")
    );

    // Its operator takes the witness out, to sign another commit 2 and then a commit 3.
    let policy = std::fs::read_to_string(fork.join("policy")).unwrap();
    let unwatched = format!("log {}\nquorum none", site.policy().log());
    for (byte, cause) in [
        (66, "another commit 2"),
        (67, "refuses the log up to commit 3"),
    ] {
        std::fs::write(fork.join("policy"), &unwatched).unwrap();
        let mut running = site.start_from(&fork, quick()).await;
        let endpoint = Endpoint::new(running.server.address().to_string());
        let demanding = std::mem::replace(
            &mut running.client,
            endpoint.registry(unwatched.parse().unwrap()).await.unwrap(),
        );
        running.set(&entry("a"), byte).await;
        let refused = demanding.commit().await;
        assert!(matches!(refused, Err(Error::Breach(it)) if it.rule() == Rule::Signed));
        let Err(Error::Breach(breach)) = running.client.read(&mut reader, u64::MAX).await else {
            panic!("a reader has followed both logs");
        };
        assert_eq!(
            breach
                .evidence()
                .unwrap()
                .check(&site.policy())
                .unwrap()
                .rule,
            Rule::Signed
        );
        running.server.shutdown().await.unwrap();

        std::fs::write(fork.join("policy"), &policy).unwrap();
        let error = last_words(site.start_from(&fork, watched.options.clone()).await).await;
        assert!(error.contains(cause), "{error}");
    }
    // The witness has lost nothing by it.
    watched.start().await.set(&entry("a"), 3).await;
}

/// Answers one request as a witness with this status, and a size that no log here has.
async fn answer_once(listener: &TcpListener, status: u16) {
    let mut stream = soon(listener.accept()).await.unwrap().0;
    assert!(stream.read(&mut [0; 4096]).await.unwrap() > 0);
    let answer = format!("HTTP/1.0 {status} No\r\nContent-Length: 3\r\n\r\n99\n");
    stream.write_all(answer.as_bytes()).await.unwrap();
    _ = stream.read_to_end(&mut Vec::new()).await;
}

#[tokio::test]
async fn a_faulty_witness_that_no_quorum_needs_stops_nothing() {
    let (watched, elsewhere) = (Watched::new().await, Watched::new().await);
    let faulty = TcpListener::bind("127.0.0.1:0").await.unwrap();
    watched.site.demand(&format!(
        "witness sound {} http://{}\nwitness faulty {} http://{}\nquorum sound",
        watched.witness.key(),
        watched.witness.address(),
        elsewhere.witness.key(),
        faulty.local_addr().unwrap(),
    ));
    let running = watched.start().await;
    answer_once(&faulty, 503).await;
    running.set(&entry("a"), 1).await;
    for status in [409, 422, 503] {
        answer_once(&faulty, status).await;
    }
    drop(faulty);
    running.set(&entry("a"), 2).await;
    running.server.shutdown().await.unwrap();
}

#[tokio::test]
async fn a_replaying_witness_refuses_a_log_that_only_grows_and_has_a_forged_update() {
    let watched = Watched::new().await;
    let (site, change) = (
        &watched.site,
        Change::new(watched.site.id, &entry("a"), None, Action::Value(vec![66])),
    );
    let mut forged = Update::new(9, [change])
        .unwrap()
        .approved_by(site.id, &key(1))
        .to_bytes();
    *forged.iter_mut().nth_back(40).unwrap() ^= 1;
    let store = Store::open(&Disk::real(), &site.root.join("store"), &Default::default()).unwrap();
    store
        .begin()
        .commit(Vec::new(), |_| Ok::<_, String>(forged))
        .unwrap();
    store.close().unwrap();
    assert!(
        last_words(watched.start().await)
            .await
            .contains("forged approval")
    );

    site.demand("quorum none");
    let running = site.start(quick()).await;
    let audit = running.client.audit(|_, _| {}).await;
    assert!(matches!(audit, Err(Error::Breach(it)) if it.rule() == Rule::Approved));
}

#[tokio::test]
async fn a_witness_answers_bad_requests_with_the_protocols_statuses() {
    let watched = Watched::new().await;
    let running = watched.start().await;
    running.set(&entry("a"), 1).await;
    let note = http(running.server.address(), "GET /checkpoint", b"")
        .await
        .1;
    let note = String::from_utf8(note).unwrap();
    let post = async |body: String| {
        let (status, body) = http(
            watched.witness.address(),
            "POST /add-checkpoint",
            body.as_bytes(),
        )
        .await;
        (status, String::from_utf8(body).unwrap())
    };
    assert_eq!(post(format!("old 0\n\n{note}")).await, (409, "2\n".into()));
    for (body, status) in [
        (format!("old 2\n\n{note}"), 200),
        (format!("old 3\n\n{note}"), 400),
        (note.clone(), 400),
        (format!("old 2\n\nx{note}"), 404),
        (
            format!("old 2\n\n{}", note.replacen("\n2\n", "\n3\n", 1)),
            403,
        ),
        ("x".repeat(33 << 10), 413),
    ] {
        assert_eq!(post(body).await.0, status);
    }
}
