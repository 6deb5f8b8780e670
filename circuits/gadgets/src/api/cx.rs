//! A method's context: its caller, its control flow, and what it publishes.

use ark_relations::gr1cs::ConstraintSystemRef;
use sumac_primitives::{Address, Commitment, Fr, Output, OutputRole};

use super::{Bool, Data, Failure, Reason, Uint, Unsigned, Var, Variable, data::wires};
use crate::{
    builder,
    request::{Request, verdict},
};

const MAX_NOTICES: usize = 256;

/// What a method runs in. `P` is the struct of the service's genesis parameters.
pub struct Cx<'a, P: Data = ()> {
    pub(super) request: &'a Request<'a>,
    pub(super) params: Var<P>,
}

impl<P: Data> Cx<'_, P> {
    /// The address of the key that signed the request.
    pub fn caller(&self) -> Var<Address> {
        Variable::read_leaves(&mut std::iter::once(self.request.caller))
    }

    /// The service's genesis parameters. They are public, and one set of keys serves any values.
    pub fn params(&self) -> Var<P> {
        self.params
    }

    /// The time, in seconds since 1970, as the operator states it. It is public, also after a
    /// rejection, and costs no constraint.
    ///
    /// It lies within a window that the caller signed, and is never less than that of an earlier
    /// request. Inside those bounds **the operator picks it**.
    pub fn now(&self) -> Var<u64> {
        self.request.is_timed.set(true);
        Variable::read_leaves(&mut std::iter::once(self.request.time))
    }

    /// Rejects the request for `reason` unless `condition` holds.
    ///
    /// A rejection is proven like any other answer. The caller gets the first reason that failed,
    /// every record keeps its value, and published values are zero. The rest of the method still
    /// runs, to no effect.
    #[track_caller]
    pub fn require(&self, condition: Bool, reason: impl Reason) {
        builder::mark();
        verdict::require(condition.0, reason.name());
    }

    /// Runs `block`, whose writes, rejections, hints and published values count only if
    /// `condition` holds. Returns its result, or **zero** if the condition fails.
    ///
    /// The block's constraints are paid either way. It cannot assign to a variable outside it,
    /// since that would happen either way too. To change one, use [`Self::if_else`].
    ///
    /// ```compile_fail,E0594
    /// # use sumac_circuits::prelude::*;
    /// #[method]
    /// fn bonus(cx: &Cx, lucky: Var<bool>, base: Var<u64>) -> Var<u64> {
    ///     let mut total = base;
    ///     cx.when(lucky, || total = base + 5);
    ///     total
    /// }
    /// ```
    #[track_caller]
    pub fn when<V: Variable>(&self, condition: Bool, block: impl Fn() -> V) -> V {
        builder::mark();
        condition.select(verdict::guarded(condition.0, block), V::zero())
    }

    /// Two conditional blocks, of which one counts: `yes` if `condition` holds, otherwise `no`.
    ///
    /// ```
    /// # use sumac_circuits::prelude::*;
    /// #[method]
    /// fn bonus(cx: &Cx, lucky: Var<bool>, base: Var<u8>) -> Var<u8> {
    ///     cx.if_else(lucky, || base + 5, || base)
    /// }
    /// # let mut sim = Sim::new(Program::new("prize").method::<bonus>(), ());
    /// assert_eq!(sim.call("ann", bonus(true, 1)), Ok(6));
    /// assert_eq!(sim.call("ann", bonus(false, 255)), Ok(255));
    /// ```
    #[track_caller]
    pub fn if_else<V: Variable>(
        &self,
        condition: Bool,
        yes: impl Fn() -> V,
        no: impl Fn() -> V,
    ) -> V {
        builder::mark();
        condition.select(
            verdict::guarded(condition.0, yes),
            verdict::guarded(!condition.0, no),
        )
    }

    /// A bounded `while` loop: replaces `state` with `step(round, state)` as long as `go_on(state)`
    /// holds, at most `bound` times. Each round is a conditional block, and all are paid for.
    #[track_caller]
    pub fn repeat<S: Variable>(
        &self,
        bound: usize,
        mut state: S,
        go_on: impl Fn(S) -> Bool,
        step: impl Fn(usize, S) -> S,
    ) -> S {
        let mut running = Bool::from(true);
        for round in 0..bound {
            running = self.when(running, || go_on(state));
            state = running.select(verdict::guarded(running.0, || step(round, state)), state);
        }
        state
    }

    /// Puts `value` in the trace, for everyone to see. It is zero if the request is rejected, so
    /// a method that publishes does not hide its rejections.
    #[track_caller]
    pub fn publish(&self, name: &str, value: impl Variable) {
        self.output(name, OutputRole::Plain, value);
    }

    /// Publishes an amount that `sumac-verify reconcile` adds up under `name`.
    #[track_caller]
    pub fn publish_sum<T: Unsigned>(&self, name: &str, amount: Uint<T>) {
        self.output(name, OutputRole::Summed, amount);
    }

    /// Publishes a tag that one request, of this service or another, may [consume](Self::consume).
    ///
    /// A tag that is emitted twice spoils the reconciliation, and callers may repeat their
    /// arguments: commit to a counter too. A zero tag is rejected with [`Failure::ZeroTag`].
    #[track_caller]
    pub fn emit(&self, name: &str, tag: Var<Commitment>) {
        self.tag(name, OutputRole::Emitted, tag);
    }

    /// Publishes a tag that some request must have [emitted](Self::emit) before. The proof does
    /// not show that one did: `sumac-verify reconcile` does.
    ///
    /// Nor does this stop a tag from being consumed twice: keep a table of those that were. A zero
    /// tag is rejected with [`Failure::ZeroTag`].
    #[track_caller]
    pub fn consume(&self, name: &str, tag: Var<Commitment>) {
        self.tag(name, OutputRole::Consumed, tag);
    }

    /// Reconciliation takes a zero tag for a rejection and ignores it, so it has to be one.
    #[track_caller]
    fn tag(&self, name: &str, role: OutputRole, tag: Var<Commitment>) {
        self.require(!tag.is_zero(), Failure::ZeroTag);
        self.output(name, role, tag);
    }

    #[track_caller]
    fn output<V: Variable>(&self, name: &str, role: OutputRole, value: V) {
        let value = Bool(verdict::guard()).select(value, V::zero());
        let mut outputs = self.request.outputs.borrow_mut();
        if verdict::is_checking_hint() {
            builder::report("a hint's check may not publish");
        } else if outputs.iter().any(|(output, _)| output.name == name) {
            builder::report(format!(
                "`{name}` is published twice: `select` one value, and publish that"
            ));
        }
        outputs.push((Output::new(name, V::Data::describe(), role), wires(value)));
    }

    /// Adds the request to the history of `address`, if it is accepted and this block is on. It is
    /// free, and no part of the circuit.
    ///
    /// That address then gets the **whole request**: its caller, all its arguments and its result,
    /// in a form that it can show to others. No proof covers a notice, so the operator can withhold
    /// one. A method notifies in at most 256 places.
    #[track_caller]
    pub fn notify(&self, address: Var<Address>) {
        builder::mark();
        let mut notices = self.request.notices.borrow_mut();
        if verdict::is_checking_hint() {
            builder::report("a hint's check may not notify");
        } else if notices.len() == MAX_NOTICES {
            builder::report(format!("a method notifies in at most {MAX_NOTICES} places"));
        }
        notices.push((verdict::guard(), address.0.wire()));
    }

    /// The constraint system, for arkworks gadgets.
    ///
    /// Their constraints know nothing of rejections or conditional blocks, so they must be
    /// satisfiable for every request and for all-zero inputs, and must determine their results.
    #[track_caller]
    pub fn cs(&self) -> ConstraintSystemRef<Fr> {
        builder::mark();
        builder::cs()
    }
}
