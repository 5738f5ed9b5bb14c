//! What an instruction promises or permits beyond its operation.

use std::ops::{BitAnd, BitOr, BitOrAssign};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Flags(u32);

macro_rules! flags {
    ($($(#[$doc:meta])* $name:ident $text:literal $bit:literal;)*) => {
        impl Flags {
            $($(#[$doc])* pub const $name: Flags = Flags(1 << $bit);)*
            pub(crate) const NAMED: &[(Flags, &str)] = &[$((Flags::$name, $text)),*];
        }
    };
}

flags! {
    NSW "nsw" 0;
    NUW "nuw" 1;
    INBOUNDS "inbounds" 2;
    NO_NAN "nnan" 3;
    NO_INF "ninf" 4;
    NO_SIGNED_ZERO "nsz" 5;
    /// A division may become a multiplication by the reciprocal.
    RECIPROCAL "arcp" 6;
    /// A product may fuse with a sum that also has this flag.
    CONTRACT "contract" 7;
    REASSOCIATE "reassoc" 8;
    /// The relaxed accuracy tier is enough. On `fdiv` and `sqrt`: OpenCL's default 2.5 and 3 ULP. See also
    /// [`crate::Op::may_flush_denormals`].
    RELAXED "relaxed" 9;
    /// The native accuracy tier is enough.
    NATIVE "native" 10;
    VOLATILE "volatile" 11;
    /// Nothing writes the loaded memory while the kernel runs. On a call: it writes none that its caller can reach.
    INVARIANT "invariant" 12;
    /// The stored data will not be read soon. On `store_lanes`, the vector is also aligned to its register's size.
    NON_TEMPORAL "nontemporal" 13;
    /// On `sext`: an index into one small object, so work-items' values do not wrap from one to the next.
    INDEX "index" 14;
    /// On an atomic addition: nothing reads the sum before the kernel ends, so it may arrive as late as that.
    DEFERRED "deferred" 15;
    /// On an access: it is part of a fault's report, which may come in any order and more than once.
    REPORT "report" 16;
}

impl Flags {
    pub const NONE: Flags = Flags(0);

    pub fn has(self, flags: Flags) -> bool {
        self.0 & flags.0 == flags.0
    }

    pub fn without(self, flags: Flags) -> Flags {
        Flags(self.0 & !flags.0)
    }

    pub fn when(self, condition: bool) -> Flags {
        if condition { self } else { Flags::NONE }
    }
}

impl BitOr for Flags {
    type Output = Flags;
    fn bitor(self, other: Flags) -> Flags {
        Flags(self.0 | other.0)
    }
}

impl BitOrAssign for Flags {
    fn bitor_assign(&mut self, other: Flags) {
        self.0 |= other.0;
    }
}

impl BitAnd for Flags {
    type Output = Flags;
    fn bitand(self, other: Flags) -> Flags {
        Flags(self.0 & other.0)
    }
}
