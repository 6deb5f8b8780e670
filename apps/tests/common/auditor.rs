//! An auditor, and those who trust it, through the `sumac-verify` binary.

use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use super::{Server, Service, json};

/// The `sumac-verify` binary, with no variables.
pub(crate) fn verifier() -> Command {
    // `cargo test --workspace` builds it beside the other binary.
    let mut command =
        Command::new(Path::new(env!("CARGO_BIN_EXE_sumac")).with_file_name("sumac-verify"));
    command.env_clear();
    command
}

/// Its commands run in the service's scratch folder.
pub(crate) struct Auditor {
    /// The public key that checkers trust.
    pub(crate) key: String,
    name: String,
    folder: PathBuf,
    service: String,
}

impl Auditor {
    pub(crate) fn of(service: &Service, name: &str) -> Self {
        let mut auditor = Self {
            key: String::new(),
            name: name.to_owned(),
            folder: service.path(""),
            service: service.id.to_string(),
        };
        let made = json(&mut auditor.command(&["keygen", name]), 0);
        auditor.key = made["key"].as_str().unwrap().to_owned();
        auditor
    }

    /// `sumac-verify WORDS…`, with the service pinned.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = verifier();
        command.env("SUMAC_SERVICE", &self.service);
        command.current_dir(&self.folder).args(words);
        command
    }

    fn attestation(&self) -> String {
        format!("{}.attestation", self.name)
    }

    pub(crate) fn attesting(&self, server: &Server) -> Command {
        let (key, out) = (&self.name, &self.attestation());
        self.command(&["attest", &server.url, "--key", key, "--out", out])
    }

    #[track_caller]
    pub(crate) fn attest(&self, server: &Server) -> Value {
        json(&mut self.attesting(server), 0)
    }

    /// Checks a disclosure under this auditor's latest attestation.
    pub(crate) fn checking(&self, server: &Server, disclosure: &str) -> Command {
        let mut command = self.command(&["disclosure", disclosure, "--server", &server.url]);
        command.args(["--attestation", &self.attestation(), "--auditor", &self.key]);
        command
    }

    #[track_caller]
    pub(crate) fn check(&self, server: &Server, disclosure: &str, code: i32) -> Value {
        json(&mut self.checking(server, disclosure), code)
    }
}
