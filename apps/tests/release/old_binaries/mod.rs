//! The first release's binaries beside today's. `.ci/install/first-release.sh` builds them.

mod folders;
mod refusals;
mod together;

use rustix::process::{Pid, Signal, kill_process};

use crate::scratch::Process;

/// SIGTERM, after which a server must exit with 0.
fn stop(mut server: Process) {
    kill_process(Pid::from_child(&server.0), Signal::TERM).unwrap();
    assert!(server.0.wait().unwrap().success());
}
