//! Checks, backups and restores.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use sumac_client::registry::Action;
use sumac_kvstore::Disk;
use sumac_registry_server::{Folder, Registry, back_up, check, restore};

use crate::site::{Site, entry, manual, quick};

fn files(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    paths
        .flat_map(|path| {
            if path.is_dir() {
                files(&path)
            } else {
                vec![path]
            }
        })
        .collect()
}

async fn refusal(root: &Path) -> String {
    Registry::start(root, quick())
        .await
        .err()
        .unwrap()
        .to_string()
}

#[tokio::test]
async fn a_backup_of_a_running_registry_keeps_its_open_promises_and_is_never_served() {
    let site = Site::new();
    let running = site.start(manual()).await;
    running.set(&entry("a"), 1).await;
    let update = running.next(&entry("a"), Action::Value(vec![2]), 1).await;
    let promise = running.client.put(&update).await.unwrap();
    let (backup, new) = (site.path("backup"), site.path("new"));
    let status = back_up(&site.folder, &backup).unwrap();
    assert_eq!(
        (
            status.commit,
            status.updates,
            status.waiting,
            status.is_backup
        ),
        (1, 2, 1, true)
    );
    assert!(refusal(&site.root).await.contains("in use"));
    assert!(refusal(&backup).await.contains("never served"));
    assert!(
        back_up(&site.folder, &backup)
            .unwrap_err()
            .to_string()
            .contains("not empty")
    );
    running.server.shutdown().await.unwrap();

    restore(&Folder::open(&Disk::real(), &backup).unwrap(), &new).unwrap();
    let mode = new
        .join("signing.key")
        .metadata()
        .unwrap()
        .permissions()
        .mode();
    assert_eq!(mode & 0o777, 0o600);
    let running = site.start_from(&new, quick()).await;
    running.client.confirm(&update, &promise).await.unwrap();
    assert_eq!(running.values(&entry("a")).await, [[1], [2]]);
}

#[tokio::test]
async fn a_changed_byte_in_any_file_is_found_and_nothing_else_is_served() {
    let site = Site::new();
    let running = site.start(quick()).await;
    running.set(&entry("a"), 1).await;
    running.set(&entry("a"), 2).await;
    let backup = site.path("backup");
    back_up(&site.folder, &backup).unwrap();
    let folder = Folder::open(&Disk::real(), &backup).unwrap();
    let mut damaged = 0;
    for path in files(&backup) {
        let whole = fs::read(&path).unwrap();
        // The policy starts with a comment.
        for at in [20, 40, 60]
            .into_iter()
            .filter_map(|back| whole.len().checked_sub(back))
        {
            let mut bytes = whole.clone();
            bytes[at] ^= 4;
            fs::write(&path, bytes).unwrap();
            let found = check(&folder);
            let named = format!("{:?}", (&found.vital, &found.spare));
            assert!(named.contains(path.to_str().unwrap()), "{path:?}: {named}");
            assert!(found.vital.is_empty() || restore(&folder, &site.path("new")).is_err());
            damaged += 1;
        }
        fs::write(&path, whole).unwrap();
    }
    assert!(damaged >= 20 && check(&folder).vital.is_empty());
}

#[tokio::test]
async fn another_registrys_journal_key_or_policy_is_refused() {
    let (site, other) = (Site::new(), Site::new());
    let running = other.start(quick()).await;
    running.set(&entry("a"), 1).await;
    running.server.shutdown().await.unwrap();
    for name in ["store", "signing.key", "policy"] {
        let (own, theirs, aside) = (
            site.root.join(name),
            other.root.join(name),
            site.path("aside"),
        );
        fs::rename(&own, &aside).unwrap();
        fs::rename(&theirs, &own).unwrap();
        assert_eq!(check(&site.folder).vital.len(), 1, "{name}");
        assert!(refusal(&site.root).await.contains(name), "{name}");
        fs::rename(&own, &theirs).unwrap();
        fs::rename(&aside, &own).unwrap();
    }
}
