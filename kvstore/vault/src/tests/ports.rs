//! Who gets in at a party's port: clients with and without tokens, peers, and strangers.

use std::sync::Arc;

use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;
use rustls::sign::SingleCertAndKey;
use rustls::{ClientConfig, RootCertStore, ServerConfig};
use sumac_client::Error;
use sumac_client::vault::layout::{ID_BYTES, REPLY_BYTES, REQUEST_BYTES};
use sumac_client::vault::{CERTIFIED_NAME, Settings, standings};
use sumac_proto::Refusal;
use sumac_proto::vault::v1::AccessRequest;
use sumac_server::Tokens;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::JoinSet;
use tokio_rustls::{TlsAcceptor, TlsConnector};
use tonic::Code;

use super::site::{Site, label};
use crate::{Cipher, Folder};

const TOKENS: [&str; 2] = ["the-first-of-two-tokens", "the-second-of-two-tokens"];

fn part(id: u8) -> AccessRequest {
    AccessRequest {
        id: vec![id; ID_BYTES],
        part: vec![0; REQUEST_BYTES],
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn lonely_and_malformed_parts_hold_nobody_up_and_a_late_part_completes_its_request() {
    let (site, mut calls) = (Site::serving().await, JoinSet::new());
    for (id, part) in [(15, REQUEST_BYTES), (ID_BYTES, 0), (ID_BYTES, 9999)] {
        let (id, part) = (vec![0; id], vec![0; part]);
        let answer = site.bare(0).await.access(AccessRequest { id, part }).await;
        assert_eq!(answer.unwrap_err().code(), Code::InvalidArgument);
    }
    let mut send = async |party, id| {
        let mut client = site.bare(party).await;
        calls.spawn(async move {
            loop {
                match client.access(part(id)).await {
                    Ok(reply) => return (id, reply.into_inner()),
                    Err(status) => assert_eq!(status.code(), Code::Unavailable),
                }
            }
        });
    };
    for (party, id) in [(0, 1), (1, 2), (0, 3), (2, 3)] {
        send(party, id).await;
    }
    site.client(1).await.put(&label("a"), b"").await.unwrap();
    send(1, 3).await;
    for _ in 0..3 {
        let (id, reply) = calls.join_next().await.unwrap().unwrap();
        assert_eq!((id, reply.batch, reply.part.len()), (3, 2, REPLY_BYTES));
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn a_call_needs_a_token_and_each_token_has_its_own_rate() {
    let mut site = Site::new(Cipher::LowMc);
    for options in &mut site.options {
        (options.tokens, options.rate) = (Some(Tokens::parse(&TOKENS.join("\n")).unwrap()), 1);
    }
    site.settings.token = Some(TOKENS[0].into());
    site.start_all().await;
    for token in [None, Some("a-token-that-nobody-has".to_owned())] {
        let settings = Settings {
            token,
            ..Settings::default()
        };
        let refusal = site.client_with(1, &settings).await.get(&label("a")).await;
        assert!(matches!(refusal, Err(Error::VaultRefused(it)) if it.contains("token")));
        assert!((standings(&site.file, &settings).await.iter()).all(Result::is_err));
    }

    let (bare, mut calls) = (site.bare(0).await, JoinSet::new());
    for id in 0..40 {
        let (mut client, mut call) = (bare.clone(), tonic::Request::new(part(id)));
        let bearer = format!("Bearer {}", TOKENS[1]).parse().unwrap();
        call.metadata_mut().insert("authorization", bearer);
        calls.spawn(async move { client.access(call).await.unwrap_err() });
    }
    let first = Refusal::of(&calls.join_next().await.unwrap().unwrap());
    assert!(matches!(first, Some(Refusal::Overloaded { .. })));
    site.client(1).await.put(&label("a"), b"").await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn a_client_refuses_a_party_with_another_certificate() {
    let mut site = Site::new(Cipher::LowMc);
    site.start(1).await;
    site.file.parties[1].certificate = site.file.parties[2].certificate.clone();
    let [_, standing, _] = standings(&site.file, &site.settings).await;
    let cause = standing.unwrap_err();
    assert!(cause.contains("its certificate is not the one"), "{cause}");
}

fn key_of(folder: &Folder) -> Arc<SingleCertAndKey> {
    Arc::new(folder.key.clone().into())
}

/// Whether party 1 takes a link from somebody with this folder's key, or with none.
async fn is_let_in(site: &Site, caller: Option<Folder>) -> bool {
    let mut roots = RootCertStore::empty();
    roots.add(site.file.parties[1].der().unwrap()).unwrap();
    let config = ClientConfig::builder_with_provider(site.folder(0).provider)
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_root_certificates(roots);
    let config = match &caller {
        Some(folder) => config.with_client_cert_resolver(key_of(folder)),
        None => config.with_no_client_auth(),
    };
    let mut socket = TcpStream::connect(site.options[1].listen).await.unwrap();
    socket.write_u8(b'V').await.unwrap();
    let name = CERTIFIED_NAME.try_into().unwrap();
    let stream = TlsConnector::from(Arc::new(config)).connect(name, socket);
    stream.await.unwrap().read_u8().await.is_ok()
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_takes_a_link_only_from_the_key_of_the_previous_one() {
    let (mut site, other) = (Site::new(Cipher::LowMc), Site::new(Cipher::LowMc));
    site.start(1).await;
    let (own, next) = (site.folder(1), site.folder(2));
    for caller in [None, Some(other.folder(0)), Some(own), Some(next)] {
        assert!(!is_let_in(&site, caller).await);
    }
    assert!(is_let_in(&site, Some(site.folder(0))).await);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_links_only_to_the_key_of_the_next_one() {
    let (mut site, other) = (Site::new(Cipher::LowMc), Site::new(Cipher::LowMc));
    let listener = TcpListener::bind(site.options[0].listen).await.unwrap();
    site.start(2).await;
    let cases = [
        other.folder(0),
        site.folder(2),
        site.folder(1),
        site.folder(0),
    ];
    for (callee, is_right) in cases.into_iter().zip([false, false, false, true]) {
        let config = ServerConfig::builder_with_provider(callee.provider.clone())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_cert_resolver(key_of(&callee));
        let (mut socket, _) = listener.accept().await.unwrap();
        assert_eq!(socket.read_u8().await.unwrap(), b'V');
        let handshake = TlsAcceptor::from(Arc::new(config)).accept(socket).await;
        assert_eq!(handshake.is_ok(), is_right);
    }
}

#[tokio::test(flavor = "multi_thread")]
async fn garbage_and_idle_connections_do_not_keep_the_parties_apart() {
    let (mut site, mut rng) = (Site::new(Cipher::LowMc), ChaCha8Rng::seed_from_u64(1));
    site.options[1].connections = 16;
    site.start(1).await;
    let mut open = Vec::new();
    for number in 0..200 {
        let noise: [u8; 32] = rng.r#gen();
        let bytes = match number % 8 {
            0 => noise.to_vec(),
            1 => [b"V", &noise[..]].concat(),
            2 | 3 => Vec::new(),
            _ => b"V".to_vec(),
        };
        let mut socket = TcpStream::connect(site.options[1].listen).await.unwrap();
        // The party may have closed it already.
        _ = socket.write_all(&bytes).await;
        open.push(socket);
    }
    site.start_all().await;
    site.client(1).await.put(&label("a"), b"").await.unwrap();
}

#[tokio::test(flavor = "multi_thread")]
async fn clients_that_take_all_connections_do_not_keep_the_parties_apart() {
    let mut site = Site::new(Cipher::LowMc);
    site.options[1].connections = 1;
    site.start(1).await;
    let mut only = site.bare(1).await;
    assert_eq!(
        only.access(part(1)).await.unwrap_err().code(),
        Code::Unavailable
    );
    site.start(0).await;
    site.start(2).await;
    site.until_says(0, "serving").await;
    let [_, second_client, _] = standings(&site.file, &site.settings).await;
    assert!(second_client.is_err());
}
