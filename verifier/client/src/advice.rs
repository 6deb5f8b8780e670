//! What to try when a server gives no answer.

use std::net::IpAddr;

pub(crate) const TOKEN: &str = "ask the operator for a valid token";
pub(crate) const SEND_AGAIN: &str =
    "send the same request again later, or look for its id in the trace once it has expired";
pub(crate) const NO_REPLY: &str =
    "look for the request's id in the trace, and never sign it anew on this answer alone";
pub(crate) const PROXY: &str = "check the address, and any proxy in front of the service";

/// For a failure that the transport describes only in words, on the way to `host`.
pub(crate) fn for_transport(cause: &str, host: &str) -> String {
    let says = |phrases: &[&str]| phrases.iter().any(|phrase| cause.contains(phrase));
    if says(&["CaUsedAsEndEntity"]) {
        new_certificate(
            "is an authority's, as `openssl req -x509` makes by default",
            host,
        )
    } else if says(&["not valid for any names", "UnsupportedCertVersion"]) {
        new_certificate("names no host in a subjectAltName", host)
    } else if says(&["certificate expired", "certificate not valid yet"]) {
        "check this machine's clock, or ask the operator to renew the certificate".into()
    } else if says(&["certificate not valid for name"]) {
        "call the server by a name that its certificate lists".into()
    } else if says(&["certificate"]) {
        "check the host's name, and give the authority that signed its certificate (--ca)".into()
    } else if says(&["corrupt message", "frame with invalid size"]) {
        "check the port, and whether the server speaks https:// or http://".into()
    } else if says(&["broken pipe", "connection closed", "handshake eof"]) {
        "check that the service is running and not full, and whether it speaks https:// or http://"
            .into()
    } else {
        "check the address, and that the service is running".into()
    }
}

/// No flag of a client makes such a certificate usable.
fn new_certificate(fault: &str, host: &str) -> String {
    let kind = match host.parse::<IpAddr>() {
        Ok(_) => "IP",
        Err(_) => "DNS",
    };
    // The command is there to be pasted, and an address may come from someone else's file.
    let is_plain = |c: char| c.is_ascii_alphanumeric() || ".-_:".contains(c);
    let host = if host.chars().all(is_plain) {
        host
    } else {
        "HOST"
    };
    format!(
        "the server's certificate {fault}. Its operator can make a usable one with `openssl req \
         -x509 -newkey rsa:2048 -nodes -days 365 -keyout key.pem -out cert.pem -subj /CN=sumac \
         -addext basicConstraints=critical,CA:FALSE -addext subjectAltName={kind}:{host}` and \
         serve with --tls-cert cert.pem --tls-key key.pem; then give --ca cert.pem"
    )
}
