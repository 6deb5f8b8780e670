//! The JetStream work queue, as the operator sees it.

use std::time::Instant;

use async_nats::Client;
use async_nats::jetstream::{self, Context};
use parking_lot::Mutex;
use prost::bytes::Bytes;
use tracing::warn;

use super::options::Names;
use super::{NatsError, provision};
use crate::plain;

pub(super) struct JobStream {
    jetstream: Context,
    names: Names,
    known: Mutex<Known>,
}

struct Known {
    /// The last look at the queue, or why it is out of reach.
    view: Result<View, String>,
    /// Why NATS did not take the last message, if it did not.
    refusal: Option<String>,
    /// A job that was sent at this time has been answered. The queue keeps order, so it has let go
    /// of all that it had stored by then.
    answered: Option<Instant>,
}

#[derive(Clone, Copy)]
struct View {
    asked: Instant,
    created: i128,
    first: u64,
    last: u64,
    messages: u64,
}

/// Where and when a job was stored.
#[derive(Clone, Copy)]
pub(super) struct Place {
    created: i128,
    sequence: u64,
    sent: Instant,
    stored: Instant,
}

/// What has become of a published job.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Whereabouts {
    /// Still in the queue, for all that is known.
    Waiting,
    Taken,
    /// NATS lost the stream that it was in.
    Forgotten,
}

impl JobStream {
    /// Starts with an empty queue: nobody waits for the jobs of an earlier run. A cluster that
    /// is choosing its leaders does not hold the start up, and a later look makes the queue.
    pub(super) async fn create(client: Client, names: Names) -> Result<Self, NatsError> {
        let jetstream = jetstream::new(client);
        // Mostly there is none. Any other failure shows in the next call.
        let _ = jetstream.delete_stream(&names.stream).await;
        let view = match View::take(&jetstream, &names).await {
            Ok(view) => Ok(view),
            Err(error) if error.may_pass() => {
                let error = plain(&error.to_string());
                warn!(
                    error,
                    "cannot set up the job queue yet; if this lasts, check JetStream's nodes, and \
                     let this user publish to $JS.API.>"
                );
                Err(error)
            }
            Err(error) => return Err(NatsError::JetStream(plain(&error.to_string()))),
        };
        let known = Mutex::new(Known {
            view,
            refusal: None,
            answered: None,
        });
        Ok(Self {
            jetstream,
            names,
            known,
        })
    }

    /// Looks how far the workers have got, and makes the queue again if NATS has forgotten it.
    pub(super) async fn refresh(&self) {
        let view = View::take(&self.jetstream, &self.names).await;
        let view = view.map_err(|error| plain(&error.to_string()));
        let mut known = self.known.lock();
        if let (Err(error), Ok(_)) = (&view, &known.view) {
            warn!(error, "the job queue is out of reach");
        }
        known.view = view;
    }

    /// Throws the queue away, so that the next look makes one on nodes that are up. A cluster does
    /// that even for a stream whose nodes are down, though it may not answer.
    pub(super) async fn discard(&self) {
        let _ = self.jetstream.delete_stream(&self.names.stream).await;
    }

    /// The error says why NATS did not take the job. It carries no message id, for JetStream would
    /// drop a second attempt under the same one, and a job that runs twice does no harm.
    pub(super) async fn publish(&self, job: Bytes) -> Result<Place, String> {
        let created = self.known.lock().view.clone()?.created;
        let sent = Instant::now();
        let subject = self.names.jobs.clone();
        let stored = async { self.jetstream.publish(subject, job).await?.await }.await;
        let stored = stored.map_err(|error| plain(&error.to_string()));
        self.known.lock().refusal = stored.as_ref().err().cloned();
        Ok(Place {
            created,
            sequence: stored?.sequence,
            sent,
            stored: Instant::now(),
        })
    }

    /// Notes that a worker has answered the job at this place.
    pub(super) fn answered(&self, job: Place) {
        let mut known = self.known.lock();
        known.answered = known.answered.max(Some(job.sent));
    }

    pub(super) fn whereabouts(&self, job: Place) -> Whereabouts {
        self.known.lock().whereabouts(job)
    }

    /// Whether NATS says that the queue holds nothing.
    pub(super) fn is_empty(&self) -> bool {
        matches!(self.known.lock().view, Ok(View { messages: 0, .. }))
    }

    /// What is known to be wrong on the side of NATS.
    pub(super) fn trouble(&self) -> Option<String> {
        let known = self.known.lock();
        match (&known.view, &known.refusal) {
            (Err(cause), _) => Some(format!("the queue is out of reach: {cause}")),
            (_, Some(cause)) => Some(format!(
                "NATS takes no job: {cause}; check JetStream's nodes and memory"
            )),
            _ => None,
        }
    }
}

impl View {
    async fn take(jetstream: &Context, names: &Names) -> Result<Self, provision::QueueError> {
        let asked = Instant::now();
        let info = provision::ensure(jetstream, names).await?;
        Ok(Self {
            asked,
            created: info.created.unix_timestamp_nanos(),
            first: info.state.first_sequence,
            last: info.state.last_sequence,
            messages: info.state.messages,
        })
    }
}

impl Known {
    fn whereabouts(&self, job: Place) -> Whereabouts {
        let view = self.view.as_ref().ok();
        match view.filter(|view| view.asked > job.stored) {
            // A cluster makes a lost stream again under its old time of creation, and counts from 1.
            Some(view) if view.created != job.created || view.last < job.sequence => {
                Whereabouts::Forgotten
            }
            Some(view) if view.messages == 0 || view.first > job.sequence => Whereabouts::Taken,
            _ if self.answered > Some(job.stored) => Whereabouts::Taken,
            _ => Whereabouts::Waiting,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn a_job_waits_only_while_nothing_shows_that_the_queue_has_let_it_go() {
        let start = Instant::now();
        let at = |second| start + Duration::from_secs(second);
        let job = Place {
            created: 7,
            sequence: 50,
            sent: at(1),
            stored: at(2),
        };
        let view = |asked, created, first, last| {
            Ok(View {
                asked: at(asked),
                created,
                first,
                last,
                messages: last + 1 - first,
            })
        };
        let cases = [
            (view(3, 7, 50, 50), None, Whereabouts::Waiting),
            (view(3, 7, 51, 60), None, Whereabouts::Taken),
            (view(3, 8, 40, 60), None, Whereabouts::Forgotten),
            (view(3, 7, 1, 2), None, Whereabouts::Forgotten),
            // This look is older than the job.
            (view(1, 7, 50, 49), None, Whereabouts::Waiting),
            (Err("no answer".into()), None, Whereabouts::Waiting),
            // A message that nobody acknowledges holds the front back.
            (view(3, 7, 9, 60), Some(at(1)), Whereabouts::Waiting),
            (view(3, 7, 9, 60), Some(at(3)), Whereabouts::Taken),
        ];
        for (case, (view, answered, expected)) in cases.into_iter().enumerate() {
            let known = Known {
                view,
                refusal: None,
                answered,
            };
            assert_eq!(known.whereabouts(job), expected, "case {case}");
        }
    }
}
