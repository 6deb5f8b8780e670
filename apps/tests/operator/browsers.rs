//! gRPC-Web, as a browser sends it without TLS.

use std::net::SocketAddr;

use prost::Message;
use sumac_operator::Options;
use sumac_server::Tokens;
use sumac_server::limits::{MAX_HEADER_BYTES, MAX_MESSAGE_BYTES};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::access::TOKEN;
use crate::local::{Local, Variant, connect};

const PAGE: &str = "Origin: https://pay.example";

fn listing(options: &mut Options) {
    options.server.web_origins = vec!["https://pay.example".parse().unwrap()];
}

/// The whole answer in lower case, or as much as came before the server hung up.
async fn exchange(server: SocketAddr, verb: &str, headers: &[&str], body: &[u8]) -> String {
    let (headers, length) = (headers.join("\r\n"), body.len());
    let head = format!(
        "{verb} /sumac.v1.Sumac/Submit HTTP/1.1\r\nHost: {server}\r\nConnection: close\r\n\
         Content-Length: {length}\r\n{headers}\r\n\r\n"
    );
    let (mut socket, mut answer) = (TcpStream::connect(server).await.unwrap(), Vec::new());
    _ = socket.write_all(&[head.as_bytes(), body].concat()).await;
    _ = socket.read_to_end(&mut answer).await;
    String::from_utf8_lossy(&answer).to_lowercase()
}

async fn submit(server: SocketAddr, headers: &[&str], message: &impl Message) -> String {
    let message = message.encode_to_vec();
    let frame = [&[0][..], &(message.len() as u32).to_be_bytes(), &message].concat();
    let headers = [&["Content-Type: application/grpc-web+proto"], headers].concat();
    exchange(server, "POST", &headers, &frame).await
}

#[track_caller]
fn assert_has(answer: &str, parts: &[&str]) {
    assert!(parts.iter().all(|part| answer.contains(part)), "{answer}");
}

#[tokio::test]
async fn only_the_pages_of_a_listed_origin_are_served() {
    let local = Local::kv(Variant::spartan());
    let service = local.start_with(listing).await;
    let (server, request) = (service.address(), local.get(1));
    let allowed = "access-control-allow-origin: https://pay.example";
    let asking = "Access-Control-Request-Method: POST";
    for other in ["https://pay.example.org", "http://pay.example", "null"] {
        let other = format!("Origin: {other}");
        let preflight = exchange(server, "OPTIONS", &[&other, asking], &[]).await;
        for answer in [preflight, submit(server, &[&other], &request).await] {
            assert_has(&answer, &["403 forbidden"]);
            assert!(!answer.contains("access-control"), "{answer}");
        }
    }
    assert_eq!(service.status().executed, 0);

    let preflight = exchange(server, "OPTIONS", &[PAGE, asking], &[]).await;
    assert_has(&preflight, &["200 ok", allowed, "authorization"]);
    let answer = submit(server, &[PAGE], &request).await;
    assert_has(&answer, &[allowed, "grpc-status:0"]);
    let again = connect(&service).await.submit(request).await.unwrap();
    assert_eq!((again.get_ref().seq, service.status().executed), (1, 1));
}

#[tokio::test]
async fn a_page_meets_the_tokens_and_limits_and_can_read_why() {
    let local = Local::kv(Variant::spartan());
    let service = local.start_with(|options| {
        listing(options);
        options.server.tokens = Tokens::parse(TOKEN).ok();
        (options.limits.caller_rate, options.limits.caller_burst) = (1, 1);
    });
    let service = service.await;
    let (server, token) = (service.address(), format!("Authorization: Bearer {TOKEN}"));
    let readable = "access-control-expose-headers: *";

    let anonymous = submit(server, &[PAGE], &local.get(1)).await;
    assert_has(&anonymous, &["grpc-status: 16", readable]);
    let mut long = local.get(1);
    long.blinding = vec![0; MAX_MESSAGE_BYTES];
    let long = submit(server, &[PAGE, &token], &long).await;
    assert_has(&long, &["grpc-status: 11"]);
    let padding = format!("X-Padding: {}", "x".repeat(MAX_HEADER_BYTES as usize));
    let padded = submit(server, &[PAGE, &token, &padding], &local.get(1)).await;
    assert_has(&padded, &["431 request header"]);
    assert_eq!(service.status().executed, 0);

    let mut answers = String::new();
    for key in 0..20 {
        answers += &submit(server, &[PAGE, &token], &local.get(key)).await;
    }
    assert_has(&answers, &["grpc-status:0", "sumac-refusal: overloaded"]);
}

#[tokio::test]
async fn a_service_that_lists_no_origin_serves_no_page() {
    let local = Local::kv(Variant::spartan());
    let service = local.start().await;
    let answer = submit(service.address(), &[PAGE], &local.get(1)).await;
    assert!(!answer.contains("grpc-status"), "{answer}");
    assert_eq!(service.status().executed, 0);
}
