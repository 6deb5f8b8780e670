//! The registry through both binaries: by itself, under services, and with other people's programs.

mod commands;
mod peers;
mod services;

use std::fs;
use std::ops::Deref;
use std::process::Command;

use serde_json::Value;

use crate::common::{json, verifier};
use crate::scratch::{Process, Scratch};

/// A registry's folder and a wallet, in a scratch folder where all its commands run.
struct Site {
    scratch: Scratch,
    /// What `sumac registry init` printed.
    made: Value,
    /// Where it listens, or did last.
    url: String,
}

impl Deref for Site {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.scratch
    }
}

impl Site {
    fn new(flags: &[&str]) -> Self {
        let mut site = Self {
            scratch: Scratch::new(),
            made: Value::Null,
            url: "http://127.0.0.1:0".into(),
        };
        site.made = json(site.sumac(&["registry", "init", "registry"]).args(flags), 0);
        site
    }

    fn serve(&mut self) -> Process {
        self.serve_from("registry", &[])
    }

    fn serve_from(&mut self, dir: &str, flags: &[&str]) -> Process {
        let listen = self.url.trim_start_matches("http://");
        let mut serve = self.sumac(&["registry", "serve", dir, "--listen", listen]);
        let (process, started) = self.start(serve.args(["--commit-interval", "0"]).args(flags));
        self.url = started["url"].as_str().unwrap().into();
        process
    }

    fn flags(&self) -> [String; 4] {
        let policy = self.path("registry/policy").display().to_string();
        [
            "--registry".into(),
            self.url.clone(),
            "--policy".into(),
            policy,
        ]
    }

    /// Has the policy demand this one witness.
    fn demand(&self, key: &str, url: &str) {
        let log = self.made["key"].as_str().unwrap();
        let policy = format!("log {log}\nwitness only {key} {url}\nquorum only\n");
        fs::write(self.path("registry/policy"), policy).unwrap();
    }

    fn putting(&self, words: &[&str]) -> Command {
        let mut put = self.sumac(&["registry", "put", "--wallet", "wallet", "--as", "ann"]);
        put.args(words).args(self.flags());
        put
    }

    /// Returns the entry's id.
    #[track_caller]
    fn put(&self, words: &[&str]) -> String {
        json(&mut self.putting(words), 0)["entry"]
            .as_str()
            .unwrap()
            .into()
    }

    /// `sumac-verify registry WORDS…`, with this registry's flags.
    #[track_caller]
    fn read(&self, words: &[&str], code: i32) -> Value {
        let mut command = verifier();
        command.current_dir(self.path("")).arg("registry");
        json(command.args(words).args(self.flags()), code)
    }

    /// Makes a second registry with the same key, in the folder `name`.
    fn copy(&self, name: &str) {
        let backup = format!("{name}.backup");
        json(&mut self.sumac(&["backup", "registry", &backup]), 0);
        json(
            &mut self.sumac(&["restore", &backup, name, "--risk-breaking-promises"]),
            0,
        );
    }
}
