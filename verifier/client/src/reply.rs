//! A reply, and the checks that it has passed.

use std::fmt;

use serde_json::{Map, Value};
use sumac_primitives::{Fr, Member, MethodSchema, Response, Seq, Type};
use sumac_proto::v1::SubmitReply;
use sumac_trace::{Charter, Receipt};

use crate::request::decode_leaves;
use crate::{Error, Request, value_to_json};

/// The answer to a request. The operator has signed for exactly this answer to exactly this
/// request; that it is also the right answer is proven later, in the trace.
#[derive(Clone)]
pub struct Reply {
    receipt: Receipt,
    result: Result<Vec<Fr>, String>,
    json: Map<String, Value>,
}

impl Reply {
    pub(crate) fn check(
        charter: &Charter,
        request: &Request,
        message: &SubmitReply,
    ) -> Result<Self, Error> {
        let receipt = Receipt::from_bytes(&message.receipt).map_err(Error::bad_answer)?;
        if !charter.issued(&receipt) {
            return Err(Error::bad_answer(
                "the receipt is not signed by this service's operator",
            ));
        }
        if receipt.request() != request.id() {
            return Err(Error::bad_answer("the receipt is for another request"));
        }
        if receipt.seq().get() > request.expiry() {
            return Err(Error::bad_answer(
                "the receipt is for a place past the request's expiry",
            ));
        }
        let in_force = charter
            .releases()
            .filter(|(before, _)| *before < receipt.seq().get())
            .last();
        let release = in_force.map_or(charter.release(), |(_, release)| release);
        let (_, method) = (release.schema().method_named(request.signed.method()))
            .ok_or_else(|| Error::bad_answer("the receipt is for a method that was removed"))?;
        let response = decode_response(message)
            .ok_or_else(|| Error::bad_answer("the response is malformed"))?;
        let commitment = method.commit_response(
            release.backend(),
            release.suite(),
            request.blinding,
            &request.id().to_bytes(),
            &response,
        );
        if commitment != Ok(receipt.response()) {
            return Err(Error::bad_answer(
                "the response is not the one that the receipt is for",
            ));
        }
        let result = match response {
            Response::Accepted(leaves) => Ok(leaves),
            // `commit_response` has checked that the method has this reason.
            Response::Rejected(reason) => Err(method.reasons[usize::from(reason)].clone()),
        };
        let json = describe(method, &receipt, &result).map_err(Error::bad_answer)?;
        Ok(Self {
            receipt,
            result,
            json,
        })
    }

    /// The request's position in the trace.
    pub fn seq(&self) -> Seq {
        self.receipt.seq()
    }

    /// The leaves of the method's result, or the name of the reason for which the program rejected
    /// the request.
    pub fn result(&self) -> Result<&[Fr], &str> {
        self.result.as_deref().map_err(String::as_str)
    }

    /// The operator's signed promise. Keep it until the trace is audited past [`Self::seq`].
    pub fn receipt(&self) -> &Receipt {
        &self.receipt
    }

    /// `seq`, then `result` or `rejected`, `published` if the method publishes, and the `request`
    /// id. Values are as [`value_to_json`] gives them.
    pub fn to_json(&self) -> Map<String, Value> {
        self.json.clone()
    }
}

impl fmt::Debug for Reply {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Reply")
            .field("seq", &self.seq())
            .finish_non_exhaustive()
    }
}

fn decode_response(message: &SubmitReply) -> Option<Response> {
    match message.status.checked_sub(1) {
        None => decode_leaves(&message.result).map(Response::Accepted),
        Some(reason) => reason.try_into().ok().map(Response::Rejected),
    }
}

fn describe(
    method: &MethodSchema,
    receipt: &Receipt,
    result: &Result<Vec<Fr>, String>,
) -> Result<Map<String, Value>, Error> {
    let mut json = Map::new();
    json.insert("seq".into(), receipt.seq().get().into());
    match result {
        Ok(leaves) => json.insert("result".into(), value_to_json(&method.result, leaves)?),
        Err(reason) => json.insert("rejected".into(), reason.as_str().into()),
    };
    let outputs = method
        .outputs
        .iter()
        .map(|output| Member::new(&output.name, output.ty.clone()));
    let published = value_to_json(&Type::Struct(outputs.collect()), receipt.outputs())?;
    if result.is_ok() && !published.is_null() {
        json.insert("published".into(), published);
    }
    json.insert("request".into(), receipt.request().to_string().into());
    Ok(json)
}
