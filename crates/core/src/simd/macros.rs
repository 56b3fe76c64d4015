//! Shorthand for the backends.

#![allow(unused_macros, reason = "some targets have no vector backend")]

/// `[body; count]` with a constant index: `core::array::from_fn` without a closure, which would not
/// inherit the entry point's target features.
macro_rules! each {
    ($i:ident in 1 => $body:expr) => { each!(@ $i in [0] => $body) };
    ($i:ident in 2 => $body:expr) => { each!(@ $i in [0, 1] => $body) };
    ($i:ident in 4 => $body:expr) => { each!(@ $i in [0, 1, 2, 3] => $body) };
    ($i:ident in 8 => $body:expr) => { each!(@ $i in [0, 1, 2, 3, 4, 5, 6, 7] => $body) };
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

/// Defines `Simd` methods whose bodies call x86 intrinsics. A body that also uses a pointer or a
/// transmutation has a comment of its own on why that is sound.
macro_rules! operations {
    ($(fn $name:ident $(<const $n:ident: usize>)? ($self:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {
        $(#[inline(always)]
        #[allow(unused_unsafe, reason = "a few operations only move data")]
        fn $name $(<const $n: usize>)? ($self $(, $argument: $type)*) -> $result {
            // SAFETY: `self` is a token, which proves the instruction set.
            unsafe { $body }
        })*
    };
}
