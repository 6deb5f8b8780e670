//! `reads.json`: queries and pages of history, with honest and false replies.

use serde_json::{Value, json};
use sumac_primitives::Response;

use super::case::Description;
use super::file::{joined, leaves, pin, response};
use super::history::{History, STRANGER};
use super::programs::{
    AMOUNT, Call, GROTH16, NOW, SPARTAN, issue, later_transfer, spartan, stamp, transfer, upgraded,
};
use super::shared::with_shared;
use crate::internal::wire::{Label, Writer};
use crate::internal::{HistoryRequest, MAX_PAGE, Page, Query, QueryAnswer, Question, SignedRead};
use crate::tests::stand_in::{CALLER, OPERATOR, key};
use crate::tests::without;
use crate::{Charter, Disclosure, Rule};

const CHALLENGE: [u8; 32] = [0xc4; 32];
const NONCE: [u8; 32] = [0x17; 32];
const EXPIRY: u64 = NOW + 300;

/// What a client makes of a reply. It may refuse one that breaks no numbered rule.
type Judged<T> = Result<T, Option<Rule>>;

trait Kind: Question + Clone {
    const NAME: &str;
    const LABEL: Label;

    fn to_json(&self) -> Value;

    /// What `Client` checks of a signed answer, and the answer's members in the file.
    fn check(&self, answer: &Self::Answer, charter: &Charter) -> Judged<Value>;
}

impl Kind for Query {
    const NAME: &str = "query";
    const LABEL: Label = Label::Query;

    fn to_json(&self) -> Value {
        json!({"method": self.method, "arguments": leaves(&self.arguments)})
    }

    fn check(&self, answer: &QueryAnswer, charter: &Charter) -> Judged<Value> {
        let (_, method) = (charter.release().schema().method_named(&self.method)).unwrap();
        method.pack_response(&answer.response).map_err(|_| None)?;
        let place = json!({"as_of": answer.as_of, "time": answer.time});
        Ok(joined([place, response(&answer.response)]))
    }
}

impl Kind for HistoryRequest {
    const NAME: &str = "history";
    const LABEL: Label = Label::History;

    fn to_json(&self) -> Value {
        json!({"after": self.after, "limit": self.limit, "wait": self.wait})
    }

    fn check(&self, page: &Page, charter: &Charter) -> Judged<Value> {
        page.check_order(self.after).map_err(|it| it.rule())?;
        let seq = |shown: &Disclosure| shown.check(charter).map(|_| shown.receipt.seq().get());
        let seqs: Result<Vec<_>, _> = page.disclosures.iter().map(seq).collect();
        Ok(json!({
            "kept_after": page.kept_after,
            "through": page.through,
            "has_more": page.has_more,
            "seqs": seqs.map_err(|it| it.rule())?,
        }))
    }
}

/// A question to a service, and the reply that it gets.
#[derive(Clone)]
struct Exchange<Q> {
    charter: Charter,
    question: Q,
    nonce: [u8; 32],
    reply: Vec<u8>,
}

impl<Q: Kind> Exchange<Q> {
    fn new(history: &History, question: Q, answer: &Q::Answer) -> Self {
        let asked = Self {
            charter: history.charter.clone(),
            question,
            nonce: NONCE,
            reply: Vec::new(),
        };
        asked.answered(history.signer, answer)
    }

    fn answered(self, signer: u8, answer: &Q::Answer) -> Self {
        let reply = (self.read()).answer(&key(signer), self.charter.service(), answer);
        Self { reply, ..self }
    }

    fn with(mut self, change: impl FnOnce(&mut Self)) -> Self {
        change(&mut self);
        self
    }

    /// `SignedRead::sign` draws its own nonce, so this one is written out, and then verified.
    fn read(&self) -> SignedRead<Q> {
        let (caller, service) = (key(CALLER), self.charter.service());
        let terms = |out: Writer| {
            let out = out.put(&caller.public_key()).put(&CHALLENGE);
            out.put(&self.nonce).put(&EXPIRY).put(&self.question)
        };
        let signature = caller.sign(&terms(Q::LABEL.start().put(&service)).finish());
        let bytes = terms(Writer::new().u8(1)).put(&signature).finish();
        let read = SignedRead::from_bytes(&bytes).unwrap();
        read.verify(service, NOW).unwrap();
        read
    }

    fn check(&self) -> Judged<Value> {
        let (operator, service) = (self.charter.operator(), self.charter.service());
        let answer = self.read().check_answer(operator, service, &self.reply);
        (self.question).check(&answer.map_err(|it| it.rule())?, &self.charter)
    }

    fn entry(&self, why: &str, intended: Judged<()>) -> Value {
        let judged = self.check();
        assert_eq!(judged.clone().map(drop), intended, "{why}");
        let rule = intended.err().flatten();
        if let Some(rule) = rule.filter(|rule| *rule != Rule::Encoding) {
            assert!(without(rule, || self.check()).is_ok(), "{why}");
        }
        let parts = [
            json!({"why": why, "kind": Q::NAME, "valid": judged.is_ok(), "rule": rule}),
            Description::of(&self.charter).to_json(),
            json!({
                "seed": hex::encode(key(CALLER).to_seed()),
                "challenge": hex::encode(CHALLENGE),
                "nonce": hex::encode(self.nonce),
                "expiry": EXPIRY,
            }),
            self.question.to_json(),
            json!({"read": hex::encode(self.read().to_bytes()), "reply": hex::encode(&self.reply)}),
        ];
        joined(parts.into_iter().chain(judged.ok()))
    }

    fn honest(&self, why: &str) -> Value {
        self.entry(why, Ok(()))
    }

    fn lie(&self, why: &str, rule: Rule) -> Value {
        self.entry(why, Err(Some(rule)))
    }
}

fn answer(call: &Call) -> QueryAnswer {
    QueryAnswer {
        as_of: 5,
        time: call.method.time(&call.outputs),
        response: call.response.clone(),
    }
}

fn query(history: &History, call: Call) -> Exchange<Query> {
    let answer = answer(&call);
    let (method, arguments) = (call.method.name, call.arguments);
    Exchange::new(history, Query { method, arguments }, &answer)
}

/// A service after a handover and an upgrade, and a disclosure from each of its three stretches.
fn governed() -> (History, Vec<Disclosure>) {
    let mut history = History::busy(&SPARTAN);
    let first = history.run(issue());
    history.hand_over();
    let second = history.pay();
    history.upgrade(spartan(upgraded()));
    let third = history.run(later_transfer());
    (history, vec![first, second, third])
}

fn honest_queries() -> Vec<Value> {
    let (groth16, spartan) = (History::busy(&GROTH16), History::busy(&SPARTAN));
    vec![
        query(&groth16, transfer(AMOUNT)).honest("a query under Groth16"),
        query(&spartan, transfer(AMOUNT)).honest("a query under Spartan"),
        query(&spartan, stamp(NOW)).honest("a timed query"),
        query(&spartan, transfer(AMOUNT).rejected(1)).honest("a rejected query"),
        query(&governed().0, later_transfer()).honest("a query after a handover and an upgrade"),
    ]
}

fn false_queries() -> Vec<Value> {
    let (history, call) = (History::busy(&SPARTAN), transfer(AMOUNT));
    let sound = query(&history, call.clone());
    let changed = |change: fn(&mut Exchange<Query>)| sound.clone().with(change);
    let unsigned = |why, exchange: Exchange<Query>| exchange.lie(why, Rule::AnswerSignature);
    let retired = query(&governed().0, later_transfer());
    let unfit = |why, response| {
        query(&history, call.clone().with(|it| it.response = response)).entry(why, Err(None))
    };
    vec![
        unsigned(
            "a stranger answers",
            sound.clone().answered(STRANGER, &answer(&call)),
        ),
        unsigned(
            "a retired key answers",
            retired.answered(OPERATOR, &answer(&later_transfer())),
        ),
        unsigned(
            "the answer to an earlier read",
            changed(|it| it.nonce[0] ^= 1),
        ),
        unsigned(
            "the answer to other arguments",
            changed(|it| it.question.arguments[2] = 1.into()),
        ),
        unsigned(
            "the answer's seq is altered",
            changed(|it| it.reply[8] ^= 1),
        ),
        changed(|it| it.reply.push(0)).lie("a byte after the reply", Rule::Encoding),
        changed(|it| it.reply[0] = 2).lie("a reply of version 2", Rule::Encoding),
        unfit(
            "the result does not fit its type",
            Response::Accepted(vec![2.into()]),
        ),
        unfit("the method has no such reason", Response::Rejected(2)),
    ]
}

fn page(shown: &[&Disclosure], through: u64, has_more: bool) -> Page {
    Page {
        kept_after: 0,
        through,
        has_more,
        disclosures: shown.iter().copied().cloned().collect(),
    }
}

fn paging(history: &History, after: u64, page: &Page) -> Exchange<HistoryRequest> {
    let (limit, wait) = (MAX_PAGE, 0);
    Exchange::new(history, HistoryRequest { after, limit, wait }, page)
}

fn honest_pages() -> Vec<Value> {
    let (mut history, (governed, shown)) = (History::busy(&GROTH16), governed());
    let (paid, timed) = (history.pay(), history.run(stamp(NOW).rejected(0)));
    let all = page(&Vec::from_iter(&shown), 8, false);
    let pruned = Page {
        kept_after: 3,
        ..page(&[], 4, true)
    };
    let (after, limit, wait) = (5, 1, 30);
    let one = HistoryRequest { after, limit, wait };
    vec![
        paging(&history, 5, &page(&[&paid, &timed], 7, false)).honest("a page to the end"),
        Exchange::new(&history, one, &page(&[&paid], 6, true)).honest("a page of one, with more"),
        paging(&history, 7, &page(&[], 7, false)).honest("nothing new"),
        paging(&history, 0, &pruned).honest("an empty page with more, after pruning"),
        paging(&governed, 0, &all).honest("a page across a handover and an upgrade"),
    ]
}

fn false_pages() -> Vec<Value> {
    let mut history = History::busy(&SPARTAN);
    let (sixth, seventh) = (history.pay(), history.pay());
    let mut inflated = seventh.clone();
    inflated.arguments[2] = 900.into();
    let mut outsider = history.clone();
    outsider.signer = STRANGER;
    let disordered = |why, after, page| paging(&history, after, &page).lie(why, Rule::PageOrder);
    let holding = |shown| paging(&history, 5, &page(&[&sixth, shown], 8, false));
    let (forged, empty) = (outsider.draft(transfer(AMOUNT)), page(&[], 7, false));
    vec![
        paging(&outsider, 0, &empty).lie("a stranger answers", Rule::AnswerSignature),
        (paging(&history, 7, &empty).with(|it| it.question.after = 0))
            .lie("the page after another seq", Rule::AnswerSignature),
        disordered(
            "a request is listed twice",
            5,
            page(&[&sixth, &sixth], 7, false),
        ),
        disordered("the requests fall", 5, page(&[&seventh, &sixth], 7, false)),
        disordered(
            "the last page's is listed again",
            6,
            page(&[&sixth], 7, false),
        ),
        disordered(
            "the next page's is listed now",
            5,
            page(&[&seventh], 6, true),
        ),
        disordered("paging never ends", 5, page(&[], 5, true)),
        disordered("the page ends before it starts", 5, page(&[], 4, false)),
        holding(&inflated).lie("a disclosure has another amount", Rule::OwnArguments),
        holding(&forged).lie("a disclosure has a stranger's receipt", Rule::Issued),
    ]
}

#[test]
fn each_shared_reply_is_believed_or_refused_by_one_rule() {
    let cases = [
        honest_queries(),
        false_queries(),
        honest_pages(),
        false_pages(),
    ];
    pin("reads.json", &with_shared(cases.concat()));
}
