//! Links over TLS, with more under way than the sockets hold.

use std::io;

use sumac_doram::{Link, Peer, Step};
use tokio::net::TcpListener;
use tokio::task::{JoinSet, spawn_blocking};
use tokio::time::timeout;

use super::site::{HANG, Site};
use crate::{Cipher, Links, TlsLink};

const LONG: usize = 12 << 20;

/// Runs `party` with each party's number and link. The links stay open until all have ended.
async fn on_links<T: Send + 'static>(party: fn(usize, &mut TlsLink) -> T) -> Vec<T> {
    let (site, mut gathering, mut listening) =
        (Site::new(Cipher::LowMc), JoinSet::new(), JoinSet::new());
    for number in 0..3 {
        let (mut links, diversion) = Links::new(&site.folder(number)).unwrap();
        let listener = TcpListener::bind(site.options[number].listen)
            .await
            .unwrap();
        listening.spawn(async move {
            while let Ok((socket, _)) = listener.accept().await {
                _ = diversion.sockets.send(socket.into_std().unwrap()).await;
            }
        });
        gathering.spawn(async move { (number, links.gather(|_| {}).await) });
    }
    let mut links = timeout(HANG, gathering.join_all()).await.unwrap();
    links.sort_by_key(|(number, _)| *number);
    let _hanging_up = Vec::from_iter(links.iter().map(|(_, link)| link.hang_up()));
    let start = |(number, mut link)| spawn_blocking(move || party(number, &mut link));
    let mut outcomes = Vec::new();
    for thread in Vec::from_iter(links.into_iter().map(start)) {
        outcomes.push(timeout(HANG, thread).await.expect("a deadlock").unwrap());
    }
    outcomes
}

fn message(from: usize, length: usize) -> Vec<u8> {
    let pattern = Vec::from_iter((0..251).map(|byte| byte + from as u8));
    let mut bytes = pattern.repeat(length.div_ceil(pattern.len()));
    bytes.truncate(length);
    bytes
}

fn send(link: &mut TlsLink, number: usize, to: Peer, length: usize) {
    link.send(to, Step::Caller, &message(number, length))
        .unwrap();
}

/// Whether the right message comes.
fn receive(link: &mut TlsLink, number: usize, from: Peer, length: usize) -> bool {
    let mut bytes = vec![0; length];
    link.receive(from, Step::Caller, &mut bytes).unwrap();
    bytes == message(from.of(number), length)
}

#[tokio::test(flavor = "multi_thread")]
async fn megabytes_and_single_bytes_arrive_in_order_when_all_send_both_ways_at_once() {
    let outcomes = on_links(|number, link| {
        let lengths = [1, LONG, 0, 3, 16 << 10, 5];
        let messages = || {
            lengths
                .into_iter()
                .flat_map(|it| Peer::BOTH.map(|to| (to, it)))
        };
        messages().for_each(|(to, length)| send(link, number, to, length));
        let are_right = messages().all(|(from, length)| receive(link, number, from, length));
        link.flush().unwrap();
        are_right
    });
    assert_eq!(outcomes.await, [true; 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_party_that_waits_for_one_peer_takes_in_what_holds_the_other_up() {
    let outcomes = on_links(|number, link| {
        let is_right = match number {
            0 => receive(link, 0, Peer::Next, 1) && receive(link, 0, Peer::Previous, LONG),
            1 => receive(link, 1, Peer::Next, 1),
            _ => {
                send(link, 2, Peer::Next, LONG);
                true
            }
        };
        send(link, number, Peer::Previous, 1);
        link.flush().unwrap();
        is_right
    });
    assert_eq!(outcomes.await, [true; 3]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_peer_that_hangs_up_is_named() {
    let outcomes = on_links(|number, link| match number {
        0 => link.receive(Peer::Previous, Step::Caller, &mut [0]),
        1 => io::Result::Ok(()),
        _ => {
            drop(link.hang_up());
            Ok(())
        }
    });
    let error = outcomes.await.remove(0).unwrap_err().to_string();
    assert_eq!(error, "lost the link to party 2: it has hung up");
}
