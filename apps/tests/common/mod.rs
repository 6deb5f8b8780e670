//! What the end-to-end tests share: small keys that are made once, and the real `sumac` binary.
//!
//! ```ignore
//! let service = Service::init("ledger", Suite::Mimc, &[]);
//! let server = service.serve(&[]);
//! server.call("ann", &["create", "asset=USD"]);
//! assert_eq!(service.audit(), 1);
//! assert_eq!(service.verify().audited, 1);
//! ```

#![allow(dead_code, reason = "each test binary uses a part of this")]

mod auditor;

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpStream};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Mutex;
use std::time::{Duration, Instant};
use std::{env, thread};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use sumac_circuits::Program;
pub(crate) use sumac_circuits::{Backend, Suite};
use sumac_proving::Keys;
use sumac_trace::{ServiceId, Verdict, Verifier};
use tempfile::TempDir;

#[allow(unused_imports, reason = "each test binary uses a part of this")]
pub(crate) use self::auditor::{Auditor, verifier};

/// Circuits of at most 2¹³ constraints, unless one request needs more.
pub(crate) const MAX_LOG_SIZE: u32 = 13;
/// For tests that run under each.
pub(crate) const BACKENDS: [Backend; 2] = [Backend::Groth16, Backend::Spartan];
/// Only a test that has hung takes this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(180);

/// Makes a test for each backend of a function that takes one.
#[allow(unused_macros, reason = "each test binary uses a part of this")]
macro_rules! under_each_backend {
    (async $name:ident) => {
        under_each_backend!(#[tokio::test(flavor = "multi_thread", worker_threads = 2)] $name async .await);
    };
    ($name:ident) => {
        under_each_backend!(#[test] $name);
    };
    (#[$test:meta] $name:ident $($async:ident . $await:tt)?) => {
        mod $name {
            #[$test]
            $($async)? fn groth16() {
                super::$name(crate::common::Backend::Groth16)$(.$await)?;
            }

            #[$test]
            $($async)? fn spartan() {
                super::$name(crate::common::Backend::Spartan)$(.$await)?;
            }
        }
    };
}

/// The `sumac` binary, deaf to the variables of whoever runs the tests.
pub(crate) fn sumac() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_sumac"));
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("SUMAC_"))
    {
        command.env_remove(name);
    }
    command.stdin(Stdio::null());
    command
}

/// Runs a command with `--json`, which must exit with `code`, and returns what it printed.
#[track_caller]
pub(crate) fn json(command: &mut Command, code: i32) -> Value {
    let output = command.arg("--json").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(code), "{command:?}: {errors}");
    serde_json::from_slice(&output.stdout).unwrap()
}

/// Runs a command with `--json`, which must succeed, and returns each line that it printed.
#[track_caller]
pub(crate) fn lines(command: &mut Command) -> Vec<Value> {
    let output = command.arg("--json").output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{command:?}: {errors}");
    let lines = output.stdout.lines().map(Result::unwrap);
    lines
        .map(|line| serde_json::from_str(&line).unwrap())
        .collect()
}

/// Runs a command that must fail with status 2, and returns its standard error.
#[track_caller]
pub(crate) fn failure(command: &mut Command) -> String {
    let output = command.output().unwrap();
    let errors = String::from_utf8_lossy(&output.stderr).into_owned();
    assert_eq!(output.status.code(), Some(2), "{command:?}: {errors}");
    errors
}

/// Polls until `check` gives a value.
#[track_caller]
pub(crate) fn wait_for<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        thread::sleep(Duration::from_millis(50));
    }
}

/// The folder of small keys for one of the binary's programs.
pub(crate) fn keys(program: &str, suite: Suite) -> PathBuf {
    keys_with(program, suite, Backend::Groth16)
}

/// As [`keys`], under a chosen backend.
pub(crate) fn keys_with(program: &str, suite: Suite, backend: Backend) -> PathBuf {
    let programs = sumac_apps::programs();
    let found = programs.iter().find(|found| found.name() == program);
    keys_of_with(
        program,
        found.expect("the binary has this program"),
        suite,
        backend,
    )
}

/// The folder of small keys for any program, under a `label` that no other program uses. They are
/// made on first use, and again when the program has changed.
pub(crate) fn keys_of(label: &str, program: &Program, suite: Suite) -> PathBuf {
    keys_of_with(label, program, suite, Backend::Groth16)
}

/// As [`keys_of`], under a chosen backend.
pub(crate) fn keys_of_with(
    label: &str,
    program: &Program,
    suite: Suite,
    backend: Backend,
) -> PathBuf {
    let cache = Path::new(env!("CARGO_TARGET_TMPDIR")).join("keys");
    fs::create_dir_all(&cache).unwrap();
    let folder = cache.join(match backend {
        Backend::Groth16 => format!("{label}-{suite}"),
        _ => format!("{label}-{suite}-{backend}"),
    });
    let lock = File::create(folder.with_extension("lock")).unwrap();
    lock.lock().unwrap();
    // Once for each folder: opening waits for rayon's threads, which another test may keep busy.
    static CHECKED: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());
    if CHECKED.lock().unwrap().contains(&folder) {
        return folder;
    }
    if Keys::open(&folder, program).is_err() {
        _ = fs::remove_dir_all(&folder);
        let made = match backend {
            Backend::Spartan => Keys::setup_spartan(&folder, program, suite),
            _ => Keys::setup(&folder, program, suite, MAX_LOG_SIZE, |_| {}),
        };
        made.unwrap();
    }
    CHECKED.lock().unwrap().push(folder.clone());
    folder
}

/// Every file under `folder`, in order.
pub(crate) fn files_under(folder: &Path) -> Vec<PathBuf> {
    let mut paths = Vec::from_iter(fs::read_dir(folder).unwrap().map(|e| e.unwrap().path()));
    paths.sort();
    let files = paths.into_iter().flat_map(|path| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    });
    files.collect()
}

pub(crate) fn copy_private(from: &Path, to: &Path) {
    let mode = if from.is_dir() {
        fs::create_dir(to).unwrap();
        for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
            copy_private(&entry.path(), &to.join(entry.file_name()));
        }
        0o700
    } else {
        match fs::copy(from, to) {
            // A service that runs has removed it since the folder was listed.
            Err(error) if error.kind() == std::io::ErrorKind::NotFound => return,
            copied => _ = copied.unwrap(),
        }
        0o600
    };
    fs::set_permissions(to, fs::Permissions::from_mode(mode)).unwrap();
}

/// A service's folder and a wallet, in a scratch folder that goes away with this.
pub(crate) struct Service {
    scratch: TempDir,
    pub(crate) dir: PathBuf,
    pub(crate) wallet: PathBuf,
    pub(crate) id: ServiceId,
}

impl Service {
    /// `arguments` go to `sumac init`. An address among them may be a name in the wallet.
    pub(crate) fn init(program: &str, suite: Suite, arguments: &[&str]) -> Self {
        Self::init_from(&keys(program, suite), arguments)
    }

    /// As [`Self::init`], under a chosen backend.
    pub(crate) fn init_with(
        program: &str,
        suite: Suite,
        backend: Backend,
        arguments: &[&str],
    ) -> Self {
        Self::init_from(&keys_with(program, suite, backend), arguments)
    }

    pub(crate) fn init_from(keys: &Path, arguments: &[&str]) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let (dir, wallet) = (
            scratch.path().join("service"),
            scratch.path().join("wallet"),
        );
        json(sumac().args(["wallet", "new"]).arg(&wallet), 0);
        let mut init = sumac();
        init.arg("init").arg(&dir).arg("--keys").arg(keys);
        let made = json(init.arg("--wallet").arg(&wallet).args(arguments), 0);
        let id = made["service"].as_str().unwrap().parse().unwrap();
        Self {
            scratch,
            dir,
            wallet,
            id,
        }
    }

    /// A copy of the `service` and the `wallet` in a folder. Git keeps no modes, so they are set.
    pub(crate) fn copy_of(folder: &Path, id: ServiceId) -> Self {
        let scratch = tempfile::tempdir().unwrap();
        let [dir, wallet] = ["service", "wallet"].map(|name| {
            copy_private(&folder.join(name), &scratch.path().join(name));
            scratch.path().join(name)
        });
        Self {
            scratch,
            dir,
            wallet,
            id,
        }
    }

    /// A path in the scratch folder, beside the service's.
    pub(crate) fn path(&self, name: &str) -> PathBuf {
        self.scratch.path().join(name)
    }

    /// The address of a name in the wallet.
    pub(crate) fn address(&self, name: &str) -> String {
        let wallet = sumac_client::Wallet::open(&self.wallet).unwrap();
        wallet.address(name).unwrap().to_string()
    }

    pub(crate) fn trace(&self) -> PathBuf {
        self.dir.join("trace")
    }

    /// `sumac WORDS… DIR`, to add flags to.
    pub(crate) fn command(&self, words: &[&str]) -> Command {
        let mut command = sumac();
        command.args(words).arg(&self.dir);
        command
    }

    /// Starts a server on a free port of loopback. Unless `flags` say otherwise it builds no
    /// tables, which a few small proofs would not repay.
    pub(crate) fn serve(&self, flags: &[&str]) -> Server {
        self.serve_on(([127, 0, 0, 1], 0).into(), flags)
    }

    /// Starts a server on `address`, such as that of one that has stopped.
    pub(crate) fn serve_on(&self, address: SocketAddr, flags: &[&str]) -> Server {
        let log = self.path("server.log");
        let mut serve = self.command(&["serve"]);
        serve
            .args(["--json", "--listen", &address.to_string()])
            .args(flags);
        if !flags.contains(&"--table-memory") {
            serve.args(["--table-memory", "0"]);
        }
        let errors = File::options()
            .create(true)
            .append(true)
            .open(&log)
            .unwrap();
        let mut child = serve.stdout(Stdio::piped()).stderr(errors).spawn().unwrap();
        let mut line = String::new();
        BufReader::new(child.stdout.as_mut().unwrap())
            .read_line(&mut line)
            .unwrap();
        let started: Value = serde_json::from_str(&line).unwrap_or_else(|_| {
            panic!(
                "the server did not start: {}",
                fs::read_to_string(&log).unwrap()
            )
        });
        let address = |name: &str| started[name].as_str().map(|text| text.parse().unwrap());
        Server {
            url: started["url"].as_str().unwrap().to_owned(),
            address: address("listen").unwrap(),
            metrics: address("metrics"),
            wallet: self.wallet.clone(),
            service: self.id,
            child,
            log,
        }
    }

    /// What `sumac status --json` prints.
    pub(crate) fn status(&self) -> Value {
        json(&mut self.command(&["status"]), 0)
    }

    /// Runs `sumac audit`, and returns the last audited `seq`.
    #[track_caller]
    pub(crate) fn audit(&self) -> u64 {
        json(&mut self.command(&["audit"]), 0)["audited"]
            .as_u64()
            .unwrap()
    }

    /// Verifies the trace as it stands. It must be valid.
    #[track_caller]
    pub(crate) fn verify(&self) -> Verdict {
        Verifier::new(File::open(self.trace()).unwrap(), self.id)
            .run()
            .unwrap()
    }
}

/// A running `sumac serve`. Dropping it is a `kill -9`.
pub(crate) struct Server {
    pub(crate) url: String,
    pub(crate) address: SocketAddr,
    /// Where it serves metrics, if it was given `--metrics`.
    pub(crate) metrics: Option<SocketAddr>,
    wallet: PathBuf,
    service: ServiceId,
    child: Child,
    log: PathBuf,
}

impl Server {
    /// `sumac`, with the variables that name this server, its service and the wallet.
    pub(crate) fn client(&self) -> Command {
        let mut command = sumac();
        command
            .env("SUMAC_SERVER", &self.url)
            .env("SUMAC_WALLET", &self.wallet);
        command.env("SUMAC_SERVICE", self.service.to_string());
        command
    }

    /// `sumac call WORDS… --as CALLER`, which the program must accept.
    #[track_caller]
    pub(crate) fn call(&self, caller: &str, words: &[&str]) -> Value {
        json(
            self.client().arg("call").args(words).args(["--as", caller]),
            0,
        )
    }

    /// As [`Self::call`], but the program must reject it. Returns the reason.
    #[track_caller]
    pub(crate) fn rejection(&self, caller: &str, words: &[&str]) -> String {
        let reply = json(
            self.client().arg("call").args(words).args(["--as", caller]),
            1,
        );
        reply["rejected"].as_str().unwrap().to_owned()
    }

    pub(crate) fn pid(&self) -> u32 {
        self.child.id()
    }

    /// All that the service's servers have logged.
    pub(crate) fn log(&self) -> String {
        fs::read_to_string(&self.log).unwrap()
    }

    pub(crate) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Its metrics, if it was given `--metrics`.
    pub(crate) fn scrape(&self) -> String {
        let mut scrape = TcpStream::connect(self.metrics.unwrap()).unwrap();
        scrape.write_all(b"GET /metrics HTTP/1.1\r\n\r\n").unwrap();
        io::read_to_string(scrape).unwrap()
    }

    /// `kill -9`. Returns the address that is now free.
    pub(crate) fn kill(self) -> SocketAddr {
        self.address
    }

    /// SIGTERM, after which the server must exit with 0. Returns the address that is now free.
    #[track_caller]
    pub(crate) fn stop(mut self) -> SocketAddr {
        self.signal(Signal::TERM);
        assert_eq!(self.exit().code(), Some(0));
        self.address
    }

    /// Waits until the server exits.
    pub(crate) fn exit(&mut self) -> ExitStatus {
        wait_for("the server to exit", || self.child.try_wait().unwrap())
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
        if thread::panicking() {
            eprintln!(
                "the server's log:\n{}",
                fs::read_to_string(&self.log).unwrap_or_default()
            );
        }
    }
}
