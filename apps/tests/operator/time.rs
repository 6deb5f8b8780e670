//! The time that a service states, and its clock.

use std::fs;
use std::ops::RangeInclusive;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering::SeqCst};
use std::time::Duration;

use sumac_circuits::prelude::*;
use sumac_kvstore::Disk;
use sumac_operator::{
    Control, Folder, MirrorChoice, RestoreOptions, Service, check_folder, restore,
};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use sumac_proto::v1::{SubmitReply, SubmitRequest};
use sumac_trace::internal::system_time;
use sumac_trace::{Receipt, SignedRequest};
use tonic::Code as Status;

use crate::local::{FAR, Local, Variant, key, result, until};
use crate::under;

const ALWAYS: RangeInclusive<u64> = 0..=u64::MAX;
const DAY: i64 = 86_400;

#[derive(Reason)]
enum Refused {
    Asked,
}

/// Returns the time, or is rejected.
#[method]
fn stamp(cx: &Cx, fail: Var<bool>) -> Var<u64> {
    cx.require(!fail, Refused::Asked);
    cx.now()
}

#[method]
fn timeless(_cx: &Cx, _fail: Var<bool>) {}

/// For each backend's test: whether an execution has begun, and whether it may end.
static STALLS: [[AtomicBool; 2]; 2] = [const { [const { AtomicBool::new(false) }; 2] }; 2];

/// Returns the time, once its test lets it.
#[method]
fn slow(cx: &Cx, test: Var<bool>) -> Var<u64> {
    let stall = |view: &sumac_circuits::View| {
        let [has_begun, may_end] = &STALLS[usize::from(view.value(test))];
        has_begun.store(true, SeqCst);
        while !may_end.load(SeqCst) {
            std::thread::sleep(Duration::from_millis(5));
        }
    };
    cx.hint(stall, |()| true.into());
    cx.now()
}

/// A service whose clock the test moves.
struct Timed {
    local: Local,
    offset: Arc<AtomicI64>,
}

impl Timed {
    fn new(variant: Variant) -> Self {
        let program = Program::new("timed").method::<stamp>().method::<timeless>();
        let local = Local::new("timed", &program.method::<slow>(), variant);
        local.prover().allow_all();
        Self {
            local,
            offset: Arc::default(),
        }
    }

    async fn start(&self) -> Service {
        (self
            .local
            .start_with(|options| options.clock_offset = self.offset.clone()))
        .await
    }

    fn set(&self, offset: i64) {
        self.offset.store(offset, SeqCst);
    }

    fn sign(&self, method: &str, arg: bool, window: RangeInclusive<u64>) -> SubmitRequest {
        let mut request = self.local.sign(1, method, &[arg.into()], FAR);
        let commitment = SignedRequest::from_bytes(&request.signed)
            .unwrap()
            .commitment();
        let signed = SignedRequest::sign_within(
            &key(1),
            self.local.id,
            method,
            commitment,
            FAR,
            Some(window),
        );
        request.signed = signed.to_bytes();
        request
    }

    async fn stamp(&self, service: &Service) -> tonic::Result<u64> {
        Ok(time(
            &service.submit(self.sign("stamp", false, ALWAYS)).await?,
        ))
    }
}

/// The time in a reply's receipt.
fn time(reply: &SubmitReply) -> u64 {
    let receipt = Receipt::from_bytes(&reply.receipt).unwrap();
    receipt.outputs()[0].to_string().parse().unwrap()
}

under!(poseidon, spartan: async a_request_runs_only_within_its_window_and_a_rejection_has_its_time_too);

async fn a_request_runs_only_within_its_window_and_a_rejection_has_its_time_too(variant: Variant) {
    let timed = Timed::new(variant);
    let (service, now) = (timed.start().await, system_time());
    let request = timed.sign("stamp", false, now..=now + 1_000);
    let accepted = service.submit(request.clone()).await.unwrap();
    assert_eq!(result(&accepted), Fr::from(time(&accepted)));
    let rejected = service
        .submit(timed.sign("stamp", true, ALWAYS))
        .await
        .unwrap();
    assert!(rejected.status == 1 && (now..=system_time()).contains(&time(&rejected)));

    for unfit in [
        timed.local.sign(1, "stamp", &[false.into()], FAR),
        timed.sign("timeless", false, ALWAYS),
    ] {
        assert_eq!(
            service.submit(unfit).await.unwrap_err().code(),
            Status::InvalidArgument
        );
    }
    let later = timed.sign("stamp", false, now + 1_500..=now + 3_000);
    let early = service.submit(later.clone()).await.unwrap_err();
    assert_eq!(Refusal::of(&early), Some(Refusal::TooEarly));
    timed.set(1_500);
    let last = time(&service.submit(later).await.unwrap());
    let late = service
        .submit(timed.sign("stamp", false, now..=now + 1_000))
        .await;
    assert_eq!(Refusal::of(&late.unwrap_err()), Some(Refusal::Expired));
    assert!(service.submit(request).await.unwrap() == accepted);

    assert_eq!(service.audit().await.unwrap(), 3);
    let verdict = timed.local.verify();
    assert_eq!((verdict.as_of, verdict.future), (Some(last), Some(last)));
    assert!(
        timed
            .local
            .verifier()
            .at_time(last)
            .run()
            .unwrap()
            .reaches(Some(3))
    );
}

under!(poseidon, spartan: threaded a_request_that_a_later_time_overtakes_runs_again);

async fn a_request_that_a_later_time_overtakes_runs_again(variant: Variant) {
    let (timed, test) = (
        Timed::new(variant),
        variant.backend == crate::common::Backend::Spartan,
    );
    let (service, [has_begun, may_end]) = (timed.start().await, &STALLS[usize::from(test)]);
    let overtake = async {
        until(|| has_begun.load(SeqCst)).await;
        timed.set(100);
        let time = timed.stamp(&service).await;
        may_end.store(true, SeqCst);
        time.unwrap()
    };
    let (slow, quick) = tokio::join!(service.submit(timed.sign("slow", test, ALWAYS)), overtake);
    let slow = slow.unwrap();
    assert!(slow.seq == 2 && time(&slow) >= quick);
    assert_eq!(result(&slow), Fr::from(time(&slow)));
    service.audit().await.unwrap();
    assert_eq!(timed.local.verify().audited, 2);
}

under!(poseidon, spartan: async time_does_not_go_back_with_the_clock_even_if_only_the_journal_knows_it);

async fn time_does_not_go_back_with_the_clock_even_if_only_the_journal_knows_it(variant: Variant) {
    let timed = Timed::new(variant);
    timed.local.prover().hold();
    let (genesis, dir) = (timed.local.trace(), timed.local.dir());
    let service = timed.start().await;
    timed.set(2_000);
    let ahead = timed.stamp(&service).await.unwrap();
    timed.set(0);
    assert_eq!(timed.stamp(&service).await.unwrap(), ahead);
    service.shutdown().await.unwrap();

    // As if it had died before anything but the journal was written.
    fs::write(dir.join("trace"), genesis).unwrap();
    for name in ["clock", "trace.bookmark", "trace.pending"] {
        fs::remove_file(dir.join(name)).unwrap();
    }
    timed.local.prover().allow_all();
    for _ in 0..2 {
        let service = timed.start().await;
        assert_eq!(timed.stamp(&service).await.unwrap(), ahead);
        service.audit().await.unwrap();
        service.shutdown().await.unwrap();
        fs::write(dir.join("clock"), "damaged").unwrap();
    }
    assert_eq!(
        check_folder(&Disk::real(), dir).unwrap()[0].path,
        dir.join("clock")
    );
    assert_eq!(timed.local.verify().audited, 4);
}

#[tokio::test]
async fn a_request_that_was_called_expired_never_runs_though_the_clock_goes_back() {
    let timed = Timed::new(Variant::spartan());
    let request = timed.sign("stamp", false, 0..=system_time() + 1_000);
    let (scratch, disk) = (tempfile::tempdir().unwrap(), Disk::real());
    let folder = Folder::open(&disk, timed.local.dir()).unwrap();
    folder.add_keys(&timed.local.version.keys).unwrap();
    let (mirror, restored) = (
        scratch.path().join("mirror"),
        scratch.path().join("restored"),
    );
    for (offset, dir) in [
        (2_000, timed.local.dir()),
        (0, timed.local.dir()),
        (0, &restored),
    ] {
        timed.set(offset);
        if dir == restored {
            restore(&disk, &mirror, dir, &RestoreOptions::default()).unwrap();
        }
        let service = timed.local.version.start(dir, |options| {
            options.clock_offset = timed.offset.clone();
            if offset == 0 && dir != restored {
                options.mirror = MirrorChoice::At(mirror.clone());
            }
        });
        let service = service.await;
        let refused = service.submit(request.clone()).await.unwrap_err();
        assert_eq!(Refusal::of(&refused), Some(Refusal::Expired));
        service.shutdown().await.unwrap();
    }
}

#[tokio::test]
async fn a_wrong_time_that_no_request_got_is_forgotten() {
    let timed = Timed::new(Variant::spartan());
    let service = timed.start().await;
    timed.set(2_000);
    assert!(service.status().running.unwrap().clock_jump.is_none());
    timed.set(0);
    assert!(timed.stamp(&service).await.unwrap() <= system_time());
}

#[tokio::test]
async fn a_large_jump_is_followed_only_once_the_operator_accepts_it() {
    let timed = Timed::new(Variant::spartan());
    let folder = Folder::open(&Disk::real(), timed.local.dir()).unwrap();
    let mut service = timed.start().await;
    until(|| timed.local.dir().join("clock").exists()).await;
    for (offset, restarts) in [(DAY, true), (-DAY, false), (DAY, false)] {
        timed.set(offset);
        if restarts {
            service.shutdown().await.unwrap();
            service = timed.start().await;
        }
        let refused = timed.stamp(&service).await.unwrap_err();
        assert!(refused.message().contains("sumac clock") && Refusal::of(&refused).is_none());
        assert!(service.status().running.unwrap().clock_jump.is_some());
        let other = timed.local.sign(1, "timeless", &[false.into()], FAR);
        service.submit(other).await.unwrap();
        timed.set(0);
        assert!(timed.stamp(&service).await.unwrap() <= system_time());
    }
    timed.set(DAY);
    let accepted = Control::connect(&folder)
        .await
        .unwrap()
        .accept_clock()
        .await
        .unwrap();
    service.shutdown().await.unwrap();
    let service = timed.start().await;
    assert!(timed.stamp(&service).await.unwrap() >= accepted && accepted > system_time());
}
