//! Taking checkpoints to the witnesses.
//!
//! All get the same checkpoint until a quorum has cosigned it, or quick commits and a slow witness
//! would never meet. One that knows more than any was asked, or another log, shows that the
//! folder is stale, or is faulty itself.

use std::sync::Arc;
use std::time::Duration;

use sumac_registry::Policy;
use sumac_registry::internal::{Checkpoint, Cosignature};
use tokio::sync::watch;
use tokio::task::JoinSet;
use tokio::time::{Instant, sleep_until};
use tokio_util::sync::CancellationToken;

use crate::archive::Archive;
use crate::witness_client::{Answer, WitnessClient};
use crate::{Error, Result};

/// The pause after a witness has failed.
const RETRY: Duration = Duration::from_secs(1);
/// How long a quorum waits for the other witnesses, whom some reader's policy may need.
const GRACE: Duration = Duration::from_secs(1);

/// What readers are given.
pub(crate) struct Cosigned {
    pub(crate) checkpoint: Checkpoint,
    pub(crate) note: String,
}

/// There is none until a quorum has shown, since the start, that the folder is not stale.
pub(crate) type Published = watch::Receiver<Option<Arc<Cosigned>>>;

/// One witness of the policy.
struct Peer {
    /// It has none without a URL.
    client: Option<WitnessClient>,
    /// The size that it is thought to have cosigned.
    size: u64,
    /// The size that it is being asked for.
    asked: Option<u64>,
    due: Instant,
    /// On the target.
    cosignature: Option<Cosignature>,
    trouble: Option<String>,
    /// Whether its last answer was that it has cosigned a log that this one does not continue.
    is_opposed: bool,
}

/// A witness's place, what it was asked, and its answer.
type Reply = (usize, Checkpoint, Result<Answer, String>);

pub(crate) struct Cosigning {
    policy: Policy,
    archive: Arc<Archive>,
    renewal: Duration,
    peers: Vec<Peer>,
    signed: watch::Receiver<Checkpoint>,
    /// What the witnesses are being asked for, and since when a quorum has cosigned it.
    target: Checkpoint,
    met_at: Option<Instant>,
    published: watch::Sender<Option<Arc<Cosigned>>>,
}

impl Cosigning {
    pub(crate) fn new(
        policy: Policy,
        archive: Arc<Archive>,
        renewal: Duration,
        signed: watch::Receiver<Checkpoint>,
    ) -> Result<Self> {
        let peers = policy.witnesses().iter().map(|witness| {
            Ok(Peer {
                client: witness.url.as_deref().map(WitnessClient::new).transpose()?,
                size: 0,
                asked: None,
                due: Instant::now(),
                cosignature: None,
                trouble: None,
                is_opposed: false,
            })
        });
        let peers: Vec<_> = peers.collect::<Result<_>>()?;
        if !policy.is_met(|place| peers[place].client.is_some()) {
            let lack =
                "the policy's witnesses with a URL make no quorum; write `witness NAME KEY URL`";
            return Err(Error::Invalid(lack.into()));
        }
        let target = *signed.borrow();
        let mut cosigning = Self {
            policy,
            archive,
            renewal,
            peers,
            signed,
            target,
            met_at: None,
            published: watch::Sender::default(),
        };
        if cosigning.peers.is_empty() {
            cosigning.publish();
        }
        Ok(cosigning)
    }

    pub(crate) fn published(&self) -> Published {
        self.published.subscribe()
    }

    pub(crate) async fn run(mut self, stop: CancellationToken) -> Result<()> {
        let mut replies = JoinSet::new();
        loop {
            self.ask(&mut replies);
            let (is_published, newest) = (self.publish(), *self.signed.borrow_and_update());
            if is_published && newest != self.target {
                (self.target, self.met_at) = (newest, None);
                for peer in &mut self.peers {
                    peer.cosignature = None;
                    if peer.trouble.is_none() {
                        peer.due = Instant::now();
                    }
                }
                continue;
            }
            let idle = self
                .peers
                .iter()
                .filter(|it| it.client.is_some() && it.asked.is_none());
            let grace = self.met_at.filter(|_| !is_published).map(|at| at + GRACE);
            let next = idle.map(|peer| peer.due).chain(grace).min();
            tokio::select! {
                () = stop.cancelled() => return Ok(()),
                Some(reply) = replies.join_next() => {
                    self.take(reply.map_err(|panic| Error::Bug(panic.to_string()))?)?;
                }
                Ok(()) = self.signed.changed() => {}
                () = sleep_until(next.unwrap_or_else(Instant::now)), if next.is_some() => {}
            }
        }
    }

    fn ask(&mut self, replies: &mut JoinSet<Reply>) {
        let (target, now) = (self.target, Instant::now());
        for (place, peer) in self.peers.iter_mut().enumerate() {
            let is_due = peer.asked.is_none() && peer.due <= now;
            let Some(client) = peer.client.clone().filter(|_| is_due) else {
                continue;
            };
            let (old, note) = (peer.size, target.note(self.policy.log()));
            let proof = (self.archive).index(|index| index.log.consistency(old, target.size));
            peer.asked = Some(target.size);
            replies.spawn(async move {
                let answer = client.add_checkpoint(old, &proof, &note).await;
                (place, target, answer)
            });
        }
    }

    /// What `answer` holds against this folder's log.
    fn objection(&self, peer: &Peer, asked: Checkpoint, answer: &Answer) -> Option<String> {
        let commit = asked.commit();
        match *answer {
            Answer::Knows(size) if size > self.target.size => Some(format!(
                "has cosigned commit {}, and the last here is {}",
                size - 1,
                self.target.commit()
            )),
            Answer::Knows(size) if size == peer.size && size == asked.size => {
                Some(format!("has cosigned another commit {commit}"))
            }
            Answer::Refuses(ref why) => {
                Some(format!("refuses the log up to commit {commit} ({why})"))
            }
            Answer::Knows(_) | Answer::Cosigned(_) => None,
        }
    }

    fn take(&mut self, (place, asked, answer): Reply) -> Result<()> {
        let witness = &self.policy.witnesses()[place];
        let heard = answer.as_ref().ok();
        let objection = heard.and_then(|it| self.objection(&self.peers[place], asked, it));
        self.peers[place].is_opposed = objection.is_some();
        // Once a quorum has shown that the folder is not stale, a few faulty witnesses stop nothing.
        let is_willing = |it: &Peer| it.client.is_some() && !it.is_opposed;
        let can_go_on = self.published.borrow().is_some()
            && (self.policy).is_met(|place| is_willing(&self.peers[place]));
        if let Some(detail) = objection.clone().filter(|_| !can_go_on) {
            let witness = witness.name.clone();
            return Err(Error::Behind { witness, detail });
        }
        let (peer, now) = (&mut self.peers[place], Instant::now());
        (peer.asked, peer.due) = (None, now);
        let trouble = match answer {
            Ok(Answer::Refuses(_)) => objection,
            Ok(Answer::Knows(_)) if objection.is_some() => objection,
            Ok(Answer::Knows(size)) => {
                // A witness that keeps changing its mind must not be asked without pause.
                if std::mem::replace(&mut peer.size, size) != 0 || size == 0 {
                    peer.due = now + RETRY;
                }
                return Ok(());
            }
            Ok(Answer::Cosigned(lines)) => {
                let cosignature = asked.cosignature(self.policy.log(), &witness.key, &lines);
                peer.size = asked.size;
                if asked == self.target && cosignature.is_some() {
                    (peer.cosignature, peer.due) = (cosignature, now + self.renewal);
                }
                let foreign = "its cosignature is not by the key that the policy has";
                cosignature.is_none().then(|| foreign.to_owned())
            }
            Err(cause) => Some(cause),
        };
        match (&trouble, &peer.trouble) {
            (Some(cause), earlier) if earlier.as_ref() != Some(cause) => {
                tracing::warn!(witness = ?witness.name, ?cause, "a witness does not cosign");
            }
            (None, Some(_)) => tracing::info!(witness = ?witness.name, "the witness cosigns again"),
            _ => {}
        }
        if trouble.is_some() {
            peer.due = now + RETRY;
        }
        peer.trouble = trouble;
        Ok(())
    }

    /// Gives readers the target, and returns true, once it has all the cosignatures it will soon get.
    fn publish(&mut self) -> bool {
        let (peers, now) = (&self.peers, Instant::now());
        if !self
            .policy
            .is_met(|place| peers[place].cosignature.is_some())
        {
            return false;
        }
        let is_awaited =
            |it: &Peer| it.asked.is_some() && it.cosignature.is_none() && it.trouble.is_none();
        if now < *self.met_at.get_or_insert(now) + GRACE && peers.iter().any(is_awaited) {
            return false;
        }
        let lines = peers.iter().zip(self.policy.witnesses());
        let lines = lines.filter_map(|(peer, witness)| Some(peer.cosignature?.line(&witness.key)));
        let note = self.target.note(self.policy.log()) + &lines.collect::<String>();
        let checkpoint = self.target;
        (self.published).send_replace(Some(Arc::new(Cosigned { checkpoint, note })));
        true
    }
}
