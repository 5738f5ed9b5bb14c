//! Control flow: branches where all lanes agree, EXEC masks where they may not, and copies for block parameters.

use lanewise_base::Result;
use lanewise_gcn_isa::{Form, Inst, Op as Machine, Op::*};
use lanewise_kir::{Block as SourceBlock, Edge, Op, Terminator, Value};
use lanewise_opt::{Node as Region, first_block, last_block};
use rustc_hash::FxHashMap;

use super::words::{ONES, ZERO};
use super::{Selector, Val, memory};
use crate::mir::{Arg, Block, File, Node, Reference, Role};
use crate::{Convention, Stage};

/// A branch whose target is not known yet: its block and its place there.
type Unresolved = (usize, usize);

impl<'a> Selector<'a> {
    pub(super) fn start_block(&mut self, linear: &[usize], logical: &[usize]) -> usize {
        let predecessors = [linear, logical].map(|list| list.iter().map(|&block| block as u32).collect());
        self.code.blocks.push(Block { nodes: Vec::new(), predecessors, loop_depth: self.loop_depth });
        self.current = self.code.blocks.len() - 1;
        self.settled = false;
        self.current
    }

    fn next_block(&mut self) -> usize {
        self.start_block(&[self.current], &[self.current])
    }

    fn branch(&mut self, op: Machine) -> Unresolved {
        self.effect(Inst::new(op), &[], &[]);
        (self.current, self.code.blocks[self.current].nodes.len() - 1)
    }

    fn aim(&mut self, (block, index): Unresolved, target: usize) {
        self.code.blocks[block].nodes[index].reference = Reference::Block(target as u32);
    }

    /// Runs a mask operation into `result`, which is EXEC or a mutable mask.
    pub(super) fn update_mask(&mut self, op: Machine, result: Arg, sources: &[Arg]) {
        self.set_scalar(self.mask_op(op), result, sources);
    }

    fn read_exec(&mut self) -> Arg {
        self.salu(self.mask_op(s_mov_b32), [self.exec()])
    }

    /// Turns off the lanes outside `mask`, and gives those that were on.
    fn narrow_exec(&mut self, mask: Arg) -> Arg {
        let saved = self.code.temp(File::Scalar, self.isa.mask_dwords());
        self.update_mask(s_and_saveexec_b32, saved, &[mask]);
        saved
    }

    /// Killed lanes must not come back with a saved mask.
    fn drop_killed_lanes(&mut self) {
        if let Some(live) = self.live_lanes {
            let running = if self.whole_quads { self.salu(self.mask_op(s_wqm_b32), [live]) } else { live };
            self.update_mask(s_and_b32, self.exec(), &[self.exec(), running]);
        }
    }

    fn restore_exec(&mut self, saved: Arg) {
        self.update_mask(s_mov_b32, self.exec(), &[saved]);
        self.drop_killed_lanes();
    }

    /// Derivatives need the helper lanes of each quad to run too.
    pub(super) fn choose_pixel_modes(&mut self, blocks: &[SourceBlock]) {
        let mut kills = false;
        let mut differentiates = false;
        for data in self.func.insts_in(blocks) {
            let Op::Intrinsic(symbol, _) = data.op else { continue };
            let name = self.func.symbols[symbol].as_str();
            kills |= matches!(name, "amdgcn.kill" | "amdgcn.wqm.demote");
            differentiates |= name.starts_with("amdgcn.wqm") || super::images::needs_derivatives(name);
        }
        self.whole_quads = differentiates && self.job.entry.convention == Convention::Shader(Stage::Pixel);
        if kills || self.whole_quads {
            let live = self.code.temp(File::Scalar, self.isa.mask_dwords());
            self.code.info(live).mutable = true;
            self.live_lanes = Some(live);
        }
    }

    /// This comes before any vector instruction, since helper lanes need their parameters too.
    pub(super) fn enter_pixel_modes(&mut self) {
        self.live_lanes.into_iter().for_each(|live| self.update_mask(s_mov_b32, live, &[self.exec()]));
        if self.whole_quads {
            self.update_mask(s_wqm_b32, self.exec(), &[self.exec()]);
        }
    }

    pub(super) fn kill_unless(&mut self, stays: Arg) {
        let live = self.live_lanes.expect("a function that kills has the mask");
        let dying = self.masks(s_andn2_b32, self.exec(), stays);
        self.update_mask(s_andn2_b32, live, &[live, dying]);
        self.drop_killed_lanes();
    }

    /// Pushes a memory instruction. Helper lanes may load and use their private memory, but must have no effects.
    pub(super) fn push_access(&mut self, node: Node) {
        let is_private = node.inst.form == Form::Scratch || matches!(node.src[2], Arg::Fixed(_));
        let writes = node.role != Role::Load && !is_private && (node.src[1] != Arg::None || node.inst.op == exp);
        let saved = self.live_lanes.filter(|_| self.whole_quads && writes).map(|live| self.narrow_exec(live));
        self.settled = false;
        self.push(node);
        saved.into_iter().for_each(|saved| self.update_mask(s_mov_b32, self.exec(), &[saved]));
    }

    /// Runs `body` with `parts` in SGPRs. If they vary, it runs once for each distinct value, with just those lanes on.
    pub(super) fn with_uniform(&mut self, parts: &[Arg], is_uniform: bool, body: impl FnOnce(&mut Self, &[Arg])) {
        if is_uniform || !parts.iter().any(|part| part.is_vector()) {
            return body(self, parts);
        }
        let saved = self.read_exec();
        let mark = self.cache.mark();
        self.loop_depth += 1;
        let predecessors = [self.current, self.code.blocks.len()];
        let header = self.start_block(&predecessors, &predecessors);
        let mut agreeing = ONES;
        let first_lane = |&part: &Arg| {
            if !part.is_vector() {
                return part;
            }
            let first = self.valu(v_readfirstlane_b32, [part]);
            let equal = self.valu(v_cmp_eq_u32, [first, part]);
            agreeing = self.masks(s_and_b32, agreeing, equal);
            first
        };
        let scalars: Vec<Arg> = parts.iter().map(first_lane).collect();
        let remaining = self.narrow_exec(agreeing);
        body(self, &scalars);
        self.update_mask(s_xor_b32, self.exec(), &[self.exec(), remaining]);
        let again = self.branch(s_cbranch_execnz);
        self.aim(again, header);
        self.loop_depth -= 1;
        self.cache.forget_since(mark);
        self.next_block();
        self.update_mask(s_mov_b32, self.exec(), &[saved]);
    }

    pub(super) fn sequence(&mut self, regions: &'a [Region]) -> Result<()> {
        for (index, region) in regions.iter().enumerate() {
            match region {
                Region::Block(block) => self.block(*block)?,
                Region::If(arms) => {
                    self.conditional(last_block(&regions[..index]), arms, first_block(&regions[index + 1..]))?
                }
                Region::Loop(body) => self.repetition(last_block(&regions[..index]), body)?,
            }
        }
        Ok(())
    }

    fn block(&mut self, block: SourceBlock) -> Result<()> {
        let func = self.func;
        let mut rest = func.blocks[block].insts.iter().map(|&inst| &func.insts[inst]).peekable();
        while let Some(data) = rest.next() {
            if self.job.target.optimize && rest.next_if(|next| self.pair(data, next).is_some()).is_some() {
                continue;
            }
            self.instruction(data).map_err(|error| error.at(self.job.module.place(data.span)))?;
            self.memory_changed |= self.writes_memory && memory::may_reveal_writes(func, data);
        }
        match &func.blocks[block].terminator {
            Terminator::Return(values) => self.leave(values),
            _ => Ok(()),
        }
    }

    fn edge(&self, block: SourceBlock, index: usize) -> &'a Edge {
        &self.func.blocks[block].terminator.edges()[index]
    }

    fn condition(&self, block: SourceBlock) -> Value {
        self.func.blocks[block].terminator.operands()[0]
    }

    /// Uniform floats go to VGPRs too, since only the vector unit works on them.
    fn new_parameter(&mut self, param: Value) -> Val {
        let ty = self.func.ty(param);
        if ty.is_bool() {
            return self.code.temp(File::Scalar, self.isa.mask_dwords()).into();
        }
        let file = if self.shapes.is_uniform(param) && !ty.is_float() { File::Scalar } else { File::Vector };
        Val::of(self.code.temp(file, ty.bytes().div_ceil(4) as u8))
    }

    /// The copies, as (to, from), that give `arg` to a parameter.
    fn moves(&mut self, to: Val, arg: Value) -> Vec<(Arg, Arg)> {
        let from = if self.func.ty(arg).is_bool() {
            self.mask_parts(self.val(arg).lo)
        } else {
            self.whole(arg).parts().collect()
        };
        to.parts().zip(from).collect()
    }

    fn pass(&mut self, parameters: &[Option<Val>], args: &[Value]) {
        for (to, &arg) in parameters.iter().zip(args).filter_map(|(to, arg)| Some(((*to)?, arg))) {
            self.moves(to, arg).into_iter().for_each(|(to, from)| self.push(Node::copy(to, from)));
        }
    }

    fn is_empty(&self, arm: &[Region]) -> bool {
        arm.len() == 1 && self.func.blocks[first_block(arm)].insts.is_empty()
    }

    fn conditional(&mut self, before: SourceBlock, arms: &'a [Vec<Region>; 2], after: SourceBlock) -> Result<()> {
        let condition = self.condition(before);
        let divergent = self.shapes.is_divergent(before);
        let params = &self.func.blocks[after].params;
        let args = arms.each_ref().map(|arm| &self.edge(last_block(arm), 0).args[..]);
        // Masks and uniform values pass a divergent join without copies, as both arms' SGPRs are still there.
        let copied =
            |this: &Self, param: Value| !divergent || !this.func.ty(param).is_bool() && !this.shapes.is_uniform(param);
        let parameters: Vec<Option<Val>> =
            params.iter().map(|&param| copied(self, param).then(|| self.new_parameter(param))).collect();
        // An empty arm comes second, and its copies come before the branch.
        let first = usize::from(self.is_empty(&arms[0]));
        let second = 1 - first;
        let has_second = !self.is_empty(&arms[1 - first]);
        let mut kept = [Vec::new(), Vec::new()];
        if !has_second {
            kept[second] = self.close_arm(params, &parameters, args[second]);
        }
        let mask = self.val(condition).lo;
        let (saved, mut skip) = if divergent {
            let lanes = if first == 0 { mask } else { self.opposite_mask(condition) };
            (self.narrow_exec(lanes), self.branch(s_cbranch_execz))
        } else {
            let test = self.scc_test(condition);
            self.push(test);
            (Arg::None, self.branch([s_cbranch_scc0, s_cbranch_scc1][first]))
        };
        let head = self.current;
        let mark = self.cache.mark();
        self.next_block();
        self.sequence(&arms[first])?;
        kept[first] = self.close_arm(params, &parameters, args[first]);
        self.cache.forget_since(mark);
        let mut ends = [self.current, head];
        if has_second {
            let jump = (!divergent).then(|| self.branch(s_branch));
            let start = self.start_block(&[if divergent { ends[0] } else { head }], &[head]);
            self.aim(skip, start);
            skip = jump.unwrap_or_else(|| {
                self.update_mask(s_andn2_b32, self.exec(), &[saved, self.exec()]);
                self.drop_killed_lanes();
                let skip = self.branch(s_cbranch_execz);
                self.next_block();
                skip
            });
            self.sequence(&arms[second])?;
            kept[second] = self.close_arm(params, &parameters, args[second]);
            self.cache.forget_since(mark);
            ends[1] = self.current;
        }
        let last = [self.current];
        let join = self.start_block(if divergent { &last } else { &ends }, &ends);
        self.aim(skip, join);
        if divergent {
            self.restore_exec(saved);
        }
        for (index, (&param, parameter)) in params.iter().zip(parameters).enumerate() {
            let a = kept[0][index];
            let b = kept[1][index];
            let val = match parameter {
                Some(parameter) => parameter,
                None if self.func.ty(param).is_bool() => self.blend_masks(mask, a.lo, b.lo).into(),
                None if self.func.is_undef(args[0][index]) => b,
                None => a,
            };
            self.define(param, val);
        }
        Ok(())
    }

    /// Makes an arm's copies, and gives the values that pass without one.
    fn close_arm(&mut self, params: &[Value], parameters: &[Option<Val>], args: &[Value]) -> Vec<Val> {
        let keep = |((&param, parameter), &arg): ((&Value, &Option<Val>), &Value)| {
            let val = self.val(arg);
            if parameter.is_some() || !self.shapes.is_uniform(param) || self.func.is_literal(arg) {
                return val;
            }
            // Lanes that did not come this way will be on again, so the value must not depend on the lane.
            if self.func.ty(arg).is_bool() {
                let test = self.scc_test(arg);
                return self.mask_of_scc(test).into();
            }
            let [lo, hi] = [val.lo, val.hi].map(|part| if part.is_vector() { self.sgpr(part) } else { part });
            Val { lo, hi, ..val }
        };
        let kept = params.iter().zip(parameters).zip(args).map(keep).collect();
        self.pass(parameters, args);
        kept
    }

    fn changes_memory(&self, regions: &[Region]) -> bool {
        regions.iter().any(|region| match region {
            Region::Block(block) => {
                self.func.insts_in(&[*block]).any(|data| memory::may_reveal_writes(self.func, data))
            }
            Region::If(arms) => arms.iter().any(|arm| self.changes_memory(arm)),
            Region::Loop(body) => self.changes_memory(body),
        })
    }

    /// What a lane takes out of a divergent loop is the value of the round in which it left.
    fn capture(&mut self, val: Val, gathered: Option<Arg>) -> Val {
        if let Some(mask) = gathered {
            let blended = self.blend_masks(self.exec(), val.lo, mask);
            self.copy(mask, self.mask_parts(blended));
            return mask.into();
        }
        let [lo, hi] = [val.lo, val.hi].map(|part| if part.reg().is_some() { self.vgpr(part) } else { part });
        Val { lo, hi, ..val }
    }

    /// The copies are simultaneous, so a parameter that is also a source is read before any is written.
    fn pass_round(&mut self, parameters: &[Option<Val>], mut moves: Vec<(Arg, Arg)>) {
        let temps = parameters.iter().flatten().filter_map(|val| val.lo.reg()).map(|reg| reg.temp);
        let own = temps.clone().min().unwrap_or(1)..=temps.max().unwrap_or(0);
        moves.retain(|(to, from)| to != from);
        for (_, from) in moves.iter_mut().filter(|(_, from)| from.reg().is_some_and(|reg| own.contains(&reg.temp))) {
            *from = self.mutable_copy(if from.is_vector() { File::Vector } else { File::Scalar }, &[*from]);
        }
        moves.into_iter().for_each(|(to, from)| self.push(Node::copy(to, from)));
    }

    fn repetition(&mut self, before: SourceBlock, body: &'a [Region]) -> Result<()> {
        let latch = last_block(body);
        let condition = self.condition(latch);
        let divergent = self.shapes.is_divergent(latch);
        let back = self.edge(latch, 0);
        let exit = self.edge(latch, 1);
        let params = &self.func.blocks[back.block].params;
        let results = &self.func.blocks[exit.block].params;
        let parameters: Vec<Option<Val>> = params.iter().map(|&param| Some(self.new_parameter(param))).collect();
        self.pass(&parameters, &self.edge(before, 0).args);
        let func = self.func;
        let no_lanes = self.mask_parts(ZERO);
        let gather = |&result: &Value| {
            (divergent && func.ty(result).is_bool()).then(|| self.mutable_copy(File::Scalar, &no_lanes))
        };
        let gathered: Vec<_> = results.iter().map(gather).collect();
        let saved = divergent.then(|| self.read_exec());
        let is_outermost = self.cache.preheader.is_none();
        if is_outermost {
            self.cache.preheader = Some((self.current, FxHashMap::default()));
            self.memory_changed |= self.writes_memory && self.changes_memory(body);
        }

        let mark = self.cache.mark();
        self.loop_depth += 1;
        let header = self.next_block();
        params.iter().zip(parameters.iter().flatten()).for_each(|(&param, &val)| self.define(param, val));
        self.sequence(body)?;
        for ((&result, &arg), gathered) in results.iter().zip(&exit.args).zip(gathered) {
            let val = if divergent { self.capture(self.val(arg), gathered) } else { self.val(arg) };
            self.define(result, val);
        }
        let moves = parameters.iter().flatten().zip(&back.args).flat_map(|(&to, &arg)| self.moves(to, arg)).collect();
        let leave = if divergent {
            let (op, mask) = self.conjunct(condition);
            self.update_mask(op, self.exec(), &[self.exec(), mask]);
            self.branch(s_cbranch_execz)
        } else {
            let test = self.scc_test(condition);
            self.push(test);
            self.branch(s_cbranch_scc0)
        };
        let end = self.current;
        let back_edge = self.next_block();
        self.pass_round(&parameters, moves);
        let again = self.branch(s_branch);
        self.aim(again, header);
        self.code.blocks[header].predecessors.iter_mut().for_each(|list| list.push(back_edge as u32));

        self.loop_depth -= 1;
        self.cache.forget_since(mark);
        if is_outermost {
            self.cache.preheader = None;
        }
        let after = self.start_block(&[end], &[end]);
        self.aim(leave, after);
        saved.into_iter().for_each(|saved| self.restore_exec(saved));
        Ok(())
    }
}
