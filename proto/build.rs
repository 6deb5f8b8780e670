//! Generates the gRPC code and the descriptor set from every `.proto` file under `sumac/`. The
//! compiler is a Rust library, so that building needs no `protoc`.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use prost::Message;

const SOURCES: &str = "sumac";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={SOURCES}");
    let mut files = proto_files(Path::new(SOURCES))?;
    files.sort();
    let descriptors = protox::compile(&files, ["."])?;

    // `compile_fds` does not write the descriptor set, which reflection serves.
    let out = PathBuf::from(env::var("OUT_DIR")?);
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;

    tonic_prost_build::configure()
        .include_file("packages.rs")
        // These hold openings, which must stay out of logs.
        .skip_debug([".sumac.v1.SubmitRequest", ".sumac.v1.SubmitReply"])
        .skip_debug([".sumac.v1.ReadRequest", ".sumac.v1.ReadReply"])
        .skip_debug([
            ".sumac.vault.v1.AccessRequest",
            ".sumac.vault.v1.AccessReply",
        ])
        .skip_debug(["Job", "Batch", "Request", "Access", "Mapper", "Record"].map(in_jobs))
        .skip_debug(["Spartan", "Requests"].map(in_jobs))
        // rustdoc would take this comment's indented table for Rust code.
        .disable_comments([".sumac.v1.Sumac", "sumac.v1.Sumac"])
        .compile_fds(descriptors)?;
    Ok(())
}

fn in_jobs(message: &str) -> String {
    format!(".sumac.jobs.v1.{message}")
}

fn proto_files(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            files.extend(proto_files(&path)?);
        } else if path
            .extension()
            .is_some_and(|extension| extension == "proto")
        {
            files.push(path);
        }
    }
    Ok(files)
}
