//! A reply, and the checks that it has passed.

use std::fmt;

use serde_json::{Map, Value};
use sumac_primitives::{Fr, Member, MethodSchema, Response, Seq, Type};
use sumac_proto::v1::SubmitReply;
use sumac_trace::{Charter, Disclosure, Receipt};

use crate::request::decode_leaves;
use crate::{Error, Request, value_to_json};

/// The answer to a request. The operator has signed for exactly this answer to exactly this
/// request; that it is also the right answer is proven later, in the trace.
#[derive(Clone)]
pub struct Reply {
    disclosure: Disclosure,
    result: Result<Vec<Fr>, String>,
    time: Option<u64>,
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
        let release = charter.release_at(receipt.seq());
        let (_, method) = (release.schema().method_named(request.signed.method()))
            .ok_or_else(|| Error::bad_answer("the receipt is for a method that was removed"))?;
        (request.signed.check_time(method, receipt.outputs()))
            .map_err(|violation| Error::bad_answer(violation.detail()))?;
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
        let opening = (request.blinding, request.arguments.clone());
        let disclosure = Disclosure::new(request.signed.clone(), opening, response, receipt);
        Self::of(disclosure, method)
    }

    /// The reply in a disclosure of a call of `method`.
    pub(crate) fn of(disclosure: Disclosure, method: &MethodSchema) -> Result<Self, Error> {
        let result = named(method, disclosure.contents().1)?;
        let receipt = disclosure.receipt();
        let place = (receipt.seq().get(), receipt.request().to_string());
        let json = describe(method, place, &result, receipt.outputs())?;
        Ok(Self {
            time: method.time(disclosure.receipt().outputs()),
            disclosure,
            result,
            json,
        })
    }

    /// The request's position in the trace.
    pub fn seq(&self) -> Seq {
        self.receipt().seq()
    }

    /// The time at which the request ran or was rejected, in seconds since 1970, if its method reads
    /// the time.
    pub fn time(&self) -> Option<u64> {
        self.time
    }

    /// The leaves of the method's result, or the name of the reason for which the program rejected
    /// the request.
    pub fn result(&self) -> Result<&[Fr], &str> {
        self.result.as_deref().map_err(String::as_str)
    }

    /// The operator's signed promise. Keep it until the trace is audited past [`Self::seq`].
    pub fn receipt(&self) -> &Receipt {
        self.disclosure.receipt()
    }

    /// All that shows a third party what was asked and answered. It holds the arguments.
    pub fn disclosure(&self) -> &Disclosure {
        &self.disclosure
    }

    /// `seq`, then `result` or `rejected`, `published` if the method publishes, `time` if it reads
    /// the time, and the `request` id. Values are as [`value_to_json`] gives them.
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

/// The leaves of a result, or the name of a reason, if `response` is one of the method's.
pub(crate) fn named(
    method: &MethodSchema,
    response: &Response,
) -> Result<Result<Vec<Fr>, String>, Error> {
    method.pack_response(response).map_err(Error::bad_answer)?;
    Ok(match response {
        Response::Accepted(leaves) => Ok(leaves.clone()),
        Response::Rejected(reason) => Err(method.reasons[usize::from(*reason)].clone()),
    })
}

/// The member `result` or `rejected`.
pub(crate) fn result_json(
    method: &MethodSchema,
    result: &Result<Vec<Fr>, String>,
) -> Result<(String, Value), Error> {
    Ok(match result {
        Ok(leaves) => ("result".into(), value_to_json(&method.result, leaves)?),
        Err(reason) => ("rejected".into(), reason.as_str().into()),
    })
}

/// A reply's JSON, for the request with this `seq` and `id`.
pub(crate) fn describe(
    method: &MethodSchema,
    (seq, id): (u64, String),
    result: &Result<Vec<Fr>, String>,
    outputs: &[Fr],
) -> Result<Map<String, Value>, Error> {
    let mut json = Map::new();
    json.insert("seq".into(), seq.into());
    json.extend([result_json(method, result).map_err(Error::bad_answer)?]);
    let members = method.outputs.iter();
    let members = members.map(|output| Member::new(&output.name, output.ty.clone()));
    let published = value_to_json(&Type::Struct(members.collect()), method.published(outputs))
        .map_err(Error::bad_answer)?;
    if result.is_ok() && !published.is_null() {
        json.insert("published".into(), published);
    }
    json.extend((method.time(outputs)).map(|time| ("time".into(), time.into())));
    json.insert("request".into(), id.into());
    Ok(json)
}
