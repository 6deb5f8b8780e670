//! The verifying half of Sumac's registry, which holds small signed values and proves that each
//! entry has one history. It opens no file and no connection: `sumac-client` talks to a server.
//!
//! Start with [`Policy`], which is all that a reader trusts. A [`Descriptor`] names an entry, an
//! [`Update`] changes several at once, and a [`Promise`] says in which commit. A [`Reader`] follows
//! one entry through every commit. A registry that breaks a [`Rule`] gives a [`Breach`], often with
//! [`Evidence`]. `docs/registry-protocol.md` draws the layouts.
//!
//! Items that this documentation hides are for Sumac's own crates, and may change in any release.

mod breach;
mod entries;
mod entry;
mod evidence;
mod log;
mod note;
mod opening;
mod page;
mod path;
mod policy;
mod promise;
mod reader;
mod replay;
mod rule;
mod service;
mod spot;
#[cfg(test)]
mod tests;
mod trie;
mod update;

pub use breach::Breach;
pub use entries::Unfit;
pub use entry::{Descriptor, Group, Groups};
pub use evidence::{Conviction, Evidence};
pub use policy::Policy;
pub use promise::Promise;
pub use reader::Reader;
pub use rule::Rule;
#[doc(inline)]
pub use sumac_trace::internal::{EntryId, Invalid, UpdateId};
pub use sumac_trace::{PublicKey, RegistryId, SigningKey};
pub use update::{Action, Change, Update};

/// What the server, the client and the command lines need. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::entries::Entries;
    pub use crate::log::{Log, record};
    pub use crate::note::{Checkpoint, Cosignature, MAX_NOTE_BYTES, Note, NoteKey};
    pub use crate::opening::open_checkpoint;
    pub use crate::page::{Ask, Landed, MAX_PAGE_ITEMS, Page, Start, Step};
    pub use crate::path::{Diff, Leaf, Path, side};
    pub use crate::policy::{MAX_POLICY_BYTES, REPLAYING, Witness};
    pub use crate::replay::Replay;
    pub use crate::service::{appointment, service_entry};
    pub use crate::spot::Spot;
    pub use crate::trie::{Link, Place, Record, Sink, Trie};
    pub use crate::update::{MAX_CHANGES, MAX_UPDATE_BYTES};
}
