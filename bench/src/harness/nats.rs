//! A NATS server on loopback.

use std::fs;
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use anyhow::{Context, Result};

use super::{Bench, wait_for};

/// Dropping it ends the server.
pub(crate) struct NatsServer {
    process: Child,
    folder: PathBuf,
}

impl NatsServer {
    pub(crate) const PROGRAM: &str = "nats-server";

    /// Starts a server with JetStream, on a port of its choice.
    pub(crate) fn start(bench: &Bench) -> Result<Self> {
        let folder = bench.scratch("nats");
        fs::create_dir(&folder)?;
        let mut command = Command::new(Self::PROGRAM);
        command.args(["-js", "-a", "127.0.0.1", "-p", "-1"]);
        command
            .arg("-sd")
            .arg(&folder)
            .arg("--ports_file_dir")
            .arg(&folder);
        let process = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn();
        Ok(Self {
            process: process.context("cannot run nats-server")?,
            folder,
        })
    }

    /// Waits until it listens, and gives its address.
    pub(crate) fn url(&self) -> Result<String> {
        let ports = self
            .folder
            .join(format!("{}_{}.ports", Self::PROGRAM, self.process.id()));
        let read = || {
            let ports: serde_json::Value = serde_json::from_slice(&fs::read(&ports).ok()?).ok()?;
            Some(ports["nats"][0].as_str()?.to_owned())
        };
        wait_for("nats-server to listen", || Ok(read()))
    }
}

impl Drop for NatsServer {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
