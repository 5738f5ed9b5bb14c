//! The second shared object, whose functions pass those of `NativeWindow.java` on to `libandroid.so`. It is apart from
//! the scripts' library so that that one imports nothing.

use lanewise_base::Result;
use lanewise_elf::{Binding, Fixup, Linker, Relocation, Section, SectionKind, Symbol, SymbolKind};
use lanewise_native::{Processor, empty_object};

use crate::Package;

const PAGE_BYTES: u64 = 16 << 10;
const R_X86_64_PC32: u32 = 2;
const R_ARM_REL32: u32 = 3;
const R_AARCH64_LD_PREL_LO19: u32 = 273;

/// Which of a JNI function's arguments the imported one takes. The environment is the first, and the class the second.
struct Forward {
    method: &'static str,
    import: &'static str,
    arguments: &'static [u8],
    /// The same in words of 32 bits, of which a `long` has two.
    words: &'static [u8],
}

const FORWARDS: [Forward; 3] = [
    Forward { method: "acquire", import: "ANativeWindow_fromSurface", arguments: &[0, 2], words: &[0, 2] },
    Forward {
        method: "configure",
        import: "ANativeWindow_setBuffersGeometry",
        arguments: &[2, 3, 4, 5],
        words: &[2, 4, 5, 6],
    },
    Forward { method: "release", import: "ANativeWindow_release", arguments: &[2], words: &[2] },
];

/// Code that ends in a jump through an address in memory, and the relocation that says where that address is.
fn x86_64(arguments: &[u8], pointer: usize) -> (Vec<u8>, Relocation) {
    const REGISTERS: [u8; 6] = [7, 6, 2, 1, 8, 9];
    const JUMP_THROUGH_MEMORY: [u8; 6] = [0xff, 0x25, 0, 0, 0, 0];
    let copy = |(&from, to): (&u8, u8)| crate::jni::x86_copy(to, REGISTERS[usize::from(from)]);
    let code: Vec<u8> = arguments.iter().zip(REGISTERS).flat_map(copy).chain(JUMP_THROUGH_MEMORY).collect();
    let offset = code.len() as u64 - 4;
    (code, Relocation { offset, symbol: pointer, kind: R_X86_64_PC32, addend: -4 })
}

fn aarch64(arguments: &[u8], pointer: usize) -> (Vec<u8>, Relocation) {
    const LOAD_X16: u32 = 0x5800_0010;
    let copies = arguments.iter().zip(0..).map(|(&from, to)| crate::jni::aarch64_copy(to, from.into()));
    let code = copies.chain([LOAD_X16, crate::jni::BR_X16]).flat_map(u32::to_le_bytes).collect();
    (code, Relocation { offset: 4 * arguments.len() as u64, symbol: pointer, kind: R_AARCH64_LD_PREL_LO19, addend: 0 })
}

/// It returns here, since a pointer that the function gives must become a `long`.
fn armv7(words: &[u8], pointer: usize) -> (Vec<u8>, Relocation) {
    const PUSH_R4_LR: u32 = 0xe92d_4010;
    const LOAD_DISTANCE_TO_R12: u32 = 0xe59f_c00c;
    const LOAD_R12_FROM_THAT_FAR: u32 = 0xe79f_c00c;
    const BLX_R12: u32 = 0xe12f_ff3c;
    const POP_R4_PC: u32 = 0xe8bd_8010;
    let copies = words.iter().zip(0..).map(|(&from, to)| crate::jni::armv7_fetch(to, from.into()));
    let call =
        [PUSH_R4_LR, LOAD_DISTANCE_TO_R12, LOAD_R12_FROM_THAT_FAR, BLX_R12, crate::jni::armv7_set(1, 0), POP_R4_PC];
    let code: Vec<u8> = copies.chain(call).chain([0]).flat_map(u32::to_le_bytes).collect();
    // The second load counts from two words before the distance.
    let relocation = Relocation { offset: code.len() as u64 - 4, symbol: pointer, kind: R_ARM_REL32, addend: 8 };
    (code, relocation)
}

fn apply(kind: u32, target: Option<u64>, address: u64, bytes: &mut [u8]) -> Fixup {
    let Some(target) = target else { return Fixup::LookUp(kind) };
    let distance = target.wrapping_sub(address) as u32;
    let word: &mut [u8; 4] = bytes.first_chunk_mut().expect("an instruction is there");
    let field = if kind == R_AARCH64_LD_PREL_LO19 { distance >> 2 << 5 } else { distance };
    *word = (u32::from_le_bytes(*word) | field).to_le_bytes();
    Fixup::Applied
}

/// `name` is that of the file.
pub fn shared_object(processor: Processor, runtimes: &[Package], name: &str) -> Result<Vec<u8>> {
    let (mut object, absolute) = empty_object(processor);
    let text = object.add_section(Section::new(".text", SectionKind::Code, 4, Vec::new()));
    let pointers = object.add_section(Section::new(".got", SectionKind::Writable, 8, vec![0; 8 * FORWARDS.len()]));
    for (forward, offset) in FORWARDS.iter().zip((0..).step_by(8)) {
        let import = object.add_symbol(Symbol::undefined(forward.import));
        object.sections[pointers].relocations.push(Relocation { offset, symbol: import, kind: absolute, addend: 0 });
        let pointer = object.add_symbol(Symbol {
            name: format!("{}.pointer", forward.import),
            kind: SymbolKind::Data,
            binding: Binding::Local,
            section: Some(pointers),
            offset,
            size: 8,
        });
        let (code, relocation) = match processor {
            Processor::AArch64 => aarch64(forward.arguments, pointer),
            Processor::Armv7 => armv7(forward.words, pointer),
            _ => x86_64(forward.arguments, pointer),
        };
        let start = object.sections[text].bytes.len() as u64;
        object.sections[text].relocations.push(Relocation { offset: start + relocation.offset, ..relocation });
        object.sections[text].bytes.extend(&code);
        for runtime in runtimes {
            object.add_symbol(Symbol {
                name: runtime.jni_name("NativeWindow", forward.method),
                kind: SymbolKind::Function,
                binding: Binding::Global,
                section: Some(text),
                offset: start,
                size: code.len() as u64,
            });
        }
    }
    object.shared(&Linker { page_size: PAGE_BYTES, apply, needed: &["libandroid.so"], name: Some(name) })
}
