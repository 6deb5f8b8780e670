//! What a program's author uses.

mod commit;
mod cx;
mod data;
mod hint;
mod method;
mod program;
mod reason;
mod story;
mod table;

pub use commit::commit;
pub use cx::Cx;
pub use data::{Bool, Data, Scalar, Uint, Unsigned, Var, Variable};
pub(crate) use data::{from_leaves, leaves_of};
pub use hint::View;
pub use method::{Call, Definition, Entry, Method};
pub use program::Program;
pub use reason::{Failure, Reason, Rejection};
pub use story::{Answer, Host, Script, Story, StoryError};
pub use table::{Lock, Table};
