//! Rows on their way to a dictionary. The line is one chain of transactions.

use std::collections::VecDeque;

use serde_json::{Map, Value};
use sumac_client::dictionary::{Reply, Request, Sender};
use sumac_client::{Error, Fr};
use sumac_dictionary::{Genesis, Receipt, Transaction};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::ServiceId;

use super::destination::Destination;
use crate::request_file::Row;

/// A dictionary, as a [`Destination`].
pub struct ToDictionary<'a> {
    sender: Sender<'a>,
    line: VecDeque<Transaction>,
    /// The replies to the first of the line.
    replies: VecDeque<Reply>,
}

impl<'a> ToDictionary<'a> {
    /// The dictionary of `sender`.
    pub fn new(sender: Sender<'a>) -> Self {
        Self {
            sender,
            line: VecDeque::new(),
            replies: VecDeque::new(),
        }
    }

    fn genesis(&self) -> &Genesis {
        self.sender.dictionary().genesis()
    }
}

fn answer_record(reply: &Reply) -> SubmitReply {
    SubmitReply {
        receipt: reply.receipt().to_bytes(),
        status: reply.result().is_err().into(),
        ..SubmitReply::default()
    }
}

impl Destination for ToDictionary<'_> {
    type Request = Transaction;
    type Reply = Reply;

    fn id(&self) -> ServiceId {
        ServiceId::from_bytes(self.genesis().id().to_bytes())
    }

    fn wanted(&self) -> usize {
        self.sender.pace() * usize::from(self.line.is_empty())
    }

    async fn sign(&mut self, rows: &[&Row]) -> Result<Vec<Transaction>, Error> {
        let schema = &self.genesis().program().schema;
        let requests = rows.iter().map(|row| {
            Request::new(
                schema,
                row.caller.key(),
                &row.method.name,
                row.arguments.leaves(),
            )
        });
        let requests = requests.collect::<Result<Vec<_>, _>>()?;
        self.sender.sign(&requests).await
    }

    fn record(transaction: &Transaction) -> SubmitRequest {
        SubmitRequest {
            signed: transaction.to_bytes(),
            ..SubmitRequest::default()
        }
    }

    fn recall(&self, record: &SubmitRequest) -> Option<Transaction> {
        Transaction::from_bytes(&record.signed).ok()
    }

    fn arguments(transaction: &Transaction) -> &[Fr] {
        &transaction.terms.args
    }

    fn to_json(reply: &Reply) -> Map<String, Value> {
        reply.to_json()
    }

    async fn check(&self, transaction: &Transaction, record: &SubmitReply) -> Result<Reply, Error> {
        let altered = || Error::BadAnswer("a receipt in the progress file has been altered".into());
        let receipt = Receipt::from_bytes(&record.receipt).map_err(|_| altered())?;
        let reply = Reply::check(self.genesis(), transaction, receipt)?;
        Some(reply)
            .filter(|it| answer_record(it) == *record)
            .ok_or_else(altered)
    }

    fn push(&mut self, transaction: Transaction) {
        self.line.push_back(transaction);
    }

    fn not_run(&self) -> usize {
        0
    }

    async fn next(&mut self) -> Result<Option<(Transaction, SubmitReply, Reply)>, Error> {
        if self.replies.is_empty() {
            self.replies = self
                .sender
                .settle(self.line.make_contiguous())
                .await?
                .into();
        }
        let Some(reply) = self.replies.pop_front() else {
            self.line.clear();
            return Ok(None);
        };
        Ok((self.line.pop_front()).map(|transaction| (transaction, answer_record(&reply), reply)))
    }
}
