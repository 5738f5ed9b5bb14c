//! Takes back C's promotion to `int`: does each operation in the fewest bits that give the bits which are needed of it.
//! Keeps the graph.
//!
//! Narrow values spread from the loads that give packed vectors. An operation whose operands are all in 32 bits
//! already stays there, as packing them would cost more than it saves.

use lanewise_kir::{Builder, Flags, Function, InstData, IntCond, Op, SecondaryMap, Type, Value, Values};
use lanewise_opt::{Shape, Shapes, Structured, blocks_of, rewrite};
use smallvec::smallvec;

use super::idioms::{Idioms, Recipe, Step};
use crate::ranges::{Ranges, Sign, is_short};
use crate::widen::can_load_packed;
use crate::{Family, Target};

const WORD: u32 = 32;

struct Planner<'a> {
    func: &'a Function,
    shapes: &'a Shapes,
    ranges: Ranges,
    /// How many of each value's lowest bits are needed.
    demanded: SecondaryMap<Value, u32>,
    /// The width of the packed vectors that hold each value. A condition has that of its comparison.
    held_in: SecondaryMap<Value, Option<u32>>,
    /// It is the same for all work-items, so it is packed once.
    is_shared: SecondaryMap<Value, bool>,
    recipes: SecondaryMap<Value, Option<Recipe>>,
}

/// Says whether it pays to work on packed vectors.
pub fn narrow(code: &mut Structured, shapes: &Shapes, target: Target) -> bool {
    let func = &code.func;
    let order = blocks_of(&code.body);
    let mut held_in = func.value_map();
    let mut has_source = false;
    // Pixels that are gathered as words come apart in a few shuffles.
    let gathers_pixels = |data: &InstData| {
        let is_gather = matches!(data.op, Op::Load(_)) && shapes.of(data.args[0]) == Shape::Varying;
        is_gather && data.results().len() >= 3 && func.ty(data.result()) == Type::I8
    };
    for data in func.insts_in(&order).filter(|data| can_load_packed(func, shapes, data) || gathers_pixels(data)) {
        data.results().for_each(|result| held_in[result] = Some(func.ty(result).bits()));
        has_source = true;
    }
    if !has_source {
        return false;
    }
    let mut planner = Planner {
        func,
        shapes,
        ranges: Ranges::new(code),
        demanded: demanded_bits(code),
        held_in,
        is_shared: func.value_map(),
        recipes: SecondaryMap::new(),
    };
    for &block in &order {
        for &param in func.blocks[block].params.iter().filter(|&&param| shapes.of(param) == Shape::Varying) {
            planner.held_in[param] =
                Some(func.ty(param).bits()).filter(|&bits| is_short(func.ty(param)) && bits < WORD && bits > 1);
        }
        func.insts_in(&[block]).filter(|data| data.op.is_pure()).for_each(|data| planner.plan(data));
    }
    if target.family == Family::X86 && planner.gain(func.insts_in(&order)) <= 0 {
        return false;
    }
    if target.family == Family::Arm {
        planner.leave_products_to_wide_sums(func.insts_in(&order));
    }
    let recipes = planner.recipes;
    apply(&mut code.func, &recipes);
    true
}

fn demanded_bits(code: &Structured) -> SecondaryMap<Value, u32> {
    let func = &code.func;
    let mut demanded = func.value_map::<u32>();
    for &block in blocks_of(&code.body).iter().rev() {
        func.blocks[block].terminator.uses().for_each(|value| demanded[value] = u32::MAX);
        for data in func.blocks[block].insts.iter().rev().map(|&inst| &func.insts[inst]) {
            let own = data.results().next().map_or(0, |result| demanded[result].min(func.ty(result).bits()));
            let constant = data.args.get(1).and_then(|&arg| func.as_const(arg));
            let needed = match (data.op, constant) {
                (Op::And, Some(mask)) => own.min(64 - mask.leading_zeros()),
                (Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select | Op::Trunc, _) => own,
                (Op::Shl, Some(_)) => own,
                (Op::LShr | Op::AShr, Some(count @ ..64)) => own + count as u32,
                _ => u32::MAX,
            };
            data.args.iter().for_each(|&arg| demanded[arg] = demanded[arg].max(needed));
        }
    }
    demanded
}

impl Planner<'_> {
    fn is_shared(&self, value: Value) -> bool {
        self.is_shared[value] || self.func.is_literal(value) || self.shapes.of(value).step() == Some(0)
    }

    fn plan(&mut self, data: &InstData) {
        let result = data.result();
        let ty = self.func.ty(result);
        self.is_shared[result] = self.func.ty(result).is_wide() && data.args.iter().all(|&arg| self.is_shared(arg));
        if self.is_shared(result) || !is_short(ty) || !data.args.iter().all(|&arg| is_short(self.func.ty(arg))) {
            return;
        }
        let widest = data.args.iter().filter_map(|&arg| self.held_in[arg]).max();
        self.held_in[result] = match data.op {
            Op::Zext | Op::Sext | Op::Splat | Op::Shuffle(_) => widest,
            Op::Trunc if !ty.is_bool() => widest.map(|bits| bits.min(ty.bits())),
            Op::And | Op::Or | Op::Xor if ty.is_bool() => widest,
            _ => {
                self.recipes[result] = self.recipe(data);
                let keeps_type = widest.filter(|_| (8..WORD).contains(&ty.bits())).map(|_| ty.bits());
                self.recipes[result].as_ref().map(|recipe| recipe.bits).or(keeps_type)
            }
        };
    }

    fn recipe(&self, data: &InstData) -> Option<Recipe> {
        let own_bits = self.func.ty(*data.args.last()?).bits();
        let idioms = Idioms { func: self.func, ranges: &self.ranges };
        let mut widths = [8, 16].into_iter().filter(|&bits| bits <= own_bits);
        widths.find_map(|bits| {
            let pays = |recipe: &Recipe| self.pays(recipe, data.result());
            idioms.find(data, bits).filter(pays).or_else(|| self.plain(data, bits).filter(pays))
        })
    }

    /// At most one operand may need packing, and only if the operation is at the end of the wide work.
    fn pays(&self, recipe: &Recipe, result: Value) -> bool {
        let varying = || recipe.operands.iter().filter(|&&operand| !self.is_shared(operand));
        let is_narrow = |operand: &&Value| self.held_in[**operand].is_some_and(|bits| bits <= recipe.bits);
        let narrow = varying().filter(is_narrow).count();
        let wide = varying().filter(|operand| !is_narrow(operand) && !self.func.ty(**operand).is_bool()).count();
        // A narrowing that saturates does a clamp for nothing.
        let is_clamp = matches!(recipe.step, Step::Plain(Op::SMin | Op::SMax | Op::UMin | Op::UMax));
        let is_cut_anyway = !self.func.ty(result).is_bool() && self.demanded[result] <= recipe.bits && !is_clamp;
        match wide {
            0 => narrow > 0,
            1 => is_cut_anyway || narrow > 0,
            _ => false,
        }
    }

    /// The same operation in fewer bits.
    fn plain(&self, data: &InstData, bits: u32) -> Option<Recipe> {
        let func = self.func;
        let result = data.result();
        let needed = self.demanded[result];
        let own_sign = Sign::of(data.op);
        let holds = |value: Value, read: Sign, held: Sign| self.ranges.of(func, value, read).fits(bits, held);
        let common_sign =
            |read: Sign| Sign::BOTH.into_iter().find(|&held| data.args.iter().all(|&x| holds(x, read, held)));
        let count = data.args.get(1).and_then(|&arg| func.as_const(arg)).filter(|&count| count < bits.into());
        let op = match data.op {
            Op::Add | Op::Sub | Op::Mul | Op::And | Op::Or | Op::Xor | Op::Select => data.op,
            Op::Shl => count.and(Some(Op::Shl))?,
            Op::LShr | Op::AShr if u64::from(needed).saturating_add(count?) <= bits.into() => Op::LShr,
            Op::LShr | Op::AShr => common_sign(own_sign)?.pick(Op::LShr, Op::AShr),
            Op::SMin | Op::UMin => common_sign(own_sign)?.pick(Op::UMin, Op::SMin),
            Op::SMax | Op::UMax => common_sign(own_sign)?.pick(Op::UMax, Op::SMax),
            Op::Abs if holds(data.args[0], Sign::Signed, Sign::Signed) => Op::Abs,
            Op::Icmp(relation) if relation.is_equality() => common_sign(Sign::Signed).and(Some(data.op))?,
            Op::Icmp(relation) => Op::Icmp(with_sign(relation, common_sign(own_sign)?)),
            _ => return None,
        };
        let exact = Sign::BOTH.into_iter().find(|&sign| holds(result, sign, sign));
        let extension = exact.or((needed <= bits).then_some(Sign::Unsigned))?;
        Some(Recipe { bits, operands: data.args.clone(), step: Step::Plain(op), extension })
    }

    /// ARM extends, multiplies and adds in one instruction, so a product for a sum of 32 bits gains nothing by 16.
    fn leave_products_to_wide_sums<'d>(&mut self, insts: impl Iterator<Item = &'d InstData>) {
        let func = self.func;
        let mut has_other_use = func.value_map::<bool>();
        let mut products = Vec::new();
        for data in insts {
            let is_wide_sum = matches!(data.op, Op::Add | Op::Sub) && self.held_in[data.result()].is_none();
            data.args.iter().for_each(|&arg| has_other_use[arg] |= !is_wide_sum);
            products.extend(
                (data.op == Op::Mul && data.args.iter().any(|&arg| self.is_shared(arg))).then(|| data.result()),
            );
        }
        for product in products.into_iter().filter(|&product| !has_other_use[product] && self.demanded[product] > 16) {
            self.recipes[product] = None;
        }
    }

    /// In instructions for four registers of work-items. x86 extends as it loads, so only there can packing lose.
    fn gain<'d>(&self, insts: impl Iterator<Item = &'d InstData>) -> i32 {
        let func = self.func;
        let mut is_unpacked = func.value_map::<bool>();
        let mut gain = 0;
        for data in insts {
            let is_packed = data.results().next().and_then(|result| self.held_in[result]);
            let copies = data.results().next().or(data.args.last().copied()).map_or(1, |x| func.ty(x).lanes.into());
            gain += match (data.op, is_packed) {
                (Op::Zext | Op::Sext | Op::Trunc, Some(_)) => 0,
                (Op::Load(_), Some(_)) => 1 - data.results().len() as i32,
                (Op::LoadLanes, _) => 0,
                (_, Some(bits)) => copies * (4 - bits as i32 / 8),
                (Op::Store(_) | Op::StoreLanes, _) => {
                    3 * copies * data.args[1..].iter().filter(|&&arg| self.held_in[arg].is_some()).count() as i32
                }
                (_, None) => {
                    let computed = data.args.iter().filter(|&&arg| self.recipes[arg].is_some());
                    -4 * copies
                        * computed.filter(|&&arg| !std::mem::replace(&mut is_unpacked[arg], true)).count() as i32
                }
            };
        }
        gain
    }
}

fn with_sign(relation: IntCond, sign: Sign) -> IntCond {
    match relation {
        IntCond::Slt | IntCond::Ult => sign.pick(IntCond::Ult, IntCond::Slt),
        IntCond::Sle | IntCond::Ule => sign.pick(IntCond::Ule, IntCond::Sle),
        IntCond::Sgt | IntCond::Ugt => sign.pick(IntCond::Ugt, IntCond::Sgt),
        IntCond::Sge | IntCond::Uge => sign.pick(IntCond::Uge, IntCond::Sge),
        IntCond::Eq | IntCond::Ne => relation,
    }
}

fn apply(func: &mut Function, recipes: &SecondaryMap<Value, Option<Recipe>>) {
    let mut replaced = SecondaryMap::<Value, Option<Value>>::new();
    // An operand may now differ in the bits that are not needed, so no sum can promise not to overflow.
    func.insts.values_mut().for_each(|data| data.flags = data.flags.without(Flags::NSW | Flags::NUW));
    rewrite(func, |b, data| {
        let result = data.results().next()?;
        let Some(recipe) = recipes[result].as_ref() else {
            // Built again, a cast folds with the extension that now comes before it.
            let is_resize = matches!(data.op, Op::Trunc | Op::Zext | Op::Sext);
            replaced[result] = is_resize.then(|| b.pure(data.op, data.flags, &data.args, b.ty(result)));
            return replaced[result].map(|value| smallvec![value]);
        };
        let cut = |&operand: &Value| cut_to(b, replaced[operand].unwrap_or(operand), recipe.bits);
        let operands: Values = recipe.operands.iter().map(cut).collect();
        let narrow = recipe.step.build(b, &operands);
        let value = b.resize(narrow, b.ty(result), recipe.extension == Sign::Signed);
        replaced[result] = Some(value);
        Some(smallvec![value])
    });
}

/// A condition stays as it is.
fn cut_to(b: &mut Builder, value: Value, bits: u32) -> Value {
    let ty = Type::int(bits).expect("it is 8 or 16");
    if b.ty(value).is_bool() { value } else { b.cast(Op::Trunc, value, ty) }
}
