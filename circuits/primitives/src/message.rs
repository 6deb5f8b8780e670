//! A request's arguments and its response, as they are committed to (clause B3).

use ark_ff::AdditiveGroup;

use crate::{
    BLOCK_BITS, Backend, Blinding, Commitment, Error, Fr, MethodSchema, Packing, Response, Suite,
};

/// The one-bit tag that tells a request's two commitments apart. It is each message's first leaf.
#[derive(Clone, Copy)]
pub enum MessageRole {
    /// The message is the arguments.
    Request = 0,
    /// The message is the status and the result.
    Response = 1,
}

impl MessageRole {
    /// How the tag, and then leaves of these widths, are packed.
    pub fn packing(widths: &[u32]) -> Packing {
        Packing::new(&[&[1], widths].concat(), BLOCK_BITS)
    }

    fn pack(self, widths: &[u32], leaves: &[Fr]) -> Vec<Fr> {
        Self::packing(widths).pack(&[&[Fr::from(self as u8)], leaves].concat())
    }
}

impl MethodSchema {
    /// The packed arguments of a request, if they are this method's.
    #[doc(hidden)]
    pub fn pack_request(&self, args: &[Fr]) -> Result<Vec<Fr>, Error> {
        self.check_args(args)?;
        Ok(MessageRole::Request.pack(&self.arg_widths(), args))
    }

    /// A packed response, if it is one of this method's.
    #[doc(hidden)]
    pub fn pack_response(&self, response: &Response) -> Result<Vec<Fr>, Error> {
        let widths = [vec![Response::STATUS_BITS], self.result.widths()].concat();
        let mut leaves = vec![Fr::ZERO; widths.len()];
        match response {
            Response::Accepted(result) => {
                self.result.check(result)?;
                leaves[1..].copy_from_slice(result);
            }
            Response::Rejected(reason) if usize::from(*reason) < self.reasons.len() => {
                leaves[0] = Fr::from(u32::from(*reason) + 1);
            }
            Response::Rejected(reason) => return Err(Error::Reason(*reason)),
        }
        Ok(MessageRole::Response.pack(&widths, &leaves))
    }

    /// Commits to the arguments of a request, if they are this method's.
    #[doc(hidden)]
    pub fn commit_request(
        &self,
        backend: Backend,
        suite: Suite,
        r: Blinding,
        args: &[Fr],
    ) -> Result<Commitment, Error> {
        Ok(backend.commit_request(suite, r, &self.pack_request(args)?))
    }

    /// Commits to a response, if it is one of this method's. `r` and `id` are the request's.
    #[doc(hidden)]
    pub fn commit_response(
        &self,
        backend: Backend,
        suite: Suite,
        r: Blinding,
        id: &[u8; 32],
        response: &Response,
    ) -> Result<Commitment, Error> {
        Ok(backend.commit_response(suite, r, id, &self.pack_response(response)?))
    }
}
