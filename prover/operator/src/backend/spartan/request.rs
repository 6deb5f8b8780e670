//! A request's three early vectors, and their commitments.

use sumac_primitives::Fr;
use sumac_primitives::spartan::{Point, response_blinding};
use sumac_trace::internal::spartan::RequestPoints;

use super::service::Service;
use crate::journal::Journalled;
use crate::moves::Moves;
use crate::{Error, Result};

/// A request of an epoch that is being audited, or replayed.
pub(super) struct Request {
    pub(super) journalled: Journalled,
    /// What the trace holds of it, unless it is proven already.
    pub(super) points: Option<RequestPoints>,
}

/// The arguments, the response and the moves, each with its blinding.
pub(super) fn openings(
    service: &Service,
    method: u8,
    request: &Journalled,
) -> Result<[(Vec<Fr>, Fr); 3]> {
    let (schema, executed) = (service.schema(), &request.executed);
    let method = schema.method(method).map_err(Error::bug)?;
    let arguments = method.pack_request(&executed.args).map_err(Error::bug)?;
    let response = method
        .pack_response(&executed.response)
        .map_err(Error::bug)?;
    let id = request.signed.id(service.charter.service()).to_bytes();
    let hiding = response_blinding(executed.blinding, &id, &response);
    let moves = Moves::of(request, &schema.layout, &service.prf);
    Ok([
        (arguments, executed.blinding.into()),
        (response, hiding),
        (moves.vector, moves.blinding),
    ])
}

/// What each request's entry holds. A verifier derives the caller's and the receipt's commitments
/// from it, so an entry with other points would end the trace.
pub(super) fn points(
    service: &Service,
    requests: &[(u8, &Journalled)],
) -> Result<Vec<RequestPoints>> {
    let open = |(method, journalled): &(u8, &Journalled)| openings(service, *method, journalled);
    let openings = requests.iter().map(open).collect::<Result<Vec<_>>>()?;
    let points = sumac_spartan::commit_all(openings.as_flattened());
    let check =
        |(&[request, response, moves], (_, journalled)): (&[Point; 3], &(u8, &Journalled))| {
            let signed = [journalled.signed.commitment(), journalled.response];
            if [request, response].map(Point::commitment) != signed {
                let seq = journalled.executed.seq;
                return Err(Error::bug(format!(
                    "request {seq} does not open its commitments"
                )));
            }
            Ok(RequestPoints {
                request,
                response,
                moves,
            })
        };
    points
        .as_chunks()
        .0
        .iter()
        .zip(requests)
        .map(check)
        .collect()
}
