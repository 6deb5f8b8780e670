//! A disclosure that has been checked.

use std::fmt;

use serde_json::{Map, Value};
use sumac_primitives::{Address, Fr, MethodSchema};
use sumac_trace::{Charter, Disclosure, Violation};

use crate::values::json::members_to_json;
use crate::{Error, Reply};

/// A request that its caller signed, with the answer that the operator signed for it. That the
/// answer is also right is known only once the request is audited.
#[derive(Clone)]
pub struct Disclosed {
    reply: Reply,
    args: Map<String, Value>,
}

impl Disclosed {
    /// Checks a disclosure against a service's genesis and amendments. The inner error is the rule
    /// that it breaks.
    #[doc(hidden)]
    pub fn check(
        disclosure: &Disclosure,
        charter: &Charter,
    ) -> Result<Result<Self, Violation>, Error> {
        match disclosure.check(charter) {
            Ok(method) => Self::unchecked(disclosure.clone(), method).map(Ok),
            Err(violation) => Ok(Err(violation)),
        }
    }

    /// For an operator, who reads its own files.
    #[doc(hidden)]
    pub fn unchecked(disclosure: Disclosure, method: &MethodSchema) -> Result<Self, Error> {
        Ok(Self {
            args: members_to_json(&method.args, disclosure.contents().0)?,
            reply: Reply::of(disclosure, method)?,
        })
    }

    /// Who signed the request.
    pub fn caller(&self) -> Address {
        self.reply.disclosure().request().caller()
    }

    /// The name of its method.
    pub fn method(&self) -> &str {
        self.reply.disclosure().request().method()
    }

    /// The leaves of its arguments.
    pub fn args(&self) -> &[Fr] {
        self.reply.disclosure().contents().0
    }

    /// Its answer. A rejected request has one too: look at [`Reply::result`].
    pub fn reply(&self) -> &Reply {
        &self.reply
    }

    /// `seq`, `caller`, `method` and `args`, and then what [`Reply::to_json`] has.
    pub fn to_json(&self) -> Map<String, Value> {
        let mut json = Map::new();
        json.insert("seq".into(), self.reply.seq().get().into());
        json.insert("caller".into(), self.caller().to_string().into());
        json.insert("method".into(), self.method().into());
        json.insert("args".into(), self.args.clone().into());
        json.extend(self.reply.to_json());
        json
    }
}

impl fmt::Debug for Disclosed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Disclosed")
            .field("seq", &self.reply.seq())
            .finish_non_exhaustive()
    }
}
