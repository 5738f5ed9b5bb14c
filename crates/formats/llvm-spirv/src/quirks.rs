//! Where the output imitates a release of the Khronos translator.
//!
//! Translation is what the crate does with no quirk at all, in [`Style::Native`]. Scripts and tests that were written
//! for `llvm-spirv` expect more: its choice of instructions, its names, its omissions. Each such habit is a row of the
//! table below. The rest of the crate asks for a quirk by name, and knows no release.

/// Whose habits the output has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// For drivers: sizes that SPIR-V lacks are rewritten, old versions are kept to where that is possible, and only
    /// functions that OpenCL has are read back.
    Native,
    Release7,
    Release22,
}

impl Style {
    /// The generator word of our modules. Its upper half, the tool's number, is 0, as the tool is not registered.
    pub(crate) fn generator(self) -> u32 {
        match self {
            Style::Release7 => 0x4c07,
            Style::Release22 | Style::Native => 0x4c16,
        }
    }

    /// For reading a module, if the options name no style.
    pub(crate) fn of_generator(word: u32) -> Style {
        if word == Style::Release7.generator() { Style::Release7 } else { Style::Release22 }
    }

    /// For writing a module, if the options name no style.
    pub(crate) fn of_module(module: &lanewise_llvm::Module) -> Style {
        if module.typed_pointers { Style::Release7 } else { Style::Release22 }
    }
}

macro_rules! quirks {
    ($(#[doc = $doc:literal] $name:ident: $($style:ident)|+,)*) => {
        #[derive(Clone, Copy)]
        pub(crate) enum Quirk {
            $(#[doc = $doc] $name,)*
        }

        impl Style {
            #[inline]
            pub(crate) fn has(self, quirk: Quirk) -> bool {
                match quirk {
                    $(Quirk::$name => matches!(self, $(Style::$style)|+),)*
                }
            }
        }
    };
}

quirks! {
    // Towards SPIR-V: the whole module
    /// An extension that no flag names is allowed.
    AllowsEveryExtension: Release7,
    /// Variables become values first, unless a flag says otherwise.
    PromotesVariables: Release7,
    /// Integers and vectors of sizes that SPIR-V lacks are not rewritten, and so are refused.
    KeepsOddTypes: Release7 | Release22,
    /// A `__spirv_BuiltIn` variable of the input stays, and so do the loads from it.
    KeepsBuiltinVariables: Release7 | Release22,
    /// A global in the private address space stays one, of the storage class `Function`.
    KeepsPrivateGlobals: Release7,
    /// Decorations are sorted, and those that several ids have are shared through a group.
    GroupsDecorations: Release7,
    /// No `OpModuleProcessed` names the producer of debug information.
    OmitsProducer: Release7,
    /// Built-in variables have the storage class `UniformConstant`, not `Input`.
    ConstantBuiltinVariables: Release7,
    /// An undefined struct as an initializer is written out, field by field.
    SpellsUndefinedStructs: Release7 | Release22,
    /// Each use of a literal sampler gets an `OpConstantSampler` of its own.
    RepeatsSamplers: Release22,
    /// Arithmetic on `half` does not declare the capability `Float16`.
    OmitsFloat16: Release7 | Release22,
    /// An `available_externally` variable keeps its initializer, which no import may have.
    InitializesImports: Release7 | Release22,
    /// An `alloca` outside the private and generic address spaces, or a global in the generic one, is not refused.
    AllocatesInAnySpace: Release7 | Release22,

    /// The memory model is the one that `spirv.MemoryModel` states, though kernels have only OpenCL's.
    FollowsStatedModel: Release7 | Release22,
    /// A variadic function is refused even if no call gives it further arguments.
    RefusesVariadics: Release22,
    /// Debug information says all that the reader can use, even where `spirv-val` does not take it.
    LooseDebugInfo: Release7 | Release22,

    // Towards SPIR-V: what a release does not know
    /// The extensions for `fma`, `expect`, `assume`, `optnone`, `linkonce_odr`, long vectors and untyped pointers go unused.
    IgnoresNewerExtensions: Release7,
    /// `nsw`, `nuw` and fast-math flags give no decorations.
    DropsInstructionFlags: Release7,
    /// Image accesses get no `SignExtend` or `ZeroExtend` operand.
    DropsTexelSigns: Release7,
    /// A count of iterations to unroll becomes a plain `Unroll`.
    DropsUnrollCounts: Release7,
    /// A parameter's `align` gives no decoration.
    DropsParameterAlignment: Release7,
    /// An access that states no alignment gets none.
    OmitsNaturalAlignment: Release7,
    /// `OpLessOrGreater` and `OpAtomicCompareExchangeWeak` do not give way to their successors.
    KeepsDeprecatedInstructions: Release7,
    /// A broadcast from a lane that is no constant asks for version 1.3, not 1.5.
    BroadcastsAnyLaneEarly: Release7,
    /// One condition selects whole vectors, pointers are compared as such, and a copy has two alignments.
    UsesVersion14Forms: Release22,
    /// Negations, comparisons and library calls get `FPFastMathMode` too, which takes version 1.6.
    FastMathBeyondArithmetic: Release7 | Release22,

    // Towards SPIR-V: kernels
    /// A kernel has no `OpName` beside its entry point.
    UnnamedKernels: Release7,
    /// `NoWrite` stands for a kernel argument's `const`, and not for LLVM's `readonly`.
    ConstMeansNoWrite: Release7,
    /// The names of kernel arguments' types always travel in a string.
    CarriesArgumentTypes: Release7,
    /// Only a sum of a product turns contraction off: not any sum, nor a call of an imported function.
    ContractsUnlessProductIsAdded: Release7,

    // Towards SPIR-V: atomics and fences
    /// `mem_fence` has no ordering.
    RelaxedMemFence: Release7,
    /// OpenCL 1.2's atomics are sequentially consistent, not relaxed.
    SequentialLegacyAtomics: Release7,
    /// OpenCL 1.2's atomics have the scope of the work-group, not of the device.
    WorkGroupLegacyAtomics: Release22,
    /// Atomic arithmetic on floats stays a call of an imported function.
    FloatAtomicsStayCalls: Release7,
    /// LLVM's default scope is `Device`, not `CrossDevice`.
    SystemScopeIsDevice: Release7,
    /// The semantics of OpenCL's atomics do not say which memory they order.
    AtomicCallsNameNoMemory: Release7,
    /// The semantics of LLVM's atomics and fences do not say which memory they order.
    AtomicInstructionsNameNoMemory: Release7 | Release22,

    // Towards SPIR-V: intrinsics and built-in functions
    /// `llvm.fmuladd` is a product and a sum.
    SplitsMultiplyAdd: Release7,
    /// Byte swaps, bit reversals and funnel shifts are calls of functions named `spirv.llvm_...`.
    CallsBitHelpers: Release7 | Release22,
    /// `llvm.maximum`, `llvm.minimum` and reductions of floats treat NaNs and zeros as they come.
    LooseFloatExtremes: Release7 | Release22,
    /// `llvm.smax` and its kin are a comparison and a selection.
    SelectsIntegerExtremes: Release7 | Release22,
    /// A math intrinsic with `afn` is the `native_` function.
    ApproximatesWithNative: Release7 | Release22,
    /// A work-item function does not test a dimension that is no constant.
    UncheckedDimension: Release7,
    /// `llvm.loop.unroll.full` also gives a `PartialCount` of 1.
    FullUnrollHasCount: Release22,
    /// `llvm.memcpy` looks through a cast of each pointer.
    CopiesThroughUncastPointers: Release22,
    /// The table that `llvm.memset` copies from is private, not constant.
    FillsFromPrivateMemory: Release22,
    /// The buffer of `llvm.memmove` has the source's type, and is cast to bytes for each copy.
    MovesThroughTypedBuffer: Release7,
    /// A lifetime marker has a size and a pointer to bytes.
    SizedLifetimes: Release7,
    /// A pointer cast that undoes another stays.
    KeepsUndoneCasts: Release7,
    /// Every pointer that `printf` gets is cast to bytes, and not only the format.
    CastsPrintfPointers: Release22,
    /// `to_global` and its kin cast their pointer even to the type that it has.
    CastsBeforeSpaceCast: Release22,

    // From SPIR-V: the whole module
    /// Pointers have pointees, which must agree, and images, events and the like are pointers to structs.
    TypedPointers: Release7,
    /// The data layout does not name the address space of globals.
    OmitsGlobalsSpace: Release7,
    /// A module from OpenCL 2.0 or C++ calls the functions of 2.0 unless a flag says otherwise.
    EnvironmentFollowsSource: Release7,
    /// No `spirv.Decorations` or `spirv.ParameterDecorations` metadata is made.
    DropsDecorationLists: Release7,
    /// An image's type is named with its access, as in `image2d_ro_t`, which a kernel's base types drop.
    ImageNamesHaveAccess: Release7,
    /// `UserSemantic` becomes LLVM's annotations.
    ReadsAnnotations: Release22,
    /// A loop's hints stand on its header's branch, not on its latches.
    LoopHintsOnHeader: Release7,
    /// A plain `Unroll` is `llvm.loop.unroll.full`.
    UnrollMeansFull: Release7,

    // From SPIR-V: instructions
    /// Arithmetic on two constants is folded.
    FoldsConstants: Release22,
    /// A splat starts from `undef` with an index of 32 bits, not from `poison` with one of 64.
    SplatsFromUndef: Release7,
    /// `OpCopyObject` of an integer goes through a variable.
    CopiesIntegersInMemory: Release7 | Release22,
    /// An array of values that are not all constant is put together in a variable.
    BuildsArraysInMemory: Release22,
    /// The two results of extended arithmetic, and a range, go straight to where the next instruction stores them.
    PairsGoToTheirStore: Release22,
    /// A copy from constant zeros is `llvm.memset`.
    ZeroCopiesAreFills: Release7,
    /// Of a loaded built-in vector, only the components that are used become calls.
    LoadsBuiltinsByComponent: Release7,

    // From SPIR-V: calls
    /// `OpUMulExtended` and `OpSMulExtended` are calls of `__spirv_...`.
    CallsExtendedMultiplication: Release7 | Release22,
    /// A conversion of vectors is a call of `convert_...`, not a cast.
    CallsVectorConversions: Release7 | Release22,
    /// `OpFMod` calls OpenCL's `copysign`, not LLVM's.
    CallsOpenClCopysign: Release7,
    /// `OpOrdered`, `OpUnordered` and `OpLessOrGreater` are calls, not `fcmp`.
    CallsOrderingTests: Release7,
    /// Vectors of truth values pass to and from calls without a stop at `i8`.
    TruthsSkipBytes: Release7,
    /// A barrier is `noduplicate`, not `convergent`.
    NoDuplicateBarriers: Release7,
    /// The work-item functions are not `willreturn`.
    OmitsWillReturn: Release7,
}
