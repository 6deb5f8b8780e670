//! A named list of methods.

use std::panic::Location;

use super::{Definition, Method, Script};
use crate::mistake::Line;

/// A state machine: its methods, and through them its tables and parameters.
///
/// ```
/// use sumac_circuits::prelude::*;
///
/// const VISITS: Table<Address, u32> = Table::new(1);
///
/// /// Counts the caller's visit.
/// #[method]
/// fn visit(cx: &Cx) -> Var<u32> {
///     cx.update(VISITS, cx.caller(), |visits| visits + 1);
///     cx.get(VISITS, cx.caller())
/// }
///
/// let mut sim = Sim::new(Program::new("guestbook").method::<visit>(), ());
/// assert_eq!(sim.call("ann", visit()), Ok(1));
/// assert_eq!(sim.call("ann", visit()), Ok(2));
/// sim.audit();
/// ```
#[derive(Clone)]
#[must_use]
pub struct Program {
    name: &'static str,
    pub(crate) line: Line,
    pub(crate) methods: Vec<Definition>,
    /// The bits of a key and the blocks of a value that the layout must have room for.
    pub(crate) room: Option<(u32, usize)>,
    script: Option<Script>,
}

impl Program {
    /// A program with no methods yet. Its name is ASCII letters, digits, `_` and `-`.
    #[track_caller]
    pub fn new(name: &'static str) -> Self {
        Self {
            name,
            line: Location::caller(),
            methods: Vec::new(),
            room: None,
            script: None,
        }
    }

    /// Adds a `#[method]`. Methods are numbered in this order, so an upgrade adds its own last.
    pub fn method<M: Method>(mut self) -> Self {
        self.methods.push(M::definition());
        self
    }

    /// Leaves room for tables that an upgrade may add: any whose key has up to `key_bits` bits, at
    /// most 208, and whose value has up to `value_blocks` blocks, at most 6.
    ///
    /// A service keeps its layout for life, so reserve in the first release, and keep the call in
    /// every later one. Each access and each audited record pays for the room, used or not.
    pub fn reserve(self, key_bits: u32, value_blocks: usize) -> Self {
        Self {
            room: Some((key_bits, value_blocks)),
            ..self
        }
    }

    /// Gives the program a story for `sumac demo` to tell.
    pub fn demo(self, script: Script) -> Self {
        Self {
            script: Some(script),
            ..self
        }
    }

    /// The program's name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// The story that [`Self::demo`] gave it.
    #[doc(hidden)]
    pub fn demo_script(&self) -> Option<Script> {
        self.script
    }
}
