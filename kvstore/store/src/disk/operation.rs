//! What is done to a disk, as errors name it and a simulation sees it.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

/// A kind of disk operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[cfg_attr(not(feature = "simulation"), allow(unreachable_pub))]
pub enum Operation {
    /// Opening, reading or listing.
    Read,
    /// Making a file or a folder.
    Create,
    /// Writing to a file.
    Write,
    /// Cutting a file short.
    Truncate,
    /// Syncing a file.
    Sync,
    /// Renaming a file. Its path is the new name.
    Rename,
    /// Removing a file.
    Remove,
    /// Syncing a folder.
    SyncDir,
    /// Writing a record to sled.
    IndexWrite,
}

impl Operation {
    pub(super) fn verb(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Create => "create",
            Self::Write | Self::IndexWrite => "write",
            Self::Truncate => "truncate",
            Self::Sync | Self::SyncDir => "sync",
            Self::Rename => "rename a file to",
            Self::Remove => "remove",
        }
    }
}

/// What an operation does that matters to a power cut.
#[derive(Clone, Copy)]
#[cfg_attr(not(feature = "simulation"), allow(dead_code))]
pub(super) enum Effect<'a> {
    None,
    Write(&'a Arc<File>, u64, &'a [u8]),
    Truncate(&'a Arc<File>, u64),
    Sync(&'a Arc<File>),
    Names(&'a [&'a Path]),
    SyncNames,
}
