//! Goes through the blocks in order, and chooses which register to take or to empty.

use regalloc2::{OperandConstraint, OperandKind, PReg, RegClass, VReg};

use super::Registers;
use super::file::{CLASSES, File, Set, bit, members, set_of};
use super::graph::Graph;
use super::next_use::{DEAD, Liveness};

/// How far a chain of values that would like one register is followed.
const MAX_HINT_STEPS: usize = 8;
/// A value that the loop keeps from round to round counts as this much nearer, since it would have to come back.
const KEPT_NEARNESS: u32 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Location {
    Register(PReg),
    /// That of this value.
    Slot(VReg),
}

#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub from: Location,
    pub to: Location,
}

#[derive(Default)]
pub struct Scanned {
    /// For each operand of each instruction.
    pub locations: Vec<Location>,
    /// In order, each with the instruction that it comes before.
    pub moves: Vec<(usize, Move)>,
    /// For each block, the moves that it ends with. They happen all at once.
    pub edges: Vec<Vec<Move>>,
    pub starts: Vec<File>,
    pub ends: Vec<File>,
    /// For each value, the parameter or the tied result that it becomes.
    pub successors: Vec<Option<VReg>>,
    pub usable: [Set; 3],
}

pub struct Scanner<'a> {
    pub graph: &'a Graph<'a>,
    pub liveness: &'a Liveness,
    pub done: Scanned,
    pub file: File,
    pub block: usize,
    pub inst: usize,
    /// For each value in a register, where in the block it is next used.
    pub next_uses: Vec<u32>,
    /// The register that each value would like best.
    pub homes: Vec<Option<PReg>>,
    preferred: [Set; 3],
    /// Those that some instruction insists on, or that only some may use.
    contested: [Set; 3],
    /// For each value, the registers that all its uses can take.
    limits: Vec<Set>,
    /// Registers are taken in turn, which leaves a scheduler free to move instructions.
    turns: [u32; 3],
}

/// The registers that a constraint allows, of all that there are.
pub fn allowed_by(constraint: OperandConstraint) -> Set {
    match constraint {
        OperandConstraint::Limit(count) => Set::MAX >> (32 - count),
        OperandConstraint::FixedReg(register) => bit(register),
        _ => Set::MAX,
    }
}

pub fn scan(graph: &Graph, liveness: &Liveness, registers: &Registers) -> Scanned {
    let count = graph.register_count;
    let preferred = CLASSES.map(|class| set_of(registers.preferred[class as usize], class));
    let usable = CLASSES.map(|class| preferred[class as usize] | set_of(registers.others[class as usize], class));
    let mut scanner = Scanner {
        graph,
        liveness,
        done: Scanned { successors: vec![None; count], usable, ..Scanned::default() },
        file: File::default(),
        block: 0,
        inst: 0,
        next_uses: vec![DEAD; count],
        homes: vec![None; count],
        preferred,
        contested: [0; 3],
        limits: vec![Set::MAX; count],
        turns: [0; 3],
    };
    scanner.gather_preferences();
    (0..graph.blocks.len()).for_each(|block| scanner.scan_block(block));
    scanner.done.edges = (0..graph.blocks.len()).map(|block| scanner.edge_moves(block)).collect();
    scanner.done
}

impl Scanner<'_> {
    /// What hotter blocks want comes last, and wins.
    fn gather_preferences(&mut self) {
        let graph = self.graph;
        let mut order: Vec<usize> = (0..graph.blocks.len()).collect();
        order.sort_by(|&a, &b| graph.weight(a).total_cmp(&graph.weight(b)));
        for block in order {
            graph
                .passed(block)
                .filter(|(param, arg)| param != arg)
                .for_each(|(param, arg)| self.done.successors[arg.vreg()] = Some(param));
            let is_hot = !graph.blocks[block].cold && graph.depths[block] > 0;
            for operands in graph.insts[graph.blocks[block].insts.clone()].iter().map(|inst| inst.operands) {
                for operand in operands {
                    let value = operand.vreg();
                    match operand.constraint() {
                        OperandConstraint::Reuse(input) => {
                            _ = self.done.successors[operands[input].vreg().vreg()].get_or_insert(value)
                        }
                        OperandConstraint::FixedReg(register)
                            if operand.kind() == OperandKind::Use && !graph.blocks[block].cold =>
                        {
                            self.homes[value.vreg()] = Some(register);
                        }
                        OperandConstraint::Limit(_) => self.limits[value.vreg()] &= allowed_by(operand.constraint()),
                        _ => {}
                    }
                    let allowed = allowed_by(operand.constraint());
                    self.contested[value.class() as usize] |= if is_hot && allowed != Set::MAX { allowed } else { 0 };
                }
            }
        }
    }

    fn scan_block(&mut self, block: usize) {
        self.block = block;
        self.file = self.file_at_start(block);
        for (_, value) in self.file.contents() {
            self.next_uses[value.vreg()] = self.liveness.distance(block, value);
        }
        self.done.starts.push(self.file.clone());
        for inst in self.graph.blocks[block].insts.clone() {
            self.inst = inst;
            self.place_operands();
        }
        self.done.ends.push(self.file.clone());
    }

    pub fn usable(&self, class: RegClass) -> Set {
        self.done.usable[class as usize]
    }

    /// Where `value` would like to be: at its own home, or at that of what it becomes.
    pub fn wish(&self, value: VReg, free: Set) -> Option<PReg> {
        let chain = std::iter::successors(Some(value), |link| self.done.successors[link.vreg()]).take(MAX_HINT_STEPS);
        chain.filter_map(|link| self.homes[link.vreg()]).find(|&home| free & bit(home) != 0)
    }

    /// Whether a value may stay in a register at the start of this block. A loop would move it in every round.
    pub fn suits(&self, value: VReg, register: PReg) -> bool {
        let limit = self.limits[value.vreg()];
        let is_in_the_way = limit == Set::MAX && self.contested[value.class() as usize] & bit(register) != 0;
        let is_wanted_there = self.homes[value.vreg()] == Some(register);
        self.graph.loops[self.block].is_empty() || (limit & bit(register) != 0 && (!is_in_the_way || is_wanted_there))
    }

    /// The best of these registers for `value`, if there is any.
    pub fn choose(&mut self, value: VReg, free: Set) -> Option<PReg> {
        let class = value.class();
        let narrowed = |set: Set, wanted: Set| if set & wanted != 0 { set & wanted } else { set };
        let chain = std::iter::successors(Some(value), |link| self.done.successors[link.vreg()]).take(2);
        let free = chain.fold(free, |free, link| narrowed(free, self.limits[link.vreg()]));
        if let Some(wished) = self.wish(value, free) {
            return Some(wished);
        }
        // What the loop's header has in a register will want it back.
        let header = self.graph.headers[self.block].and_then(|header| self.done.starts.get(header));
        let promised = header.map_or(0, |file| file.occupied(class));
        let best = [!promised, !self.contested[class as usize], self.preferred[class as usize]]
            .into_iter()
            .fold(free, narrowed);
        let turn = &mut self.turns[class as usize];
        let chosen = members(narrowed(best, Set::MAX << *turn), class).next()?;
        *turn = (chosen.hw_enc() as u32 + 1) % 32;
        Some(chosen)
    }

    /// How much it would gain to empty this register.
    pub fn remoteness(&self, register: PReg) -> u32 {
        let value = self.file.value_in(register).expect("it is occupied");
        let position = (self.inst - self.graph.blocks[self.block].insts.start) as u32;
        let distance = self.next_uses[value.vreg()].saturating_sub(position);
        let header = self.graph.headers[self.block].map(|header| &self.done.starts[header]);
        let is_kept = header.is_some_and(|file| file.value_in(register) == Some(value));
        match () {
            () if is_kept => distance / KEPT_NEARNESS,
            () if self.file.is_stored(register) => distance.saturating_mul(2),
            () => distance,
        }
    }

    /// One of these registers for `value`, which is emptied if none is free.
    pub fn take(&mut self, value: VReg, allowed: Set) -> PReg {
        let class = value.class();
        let allowed = allowed & self.usable(class);
        self.choose(value, allowed & !self.file.occupied(class)).unwrap_or_else(|| {
            let furthest = members(allowed, class).max_by_key(|&register| self.remoteness(register));
            let furthest = furthest.expect("no instruction needs more registers than there are");
            self.evict(furthest);
            furthest
        })
    }

    pub fn emit(&mut self, from: Location, to: Location) {
        self.done.moves.push((self.inst, Move { from, to }));
    }

    /// The register's bits stay as they are, for this instruction to read.
    pub fn evict(&mut self, register: PReg) {
        if let Some(value) = self.file.value_in(register).filter(|_| !self.file.is_stored(register)) {
            self.emit(Location::Register(register), Location::Slot(value));
        }
        self.file.free(register);
    }

    /// Makes `register`, which is free, the one that holds `value`.
    pub fn bring(&mut self, value: VReg, register: PReg) {
        let old = self.file.register_of(value);
        let is_stored = self.file.has_stored(value);
        self.emit(old.map_or(Location::Slot(value), Location::Register), Location::Register(register));
        old.into_iter().for_each(|old| self.file.free(old));
        self.file.put(register, value);
        if is_stored {
            self.file.mark_stored(register);
        }
    }
}
