//! What a program's author uses.

mod boolean;
mod commit;
mod cx;
mod data;
mod hint;
mod method;
mod program;
mod reason;
mod scalar;
mod story;
mod table;
mod uint;

pub use boolean::Bool;
pub use commit::commit;
pub use cx::Cx;
pub use data::{Data, Var, Variable};
pub(crate) use data::{from_leaves, leaves_of};
pub use hint::View;
pub use method::{Call, Definition, Entry, Method};
pub use program::Program;
pub use reason::{Failure, Reason, Rejection};
pub use scalar::Scalar;
pub use story::{Answer, Host, Script, Story, StoryError};
pub(crate) use table::TableInfo;
pub use table::{Lock, Table};
pub use uint::{Uint, Unsigned};
