//! What a generation's instructions can say, by name. Only the choice of a bit layout or of a table's column goes by a
//! generation's number.

crate::by_generation! {
    /// An instruction, an operand or a field that not every generation has.
    pub enum Feature {
        /// A wave may have 32 lanes.
        Wave32: RDNA1..,
        /// The operand NULL reads as zero and drops what is written to it.
        NullRegister: RDNA1..,
        /// Operands hold the flat addresses of local and private memory.
        ApertureRegisters: GFX9..,
        /// FLAT_SCRATCH is a pair of SGPRs.
        FlatScratchOperand: GFX7..=CDNA2,
        /// A tuple of VGPRs starts at an even one.
        AlignedVgprs: CDNA2..=CDNA4,
        /// The accumulation registers follow the VGPRs in one file, which is given out in units of 8.
        UnifiedVgprFile: CDNA2..=CDNA4,
        /// A 16-bit operand names one half of a VGPR.
        HalfRegisters: RDNA3..,
        /// Text says which half, with `.l` or `.h`.
        HalfRegisterNames: RDNA3 | RDNA35,
        /// 1 / 2π is an inline constant.
        InlineInverseTwoPi: GFX8..,
        /// The long form of a vector instruction takes a literal.
        LongFormLiteral: RDNA1..,
        /// A vector instruction reads two scalar operands.
        DoubleConstantBus: RDNA1..,
        /// The long form has `op_sel`.
        OperandSelect: GFX9..,
        /// An SDWA comparison may write any SGPRs.
        SdwaScalarResult: GFX9..,
        /// One word holds two vector instructions.
        DualIssue: RDNA3..,

        /// `v_cmpx` has no other result than EXEC.
        CmpxWritesOnlyExec: RDNA1..,
        /// `v_readlane_b32` and `v_writelane_b32` have one form only, which is two dwords long.
        LongLaneAccess: GFX8..,
        /// A vector addition or subtraction need not write a carry.
        AddWithoutCarry: GFX9..,
        /// A 32-bit addition or subtraction can clamp.
        SaturatingAdd: GFX9..,
        /// 64-bit vector shifts take the count first.
        ReversedLongShifts: GFX8..,
        /// Every processor has `v_fmac_f32`, a short form of `v_fma_f32`.
        FmaAccumulate: CDNA1..,
        /// The signed dot products of bytes and of nibbles read `neg` as "this factor is signed".
        MixedSignDotProducts: RDNA3..,
        /// Vector instructions compute in 16 bits.
        HalfArithmetic: GFX8..,
        /// Instructions round a double to an integer.
        DoubleRounding: GFX7..,
        /// An operand may come from another lane of its row.
        Dpp: GFX8..,
        /// DPP shifts and rotates the whole wave, and broadcasts to the next rows.
        DppAcrossRows: GFX8..=CDNA4,
        /// DPP has `row_share` and `row_xmask`.
        DppRowShare: RDNA1..,

        /// A scalar load's offset is 20 bits of bytes, where it was 8 bits of dwords.
        ScalarByteOffsets: GFX8..,
        /// A scalar load adds both a constant and a register.
        ScalarOffsetAndRegister: GFX9..,
        /// A buffer access takes a 64-bit address from each lane.
        BufferAddr64: GFX6..=GFX7,
        /// Flat instructions reach all memory through one kind of address.
        FlatAddresses: GFX7..,
        /// Flat instructions have an offset, and forms for global memory and for scratch.
        FlatSegments: GFX9..,
        /// Loads and stores move 12 bytes.
        ThreeDwordAccess: GFX7..,
        /// LDS adds floats atomically.
        LdsFloatAdd: GFX8..,
        /// An instruction drops only the volatile lines of the vector cache.
        VolatileInvalidation: GFX7..=CDNA2,
        /// An access has the cache flag `dlc`.
        DlcFlag: RDNA1..=RDNA35,
        /// An access has the flags `sc0`, `sc1` and `nt`, in place of `glc` and `slc`.
        ScopeFlags: CDNA3 | CDNA4,
        /// An access has the fields `th` and `scope`, in place of cache flags.
        ScopeField: RDNA4,
        /// A scratch access may have both a vector and a scalar address, or neither.
        ScratchAddressModes: CDNA3 | CDNA4 | RDNA3..,
        /// The scalar offset of a buffer access may be an inline constant.
        ConstantBufferOffset: GFX6..=RDNA35,
        /// A buffer's float addition can give the old value.
        FloatAddReturns: CDNA2..,
        /// Each counter has a wait instruction of its own, and scalar loads do not share theirs with LDS.
        SeparateWaits: RDNA4,
        /// One number says a typed buffer's data format and number format.
        UnifiedFormats: RDNA1..,
        /// Each 16-bit channel of a texel takes a register.
        UnpackedD16: GFX8,
        /// Two 16-bit channels of a texel share a register.
        PackedD16: GFX9..,
        /// An image instruction names its dimension, in place of the flag `da`.
        ImageDimensions: RDNA1..,
        /// An image's resource may be 128 bits.
        ShortImageResource: GFX6..=GFX8 | RDNA1..,

        /// An export has the flags `compr` and `vm`.
        CompressedExports: GFX6..=RDNA2,
        /// An export may go to the null target.
        NullExport: GFX6..=RDNA2,
        /// Vertex parameters leave by exports.
        ParameterExports: GFX6..=RDNA2,
        /// An export may go to a fifth position, or to the primitive.
        PrimitiveExports: RDNA1..,
    }
}
