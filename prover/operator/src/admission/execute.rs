//! One request, from its checks to its commit. Many run at once, each as an optimistic transaction.

use std::ops::RangeInclusive;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use sumac_circuits::internal::{Direction, Execution, Invocation, Store};
use sumac_kvstore::{self as store, CommitError, MAX_PAYLOAD_BYTES, Transaction};
use sumac_primitives::{Fr, Key, MethodSchema, Response, Seq, Value};
use sumac_proto::v1::SubmitRequest;

use super::check::Decoded;
use super::refused::Refused;
use crate::Error;
use crate::journal::{Payload, leaves_to_bytes};
use crate::metrics::Stage;
use crate::replies::{Reply, Search};
use crate::shared::Shared;

/// A request that is committed, though perhaps not yet durable.
pub(super) struct Admitted {
    pub(super) seq: u64,
    pub(super) reply: Arc<Reply>,
}

/// Why an attempt did not commit.
enum Setback {
    Conflict,
    /// The same request, sent twice at once, may have been committed meanwhile.
    Twin,
    Refused(Refused),
}

impl<E: Into<Refused>> From<E> for Setback {
    fn from(cause: E) -> Self {
        Self::Refused(cause.into())
    }
}

/// Runs a request, unless it has run before. It blocks, but does not wait for the journal's sync.
pub(super) fn admit(shared: &Shared, request: &SubmitRequest) -> Result<Admitted, Refused> {
    if shared.stop.is_signalled() {
        return Err(Refused::Stopping);
    }
    let (service, metrics) = (shared.charter.service(), &shared.metrics);
    let request = Decoded::new(request, service)?;
    loop {
        let searched = match shared.replies.search(request.id)? {
            Search::Found(seq, reply) => return repeat(shared, &request, Admitted { seq, reply }),
            Search::NotThrough(seq) => seq,
        };
        // What is cheap to refuse comes first, so that an overload costs little.
        Refused::check_expiry(request.signed.expiry(), searched + 1)?;
        check_room(shared, searched + 1)?;
        shared.store.health()?;
        let method = metrics.time(Stage::Check, || {
            request.check_signature(service)?;
            request.check_opening(&shared.machine, shared.charter.release().backend())
        })?;
        // Only now, or anyone could use up a caller's rate.
        shared
            .gate
            .charge(request.signed.caller())
            .map_err(Refused::Rate)?;
        let attempt = Attempt {
            shared,
            request: &request,
            method,
            searched,
        };
        if let Some(admitted) = attempt.until_settled()? {
            metrics.executed.inc();
            return Ok(admitted);
        }
    }
}

/// The signed part of a request is public, so only the opening earns its reply.
fn repeat(shared: &Shared, request: &Decoded, admitted: Admitted) -> Result<Admitted, Refused> {
    request.check_signature(shared.charter.service())?;
    if !admitted.reply.is_opened_by(&request.opening) {
        return Err(Refused::WrongOpening);
    }
    shared.metrics.repeated.inc();
    Ok(admitted)
}

fn check_room(shared: &Shared, seq: u64) -> Result<(), Refused> {
    let backlog = seq.saturating_sub(shared.trace.durable().proven_count);
    if shared.gate.is_paused() {
        Err(Refused::Paused)
    } else if backlog > shared.options.limits.backlog {
        Err(Refused::Backlog)
    } else if Seq::new(seq).is_none() {
        Err(Refused::Invalid(
            "the trace is full: it holds 2^40 requests".into(),
        ))
    } else {
        Ok(())
    }
}

struct Attempt<'a> {
    shared: &'a Shared,
    request: &'a Decoded,
    method: (u8, &'a MethodSchema),
    /// No request through this `seq` has the same id.
    searched: u64,
}

impl Attempt<'_> {
    /// `None` means that the request's id must be searched for again.
    fn until_settled(&self) -> Result<Option<Admitted>, Refused> {
        let store = &self.shared.store;
        let mut outcome = self.run(store.begin(), Stage::Execute);
        loop {
            match outcome {
                Ok(admitted) => return Ok(Some(admitted)),
                Err(Setback::Twin) => return Ok(None),
                Err(Setback::Refused(refused)) => return Err(refused),
                Err(Setback::Conflict) => self.shared.metrics.conflicts.inc(),
            };
            outcome = self.run(store.begin_protected(), Stage::Reexecute);
        }
    }

    fn run(&self, mut transaction: Transaction, stage: Stage) -> Result<Admitted, Setback> {
        let Self {
            shared, request, ..
        } = *self;
        let (touched, bytes, reply) = shared.metrics.time(stage, || {
            let execution = self.execute(&mut transaction)?;
            let payload = self.payload(&execution)?;
            let touched = execution.touched.iter();
            let touched = touched.map(|touch| {
                (
                    touch.key.to_bytes(),
                    touch.new.as_ref().map(Value::to_bytes),
                )
            });
            let bytes = payload.to_bytes();
            Ok::<_, Setback>((
                touched.collect(),
                bytes,
                Arc::new(Reply::new(request.id, payload)),
            ))
        })?;
        if bytes.len() > MAX_PAYLOAD_BYTES {
            return Err(Refused::Mistake("its hints are too large for the journal".into()).into());
        }
        // This is the serial part: all else runs side by side.
        let settle = |seq| {
            if shared.replies.may_follow(request.id, self.searched) {
                return Err(Setback::Twin);
            }
            Refused::check_expiry(request.signed.expiry(), seq)?;
            check_room(shared, seq)?;
            shared.replies.push(reply.clone());
            Ok(bytes)
        };
        match shared
            .metrics
            .time(Stage::Commit, || transaction.commit(touched, settle))
        {
            Ok((_, commit)) => Ok(Admitted {
                seq: commit.seq,
                reply,
            }),
            Err(CommitError::Conflict) => Err(Setback::Conflict),
            Err(CommitError::Refused(setback)) => Err(setback),
            Err(CommitError::Store(error)) => Err(error.into()),
        }
    }

    /// Runs the program, which checks its constraints: what it returns is provable.
    fn execute(&self, transaction: &mut Transaction) -> Result<Execution, Setback> {
        let invocation = Invocation {
            method: self.method.0,
            caller: self.request.signed.caller(),
            args: &self.request.args,
            params: self.shared.charter.genesis().params(),
        };
        let mut view = View {
            transaction,
            error: None,
        };
        let run = || self.shared.machine.execute(&invocation, &mut view);
        let outcome = catch_unwind(AssertUnwindSafe(run));
        if let Some(error) = view.error {
            return Err(error.into());
        }
        let mistake = match outcome {
            Ok(Ok(execution)) => return Ok(execution),
            Ok(Err(mistake)) => mistake.to_string(),
            Err(_) => "the program panicked".to_owned(),
        };
        // Reads that others have overtaken can show a state that never was.
        if !transaction.is_current()? {
            return Err(Setback::Conflict);
        }
        tracing::error!(method = self.method.1.name, %mistake, "the program cannot prove a request");
        Err(Refused::Mistake(mistake).into())
    }

    fn payload(&self, execution: &Execution) -> Result<Payload, Refused> {
        let (method, request) = (self.method.1, self.request);
        let response = method
            .check_outputs(&execution.outputs)
            .and_then(|()| {
                method.commit_response(
                    self.shared.charter.release().backend(),
                    self.shared.machine.suite(),
                    request.blinding,
                    &execution.response,
                )
            })
            .map_err(|error| Refused::Mistake(error.to_string()))?;
        let (status, result) = match &execution.response {
            Response::Accepted(result) => (0, leaves_to_bytes(result)),
            Response::Rejected(reason) => {
                let zeros = vec![Fr::default(); method.result.widths().len()];
                (u32::from(*reason) + 1, leaves_to_bytes(&zeros))
            }
        };
        Ok(Payload {
            signed: request.signed.to_bytes(),
            opening: request.opening.clone(),
            hints: leaves_to_bytes(&execution.hints),
            status,
            result,
            response: response.to_bytes().into(),
            outputs: leaves_to_bytes(&execution.outputs),
        })
    }
}

/// A transaction as a program reads it. A program has no use for errors, so the first is kept here.
struct View<'a> {
    transaction: &'a mut Transaction,
    error: Option<Error>,
}

impl View<'_> {
    fn decode<B, T>(
        &mut self,
        read: store::Result<Option<B>>,
        decode: impl FnOnce(B) -> Option<T>,
    ) -> Option<T> {
        let decode = |bytes| decode(bytes).ok_or_else(|| Error::bug("a record cannot be decoded"));
        let decoded = read
            .map_err(Error::from)
            .and_then(|found| found.map(decode).transpose());
        decoded
            .map_err(|error| self.error.get_or_insert(error))
            .ok()?
    }
}

impl Store for View<'_> {
    fn get(&mut self, key: &Key) -> Option<Value> {
        let read = self.transaction.get(&key.to_bytes());
        self.decode(read, |bytes| Value::from_bytes(&bytes))
    }

    fn seek(&mut self, range: RangeInclusive<Key>, direction: Direction) -> Option<(Key, Value)> {
        let direction = match direction {
            Direction::Ascending => store::Direction::Ascending,
            Direction::Descending => store::Direction::Descending,
        };
        let read = self
            .transaction
            .seek(range.start().to_bytes()..=range.end().to_bytes(), direction);
        self.decode(read, |(key, value)| {
            Key::from_bytes(&key).zip(Value::from_bytes(&value))
        })
    }
}
