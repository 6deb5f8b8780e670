//! A server that stands before an honest one, and changes what passes.

use std::net::Ipv4Addr;

use sumac_dictionary_server::Server;
use sumac_proto::dictionary::v1::dictionary_client::DictionaryClient;
use sumac_proto::dictionary::v1::dictionary_server::{Dictionary, DictionaryServer};
use sumac_proto::dictionary::v1::{
    DescribeReply, DescribeRequest, JoinReply, JoinRequest, Part, ProveReply, ProveRequest,
    ReadReply, ReadRequest, SubmitReply, SubmitRequest,
};
use tonic::transport::Channel;
use tonic::transport::server::TcpIncoming;
use tonic::{Request, Response, Result};

use crate::site::url;

/// A message on its way.
pub(crate) enum Passing<'a> {
    Proving(&'a mut ProveRequest),
    Proved(&'a mut ProveReply),
    Submitting(&'a mut SubmitRequest),
    Submitted(&'a mut SubmitReply),
    Reading(&'a mut ReadRequest),
    Read(Part, &'a mut ReadReply),
    Joined(&'a mut JoinReply),
}

struct Proxy<F> {
    honest: DictionaryClient<Channel>,
    tamper: F,
}

/// The bare calls of `server`.
pub(crate) async fn grpc(server: &Server) -> DictionaryClient<Channel> {
    DictionaryClient::connect(url(server)).await.unwrap()
}

/// Serves until the test ends, and returns its URL. An error of `tamper` is the call's answer.
pub(crate) async fn proxy(
    honest: &Server,
    tamper: impl Fn(Passing<'_>) -> Result<()> + Send + Sync + 'static,
) -> String {
    let incoming = TcpIncoming::bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
    let url = format!("http://{}", incoming.local_addr().unwrap());
    let honest = grpc(honest).await;
    let service = DictionaryServer::new(Proxy { honest, tamper });
    let incoming = incoming.with_nodelay(Some(true));
    tokio::spawn(tonic::transport::Server::builder().serve_with_incoming(service, incoming));
    url
}

#[tonic::async_trait]
impl<F: Fn(Passing<'_>) -> Result<()> + Send + Sync + 'static> Dictionary for Proxy<F> {
    async fn describe(&self, request: Request<DescribeRequest>) -> Result<Response<DescribeReply>> {
        self.honest.clone().describe(request.into_inner()).await
    }

    async fn prove(&self, mut request: Request<ProveRequest>) -> Result<Response<ProveReply>> {
        (self.tamper)(Passing::Proving(request.get_mut()))?;
        let mut reply = self.honest.clone().prove(request.into_inner()).await?;
        (self.tamper)(Passing::Proved(reply.get_mut())).map(|()| reply)
    }

    async fn submit(&self, mut request: Request<SubmitRequest>) -> Result<Response<SubmitReply>> {
        (self.tamper)(Passing::Submitting(request.get_mut()))?;
        let mut reply = self.honest.clone().submit(request.into_inner()).await?;
        (self.tamper)(Passing::Submitted(reply.get_mut())).map(|()| reply)
    }

    async fn read(&self, mut request: Request<ReadRequest>) -> Result<Response<ReadReply>> {
        (self.tamper)(Passing::Reading(request.get_mut()))?;
        let part = request.get_ref().part();
        let mut reply = self.honest.clone().read(request.into_inner()).await?;
        (self.tamper)(Passing::Read(part, reply.get_mut())).map(|()| reply)
    }

    async fn join(&self, request: Request<JoinRequest>) -> Result<Response<JoinReply>> {
        let mut reply = self.honest.clone().join(request.into_inner()).await?;
        (self.tamper)(Passing::Joined(reply.get_mut())).map(|()| reply)
    }
}
