//! Running requests in order and exactly once, though each needs proofs and can go stale.
//!
//! Requests are signed in *chains*: each transaction names the one before it, so none can run unless
//! that has. A request is signed anew only once signed blocks show that its transaction never can run.

use std::collections::HashMap;
use std::time::Duration;

use sumac_dictionary::{
    Ask, Bundle, Call, Context, Declared, Known, Obstacle, Receipt, Receipts, Rule, SignedHeader,
    StateMachine, Terms, Transaction, TransactionId, Trial,
};
use sumac_primitives::{Fr, Schema};
use sumac_proto::dictionary::v1::{SubmitReply, SubmitRequest};
use sumac_trace::SigningKey;

use super::reads::Dictionary;
use super::reply::{Reply, check_receipt};
use crate::Error;
use crate::error::quoted;

/// The most transactions in one call.
pub const MAX_SENT: usize = 256;
/// The most bytes in one message to a dictionary's server.
pub const MAX_SENT_BYTES: usize = 256 << 10;
/// What a message adds to each of its bundles, at most.
const FRAMING_BYTES: usize = 8;
/// How often in a row a request may go stale, or miss its keys, before the sender gives up.
const MAX_SETBACKS: u32 = 16;
/// How often proofs are fetched for the sake of requests after a chain's first.
const MAX_ROUNDS: usize = 4;
/// The pause before the next sending, after a block that had no room.
const PAUSE: Duration = Duration::from_millis(100);

/// What a caller wants to run.
pub struct Request<'a> {
    caller: SigningKey,
    method: u8,
    args: &'a [Fr],
}

impl<'a> Request<'a> {
    /// A call of the method of `schema` that has this name, with the leaves of its arguments.
    pub fn new(
        schema: &Schema,
        caller: SigningKey,
        method: &str,
        args: &'a [Fr],
    ) -> Result<Self, Error> {
        let missing = || Error::Input(format!("{} has no method {}", schema.name, quoted(method)));
        let (method, _) = schema.method_named(method).ok_or_else(missing)?;
        Ok(Self {
            caller,
            method,
            args,
        })
    }
}

/// Signs and sends one caller's, or one file's, requests.
pub struct Sender<'a> {
    dictionary: Dictionary,
    machine: &'a dyn StateMachine,
    /// Those of the chain in hand.
    contexts: HashMap<Ask, Context>,
    /// How many transactions it can get proofs for before the window has passed.
    pace: usize,
    /// Since the last transaction ran.
    setbacks: u32,
    /// A transaction that is in a block, and had no effect.
    void: Option<TransactionId>,
}

impl<'a> Sender<'a> {
    /// `machine` is the dictionary's program, which shows what keys a request touches.
    pub fn new(dictionary: &Dictionary, machine: &'a dyn StateMachine) -> Result<Self, Error> {
        if dictionary.names_archive {
            return Err(Error::Input(format!(
                "{} is an archive; name the sequencer with --server, and archives with --archive",
                dictionary.servers.named().endpoint.url
            )));
        }
        Ok(Self {
            dictionary: dictionary.clone(),
            machine,
            contexts: HashMap::new(),
            pace: MAX_SENT,
            setbacks: 0,
            void: None,
        })
    }

    /// Its dictionary.
    pub fn dictionary(&self) -> &Dictionary {
        &self.dictionary
    }

    /// How many requests are worth handing to [`Self::sign`] now.
    pub fn pace(&self) -> usize {
        self.pace
    }

    /// Signs a chain of the first of `requests`, and of one at least. Settle all of it before you sign
    /// another.
    pub async fn sign(&mut self, requests: &[Request<'_>]) -> Result<Vec<Transaction>, Error> {
        self.contexts.clear();
        let keys = self.keys(requests).await?;
        self.fetch(keys.iter().flatten().flat_map(Declared::asks).collect())
            .await?;
        let genesis = &self.dictionary.genesis;
        let (expiry, mut after) = (self.dictionary.newest() + genesis.window(), None);
        let chain = requests.iter().zip(keys).map(|(request, keys)| {
            let terms = Terms {
                method: request.method,
                args: request.args.to_vec(),
                keys,
                nonce: rand::random(),
                expiry,
                after,
            };
            let transaction = Transaction::sign(terms, genesis.id(), &request.caller);
            after = Some(transaction.id(genesis.id()));
            transaction
        });
        Ok(chain.collect())
    }

    /// Runs one request. `signed` sees each transaction that is made of it, before that is sent. After an
    /// error, the last of those may have run, and no other has.
    pub async fn call(
        &mut self,
        request: Request<'_>,
        mut signed: impl FnMut(&Transaction),
    ) -> Result<Reply, Error> {
        let request = [request];
        loop {
            let chain = self.sign(&request).await?;
            chain.iter().for_each(&mut signed);
            if let Some(reply) = self.settle(&chain).await?.pop() {
                return Ok(reply);
            }
        }
    }

    /// Tries the requests on proven values, and gets those that they turn out to read.
    async fn keys(&mut self, requests: &[Request<'_>]) -> Result<Vec<Vec<Declared>>, Error> {
        let calls = Vec::from_iter(requests.iter().map(|request| Call {
            caller: request.caller.public_key().address(),
            method: request.method,
            args: request.args,
        }));
        let (mut known, mut rounds) = (Known::new(), 0);
        loop {
            let Trial { keys, obstacle } =
                Trial::run(self.machine, &calls, &known, self.setbacks > 0);
            match obstacle {
                Some(Obstacle::Unfit(why)) if keys.is_empty() => return Err(Error::Input(why)),
                // A later request may hang on a key for each one before it, which would take for ever.
                Some(Obstacle::Unknown(unknown)) if keys.is_empty() || rounds < MAX_ROUNDS => {
                    rounds += usize::from(!keys.is_empty());
                    self.fetch(unknown.iter().copied().map(Ask::covering).collect())
                        .await?;
                    known.extend(unknown.into_iter().map(|key| {
                        let slot = &self.contexts[&Ask::covering(key)].slot;
                        (key, slot.value_of(&key).map(Vec::from))
                    }));
                }
                _ => return Ok(keys),
            }
        }
    }

    /// Gets those of the contexts that it lacks.
    async fn fetch(&mut self, mut asks: Vec<Ask>) -> Result<(), Error> {
        asks.retain(|ask| !self.contexts.contains_key(ask));
        let proven = self
            .dictionary
            .prove(asks, self.dictionary.newest())
            .await?;
        let contexts = proven
            .into_iter()
            .map(|it| (it.proof.ask, it.proof.context));
        self.contexts.extend(contexts);
        Ok(())
    }

    /// Sends what is left of a chain, whether or not it was sent before, and returns the replies to its
    /// first transactions. If there are none, no transaction of `chain` has run, and none ever can.
    ///
    /// After an error any of them may have run. Settling the same chain again finds out.
    pub async fn settle(&mut self, chain: &[Transaction]) -> Result<Vec<Reply>, Error> {
        let genesis = self.dictionary.genesis.clone();
        let receipts = match chain.first() {
            Some(first) if self.void != Some(first.id(genesis.id())) => {
                self.receipts(chain).await?
            }
            _ => Vec::new(),
        };
        let mut replies = Vec::new();
        for (transaction, receipt) in chain.iter().zip(receipts) {
            if !receipt.outcome.has_run() {
                check_receipt(&genesis, transaction, &receipt)?;
                self.void = Some(receipt.id);
                break;
            }
            replies.push(Reply::check(&genesis, transaction, receipt)?);
        }
        match replies.len() {
            0 => self.set_back()?,
            count => (self.setbacks, self.pace) = (0, (2 * count).clamp(self.pace, MAX_SENT)),
        }
        Ok(replies)
    }

    fn set_back(&mut self) -> Result<(), Error> {
        (self.setbacks, self.pace) = (self.setbacks + 1, self.pace.div_ceil(2));
        if self.setbacks < MAX_SETBACKS {
            return Ok(());
        }
        Err(self.dictionary.servers.named().endpoint.unanswered(
            format!(
                "{MAX_SETBACKS} times in a row, the request's proofs went stale or its keys changed"
            ),
            "try later, or with a faster archive",
        ))
    }

    /// The receipts of the first transactions, or none if the first has expired outside every block.
    async fn receipts(&mut self, chain: &[Transaction]) -> Result<Vec<Receipt>, Error> {
        loop {
            let known = self.dictionary.newest();
            let reply = self.send(&chain[..chain.len().min(self.pace)]).await?;
            let head = self.dictionary.hear(&reply.head)?;
            if !reply.receipts.is_empty() {
                let receipts = reply.receipts.iter().map(|it| Receipt::from_bytes(it));
                return receipts
                    .collect::<Result<_, _>>()
                    .map_err(Error::bad_answer);
            }
            let breaks = |rule: Rule| reply.rule == rule as u32;
            if reply.rule == 0 {
                // A block that was full is a new one, which could have had the transaction.
                if !(known + 1..=chain[0].terms.expiry).contains(&head.number()) {
                    return Err(Error::bad_answer(
                        "it neither runs nor refuses the transaction",
                    ));
                }
                tokio::time::sleep(PAUSE).await;
                continue;
            } else if breaks(Rule::Recent) {
                self.contexts.clear();
                self.set_back()?;
                continue;
            } else if breaks(Rule::Timely) || breaks(Rule::Once) {
                let found = self.search(chain, &head).await?;
                if !found.is_empty() || head.number() >= chain[0].terms.expiry {
                    return Ok(found);
                }
            }
            let refusal = quoted(&reply.message);
            return Err(Error::BadAnswer(format!(
                "it refuses a valid transaction: {refusal}"
            )));
        }
    }

    /// Sends as many of the first transactions as one message holds.
    async fn send(&mut self, chain: &[Transaction]) -> Result<SubmitReply, Error> {
        self.fetch(chain.iter().flat_map(Transaction::asks).collect())
            .await?;
        let (mut request, mut bytes) = (SubmitRequest::default(), 0);
        for transaction in chain {
            let context = |ask| Ok::<_, Error>(self.contexts[&ask].clone());
            let bundle = Bundle::new(transaction.clone(), context)?.to_bytes();
            bytes += bundle.len() + FRAMING_BYTES;
            if bytes > MAX_SENT_BYTES {
                break;
            }
            request.bundles.push(bundle);
        }
        self.dictionary.servers.named().submit(&request).await
    }

    /// Looks for the chain in each block, up to `head`, that could have it.
    async fn search(
        &self,
        chain: &[Transaction],
        head: &SignedHeader,
    ) -> Result<Vec<Receipt>, Error> {
        let (dictionary, expiry) = (&self.dictionary, chain[0].terms.expiry);
        let (id, last) = (dictionary.genesis.id(), head.number().min(expiry));
        let mut next = expiry.saturating_sub(dictionary.genesis.window()) + 1;
        let wanted = Vec::from_iter(chain.iter().map(|transaction| transaction.id(id)));
        let mut wanted = wanted.into_iter().peekable();
        let (mut found, mut previous) = (Vec::new(), None);
        while next <= last {
            let news = dictionary.blocks(next..=last, false).await?;
            for block in dictionary.some_of(next, news.blocks)? {
                if let Some(previous) = previous.replace(block.head.header) {
                    (block.head.header.check_follows(&previous)).map_err(Error::bad_answer)?;
                }
                let body = block.body().map_err(Error::bad_answer)?;
                let receipts = Receipts::of(id, &block.head, &body.transactions);
                let own =
                    (receipts.ids().enumerate()).filter(|(_, id)| wanted.next_if_eq(id).is_some());
                found.extend(own.map(|(index, _)| receipts.get(block.head, index)));
                next += 1;
            }
        }
        Ok(found)
    }
}
