//! What a program's author uses.

mod commit;
mod cx;
mod data;
mod hint;
mod long_key;
mod method;
mod program;
mod reason;
mod story;
mod table;

pub use commit::commit;
pub use cx::Cx;
pub use data::{
    Array, Bool, ByteString, Bytes, Data, Int, Optional, ParseError, Rounding, Scalar, Signed,
    Text, Uint, Unsigned, Var, Variable,
};
pub(crate) use data::{from_leaves, leaves_of, usable};
pub use hint::View;
pub use long_key::LongKey;
pub use method::{Call, Definition, Entry, Method};
pub use program::Program;
pub use reason::{Failure, Reason, Rejection};
pub use story::{Answer, Host, Script, Story, StoryError};
pub use table::{Lock, Table};
