//! A `kir` value with operators, so that code which builds a formula looks like the formula.
//!
//! An operator picks the integer or the float operation by type, and a Rust number takes the other operand's type.
//! Integers are signed in comparisons, `min` and `max`, unless the name starts with `u`; `>>` shifts zeros in.

use std::cell::RefCell;
use std::ops;

use lanewise_kir::{Align, Builder, Edge, Flags, FloatCond, Heat, IntCond, MathFn, Op, Type, Value};

/// The place in a function where [`Num`]s add their instructions.
#[derive(Clone, Copy)]
pub struct Site<'a>(&'a RefCell<Builder<'a>>);

#[derive(Clone, Copy)]
pub struct Num<'a> {
    pub site: Site<'a>,
    pub value: Value,
}

/// Runs `job` at the builder's place, and moves the builder to where `job` ends.
pub fn build<T>(builder: &mut Builder, job: impl for<'a> FnOnce(Site<'a>) -> T) -> T {
    let mut inner = Builder::new(builder.func, builder.block);
    inner.span = builder.span;
    let inner = RefCell::new(inner);
    let result = job(Site(&inner));
    builder.block = inner.borrow().block;
    result
}

impl<'a> Site<'a> {
    pub fn num(self, value: Value) -> Num<'a> {
        Num { site: self, value }
    }

    pub fn nums(self, values: &[Value]) -> Vec<Num<'a>> {
        values.iter().map(|&value| self.num(value)).collect()
    }

    /// `job` must not use any [`Num`] operation.
    pub fn with<T>(self, job: impl FnOnce(&mut Builder<'a>) -> T) -> T {
        job(&mut self.0.borrow_mut())
    }

    pub fn make(self, job: impl FnOnce(&mut Builder<'a>) -> Value) -> Num<'a> {
        self.num(self.with(job))
    }

    pub fn constant(self, ty: Type, bits: u64) -> Num<'a> {
        self.make(|b| b.constant(ty, bits))
    }

    pub fn i32(self, value: i32) -> Num<'a> {
        self.make(|b| b.i32(value))
    }

    pub fn float(self, ty: Type, value: f64) -> Num<'a> {
        self.make(|b| b.float(ty, value))
    }

    /// Runs `body` on the loop's values until it says false, at least once. Gives the last values.
    pub fn repeat<const N: usize>(
        self,
        first: [Num<'a>; N],
        body: impl FnOnce([Num<'a>; N]) -> (Num<'a>, [Num<'a>; N]),
    ) -> [Num<'a>; N] {
        let last = self.repeat_many(&first, |current| {
            let (again, next) = body(std::array::from_fn(|index| current[index]));
            (again, next.to_vec())
        });
        std::array::from_fn(|index| last[index])
    }

    /// [`Site::repeat`] for a number of values that is not known in advance.
    pub fn repeat_many(
        self,
        first: &[Num<'a>],
        body: impl FnOnce(&[Num<'a>]) -> (Num<'a>, Vec<Num<'a>>),
    ) -> Vec<Num<'a>> {
        let values = |nums: &[Num]| nums.iter().map(|num| num.value).collect::<Vec<_>>();
        let types: Vec<Type> = first.iter().map(|num| num.ty()).collect();
        let (header, current) = self.with(|b| {
            let (header, current) = b.new_block(&types);
            b.jump(header, &values(first));
            b.block = header;
            (header, current)
        });
        let (again, next) = body(&self.nums(&current));
        self.with(|b| {
            let exit = b.func.add_block();
            b.branch(again.value, Edge::new(header, &values(&next)), exit);
            b.block = exit;
        });
        next
    }
}

/// A [`Num`], or a Rust number that becomes a constant of its neighbour's type.
pub trait Operand<'a>: Copy {
    fn beside(self, other: Num<'a>) -> Num<'a>;
}

impl<'a> Operand<'a> for Num<'a> {
    fn beside(self, _: Num<'a>) -> Num<'a> {
        self
    }
}

impl<'a> Operand<'a> for f64 {
    fn beside(self, other: Num<'a>) -> Num<'a> {
        debug_assert!(other.ty().is_float());
        other.site.float(other.ty(), self)
    }
}

macro_rules! integer_operands {
    ($($ty:ty),*) => {$(
        impl<'a> Operand<'a> for $ty {
            fn beside(self, other: Num<'a>) -> Num<'a> {
                debug_assert!(!other.ty().is_float());
                other.site.constant(other.ty(), self as u64)
            }
        }
    )*};
}
integer_operands!(i32, u32, i64, u64);

macro_rules! operators {
    ($($trait:ident $method:ident $int:ident $float:ident;)*) => {$(
        impl<'a, T: Operand<'a>> ops::$trait<T> for Num<'a> {
            type Output = Num<'a>;

            fn $method(self, other: T) -> Num<'a> {
                self.binary(if self.ty().is_float() { Op::$float } else { Op::$int }, other)
            }
        }

        impl<'a> ops::$trait<Num<'a>> for f64 {
            type Output = Num<'a>;

            fn $method(self, other: Num<'a>) -> Num<'a> {
                other.like(self).binary(Op::$float, other)
            }
        }
    )*};
}

operators! {
    Add add Add FAdd;
    Sub sub Sub FSub;
    Mul mul Mul FMul;
    Div div SDiv FDiv;
    BitAnd bitand And And;
    BitOr bitor Or Or;
    BitXor bitxor Xor Xor;
    Shl shl Shl Shl;
    Shr shr LShr LShr;
}

impl<'a> ops::Neg for Num<'a> {
    type Output = Num<'a>;

    fn neg(self) -> Num<'a> {
        if self.ty().is_float() { self.unary(Op::FNeg) } else { self.like(0) - self }
    }
}

impl<'a> ops::Not for Num<'a> {
    type Output = Num<'a>;

    fn not(self) -> Num<'a> {
        self ^ -1
    }
}

macro_rules! binary_methods {
    ($($name:ident $int:expr, $float:expr;)*) => {$(
        pub fn $name(self, other: impl Operand<'a>) -> Num<'a> {
            self.binary(if self.ty().is_float() { $float } else { $int }, other)
        }
    )*};
}

macro_rules! unary_methods {
    ($($name:ident $op:ident;)*) => {$(
        pub fn $name(self) -> Num<'a> {
            self.unary(Op::$op)
        }
    )*};
}

impl<'a> Num<'a> {
    pub fn ty(self) -> Type {
        self.site.with(|b| b.ty(self.value))
    }

    pub fn as_const(self) -> Option<u64> {
        self.site.with(|b| b.func.as_const(self.value))
    }

    /// `other` as a value of this one's type.
    pub fn like(self, other: impl Operand<'a>) -> Num<'a> {
        other.beside(self)
    }

    pub fn apply(op: Op, flags: Flags, args: &[Num<'a>]) -> Num<'a> {
        let values: lanewise_kir::Values = args.iter().map(|arg| arg.value).collect();
        args[0].site.make(|b| b.op_with(op, flags, &values))
    }

    pub fn unary(self, op: Op) -> Num<'a> {
        Num::apply(op, Flags::NONE, &[self])
    }

    pub fn binary(self, op: Op, other: impl Operand<'a>) -> Num<'a> {
        Num::apply(op, Flags::NONE, &[self, self.like(other)])
    }

    /// A library function, left as one operation.
    pub fn math(self, function: MathFn) -> Num<'a> {
        self.unary(Op::Math(function))
    }

    binary_methods! {
        eq Op::Icmp(IntCond::Eq), Op::Fcmp(FloatCond::Oeq);
        ne Op::Icmp(IntCond::Ne), Op::Fcmp(FloatCond::Une);
        lt Op::Icmp(IntCond::Slt), Op::Fcmp(FloatCond::Olt);
        le Op::Icmp(IntCond::Sle), Op::Fcmp(FloatCond::Ole);
        gt Op::Icmp(IntCond::Sgt), Op::Fcmp(FloatCond::Ogt);
        ge Op::Icmp(IntCond::Sge), Op::Fcmp(FloatCond::Oge);
        ult Op::Icmp(IntCond::Ult), Op::Fcmp(FloatCond::Ult);
        uge Op::Icmp(IntCond::Uge), Op::Fcmp(FloatCond::Uge);
        min Op::SMin, Op::FMin;
        max Op::SMax, Op::FMax;
        umin Op::UMin, Op::FMin;
        umax Op::UMax, Op::FMax;
    }

    unary_methods! {
        sqrt Sqrt;
        floor Floor;
        ceil Ceil;
        trunc FTrunc;
        rint Rint;
        clz Clz;
    }

    pub fn abs(self) -> Num<'a> {
        self.unary(if self.ty().is_float() { Op::FAbs } else { Op::Abs })
    }

    /// Shifts copies of the sign in.
    pub fn sar(self, count: impl Operand<'a>) -> Num<'a> {
        self.binary(Op::AShr, count)
    }

    pub fn clamp(self, low: impl Operand<'a>, high: impl Operand<'a>) -> Num<'a> {
        self.max(low).min(high)
    }

    pub fn copysign(self, sign: Num<'a>) -> Num<'a> {
        self.binary(Op::CopySign, sign)
    }

    /// `self * a + b`, rounded once.
    pub fn fma(self, a: impl Operand<'a>, b: impl Operand<'a>) -> Num<'a> {
        Num::apply(Op::Fma, Flags::NONE, &[self, self.like(a), self.like(b)])
    }

    /// `self * a + b`, fused or not.
    pub fn mad(self, a: impl Operand<'a>, b: impl Operand<'a>) -> Num<'a> {
        Num::apply(Op::FMulAdd, Flags::NONE, &[self, self.like(a), self.like(b)])
    }

    pub fn is_nan(self) -> Num<'a> {
        self.binary(Op::Fcmp(FloatCond::Uno), self)
    }

    pub fn is_infinite(self) -> Num<'a> {
        self.abs().eq(f64::INFINITY)
    }

    pub fn is_finite(self) -> Num<'a> {
        self.abs().lt(f64::INFINITY)
    }

    /// True for -0.0 too.
    pub fn has_sign(self) -> Num<'a> {
        self.bits().lt(0)
    }

    /// `self` is the condition.
    pub fn select(self, if_true: Num<'a>, if_false: impl Operand<'a>) -> Num<'a> {
        Num::apply(Op::Select, Flags::NONE, &[self, if_true, if_true.like(if_false)])
    }

    /// `other` where `condition` holds, and `self` elsewhere.
    pub fn unless(self, condition: Num<'a>, other: impl Operand<'a>) -> Num<'a> {
        condition.select(self.like(other), self)
    }

    pub fn cast(self, op: Op, to: Type) -> Num<'a> {
        self.site.make(|b| b.cast(op, self.value, to))
    }

    pub fn bitcast(self, to: Type) -> Num<'a> {
        self.cast(Op::Bitcast, to)
    }

    /// As an integer of the same width.
    pub fn bits(self) -> Num<'a> {
        self.bitcast(self.ty().as_int())
    }

    pub fn resize(self, to: Type, signed: bool) -> Num<'a> {
        self.site.make(|b| b.resize(self.value, to, signed))
    }

    /// Converts the value, as C does between floats and signed integers.
    pub fn to(self, to: Type) -> Num<'a> {
        match (self.ty().is_float(), to.is_float()) {
            (true, true) => self.cast(Op::FConvert, to),
            (true, false) => self.cast(Op::FToS, to),
            (false, true) => self.cast(Op::SToF, to),
            (false, false) => self.resize(to, !self.ty().is_bool()),
        }
    }

    /// The pointer `bytes` further on; they are signed.
    pub fn offset(self, bytes: Num<'a>) -> Num<'a> {
        self.site.make(|b| b.ptr_add(self.value, bytes.value))
    }

    pub fn offset_by(self, bytes: i64) -> Num<'a> {
        self.site.make(|b| b.ptr_add_const(self.value, bytes))
    }

    /// Through a pointer that is aligned to the type.
    pub fn load(self, ty: Type, flags: Flags) -> Num<'a> {
        self.site.make(|b| b.load_many(ty, 1, self.value, Align::of(ty.bytes().into()), flags)[0])
    }

    /// Through a pointer that is aligned to the type.
    pub fn store(self, value: Num<'a>) {
        let align = Align::of(value.ty().bytes().into());
        self.site.with(|b| b.store(self.value, value.value, align));
    }

    /// Runs `then` only where this condition holds. Gives its values there, and `otherwise` elsewhere.
    pub fn then<const N: usize>(self, otherwise: [Num<'a>; N], then: impl FnOnce() -> [Num<'a>; N]) -> [Num<'a>; N] {
        match self.as_const() {
            Some(0) => return otherwise,
            Some(_) => return then(),
            None => {}
        }
        let types = otherwise.map(Num::ty);
        let (join, results) = self.site.with(|b| {
            let arm = b.func.add_block();
            let (join, results) = b.new_block(&types);
            b.branch(self.value, arm, Edge::new(join, &otherwise.map(|x| x.value)));
            b.block = arm;
            (join, results)
        });
        let values = then().map(|x| x.value);
        self.site.with(|b| {
            b.jump(join, &values);
            b.block = join;
        });
        std::array::from_fn(|index| self.site.num(results[index]))
    }

    /// [`Num::then`] for a condition that seldom holds.
    pub fn rarely<const N: usize>(self, otherwise: [Num<'a>; N], then: impl FnOnce() -> [Num<'a>; N]) -> [Num<'a>; N] {
        let is_branch = self.as_const().is_none();
        self.then(otherwise, || {
            if is_branch {
                self.site.with(|b| b.func.blocks[b.block].heat = Heat::Cold);
            }
            then()
        })
    }

    /// [`Num::guard`] for a check that nearly always passes, so that fast code needs no mask.
    pub fn checked(self, effect: impl FnOnce()) {
        let join = self.site.with(|b| {
            let [passed, failed, join] = [(); 3].map(|()| b.func.add_block());
            b.branch(self.value, passed, failed);
            b.func.blocks[failed].heat = Heat::FailedCheck;
            b.block = failed;
            b.jump(join, &[]);
            b.block = passed;
            join
        });
        effect();
        self.site.with(|b| {
            b.jump(join, &[]);
            b.block = join;
        });
    }

    /// Runs `effect` only where this condition holds.
    pub fn guard(self, effect: impl FnOnce()) {
        self.then([], || {
            effect();
            []
        });
    }
}
