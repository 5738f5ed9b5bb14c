//! Keeps each 64-bit integer or pointer in two of 32 bits, so that the module needs no `Int64`.
//!
//! Runs after `legalize` without that feature. An index that only reaches addresses loses its high half to the
//! simplification afterwards.

use lanewise_kir::{Block, Builder, Cfg, Function, InstData, IntCond, Op, SecondaryMap, Type, Value, Values};
use lanewise_library::{Num, build};
use lanewise_opt::rewrite;

use crate::body::Unit;
use crate::objects::address_of;
use crate::primitive::Primitive;

/// The low half first.
type Pair<'a> = [Num<'a>; 2];

fn is_wide(ty: Type) -> bool {
    ty.bits() == 64 && !ty.is_float()
}

/// Whether the function has a 64-bit atomic, or looks at an address that the host gives in 64 bits.
pub fn needs_int64(func: &Function, unit: &Unit) -> bool {
    func.insts_in(&Cfg::new(func).order).any(|data| {
        let is_given = match unit.primitives.of(func, data) {
            Some(Primitive::Address(object)) => unit.objects.all[object].address_spec_id.is_some(),
            primitive => primitive.is_some(),
        };
        is_given && data.results().chain(data.args.iter().copied()).any(|value| is_wide(func.ty(value)))
    })
}

fn shift<'a>(op: Op, [low, high]: Pair<'a>, count: Num<'a>) -> Pair<'a> {
    let within = count & 31;
    let crosses = (count & 32).ne(0);
    // In two steps, since a shift by 32 is undefined.
    let back = within ^ 31;
    if op == Op::Shl {
        let moved = low << within;
        return [moved.unless(crosses, 0), crosses.select(moved, high << within | low >> 1 >> back)];
    }
    let moved = high.binary(op, within);
    let fill = if op == Op::AShr { high.sar(31) } else { high.like(0) };
    [crosses.select(moved, low >> within | high << 1 << back), crosses.select(fill, moved)]
}

fn compare<'a>(condition: IntCond, x: Pair<'a>, y: Pair<'a>) -> Num<'a> {
    let half = |condition, index: usize| x[index].binary(Op::Icmp(condition), y[index]);
    let unsigned = match condition {
        IntCond::Eq => return half(condition, 0) & half(condition, 1),
        IntCond::Ne => return half(condition, 0) | half(condition, 1),
        IntCond::Slt => IntCond::Ult,
        IntCond::Sle => IntCond::Ule,
        IntCond::Sgt => IntCond::Ugt,
        IntCond::Sge => IntCond::Uge,
        unsigned => unsigned,
    };
    half(IntCond::Eq, 1).select(half(unsigned, 0), half(condition, 1))
}

fn binary<'a>(op: Op, x: Pair<'a>, y: Pair<'a>) -> Option<Pair<'a>> {
    Some(match op {
        Op::And | Op::Or | Op::Xor => [0, 1].map(|index| x[index].binary(op, y[index])),
        Op::Add | Op::PtrAdd => {
            let low = x[0] + y[0];
            [low, x[1] + y[1] + low.ult(x[0]).to(Type::I32)]
        }
        Op::Sub => [x[0] - y[0], x[1] - y[1] - x[0].ult(y[0]).to(Type::I32)],
        Op::Mul => [x[0] * y[0], x[0].binary(Op::UMulHi, y[0]) + x[0] * y[1] + x[1] * y[0]],
        Op::Shl | Op::LShr | Op::AShr => shift(op, x, y[0]),
        _ => return None,
    })
}

struct Splitter<'a> {
    unit: &'a mut Unit,
    halves: SecondaryMap<Value, Option<[Value; 2]>>,
}

impl Splitter<'_> {
    /// None for a value whose operation has no rule. It stays whole, as do its users.
    fn of(&self, func: &mut Function, value: Value) -> Option<[Value; 2]> {
        let bits = func.as_const(value).unwrap_or(0);
        let literal =
            func.is_literal(value).then(|| [bits, bits >> 32].map(|x| func.constant(Type::I32, x & 0xffff_ffff)));
        literal.or(self.halves[value])
    }

    /// The halves of a value that stayed whole, at the end of `block`.
    fn cut(&self, func: &mut Function, block: Block, value: Value) -> [Value; 2] {
        let mut b = Builder::new(func, block);
        build(&mut b, |site| lanewise_legalize::halves(site.num(value).bits()).map(|half| half.value))
    }

    fn wide_result(&mut self, b: &mut Builder, data: &InstData) -> Option<[Value; 2]> {
        if let Some(Primitive::Address(object)) = self.unit.primitives.of(b.func, data) {
            let address = b.constant(Type::I64, address_of(object, Type::I64));
            return self.of(b.func, address);
        }
        let first = *data.args.first()?;
        let from = b.ty(first);
        match data.op {
            Op::Bitcast if from.is_float() => {
                let halves = self.unit.primitives.emit(b, Primitive::SplitDouble, &[first], &[Type::I32; 2]);
                Some([halves[0], halves[1]])
            }
            Op::Bitcast | Op::SpaceCast if is_wide(from) => self.of(b.func, first),
            Op::Zext => Some([b.resize(first, Type::I32, false), b.i32(0)]),
            Op::Sext => {
                let low = b.resize(first, Type::I32, true);
                Some([low, b.ashr_const(low, 31)])
            }
            Op::Select => {
                let x = self.of(b.func, data.args[1])?;
                let y = self.of(b.func, data.args[2])?;
                Some([0, 1].map(|index| b.select(first, x[index], y[index])))
            }
            op => {
                let x = self.of(b.func, first)?;
                let y = self.of(b.func, *data.args.get(1)?)?;
                build(b, |site| {
                    let [x, y] = [x, y].map(|pair| pair.map(|half| site.num(half)));
                    Some(binary(op, x, y)?.map(|half| half.value))
                })
            }
        }
    }

    fn other_result(&mut self, b: &mut Builder, data: &InstData, to: Type) -> Option<Value> {
        let first = data.args.first().copied().filter(|&first| is_wide(b.ty(first)))?;
        let x = self.of(b.func, first)?;
        match data.op {
            Op::Trunc => Some(b.cast(Op::Trunc, x[0], to)),
            Op::Bitcast => Some(self.unit.primitives.emit(b, Primitive::JoinDouble, &x, &[to])[0]),
            Op::Icmp(condition) => {
                let y = self.of(b.func, data.args[1])?;
                Some(build(b, |site| {
                    let [x, y] = [x, y].map(|pair| pair.map(|half| site.num(half)));
                    compare(condition, x, y).value
                }))
            }
            _ => None,
        }
    }
}

/// The wide instructions and block parameters stay, for the simplification to find dead.
pub fn split_wide_values(func: &mut Function, unit: &mut Unit) -> bool {
    let order = Cfg::new(func).order;
    let mut splitter = Splitter { unit, halves: SecondaryMap::new() };
    for &block in &order[1..] {
        for param in func.blocks[block].params.clone() {
            if is_wide(func.ty(param)) {
                splitter.halves[param] = Some([(); 2].map(|()| func.add_param(block, Type::I32)));
            }
        }
    }
    rewrite(func, |b, data| {
        let result = data.results().next()?;
        if !is_wide(b.ty(result)) {
            return Some(Values::from_slice(&[splitter.other_result(b, data, b.ty(result))?]));
        }
        splitter.halves[result] = splitter.wide_result(b, data);
        None
    });
    for block in order {
        let mut terminator = std::mem::take(&mut func.blocks[block].terminator);
        for edge in terminator.edges_mut() {
            for arg in edge.args.clone() {
                if is_wide(func.ty(arg)) {
                    let halves = splitter.of(func, arg).unwrap_or_else(|| splitter.cut(func, block, arg));
                    edge.args.extend(halves);
                }
            }
        }
        func.blocks[block].terminator = terminator;
    }
    true
}
