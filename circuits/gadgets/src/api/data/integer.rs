//! What signed and unsigned variables have in common.

/// The width of a Rust integer. No other crate can name it, which seals `Signed` and `Unsigned`.
pub trait Width {
    const BITS: u32;
}

/// Makes `$name<T>` a variable, with the operators and comparisons that follow from its `add_or`,
/// `sub_or`, `mul_or`, `div_rem`, `shift_left`, `shift_right` and `ge`.
macro_rules! integer {
    ($name:ident, $bound:ident) => {
        impl<T: $bound> $name<T> {
            /// `self < other`.
            #[track_caller]
            pub fn lt(self, other: impl Into<Self>) -> Bool {
                !self.ge(other)
            }

            /// `self ≤ other`.
            #[track_caller]
            pub fn le(self, other: impl Into<Self>) -> Bool {
                other.into().ge(self)
            }

            /// `self > other`.
            #[track_caller]
            pub fn gt(self, other: impl Into<Self>) -> Bool {
                !self.le(other)
            }

            /// The larger of the two.
            #[track_caller]
            pub fn max(self, other: impl Into<Self>) -> Self {
                let other = other.into();
                self.ge(other).select(self, other)
            }
        }

        impl<T: $bound> Variable for $name<T> {
            type Data = T;

            fn write_leaves(&self, leaves: &mut Vec<BoundedWire>) {
                leaves.push(self.0);
            }

            fn read_leaves(leaves: &mut dyn Iterator<Item = BoundedWire>) -> Self {
                Self(next(leaves), PhantomData)
            }
        }

        impl<T: $bound> From<T> for $name<T> {
            fn from(value: T) -> Self {
                Self::constant(value)
            }
        }

        integer! { $name, $bound:
            Add add, AddAssign add_assign, Self: |a, b| a.add_or(b, Failure::Overflow);
            Sub sub, SubAssign sub_assign, Self: |a, b| a.sub_or(b, Failure::Overflow);
            Mul mul, MulAssign mul_assign, Self: |a, b| a.mul_or(b, Failure::Overflow);
            Div div, DivAssign div_assign, Self: |a, b| a.div_rem(b).0;
            Rem rem, RemAssign rem_assign, Self: |a, b| a.div_rem(b).1;
            Shl shl, ShlAssign shl_assign, Uint<u32>: |a, b| a.shift_left(b.into());
            Shr shr, ShrAssign shr_assign, Uint<u32>: |a, b| a.shift_right(b.into());
        }
    };
    ($name:ident, $bound:ident: $(
        $op:ident $method:ident, $assign:ident $assign_method:ident, $right:ty:
        |$a:ident, $b:ident| $body:expr;
    )*) => {$(
        impl<T: $bound, R: Into<$right>> ops::$op<R> for $name<T> {
            type Output = Self;

            #[track_caller]
            fn $method(self, $b: R) -> Self {
                let $a = self;
                $body
            }
        }

        impl<T: $bound, R: Into<$right>> ops::$assign<R> for $name<T> {
            #[track_caller]
            fn $assign_method(&mut self, other: R) {
                *self = ops::$op::$method(*self, other);
            }
        }
    )*};
}
