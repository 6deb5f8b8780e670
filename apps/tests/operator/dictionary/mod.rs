//! The dictionary through both binaries, with a process for each server and validator.

mod commands;
mod files;
mod published;
mod setup;

use std::process::Command;

use serde_json::Value;

use crate::common::{json, verifier};
use crate::scratch::{Process, Scratch};

/// A ledger's dictionary, in the folder `sequencer` of a scratch folder.
struct Site {
    scratch: Scratch,
    id: String,
    /// Where its sequencer listens, or did last.
    url: String,
}

impl Site {
    fn new(flags: &[&str]) -> Self {
        Self::within(Scratch::new(), flags)
    }

    fn within(scratch: Scratch, flags: &[&str]) -> Self {
        let mut init = scratch.sumac(&["dictionary", "init", "sequencer", "ledger"]);
        let id = json(init.args(flags), 0)["dictionary"].clone();
        Self {
            id: id.as_str().unwrap().into(),
            url: "http://127.0.0.1:0".into(),
            scratch,
        }
    }

    /// Gives a command the variables that name the dictionary, its sequencer and the wallet.
    fn named(&self, mut command: Command, words: &[&str]) -> Command {
        command.current_dir(self.scratch.path(""));
        command.env("SUMAC_DICTIONARY", &self.id);
        command.env("SUMAC_SERVER", &self.url);
        command.env("SUMAC_WALLET", "wallet");
        command.arg("dictionary").args(words);
        command
    }

    /// `sumac dictionary WORDS…`
    fn sumac(&self, words: &[&str]) -> Command {
        self.named(self.scratch.sumac(&[]), words)
    }

    /// `sumac-verify dictionary get WORDS…`
    fn getting(&self, words: &[&str]) -> Command {
        let mut command = self.named(verifier(), &["get"]);
        command.args(words);
        command
    }

    #[track_caller]
    fn call(&self, caller: &str, words: &[&str], code: i32) -> Value {
        json(self.sumac(&["call", "--as", caller]).args(words), code)
    }

    fn serving(&self, dir: &str, flags: &[&str]) -> Command {
        let listen = self.url.trim_start_matches("http://");
        let mut serve = self.sumac(&["serve", dir, "--listen", listen, "--block-interval", "0"]);
        serve.args(flags);
        serve
    }

    /// Starts the sequencer, at the address that it had before.
    fn serve(&mut self, flags: &[&str]) -> Process {
        self.serve_from("sequencer", flags).0
    }

    fn serve_from(&mut self, dir: &str, flags: &[&str]) -> (Process, Value) {
        let (process, started) = self.scratch.start(&mut self.serving(dir, flags));
        self.url = started["url"].as_str().unwrap().into();
        (process, started)
    }

    /// Starts an archive, and returns its URL too.
    fn archive(&self, dir: &str, flags: &[&str]) -> (Process, String) {
        let mut archive = self.sumac(&["archive", dir, "--listen", "127.0.0.1:0"]);
        let (process, started) = self.scratch.start(archive.args(flags));
        (process, started["url"].as_str().unwrap().into())
    }
}
