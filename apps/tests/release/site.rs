//! A scratch folder with copies of samples, in which command lines run.

use std::collections::BTreeMap;
use std::env;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::{Value, json};

use crate::common::{copy_private, files_under, json, lines, sumac, verifier, wait_for};
use crate::scratch::{Process, Scratch};

/// The service of `0.1.0`, and its proving keys.
pub(crate) const FIRST_SERVICE: &str =
    "7141173c51cdeff544cfdab251294a81381a8db92931f5cebf9cb4ad26169f71";
pub(crate) const FIRST_KEYS: &str = "0.1.0/service/keys/c2079ee53fa2af3f";
/// An address of the wallet.
pub(crate) const ANN: &str = "sumac19knd3rhyd4a0nypw6elh07yy2kju7mjtrz80tg";
/// For a service: a free port, audits only on demand, and no tables.
const SERVING: &str = "--listen 127.0.0.1:0 --audit-interval 0 --table-memory 0";

pub(crate) fn pinned(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/release")
        .join(name)
}

/// The values of some fields, as a list.
pub(crate) fn fields<const N: usize>(object: &Value, names: [&str; N]) -> Value {
    names.iter().map(|name| object[name].clone()).collect()
}

/// One field of each object, as a list.
pub(crate) fn column(objects: &[Value], name: &str) -> Value {
    objects.iter().map(|object| object[name].clone()).collect()
}

pub(crate) struct Site {
    scratch: Scratch,
    variables: BTreeMap<&'static str, String>,
}

impl Site {
    /// It has the wallet, and all that these pinned folders hold.
    pub(crate) fn with(folders: &[&str]) -> Self {
        let site = Self {
            scratch: Scratch::new(),
            variables: [("SUMAC_WALLET", "wallet".into())].into(),
        };
        site.copy("0.1.0/wallet", "wallet");
        for folder in folders {
            for entry in fs::read_dir(pinned(folder)).unwrap().map(Result::unwrap) {
                copy_private(&entry.path(), &site.path(entry.file_name()));
            }
        }
        site
    }

    pub(crate) fn copy(&self, sample: &str, to: &str) {
        copy_private(&pinned(sample), &self.path(to));
    }

    /// Gives a copy of the first service its proving keys, which are pinned only once.
    pub(crate) fn add_first_keys(&self, folder: &str) {
        let keys = pinned(FIRST_KEYS);
        let copy = self.path(folder).join("keys/c2079ee53fa2af3f");
        for file in files_under(&keys) {
            if file.extension().is_some_and(|it| it == "key") {
                copy_private(&file, &copy.join(file.file_name().unwrap()));
            }
        }
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.scratch.path(name)
    }

    pub(crate) fn read(&self, name: &str) -> Vec<u8> {
        fs::read(self.path(name)).unwrap()
    }

    /// Rewrites a text file, in which `old` must occur.
    #[track_caller]
    pub(crate) fn replace(&self, name: &str, old: &str, new: &str) {
        let text = fs::read_to_string(self.path(name)).unwrap();
        assert!(text.contains(old), "{name} lacks {old}");
        fs::write(self.path(name), text.replace(old, new)).unwrap();
    }

    /// Sets a variable for all later commands.
    pub(crate) fn set(&mut self, name: &'static str, value: &str) {
        self.variables.insert(name, value.into());
    }

    /// The first word is `sumac`, `sumac-verify` or a program on the `PATH`. A word such as
    /// `$SUMAC_SERVER` stands for that variable.
    pub(crate) fn command(&self, line: &str) -> Command {
        let mut words = line.split_whitespace();
        let mut command = match words.next().unwrap() {
            "sumac" => sumac(),
            "sumac-verify" => verifier(),
            other => {
                let mut command = Command::new(other);
                command.env_clear().env("PATH", env::var("PATH").unwrap());
                command
            }
        };
        command.current_dir(self.path("")).envs(&self.variables);
        command.args(words.map(|word| match word.strip_prefix('$') {
            Some(name) => &self.variables[name],
            None => word,
        }));
        command
    }

    /// Runs a line with `--json`, which must exit with `code`.
    #[track_caller]
    pub(crate) fn json(&self, line: &str, code: i32) -> Value {
        json(&mut self.command(line), code)
    }

    /// The same, for a line that must succeed.
    #[track_caller]
    pub(crate) fn run(&self, line: &str) -> Value {
        self.json(line, 0)
    }

    #[track_caller]
    pub(crate) fn lines(&self, line: &str) -> Vec<Value> {
        lines(&mut self.command(line))
    }

    /// Runs a line that must exit with `code`, and print `words` on either output.
    #[track_caller]
    pub(crate) fn says(&self, line: &str, code: i32, words: &str) {
        let (output, mut command) = (File::create(self.path("said")).unwrap(), self.command(line));
        command.stdout(output.try_clone().unwrap()).stderr(output);
        // A server that should have refused would never end.
        let mut process = Process(command.spawn().unwrap());
        let status = wait_for(line, || process.0.try_wait().unwrap());
        let said = String::from_utf8(self.read("said")).unwrap();
        assert_eq!(status.code(), Some(code), "{line}: {said}");
        assert!(said.contains(words), "{line}: {said}");
    }

    /// Has today's binary read every file of a folder.
    #[track_caller]
    pub(crate) fn require_whole(&self, folder: &str) {
        let found = self.run(&format!("sumac check {folder}"));
        assert_eq!(found["damaged"], json!([]));
    }

    /// Starts a server, and returns its URL too.
    pub(crate) fn start(&self, line: &str) -> (Process, String) {
        let (process, started) = self.scratch.start(&mut self.command(line));
        (process, started["url"].as_str().unwrap().into())
    }

    /// Starts a service, which later commands then call.
    pub(crate) fn serve(&mut self, line: &str) -> Process {
        let (process, url) = self.start(&format!("{line} {SERVING}"));
        self.set("SUMAC_SERVER", &url);
        process
    }

    /// Runs a line that makes a service, which later commands then pin.
    pub(crate) fn init(&mut self, line: &str) {
        let made = self.run(line);
        self.set("SUMAC_SERVICE", made["service"].as_str().unwrap());
    }
}
