//! One request, from its checks to its commit. Many run at once, each as an optimistic transaction.

use std::sync::Arc;

use sumac_circuits::internal::{Execution, Invocation};
use sumac_kvstore::{CommitError, MAX_PAYLOAD_BYTES, Transaction};
use sumac_primitives::{Backend, Fr, MethodSchema, Response, Seq, Value, fields_to_bytes};
use sumac_proto::v1::SubmitRequest;

use super::Admission;
use super::check::Decoded;
use super::refused::Refused;
use crate::clock::{Clock, Hold};
use crate::counters::Stage;
use crate::journal::Payload;
use crate::replies::{Reply, Search};
use crate::view;

/// A request that is committed, though perhaps not yet durable.
pub(super) struct Admitted {
    pub(super) seq: u64,
    pub(super) reply: Arc<Reply>,
}

/// Why an attempt did not commit.
enum Abort {
    Conflict,
    /// The same request, sent twice at once, may have been committed meanwhile.
    Duplicate,
    Refused(Refused),
}

impl<E: Into<Refused>> From<E> for Abort {
    fn from(cause: E) -> Self {
        Self::Refused(cause.into())
    }
}

impl Admission {
    /// Runs a request, unless it has run before. It blocks, but does not wait for the journal's sync.
    pub(super) fn admit(&self, request: &SubmitRequest) -> Result<Admitted, Refused> {
        if self.shutdown.has_begun() {
            return Err(Refused::Stopping);
        }
        let (service, counters) = (self.charter.service(), &self.counters);
        let request = Decoded::new(request, service)?;
        loop {
            let searched = match self.replies.search(request.id) {
                Ok(Search::Found(seq, reply)) => {
                    return self.repeat(&request, Admitted { seq, reply });
                }
                Ok(Search::NotThrough(seq)) => seq,
                Err(error) => return Err(Refused::unread(error)),
            };
            // What is cheap to refuse comes first, so that an overload costs little.
            Refused::check_expiry(request.signed.expiry(), searched + 1)?;
            self.check_room(searched + 1)?;
            self.store.health()?;
            let method = counters.time(Stage::Check, || {
                request.check_signature(service)?;
                request.check_opening(&self.machine, self.charter.release().backend())
            })?;
            // Only now, or anyone could use up a caller's rate.
            self.gate
                .charge(request.signed.caller())
                .map_err(Refused::Rate)?;
            let attempt = Attempt {
                admission: self,
                request: &request,
                method,
                searched,
            };
            if let Some(admitted) = attempt.until_committed()? {
                counters.executed.inc();
                return Ok(admitted);
            }
        }
    }

    /// Whether [`Self::admit`] would now refuse it for the backlog alone. This reads no file, so such a
    /// request need not queue for an executor, which would cost more than the refusal.
    pub(super) fn is_crowded_out(&self, request: &SubmitRequest) -> bool {
        let seq = self.replies.last() + 1;
        let is_new_and_timely = |request: Decoded| {
            !self.replies.may_follow(request.id, 0)
                && Refused::check_expiry(request.signed.expiry(), seq).is_ok()
        };
        matches!(self.check_room(seq), Err(Refused::Backlog))
            && !self.shutdown.has_begun()
            && Decoded::new(request, self.charter.service()).is_ok_and(is_new_and_timely)
    }

    /// The signed part of a request is public, so only the opening earns its reply.
    fn repeat(&self, request: &Decoded, admitted: Admitted) -> Result<Admitted, Refused> {
        request.check_signature(self.charter.service())?;
        if !admitted.reply.is_opened_by(&request.opening) {
            return Err(Refused::WrongOpening);
        }
        self.counters.repeated.inc();
        Ok(admitted)
    }

    fn check_room(&self, seq: u64) -> Result<(), Refused> {
        let proven = self.trace.borrow().proven_count;
        self.gate.check_room(seq.saturating_sub(proven))?;
        match Seq::new(seq) {
            Some(_) => Ok(()),
            None => Err(Refused::Invalid(
                "the trace is full: it holds 2^40 requests".into(),
            )),
        }
    }
}

struct Attempt<'a> {
    admission: &'a Admission,
    request: &'a Decoded,
    method: (u8, &'a MethodSchema),
    /// No request through this `seq` has the same id.
    searched: u64,
}

impl Attempt<'_> {
    /// `None` means that the request's id must be searched for again.
    fn until_committed(&self) -> Result<Option<Admitted>, Refused> {
        let store = &self.admission.store;
        let mut outcome = self.run(store.begin(), Stage::Execute);
        loop {
            match outcome {
                Ok(admitted) => return Ok(Some(admitted)),
                Err(Abort::Duplicate) => return Ok(None),
                // Its twin's commit may be the very cause, and then it has run.
                Err(Abort::Refused(_)) if self.has_twin() => return Ok(None),
                Err(Abort::Refused(refused)) => return Err(refused),
                Err(Abort::Conflict) => self.admission.counters.conflicts.inc(),
            };
            outcome = self.run(store.begin_protected(), Stage::Reexecute);
        }
    }

    /// Whether the same request may have been committed since the search.
    fn has_twin(&self) -> bool {
        (self.admission.replies).may_follow(self.request.id, self.searched)
    }

    fn run(&self, mut transaction: Transaction, stage: Stage) -> Result<Admitted, Abort> {
        let Self {
            admission, request, ..
        } = *self;
        let (time, _held) = self.time(matches!(stage, Stage::Reexecute))?;
        let (touched, bytes, reply) = admission.counters.time(stage, || {
            let execution = self.execute(&mut transaction, time)?;
            let payload = self.payload(&execution)?;
            let touched = execution.touched.iter();
            let touched = touched.map(|touch| {
                (
                    touch.key.to_bytes(),
                    touch.new.as_ref().map(Value::to_bytes),
                )
            });
            let bytes = payload.to_bytes();
            Ok::<_, Abort>((
                touched.collect(),
                bytes,
                Arc::new(Reply::new(request.id, payload)),
            ))
        })?;
        if bytes.len() > MAX_PAYLOAD_BYTES {
            return Err(Refused::Mistake("its hints are too large for the journal".into()).into());
        }
        let settle = |seq| self.settle(seq, time, &reply).map(|()| bytes);
        match admission
            .counters
            .time(Stage::Commit, || transaction.commit(touched, settle))
        {
            Ok((_, commit)) => Ok(Admitted {
                seq: commit.seq,
                reply,
            }),
            Err(CommitError::Conflict) => Err(Abort::Conflict),
            Err(CommitError::Full(limit)) => Err(Refused::Full(limit).into()),
            Err(CommitError::Refused(abort)) => Err(abort),
            Err(CommitError::Store(error)) => Err(error.into()),
        }
    }

    /// The clock, if the method reads it.
    fn clock(&self) -> Option<&Clock> {
        (self.admission.clock.as_deref()).filter(|_| self.method.1.timed)
    }

    /// The time for this run, which is within the request's window; or 0, if nothing reads it.
    fn time(&self, is_protected: bool) -> Result<(u64, Option<Hold<'_>>), Refused> {
        let (Some(clock), Some(window)) = (self.clock(), self.request.signed.window()) else {
            return Ok((0, None));
        };
        let (now, held) = match is_protected {
            true => clock.hold().map(|(now, held)| (now, Some(held)))?,
            false => (clock.now()?, None),
        };
        let (earliest, latest) = window.into_inner();
        if now > latest {
            // The caller may sign anew on this answer, so no other sending may run after it.
            clock.leave_behind(latest)?;
            return Err(Refused::AfterWindow { now, latest });
        } else if now < earliest {
            return Err(Refused::BeforeWindow { now, earliest });
        }
        Ok((now, held))
    }

    /// The last word on a request that is about to get `seq`. This is the serial part: all else
    /// runs side by side.
    ///
    /// Locks are taken in this order, and none of the first three is asked for under a later one:
    ///
    /// 1. a permit of the gate;
    /// 2. for a protected transaction, the store's ticket lock;
    /// 3. the store's committer, which is held here;
    /// 4. only briefly, the trace's progress; or the clock's state, and then the replies' memory.
    ///
    /// So nothing here may call the store, wait or touch a file. The pipeline holds the replies'
    /// files while it writes them, and takes their memory under that lock, never the other way round.
    fn settle(&self, seq: u64, time: u64, reply: &Arc<Reply>) -> Result<(), Abort> {
        let (admission, request) = (self.admission, self.request);
        if self.has_twin() {
            return Err(Abort::Duplicate);
        }
        Refused::check_expiry(request.signed.expiry(), seq)?;
        admission.check_room(seq)?;
        let remember = || admission.replies.push(reply.clone());
        let Some(clock) = self.clock() else {
            remember();
            return Ok(());
        };
        // A request with a later time may have overtaken this one, which then runs again (V71).
        let is_in_order = clock.commit(time, remember);
        is_in_order.then_some(()).ok_or(Abort::Conflict)
    }

    fn execute(&self, transaction: &mut Transaction, time: u64) -> Result<Execution, Abort> {
        let invocation = Invocation {
            method: self.method.0,
            caller: self.request.signed.caller(),
            time,
            args: &self.request.args,
            params: self.admission.charter.genesis().params(),
        };
        let mistake = match view::execute(&self.admission.machine, &invocation, transaction)? {
            Ok(execution) => return Ok(execution),
            Err(mistake) => mistake,
        };
        // Reads that others have overtaken can show a state that never was.
        if !transaction.is_current()? {
            return Err(Abort::Conflict);
        }
        tracing::error!(method = self.method.1.name, %mistake, "the program cannot prove a request");
        Err(Refused::Mistake(mistake).into())
    }

    fn payload(&self, execution: &Execution) -> Result<Payload, Refused> {
        let (method, request) = (self.method.1, self.request);
        let backend = self.admission.charter.release().backend();
        let response = method
            .check_outputs(&execution.outputs)
            .and_then(|()| {
                method.commit_response(
                    backend,
                    self.admission.machine.suite(),
                    request.blinding,
                    &request.id.to_bytes(),
                    &execution.response,
                )
            })
            .map_err(|error| Refused::Mistake(error.to_string()))?;
        let (status, result) = match &execution.response {
            Response::Accepted(result) => (0, fields_to_bytes(result)),
            Response::Rejected(reason) => {
                let zeros = vec![Fr::default(); method.result.widths().len()];
                (u32::from(*reason) + 1, fields_to_bytes(&zeros))
            }
        };
        Ok(Payload {
            signed: request.signed.to_bytes(),
            opening: request.opening.clone(),
            hints: fields_to_bytes(&execution.hints),
            status,
            result,
            response: response.to_bytes().into(),
            outputs: fields_to_bytes(&execution.outputs),
            cells: match backend {
                Backend::Groth16 => Vec::new(),
                _ => execution.cells.clone(),
            },
            notified: (execution.notified.iter())
                .flat_map(|address| address.to_bytes())
                .collect(),
        })
    }
}
