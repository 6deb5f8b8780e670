//! A bound address, and the gRPC server behind it.

use std::convert::Infallible;
use std::net::{Ipv4Addr, SocketAddr};
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::net::TcpListener;
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;
use tonic::body::Body;
use tonic::codegen::{Service, http};
use tonic::server::NamedService;
use tonic::service::Routes;
use tonic::transport::Server;
use tonic_health::ServingStatus;
use tonic_health::pb::health_server::{self, HealthServer};
use tonic_health::server::{HealthReporter, HealthService};

use crate::browsers::{self, WebOrigin};
use crate::calls::{CallLimit, Readiness, Submitters};
use crate::connections::{Diversion, connections};
use crate::limits::{
    CALL_TIMEOUT, MAX_CALLS_PER_CONNECTION, MAX_HEADER_BYTES, MAX_MESSAGE_BYTES, PEER_TIMEOUT,
    SHUTDOWN_GRACE,
};
use crate::web::{Web, WebService};
use crate::{Error, Options, Result};

const MAX_PRIVATE_CONNECTIONS: usize = 64;
/// How often the application is asked about its health.
const HEALTH_POLL: Duration = Duration::from_millis(200);

/// A server that is bound, and does not serve yet. All that a user can get wrong fails by then.
pub struct Listener {
    socket: TcpListener,
    address: SocketAddr,
    connections: usize,
    server: Server,
    web: Option<Arc<dyn Web>>,
    web_origins: Vec<WebOrigin>,
    diversion: Option<Diversion>,
}

impl Listener {
    /// Binds the address that clients call.
    pub async fn public(options: &Options) -> Result<Self> {
        options.check()?;
        let mut listener = Self::bind(options.listen, options.connections).await?;
        // Browsers speak HTTP/2 only under TLS.
        let server = (listener.server).accept_http1(!options.web_origins.is_empty());
        listener.server = server.timeout(CALL_TIMEOUT);
        listener.web_origins = options.web_origins.clone();
        if let Some(tls) = &options.tls {
            listener.server = listener
                .server
                .tls_config(tls.config())
                .map_err(unusable_tls)?;
        }
        Ok(listener)
    }

    /// Binds a free port of loopback, for the operator's own calls. They may take any time.
    pub async fn private() -> Result<Self> {
        Self::bind((Ipv4Addr::LOCALHOST, 0).into(), MAX_PRIVATE_CONNECTIONS).await
    }

    async fn bind(address: SocketAddr, connections: usize) -> Result<Self> {
        let refused = |error| {
            Error::Invalid(format!(
                "cannot listen on {address}: {error}; choose another address"
            ))
        };
        let socket = TcpListener::bind(address).await.map_err(refused)?;
        let server = Server::builder()
            .max_concurrent_streams(MAX_CALLS_PER_CONNECTION)
            .http2_max_header_list_size(MAX_HEADER_BYTES)
            .http2_keepalive_interval(Some(PEER_TIMEOUT))
            .http2_keepalive_timeout(Some(PEER_TIMEOUT));
        Ok(Self {
            address: socket.local_addr().map_err(refused)?,
            socket,
            connections,
            server,
            web: None,
            web_origins: Vec::new(),
            diversion: None,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Has `web` answer what is for no gRPC service. Without TLS, it also takes HTTP/1.1.
    #[must_use]
    pub fn with_web(mut self, web: Arc<dyn Web>) -> Self {
        (self.server, self.web) = (self.server.accept_http1(true), Some(web));
        self
    }

    /// Shares the address with another protocol. The server must speak TLS, so that it reads first.
    #[must_use]
    pub fn with_diversion(mut self, diversion: Diversion) -> Self {
        self.diversion = Some(diversion);
        self
    }

    /// As [`Self::serve`], with health and reflection beside `service`, and bounds on the open
    /// calls of them all. `descriptors` is the encoded descriptor set of its `.proto` file.
    pub async fn serve_api<S>(
        self,
        service: S,
        descriptors: &'static [u8],
        application: Arc<dyn Readiness>,
        submitters: Submitters,
        stop: CancellationToken,
    ) -> Result<()>
    where
        S: Service<http::Request<Body>, Response = http::Response<Body>, Error = Infallible>,
        S: NamedService + Clone + Send + Sync + 'static,
        S::Future: Send + 'static,
    {
        let reflection = || {
            tonic_reflection::server::Builder::configure()
                .register_encoded_file_descriptor_set(descriptors)
                .register_encoded_file_descriptor_set(tonic_health::pb::FILE_DESCRIPTOR_SET)
                .with_service_name(S::NAME)
                .with_service_name(health_server::SERVICE_NAME)
        };
        let v1 = reflection().build_v1().map_err(Error::bug)?;
        let v1alpha = reflection().build_v1alpha().map_err(Error::bug)?;
        let limit = CallLimit::new(application.clone(), submitters);
        let most = MAX_MESSAGE_BYTES;
        let routes = Routes::new(limit.count(service))
            .add_service(limit.count(v1.max_decoding_message_size(most)))
            .add_service(limit.count(v1alpha.max_decoding_message_size(most)));
        (self.serve_with_health(routes, S::NAME, &*application, &limit, stop)).await
    }

    /// As [`Self::serve_api`], for a server that has only its [web](Self::with_web) and health.
    pub async fn serve_web(
        self,
        application: Arc<dyn Readiness>,
        stop: CancellationToken,
    ) -> Result<()> {
        let limit = CallLimit::new(application.clone(), Submitters::Calling(&[]));
        (self.serve_with_health(Routes::default(), "", &*application, &limit, stop)).await
    }

    async fn serve_with_health(
        mut self,
        routes: Routes,
        name: &str,
        application: &dyn Readiness,
        limit: &CallLimit,
        stop: CancellationToken,
    ) -> Result<()> {
        let reporter = HealthReporter::new();
        set_health(&reporter, name, true).await;
        let health = HealthServer::new(HealthService::from_health_reporter(reporter.clone()));
        let health = health.max_decoding_message_size(MAX_MESSAGE_BYTES);
        let mut routes = routes.add_service(limit.count(health));
        if let Some(web) = self.web.take() {
            let router = routes.into_axum_router();
            routes = router.fallback_service(WebService(limit.count(web))).into();
        }
        if !self.web_origins.is_empty() {
            routes = browsers::open_to(&self.web_origins, routes);
        }
        let reporting = report_health(&reporter, name, application, &stop);
        tokio::try_join!(self.serve(routes, stop.clone()), reporting).map(drop)
    }

    /// Serves until `stop`. Calls under way then get a short time to end.
    pub async fn serve(mut self, routes: Routes, stop: CancellationToken) -> Result<()> {
        let hang_up = CancellationToken::new();
        let connections = connections(
            self.socket,
            self.connections,
            self.diversion,
            hang_up.clone(),
        );
        let _hanging_up = hang_up.drop_guard();
        let router = self.server.add_routes(routes);
        let mut server = pin!(router.serve_with_incoming_shutdown(connections, stop.cancelled()));
        let outcome = match stop.run_until_cancelled(&mut server).await {
            Some(outcome) => outcome,
            None => timeout(SHUTDOWN_GRACE, server).await.unwrap_or(Ok(())),
        };
        outcome.map_err(Error::bug)
    }
}

fn unusable_tls(error: tonic::transport::Error) -> Error {
    let cause = std::error::Error::source(&error).map_or(error.to_string(), ToString::to_string);
    Error::Invalid(format!(
        "the TLS certificate and key cannot be used: {cause}; give a chain and its private key, both in PEM"
    ))
}

/// A server that is stopping is not healthy.
async fn report_health(
    reporter: &HealthReporter,
    service: &str,
    application: &dyn Readiness,
    stop: &CancellationToken,
) -> Result<()> {
    let mut was_serving = true;
    loop {
        let running = stop.run_until_cancelled(sleep(HEALTH_POLL)).await.is_some();
        let serving = running && application.is_healthy();
        if serving != std::mem::replace(&mut was_serving, serving) {
            set_health(reporter, service, serving).await;
        }
        if !running {
            return Ok(());
        }
    }
}

async fn set_health(reporter: &HealthReporter, service: &str, serving: bool) {
    let status = if serving {
        ServingStatus::Serving
    } else {
        ServingStatus::NotServing
    };
    for name in ["", service] {
        reporter.set_service_status(name, status).await;
    }
}
