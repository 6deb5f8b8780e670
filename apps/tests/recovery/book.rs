//! All that clients and readers of the trace were ever told, and the checks on it.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::Path;
use std::sync::{Arc, Mutex, MutexGuard};

use rand::Rng;
use sumac_kvstore::Disk;
use sumac_operator::{Folder, Log};
use sumac_primitives::{Blinding, Response, field_to_bytes};
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::internal::{Entry, Executed, Replay};
use sumac_trace::{Charter, EXPIRY_WINDOW, Receipt, RequestId, SignedRequest, Verifier};

use crate::ledger::{Model, Order};

/// A signed request.
pub(crate) struct Ticket {
    pub(crate) message: SubmitRequest,
    id: RequestId,
    order: Order,
    blinding: Blinding,
}

/// Shared by all clients of a test, over all lives of its service.
pub(crate) struct Book {
    charter: Charter,
    pages: Mutex<Pages>,
    audit: Mutex<Audit>,
}

#[derive(Clone, Default)]
struct Pages {
    unanswered: BTreeMap<[u8; 32], Arc<Ticket>>,
    /// By `seq`.
    answered: BTreeMap<u64, (Arc<Ticket>, SubmitReply)>,
    ids: BTreeSet<[u8; 32]>,
    /// The last `seq` that has been held against the model and the trace.
    checked: u64,
}

struct Audit {
    revealed: Vec<u8>,
    unread: Pipe,
    verifier: Verifier<Pipe>,
    model: Model,
}

/// Feeds the verifier the trace as it is revealed.
#[derive(Clone, Default)]
struct Pipe(Arc<Mutex<VecDeque<u8>>>);

impl Read for Pipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.lock().unwrap().read(buffer)
    }
}

impl Book {
    pub(crate) fn new(trace: &Path) -> Arc<Self> {
        let replay = Replay::open(File::open(trace).unwrap(), None).unwrap();
        let (charter, unread) = (replay.chain().charter().clone(), Pipe::default());
        let audit = Audit {
            revealed: Vec::new(),
            verifier: Verifier::new(unread.clone(), charter.service()),
            unread,
            model: Model::default(),
        };
        Arc::new(Self {
            charter,
            pages: Mutex::default(),
            audit: Mutex::new(audit),
        })
    }

    /// The book of a copy of the service, which is checked afresh.
    pub(crate) fn fork(&self, trace: &Path) -> Arc<Self> {
        let fork = Self::new(trace);
        *fork.pages() = Pages {
            checked: 0,
            ..self.pages().clone()
        };
        fork
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock().unwrap()
    }

    /// Signs a request, which counts as unanswered from now on.
    pub(crate) fn sign(&self, order: Order, rng: &mut rand_chacha::ChaCha8Rng) -> Arc<Ticket> {
        let (service, release) = (self.charter.service(), self.charter.release());
        let ((name, args), blinding) = (order.call(), Blinding::from_rng(rng));
        let (_, method) = release.schema().method_named(&name).unwrap();
        let commitment = method.commit_request(release.backend(), release.suite(), blinding, &args);
        let (caller, expiry) = (order.caller(), EXPIRY_WINDOW - 1);
        let signed = SignedRequest::sign(&caller, service, &name, commitment.unwrap(), expiry);
        let ticket = Arc::new(Ticket {
            message: SubmitRequest {
                signed: signed.to_bytes(),
                blinding: blinding.to_bytes().into(),
                arguments: args.iter().map(|a| field_to_bytes(*a).into()).collect(),
            },
            id: signed.id(service),
            order,
            blinding,
        });
        let id = ticket.id.to_bytes();
        self.pages().unanswered.insert(id, ticket.clone());
        ticket
    }

    /// Forgets a request that the service says has not run. If it has, the audit will tell.
    pub(crate) fn withdraw(&self, ticket: &Ticket) {
        self.pages().unanswered.remove(&ticket.id.to_bytes());
    }

    /// No `seq` is given out twice, no request runs twice, and a repeated reply is the same.
    pub(crate) fn record(&self, ticket: &Arc<Ticket>, reply: SubmitReply) {
        let (mut pages, id, seq) = (self.pages(), ticket.id.to_bytes(), reply.seq);
        if let Some((first, told)) = pages.answered.get(&seq) {
            assert!(first.id == ticket.id, "seq {seq} was given out twice");
            assert!(*told == reply, "the reply at seq {seq} has changed");
            return;
        }
        assert!(pages.ids.insert(id), "a request ran again, at seq {seq}");
        pages.unanswered.remove(&id);
        pages.answered.insert(seq, (ticket.clone(), reply));
    }

    /// How many requests have been answered.
    pub(crate) fn answered(&self) -> u64 {
        self.pages().answered.len() as u64
    }

    /// The highest `seq` that any receipt names.
    pub(crate) fn last_seq(&self) -> u64 {
        self.pages()
            .answered
            .keys()
            .next_back()
            .map_or(0, |seq| *seq)
    }

    pub(crate) fn all_answered(&self) -> Vec<Arc<Ticket>> {
        let pages = self.pages();
        pages.answered.values().map(|at| at.0.clone()).collect()
    }

    /// What to send again after a restart: all that was not answered, all that was answered since
    /// the last audit, and a few older requests.
    pub(crate) fn to_repeat(&self, rng: &mut impl Rng) -> Vec<Arc<Ticket>> {
        let pages = self.pages();
        let older = (0..pages.checked.min(3)).map(|_| rng.gen_range(1..=pages.checked));
        let older = older.map(|seq| &pages.answered[&seq].0);
        let newer = pages
            .answered
            .range(pages.checked + 1..)
            .map(|(_, at)| &at.0);
        let all = pages.unanswered.values().chain(newer).chain(older);
        all.cloned().collect()
    }

    /// Notes that the service has revealed the first `bytes` of `trace`. It may only have grown.
    pub(crate) fn see_trace(&self, trace: &Path, bytes: u64) {
        let (mut audit, held) = (self.audit.lock().unwrap(), fs::read(trace).unwrap());
        let grown = held[..bytes as usize].strip_prefix(&audit.revealed[..]);
        let grown = grown.expect("the trace has lost or changed what it revealed");
        audit.unread.0.lock().unwrap().extend(grown);
        audit.revealed.extend(grown);
    }

    /// The revealed trace must verify and be audited to its end. It must hold exactly the answered
    /// requests, each as its receipt says, and each reply must be the model's.
    pub(crate) fn check_audited(&self) {
        let (audit, pages) = (&mut *self.audit.lock().unwrap(), &mut *self.pages());
        let mut traced = Vec::new();
        let verdict = audit.verifier.observe(&mut |_, step| {
            if let Entry::Request(executed) = &step.entry {
                traced.push(executed.clone());
            }
        });
        let (verdict, answered) = (verdict.unwrap(), pages.answered.len() as u64);
        assert_eq!((verdict.audited, verdict.unaudited), (answered, 0));
        for executed in traced {
            pages.checked += 1;
            let (ticket, reply) = &pages.answered[&pages.checked];
            self.check_reply(ticket, reply, &executed, &mut audit.model);
        }
        assert_eq!(pages.checked, answered);
    }

    /// The history in a folder must hold exactly the answered requests, each as it was answered.
    pub(crate) fn check_log(&self, root: &Path) {
        let mut log = Log::open(&Folder::open(&Disk::real(), root).unwrap(), 0).unwrap();
        for (ticket, reply) in self.pages().answered.values() {
            let disclosure = log.read().unwrap().unwrap().disclosure;
            assert_eq!(disclosure.receipt().to_bytes(), reply.receipt);
            assert_eq!(disclosure.contents().0, ticket.order.call().1);
        }
        assert!(log.read().unwrap().is_none());
    }

    fn check_reply(
        &self,
        ticket: &Ticket,
        reply: &SubmitReply,
        traced: &Executed,
        model: &mut Model,
    ) {
        let (receipt, seq) = (Receipt::from_bytes(&reply.receipt).unwrap(), reply.seq);
        assert!(self.charter.issued(&receipt));
        assert_eq!((receipt.seq(), receipt.seq().get()), (traced.seq, seq));
        assert_eq!(receipt.request(), ticket.id);
        assert_eq!(traced.request.id(self.charter.service()), ticket.id);

        let expected = match model.run(ticket.order) {
            Some(leaves) => {
                let bytes: Vec<Vec<u8>> =
                    leaves.iter().map(|l| field_to_bytes(*l).into()).collect();
                assert_eq!((reply.status, &reply.result), (0, &bytes), "seq {seq}");
                Response::Accepted(leaves)
            }
            None => {
                assert_ne!(reply.status, 0, "seq {seq} should be rejected");
                Response::Rejected((reply.status - 1).try_into().unwrap())
            }
        };
        let release = self.charter.release();
        let (_, method) = release
            .schema()
            .method_named(traced.request.method())
            .unwrap();
        let commitment = method.commit_response(
            release.backend(),
            release.suite(),
            ticket.blinding,
            &ticket.id.to_bytes(),
            &expected,
        );
        assert_eq!(
            [receipt.response(), traced.response],
            [commitment.unwrap(); 2]
        );
    }
}
