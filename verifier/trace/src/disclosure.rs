//! Holding a disclosure against a charter: rules V53 to V56.

use sumac_primitives::MethodSchema;

use crate::charter::Charter;
use crate::layout::disclosure::Disclosure;
use crate::rule::{Rule, Violation};

impl Disclosure {
    /// Checks that its caller signed just these arguments, and the operator just this response to
    /// them. Returns the method, as it was at that `seq`.
    ///
    /// That is still only the operator's word, until an audit covers the receipt.
    #[doc(hidden)]
    pub fn check<'a>(&self, charter: &'a Charter) -> Result<&'a MethodSchema, Violation> {
        let (request, receipt, service) = (&self.request, &self.receipt, charter.service());
        let (seq, id, name) = (receipt.seq(), request.id(service), request.method());
        Rule::Issued.require(charter.issued(receipt), || match receipt.service() {
            other if other != service => format!("the receipt is of another service, {other}"),
            _ => format!("the operator's key for seq {seq} did not sign the receipt"),
        })?;
        Rule::OwnReceipt.require(receipt.request() == id, || {
            "the receipt is for another request".into()
        })?;
        request.verify(service)?;
        request.check_expiry(seq)?;

        let release = charter.release_at(seq);
        let (_, method) = Rule::Method.require_some(release.schema().method_named(name), || {
            format!("request {seq} calls {name:?}, which is no method")
        })?;
        request.check_time(method, receipt.outputs())?;
        let (backend, suite, r) = (release.backend(), release.suite(), self.blinding);
        let arguments = method.commit_request(backend, suite, r, &self.arguments);
        Rule::OwnArguments.require(arguments == Ok(request.commitment()), || {
            "the arguments are not those that the caller signed".into()
        })?;
        let response = method.commit_response(backend, suite, r, &id.to_bytes(), &self.response);
        Rule::OwnResponse.require(response == Ok(receipt.response()), || {
            "the response is not the one that the receipt is for".into()
        })?;
        Ok(method)
    }
}
