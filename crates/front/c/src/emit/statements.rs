//! Statements, and conditions as branches.

use lanewise_base::Diagnostic;
use lanewise_llvm::{self as llvm, BinaryOp, Block, IntPredicate, Metadata, Op, Value};

use super::function::Body;
use crate::preprocess::Unroll;
use crate::tree::{Comparison, ExprId, ExprKind, LabelId, LogicalOp, Loop, Statement, StatementKind, Switch};
use crate::types::Ty;

/// A `case` with a range of up to this many values lists each of them.
const LISTED_RANGE: u128 = 64;

impl Body<'_, '_> {
    pub fn statement(&mut self, statement: &Statement) {
        if self.block.is_none() && !statement.has_labels {
            return;
        }
        self.at = statement.at;
        match &statement.kind {
            StatementKind::Expression(effect) => self.effect(*effect),
            StatementKind::Declare(variable) => self.declare(*variable),
            StatementKind::Block(statements) => statements.iter().for_each(|inner| self.statement(inner)),
            StatementKind::If(arms) => self.choice(arms),
            StatementKind::Loop(inner) => self.repetition(inner),
            StatementKind::Switch(switch) => self.switch(switch),
            StatementKind::Label(label) => {
                let block = self.label(*label);
                self.enter(block);
            }
            StatementKind::Goto(label) => {
                let block = self.label(*label);
                self.jump(block);
            }
            StatementKind::Break => _ = self.jump(self.break_to.expect("the checker found a loop or a switch")),
            StatementKind::Continue => _ = self.jump(self.continue_to.expect("the checker found a loop")),
            StatementKind::Return(value) => {
                match (*value, self.result) {
                    (Some(value), Some(slot)) => self.evaluate_into(value, slot, self.program[value].ty),
                    (value, _) => value.into_iter().for_each(|effect| self.effect(effect)),
                }
                self.at = statement.at;
                self.jump(self.exit);
            }
            StatementKind::Unsupported(what) => self.e.fail(statement.at, Diagnostic::unsupported(*what)),
        }
    }

    fn label(&mut self, label: LabelId) -> Block {
        let block = self.labels[label].unwrap_or_else(|| self.new_block());
        *self.labels[label].insert(block)
    }

    /// Leaves the present block for the first target if the condition holds, and otherwise for the second.
    pub fn branch(&mut self, condition: ExprId, [yes, no]: [Block; 2]) {
        match self.program[condition].kind {
            _ if self.block.is_none() => {}
            ExprKind::Number(bits) => _ = self.jump(if bits.get() != 0 { yes } else { no }),
            ExprKind::Logical(op, left, right) => {
                let undecided = self.new_block();
                self.branch(left, if op == LogicalOp::And { [undecided, no] } else { [yes, undecided] });
                self.enter_if_reached(undecided);
                self.branch(right, [yes, no]);
            }
            ExprKind::Compare(Comparison::Equal, truth, other)
                if self.program[truth].ty.id == Ty::BOOL.id && self.program.truth(other) == Some(false) =>
            {
                self.branch(truth, [no, yes]);
            }
            _ => {
                let truth = self.value(condition);
                self.terminate(Op::Br, &[truth, yes.into(), no.into()]);
            }
        }
    }

    fn choice(&mut self, arms: &[(Option<ExprId>, Statement)]) {
        let end = self.new_block();
        for (index, (condition, arm)) in arms.iter().enumerate() {
            let otherwise = if index + 1 == arms.len() { end } else { self.new_block() };
            if let Some(condition) = *condition {
                let taken = self.new_block();
                self.branch(condition, [taken, otherwise]);
                self.enter_if_reached(taken);
            }
            self.statement(arm);
            self.jump(end);
            self.enter_if_reached(otherwise);
        }
    }

    fn repetition(&mut self, &Loop { condition, step, ref body, tests_first, unroll }: &Loop) {
        let at = self.at;
        let [head, next, end] = [(); 3].map(|()| self.new_block());
        self.enter(head);
        if let Some(condition) = condition.filter(|_| tests_first) {
            let inside = self.new_block();
            self.branch(condition, [inside, end]);
            self.enter_if_reached(inside);
        }
        let outer_break = self.break_to.replace(end);
        let outer_continue = self.continue_to.replace(next);
        self.statement(body);
        self.break_to = outer_break;
        self.continue_to = outer_continue;
        self.enter_if_reached(next);
        if let Some(step) = step.filter(|_| self.block.is_some()) {
            self.effect(step);
        }
        if let Some(condition) = condition.filter(|_| !tests_first) {
            let again = self.new_block();
            self.branch(condition, [again, end]);
            self.enter_if_reached(again);
        }
        self.at = at;
        if let (Some(Value::Inst(back_edge)), Some(unroll)) = (self.jump(head), unroll) {
            self.ask_to_unroll(back_edge, unroll);
        }
        self.enter_if_reached(end);
    }

    fn ask_to_unroll(&mut self, back_edge: llvm::Inst, unroll: Unroll) {
        let module = &mut self.e.module;
        let (name, count) = match unroll {
            Unroll::Never => ("llvm.loop.unroll.disable", None),
            Unroll::Freely => ("llvm.loop.unroll.enable", None),
            Unroll::By(count) => ("llvm.loop.unroll.count", Some(module.int(llvm::Type::I32, count.into()))),
        };
        let table = &mut module.metadata;
        let request: Vec<_> = [table.string(name)].into_iter().chain(count.map(|count| table.value(count))).collect();
        let request = table.tuple(request);
        // A loop's node names itself first.
        let node = table.reserve();
        table.replace(node, Metadata::Tuple { distinct: true, elements: vec![Some(node), Some(request)] });
        self.function[back_edge].attachments.set(table.kind("llvm.loop"), node);
    }

    fn switch(&mut self, switch: &Switch) {
        let end = self.new_block();
        if self.block.is_some() {
            self.dispatch(switch, end);
        }
        let outer_break = self.break_to.replace(end);
        self.statement(&switch.body);
        self.break_to = outer_break;
        self.enter_if_reached(end);
    }

    fn dispatch(&mut self, switch: &Switch, end: Block) {
        let value = self.value(switch.value);
        let ty = self.e.value_type(self.program[switch.value].ty);
        let mut operands = vec![value, switch.default.map_or(end, |label| self.label(label)).into()];
        for case in &switch.cases {
            let target = self.label(case.label);
            let span = case.last.wrapping_sub(case.first);
            if span < LISTED_RANGE {
                let values = (0..=span).map(|step| self.e.number(ty, case.first.wrapping_add(step)));
                operands.extend(values.flat_map(|listed| [listed.into(), Value::from(target)]));
                continue;
            }
            let [first, span] = [case.first, span].map(|bits| self.e.number(ty, bits).into());
            let distance = self.b().binary(BinaryOp::Sub, value, first);
            let is_within = self.b().compare(IntPredicate::Ule, distance, span);
            let otherwise = self.new_block();
            self.terminate(Op::Br, &[is_within, target.into(), otherwise.into()]);
            self.enter(otherwise);
        }
        self.terminate(Op::Switch, &operands);
    }
}
