//! What every backend takes from a method's outcome: its two messages, and its records' stamps.

use sumac_primitives::{
    ExecutedRequest, Fr, Layout, MessageRole, MethodSchema, Response, Seq, power_of_two,
};

use crate::{
    builder::under,
    check::{Check, WireKind},
    gadgets::{Bit, Wire, pack, range_check},
    request::{Cell, Contents, Outcome, Setting},
};

fn message(role: MessageRole, widths: &[u32], leaves: &[Wire]) -> Vec<Wire> {
    let leaves = [&[Wire::constant(Fr::from(role as u8))], leaves].concat();
    pack(&MessageRole::packing(widths), &leaves)
}

/// The time of a request: the last of its public outputs, which start at the input `outputs`. It is
/// that input itself, so no row is needed, and no rejection hides it (clause B12).
pub(super) fn time(
    method: &MethodSchema,
    outputs: usize,
    request: Option<&ExecutedRequest>,
) -> Wire {
    if !method.timed {
        return Wire::ZERO;
    }
    let value = request.and_then(|request| request.outputs.last().copied());
    let index = outputs + method.output_widths().len() - 1;
    Wire::input(index, value.unwrap_or_default())
}

/// The packed arguments. Free.
pub(super) fn request_blocks(method: &MethodSchema, outcome: &Outcome) -> Vec<Wire> {
    message(MessageRole::Request, &method.arg_widths(), &outcome.args)
}

/// The packed status and result, which is zero after a rejection (clause B4). A row for each leaf.
pub(super) fn response_blocks(method: &MethodSchema, outcome: &Outcome) -> Vec<Wire> {
    let widths = [vec![Response::STATUS_BITS], method.result.widths()].concat();
    let verdict = &outcome.verdict;
    let result = outcome.result.iter();
    let result = result.map(|leaf| verdict.accepted.mask(*leaf));
    let leaves: Vec<Wire> = [verdict.status].into_iter().chain(result).collect();
    message(MessageRole::Response, &widths, &leaves)
}

/// The stamp of the record that `request` read at `cell`, if it read one there.
pub(super) fn stamp_read(
    setting: Setting,
    cell: &Cell,
    request: Option<&ExecutedRequest>,
) -> Option<Seq> {
    let key = setting.key(&cell.table, &cell.key_leaves);
    let mut accesses = request.filter(|_| cell.first.value())?.accesses.iter();
    Some(accesses.find(|access| access.key == key)?.old.as_ref()?.seq)
}

/// An old record's stamp, which is at most `latest` (clause S4). Assumes that `latest` is below
/// 2⁴⁰. 80 rows.
pub(super) fn old_seq(honest: Option<Seq>, latest: Wire) -> Wire {
    // With the difference alone, a "negative" seq could borrow from the value packed above it.
    let old_seq = under(Check::OldSeqRange, || {
        let old_seq = Wire::witness(WireKind::Secret, honest.map_or(Fr::default(), Fr::from));
        range_check(old_seq, Seq::BITS);
        old_seq
    });
    under(Check::OldSeqEarlier, || {
        range_check(latest - old_seq, Seq::BITS)
    });
    old_seq
}

/// The blocks of a value that a cell holds. Free.
pub(super) fn value_blocks(layout: &Layout, cell: &Cell, contents: &Contents) -> Vec<Wire> {
    let mut value = pack(&layout.packing(&cell.table.value_widths), &contents.leaves);
    value.resize(layout.value_blocks, Wire::ZERO);
    value
}

/// What a key adds to the head block of its records. Assumes that it fits the layout.
pub(super) fn key_in_head(layout: &Layout, key: Wire) -> Wire {
    match layout.inline {
        true => key * power_of_two(Layout::VALUE_SHIFT + layout.head_bits),
        false => Wire::ZERO,
    }
}

/// A record's head block (clause S1). It is another for each record only if `seq` and `value`, the
/// value's first block, are known to fit their room.
pub(super) fn head(key_in_head: Wire, present: Bit, value: Wire, seq: Wire) -> Wire {
    let flag = present.wire() * power_of_two(Seq::BITS);
    key_in_head + value * power_of_two(Layout::VALUE_SHIFT) + flag + seq
}
