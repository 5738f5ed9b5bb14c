//! Expressions: as values, as aggregates in memory, or for their effects alone.

use lanewise_llvm::{self as llvm, Op, Value};

use super::function::Body;
use super::places::Address;
use crate::constant::Data;
use crate::tree::{BlockId, Expr, ExprId, ExprKind, LogicalOp, Yields};
use crate::types::{Kind, Ty};

impl Body<'_, '_> {
    pub fn effect(&mut self, id: ExprId) {
        let Expr { kind, ty, is_place, .. } = self.program[id];
        match kind {
            ExprKind::Number(_) | ExprKind::Variable(_) | ExprKind::String(_) | ExprKind::Function(_) => {}
            _ if is_place => _ = self.place(id),
            ExprKind::Convert(inner) if ty.is_void() => self.effect(inner),
            ExprKind::Sequence(first, second) => [first, second].into_iter().for_each(|part| self.effect(part)),
            ExprKind::Block(block, value) => {
                self.run_block(block);
                value.into_iter().for_each(|value| self.effect(value));
            }
            ExprKind::Conditional(condition, first, second) if self.program[condition].ty.id == Ty::BOOL.id => {
                self.either(condition, [first, second], |this, arm| this.effect(arm));
            }
            ExprKind::Call(callee, arguments) => _ = self.call(id, callee, arguments),
            ExprKind::Intrinsic(intrinsic, operands) => _ = self.intrinsic(id, intrinsic, operands),
            _ if self.program.types.is_aggregate(ty) => _ = self.aggregate(id),
            _ => _ = self.value(id),
        }
    }

    fn run_block(&mut self, block: BlockId) {
        // Its declarations must be made even if it lies where nothing leads.
        self.b();
        self.program.blocks[block].iter().for_each(|statement| self.statement(statement));
    }

    /// Evaluates one of two arms. Returns what `arm` gives for each that comes to its end, with its last block.
    fn either<T>(
        &mut self,
        condition: ExprId,
        arms: [ExprId; 2],
        mut arm: impl FnMut(&mut Self, ExprId) -> T,
    ) -> Vec<(T, llvm::Block)> {
        let [yes, no, end] = [(); 3].map(|()| self.new_block());
        self.branch(condition, [yes, no]);
        let mut results = Vec::new();
        for (block, expression) in [yes, no].into_iter().zip(arms) {
            self.enter_if_reached(block);
            if self.block.is_some() {
                let result = arm(self, expression);
                results.extend(self.block.map(|last| (result, last)));
                self.jump(end);
            }
        }
        self.enter_if_reached(end);
        results
    }

    fn merge(&mut self, ty: Ty, incoming: Vec<(Value, llvm::Block)>) -> Value {
        let ty = self.e.value_type(ty);
        match incoming[..] {
            [] => self.e.module.undef(ty).into(),
            [(only, _)] => only,
            _ => self.b().typed(
                Op::Phi,
                ty,
                &incoming.iter().flat_map(|&(value, block)| [value, block.into()]).collect::<Vec<_>>(),
            ),
        }
    }

    /// The address of memory that holds the value of a struct or a union.
    pub fn aggregate(&mut self, id: ExprId) -> Address {
        let Expr { kind, ty, at, .. } = self.program[id];
        match kind {
            ExprKind::Load(place) => self.address(place),
            ExprKind::Member(..) => self.address(id),
            ExprKind::Assign(place, value) => {
                let from = self.aggregate(value);
                let to = self.address(place);
                self.at = at;
                self.copy(to, from, self.program[place].ty.with(self.volatility_of(value)));
                to
            }
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                self.aggregate(second)
            }
            ExprKind::Block(block, Some(value)) => {
                self.run_block(block);
                let result = self.temporary(ty);
                self.evaluate_into(value, result, ty);
                result
            }
            ExprKind::Conditional(condition, first, second) => {
                let result = self.temporary(ty);
                self.either(condition, [first, second], |this, arm| this.evaluate_into(arm, result, ty));
                result
            }
            ExprKind::Call(callee, arguments) => {
                Address { pointer: self.call(id, callee, arguments), align: self.program.types.align(ty) }
            }
            _ => unreachable!("no other expression gives an aggregate"),
        }
    }

    /// Of data that is no aggregate.
    pub fn constant_value(&mut self, data: &Data, ty: Ty) -> Value {
        match *data {
            Data::Number(bits) => self.number(bits, ty),
            _ => self.e.constant(ty, data, self.at).into(),
        }
    }

    fn number(&mut self, bits: u128, ty: Ty) -> Value {
        if self.program.types.is_sampler(ty) {
            return self.sampler(bits);
        }
        let ty = self.e.value_type(ty);
        self.e.number(ty, bits).into()
    }

    /// Of an expression that is no place and no aggregate, and is not `void`.
    pub fn value(&mut self, id: ExprId) -> Value {
        let Expr { kind, ty, at, .. } = self.program[id];
        self.at = at;
        match kind {
            ExprKind::Number(bits) => self.number(bits.get(), ty),
            ExprKind::Load(place) => self.loaded(place),
            ExprKind::Member(..) => self.loaded(id),
            ExprKind::Address(_) | ExprKind::Offset(..) => self.pointee(id).pointer,
            ExprKind::Convert(operand)
            | ExprKind::Reinterpret(operand)
            | ExprKind::Splat(operand)
            | ExprKind::Unary(_, operand)
            | ExprKind::Swizzle(operand, _) => {
                let value = self.value(operand);
                self.at = at;
                self.apply_to_one(id, value, self.program[operand].ty)
            }
            ExprKind::Binary(_, left, right)
            | ExprKind::Contractible(_, left, right)
            | ExprKind::Compare(_, left, right)
            | ExprKind::Lane(left, right) => {
                let values = [self.value(left), self.value(right)];
                self.at = at;
                self.apply_to_two(id, values, [left, right])
            }
            ExprKind::Vector(parts) => self.vector(id, parts),
            ExprKind::Logical(op, left, right) => self.logical(op, left, right),
            ExprKind::Conditional(condition, first, second) => self.conditional(id, condition, [first, second]),
            ExprKind::Assign(place, value) => self.assign(id, place, value),
            ExprKind::Update { place, operand, result, yields } => self.update(place, operand, result, yields),
            ExprKind::OldValue => self.update.expect("it is within an update").0,
            ExprKind::Operand(_) => self.update.expect("it is within an update").1,
            ExprKind::Sequence(first, second) => {
                self.effect(first);
                self.value(second)
            }
            ExprKind::Block(block, value) => {
                self.run_block(block);
                self.value(value.expect("it is not void"))
            }
            ExprKind::Call(callee, arguments) => self.call(id, callee, arguments),
            ExprKind::Intrinsic(intrinsic, operands) => self.intrinsic(id, intrinsic, operands),
            ExprKind::Variable(_)
            | ExprKind::Literal(_)
            | ExprKind::String(_)
            | ExprKind::Function(_)
            | ExprKind::Dereference(_) => {
                unreachable!("the checker loads places")
            }
        }
    }

    fn loaded(&mut self, id: ExprId) -> Value {
        // `(float4){a, b, c, d}` needs no memory.
        if let ExprKind::Literal(variable) = self.program[id].kind
            && let Kind::Vector(..) = self.program.types.kind(self.program[id].ty)
        {
            let variable = &self.program.variables[variable];
            match (&variable.data, &variable.initializer) {
                (Some(data), _) => return self.constant_value(data, variable.ty),
                (_, Some(crate::tree::Initializer::Value(value))) => return self.value(*value),
                _ => {}
            }
        }
        let place = self.place(id);
        self.at = self.program[id].at;
        self.read(place)
    }

    fn assign(&mut self, id: ExprId, place: ExprId, value: ExprId) -> Value {
        let value = self.value(value);
        let place = self.place(place);
        self.at = self.program[id].at;
        self.write(value, place)
    }

    fn update(&mut self, place: ExprId, operand: ExprId, result: ExprId, yields: Yields) -> Value {
        let at = self.at;
        let operand = self.value(operand);
        let place = self.place(place);
        self.at = at;
        let old = self.read(place);
        self.update = Some((old, operand));
        let new = self.value(result);
        self.at = at;
        let new = self.write(new, place);
        if yields == Yields::Old { old } else { new }
    }

    fn logical(&mut self, op: LogicalOp, left: ExprId, right: ExprId) -> Value {
        let [undecided, decided, end] = [(); 3].map(|()| self.new_block());
        self.branch(left, if op == LogicalOp::And { [undecided, decided] } else { [decided, undecided] });
        let mut incoming = Vec::new();
        self.enter_if_reached(undecided);
        if self.block.is_some() {
            let value = self.value(right);
            incoming.extend(self.block.map(|last| (value, last)));
            self.jump(end);
        }
        self.enter_if_reached(decided);
        let known = self.e.module.int(llvm::Type::I1, (op == LogicalOp::Or).into()).into();
        incoming.extend(self.block.map(|last| (known, last)));
        self.enter_if_reached(end);
        self.merge(Ty::BOOL, incoming)
    }

    fn conditional(&mut self, id: ExprId, condition: ExprId, arms: [ExprId; 2]) -> Value {
        let is_by_lane = self.program.types.vector(self.program[condition].ty).is_some();
        if !is_by_lane && !arms.iter().all(|&arm| self.program.number(arm).is_some()) {
            let incoming = self.either(condition, arms, Self::value);
            return self.merge(self.program[id].ty, incoming);
        }
        let [mut truth, first, second] = [condition, arms[0], arms[1]].map(|operand| self.value(operand));
        self.at = self.program[id].at;
        if is_by_lane {
            truth = self.b().compare_with(llvm::IntPredicate::Slt, truth, 0);
        }
        self.b().select(truth, first, second)
    }
}
