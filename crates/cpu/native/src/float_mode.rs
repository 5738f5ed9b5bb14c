//! An entry that runs compiled code with rounding to nearest, denormals and no traps, whatever mode its caller has.
//! It gives the caller back its mode and its exception flags.

use crate::Processor;

/// Keeps the alignment of the code that follows.
const ENTRY_BYTES: usize = 64;

#[rustfmt::skip]
const X86: [&[u8]; 8] = [
    &[0x50],                                            // push rax: room, and the stack's alignment
    &[0x0f, 0xae, 0x1c, 0x24],                          // stmxcsr [rsp]
    &[0xc7, 0x44, 0x24, 0x04, 0x80, 0x1f, 0x00, 0x00],  // mov dword [rsp + 4], 0x1f80
    &[0x0f, 0xae, 0x54, 0x24, 0x04],                    // ldmxcsr [rsp + 4]
    &[0xe8, ENTRY_BYTES as u8 - 23, 0x00, 0x00, 0x00],  // call the code, counted from this instruction's end
    &[0x0f, 0xae, 0x14, 0x24],                          // ldmxcsr [rsp]
    &[0x59],                                            // pop rcx
    &[0xc3],                                            // ret
];
const X86_BREAKPOINT: u8 = 0xcc;

const AARCH64: [u32; 12] = [
    0xa9be_7bfd,                                // stp x29, x30, [sp, #-32]!
    0x9100_03fd,                                // mov x29, sp
    0xd53b_4409,                                // mrs x9, fpcr
    0xd53b_442a,                                // mrs x10, fpsr
    0xa901_2be9,                                // stp x9, x10, [sp, #16]
    0xd51b_441f,                                // msr fpcr, xzr
    0x9400_0000 | (ENTRY_BYTES as u32 / 4 - 6), // bl to the code, counted in words from here
    0xa941_2be9,                                // ldp x9, x10, [sp, #16]
    0xd51b_4409,                                // msr fpcr, x9
    0xd51b_442a,                                // msr fpsr, x10
    0xa8c2_7bfd,                                // ldp x29, x30, [sp], #32
    0xd65f_03c0,                                // ret
];

const ARMV7: [u32; 7] = [
    0xe92d_4010,                                // push {r4, lr}
    0xeef1_4a10,                                // vmrs r4, fpscr
    0xe3a0_c000,                                // mov r12, #0
    0xeee1_ca10,                                // vmsr fpscr, r12
    0xeb00_0000 | (ENTRY_BYTES as u32 / 4 - 6), // bl to the code, counted in words from two further on
    0xeee1_4a10,                                // vmsr fpscr, r4
    0xe8bd_8010,                                // pop {r4, pc}
];

/// `code` is position-independent, starts with its entry, and takes all its arguments in registers.
pub fn with_float_mode_entry(processor: Processor, code: &[u8]) -> Vec<u8> {
    let (mut bytes, filling) = match processor {
        Processor::AArch64 => (AARCH64.map(u32::to_le_bytes).concat(), 0),
        Processor::Armv7 => (ARMV7.map(u32::to_le_bytes).concat(), 0),
        _ => (X86.concat(), X86_BREAKPOINT),
    };
    bytes.resize(ENTRY_BYTES, filling);
    bytes.extend(code);
    bytes
}
