//! Pages of a caller's history, and the wait for the next.

use std::sync::Arc;
use std::time::Duration;

use sumac_trace::internal::{HistoryRequest, MAX_PAGE, Page, SignedRead};
use tokio::time::{Instant, timeout, timeout_at};
use tonic::Status;

use super::Reads;
use crate::history::{Found, Gap, History};
use crate::options::MAX_HISTORY_WAIT;

/// How long a page waits for history to reach the requests that have been answered.
const CATCH_UP: Duration = Duration::from_secs(2);

type Read = SignedRead<HistoryRequest>;

impl Reads {
    /// The signed page for a signed request.
    pub(crate) async fn page(self: &Arc<Self>, signed: Vec<u8>) -> Result<Vec<u8>, Status> {
        let history = self.history.clone().ok_or_else(|| {
            Status::failed_precondition(
                "this service keeps no history; its operator can serve it with --history",
            )
        })?;
        let read: Read = self.on_thread(move |this| this.admit(&signed)).await?;
        let HistoryRequest { after, limit, wait } = *read.question();
        if !(1..=MAX_PAGE).contains(&limit) || wait > MAX_HISTORY_WAIT {
            return Err(self.invalid(format!(
                "a page has from 1 to {MAX_PAGE} requests, and waits at most {MAX_HISTORY_WAIT} s"
            )));
        }
        // Whoever has been told of a request finds it.
        let answered = self.store.progress().seq;
        _ = timeout(CATCH_UP, history.reaches(answered)).await;
        let found = self.find(&history, &read, answered).await?;
        if let Some(Gap { through }) = found.gap.as_ref().filter(|_| found.through == after) {
            self.counters.refuse("fault");
            return Err(Status::data_loss(format!(
                "the service has lost the history of requests {} to {through}; tell its operator, \
                 and go on after seq {through}",
                after + 1
            )));
        }
        let has_more = found.through < answered || found.gap.is_some();
        if has_more && found.through == after {
            return Err(self.later("history is behind the journal"));
        }
        self.on_thread(move |this| {
            let disclosures = found.records.iter().map(|record| record.disclosure());
            let disclosures = disclosures.collect::<Result<_, _>>();
            let page = Page {
                kept_after: found.kept_after,
                through: found.through,
                has_more,
                disclosures: disclosures.map_err(|error| this.failed(error))?,
            };
            this.counters.pages.inc();
            Ok(read.answer(&this.key, this.charter.service(), &page))
        })
        .await
    }

    /// Searches, and waits as asked while all through `answered` holds nothing.
    async fn find(
        self: &Arc<Self>,
        history: &Arc<History>,
        read: &Read,
        answered: u64,
    ) -> Result<Found, Status> {
        let (reader, mut request) = (read.caller(), *read.question());
        let deadline = Instant::now() + Duration::from_secs(request.wait.into());
        let mut arrivals = history.arrivals(reader);
        loop {
            let (history, HistoryRequest { after, limit, .. }) = (history.clone(), request);
            let found = self.on_thread(move |this| {
                let found = history.search(reader, after, limit as usize);
                found.map_err(|error| this.failed(error))
            });
            let found = found.await?;
            let is_idle = found.records.is_empty() && found.gap.is_none();
            if !is_idle || found.through < answered || Instant::now() >= deadline {
                return Ok(found);
            }
            let following = self.room.followers.try_acquire();
            let _following = following.map_err(|_| self.later("too many follow their history"))?;
            let arrival = timeout_at(deadline, arrivals.changed());
            _ = (self.shutdown.unless(arrival).await).map_err(|error| self.failed(error))?;
            request.after = found.through;
        }
    }
}
