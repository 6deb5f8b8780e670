//! The checks on a request that need no state.

use sumac_circuits::internal::Machine;
use sumac_primitives::{Backend, Blinding, Fr, MethodSchema, field_from_bytes};
use sumac_proto::v1::SubmitRequest;
use sumac_trace::{RequestId, ServiceId, SignedRequest};

use super::refused::Refused;
use crate::options::MAX_ARGUMENT_LEAVES;

/// A request that is well formed. Neither its signature nor its opening has been checked.
pub(super) struct Decoded {
    pub(super) signed: SignedRequest,
    pub(super) id: RequestId,
    pub(super) blinding: Blinding,
    pub(super) args: Vec<Fr>,
    /// The blinding and then the arguments, 32 bytes for each leaf.
    pub(super) opening: Vec<u8>,
}

fn invalid(cause: impl ToString) -> Refused {
    Refused::Invalid(cause.to_string())
}

/// Comes before a request waits anywhere: empty leaves take far more memory than message.
pub(super) fn check_size(request: SubmitRequest) -> Result<SubmitRequest, Refused> {
    if request.arguments.len() > MAX_ARGUMENT_LEAVES {
        return Err(invalid(format!(
            "a request has at most {MAX_ARGUMENT_LEAVES} leaves of arguments"
        )));
    }
    Ok(request)
}

impl Decoded {
    pub(super) fn new(request: &SubmitRequest, service: ServiceId) -> Result<Self, Refused> {
        const LEAF: &str = "is no leaf: a leaf is 32 big-endian bytes, below the modulus";
        let signed = SignedRequest::from_bytes(&request.signed)
            .map_err(|violation| invalid(violation.detail()))?;
        let blinding = Blinding::from_bytes(&request.blinding)
            .ok_or_else(|| invalid(format!("the blinding {LEAF}")))?;
        let leaf = |(index, bytes): (usize, &Vec<u8>)| {
            field_from_bytes(bytes).ok_or_else(|| invalid(format!("argument {index} {LEAF}")))
        };
        Ok(Self {
            id: signed.id(service),
            signed,
            blinding,
            args: request
                .arguments
                .iter()
                .enumerate()
                .map(leaf)
                .collect::<Result<_, _>>()?,
            opening: [&request.blinding[..], &request.arguments.concat()].concat(),
        })
    }

    pub(super) fn check_signature(&self, service: ServiceId) -> Result<(), Refused> {
        self.signed
            .verify(service)
            .map_err(|violation| invalid(violation.detail()))
    }

    /// Checks that the arguments are of the method's types and open the commitment. Returns the
    /// method and its number.
    pub(super) fn check_opening<'a>(
        &self,
        machine: &'a Machine,
        backend: Backend,
    ) -> Result<(u8, &'a MethodSchema), Refused> {
        let (schema, name) = (machine.schema(), self.signed.method());
        let (number, method) = schema.method_named(name).ok_or_else(|| {
            invalid(format!(
                "the program {} has no method {name:?}",
                schema.name
            ))
        })?;
        (self.signed.check_window(method)).map_err(|violation| invalid(violation.detail()))?;
        let commitment = method
            .commit_request(backend, machine.suite(), self.blinding, &self.args)
            .map_err(|error| invalid(format!("the arguments do not fit {name}: {error}")))?;
        if commitment != self.signed.commitment() {
            return Err(Refused::WrongOpening);
        }
        Ok((number, method))
    }
}
