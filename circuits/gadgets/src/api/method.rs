//! What `#[method]` expands to.

use std::{marker::PhantomData, panic::Location, slice};

use ark_relations::gr1cs::SynthesisError;
use sumac_primitives::{Fr, Member, Type};

use super::{Cx, Data, Variable, data::wires, from_leaves};
use crate::{
    gadgets::{BoundedWire, Wire},
    mistake::Line,
    request::{self, Inputs, Outcome, Request, Setting},
};

/// A method, as [`Program::method`](crate::Program::method) takes it. Only `#[method]` implements
/// this.
pub trait Method {
    #[doc(hidden)]
    fn definition() -> Definition;
}

type Body = fn(&mut Entry<'_>) -> Result<(), SynthesisError>;

/// A method, without its Rust types.
#[derive(Clone)]
pub struct Definition {
    pub(crate) name: &'static str,
    pub(crate) doc: &'static str,
    pub(crate) line: Line,
    pub(crate) params: Type,
    pub(crate) args: Vec<Member>,
    pub(crate) result: Type,
    pub(crate) is_query: bool,
    body: Body,
}

impl Definition {
    /// A method that takes parameters `P` and returns an `R`.
    #[track_caller]
    pub fn new<P: Data, R: Data>(
        name: &'static str,
        doc: &'static str,
        args: Vec<Member>,
        body: Body,
    ) -> Self {
        let (params, result) = (P::describe(), R::describe());
        Self {
            name,
            doc,
            line: Location::caller(),
            params,
            args,
            result,
            is_query: false,
            body,
        }
    }

    /// The same method, which callers may also run as a query.
    #[must_use]
    pub fn query(self) -> Self {
        Self {
            is_query: true,
            ..self
        }
    }

    /// Runs the method on the current builder.
    pub(crate) fn run(&self, setting: Setting, inputs: &Inputs<'_>) -> Outcome {
        request::run(self.line, &self.args, setting, inputs, |request, args| {
            let mut entry = Entry {
                request,
                params: inputs.params,
                args: args.iter(),
                result: Vec::new(),
            };
            (self.body)(&mut entry).map(|()| entry.result)
        })
    }
}

/// Hands a method's body its typed context and arguments, and takes its result.
pub struct Entry<'a> {
    request: &'a Request<'a>,
    params: &'a [BoundedWire],
    args: slice::Iter<'a, BoundedWire>,
    result: Vec<Wire>,
}

impl<'a> Entry<'a> {
    /// The method's context.
    pub fn cx<P: Data>(&self) -> Cx<'a, P> {
        Cx {
            request: self.request,
            params: Variable::read_leaves(&mut self.params.iter().copied()),
        }
    }

    /// The next argument.
    pub fn arg<V: Variable>(&mut self) -> V {
        V::read_leaves(&mut self.args.by_ref().copied())
    }

    /// Takes the method's result.
    pub fn finish(&mut self, result: impl Variable) {
        self.result = wires(result);
    }
}

/// A method with its arguments, ready for a [`Sim`](crate::Sim) or a client. `R` is its result.
///
/// Outside its own body, a `#[method]` is a plain function that takes plain values and returns
/// this.
#[must_use = "a call does nothing until it is sent"]
pub struct Call<R> {
    method: &'static str,
    args: Vec<Fr>,
    result: PhantomData<fn() -> R>,
}

impl<R> Clone for Call<R> {
    fn clone(&self) -> Self {
        Self {
            args: self.args.clone(),
            ..*self
        }
    }
}

impl<R: Data> Call<R> {
    #[doc(hidden)]
    pub fn new(method: &'static str, args: Vec<Fr>) -> Self {
        Self {
            method,
            args,
            result: PhantomData,
        }
    }

    /// The method's name.
    pub fn method_name(&self) -> &'static str {
        self.method
    }

    /// The arguments, as one field element for each scalar in them.
    pub fn args(&self) -> &[Fr] {
        &self.args
    }

    /// The typed result, from the field elements of an accepted request's response.
    pub fn result(&self, leaves: &[Fr]) -> R {
        from_leaves(leaves.iter().copied())
    }
}
