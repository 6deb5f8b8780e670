//! A program that makes or deletes many records with few requests.

use sumac_circuits::prelude::*;
use sumac_operator::Service;
use sumac_primitives::Fr;
use sumac_proto::v1::SubmitRequest;

use crate::local::{FAR, Local, Variant, result};

/// The records of a row.
pub(super) const COLUMNS: usize = 8;
/// The keys that [`fill`] names.
pub(super) const NAMED: usize = 2 * COLUMNS;

pub(super) const CELLS: Table<(u16, u8), u8> = Table::sparse(1);

/// Writes `value` all over two rows, which may be the same. 0 deletes them.
#[method]
pub(super) fn fill(cx: &Cx, one: Var<u16>, other: Var<u16>, value: Var<u8>) {
    for row in [one, other] {
        for column in 0..COLUMNS as u8 {
            cx.put(CELLS, (row, Var::<u8>::from(column)), value);
        }
    }
}

/// The first value of a row.
#[method]
pub(super) fn peek(cx: &Cx, row: Var<u16>) -> Var<u8> {
    cx.get(CELLS, (row, Var::<u8>::from(0u8)))
}

/// Names no key.
#[method]
fn ping(_cx: &Cx) {}

/// A new service, whose prover is held back.
pub(super) fn grid() -> Local {
    let program = Program::new("grid")
        .method::<fill>()
        .method::<peek>()
        .method::<ping>();
    Local::new("grid", &program, Variant::spartan())
}

impl Local {
    pub(super) fn fill(&self, [one, other]: [u16; 2], value: u8) -> SubmitRequest {
        self.sign(1, "fill", &[one.into(), other.into(), value.into()], FAR)
    }

    /// Fills an even number of `rows`.
    pub(super) async fn fill_all(&self, service: &Service, rows: std::ops::Range<u16>, value: u8) {
        for row in rows.step_by(2) {
            let reply = service.submit(self.fill([row, row + 1], value)).await;
            assert_eq!(reply.unwrap().status, 0);
        }
    }

    pub(super) async fn peek(&self, service: &Service, row: u16) -> Fr {
        let request = self.sign(1, "peek", &[row.into()], FAR);
        result(&service.submit(request).await.unwrap())
    }
}
