//! The entries of a shared object, which pick the copy of a kernel that suits the processor they find.

use lanewise_elf::{Binding, Object, Relocation};

use crate::object::R_X86_64_PC32;
use crate::{CompiledKernel, Definition, Processor, code_symbol, define, runs_symbol};

const CODE_ALIGN: u64 = lanewise_machine::CODE_ALIGN as u64;
const ENTRY_ALIGN: u64 = 16;

/// Gives the level of x86-64, from 1 to 4, in `eax`, and keeps the registers of arguments. It tests what
/// `Processor::of_host` does. Only the first call asks the processor, since a virtual machine takes microseconds to answer.
#[rustfmt::skip]
const FIND_LEVEL: [&[u8]; 35] = [
    &[0x8b, 0x05, 0, 0, 0, 0],              // mov eax, [known]
    &[0x85, 0xc0],                          // test eax, eax
    &[0x74, 0x01],                          // jz over the return
    &[0xc3],                                // ret
    &[0x53, 0x51, 0x52],                    // push rbx, rcx, rdx
    &[0x41, 0xb8, 0x01, 0x00, 0x00, 0x00],  // mov r8d, 1
    &[0xb8, 0x01, 0x00, 0x00, 0x00],        // mov eax, 1
    &[0x0f, 0xa2, 0xf7, 0xd1],              // cpuid; not ecx
    &[0xf7, 0xc1, 0x01, 0x02, 0x98, 0x00],  // test ecx, SSE3 | SSSE3 | SSE4.1 | SSE4.2 | POPCNT
    &[0x75, 0x47],                          // jnz done
    &[0x41, 0xff, 0xc0],                    // inc r8d
    &[0xf7, 0xc1, 0x00, 0x10, 0x00, 0x38],  // test ecx, FMA | OSXSAVE | AVX | F16C
    &[0x75, 0x3c],                          // jnz done
    &[0xb8, 0x01, 0x00, 0x00, 0x80],        // mov eax, 0x80000001
    &[0x0f, 0xa2],                          // cpuid
    &[0xf6, 0xc1, 0x20],                    // test cl, LZCNT
    &[0x74, 0x30],                          // jz done
    &[0xb8, 0x07, 0x00, 0x00, 0x00],        // mov eax, 7
    &[0x31, 0xc9, 0x0f, 0xa2, 0xf7, 0xd3],  // xor ecx, ecx; cpuid; not ebx
    &[0x31, 0xc9, 0x0f, 0x01, 0xd0],        // xor ecx, ecx; xgetbv: the registers that the system saves
    &[0xf7, 0xd0],                          // not eax
    &[0xf7, 0xc3, 0x28, 0x01, 0x00, 0x00],  // test ebx, BMI1 | AVX2 | BMI2
    &[0x75, 0x16],                          // jnz done
    &[0xa8, 0x06],                          // test al, xmm | ymm
    &[0x75, 0x12],                          // jnz done
    &[0x41, 0xff, 0xc0],                    // inc r8d
    &[0xf7, 0xc3, 0x00, 0x00, 0x03, 0xd0],  // test ebx, AVX-512 F | DQ | CD | BW | VL
    &[0x75, 0x07],                          // jnz done
    &[0xa8, 0xe0],                          // test al, k | zmm
    &[0x75, 0x03],                          // jnz done
    &[0x41, 0xff, 0xc0],                    // inc r8d
    &[0x44, 0x89, 0xc0],                    // done: mov eax, r8d
    &[0x5a, 0x59, 0x5b],                    // pop rdx, rcx, rbx
    &[0x89, 0x05, 0, 0, 0, 0],              // mov [known], eax
    &[0xc3],                                // ret
];
const CALL: &[u8] = &[0xe8];
const COMPARE_AL: u8 = 0x3c;
const JUMP_IF_AT_LEAST: [u8; 2] = [0x0f, 0x83];
/// `setae al; movzx eax, al; ret`
const RETURN_WHETHER_AT_LEAST: [u8; 7] = [0x0f, 0x93, 0xc0, 0x0f, 0xb6, 0xc0, 0xc3];
/// The header never calls a kernel that has no copy for the processor.
const TRAP: [u8; 2] = [0x0f, 0x0b];

/// `mov w0, #1; ret`
const AARCH64_RETURN_TRUE: [u32; 2] = [0x5280_0020, 0xd65f_03c0];
/// `mov r0, #1; bx lr`
const ARMV7_RETURN_TRUE: [u32; 2] = [0xe3a0_0001, 0xe12f_ff1e];

/// Adds kernels to an object's section of code.
pub struct Dispatcher {
    text: usize,
    /// On x86-64, the symbol of [`FIND_LEVEL`].
    find_level: Option<usize>,
}

/// Machine code for x86-64, and the places in it that hold the distance to a symbol.
#[derive(Default)]
struct Stub {
    bytes: Vec<u8>,
    distances: Vec<(usize, usize)>,
}

impl Stub {
    fn refer(&mut self, opcode: &[u8], symbol: usize) {
        self.bytes.extend(opcode);
        self.distances.push((self.bytes.len(), symbol));
        self.bytes.extend([0; 4]);
    }

    fn compare_level(&mut self, processor: Processor) {
        self.bytes.extend([COMPARE_AL, processor as u8 + 2]);
    }

    fn define(&self, object: &mut Object, text: usize, name: String, binding: Binding) -> usize {
        let own = define(object, text, Definition { binding, ..Definition::exported(name, ENTRY_ALIGN, &self.bytes) });
        for &(place, symbol) in &self.distances {
            // A distance counts from its own end.
            let relocation = Relocation { offset: own.offset + place as u64, symbol, kind: R_X86_64_PC32, addend: -4 };
            object.sections[text].relocations.push(relocation);
        }
        own.symbol
    }
}

fn local(name: String, align: u64, bytes: &[u8]) -> Definition<'_> {
    Definition { binding: Binding::Local, ..Definition::exported(name, align, bytes) }
}

impl Dispatcher {
    /// `text` and `data` are sections of the object.
    pub fn new(object: &mut Object, processor: Processor, text: usize, data: usize) -> Dispatcher {
        let find_level = processor.is_x86().then(|| {
            let known = define(object, data, local("known_level".into(), 4, &[0; 4])).symbol;
            let bytes = FIND_LEVEL.concat();
            let distances = vec![(2, known), (bytes.len() - 5, known)];
            Stub { bytes, distances }.define(object, text, "find_level".into(), Binding::Local)
        });
        Dispatcher { text, find_level }
    }

    pub fn add(&self, object: &mut Object, compiled: &CompiledKernel) {
        let entry = code_symbol(&compiled.kernel);
        let runs = runs_symbol(&compiled.kernel);
        let (narrowest, first_copy) = &compiled.copies[0];
        let Some(find_level) = self.find_level else {
            let answer = if *narrowest == Processor::AArch64 { AARCH64_RETURN_TRUE } else { ARMV7_RETURN_TRUE };
            define(object, self.text, Definition::exported(entry, CODE_ALIGN, &first_copy.bytes));
            define(object, self.text, Definition::exported(runs, ENTRY_ALIGN, &answer.map(u32::to_le_bytes).concat()));
            return;
        };

        let mut choice = Stub::default();
        choice.refer(CALL, find_level);
        for (processor, code) in compiled.copies.iter().rev() {
            let copy =
                define(object, self.text, local(format!("{entry}.{}", processor.name()), CODE_ALIGN, &code.bytes));
            choice.compare_level(*processor);
            choice.refer(&JUMP_IF_AT_LEAST, copy.symbol);
        }
        choice.bytes.extend(TRAP);
        choice.define(object, self.text, entry, Binding::Global);

        let mut test = Stub::default();
        test.refer(CALL, find_level);
        test.compare_level(*narrowest);
        test.bytes.extend(RETURN_WHETHER_AT_LEAST);
        test.define(object, self.text, runs, Binding::Global);
    }
}
