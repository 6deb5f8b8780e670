//! Queries: a method runs on the live store, and nothing is committed.

use std::sync::Arc;

use sumac_circuits::internal::Invocation;
use sumac_kvstore::Progress;
use sumac_primitives::Response;
use sumac_trace::internal::{Query, QueryAnswer};
use tonic::Status;

use super::Reads;
use crate::counters::Stage;
use crate::view;

impl Reads {
    /// The names of the methods that run as queries.
    pub(crate) fn queries(&self) -> Vec<String> {
        let methods = (0..=u8::MAX).zip(&self.machine.schema().methods);
        let queries = methods.filter(|(number, _)| self.machine.is_query(*number));
        queries.map(|(_, method)| method.name.clone()).collect()
    }

    /// The signed answer to a signed query.
    pub(crate) async fn query(self: &Arc<Self>, signed: Vec<u8>) -> Result<Vec<u8>, Status> {
        let work = move |this: &Self| this.counters.time(Stage::Query, || this.answer(&signed));
        let (answer, seen) = self.on_thread(work).await?;
        // A crash could still undo the commits that it saw.
        (self.store.durable(seen.position).await).map_err(|error| self.failed(error))?;
        self.counters.queries.inc();
        Ok(answer)
    }

    fn answer(&self, signed: &[u8]) -> Result<(Vec<u8>, Progress), Status> {
        let read = self.admit::<Query>(signed)?;
        let (Query { method, arguments }, schema) = (read.question(), self.machine.schema());
        let (number, method) = schema.method_named(method).ok_or_else(|| {
            let program = &schema.name;
            self.invalid(format!("the program {program} has no method {method:?}"))
        })?;
        let name = &method.name;
        if !self.machine.is_query(number) {
            self.counters.refuse("invalid");
            return Err(Status::failed_precondition(format!(
                "{name} is no query; it runs only as a request"
            )));
        }
        (method.check_args(arguments))
            .map_err(|error| self.invalid(format!("the arguments do not fit {name}: {error}")))?;
        let clock = self.clock.as_ref().filter(|_| method.timed);
        let time = clock.map(|clock| clock.now()).transpose();
        let time = time.inspect_err(|_| self.counters.refuse("clock"))?;
        let (response, seen) = self.run(&Invocation {
            method: number,
            caller: read.caller(),
            time: time.unwrap_or_default(),
            args: arguments,
            params: self.charter.genesis().params(),
        })?;
        let answer = QueryAnswer {
            as_of: seen.seq,
            time,
            response,
        };
        Ok((
            read.answer(&self.key, self.charter.service(), &answer),
            seen,
        ))
    }

    /// The response, and a place in the journal at which all that the method read holds together.
    fn run(&self, invocation: &Invocation<'_>) -> Result<(Response, Progress), Status> {
        let mut is_again = false;
        loop {
            let mut transaction = match std::mem::replace(&mut is_again, true) {
                false => self.store.begin(),
                true => self.store.begin_protected(),
            };
            let outcome = view::execute(&self.machine, invocation, &mut transaction);
            let outcome = outcome.map_err(|error| self.failed(error))?;
            let Some(seen) = transaction.as_of().map_err(|error| self.failed(error))? else {
                continue;
            };
            let execution = outcome.map_err(|mistake| {
                self.counters.refuse("fault");
                tracing::error!(%mistake, "the program cannot answer a query");
                Status::failed_precondition(format!(
                    "the program cannot answer this query; tell its author: {mistake}"
                ))
            })?;
            return Ok((execution.response, seen));
        }
    }
}
