//! The two gRPC servers: the public one, and the operator's own on loopback.

mod access;
mod counted;
mod endpoint;
mod listener;
mod operator;
mod public;

use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;

use sumac_proto::v1::sumac_server::{SERVICE_NAME, SumacServer};
use tokio::net::TcpListener;
use tonic::transport::Server;
use tonic::transport::server::Router;
use tonic_health::ServingStatus;
use tonic_health::server::HealthReporter;

pub use self::access::{Tls, Tokens};
use self::counted::Places;
use self::endpoint::Announcement;
pub(crate) use self::endpoint::Endpoint;
use self::public::PublicCalls;
use crate::options::{
    CALL_TIMEOUT, MAX_CALLS_PER_CONNECTION, MAX_HEADER_BYTES, MAX_MESSAGE_BYTES, PEER_TIMEOUT,
    SHUTDOWN_GRACE,
};
use crate::service::Tasks;
use crate::shared::Shared;
use crate::task::{DISK_RETRY, Stop};
use crate::{Error, Result};

/// The most bytes of a message to or from the operator. An upgrade holds verifying keys.
pub(crate) const MAX_OPERATOR_MESSAGE_BYTES: usize = 256 << 20;
const MAX_OPERATOR_CONNECTIONS: usize = 64;
const HEALTH_SERVICE: &str = "grpc.health.v1.Health";

/// While this lives, the folder says where the operator's calls are served.
pub(crate) struct Servers {
    address: SocketAddr,
    _announcement: Option<Announcement>,
}

impl Servers {
    pub(crate) async fn start(shared: &Arc<Shared>, tasks: &mut Tasks) -> Result<Self> {
        // All that can fail comes before the first task.
        let (listener, address) = bind(shared.options.listen).await?;
        let health = HealthReporter::new();
        health
            .set_service_status(SERVICE_NAME, ServingStatus::Serving)
            .await;
        let public = public_router(shared, &health)?;
        let mut announcement = None;
        if shared.options.operator_calls {
            let (listener, own_address) = bind((Ipv4Addr::LOCALHOST, 0).into()).await?;
            let endpoint = Endpoint::new(own_address);
            let calls = operator::service(
                shared.clone(),
                address,
                Tokens::parse(&endpoint.credential)?,
            );
            announcement = Some(endpoint.announce(&shared.folder)?);
            let router = builder().add_service(calls);
            tasks.spawn(serve(
                router,
                listener,
                MAX_OPERATOR_CONNECTIONS,
                shared.stop.clone(),
            ));
        }
        tasks.spawn(serve(
            public,
            listener,
            shared.options.limits.connections,
            shared.stop.clone(),
        ));
        tasks.spawn(report_health(shared.clone(), health));
        Ok(Self {
            address,
            _announcement: announcement,
        })
    }

    pub(crate) fn address(&self) -> SocketAddr {
        self.address
    }
}

async fn bind(address: SocketAddr) -> Result<(TcpListener, SocketAddr)> {
    let refused = |error| {
        Error::Invalid(format!(
            "cannot listen on {address}: {error}; choose another address"
        ))
    };
    let listener = TcpListener::bind(address).await.map_err(refused)?;
    let bound = listener.local_addr().map_err(refused)?;
    Ok((listener, bound))
}

fn builder() -> Server {
    Server::builder()
        .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
        .http2_max_header_list_size(MAX_HEADER_BYTES)
        .http2_keepalive_interval(Some(PEER_TIMEOUT))
        .http2_keepalive_timeout(Some(PEER_TIMEOUT))
}

fn public_router(shared: &Arc<Shared>, health: &HealthReporter) -> Result<Router> {
    let mut server = builder().timeout(CALL_TIMEOUT);
    if let Some(tls) = &shared.options.tls {
        server = server.tls_config(tls.config()).map_err(|error| {
            let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
            Error::Invalid(format!(
                "the TLS certificate and key cannot be used: {cause}; give a chain and its private key, both in PEM"
            ))
        })?;
    }
    let reflection = || {
        tonic_reflection::server::Builder::configure()
            .register_encoded_file_descriptor_set(sumac_proto::DESCRIPTOR_SET)
            .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
            .with_service_name(SERVICE_NAME)
            .with_service_name(HEALTH_SERVICE)
    };
    let calls = SumacServer::new(PublicCalls::new(shared.clone())?);
    let health = tonic_health::server::HealthService::from_health_reporter(health.clone());
    let health = tonic_health::pb::health_server::HealthServer::new(health);
    let (v1, v1alpha) = (reflection().build_v1(), reflection().build_v1alpha());
    let (v1, v1alpha) = (v1.map_err(Error::bug)?, v1alpha.map_err(Error::bug)?);
    let (places, most) = (Places::new(shared.clone()), MAX_MESSAGE_BYTES);
    Ok(server
        .add_service(places.count(calls.max_decoding_message_size(most)))
        .add_service(places.count(health.max_decoding_message_size(most)))
        .add_service(places.count(v1.max_decoding_message_size(most)))
        .add_service(places.count(v1alpha.max_decoding_message_size(most))))
}

/// Serves until `stop`. Calls under way then get a short time to end.
async fn serve(router: Router, listener: TcpListener, limit: usize, stop: Stop) -> Result<()> {
    let hang_up = Stop::default();
    let connections = listener::connections(listener, limit, hang_up.clone());
    let mut server = pin!(router.serve_with_incoming_shutdown(connections, stop.signalled()));
    let outcome = match stop.unless(&mut server).await {
        Ok(outcome) => outcome,
        Err(_) => tokio::time::timeout(SHUTDOWN_GRACE, server)
            .await
            .unwrap_or(Ok(())),
    };
    hang_up.signal();
    outcome.map_err(Error::bug)
}

/// The service is healthy while it can make requests durable.
async fn report_health(shared: Arc<Shared>, health: HealthReporter) -> Result<()> {
    let mut was_serving = true;
    loop {
        let running = shared
            .stop
            .unless(tokio::time::sleep(DISK_RETRY))
            .await
            .is_ok();
        let serving = running && shared.store.health().is_ok();
        if serving != std::mem::replace(&mut was_serving, serving) {
            let status = if serving {
                ServingStatus::Serving
            } else {
                ServingStatus::NotServing
            };
            for name in ["", SERVICE_NAME] {
                health.set_service_status(name, status).await;
            }
        }
        if !running {
            return Ok(());
        }
    }
}
