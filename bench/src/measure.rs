//! Clocks, cores, memory and disks. Times are in seconds.

use std::ffi::OsStr;
use std::num::NonZero;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::process::Command;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result};
use rustix::thread::{CpuSet, sched_getaffinity, sched_setaffinity};
use rustix::time::{ClockId, clock_gettime};

/// What some work took.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Spent {
    pub(crate) wall: f64,
    pub(crate) cpu: f64,
}

impl Spent {
    /// The start of a search for the best round.
    pub(crate) const NEVER: Self = Self {
        wall: f64::INFINITY,
        cpu: f64::INFINITY,
    };

    /// Keeps the best of each time. Whatever else runs on a machine only ever adds to them.
    pub(crate) fn keep_best(&mut self, round: Self) {
        self.wall = self.wall.min(round.wall);
        self.cpu = self.cpu.min(round.cpu);
    }

    pub(crate) fn per(self, count: usize) -> Self {
        Self {
            wall: self.wall / count as f64,
            cpu: self.cpu / count as f64,
        }
    }
}

/// The user and system time of all threads of this process.
pub(crate) fn process_cpu() -> f64 {
    clock(ClockId::ProcessCPUTime)
}

/// The system time alone, as the kernel samples it.
pub(crate) fn system_cpu() -> Result<f64> {
    const TICKS_A_SECOND: f64 = 100.0;
    /// Where `stime` is among the fields that follow the program's name.
    const FIELD: usize = 12;
    let stat = fs::read_to_string("/proc/self/stat")?;
    let ticks = (stat.rsplit_once(") ")).and_then(|(_, fields)| fields.split(' ').nth(FIELD));
    Ok(ticks
        .context("/proc/self/stat is cut short")?
        .parse::<f64>()?
        / TICKS_A_SECOND)
}

/// What a clock shows.
pub(crate) fn clock(id: ClockId) -> f64 {
    let time = clock_gettime(id);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// Times work in this process.
pub(crate) fn timed<T>(work: impl FnOnce() -> T) -> (T, Spent) {
    let (wall, cpu) = (Instant::now(), process_cpu());
    let value = work();
    (
        value,
        Spent {
            wall: wall.elapsed().as_secs_f64(),
            cpu: process_cpu() - cpu,
        },
    )
}

/// The CPU time of this process's threads that have a name.
pub(crate) fn thread_cpu(name: &str) -> Result<f64> {
    let mut nanos = 0;
    for task in fs::read_dir("/proc/self/task")? {
        let task = task?.path();
        // A thread may end meanwhile.
        if fs::read_to_string(task.join("comm")).is_ok_and(|comm| comm.trim() == name) {
            let stats = fs::read_to_string(task.join("schedstat"))?;
            nanos += stats.split(' ').next().unwrap_or_default().parse::<u64>()?;
        }
    }
    Ok(nanos as f64 / 1e9)
}

/// The value of the first `name: value` line of a file in `/proc`.
pub(crate) fn proc_field(path: &str, name: &str) -> Result<String> {
    let text = fs::read_to_string(path)
        .with_context(|| format!("cannot read {path}; the benchmarks need Linux"))?;
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let (_, value) = fields
        .find(|(key, _)| key.trim() == name)
        .with_context(|| format!("{path} has no {name}"))?;
    Ok(value.trim().to_owned())
}

/// The most megabytes that this process has held since the last call.
pub(crate) fn take_peak_memory() -> Result<f64> {
    const RESET_PEAK: &str = "5";
    let peak = megabytes("VmHWM")?;
    fs::write("/proc/self/clear_refs", RESET_PEAK)?;
    Ok(peak)
}

/// The megabytes that this process holds.
pub(crate) fn memory() -> Result<f64> {
    megabytes("VmRSS")
}

fn megabytes(field: &str) -> Result<f64> {
    let kibibytes: f64 = proc_field("/proc/self/status", field)?
        .trim_end_matches(" kB")
        .parse()?;
    Ok(kibibytes * 1024.0 / 1e6)
}

/// The bytes that a file takes, or all files under a folder.
pub(crate) fn on_disk(path: &Path) -> Result<u64> {
    const BLOCK_BYTES: u64 = 512;
    match path.is_dir() {
        true => fs::read_dir(path)?.map(|it| on_disk(&it?.path())).sum(),
        false => Ok(fs::metadata(path)?.blocks() * BLOCK_BYTES),
    }
}

/// How many cores this process may use.
pub(crate) fn cores() -> usize {
    thread::available_parallelism().map_or(1, NonZero::get)
}

/// 1, 2, 4 and so on, and then all cores.
pub(crate) fn core_counts() -> Vec<usize> {
    let powers = (0..).map(|power| 1 << power);
    powers
        .take_while(|&count| count < cores())
        .chain([cores()])
        .collect()
}

/// A command that runs on only `count` of this process's cores.
pub(crate) fn pinned(count: usize, program: impl AsRef<OsStr>) -> Result<Command> {
    let mut allowed = Vec::new();
    for range in proc_field("/proc/self/status", "Cpus_allowed_list")?.split(',') {
        let (first, last) = range.split_once('-').unwrap_or((range, range));
        allowed.extend((first.parse::<usize>()?..=last.parse()?).map(|core| core.to_string()));
    }
    allowed.truncate(count);
    let mut command = Command::new("taskset");
    command.arg("-c").arg(allowed.join(",")).arg(program);
    Ok(command)
}

/// A pool of `threads` for work in this process.
pub(crate) fn pool(threads: usize) -> Result<rayon::ThreadPool> {
    Ok(rayon::ThreadPoolBuilder::new()
        .num_threads(threads)
        .build()?)
}

/// A pool that runs on only `count` cores, and so does any thread that its work starts. arkworks starts
/// some for each MSM, while the pool's own go on with other tasks.
pub(crate) fn pinned_pool(count: usize) -> Result<rayon::ThreadPool> {
    let (allowed, mut chosen) = (sched_getaffinity(None)?, CpuSet::new());
    let cores = (0..CpuSet::MAX_CPU).filter(|core| allowed.is_set(*core));
    cores.take(count).for_each(|core| chosen.set(core));
    let pool = pool(count)?;
    for pinned in pool.broadcast(|_| sched_setaffinity(None, &chosen)) {
        pinned.context("cannot keep a thread to its cores")?;
    }
    Ok(pool)
}
