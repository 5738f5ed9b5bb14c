//! Compiles small functions, and reads the bytes back with a decoder that shares nothing with the encoder.
//! What the code computes is checked by the files under `tests/run`.

use lanewise_base::Result;
use lanewise_kir::{EntityRef, FuncId};
use lanewise_machine::{Callees, Code, Generator};
use lanewise_x64::{Isa, X64};

const ISAS: [Isa; 2] = [Isa::Avx2, Isa::Avx512];

fn untuned(isa: Isa) -> X64 {
    X64 { isa, for_zen: false }
}

/// `body` has the pointers `%in` and `%out`, and writes `xN` for the vectors' lanes.
fn compile(body: &str, isa: Isa) -> Result<Code> {
    compile_by(body, untuned(isa))
}

fn compile_by(body: &str, back_end: X64) -> Result<Code> {
    let body = body.replace("xN", &format!("x{}", back_end.isa.lanes()));
    let module =
        lanewise_kir::parse(&format!("kernel @k(%in: ptr.global, %out: ptr.global) {{\nentry:\n{body}\nreturn\n}}"));
    back_end.kernel(module.unwrap().functions[FuncId::new(0)].clone(), &Callees::new())
}

#[test]
fn a_vector_fills_the_widest_register() {
    let body = "%x: f32xN = load_lanes %in, 1:i1xN
        %root: f32xN = sqrt %x
        store_lanes %out, %root, 1:i1xN";
    let [avx2, avx512] = ISAS.map(|isa| untuned(isa).assembly(&compile(body, isa).unwrap()));
    assert!(avx2.contains("vsqrtps ymm") && !avx2.contains("zmm"), "{avx2}");
    assert!(avx512.contains("vsqrtps zmm"), "{avx512}");
}

#[test]
fn only_zen_takes_a_byte_out_by_one_instruction() {
    let body = "%x: i32 = load 4 %in
        %shifted: i32 = lshr %x, 16:i32
        %byte: i32 = and %shifted, 255:i32
        store 4 %out, %byte";
    for for_zen in [false, true] {
        let back_end = X64 { isa: Isa::Avx2, for_zen };
        let text = back_end.assembly(&compile_by(body, back_end).unwrap());
        assert_eq!(text.contains("bextr") && text.contains("0x810"), for_zen, "{text}");
    }
}

/// One byte holds a displacement from -128 to 127, which AVX-512 counts in whole vectors.
#[test]
fn displacements_around_the_short_form_survive() {
    for isa in ISAS {
        for offset in [64i64, 124, 128, -128, -132, 127 * 64, 128 * 64, -128 * 64, -129 * 64, 0x1234_5678] {
            let body = format!(
                "%at: ptr.global = ptradd %in, {offset}:i64
                %x: i32xN = load_lanes %at, 1:i1xN
                store_lanes %out, %x, 1:i1xN"
            );
            let text = untuned(isa).assembly(&compile(&body, isa).unwrap());
            let sign = if offset < 0 { '-' } else { '+' };
            assert!(text.contains(&format!("{sign}{:#x}]", offset.abs())), "{offset} on {isa:?}:\n{text}");
        }
    }
}

#[test]
fn only_what_the_registers_cannot_hold_is_spilled() {
    let mut loads = String::new();
    let mut stores = String::new();
    for index in 0..24 {
        let offset = 64 * index;
        loads += &format!("%from{index}: ptr.global = ptradd %in, {offset}:i64\n");
        loads += &format!("%v{index}: i32xN = load_lanes %from{index}, 1:i1xN\n");
        stores += &format!("%to{index}: ptr.global = ptradd %out, {offset}:i64\n");
        stores += &format!("store_lanes %to{index}, %v{index}, 1:i1xN\n");
    }
    let [avx2, avx512] = ISAS.map(|isa| compile(&format!("{loads}{stores}"), isa).unwrap());
    assert!(avx2.spills >= 8 && avx2.frame_bytes >= 8 * 32, "{}", untuned(Isa::Avx2).assembly(&avx2));
    assert_eq!(avx512.spills, 0, "{}", untuned(Isa::Avx512).assembly(&avx512));
}

#[test]
fn an_operation_without_an_instruction_is_an_error() {
    let body = "%x: f32 = load 4 %in
        %y: f32 = intrinsic @unknown pure %x
        store 4 %out, %y";
    for isa in ISAS {
        assert!(compile(body, isa).is_err(), "{isa:?}");
    }
}
