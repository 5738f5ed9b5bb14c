//! What the registers hold at the start of a block, and the moves with which each edge makes that so.

use regalloc2::{OperandConstraint, OperandKind, RegClass, VReg};
use rustc_hash::FxHashMap;

use super::file::{CLASSES, File, bit};
use super::next_use::DEAD;
use super::scan::{Location, Move, Scanner};

/// A loop that cannot keep all its values needs this many registers for those that it loads.
const FOR_RELOADS: usize = 1;

impl Scanner<'_> {
    /// The hottest way in needs as few moves as possible.
    pub fn file_at_start(&mut self, block: usize) -> File {
        let graph = self.graph;
        let earlier = || graph.blocks[block].predecessors.iter().map(|from| from.index()).filter(|&from| from < block);
        let Some(main) = earlier().max_by(|&a, &b| graph.weight(a).total_cmp(&graph.weight(b))) else {
            return File::default();
        };
        let wanted = if graph.loops[block].is_empty() {
            let rivals: Vec<usize> =
                earlier().filter(|&from| from != main && graph.weight(from) >= graph.weight(main)).collect();
            self.wanted_at_join(block, main, &rivals)
        } else {
            self.wanted_in_loop(block, main)
        };
        let mut file = self.arranged(&wanted, main);
        // A cold way in stores what the others have stored.
        for (register, value) in
            file.clone().contents().filter(|(_, value)| !graph.blocks[block].params.contains(value))
        {
            if earlier()
                .filter(|&from| graph.weight(from) >= graph.weight(main))
                .all(|from| self.done.ends[from].has_stored(value))
            {
                file.mark_stored(register);
            }
        }
        if !graph.loops[block].is_empty() {
            file.contents().for_each(|(register, value)| self.homes[value.vreg()] = Some(register));
        }
        file
    }

    /// What `main` has in registers, but for what a rival would have to load though no store is saved.
    fn wanted_at_join(&self, block: usize, main: usize, rivals: &[usize]) -> Vec<VReg> {
        let end = &self.done.ends[main];
        let is_everywhere = |value| rivals.iter().all(|&from| self.done.ends[from].register_of(value).is_some());
        let held = end.contents().filter(|&(register, value)| !end.is_stored(register) || is_everywhere(value));
        let params = self.graph.passed(main).filter(|&(_, arg)| end.register_of(arg).is_some()).map(|(param, _)| param);
        held.map(|(_, value)| value)
            .chain(params)
            .filter(|&value| self.liveness.distance(block, value) != DEAD)
            .collect()
    }

    /// The parameters, and as many values from outside as the hot blocks leave room for, the most used first.
    fn wanted_in_loop(&self, header: usize, main: usize) -> Vec<VReg> {
        let graph = self.graph;
        let hot = || {
            graph.loops[header].iter().copied().filter(|&block| graph.blocks[header].cold || !graph.blocks[block].cold)
        };
        let mut live = self.liveness.at_start[header].clone();
        live.sort_by_key(|&(_, distance)| distance);
        let mut savings: FxHashMap<VReg, f32> = live.iter().map(|&(value, _)| (value, 0.0)).collect();
        graph.blocks[header].params.iter().for_each(|param| _ = savings.remove(param));
        for block in hot() {
            let operands = graph.insts[graph.blocks[block].insts.clone()].iter().flat_map(|inst| inst.operands);
            for operand in operands.filter(|operand| operand.kind() == OperandKind::Use) {
                // An instruction that can read the slot needs no load of its own.
                let share = if operand.constraint() == OperandConstraint::Any { 0.5 } else { 1.0 };
                savings.entry(operand.vreg()).and_modify(|saving| *saving += share * graph.weight(block));
            }
        }
        let of_class = |class: RegClass| {
            let (mut outer, params): (Vec<VReg>, Vec<VReg>) = live
                .iter()
                .map(|&(value, _)| value)
                .filter(|value| value.class() == class)
                .partition(|value| savings.contains_key(value));
            let count = self.usable(class).count_ones() as usize;
            let peak = hot().map(|block| self.liveness.pressures[block][class as usize]).max().unwrap_or(0) as usize;
            let room = count.saturating_sub(peak.saturating_sub(outer.len()));
            outer.retain(|value| savings[value] > 0.0 || self.done.ends[main].register_of(*value).is_some());
            outer.sort_by(|a, b| savings[b].total_cmp(&savings[a]));
            let is_short = outer.get(room).is_some_and(|left_out| savings[left_out] > 0.0);
            outer.truncate(room.saturating_sub(if is_short { FOR_RELOADS } else { 0 }));
            params.into_iter().chain(outer).take(count)
        };
        CLASSES.into_iter().flat_map(of_class).collect()
    }

    /// Leaves values where `main` has them, parameters where it has their arguments, and finds room for the rest.
    fn arranged(&mut self, wanted: &[VReg], main: usize) -> File {
        let end = self.done.ends[main].clone();
        let args: FxHashMap<VReg, VReg> = self.graph.passed(main).collect();
        let (params, others): (Vec<VReg>, Vec<VReg>) = wanted.iter().partition(|value| args.contains_key(value));
        let mut file = File::default();
        let mut homeless = Vec::new();
        for value in others.into_iter().chain(params) {
            let own = end.register_of(args.get(&value).copied().unwrap_or(value));
            match own.filter(|&own| file.occupied(value.class()) & bit(own) == 0 && self.suits(value, own)) {
                Some(own) => file.put(own, value),
                None => homeless.push(value),
            }
        }
        for value in homeless {
            let free = self.usable(value.class()) & !file.occupied(value.class());
            self.choose(value, free).into_iter().for_each(|register| file.put(register, value));
        }
        file
    }

    pub fn edge_moves(&self, block: usize) -> Vec<Move> {
        let [to] = self.graph.blocks[block].successors[..] else { return Vec::new() };
        let [end, start] = [&self.done.ends[block], &self.done.starts[to.index()]];
        let args: FxHashMap<VReg, VReg> = self.graph.passed(block).collect();
        let place = |file: &File, value| file.register_of(value).map_or(Location::Slot(value), Location::Register);
        let mut moves = Vec::new();
        for (&param, &arg) in args.iter().filter(|&(&param, _)| self.liveness.distance(to.index(), param) != DEAD) {
            moves.push(Move { from: place(end, arg), to: place(start, param) });
        }
        let is_carried_over = |&(_, value): &(_, VReg)| !args.contains_key(&value);
        for (register, value) in start.contents().filter(is_carried_over) {
            moves.push(Move { from: place(end, value), to: Location::Register(register) });
        }
        for (register, value) in end.contents().filter(is_carried_over) {
            if !end.is_stored(register) && self.liveness.distance(to.index(), value) != DEAD && start.has_stored(value)
            {
                moves.push(Move { from: Location::Register(register), to: Location::Slot(value) });
            }
        }
        moves
    }
}
