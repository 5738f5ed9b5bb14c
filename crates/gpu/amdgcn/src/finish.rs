//! Puts real registers into the instructions, chooses short encodings, and tidies control flow.

use lanewise_gcn_isa::{Feature, Flags, Form, Format, Inst, Isa, Kind, Op, Op::*, Operand};

use crate::allocate::Allocation;
use crate::hardware::Hardware;
use crate::mir::{Arg, Code, Line, Node, Reference, Role, swapped};

/// A region this short costs less to run with no lanes than to branch around.
const SHORT_REGION: usize = 10;

pub fn finish(code: &Code, allocation: &Allocation, isa: Isa) -> Vec<Vec<Line>> {
    let stack_scale = if isa.has(Hardware::ArchitectedScratch) { 1 } else { isa.lanes() };
    let frame_size = code.frame.bytes.next_multiple_of(16) * stack_scale;
    let mut blocks = Vec::with_capacity(code.blocks.len());
    for block in &code.blocks {
        let mut lines: Vec<Line> = Vec::with_capacity(block.nodes.len());
        for node in block.nodes.iter().filter(|node| node.role != Role::Marker) {
            let Some(mut inst) = instruction(node, allocation, isa) else { continue };
            let mut reference = node.reference;
            if reference == Reference::FrameSize {
                let (operand, literal) = constant(frame_size, isa);
                inst.src.iter_mut().filter(|source| source.is_literal()).for_each(|source| *source = operand);
                inst.literal = literal;
                reference = Reference::None;
            }
            if inst.op == s_endpgm {
                lines.pop_if(|last| only_sets_exec(&last.inst));
            }
            if reference == Reference::None {
                if lines.last_mut().is_some_and(|last| join_moves(&mut last.inst, &inst)) {
                    continue;
                }
                inst = shortened(inst, isa);
            }
            lines.push(Line { inst, reference });
        }
        blocks.push(lines);
    }
    simplify_branches(&mut blocks);
    blocks
}

fn constant(bits: u32, isa: Isa) -> (Operand, u32) {
    match Operand::inline_code(bits.into(), Kind::I32, isa) {
        Some(code) => (Operand::new(code, 1), 0),
        None => (Operand::new(Operand::LITERAL, 1), bits),
    }
}

fn instruction(node: &Node, allocation: &Allocation, isa: Isa) -> Option<Inst> {
    let mut inst = node.inst;
    if node.role != Role::Copy {
        let explicit = if matches!(inst.op, s_swappc_b64 | s_setpc_b64) { 1 } else { 4 };
        inst.dst.iter_mut().zip(&node.dst).take(explicit).for_each(|(to, &arg)| *to = allocation.operand(arg));
        inst.src.iter_mut().zip(&node.src).take(explicit).for_each(|(to, &arg)| *to = allocation.operand(arg));
        return Some(inst);
    }
    inst.dst[0] = allocation.operand(node.dst[0]);
    (inst.src[0], inst.literal) = match node.src[0] {
        Arg::Undef => return None,
        Arg::Const(bits) => constant(bits, isa),
        register => (allocation.operand(register), 0),
    };
    inst.op = match (inst.dst[0].is_vgpr(), inst.src[0].is_vgpr()) {
        (true, _) => v_mov_b32,
        (false, true) => v_readfirstlane_b32,
        (false, false) => s_mov_b32,
    };
    (inst.dst[0] != inst.src[0]).then_some(inst)
}

/// Turns two moves into the halves of an SGPR pair into one.
fn join_moves(low: &mut Inst, high: &Inst) -> bool {
    let is_pair = |a: Operand, b: Operand| a.is_scalar() && a.code.is_multiple_of(2) && b.code == a.code + 1;
    let from = low.src[0];
    let upper = high.src[0];
    let extends = matches!((from.code, upper.code), (128..=192, 128) | (193..=208, 193));
    let joins = (low.op, high.op) == (s_mov_b32, s_mov_b32)
        && is_pair(low.dst[0], high.dst[0])
        && (extends || is_pair(from, upper));
    if joins {
        low.op = s_mov_b64;
        low.dst[0].dwords = 2;
        low.src[0].dwords = 2;
    }
    joins
}

fn shortened(inst: Inst, isa: Isa) -> Inst {
    let small = i16::try_from(inst.literal as i32).ok().map(i32::from);
    if let (true, Some(imm)) = (inst.op.format().is_scalar_alu(), small) {
        let updates = inst.dst[0] == inst.src[0] && inst.src[1].is_literal();
        let op = match inst.op {
            s_mov_b32 if inst.src[0].is_literal() => s_movk_i32,
            s_add_i32 if updates => s_addk_i32,
            s_mul_i32 if updates => s_mulk_i32,
            _ => return inst,
        };
        return Inst { dst: inst.dst, ..Inst::with_imm(op, imm) };
    }
    if inst.form != Form::Long || inst.flags.has(Flags::CLAMP) {
        return inst;
    }
    let mut short = Inst { form: Form::Plain, ..inst };
    if inst.op == v_fma_f32 && inst.dst[0] == inst.src[2] && isa.has(Feature::FmaAccumulate) {
        short.op = v_fmac_f32;
    } else if inst.op == v_fma_f32 && inst.src[2].is_literal() && inst.src[0].is_vgpr() && inst.src[1].is_vgpr() {
        short.op = v_fmaak_f32;
    }
    if short.fits_short_form(isa) {
        return short;
    }
    short.src.swap(0, 1);
    let turned = swapped(short.op).map(|op| Inst { op, ..short });
    turned.filter(|turned| turned.fits_short_form(isa)).unwrap_or(inst)
}

pub fn opposite_branch(op: Op) -> Op {
    s_cbranch_scc0.plus((op as usize - s_cbranch_scc0 as usize) ^ 1)
}

fn only_sets_exec(inst: &Inst) -> bool {
    matches!(inst.op, s_mov_b32 | s_mov_b64) && inst.dst[0].code == Operand::EXEC
}

fn simplify_branches(blocks: &mut [Vec<Line>]) {
    // For each block, the first from there on that has instructions.
    let mut next_code = vec![blocks.len(); blocks.len() + 1];
    for index in (0..blocks.len()).rev() {
        let following = next_code[index + 1];
        while let Some(&last) = blocks[index].last() {
            let next = blocks.get(following).and_then(|block| block.first()).copied();
            let overwritten = next.is_some_and(|next| next.inst.op == s_endpgm || only_sets_exec(&next.inst));
            let target = last.target().filter(|&target| target > index);
            let harmless = |line: &Line| {
                line.inst.op.format().is_scalar_alu() && line.inst.op != s_swappc_b64
                    || line.inst.op.format() == Format::Valu
            };
            let skips_little = |target: usize| {
                let region = || blocks[following..target.max(following)].iter().flatten();
                region().nth(SHORT_REGION).is_none() && region().all(harmless)
            };
            if only_sets_exec(&last.inst) && overwritten
                || target.is_some_and(|target| next_code[target] == following)
                || last.inst.op == s_cbranch_execz && target.is_some_and(skips_little)
            {
                blocks[index].pop();
                continue;
            }
            // A branch over a lone jump. Only this block leads to the one that holds a loop's back edge.
            if let (Some(target), [jump]) = (target, blocks.get(index + 1).map_or(&[][..], Vec::as_slice)) {
                let back = jump.target().filter(|&header| header <= index && jump.inst.op == s_branch);
                if let Some(header) = back.filter(|_| last.inst.op != s_branch && target == index + 2) {
                    *blocks[index].last_mut().expect("the branch") =
                        Line::branch(opposite_branch(last.inst.op), header);
                    blocks[index + 1].clear();
                    next_code[index + 1] = next_code[index + 2];
                }
            }
            break;
        }
        next_code[index] = if blocks[index].is_empty() { next_code[index + 1] } else { index };
    }
}
