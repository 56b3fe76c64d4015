//! Shorthand for the backends.

#![allow(unused_macros, reason = "some targets have no vector backend")]

/// `[body; count]` with a constant index: `core::array::from_fn` without a closure, which would not
/// inherit the entry point's target features.
macro_rules! each {
    ($i:ident in 1 => $body:expr) => { each!(@ $i in [0] => $body) };
    ($i:ident in 2 => $body:expr) => { each!(@ $i in [0, 1] => $body) };
    ($i:ident in 4 => $body:expr) => { each!(@ $i in [0, 1, 2, 3] => $body) };
    ($i:ident in 8 => $body:expr) => { each!(@ $i in [0, 1, 2, 3, 4, 5, 6, 7] => $body) };
    ($i:ident in 16 => $body:expr) => { each!(@ $i in [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15] => $body) };
    (@ $i:ident in [$($index:literal),*] => $body:expr) => { [$({ let $i: usize = $index; $body }),*] };
}

/// Defines a vector type as an array of registers, with operators that act on each register.
macro_rules! vector {
    ($name:ident([$register:ty; $count:tt]) { $($trait:ident::$method:ident => $intrinsic:ident),* $(,)? }) => {
        #[derive(Clone, Copy)]
        pub struct $name([$register; $count]);

        $(impl core::ops::$trait for $name {
            type Output = Self;

            #[inline(always)]
            #[allow(unused_unsafe, reason = "WebAssembly's intrinsics are safe")]
            fn $method(self, other: Self) -> Self {
                // SAFETY: a vector can only be made from a token, which proves the instruction set.
                Self(unsafe { each!(i in $count => $intrinsic(self.0[i], other.0[i])) })
            }
        })*
    };
}

/// Defines methods of a token or a vector, whose bodies call intrinsics. A body that also uses a pointer or a
/// transmutation has a comment of its own on why that is sound.
macro_rules! operations {
    ($(fn $name:ident $(<const $n:ident: usize>)? ($self:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)]
        #[allow(unused_unsafe, reason = "a few operations only move data")]
        fn $name $(<const $n: usize>)? ($self $(, $argument: $type)*) -> $result {
            // SAFETY: `self` is a token or was made from one, which proves the instruction set.
            unsafe { $body }
        })*
    };
}

/// Defines a float vector from what each operation does to one register.
macro_rules! floats {
    ($name:ident([$register:ty; $count:tt]) of $scalar:ty {
        $add:ident, $sub:ident, $mul:ident, $div:ident,
        |$a:ident, $b:ident, $then:ident, $otherwise:ident|
        min: $min:expr, max: $max:expr, floor: $floor:expr, if_less: $if_less:expr $(,)?
    }) => {
        vector!($name([$register; $count]) { Add::add => $add, Sub::sub => $sub, Mul::mul => $mul, Div::div => $div });

        impl super::Floats<$scalar> for $name {
            operations! {
                fn min(self, other: Self) -> Self {
                    Self(each!(i in $count => { let ($a, $b) = (self.0[i], other.0[i]); $min }))
                }

                fn max(self, other: Self) -> Self {
                    Self(each!(i in $count => { let ($a, $b) = (self.0[i], other.0[i]); $max }))
                }

                fn floor(self) -> Self {
                    Self(each!(i in $count => { let $a = self.0[i]; $floor }))
                }

                fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                    Self(each!(i in $count => {
                        let ($a, $b) = (self.0[i], other.0[i]);
                        let $then = then.0[i];
                        let $otherwise = otherwise.0[i];
                        $if_less
                    }))
                }

                fn to_array(self) -> [$scalar; super::LANES] {
                    // Sound: both types are plain bytes, and `transmute` checks that they are as many.
                    core::mem::transmute::<[$register; $count], [$scalar; super::LANES]>(self.0)
                }
            }
        }
    };
}

/// Defines the integer vector.
macro_rules! integers {
    ($name:ident([$register:ty; $count:tt]) { $add:ident, $sub:ident, $mul:ident, $and:ident, $or:ident, $xor:ident $(,)? }) => {
        vector!($name([$register; $count]) {
            Add::add => $add, Sub::sub => $sub, Mul::mul => $mul,
            BitAnd::bitand => $and, BitOr::bitor => $or, BitXor::bitxor => $xor,
        });

        impl super::Integers for $name {}
    };
}

/// Defines the vector of pairs from what each operation does to one register.
macro_rules! pairs {
    ($name:ident([$register:ty; $count:tt]) into $wide:ident {
        $add:ident, $mul:ident, $mul_fraction:ident, $min:ident, $max:ident,
        |$a:ident, $b:ident, $then:ident, $otherwise:ident, $bits:ident, $table:ident|
        shift_right: $shift_right:expr, if_less: $if_less:expr, look_up_bytes: $look_up_bytes:expr, dot: $dot:expr $(,)?
    }) => {
        vector!($name([$register; $count]) { Add::add => $add, Mul::mul => $mul });

        impl super::Pairs for $name {
            type Wide = $wide;

            operations! {
                fn mul_fraction(self, other: Self) -> Self {
                    Self(each!(i in $count => $mul_fraction(self.0[i], other.0[i])))
                }

                fn shift_right(self, $bits: u32) -> Self {
                    Self(each!(i in $count => { let $a = self.0[i]; $shift_right }))
                }

                fn clamp(self, low: Self, high: Self) -> Self {
                    Self(each!(i in $count => $min($max(self.0[i], low.0[i]), high.0[i])))
                }

                fn if_less(self, other: Self, then: Self, otherwise: Self) -> Self {
                    Self(each!(i in $count => {
                        let ($a, $b) = (self.0[i], other.0[i]);
                        let $then = then.0[i];
                        let $otherwise = otherwise.0[i];
                        $if_less
                    }))
                }

                fn look_up(self, table: &[i8; 16]) -> Self {
                    // Sound: every backend's register of bytes is 16 plain bytes.
                    let $table = core::mem::transmute_copy(table);
                    // The low bytes are looked up too, and shifted out.
                    Self(each!(i in $count => { let $a = self.0[i]; $look_up_bytes })).shift_right(8)
                }

                fn dot(self, other: Self) -> $wide {
                    $wide(each!(i in $count => { let ($a, $b) = (self.0[i], other.0[i]); $dot }))
                }
            }
        }
    };
}

/// Transposes the 4 × 4 floats in each 128 bits of four registers, by interleaving their `low` and `high` halves twice.
macro_rules! transpose_quads {
    ($rows:expr, $low:ident, $high:ident) => {{
        let [a, b, c, d] = $rows;
        let [a, b, c, d] = [$low(a, c), $high(a, c), $low(b, d), $high(b, d)];
        [$low(a, c), $high(a, c), $low(b, d), $high(b, d)]
    }};
}
