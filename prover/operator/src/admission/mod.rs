//! From a client's message to its reply.
//!
//! An accepted request must be provable, or the trace stops for ever. So `check` tests all that a
//! verifier will, and `execute` runs the program's constraints before it commits. Nothing that
//! depends on a commit is said before that commit is durable.

mod check;
mod execute;
mod gate;
mod ordered;
mod rate;
mod refused;

use std::collections::VecDeque;
use std::sync::Arc;

use sumac_primitives::Seq;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use tonic::Status;

use self::check::check_size;
use self::execute::Admitted;
pub(crate) use self::gate::Gate;
pub(crate) use self::ordered::submit_ordered;
use self::refused::Refused;
use crate::Error;
use crate::metrics::Stage;
use crate::shared::Shared;
use crate::task::blocking;

type Outcome = Result<Admitted, Refused>;

/// Runs one request and answers it.
pub(crate) async fn submit(
    shared: &Arc<Shared>,
    request: SubmitRequest,
) -> Result<SubmitReply, Status> {
    let request = check_size(request).map_err(|refused| refuse(shared, refused))?;
    let (mut outcomes, _) = admit_in_order(shared, [request].into()).await;
    answer(shared, outcomes.pop().unwrap_or(Err(Refused::Stopping))).await
}

/// The status of a call that finds too many others open.
pub(crate) fn busy(shared: &Shared) -> Status {
    refuse(shared, Refused::Busy)
}

/// Commits requests one after the other, up to the first refusal. Returns the outcomes, and the
/// requests from the refused one on.
async fn admit_in_order(
    shared: &Arc<Shared>,
    mut requests: VecDeque<SubmitRequest>,
) -> (Vec<Outcome>, VecDeque<SubmitRequest>) {
    let (permit, shared) = (shared.gate.enter().await, shared.clone());
    let work = blocking(move || {
        let _executing = permit;
        let mut outcomes = Vec::with_capacity(requests.len());
        while let Some(request) = requests.front() {
            outcomes.push(execute::admit(&shared, request));
            if outcomes.last().is_some_and(Result::is_err) {
                break;
            }
            requests.pop_front();
        }
        Ok((outcomes, requests))
    });
    work.await
        .unwrap_or_else(|error| (vec![Err(error.into())], VecDeque::new()))
}

async fn answer(shared: &Shared, outcome: Outcome) -> Result<SubmitReply, Status> {
    let depends_on = match &outcome {
        Ok(admitted) => admitted.seq,
        // A crash could still undo the commits that have made it expire.
        Err(Refused::Expired { expiry }) => *expiry,
        Err(_) => 0,
    };
    let outcome = match shared.durable(depends_on).await {
        Ok(()) => outcome,
        Err(error) if error.is_transient() => Err(Refused::Unsynced),
        Err(error) => Err(error.into()),
    };
    outcome
        .and_then(|admitted| {
            shared
                .metrics
                .time(Stage::Reply, || sign(shared, &admitted))
        })
        .map_err(|refused| refuse(shared, refused))
}

fn sign(shared: &Shared, Admitted { seq, reply }: &Admitted) -> Result<SubmitReply, Refused> {
    let undecodable = || Error::bug(format!("the reply to request {seq} cannot be decoded"));
    let operator = shared
        .charter
        .operator_at(Seq::new(*seq).ok_or_else(undecodable)?);
    let key = shared
        .signers
        .get(&operator)
        .ok_or(Refused::KeyGone { seq: *seq })?;
    Ok(reply
        .sign(key, shared.charter.service(), *seq)
        .ok_or_else(undecodable)?)
}

fn refuse(shared: &Shared, refused: Refused) -> Status {
    shared.metrics.refuse(refused.name());
    tracing::debug!(cause = refused.name(), "refused a request");
    if let Refused::Fatal(error) = &refused {
        shared.fail(error.clone());
    }
    refused.into_status()
}
