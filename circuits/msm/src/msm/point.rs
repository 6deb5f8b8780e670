//! Affine points, added many at a time so that they share one inversion.

use ark_ec::AffineRepr;
use ark_ec::short_weierstrass::Affine;
use ark_ff::Zero;

use crate::arith::{Arithmetic, Base, Coordinate};

/// An affine point, on whole cache lines. A point with `x = 0` would have order 3, which neither
/// curve has, so `x = 0` marks the identity. That is the default.
#[derive(Clone, Copy, Default)]
#[repr(C, align(64))]
pub(crate) struct Point<F> {
    x: F,
    y: F,
}

impl<F: Coordinate> Point<F> {
    pub(crate) fn from_ark(point: &Affine<F::Curve>) -> Self {
        let (x, y) = point.xy().unwrap_or_default();
        Self {
            x: F::from_ark(x),
            y: F::from_ark(y),
        }
    }

    pub(crate) fn to_ark(self) -> Affine<F::Curve> {
        if self.is_identity() {
            return Affine::identity();
        }
        Affine::new_unchecked(self.x.to_ark(), self.y.to_ark())
    }

    #[inline]
    pub(super) fn is_identity(&self) -> bool {
        self.x.low_limb() == 0 && self.x.to_ark().is_zero()
    }

    #[inline(always)]
    pub(super) fn negate_if(&self, negate: bool, arith: impl Arithmetic) -> Self {
        Self {
            x: self.x,
            y: self.y.negate_if(negate, arith),
        }
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, arith: impl Arithmetic) {
        arith.prefetch(&self.x);
        if size_of::<Self>() > align_of::<Self>() {
            arith.prefetch(&self.y);
        }
    }
}

/// An addition that waits for the inverse of its slope's denominator.
#[derive(Clone, Copy)]
struct Pending<F> {
    /// The slope's numerator, and later the slope.
    slope: F,
    denominator: Base,
    /// The product of the denominators up to this one.
    product: Base,
    x1: F,
    y1: F,
    /// The second point's x, and later the sum's.
    x2: F,
    slot: usize,
}

/// Additions that share an inversion by Montgomery's trick: six multiplications each in G1, where
/// a mixed projective addition takes ten.
pub(super) struct Batch<F> {
    pending: Vec<Pending<F>>,
}

impl<F: Coordinate> Batch<F> {
    /// Enough additions to make the inversion's share small, and few enough to stay in cache.
    pub(super) const FULL: usize = (384 << 10) / size_of::<Pending<F>>();

    pub(super) fn new() -> Self {
        Self {
            pending: Vec::with_capacity(2 * Self::FULL),
        }
    }

    pub(super) fn len(&self) -> usize {
        self.pending.len()
    }

    /// Queues `p + q` for a slot, or returns it if it needs no inversion.
    #[inline(always)]
    #[must_use]
    pub(super) fn add(
        &mut self,
        p: &Point<F>,
        q: &Point<F>,
        slot: usize,
        arith: impl Arithmetic,
    ) -> Option<Point<F>> {
        let slope = q.y.sub(&p.y, arith).over(&q.x.sub(&p.x, arith), arith);
        if slope.1.may_be_zero() || p.x.low_limb() == 0 || q.x.low_limb() == 0 {
            return self.add_carefully(*p, *q, slot, arith);
        }
        self.push(slope, p, &q.x, slot, arith);
        None
    }

    #[cold]
    #[inline(never)]
    fn add_carefully(
        &mut self,
        p: Point<F>,
        q: Point<F>,
        slot: usize,
        arith: impl Arithmetic,
    ) -> Option<Point<F>> {
        if p.is_identity() {
            return Some(q);
        }
        if q.is_identity() {
            return Some(p);
        }
        let (rise, run) = (q.y.sub(&p.y, arith), q.x.sub(&p.x, arith));
        match (rise.to_ark().is_zero(), run.to_ark().is_zero()) {
            (_, false) => self.push(rise.over(&run, arith), &p, &q.x, slot, arith),
            (true, true) => self.double(&p, slot, arith),
            (false, true) => return Some(Point::default()),
        }
        None
    }

    /// Queues `2p` for a slot. `p` is not the identity; both curves have odd order, so `y ≠ 0`.
    #[inline(always)]
    pub(super) fn double(&mut self, p: &Point<F>, slot: usize, arith: impl Arithmetic) {
        let square = p.x.square(arith);
        let rise = square.add(&square, arith).add(&square, arith);
        self.push(
            rise.over(&p.y.add(&p.y, arith), arith),
            p,
            &p.x,
            slot,
            arith,
        );
    }

    #[inline(always)]
    fn push(
        &mut self,
        (slope, denominator): (F, Base),
        p: &Point<F>,
        x2: &F,
        slot: usize,
        arith: impl Arithmetic,
    ) {
        self.pending.push(Pending {
            slope,
            denominator,
            product: denominator,
            x1: p.x,
            y1: p.y,
            x2: *x2,
            slot,
        });
        if let [.., before, last] = &mut self.pending[..] {
            last.product = last.denominator.mul(&before.product, arith);
        }
    }

    /// Completes what is queued, into the slots of `out`.
    ///
    /// The steps are separate loops so that neighbouring multiplications are independent, and the
    /// CPU can overlap them.
    pub(super) fn finish(&mut self, out: &mut [Point<F>], arith: impl Arithmetic) {
        let pending = &mut self.pending[..];
        let Some(last) = pending.last() else { return };
        let mut inverse = last.product.invert();
        for at in (1..pending.len()).rev() {
            let reciprocal = inverse.mul(&pending[at - 1].product, arith);
            let sum = &mut pending[at];
            inverse = inverse.mul(&sum.denominator, arith);
            sum.slope = sum.slope.scale(&reciprocal, arith);
        }
        pending[0].slope = pending[0].slope.scale(&inverse, arith);
        for sum in &mut self.pending {
            sum.x2 = sum
                .slope
                .square(arith)
                .sub(&sum.x1, arith)
                .sub(&sum.x2, arith);
        }
        for sum in &self.pending {
            let run = sum.x1.sub(&sum.x2, arith);
            let y = sum.slope.mul(&run, arith).sub(&sum.y1, arith);
            out[sum.slot] = Point { x: sum.x2, y };
        }
        self.pending.clear();
    }

    pub(super) fn wipe(&mut self) {
        super::wipe(&mut self.pending);
    }
}
