//! The machine code of the methods of `Native.java`. Each gets the JNI environment and its class before its arguments.

use lanewise_native::Processor;

/// How far the table lies from the start of the function `table`.
pub const TABLE_DISTANCE: u8 = 64;

/// The index of `NewDirectByteBuffer` among the environment's functions.
const NEW_BUFFER: u32 = 229;
const READ_AND_WRITE: u8 = 3;
const PRIVATE_AND_ANONYMOUS: u8 = 0x22;
pub const BR_X16: u32 = 0xd61f_0200;

fn x86_prefix(register: u8, operand: u8) -> u8 {
    0x48 | register >> 3 << 2 | operand >> 3
}

/// From one register to another.
pub fn x86_copy(to: u8, from: u8) -> Vec<u8> {
    vec![x86_prefix(from, to), 0x89, 0xc0 | (from & 7) << 3 | to & 7]
}

pub fn aarch64_copy(to: u32, from: u32) -> u32 {
    0xaa00_03e0 | from << 16 | to
}

/// `place` counts a call's words, of which the first four are in registers and the rest on the stack.
pub fn armv7_fetch(to: u32, place: u32) -> u32 {
    match place.checked_sub(4) {
        None => 0xe1a0_0000 | to << 12 | place,
        Some(on_stack) => 0xe59d_0000 | to << 12 | (4 * on_stack),
    }
}

pub fn armv7_set(to: u32, number: u8) -> u32 {
    0xe3a0_0000 | to << 12 | u32::from(number)
}

/// `table` comes first.
pub fn functions(processor: Processor) -> Vec<(&'static str, Vec<u8>)> {
    let codes = match processor {
        Processor::AArch64 => aarch64(),
        Processor::Armv7 => armv7(),
        _ => x86_64(),
    };
    ["table", "map", "unmap", "view", "run"].into_iter().zip(codes).collect()
}

fn x86_64() -> [Vec<u8>; 5] {
    const MMAP: u8 = 9;
    const MUNMAP: u8 = 11;
    let [rax, rcx, rdx, rsi, rdi, r8, r9, r10] = [0, 1, 2, 6, 7, 8, 9, 10u8];
    let copy = x86_copy;
    let set = |to, number: i32| [[x86_prefix(0, to), 0xc7, 0xc0 | to & 7].as_slice(), &number.to_le_bytes()].concat();
    let call_system = |number: u8| [set(rax, number.into()), vec![0x0f, 0x05, 0xc3]].concat();
    let lea_rax_and_return = vec![0x48, 0x8d, 0x05, TABLE_DISTANCE - 7, 0, 0, 0, 0xc3];
    let load_rax_from_rdi = vec![0x48, 0x8b, 0x07];
    let load_rcx_from_stack = vec![0x48, 0x8b, 0x4c, 0x24, 8];
    let jump_through_rax = vec![0xff, 0xa0];
    let jump_to_rax = vec![0xff, 0xe0];
    let access = set(rdx, READ_AND_WRITE.into());
    let kind = set(r10, PRIVATE_AND_ANONYMOUS.into());
    [
        lea_rax_and_return,
        [set(rdi, 0), copy(rsi, rdx), access, kind, set(r8, -1), set(r9, 0), call_system(MMAP)].concat(),
        [copy(rdi, rdx), copy(rsi, rcx), call_system(MUNMAP)].concat(),
        [copy(rsi, rdx), copy(rdx, rcx), load_rax_from_rdi, jump_through_rax, (8 * NEW_BUFFER).to_le_bytes().into()]
            .concat(),
        [copy(rax, rdx), copy(rdi, rcx), copy(rsi, r8), copy(rdx, r9), load_rcx_from_stack, jump_to_rax].concat(),
    ]
}

fn aarch64() -> [Vec<u8>; 5] {
    const MMAP: u8 = 222;
    const MUNMAP: u8 = 215;
    const SVC: u32 = 0xd400_0001;
    const RET: u32 = 0xd65f_03c0;
    const SET_X4_TO_MINUS_ONE: u32 = 0x9280_0004;
    let copy = aarch64_copy;
    let set = |to: u32, number: u8| 0xd280_0000 | u32::from(number) << 5 | to;
    let load = |to: u32, from: u32, index: u32| 0xf940_0000 | index << 10 | from << 5 | to;
    let adr_x0 = 0x1000_0000 | u32::from(TABLE_DISTANCE / 4) << 5;
    let access = set(2, READ_AND_WRITE);
    let kind = set(3, PRIVATE_AND_ANONYMOUS);
    let codes: [&[u32]; 5] = [
        &[adr_x0, RET],
        &[set(0, 0), copy(1, 2), access, kind, SET_X4_TO_MINUS_ONE, set(5, 0), set(8, MMAP), SVC, RET],
        &[copy(0, 2), copy(1, 3), set(8, MUNMAP), SVC, RET],
        &[copy(1, 2), copy(2, 3), load(16, 0, 0), load(16, 16, NEW_BUFFER), BR_X16],
        &[copy(16, 2), copy(0, 3), copy(1, 4), copy(2, 5), copy(3, 6), BR_X16],
    ];
    codes.map(|words| words.iter().flat_map(|word| word.to_le_bytes()).collect())
}

/// A `long` takes two words, of which the low one is enough, except in a result.
fn armv7() -> [Vec<u8>; 5] {
    const MMAP2: u8 = 192;
    const MUNMAP: u8 = 91;
    const SVC: u32 = 0xef00_0000;
    const PUSH_R4_R5_R7_LR: u32 = 0xe92d_40b0;
    const POP_R4_R5_R7_PC: u32 = 0xe8bd_80b0;
    const SET_R4_TO_MINUS_ONE: u32 = 0xe3e0_4000;
    /// The last 4,096 numbers are errors.
    const TEST_R0_FOR_ERROR: u32 = 0xe370_0a01;
    const SET_R1_TO_MINUS_ONE_IF_SO: u32 = 0x23e0_1000;
    const BX_R12: u32 = 0xe12f_ff1c;
    const BX_LR: u32 = 0xe12f_ff1e;
    let [r12, pc] = [12, 15];
    let fetch = armv7_fetch;
    let set = armv7_set;
    let load = |to: u32, from: u32, index: u32| 0xe590_0000 | from << 16 | to << 12 | (4 * index);
    let adr_r0 = 0xe28f_0000 | u32::from(TABLE_DISTANCE - 8);
    let map =
        [set(0, 0), fetch(1, 2), set(2, READ_AND_WRITE), set(3, PRIVATE_AND_ANONYMOUS), SET_R4_TO_MINUS_ONE, set(5, 0)];
    let widen = [set(1, 0), TEST_R0_FOR_ERROR, SET_R1_TO_MINUS_ONE_IF_SO];
    let codes: [&[u32]; 5] = [
        &[adr_r0, set(1, 0), BX_LR],
        &[&[PUSH_R4_R5_R7_LR], &map[..], &[set(7, MMAP2), SVC], &widen, &[POP_R4_R5_R7_PC]].concat(),
        &[fetch(0, 2), fetch(1, 4), PUSH_R4_R5_R7_LR, set(7, MUNMAP), SVC, POP_R4_R5_R7_PC],
        &[fetch(1, 2), fetch(2, 4), fetch(3, 5), load(r12, 0, 0), load(pc, r12, NEW_BUFFER)],
        &[fetch(r12, 2), fetch(0, 4), fetch(1, 6), fetch(2, 8), fetch(3, 10), BX_R12],
    ];
    codes.map(|words| words.iter().flat_map(|word| word.to_le_bytes()).collect())
}
