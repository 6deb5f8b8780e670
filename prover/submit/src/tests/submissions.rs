use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use sumac_client::internal::field_to_text;
use sumac_client::{Client, Error};
use sumac_primitives::Fr;
use sumac_proto::Refusal;
use tempfile::TempDir;
use tonic::Code;

use super::mock::{Fault, Mock};
use super::{schema, wallet};
use crate::{ReadOptions, RequestFile, Submission, default_progress_path};

/// Debits of 1, 2, 3… whose blindings are drawn.
fn debits(count: u64) -> RequestFile {
    let rows: String = (1..=count)
        .map(|amount| format!("ann,debit,{amount}\n"))
        .collect();
    let text = format!("caller,method,amount\n{rows}");
    RequestFile::parse(
        text.as_bytes(),
        &schema(),
        &wallet(),
        &ReadOptions::default(),
    )
    .unwrap()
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

    fn open<'a>(&self, file: &'a RequestFile, again: bool) -> Result<Submission<'a>, Error> {
        Submission::open(&self.client, file, &self.progress, again)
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
    let lost = take(setting.open(&file, false).unwrap(), usize::MAX).await;
    assert!(matches!(lost, Err(Error::Unreachable { .. })));
    for limit in [0, 2, 300] {
        take(setting.open(&file, false).unwrap(), limit)
            .await
            .unwrap();
    }
    // A crash tears the last reply, which was not synced.
    let bytes = fs::read(&setting.progress).unwrap();
    fs::write(&setting.progress, &bytes[..bytes.len() - 9]).unwrap();

    let mut submission = setting.open(&file, false).unwrap();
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
            take(setting.open(&file, false).unwrap(), 9).await.unwrap(),
            [1, 2, 3]
        );
    }
    assert_eq!(setting.mock.state().arrivals, 3);
    assert_eq!(
        take(setting.open(&file, true).unwrap(), 1).await.unwrap(),
        [4]
    );
    for limit in [3, 9] {
        let seqs = take(setting.open(&file, true).unwrap(), limit).await;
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
        let mut submission = setting.open(&file, false).unwrap();
        submission.next().await.unwrap();
        let error = submission.next().await.unwrap_err();
        (error, submission.in_doubt().len())
    };
    assert!(matches!(stop(1).await, (Error::Refused(_), 0)));
    assert!(matches!(stop(0).await, (Error::Unreachable { .. }, 2)));
}

#[tokio::test]
async fn a_changed_file_is_noticed() {
    let (setting, file, changed) = (Setting::new().await, debits(3), debits(4));
    let refusal = |again| setting.open(&changed, again).err().unwrap().to_string();
    take(setting.open(&file, false).unwrap(), 1).await.unwrap();
    for again in [false, true] {
        assert!(refusal(again).contains("first 1 of 3 requests have run, and the next 2 may"));
    }
    take(setting.open(&file, false).unwrap(), 9).await.unwrap();
    assert!(refusal(false).contains("--again"));
    take(setting.open(&changed, true).unwrap(), 9)
        .await
        .unwrap();
    setting.assert_ran([1, 2, 3, 1, 2, 3, 4]);
}

#[tokio::test]
async fn expired_rows_are_signed_anew_only_when_allowed_and_only_once() {
    let (setting, file) = (Setting::new().await, debits(3));
    let renewing = || {
        let mut submission = setting.open(&file, false).unwrap();
        submission.allow_renewal();
        take(submission, 9)
    };
    setting
        .mock
        .plan([1, 2, 3, 4].map(|after| (after, Fault::Refuse(Refusal::Expired))));
    assert!(matches!(
        take(setting.open(&file, false).unwrap(), 9).await,
        Err(Error::Expired(_))
    ));
    assert!(matches!(renewing().await, Err(Error::Expired(_))));
    assert_eq!(renewing().await.unwrap(), [1, 2, 3]);
    assert_eq!(
        take(setting.open(&file, false).unwrap(), 9).await.unwrap(),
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
    take(setting.open(&file, false).unwrap(), 9).await.unwrap();
    let elsewhere = Submission::open(&other.client, &file, &setting.progress, false);
    assert!(
        elsewhere
            .err()
            .unwrap()
            .to_string()
            .contains("another service")
    );
}
