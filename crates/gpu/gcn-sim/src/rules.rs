//! How each generation behaves in the simulator.
//!
//! The back end has a table of the same kind. The two are kept apart, so that the simulator can catch its mistakes.

lanewise_gcn_isa::by_generation! {
    /// A behaviour or a demand that not every generation has.
    pub enum Rule {
        /// A wave has every SGPR, whatever its descriptor counts.
        AllSgprsAllocated: RDNA1..,
        /// A wave starts with the three ids in v0, ten bits each.
        ItemIdsInOneRegister: CDNA2..=CDNA4 | RDNA3..,
        /// A wave finds its group's ids, and its own number, in the trap handler's registers.
        IdsInTrapRegisters: RDNA4,
        /// `s_getpc_b64` gives 48 bits, and leaves it to the program to extend their sign.
        ShortProgramCounter: RDNA4,
        /// Every 16-bit result leaves the rest of its register alone.
        HalfResultsKeepOtherHalf: RDNA1..,
        /// Only the instructions that this generation added or renumbered do.
        NewHalfResultsKeepOtherHalf: GFX9..=CDNA4,

        /// A global access is aligned to its size, or to a dword.
        GlobalNeedsDwordAlignment: GFX6,
        /// An LDS access is aligned to its size.
        LdsNeedsAlignment: GFX6..=GFX8,
        /// An LDS address lies below M0.
        LdsBoundedByM0: GFX6..=GFX8,
        /// An LDS access adds register and offset in 32 bits.
        LdsAddressWraps: GFX7..,
        /// An LDS compare-and-swap takes the new value first.
        LdsNewValueFirst: RDNA3..,
        /// A scratch access is aligned, and a dword at most.
        ScratchByDwords: GFX6..=GFX8,
        /// A scratch access adds register and offset in 32 bits.
        ScratchAddressWraps: GFX9..,
        /// A wave gets no scratch offset, and need not set FLAT_SCRATCH.
        ScratchSetUpByHardware: CDNA3 | CDNA4 | RDNA3..,
        /// A flat access leaves its offset out.
        FlatOffsetIgnored: RDNA1,
        /// Each half of a wave holds all of a WMMA's factors, and the rows of the sum alternate between the halves.
        WmmaFactorsRepeated: RDNA3 | RDNA35,
        /// Floats of 8 bits have no infinity and no negative zero, and their bias is one higher.
        UnsignedZeroFp8: CDNA3,

        /// A store does not count in `vmcnt`.
        StoresCountedApart: RDNA1..,
        /// A store's data is in use until `expcnt` says otherwise.
        StoreDataInExportCount: GFX6,
        /// Vector loads write their registers in the order of their issue.
        LoadsWriteInOrder: GFX6..=RDNA35,

        /// The hardware leaves some distances between instructions to the program.
        CountsWaitStates: GFX6..=CDNA4,
        /// A scalar load needs wait states after a write of its SGPRs.
        ScalarLoadAfterWrite: GFX6,
        /// A vector access needs them after a vector write of its SGPRs.
        AccessAfterVectorWrite: GFX8..=CDNA4,
        /// `s_sendmsg` needs one after a write of M0.
        MessageAfterM0: GFX8..=CDNA4,
        /// `s_movrel` needs one after a write of M0.
        RelativeMoveAfterM0: GFX9..=CDNA4,
        /// Overwriting the data of a store of over 64 bits needs one.
        WriteAfterWideStore: GFX7..=CDNA4,
        /// Reading a fresh transcendental's result needs `s_waitcnt_depctr`.
        ReadAfterTranscendental: RDNA3,
        /// A vector instruction needs wait states to read a fresh SGPR or a fresh transcendental's result, and a lane
        /// read to read a fresh VGPR.
        ShortForwardingPaths: CDNA3 | CDNA4,
        /// The result of a 64-bit multiply-add must not overlap a source.
        MultiplyAddOverlap: RDNA3,
    }
}
