//! Sending updates, and checking the promises that come back.

use sumac_proto::registry::v1::{Outcome, PutRequest, Reason};
use sumac_registry::internal::MAX_UPDATE_BYTES;
use sumac_registry::{Promise, Unfit, Update};

use super::Registry;
use crate::Error;

/// The most updates in one call.
const MAX_PUT: usize = 256;

impl Registry {
    /// Sends an update, and returns the registry's promise. After any error, it is safe to send the
    /// same update again.
    pub async fn put(&self, update: &Update) -> Result<Promise, Error> {
        self.put_all(std::slice::from_ref(update)).await?.remove(0)
    }

    /// The same for many, in few calls. Each is admitted or refused by itself.
    pub async fn put_all(&self, updates: &[Update]) -> Result<Vec<Result<Promise, Error>>, Error> {
        let mut outcomes = Vec::with_capacity(updates.len());
        let mut encoded = updates.iter().map(Update::to_bytes).peekable();
        while let Some(first) = encoded.next() {
            if first.len() > MAX_UPDATE_BYTES {
                let limit = format!("an update has at most {MAX_UPDATE_BYTES} bytes");
                outcomes.push(Err(Error::Input(limit)));
                continue;
            }
            let (mut bytes, mut some) = (first.len(), vec![first]);
            while some.len() < MAX_PUT
                && let Some(next) = encoded.next_if(|next| bytes + next.len() <= MAX_UPDATE_BYTES)
            {
                bytes += next.len();
                some.push(next);
            }
            let sent = &updates[outcomes.len()..][..some.len()];
            outcomes.extend(self.put_once(sent, some).await?);
        }
        Ok(outcomes)
    }

    async fn put_once(
        &self,
        updates: &[Update],
        encoded: Vec<Vec<u8>>,
    ) -> Result<Vec<Result<Promise, Error>>, Error> {
        let id = self.policy.registry();
        let request = PutRequest {
            registry_id: id.to_bytes().into(),
            updates: encoded,
        };
        let reply = self.call(|mut grpc| {
            let request = self.connection.authorized(request.clone());
            async move { grpc.put(request).await }
        });
        let outcomes: Vec<_> = reply.await?.outcomes.into_iter().map(promised).collect();
        let is_own = |(outcome, update): (&Result<Promise, _>, &Update)| {
            (outcome.as_ref().ok()).is_none_or(|promise| promise.update() == update.id(id))
        };
        let is_sound = outcomes.len() == updates.len()
            && outcomes.iter().zip(updates).all(is_own)
            && Promise::are_signed(&self.policy, outcomes.iter().flatten());
        match is_sound {
            true => Ok(outcomes),
            false => Err(Error::bad_answer(
                "it is not the registry's promise of that update",
            )),
        }
    }
}

fn promised(outcome: Outcome) -> Result<Promise, Error> {
    Err(Error::Unfit(match outcome.reason() {
        _ if !outcome.promise.is_empty() => {
            return Promise::from_bytes(&outcome.promise).map_err(Error::bad_answer);
        }
        Reason::Unapproved => Unfit::Unapproved,
        Reason::Superseded => Unfit::Superseded,
        Reason::Expired => Unfit::Expired,
        Reason::Stale => Unfit::Stale,
        Reason::Early => Unfit::Early,
        Reason::Busy => Unfit::Busy,
        Reason::Unspecified | Reason::Malformed | Reason::Full => {
            return Err(Error::Refused(outcome.message));
        }
    }))
}
