//! The families of processors that share their instructions, and tables of facts about them.

macro_rules! generations {
    ($($(#[$doc:meta])* $name:ident $rank:ident $major:literal;)*) => {
        /// The data-centre line comes between generation 9, from which it grew, and the next graphics generation.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Generation { $($(#[$doc])* $name,)* }

        /// Each generation as a number, so that a pattern can name a range of them.
        pub mod ranks {
            $(pub const $rank: u8 = super::Generation::$name as u8;)*
        }

        impl Generation {
            pub const COUNT: usize = [$($major),*].len();

            /// The number that a processor's name starts with. It chooses the bit layouts.
            pub fn major(self) -> u8 {
                match self { $(Generation::$name => $major,)* }
            }
        }
    };
}

generations! {
    Gfx6 GFX6 6;
    Gfx7 GFX7 7;
    Gfx8 GFX8 8;
    Gfx9 GFX9 9;
    /// gfx908
    Cdna1 CDNA1 9;
    /// gfx90a
    Cdna2 CDNA2 9;
    /// gfx942
    Cdna3 CDNA3 9;
    /// gfx950
    Cdna4 CDNA4 9;
    /// gfx101x
    Rdna1 RDNA1 10;
    /// gfx103x
    Rdna2 RDNA2 10;
    /// gfx110x
    Rdna3 RDNA3 11;
    /// gfx115x
    Rdna35 RDNA35 11;
    /// gfx120x
    Rdna4 RDNA4 12;
}

/// A fact that holds on some generations. [`crate::Isa::has`] asks for it.
pub trait ByGeneration: Copy {
    fn is_on(self, generation: Generation) -> bool;
}

/// Declares an enum of facts, each with a pattern of the [`ranks`] of the generations on which it holds.
///
/// What the hardware does with an instruction is not this crate's business. The back end and the simulator each keep
/// such a table of their own, so that a wrong row in one is not also in the other.
#[macro_export]
macro_rules! by_generation {
    ($(#[$about:meta])* $visibility:vis enum $name:ident { $($(#[$doc:meta])+ $fact:ident: $generations:pat,)* }) => {
        $(#[$about])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        $visibility enum $name {
            $($(#[$doc])+ $fact,)*
        }

        impl $crate::ByGeneration for $name {
            #[inline]
            fn is_on(self, generation: $crate::Generation) -> bool {
                use $crate::ranks::*;
                match self {
                    $($name::$fact => matches!(generation as u8, $generations),)*
                }
            }
        }
    };
}
