//! One run of a method. The same run executes a request, computes its witness and defines its
//! rows; a backend then binds its [`Outcome`] to the public inputs.

mod cells;
mod outcome;
mod source;
mod table;
pub(crate) mod verdict;

use std::cell::{self, OnceCell, RefCell};

use ark_relations::gr1cs::SynthesisError;
use sumac_primitives::{Address, Fr, Key, Layout, Member, MethodSchema, Output, Suite};

pub(crate) use cells::{Cell, Cells, Contents};
pub(crate) use outcome::Outcome;
pub use outcome::{Execution, Touch};
pub use source::{Direction, Store};
pub(crate) use source::{SharedStore, Source};
pub(crate) use table::TableInfo;

use crate::{
    api::{Failure, Reason},
    builder,
    check::{Check, WireKind},
    gadgets::{Bit, BoundedWire, Wire, enforce_form},
    mistake::Line,
};

/// What every method of a program runs with.
#[derive(Clone, Copy)]
pub(crate) struct Setting {
    pub(crate) suite: Suite,
    pub(crate) layout: Layout,
}

impl Setting {
    /// The store's key for these leaves, as they are in this run.
    pub(crate) fn key(&self, table: &TableInfo, leaves: &[Wire]) -> Key {
        let leaves: Vec<Fr> = leaves.iter().map(|leaf| leaf.value()).collect();
        self.layout.key(table.tag, &table.key_widths, &leaves)
    }
}

/// What a run starts from. `caller`, `time` and `params` must be known to fit their types.
pub(crate) struct Inputs<'a> {
    pub(crate) in_use: Bit,
    pub(crate) caller: Wire,
    /// It may be anything for a method that does not read it.
    pub(crate) time: Wire,
    pub(crate) params: &'a [BoundedWire],
    /// The arguments' values. Missing ones are zero.
    pub(crate) args: &'a [Fr],
    pub(crate) source: Source<'a>,
}

/// A lock that has not been given back.
struct Held {
    cell: usize,
    guard: Bit,
    line: Line,
}

/// One hint of a run.
pub(crate) struct Hint {
    pub(crate) line: Line,
    /// Each leaf, with its wire's position among the private wires.
    pub(crate) leaves: Vec<(usize, BoundedWire)>,
}

/// A method that is running.
pub(crate) struct Request<'a> {
    pub(crate) setting: Setting,
    pub(crate) source: Source<'a>,
    pub(crate) caller: BoundedWire,
    pub(crate) time: BoundedWire,
    /// Whether the method has read the time.
    pub(crate) is_timed: cell::Cell<bool>,
    pub(crate) cells: RefCell<Cells>,
    pub(crate) hints: RefCell<Vec<Hint>>,
    pub(crate) outputs: RefCell<Vec<(Output, Vec<Wire>)>>,
    /// Each address to notify, after the guard of the block that names it.
    pub(crate) notices: RefCell<Vec<(Bit, Wire)>>,
    /// Where the first lock was taken.
    first_lock: OnceCell<Line>,
    /// Every lock taken, in order; `None` once it is given back.
    locks: RefCell<Vec<Option<Held>>>,
}

/// Runs the method at `line` on the current builder. `body` gets its arguments, and gives its result.
pub(crate) fn run(
    line: Line,
    members: &[Member],
    setting: Setting,
    inputs: &Inputs<'_>,
    body: impl FnOnce(&Request<'_>, &[BoundedWire]) -> Result<Vec<Wire>, SynthesisError>,
) -> Outcome {
    builder::move_to(line);
    let values = inputs
        .args
        .iter()
        .copied()
        .chain(std::iter::repeat(Fr::default()));
    let widths = members.iter().flat_map(|arg| arg.ty.widths());
    let args: Vec<BoundedWire> = builder::under(Check::ArgumentRange, || {
        widths
            .zip(values)
            .map(|(bits, value)| BoundedWire::witness(WireKind::Given, value, bits))
            .collect()
    });
    let arg_wires = Vec::from_iter(args.iter().map(|arg| arg.wire()));
    let mut rest = &arg_wires[..];
    for Member { ty, .. } in members {
        enforce_form(ty, rest.split_off(..ty.widths().len()).unwrap_or_default());
    }
    let request = Request {
        setting,
        source: inputs.source,
        caller: BoundedWire::assume(inputs.caller, Address::BITS),
        time: BoundedWire::assume(inputs.time, MethodSchema::TIME_BITS),
        is_timed: false.into(),
        cells: RefCell::default(),
        hints: RefCell::default(),
        outputs: RefCell::default(),
        notices: RefCell::default(),
        first_lock: OnceCell::new(),
        locks: RefCell::default(),
    };
    let (result, verdict) = verdict::judge(inputs.in_use, || body(&request, &args));
    let result = result.unwrap_or_else(|error| {
        builder::report(format!(
            "an arkworks gadget failed at or after this line: {error}"
        ));
        Vec::new()
    });
    if let Some(held) = request.locks.borrow().iter().flatten().next() {
        builder::move_to(held.line);
        builder::report(
            "this record is locked and never unlocked: call `unlock` or `delete` on it",
        );
    }
    builder::move_to(line);
    Outcome {
        verdict,
        args: arg_wires,
        time: request.is_timed.get().then_some(inputs.time),
        result,
        outputs: request.outputs.into_inner(),
        hints: request.hints.into_inner(),
        cells: request.cells.into_inner().0,
        notices: request.notices.into_inner(),
        first_lock: request.first_lock.into_inner(),
    }
}

impl Request<'_> {
    /// The cell for a key.
    pub(crate) fn open(&self, table: &TableInfo, key: Vec<Wire>) -> usize {
        let mut cells = self.cells.borrow_mut();
        let clash = cells.0.iter().find_map(|cell| cell.table.clash(table));
        if let Some(mistake) = clash.or_else(|| table.check().err()) {
            builder::fail(mistake);
        }
        cells.open(table, key, |key| {
            let value = self.source.get(self.setting.key(table, key))?;
            Some(
                self.setting
                    .layout
                    .packing(&table.value_widths)
                    .unpack(value.blocks()),
            )
        })
    }

    /// Takes a lock on a cell, which rejects the request if its key is locked already.
    pub(crate) fn lock(&self, cell: usize, line: Line) -> usize {
        if verdict::is_checking_hint() {
            builder::report("a hint's check may read records, but not lock or write them");
        }
        self.first_lock.get_or_init(|| line);
        let mut locks = self.locks.borrow_mut();
        for held in locks.iter().flatten() {
            let conflict = self.cells.borrow().same_key(cell, held.cell) & held.guard;
            verdict::require(!conflict, Failure::LockConflict.name());
        }
        locks.push(Some(Held {
            cell,
            guard: verdict::guard(),
            line,
        }));
        locks.len() - 1
    }

    /// Gives a lock back, and writes its record.
    pub(crate) fn unlock(&self, lock: usize, contents: &Contents) {
        let held = self.locks.borrow_mut()[lock]
            .take()
            .expect("unlocking consumes the lock");
        self.cells
            .borrow_mut()
            .write(held.cell, contents, held.guard & verdict::guard());
    }
}
