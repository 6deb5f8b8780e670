//! A trace in a file or on a server, as one stream of bytes.

use std::convert::Infallible;
use std::fmt;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::str::FromStr;
use std::time::Duration;

use anyhow::Context;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use sumac_client::{Endpoint, Error, TraceStream};
use sumac_trace::{Hash, ServiceId, TraceError, Verifier};
use tokio::runtime::Runtime;

use crate::files;

const MAX_TIMEOUT_SECONDS: u64 = 24 * 60 * 60;

/// Where a trace is.
#[derive(Clone, Debug)]
pub(crate) enum Source {
    File(PathBuf),
    Server(String),
}

impl Source {
    /// A URL, `HOST:PORT` unless a file has that name, or a file in `folder`.
    pub(crate) fn within(folder: &Path, text: &str) -> Self {
        let path = folder.join(text);
        let has_port = text
            .rsplit_once(':')
            .is_some_and(|(_, port)| port.parse::<u16>().is_ok());
        if text.contains("://") || (has_port && !path.exists()) {
            Self::Server(text.to_owned())
        } else {
            Self::File(path)
        }
    }

    /// The error for a trace that could not be read to a verdict.
    pub(crate) fn unreadable(&self, error: TraceError) -> anyhow::Error {
        anyhow::Error::new(error).context(self.to_string())
    }
}

impl FromStr for Source {
    type Err = Infallible;

    fn from_str(text: &str) -> Result<Self, Infallible> {
        Ok(Self::within(Path::new(""), text))
    }
}

impl fmt::Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(path) => path.display().fmt(f),
            Self::Server(url) => url.fmt(f),
        }
    }
}

/// What the auditor trusts.
#[derive(clap::Args)]
pub(crate) struct Pin {
    /// The service id, from a source that you trust
    #[arg(long, env = "SUMAC_SERVICE", value_name = "ID")]
    pub(crate) service: ServiceId,

    /// Go past an upgrade to the release with this hash; may be repeated
    #[arg(long, value_name = "HASH")]
    accept_upgrade: Vec<Hash>,
}

impl Pin {
    pub(crate) fn verifier(&self, input: Input) -> Verifier<Input> {
        let verifier = Verifier::new(input, self.service);
        self.accept_upgrade
            .iter()
            .copied()
            .fold(verifier, Verifier::accept_upgrade)
    }
}

/// How to reach a server.
#[derive(clap::Args)]
pub(crate) struct Access {
    /// Trust the certificate authorities in this PEM file, in place of the system's
    #[arg(long, env = "SUMAC_CA", value_name = "FILE", help_heading = "Servers")]
    ca: Option<PathBuf>,

    /// How long to wait for a server that is silent or busy
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 30,
        help_heading = "Servers"
    )]
    #[arg(value_parser = clap::value_parser!(u64).range(1..=MAX_TIMEOUT_SECONDS))]
    timeout: u64,
}

impl Access {
    /// The trace at `source` from the byte `offset` on. Nothing is opened until it is read.
    pub(crate) fn open(&self, source: &Source, offset: u64) -> anyhow::Result<Input> {
        let origin = match source {
            Source::File(path) => Origin::File(path.clone(), None),
            Source::Server(url) => Origin::Server(Box::new(self.download(url)?)),
        };
        Ok(Input {
            origin,
            offset,
            peeked: Cursor::default(),
            bar: progress_bar(),
        })
    }

    pub(crate) fn endpoint(&self, url: &str) -> anyhow::Result<Endpoint> {
        self.endpoint_trusting(url, None)
    }

    /// The same with other certificate authorities, if there are any.
    pub(crate) fn endpoint_trusting(
        &self,
        url: &str,
        ca: Option<&Path>,
    ) -> anyhow::Result<Endpoint> {
        let endpoint = Endpoint::new(url).timeout(Duration::from_secs(self.timeout));
        Ok(match ca.or(self.ca.as_deref()) {
            Some(path) => endpoint.ca_pem(files::read(path)?),
            None => endpoint,
        })
    }

    /// Gives up on a server that is silent or busy for too long.
    pub(crate) async fn in_time<T>(&self, call: impl Future<Output = T>) -> io::Result<T> {
        self.in_turns(1, call).await
    }

    /// The same for a call that may go to several servers, one after the other.
    pub(crate) async fn in_turns<T>(
        &self,
        servers: usize,
        call: impl Future<Output = T>,
    ) -> io::Result<T> {
        in_time(Duration::from_secs(self.timeout * servers as u64), call).await
    }

    fn download(&self, url: &str) -> anyhow::Result<Download> {
        let (endpoint, timeout) = (self.endpoint(url)?, Duration::from_secs(self.timeout));
        // Its own thread keeps the connection alive, and downloads, while this one verifies.
        let mut runtime = tokio::runtime::Builder::new_multi_thread();
        let runtime = runtime
            .worker_threads(1)
            .enable_all()
            .build()
            .context("cannot start a thread")?;
        Ok(Download {
            endpoint,
            timeout,
            stream: None,
            chunk: Cursor::default(),
            runtime,
        })
    }
}

async fn in_time<T>(timeout: Duration, call: impl Future<Output = T>) -> io::Result<T> {
    tokio::time::timeout(timeout, call).await.map_err(|_| {
        io::Error::other(format!(
            "timed out: the server was silent or busy for {} s; try later, or raise --timeout",
            timeout.as_secs()
        ))
    })
}

/// It shows only on a terminal.
fn progress_bar() -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:32} {bytes} of {total_bytes}, {eta} left");
    let style = style.unwrap_or_else(|_| ProgressStyle::default_bar());
    ProgressBar::no_length()
        .with_style(style)
        .with_finish(ProgressFinish::AndClear)
}

/// The bytes of a trace. After an end, the next read looks for more.
pub(crate) struct Input {
    origin: Origin,
    offset: u64,
    /// What was taken from the origin, and is yet to be read.
    peeked: Cursor<Vec<u8>>,
    bar: ProgressBar,
}

enum Origin {
    File(PathBuf, Option<File>),
    Server(Box<Download>),
}

struct Download {
    endpoint: Endpoint,
    timeout: Duration,
    stream: Option<TraceStream>,
    chunk: Cursor<Vec<u8>>,
    runtime: Runtime,
}

impl Input {
    /// The progress bar, to clear before printing while the input is still open.
    pub(crate) fn bar(&self) -> ProgressBar {
        self.bar.clone()
    }

    /// The first `count` bytes, unless there are fewer. They are still to be read, and a server is
    /// asked anew for the rest, so that this has all that is there by then.
    pub(crate) fn peek(&mut self, count: usize) -> io::Result<Option<&[u8]>> {
        let mut start = Vec::new();
        self.take(count as u64).read_to_end(&mut start)?;
        if let Origin::Server(download) = &mut self.origin {
            (download.stream, download.chunk) = (None, Cursor::default());
        }
        self.peeked = Cursor::new(start);
        Ok(self.peeked.get_ref().get(..count))
    }
}

impl Read for Input {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if let count @ 1.. = self.peeked.read(buffer)? {
            return Ok(count);
        }
        let count = match &mut self.origin {
            Origin::Server(download) => download.read(buffer, self.offset, &self.bar)?,
            Origin::File(path, open) => {
                let reopen = || open_file(path, self.offset, &self.bar);
                let mut file = open.take().map_or_else(reopen, Ok)?;
                let count = file.read(buffer)?;
                *open = (count > 0).then_some(file);
                count
            }
        };
        self.offset += count as u64;
        if count > 0 && !self.bar.is_finished() {
            self.bar.set_position(self.offset);
        }
        Ok(count)
    }
}

fn open_file(path: &Path, offset: u64, bar: &ProgressBar) -> io::Result<File> {
    let mut file = File::open(path)?;
    let length = file.metadata()?.len();
    bar.set_length(length);
    if offset > length {
        return Err(io::Error::other("the file has shrunk"));
    }
    // A pipe cannot seek, not even to its start.
    if offset > 0 {
        file.seek(SeekFrom::Start(offset))?;
    }
    Ok(file)
}

impl Download {
    fn read(&mut self, buffer: &mut [u8], offset: u64, bar: &ProgressBar) -> io::Result<usize> {
        /// Each chunk restarts the timeout, so empty ones must not go on for ever.
        const MAX_EMPTY_CHUNKS: usize = 8;
        let mut chunks = 0..=MAX_EMPTY_CHUNKS;
        while self.chunk.position() == self.chunk.get_ref().len() as u64 {
            chunks
                .next()
                .ok_or_else(|| io::Error::other("the server sends only empty chunks"))?;
            let Some((stream, chunk)) = self.next_chunk(offset)? else {
                return Ok(0);
            };
            bar.set_length(stream.length());
            (self.stream, self.chunk) = (Some(stream), Cursor::new(chunk));
        }
        self.chunk.read(buffer)
    }

    /// A stream that breaks is opened again where it broke: a full server closes readers' connections.
    fn next_chunk(&mut self, offset: u64) -> io::Result<Option<(TraceStream, Vec<u8>)>> {
        self.runtime.block_on(async {
            if let Some(mut stream) = self.stream.take() {
                match stream.next().await {
                    Ok(chunk) => return Ok(chunk.map(|chunk| (stream, chunk))),
                    Err(Error::Unreachable { .. }) => {}
                    Err(error) => return Err(io::Error::other(error)),
                }
            }
            let opened = in_time(self.timeout, self.endpoint.trace(offset, false)).await?;
            let mut stream = opened.map_err(io::Error::other)?;
            let chunk = stream.next().await.map_err(io::Error::other)?;
            Ok(chunk.map(|chunk| (stream, chunk)))
        })
    }
}
