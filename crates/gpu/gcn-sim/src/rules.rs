//! How each generation behaves in the simulator.
//!
//! The back end has a table of the same kind. The two are kept apart, so that the simulator can catch its mistakes.

lanewise_gcn_isa::by_generation! {
    /// A behaviour or a demand that not every generation has.
    pub enum Rule {
        /// A wave has every SGPR, whatever its descriptor counts.
        AllSgprsAllocated: 10..,
        /// A wave starts with the three ids in v0, ten bits each.
        ItemIdsInOneRegister: 11..,
        /// Every 16-bit result leaves the rest of its register alone.
        HalfResultsKeepOtherHalf: 10..,
        /// Only the instructions that this generation added or renumbered do.
        NewHalfResultsKeepOtherHalf: 9,

        /// A global access is aligned to its size, or to a dword.
        GlobalNeedsDwordAlignment: 6,
        /// An LDS access is aligned to its size.
        LdsNeedsAlignment: 6..=8,
        /// An LDS address lies below M0.
        LdsBoundedByM0: 6..=8,
        /// An LDS access adds register and offset in 32 bits.
        LdsAddressWraps: 7..,
        /// An LDS compare-and-swap takes the new value first.
        LdsNewValueFirst: 11..,
        /// A scratch access is aligned, and a dword at most.
        ScratchByDwords: 6..=8,
        /// A scratch access adds register and offset in 32 bits.
        ScratchAddressWraps: 9..,
        /// A wave gets no scratch offset, and need not set FLAT_SCRATCH.
        ScratchSetUpByHardware: 11..,

        /// A store does not count in `vmcnt`.
        StoresCountedApart: 10..,
        /// A store's data is in use until `expcnt` says otherwise.
        StoreDataInExportCount: 6,

        /// The hardware leaves some distances between instructions to the program.
        CountsWaitStates: 6..=9,
        /// A scalar load needs wait states after a write of its SGPRs.
        ScalarLoadAfterWrite: 6,
        /// A vector access needs them after a vector write of its SGPRs.
        AccessAfterVectorWrite: 8 | 9,
        /// `s_sendmsg` needs one after a write of M0.
        MessageAfterM0: 8 | 9,
        /// `s_movrel` needs one after a write of M0.
        RelativeMoveAfterM0: 9,
        /// Overwriting the data of a store of over 64 bits needs one.
        WriteAfterWideStore: 7..=9,
        /// Reading a fresh transcendental's result needs `s_waitcnt_depctr`.
        ReadAfterTranscendental: 11..,
        /// The result of a 64-bit multiply-add must not overlap a source.
        MultiplyAddOverlap: 11..,
    }
}
