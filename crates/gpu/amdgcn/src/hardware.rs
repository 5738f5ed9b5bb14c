//! How each generation behaves, as far as the back end must know. [`lanewise_gcn_isa::Feature`] says what its
//! instructions can express. The simulator keeps its own account of these facts.

lanewise_gcn_isa::by_generation! {
    /// A behaviour or a fault that not every generation has.
    pub enum Hardware {
        /// The back end writes code for waves of 32 and of 64.
        ChoiceOfWaveSize: RDNA1..=RDNA2,
        /// A SIMD has 32,768 dwords of VGPRs, not 16,384.
        LargeVgprFile: CDNA2..,
        /// The metadata counts the accumulation registers, which the back end does not use.
        AccumulationRegisters: CDNA1..=CDNA4,
        /// A wave gets only the SGPRs that its descriptor asks for.
        CountedSgprs: GFX6..=CDNA4,
        /// VCC and FLAT_SCRATCH come out of the SGPRs that operands can name.
        NamedSgprsInBudget: GFX6..=GFX7,
        /// The XNACK mask sits above VCC, and FLAT_SCRATCH above that.
        XnackMaskInSgprs: GFX8..=CDNA4,
        /// A wave starts with a work-item's three ids in one VGPR.
        PackedItemIds: CDNA2..=CDNA4 | RDNA3..,
        /// The group's ids and the wave's number are in the trap handler's registers, for callees too.
        IdsInTrapRegisters: RDNA4,
        /// The descriptor chooses how NaNs are clamped and quieted.
        IeeeModeFlags: GFX6..=RDNA35,
        /// `s_getpc_b64` leaves the top 16 bits zero, where an address has its sign there.
        ShortProgramCounter: RDNA4,
        /// The cycle counter has 64 bits, in two hardware registers.
        WideCycleCounter: RDNA4,
        /// It has `ds_bpermute_b32`.
        PermutesLanes: GFX8..,
        /// That reaches from one half of a wave of 64 to the other.
        PermutesAcrossHalves: GFX8..=CDNA4,
        /// A group may spread over two compute units.
        WorkgroupProcessors: RDNA1..,
        /// The processor fetches on past the last instruction.
        InstructionPrefetch: CDNA2..,
        /// It fetches sixteen lines ahead, not three, and has no `s_code_end`.
        DeepPrefetch: CDNA2..=CDNA4,
        /// A line of the instruction cache is 128 bytes, not 64.
        LongInstructionLines: RDNA3..,

        /// On all processors, a fused `f32` operation is as fast as the two apart.
        FastSingleFma: GFX9..,
        /// The mantissa of an infinity is NaN.
        FrexpOfInfinityIsNan: GFX6,
        /// The flag that `v_div_scale_f64` gives is unusable.
        BrokenDivScaleFlag: GFX6,
        /// A 64-bit multiply-add writes its result before it has read its sources.
        MultiplyAddWritesEarly: RDNA3,
        /// A 64-bit shift misreads its count from the last VGPR of the wave.
        ShiftCountInLastVgpr: CDNA2,
        /// A branch over 63 dwords goes astray.
        BadBranchDistance: RDNA1,

        /// Global memory takes any alignment, if the runtime turns that on.
        UnalignedGlobalAccess: GFX7..,
        /// Vector loads pass through the caches GL0 and GL1.
        TwoLevelVectorCache: RDNA1..=RDNA35,
        /// The L2 cache is not coherent with the host, and has instructions that write it back and invalidate it.
        IncoherentL2: CDNA2,
        /// A store to the system's scope must not pass earlier accesses.
        SystemStoresNeedWaits: RDNA4,
        /// A load needs `dlc` to pass GL1.
        DlcBypassesCache: RDNA1..=RDNA2,
        /// A group has 32 KiB of LDS, given out in units of 256 bytes, not 64 KiB in units of 512.
        SmallLds: GFX6,
        /// A group has 160 KiB of LDS, given out in units of 1,280 bytes.
        LargeLds: CDNA4,
        /// A flat access of several dwords that lands in LDS must be aligned to its size.
        FlatLdsNeedsAlignment: RDNA1,
        /// An LDS access moves up to 16 bytes.
        WideLdsAccess: GFX7..,
        /// M0 bounds LDS addresses.
        LdsLimitInM0: GFX6..=GFX8,
        /// An LDS access checks its register's range before it adds the offset.
        LdsChecksBase: GFX6,
        /// In LDS too, a compare-and-swap takes the new value before the expected one.
        LdsSwapTakesNewFirst: RDNA3..,
        /// The hardware sets scratch up, and `scratch_*` instructions reach it by a lane's own bytes.
        ArchitectedScratch: CDNA3 | CDNA4 | RDNA3..,
        /// A scratch access adds its offset to its register before it checks the range.
        ScratchBaseMayBeNegative: GFX9..=CDNA2 | RDNA1 | RDNA2,
        /// A kernel sets FLAT_SCRATCH before a flat access reaches scratch.
        FlatScratchSetUp: GFX7..=CDNA2 | RDNA1 | RDNA2,
        /// FLAT_SCRATCH is an address, where it was a size and an offset.
        FlatScratchIsAddress: GFX9..,
        /// A flat access of several dwords that lands in scratch is divided.
        FlatSplitsScratchAccess: GFX9..,
        /// A wave's scratch is counted in units of 256 bytes, not 1,024.
        FineScratchGranule: RDNA3..,

        /// Stores have a counter of their own.
        StoreCounter: RDNA1..,
        /// Sampled results are not in order with other loads.
        SamplesReturnApart: RDNA1..,
        /// A store reads its data late, and counts as an export until it has.
        StoresHoldData: GFX6,
        /// Vector loads finish in order, but may write their registers in any.
        LoadsWriteOutOfOrder: RDNA4,

        /// Some instructions must lie apart, with `s_nop` between them if need be.
        WaitStates: GFX6..=CDNA4,
        /// A lane read must not follow the interpolation that wrote its VGPR.
        InterpolationToLaneReadHazard: GFX6,
        /// A scalar load must not follow the write of its SGPRs closely.
        ScalarLoadHazard: GFX6,
        /// A vector access must not follow a vector write of its SGPRs closely.
        VectorMemoryHazard: GFX8..=CDNA4,
        /// `s_sendmsg` must not follow a write of M0.
        MessageHazard: GFX8..=CDNA4,
        /// An interpolation must not follow a write of M0.
        InterpolationHazard: GFX9..=CDNA4,
        /// The data of a store of over 64 bits must not be overwritten at once.
        WideStoreHazard: GFX7..=CDNA4,
        /// The result of a dot product must not be touched at once, but as the next one's addend.
        DotProductHazard: CDNA2..=CDNA4,
        /// Vector instructions overlap, so that lane reads and fresh SGPRs, transcendentals and packed results need wait states.
        ForwardingHazards: CDNA3 | CDNA4,
        /// An MFMA of one block of narrow factors takes half the passes.
        FastMatrixCores: CDNA3 | CDNA4,
        /// The result of an MFMA comes one wait state later.
        LongMatrixPipeline: CDNA4,
        /// An SGPR must not be overwritten while an access reads it, nor a branch part LDS from vector memory.
        AccessOrderHazards: RDNA1,
        /// A transcendental's result must not be read soon without `s_waitcnt_depctr`.
        TranscendentalHazard: RDNA3,
        /// A WMMA must not multiply the result of the one just before.
        WmmaHazard: RDNA3..,
        /// Once the vector unit has read a pair of SGPRs, a new value there must not be read without `s_wait_alu`.
        SgprReuseHazard: RDNA4,
    }
}
