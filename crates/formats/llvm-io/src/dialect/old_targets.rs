//! What an old release knows of targets: their triples, and the attributes that steer its code generators.

use lanewise_base::Result;
use lanewise_llvm::*;

use super::downgrade::lacks;
use crate::Dialect::{self, V7, V14};

#[derive(Clone, Copy, PartialEq)]
pub enum Processor {
    X86,
    X86_64,
    Arm64,
    Mips64,
    PowerPc64,
    Sparc,
    WebAssembly,
    AmdGpu,
    /// NVIDIA's, and the portable formats.
    OtherGpu,
    Other,
}

/// The start of an architecture's name, and the first dialect whose triples have it. The first row that fits counts.
#[rustfmt::skip]
const ARCHITECTURES: [(&str, Option<Dialect>, Processor); 55] = {
    use Processor::*;
    const OLD: Option<Dialect> = Some(V7);
    [
        ("x86_64", OLD, X86_64), ("amd64", OLD, X86_64), ("i386", OLD, X86), ("i486", OLD, X86), ("i586", OLD, X86),
        ("i686", OLD, X86), ("i786", OLD, X86), ("arm64ec", None, Arm64), ("arm64_32", Some(V14), Arm64),
        ("aarch64_32", Some(V14), Arm64), ("arm64e", Some(V14), Arm64), ("arm64", OLD, Arm64), ("aarch64", OLD, Arm64),
        ("arm", OLD, Other), ("thumb", OLD, Other), ("xscale", OLD, Other), ("mips64", OLD, Mips64),
        ("mipsisa", Some(V14), Other), ("mips", OLD, Other), ("powerpc64", OLD, PowerPc64), ("ppc64", OLD, PowerPc64),
        ("powerpcle", Some(V14), Other), ("powerpc", OLD, Other), ("ppc", OLD, Other), ("riscv32be", None, Other),
        ("riscv64be", None, Other), ("riscv", OLD, Other), ("sparc", OLD, Sparc), ("s390x", OLD, Other),
        ("systemz", OLD, Other), ("wasm", OLD, WebAssembly), ("amdgcn", OLD, AmdGpu), ("r600", OLD, AmdGpu),
        ("nvptx", OLD, OtherGpu), ("spirv", Some(V14), OtherGpu), ("spir", OLD, OtherGpu), ("amdil", OLD, OtherGpu),
        ("hsail", OLD, OtherGpu), ("renderscript", OLD, Other), ("le32", OLD, Other), ("le64", OLD, Other),
        ("arc", OLD, Other), ("avr", OLD, Other), ("bpf", OLD, Other), ("hexagon", OLD, Other), ("kalimba", OLD, Other),
        ("lanai", OLD, Other), ("msp430", OLD, Other), ("shave", OLD, Other), ("tce", OLD, Other), ("xcore", OLD, Other),
        ("csky", Some(V14), Other), ("m68k", Some(V14), Other), ("ve", Some(V14), Other), ("unknown", OLD, Other),
    ]
};

/// What each level of x86-64 adds to the one before it. LLVM 7 knows the features and not the levels.
const X86_LEVELS: [(&str, &str); 3] = [
    ("x86-64-v2", "+cx16,+sahf,+popcnt,+sse4.2"),
    ("x86-64-v3", "+avx2,+bmi,+bmi2,+f16c,+fma,+lzcnt,+movbe,+xsave"),
    ("x86-64-v4", "+avx512bw,+avx512cd,+avx512dq,+avx512vl"),
];

fn architecture(module: &Module) -> Option<(Option<Dialect>, Processor)> {
    let row = ARCHITECTURES.iter().find(|(start, ..)| module.triple.starts_with(start));
    row.map(|&(_, since, processor)| (since, processor))
}

impl Processor {
    pub fn of(module: &Module) -> Processor {
        architecture(module).map_or(Processor::Other, |(_, processor)| processor)
    }

    pub fn is_x86(self) -> bool {
        matches!(self, Processor::X86 | Processor::X86_64)
    }

    pub fn is_gpu(self) -> bool {
        matches!(self, Processor::AmdGpu | Processor::OtherGpu)
    }
}

/// A module with typed pointers may be for a target that never was in LLVM, or has left it. One with opaque pointers
/// is newer than `dialect`, and so is a target that it does not know.
pub fn check_triple(module: &Module, dialect: Dialect) -> Result<()> {
    let is_known = match architecture(module) {
        Some((since, _)) => since.is_some_and(|since| since <= dialect),
        None => module.triple.is_empty() || module.typed_pointers,
    };
    if is_known { Ok(()) } else { Err(lacks(format_args!("the target `{:.100}`", module.triple.as_str()), dialect)) }
}

/// LLVM 7 passes `fp128` in vector registers only on a processor with MMX, which its default one is not.
pub fn name_processor_for_7(module: &mut Module) {
    let has_quads = module.types.iter().any(|(_, kind)| *kind == TypeKind::Float(FloatKind::Fp128));
    if !has_quads || Processor::of(module) != Processor::X86_64 {
        return;
    }
    for id in module.order.clone() {
        module.edit(id, |module, function| {
            if !function.is_declaration()
                && module.attributes[function.attributes].function.string("target-cpu").is_none()
            {
                let processor = Attribute::String("target-cpu".into(), "x86-64".into());
                function.attributes =
                    module.attributes.changed(function.attributes, |list| list.function.insert(processor));
            }
        });
    }
}

/// Says in LLVM 7's words what its code generators would misread or miss.
pub fn generator_attributes_for_7(set: &mut AttributeSet) {
    let text = |key: &str, value: &str| Attribute::String(key.into(), value.into());
    // It would call a function of this name.
    set.0.retain(|attribute| *attribute != text("probe-stack", "inline-asm"));
    match set.string("frame-pointer") {
        Some("all") => set.insert(text("no-frame-pointer-elim", "true")),
        Some("non-leaf") => set.insert(text("no-frame-pointer-elim-non-leaf", "")),
        _ => {}
    }
    if let Some(level) = X86_LEVELS.iter().position(|(name, _)| set.string("target-cpu") == Some(name)) {
        let features = X86_LEVELS[..=level].iter().map(|(_, features)| *features).chain(set.string("target-features"));
        let features = features.collect::<Vec<_>>().join(",");
        set.insert(text("target-features", &features));
        set.insert(text("target-cpu", "x86-64"));
    }
}
