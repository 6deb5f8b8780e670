use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use prost::Message;
use sumac_client::internal::field_to_text;
use sumac_client::{Client, Error};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use sumac_proto::v1::SubmitReply;
use tempfile::TempDir;
use tonic::Code;

use super::mock::{Fault, Mock};
use super::{schema, wallet};
use crate::Repeat::{self, All, Nothing, Rejected};
use crate::{ReadOptions, RequestFile, SentMark, Submission, default_progress_path};

/// Debits of 1, 2, 3… whose blindings are drawn.
fn debits(count: u64) -> RequestFile {
    debits_of(1..=count)
}

/// The mock rejects a debit of 0.
fn debits_of(amounts: impl IntoIterator<Item = u64>) -> RequestFile {
    let rows: String = amounts
        .into_iter()
        .map(|amount| format!("ann,debit,{amount}\n"))
        .collect();
    let text = format!("caller,method,amount\n{rows}");
    RequestFile::parse(text.into(), &schema(), &wallet(), &ReadOptions::default()).unwrap()
}

struct Setting {
    mock: Mock,
    client: Client,
    progress: PathBuf,
    folder: TempDir,
}

impl Setting {
    async fn new() -> Self {
        let (mock, folder) = (Mock::start(), tempfile::tempdir().unwrap());
        let client = mock
            .endpoint()
            .patience(Duration::ZERO)
            .connect()
            .await
            .unwrap();
        Self {
            mock,
            client,
            progress: folder.path().join("progress"),
            folder,
        }
    }

    fn open<'a>(&self, file: &'a RequestFile, repeat: Repeat) -> Result<Submission<'a>, Error> {
        Submission::open(&self.client, file, &self.progress, repeat)
    }

    fn assert_ran(&self, amounts: impl IntoIterator<Item = u64>) {
        let ran: Vec<_> = self
            .mock
            .state()
            .ran
            .iter()
            .map(|request| request.opening().1[1])
            .collect();
        assert_eq!(ran, amounts.into_iter().map(Fr::from).collect::<Vec<_>>());
    }
}

/// Takes at most `limit` answers, and returns their `seq`s.
async fn take(mut submission: Submission<'_>, limit: usize) -> Result<Vec<u64>, Error> {
    let mut seqs = Vec::new();
    while seqs.len() < limit
        && let Some(answer) = submission.next().await?
    {
        seqs.push(answer.reply.seq().get());
    }
    Ok(seqs)
}

#[tokio::test]
async fn no_row_runs_twice_wherever_client_or_server_stops() {
    let (setting, file) = (Setting::new().await, debits(560));
    setting.mock.plan([(3, Fault::LoseReply)]);
    let lost = take(setting.open(&file, Nothing).unwrap(), usize::MAX).await;
    assert!(matches!(lost, Err(Error::Unreachable { .. })));
    for limit in [0, 2, 300] {
        take(setting.open(&file, Nothing).unwrap(), limit)
            .await
            .unwrap();
    }
    // A crash tears the last reply, which was not synced.
    let bytes = fs::read(&setting.progress).unwrap();
    fs::write(&setting.progress, &bytes[..bytes.len() - 9]).unwrap();

    let mut submission = setting.open(&file, Nothing).unwrap();
    for at in 0..560 {
        let answer = submission.next().await.unwrap().unwrap();
        assert_eq!(
            (answer.reply.seq().get(), answer.earlier),
            (at as u64 + 1, at < 299)
        );
        assert_eq!(
            answer.drawn["r"],
            field_to_text(setting.mock.state().ran[at].opening().1[0])
        );
    }
    assert!(submission.next().await.unwrap().is_none());
    setting.assert_ran(1..=560);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&setting.progress.metadata().unwrap()) & 0o777,
        0o600
    );
}

#[tokio::test]
async fn a_finished_file_runs_again_only_when_asked_and_that_run_resumes_too() {
    let (setting, file) = (Setting::new().await, debits(3));
    for _ in 0..2 {
        assert_eq!(
            take(setting.open(&file, Nothing).unwrap(), 9)
                .await
                .unwrap(),
            [1, 2, 3]
        );
    }
    assert_eq!(setting.mock.state().arrivals, 3);
    assert_eq!(
        take(setting.open(&file, All).unwrap(), 1).await.unwrap(),
        [4]
    );
    for limit in [3, 9] {
        let seqs = take(setting.open(&file, All).unwrap(), limit).await;
        assert_eq!(seqs.unwrap(), [4, 5, 6]);
    }
    setting.assert_ran([1, 2, 3, 1, 2, 3]);
}

#[tokio::test]
async fn rows_that_an_earlier_process_signed_are_never_called_refused() {
    let (setting, file) = (Setting::new().await, debits(3));
    let stop = async |after| {
        setting
            .mock
            .plan([(after, Fault::Fail(Code::FailedPrecondition))]);
        let mut submission = setting.open(&file, Nothing).unwrap();
        submission.next().await.unwrap();
        let error = submission.next().await.unwrap_err();
        let doubt = submission.in_doubt();
        (
            error,
            doubt.map(|(first, last)| (first.number, last.number)),
        )
    };
    assert!(matches!(stop(1).await, (Error::Refused(_), None)));
    assert!(matches!(
        stop(0).await,
        (Error::Unreachable { .. }, Some((3, 4)))
    ));
}

#[tokio::test]
async fn a_changed_file_is_noticed() {
    let (setting, file, changed) = (Setting::new().await, debits(3), debits(4));
    let refusal = |again| setting.open(&changed, again).err().unwrap().to_string();
    take(setting.open(&file, Nothing).unwrap(), 1)
        .await
        .unwrap();
    for again in [Nothing, All] {
        assert!(refusal(again).contains("first 1 of 3 requests have run, and the next 2 may"));
    }
    take(setting.open(&file, Nothing).unwrap(), 9)
        .await
        .unwrap();
    assert!(refusal(Nothing).contains("--again"));
    take(setting.open(&changed, All).unwrap(), 9).await.unwrap();
    setting.assert_ran([1, 2, 3, 1, 2, 3, 4]);
}

#[tokio::test]
async fn expired_rows_are_signed_anew_only_when_allowed_and_only_once() {
    let (setting, file) = (Setting::new().await, debits(3));
    let renewing = || {
        let mut submission = setting.open(&file, Nothing).unwrap();
        submission.allow_renewal();
        take(submission, 9)
    };
    setting
        .mock
        .plan([1, 2, 3, 4].map(|after| (after, Fault::Refuse(Refusal::Expired))));
    assert!(matches!(
        take(setting.open(&file, Nothing).unwrap(), 9).await,
        Err(Error::Expired(_))
    ));
    assert!(matches!(renewing().await, Err(Error::Expired(_))));
    assert_eq!(renewing().await.unwrap(), [1, 2, 3]);
    assert_eq!(
        take(setting.open(&file, Nothing).unwrap(), 9)
            .await
            .unwrap(),
        [1, 2, 3]
    );
    setting.assert_ran(1..=3);
}

#[tokio::test]
async fn progress_is_kept_for_each_service_and_found_by_any_spelling_of_the_path() {
    let (setting, other) = (Setting::new().await, Setting::new().await);
    let folder = setting.folder.path();
    fs::write(folder.join("a.csv"), "").unwrap();
    fs::create_dir(folder.join("sub")).unwrap();
    let path = |file, client: &Client| {
        default_progress_path(&folder.join(file), folder, client.service()).unwrap()
    };
    assert_eq!(
        path("a.csv", &setting.client),
        path("sub/../a.csv", &setting.client)
    );
    assert_ne!(path("a.csv", &setting.client), path("a.csv", &other.client));

    let file = debits(1);
    take(setting.open(&file, Nothing).unwrap(), 9)
        .await
        .unwrap();
    let elsewhere = Submission::open(&other.client, &file, &setting.progress, Nothing);
    assert!(
        elsewhere
            .err()
            .unwrap()
            .to_string()
            .contains("another service")
    );
}

#[tokio::test]
async fn only_rejected_rows_are_retried_and_a_retry_resumes_like_any_run() {
    let (setting, file) = (Setting::new().await, debits_of([0, 1, 0, 2]));
    let run = |repeat, limit| take(setting.open(&file, repeat).unwrap(), limit);
    let refusal = || setting.open(&file, Rejected).err().unwrap().to_string();
    let version = || {
        fs::read_to_string(&setting.progress)
            .unwrap()
            .split(' ')
            .nth(2)
            .map(str::to_owned)
    };
    assert!(refusal().contains("no row of this file has been sent"));
    run(Nothing, 1).await.unwrap();
    assert!(refusal().contains("some rows have no reply yet"));
    assert_eq!(run(Nothing, 9).await.unwrap(), [1, 2, 3, 4]);
    assert_eq!(version().unwrap(), "1");

    setting.mock.plan([(1, Fault::LoseReply)]);
    assert!(run(Rejected, 9).await.is_err());
    assert_eq!(run(All, 3).await.unwrap(), [2, 4, 5]);
    for repeat in [Rejected, Nothing] {
        assert_eq!(run(repeat, 9).await.unwrap(), [2, 4, 5, 6]);
    }
    setting.assert_ran([0, 1, 0, 2, 0, 0]);
    assert_eq!(version().unwrap(), "2");

    assert_eq!(run(Rejected, 9).await.unwrap(), [2, 4, 7, 8]);
    assert_eq!(run(All, 9).await.unwrap(), [9, 10, 11, 12]);
    setting.assert_ran([0, 1, 0, 2, 0, 0, 0, 0, 0, 1, 0, 2]);
}

#[tokio::test]
async fn a_row_is_not_retried_on_a_rejection_that_the_operator_has_not_signed() {
    let (setting, file) = (Setting::new().await, debits(1));
    take(setting.open(&file, Nothing).unwrap(), 9)
        .await
        .unwrap();
    assert_eq!(
        take(setting.open(&file, Rejected).unwrap(), 9)
            .await
            .unwrap(),
        [1]
    );

    let text = fs::read_to_string(&setting.progress).unwrap();
    let forged = text.lines().map(|line| {
        let Some((_, reply)) = line.split_once(" answered ") else {
            return format!("{line}\n");
        };
        let mut reply = SubmitReply::decode(&*BASE64_STANDARD.decode(reply).unwrap()).unwrap();
        reply.status = 1;
        let text = format!("answered {}", BASE64_STANDARD.encode(reply.encode_to_vec()));
        format!("{:08x} {text}\n", crc32fast::hash(text.as_bytes()))
    });
    fs::write(&setting.progress, forged.collect::<String>()).unwrap();
    let retried = take(setting.open(&file, Rejected).unwrap(), 9).await;
    assert!(
        retried
            .unwrap_err()
            .to_string()
            .contains("not the one that the receipt is for")
    );
    setting.assert_ran([1]);
}

#[tokio::test]
async fn requests_that_were_sent_are_known_by_their_contents_at_that_service() {
    let (setting, other) = (Setting::new().await, Setting::new().await);
    let (wallet, copy) = (
        setting.folder.path().join("wallet"),
        setting.folder.path().join("copy"),
    );
    fs::write(&wallet, "").unwrap();
    let mark = |count, at: &Setting, progress| {
        SentMark::of(&debits(count), at.client.service(), &wallet, Some(progress))
    };
    let (own, copied) = (
        mark(2, &setting, &setting.progress),
        mark(2, &setting, &copy),
    );
    assert_eq!(copied.warning(Nothing), None);

    let (may, june) = (debits(2), debits(3));
    own.leave("may.csv".as_ref()).unwrap();
    take(setting.open(&may, Nothing).unwrap(), 1).await.unwrap();
    assert!(
        copied
            .warning(Nothing)
            .unwrap()
            .contains("not finished, and --progress /")
    );
    take(setting.open(&may, Nothing).unwrap(), 9).await.unwrap();
    assert!(
        copied
            .warning(Nothing)
            .unwrap()
            .contains("/may.csv, and every row would run again; --again")
    );
    assert_eq!((own.warning(Nothing), copied.warning(All)), (None, None));
    assert!(
        own.progress_note()
            .unwrap()
            .contains("2 of its rows have their reply")
    );
    assert_eq!(
        (
            mark(3, &setting, &copy).warning(Nothing),
            mark(2, &other, &copy).warning(Nothing)
        ),
        (None, None)
    );

    // The name is used for other requests, and then for the first ones again.
    take(setting.open(&june, All).unwrap(), 9).await.unwrap();
    assert!(own.warning(All).is_some());

    // Nothing can be written beside the wallet.
    fs::remove_dir_all(wallet.with_extension("sent")).unwrap();
    fs::write(wallet.with_extension("sent"), "").unwrap();
    own.leave("july.csv".as_ref()).unwrap();
    assert!(copied.warning(Nothing).unwrap().contains("/july.csv"));
}
