//! What a generation's instructions can say, by name. Only the choice of a bit layout or of a table's column goes by a
//! generation's number.

/// A fact that holds on some generations. [`crate::Isa::has`] asks for it.
pub trait ByGeneration: Copy {
    fn is_on(self, generation: u8) -> bool;
}

/// Declares an enum of facts, each with a pattern of the generations on which it holds.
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
            fn is_on(self, generation: u8) -> bool {
                match self {
                    $($name::$fact => matches!(generation, $generations),)*
                }
            }
        }
    };
}

by_generation! {
    /// An instruction, an operand or a field that not every generation has.
    pub enum Feature {
        /// A wave may have 32 lanes.
        Wave32: 10..,
        /// The operand NULL reads as zero and drops what is written to it.
        NullRegister: 10..,
        /// Operands hold the flat addresses of local and private memory.
        ApertureRegisters: 9..,
        /// FLAT_SCRATCH is a pair of SGPRs.
        FlatScratchOperand: 7..=9,
        /// A 16-bit operand names one half of a VGPR.
        HalfRegisters: 11..,
        /// 1 / 2π is an inline constant.
        InlineInverseTwoPi: 8..,
        /// The long form of a vector instruction takes a literal.
        LongFormLiteral: 10..,
        /// A vector instruction reads two scalar operands.
        DoubleConstantBus: 10..,
        /// The long form has `op_sel`.
        OperandSelect: 9..,
        /// An SDWA comparison may write any SGPRs.
        SdwaScalarResult: 9..,
        /// One word holds two vector instructions.
        DualIssue: 11..,

        /// `v_cmpx` has no other result than EXEC.
        CmpxWritesOnlyExec: 10..,
        /// `v_readlane_b32` and `v_writelane_b32` have one form only, which is two dwords long.
        LongLaneAccess: 8..,
        /// A vector addition or subtraction need not write a carry.
        AddWithoutCarry: 9..,
        /// A 32-bit addition or subtraction can clamp.
        SaturatingAdd: 9..,
        /// 64-bit vector shifts take the count first.
        ReversedLongShifts: 8..,
        /// Every processor has `v_fmac_f32`, a short form of `v_fma_f32`.
        FmaAccumulate: 10..,
        /// Vector instructions compute in 16 bits.
        HalfArithmetic: 8..,
        /// Instructions round a double to an integer.
        DoubleRounding: 7..,
        /// An operand may come from another lane of its row.
        Dpp: 8..,
        /// DPP shifts and rotates the whole wave, and broadcasts to the next rows.
        DppAcrossRows: 8 | 9,
        /// DPP has `row_share` and `row_xmask`.
        DppRowShare: 10..,

        /// A scalar load's offset is 20 bits of bytes, where it was 8 bits of dwords.
        ScalarByteOffsets: 8..,
        /// A scalar load adds both a constant and a register.
        ScalarOffsetAndRegister: 9..,
        /// A buffer access takes a 64-bit address from each lane.
        BufferAddr64: 6..=7,
        /// Flat instructions reach all memory through one kind of address.
        FlatAddresses: 7..,
        /// Flat instructions have an offset, and forms for global memory and for scratch.
        FlatSegments: 9..,
        /// Loads and stores move 12 bytes.
        ThreeDwordAccess: 7..,
        /// LDS adds floats atomically.
        LdsFloatAdd: 8..,
        /// An instruction drops only the volatile lines of the vector cache.
        VolatileInvalidation: 7..=9,
        /// An access has the cache flag `dlc`.
        DlcFlag: 10..,
        /// One number says a typed buffer's data format and number format.
        UnifiedFormats: 10..,
        /// Each 16-bit channel of a texel takes a register.
        UnpackedD16: 8,
        /// Two 16-bit channels of a texel share a register.
        PackedD16: 9..,
        /// An image instruction names its dimension, in place of the flag `da`.
        ImageDimensions: 10..,
        /// An image's resource may be 128 bits.
        ShortImageResource: 6..=8 | 10..,

        /// An export has the flags `compr` and `vm`.
        CompressedExports: 6..=10,
        /// An export may go to the null target.
        NullExport: 6..=10,
        /// Vertex parameters leave by exports.
        ParameterExports: 6..=10,
        /// An export may go to a fifth position, or to the primitive.
        PrimitiveExports: 10..,
    }
}
