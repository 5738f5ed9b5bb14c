//! How each generation behaves, as far as the back end must know. [`lanewise_gcn_isa::Feature`] says what its
//! instructions can express. The simulator keeps its own account of these facts.

lanewise_gcn_isa::by_generation! {
    /// A behaviour or a fault that not every generation has.
    pub enum Hardware {
        /// The back end writes code for waves of 32 and of 64.
        ChoiceOfWaveSize: 10,
        /// A SIMD has 32,768 dwords of VGPRs, not 16,384.
        LargeVgprFile: 10..,
        /// A wave gets only the SGPRs that its descriptor asks for.
        CountedSgprs: 6..=9,
        /// VCC and FLAT_SCRATCH come out of the SGPRs that operands can name.
        NamedSgprsInBudget: 6..=7,
        /// The XNACK mask sits above VCC, and FLAT_SCRATCH above that.
        XnackMaskInSgprs: 8 | 9,
        /// A wave starts with a work-item's three ids in one VGPR.
        PackedItemIds: 11..,
        /// A group may spread over two compute units.
        WorkgroupProcessors: 10..,
        /// The processor fetches on past the last instruction.
        InstructionPrefetch: 10..,
        /// A line of the instruction cache is 128 bytes, not 64.
        LongInstructionLines: 11..,

        /// On all processors, a fused `f32` operation is as fast as the two apart.
        FastSingleFma: 9..,
        /// The mantissa of an infinity is NaN.
        FrexpOfInfinityIsNan: 6,
        /// The flag that `v_div_scale_f64` gives is unusable.
        BrokenDivScaleFlag: 6,
        /// A 64-bit multiply-add writes its result before it has read its sources.
        MultiplyAddWritesEarly: 11..,

        /// Global memory takes any alignment, if the runtime turns that on.
        UnalignedGlobalAccess: 7..,
        /// Vector loads pass through the caches GL0 and GL1.
        TwoLevelVectorCache: 10..,
        /// A load needs `dlc` to pass GL1.
        DlcBypassesCache: 10,
        /// A group has 32 KiB of LDS, given out in units of 256 bytes, not 64 KiB in units of 512.
        SmallLds: 6,
        /// An LDS access moves up to 16 bytes.
        WideLdsAccess: 7..,
        /// M0 bounds LDS addresses.
        LdsLimitInM0: 6..=8,
        /// An LDS access checks its register's range before it adds the offset.
        LdsChecksBase: 6,
        /// In LDS too, a compare-and-swap takes the new value before the expected one.
        LdsSwapTakesNewFirst: 11..,
        /// The hardware sets scratch up, and `scratch_*` instructions reach it by a lane's own bytes.
        ArchitectedScratch: 11..,
        /// A scratch access adds its offset to its register before it checks the range.
        ScratchBaseMayBeNegative: 9 | 10,
        /// A kernel sets FLAT_SCRATCH before a flat access reaches scratch.
        FlatScratchSetUp: 7..=10,
        /// FLAT_SCRATCH is an address, where it was a size and an offset.
        FlatScratchIsAddress: 9..,
        /// A flat access of several dwords that lands in scratch is divided.
        FlatSplitsScratchAccess: 9..,
        /// A wave's scratch is counted in units of 256 bytes, not 1,024.
        FineScratchGranule: 11..,

        /// Stores have a counter of their own.
        StoreCounter: 10..,
        /// Sampled results are not in order with other loads.
        SamplesReturnApart: 10..,
        /// A store reads its data late, and counts as an export until it has.
        StoresHoldData: 6,

        /// Some instructions must lie apart, with `s_nop` between them if need be.
        WaitStates: 6..=9,
        /// A lane read must not follow the interpolation that wrote its VGPR.
        InterpolationToLaneReadHazard: 6,
        /// A scalar load must not follow the write of its SGPRs closely.
        ScalarLoadHazard: 6,
        /// A vector access must not follow a vector write of its SGPRs closely.
        VectorMemoryHazard: 8 | 9,
        /// `s_sendmsg` must not follow a write of M0.
        MessageHazard: 8 | 9,
        /// An interpolation must not follow a write of M0.
        InterpolationHazard: 9,
        /// The data of a store of over 64 bits must not be overwritten at once.
        WideStoreHazard: 7..=9,
        /// A transcendental's result must not be read soon without `s_waitcnt_depctr`.
        TranscendentalHazard: 11..,
    }
}
