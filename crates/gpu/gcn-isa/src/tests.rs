//! Every row of the table, in every form, against `llvm-mc-22`.

use std::io::Write;
use std::process::{Command, Stdio};

use crate::Feature;
use crate::*;

/// Instances of `op` in which every field has a value of its own.
fn instances(op: Op, isa: Isa) -> Vec<Inst> {
    let format = op.format();
    let generation = isa.generation;
    let signature = op.signature();
    let plain = Inst::new(op);
    let flagged = |flags| Inst { flags, imm: 20, ..plain };
    let dlc = Flags::DLC.when((isa.has(Feature::DlcFlag) || isa.has(Feature::ScopeField)) && !op.is_atomic());
    let scope = Flags::SC1.when(isa.has(Feature::ScopeFlags)) | Flags::SCOPE_DEV.when(isa.has(Feature::ScopeField));
    let can_return = !op.name().contains("add_f16") && !op.name().contains("fadd") || isa.has(Feature::FloatAddReturns);
    let shapes = match format {
        Format::Sopk => vec![Inst::with_imm(op, 3)],
        Format::Sopp if matches!(op, Op::s_waitcnt) => {
            vec![Inst::with_imm(op, Waits { vm: 9, exp: 2, lgkm: 5, km: 5 }.encode(generation))]
        }
        Format::Sopp if op.is_branch() => vec![Inst::with_imm(op, -3)],
        Format::Smem | Format::Lds if signature.sources[0] != Kind::None => vec![flagged(Flags::NONE)],
        Format::Valu => {
            let float = |index: usize| u8::from(signature.sources[index].is_float() && !op.name().contains("cndmask"));
            let long = Inst { form: Form::Long, neg: float(0), op_sel: op.is_row_permutation().into(), ..plain };
            let short = op.has_short_form(isa).then_some(plain);
            short.into_iter().chain(op.has_long_form(isa).then_some(long)).collect()
        }
        Format::Packed => vec![Inst { op_sel_hi: 7, ..plain }],
        Format::Matrix if op.name().contains("f64") => vec![plain],
        Format::Matrix => vec![Inst { control: 1 | 2 << 3 | 3 << 7, ..plain }],
        Format::Interp => vec![Inst { imm: 14, ..plain }],
        Format::Buffer if signature.results[0] == signature.sources[0] => {
            vec![Inst { flags: scope.when(matches!(op, Op::buffer_inv | Op::buffer_wbl2)), ..plain }]
        }
        Format::Flat if signature.results[0] == signature.sources[0] => {
            vec![Inst { form: Form::Global, flags: scope, ..plain }]
        }
        Format::Buffer | Format::Typed => {
            let control = if format == Format::Typed { 22 } else { 0 };
            let flags = [
                Flags::OFFEN | Flags::GLC.when(can_return),
                Flags::IDXEN | Flags::SLC | dlc | scope,
                Flags::ADDR64.when(isa.has(Feature::BufferAddr64)),
            ];
            flags.map(|flags| Inst { control, ..flagged(flags) }).into()
        }
        Format::Flat if !isa.has(Feature::FlatSegments) => {
            vec![Inst { flags: Flags::GLC, ..plain }, Inst { flags: Flags::SLC, ..plain }]
        }
        Format::Flat => {
            let mut based = Inst { form: Form::Global, imm: -8, flags: Flags::SLC | dlc | scope, ..plain };
            based.src[2].dwords = 2;
            let mut scratch = Inst { form: Form::Scratch, imm: 8, ..plain };
            scratch.src[0].dwords = 1;
            let global = Inst { form: Form::Global, ..flagged(Flags::GLC) };
            let flat = Inst { imm: 20.min(*isa.offsets(format, Form::Plain).end()), ..flagged(Flags::GLC) };
            [flat, global, based].into_iter().chain((!op.is_atomic()).then_some(scratch)).collect()
        }
        Format::Image => {
            let parts = op.name().split('_').skip(2);
            let extra = parts.map(|part| match part {
                "d" | "cd" => 2,
                "c" | "o" | "b" | "l" | "cl" | "mip" => 1,
                _ => 0,
            });
            let control = if op == Op::image_atomic_cmpswap { 3 } else { 1 };
            let mut inst = Inst {
                control,
                flags: Flags::UNORM | Flags::GLC | Flags::DA.when(!isa.has(Feature::ImageDimensions)),
                ..plain
            };
            inst.src[0].dwords = 1 + extra.sum::<u8>();
            vec![inst]
        }
        Format::Export => vec![Inst { control: 11, imm: 13, flags: Flags::DONE, ..plain }],
        _ => vec![plain],
    };
    shapes.into_iter().map(|inst| with_registers(inst, isa)).collect()
}

fn with_registers(mut inst: Inst, isa: Isa) -> Inst {
    let format = inst.op.format();
    let signature = inst.op.signature();
    let (results, sources) = inst.widths(isa);
    let scalar = format.is_scalar_alu() || format == Format::Smem || inst.op.name().starts_with("v_s_");
    let vgpr = |slot: u16, dwords| {
        let apart = if inst.op.is_matrix_product() { 32 } else { 16 };
        Operand::vgpr(apart * slot + if isa.has(Feature::AlignedVgprs) { 2 } else { 1 }, dwords)
    };
    let operand = |kind, slot: u16, dwords, scalar| match kind {
        _ if dwords == 0 => Operand::NONE,
        Kind::Mask if isa.has(Feature::CmpxWritesOnlyExec) && inst.op.is_cmpx() => Operand::new(Operand::EXEC, dwords),
        Kind::Mask => Operand::new(if inst.form == Form::Long { 6 } else { Operand::VCC }, dwords),
        Kind::Literal => Operand::new(Operand::LITERAL, 1),
        Kind::Accumulator => vgpr(1, dwords),
        Kind::Scalar if slot > 2 => Operand::new(Operand::M0, 1),
        Kind::Scalar => Operand::new(5, 1),
        _ if scalar => Operand::new(16 * slot, dwords),
        _ => vgpr(slot, dwords),
    };
    let dst = [0, 1].map(|index| operand(signature.results[index], 1, results[index], scalar));
    let src = [0, 1, 2, 3].map(|index| {
        let kind = signature.sources.get(index).copied().unwrap_or(Kind::None);
        operand(kind, 2 + index as u16, sources[index], scalar || format.is_vector_memory() && index > 1)
    });
    inst.dst = dst;
    inst.src = src;
    if inst.op == Op::s_waitcnt_vscnt {
        inst.src[0].code = Operand::NULL;
    }
    if matches!(inst.op, Op::s_sendmsg_rtn_b32 | Op::s_sendmsg_rtn_b64 | Op::s_barrier_signal) {
        inst.src[0].code = 131;
    }
    if inst.op == Op::v_writelane_b32 {
        inst.src[1] = Operand::new(131, 1);
    }
    if matches!(format, Format::Buffer | Format::Image) && inst.dst[0].is_some() && inst.src[1].is_some() {
        inst.dst[0] = inst.src[1];
    }
    inst.literal = if inst.has_literal() { 0x1234_5678 } else { 0 };
    inst
}

fn assemble(processor: &str, text: String) -> Vec<Vec<u8>> {
    let mut command = Command::new("llvm-mc-22");
    command.args(["-triple=amdgcn", "-show-encoding", &format!("-mcpu={processor}")]);
    let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = piped.spawn().expect("llvm-mc-22 is installed");
    let mut input = child.stdin.take().unwrap();
    std::thread::spawn(move || input.write_all(text.as_bytes()));
    let output = child.wait_with_output().unwrap();
    assert!(output.status.success(), "{processor}: {}", String::from_utf8_lossy(&output.stderr));
    let bytes = |list: &str| list.split(',').map(|byte| u8::from_str_radix(&byte[2..4], 16).unwrap()).collect();
    String::from_utf8_lossy(&output.stdout)
        .lines()
        .filter_map(|x| x.split_once("encoding: ["))
        .map(|x| bytes(x.1))
        .collect()
}

#[test]
fn every_instruction_prints_encodes_and_decodes_as_llvm_does() {
    let mut wrong = Vec::new();
    let graphics = ["verde", "bonaire", "tonga", "gfx906", "gfx1012", "gfx1030", "gfx1100", "gfx1150", "gfx1201"];
    for name in graphics.into_iter().chain(["gfx908", "gfx90a", "gfx942", "gfx950"]) {
        let isa = Processor::named(name).unwrap().isa();
        let insts: Vec<_> =
            Op::all().filter(|op| op.exists(isa.generation)).flat_map(|op| instances(op, isa)).collect();
        let expected = assemble(name, insts.iter().map(|inst| inst.text(isa) + "\n").collect());
        assert_eq!(expected.len(), insts.len());
        for (inst, expected) in insts.iter().zip(expected) {
            let mut bytes = Vec::new();
            inst.encode(isa, &mut bytes);
            let decoded = Inst::decode(isa, &expected).map(|mut decoded| {
                if inst.op.format() == Format::Image {
                    // The size of the address is not encoded.
                    decoded.inst.src[0].dwords = inst.src[0].dwords;
                }
                (decoded.inst.text(isa), 4 * decoded.dwords)
            });
            let right = bytes == expected && decoded == Some((inst.text(isa), 4 * inst.dwords(isa)));
            if !right || inst.check(isa).is_err() {
                let text = inst.text(isa);
                let rule = inst.check(isa);
                wrong.push(format!("{name}: {text}: {bytes:02x?}, not {expected:02x?}; {decoded:?}; {rule:?}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn the_constant_bus_is_counted() {
    let mut inst = Inst { form: Form::Long, ..Inst::new(Op::v_cndmask_b32) };
    inst.dst[0] = Operand::vgpr(0, 1);
    inst.src = [Operand::new(0, 1), Operand::vgpr(1, 1), Operand::new(Operand::VCC, 2), Operand::NONE];
    assert_eq!(inst.check(Isa { generation: Generation::Gfx9, wave32: false }), Err("too many scalar operands"));
    assert_eq!(inst.check(Isa { generation: Generation::Rdna2, wave32: false }), Ok(()));
}

#[test]
fn a_dual_issue_pair_is_two_instructions() {
    let isa = Processor::named("gfx1100").unwrap().isa();
    let code = assemble("gfx1100", "v_dual_mov_b32 v0, 0x777 :: v_dual_and_b32 v3, s2, v6".into()).remove(0);
    let pair = Inst::decode(isa, &code).unwrap();
    assert_eq!(pair.inst.text(isa), "v_mov_b32_e32 v0, 0x777");
    assert_eq!(pair.dual.unwrap().text(isa), "v_and_b32_e32 v3, s2, v6");
    assert!(Inst::decode(isa, &code[..8]).is_none());
}
