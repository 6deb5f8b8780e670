//! The `add-checkpoint` call of C2SP's tlog-witness.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD as BASE64;
use http_body_util::{BodyExt, Full, Limited};
use hyper::body::Bytes;
use hyper::{Request, StatusCode, Uri};
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::Client;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::rt::TokioExecutor;
use rustls::crypto::ring;
use rustls::{ClientConfig, RootCertStore};
use sumac_client::internal::{quoted, root_cause};
use sumac_registry::internal::MAX_NOTE_BYTES;
use sumac_trace::Hash;

use crate::{Error, Result};

const TIMEOUT: Duration = Duration::from_secs(10);

/// What a witness says to a checkpoint.
pub(crate) enum Answer {
    /// Lines of a note.
    Cosigned(String),
    /// It has cosigned this size, and wants a proof from there.
    Knows(u64),
    /// The checkpoint does not follow the one that it has cosigned.
    Refuses(String),
}

#[derive(Clone)]
pub(crate) struct WitnessClient {
    client: Client<HttpsConnector<HttpConnector>, Full<Bytes>>,
    uri: Uri,
}

impl WitnessClient {
    /// `url` is the witness's submission prefix.
    pub(crate) fn new(url: &str) -> Result<Self> {
        let uri = format!("{}/add-checkpoint", url.trim_end_matches('/')).parse::<Uri>();
        let uri = uri
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let uri = uri.ok_or_else(|| {
            let url = quoted(url);
            Error::Invalid(format!(
                "{url} is no witness's address; write https://HOST/PATH"
            ))
        })?;
        #[allow(deprecated, reason = "all of Sumac's TLS is on ring, as tonic's is")]
        let (connector, ring) = (HttpsConnectorBuilder::new(), ring::default_provider());
        // A machine may have no authorities' certificates, and plain HTTP needs none.
        let connector = match uri.scheme_str() {
            Some("https") => connector.with_provider_and_native_roots(ring)?,
            _ => {
                let tls = ClientConfig::builder_with_provider(ring.into());
                let tls = tls.with_safe_default_protocol_versions();
                let tls = tls.map_err(|error| Error::Bug(error.to_string()))?;
                let nobody = tls.with_root_certificates(RootCertStore::empty());
                connector.with_tls_config(nobody.with_no_client_auth())
            }
        };
        let connector = connector.https_or_http().enable_http1().build();
        let client = Client::builder(TokioExecutor::new()).build(connector);
        Ok(Self { client, uri })
    }

    /// An error says why there is no answer.
    pub(crate) async fn add_checkpoint(
        &self,
        old: u64,
        proof: &[Hash],
        note: &str,
    ) -> Result<Answer, String> {
        let lines = proof
            .iter()
            .map(|hash| BASE64.encode(hash.to_bytes()) + "\n");
        let body = format!("old {old}\n{}\n{note}", lines.collect::<String>());
        let answer = tokio::time::timeout(TIMEOUT, self.post(body)).await;
        let answer = answer.map_err(|_| "timed out".to_owned())?;
        let (status, text) = answer.map_err(|error| root_cause(&*error))?;
        match (status, text.trim_end().parse()) {
            (StatusCode::OK, _) => Ok(Answer::Cosigned(text)),
            (StatusCode::CONFLICT, Ok(size)) => Ok(Answer::Knows(size)),
            (StatusCode::UNPROCESSABLE_ENTITY, _) => Ok(Answer::Refuses(quoted(text.trim()))),
            _ => Err(format!("{status}: {}", quoted(text.trim()))),
        }
    }

    async fn post(&self, body: String) -> Result<(StatusCode, String), tonic::codegen::StdError> {
        let request = Request::post(self.uri.clone()).body(body.into())?;
        let (head, body) = self.client.request(request).await?.into_parts();
        let body = Limited::new(body, MAX_NOTE_BYTES)
            .collect()
            .await?
            .to_bytes();
        Ok((head.status, String::from_utf8_lossy(&body).into_owned()))
    }
}
