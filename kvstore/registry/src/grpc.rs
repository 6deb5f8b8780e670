//! The calls of `registry.proto`.

use std::fmt::Display;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use sumac_kvstore::Store;
use sumac_proto::registry::v1::question::Kind;
use sumac_proto::registry::v1::registry_server::{Registry, RegistryServer};
use sumac_proto::registry::v1::{
    self as v1, GetReply, GetRequest, Part, PutReply, PutRequest, ReadUpdatesReply,
    ReadUpdatesRequest,
};
use sumac_registry::internal::{Ask, MAX_PAGE_ITEMS};
use sumac_registry::{EntryId, RegistryId};
use sumac_server::{Listener, Readiness, Submitter, Submitters, Tokens, blocking_in_turn};
use tokio::sync::Semaphore;
use tokio_util::sync::CancellationToken;
use tonic::{Request, Response, Status};

use crate::admission::{Admission, overloaded};
use crate::archive::Archive;
use crate::cosigning::{Cosigned, Published};
use crate::options::{ANSWER_BYTES, MAX_MESSAGE_BYTES, MAX_PUT, MAX_QUESTIONS, MAX_WAIT};
use crate::pages::Question;

pub(crate) struct Calls {
    pub(crate) registry: RegistryId,
    pub(crate) admission: Arc<Admission>,
    pub(crate) store: Arc<Store>,
    pub(crate) archive: Arc<Archive>,
    pub(crate) published: Published,
    /// Anyone may read, so few answers are made at once.
    pub(crate) readers: Arc<Semaphore>,
}

impl Readiness for Calls {
    fn is_healthy(&self) -> bool {
        self.store.health().is_ok() && self.published.borrow().is_some()
    }

    fn busy(&self) -> Status {
        overloaded("too many calls are open")
    }
}

impl Calls {
    /// Serves until `stop`. With `tokens`, only their holders may send updates.
    pub(crate) async fn serve(
        self,
        listener: Listener,
        tokens: Option<Tokens>,
        stop: CancellationToken,
    ) -> sumac_server::Result<()> {
        let anyone = Submitters::Calling(&["/sumac.registry.v1.Registry/Put"]);
        let (calls, submitters) = (Arc::new(self), tokens.map_or(anyone, Submitters::Holding));
        let service = RegistryServer::from_arc(calls.clone());
        let service = service.max_decoding_message_size(MAX_MESSAGE_BYTES);
        (listener.serve_api(
            service,
            sumac_proto::DESCRIPTOR_SET,
            calls,
            submitters,
            stop,
        ))
        .await
    }

    fn cosigned(&self) -> Result<Arc<Cosigned>, Status> {
        let waiting = || overloaded("the registry has started, and waits for its witnesses");
        self.published.borrow().clone().ok_or_else(waiting)
    }

    async fn read<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Archive) -> io::Result<T> + Send + 'static,
    ) -> Result<T, Status> {
        let archive = self.archive.clone();
        let read = blocking_in_turn(&self.readers, move || work(&archive));
        read.await.map_err(unreadable)?.map_err(unreadable)
    }
}

fn unreadable(error: impl Display) -> Status {
    tracing::error!(%error, "cannot answer a reader");
    Status::unavailable("the registry cannot read its disk")
}

fn at_most(most: usize, count: usize, what: &str) -> Result<(), Status> {
    let refusal = || Status::invalid_argument(format!("a call has at most {most} {what}"));
    (count <= most).then_some(()).ok_or_else(refusal)
}

fn ask(question: &v1::Question) -> Result<(EntryId, Ask), Status> {
    let entry = question.entry_id[..].try_into().map(EntryId::from_bytes);
    let entry = entry.map_err(|_| Status::invalid_argument("an entry's id has 32 bytes"))?;
    let ask = match (Kind::try_from(question.kind), question.commit) {
        (Ok(Kind::First), floor) => Ask::First(floor),
        (Ok(Kind::After), Some(commit)) => Ask::After(commit),
        (Ok(Kind::Leap), Some(commit)) => Ask::Leap(commit),
        (Ok(Kind::Spot), commit) => Ask::Spot(commit),
        _ => {
            return Err(Status::invalid_argument(
                "a question lacks its commit, or is of no kind",
            ));
        }
    };
    Ok((entry, ask))
}

#[tonic::async_trait]
impl Registry for Calls {
    async fn put(&self, request: Request<PutRequest>) -> Result<Response<PutReply>, Status> {
        if request.extensions().get::<Submitter>().is_none() {
            return Err(Status::unauthenticated("the token is missing or wrong"));
        }
        let PutRequest {
            registry_id,
            updates,
        } = request.into_inner();
        if registry_id != self.registry.to_bytes() {
            let own = self.registry;
            return Err(Status::invalid_argument(format!(
                "this is the registry {own}, and the policy is of another"
            )));
        }
        at_most(MAX_PUT, updates.len(), "updates")?;
        self.cosigned()?;
        let outcomes = self.admission.put(updates).await?;
        Ok(Response::new(PutReply { outcomes }))
    }

    async fn get(&self, request: Request<GetRequest>) -> Result<Response<GetReply>, Status> {
        let GetRequest {
            questions,
            wait_for,
            wait_ms,
        } = request.into_inner();
        at_most(MAX_QUESTIONS, questions.len(), "questions")?;
        let asks: Vec<_> = questions.iter().map(ask).collect::<Result<_, _>>()?;
        if wait_ms > 0 {
            let mut published = self.published.clone();
            let reached = published.wait_for(|it| {
                it.as_ref()
                    .is_some_and(|it| it.checkpoint.commit() >= wait_for)
            });
            let wait = MAX_WAIT.min(Duration::from_millis(wait_ms.into()));
            _ = tokio::time::timeout(wait, reached).await;
        }
        let (cosigned, registry) = (self.cosigned()?, self.registry);
        let newest = cosigned.checkpoint.commit();
        // One commit's news take less time than the way to another thread and back.
        let is_light = match asks[..] {
            [] => true,
            [(_, Ask::After(commit) | Ask::Leap(commit))] => newest.saturating_sub(commit) <= 1,
            _ => false,
        };
        let answer = move |archive: &Archive| {
            let (mut pages, mut room) = (Vec::new(), Some(ANSWER_BYTES));
            for (entry, ask) in asks {
                let Some(bytes) = room else { break };
                let question = Question {
                    archive,
                    registry,
                    newest,
                    entry,
                    bytes,
                };
                let page = question
                    .answer(ask)?
                    .map_or_else(Vec::new, |page| page.to_bytes());
                room = bytes.checked_sub(page.len());
                pages.push(page);
            }
            Ok(pages)
        };
        let pages = match is_light {
            true => answer(&self.archive).map_err(unreadable)?,
            false => self.read(answer).await?,
        };
        Ok(Response::new(GetReply {
            pages,
            checkpoint: cosigned.note.clone(),
        }))
    }

    async fn read_updates(
        &self,
        request: Request<ReadUpdatesRequest>,
    ) -> Result<Response<ReadUpdatesReply>, Status> {
        let ReadUpdatesRequest {
            commit,
            mut offset,
            end,
        } = request.into_inner();
        let parts = self.read(move |archive| {
            let end = end.min(archive.index(|index| index.log.size()));
            let (mut parts, mut room) = (Vec::new(), ANSWER_BYTES);
            for commit in (commit..end).take(MAX_PAGE_ITEMS) {
                let (updates, root) = archive.updates(commit, offset, room as u64)?;
                (offset, room) = (0, room - updates.len());
                let root = root.map_or_else(Vec::new, |root| root.to_bytes().into());
                parts.push(Part { updates, root });
                if room == 0 {
                    break;
                }
            }
            Ok(parts)
        });
        Ok(Response::new(ReadUpdatesReply {
            parts: parts.await?,
        }))
    }
}
