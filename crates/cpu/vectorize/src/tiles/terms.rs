//! The values of a whole group at once, as expressions. What depends on local ids alone is a table of numbers.
//!
//! Sums and products of integers are multiplied out, with tables as the coefficients. So two expressions that differ
//! only in which work-item they are for, or in a constant, have one shape.

use std::mem::{Discriminant, discriminant};
use std::rc::Rc;

use lanewise_kir::{Flags, Heat, Op, Query, Type, Value, eval};
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

const MAX_PRODUCTS: usize = 16;
const MAX_FACTORS: usize = 3;

/// A number for each work-item of the group, or one for all.
#[derive(Clone, PartialEq, Eq)]
pub struct Table(Rc<[u64]>);

impl Table {
    pub fn of(number: u64) -> Table {
        Table(Rc::new([number]))
    }

    pub fn from_fn(items: usize, number: impl FnMut(usize) -> u64) -> Table {
        let numbers: Rc<[u64]> = (0..items).map(number).collect();
        if numbers.iter().all(|&number| number == numbers[0]) { Table::of(numbers[0]) } else { Table(numbers) }
    }

    pub fn at(&self, item: usize) -> u64 {
        self.0[item.min(self.0.len() - 1)]
    }

    pub fn as_number(&self) -> Option<u64> {
        (self.0.len() == 1).then(|| self.0[0])
    }

    pub fn with(&self, other: &Table, apply: impl Fn(u64, u64) -> u64) -> Table {
        Table::from_fn(self.0.len().max(other.0.len()), |item| apply(self.at(item), other.at(item)))
    }
}

#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Term(usize);

#[derive(Clone)]
pub struct Product {
    pub factors: SmallVec<[Term; MAX_FACTORS]>,
    pub coefficient: Table,
}

#[derive(Clone)]
pub enum Kind {
    Table(Table),
    /// The first product has no factors. In a pointer, one factor is the pointer that is added to.
    Sum(Vec<Product>),
    /// The global id of the group's first work-item.
    Origin(u8),
    /// A parameter of the kernel.
    Given(Value),
    Operation(Op, Flags, SmallVec<[Term; 3]>),
    /// Of memory that does not change, with this many results.
    Load(Op, Flags, Term, usize),
    /// The values of one arm of a branch or of the other, and how often each arm runs.
    Gate(Term, [Vec<Term>; 2], [Heat; 2]),
    /// One result of a load or a gate.
    Part(Term, usize),
    Undef,
    /// It cannot be computed again.
    Unknown,
}

pub struct TermData {
    pub kind: Kind,
    pub ty: Type,
    /// The same for two terms that differ only in their tables' numbers.
    pub shape: u64,
    pub reads_memory: bool,
    /// It depends on where in the launch the group is.
    pub has_position: bool,
}

#[derive(Default)]
pub struct Terms {
    all: Vec<TermData>,
    /// By the kind, the type, what else the kind holds, and the operands' shapes.
    shapes: FxHashMap<(Discriminant<Kind>, Type, u64, Vec<u64>), u64>,
    ops: FxHashMap<Op, u64>,
}

impl std::ops::Index<Term> for Terms {
    type Output = TermData;

    fn index(&self, term: Term) -> &TermData {
        &self.all[term.0]
    }
}

impl Terms {
    pub fn add(&mut self, kind: Kind, ty: Type) -> Term {
        let (detail, operands): (u64, Vec<Term>) = match &kind {
            Kind::Table(_) | Kind::Undef | Kind::Unknown => (0, Vec::new()),
            Kind::Origin(dimension) => ((*dimension).into(), Vec::new()),
            Kind::Given(value) => (value.as_u32().into(), Vec::new()),
            Kind::Sum(products) => (0, products.iter().flat_map(|product| product.factors.clone()).collect()),
            Kind::Operation(op, _, args) => (self.number_of_op(*op), args.to_vec()),
            Kind::Load(_, _, pointer, _) => (0, vec![*pointer]),
            Kind::Gate(condition, arms, _) => (0, [&[*condition], &arms[0][..], &arms[1]].concat()),
            Kind::Part(whole, index) => (*index as u64, vec![*whole]),
        };
        let key = (discriminant(&kind), ty, detail, operands.iter().map(|&term| self[term].shape).collect());
        let next_shape = self.shapes.len() as u64;
        let shape = *self.shapes.entry(key).or_insert(next_shape);
        let reads_memory = matches!(kind, Kind::Load(..)) || operands.iter().any(|&term| self[term].reads_memory);
        let is_position = matches!(kind, Kind::Origin(_) | Kind::Operation(Op::Query(Query::GroupId, _), ..));
        let has_position = is_position || operands.iter().any(|&term| self[term].has_position);
        self.all.push(TermData { kind, ty, shape, reads_memory, has_position });
        Term(self.all.len() - 1)
    }

    fn number_of_op(&mut self, op: Op) -> u64 {
        let next = self.ops.len() as u64;
        *self.ops.entry(op).or_insert(next)
    }

    pub fn table(&self, term: Term) -> Option<&Table> {
        if let Kind::Table(table) = &self[term].kind { Some(table) } else { None }
    }

    /// `origin + local id`
    pub fn global_id(&mut self, dimension: u8, local_ids: Table, ty: Type) -> Term {
        let origin = self.add(Kind::Origin(dimension), ty);
        let products = vec![Product { factors: smallvec![], coefficient: local_ids }, Self::alone(origin)];
        self.add(Kind::Sum(products), ty)
    }

    /// Of a pure instruction.
    pub fn result(&mut self, op: Op, flags: Flags, args: &[Term], ty: Type, items: usize) -> Term {
        let kind = match self.evaluate(op, args, ty, items) {
            Some(table) => Kind::Table(table),
            None if args.iter().any(|&arg| matches!(self[arg].kind, Kind::Unknown)) => Kind::Unknown,
            None => self.multiplied_out(op, args, ty).map_or_else(|| self.operation(op, flags, args), Kind::Sum),
        };
        self.add(kind, ty)
    }

    /// The join of two arms that different work-items take. Each arm may have loads that only its own may make.
    pub fn select(&mut self, condition: Term, if_true: Term, if_false: Term, items: usize) -> Term {
        let ty = self[if_true].ty;
        match self[if_true].reads_memory || self[if_false].reads_memory {
            true => self.add(Kind::Unknown, ty),
            false => self.result(Op::Select, Flags::NONE, &[condition, if_true, if_false], ty, items),
        }
    }

    fn evaluate(&self, op: Op, args: &[Term], ty: Type, items: usize) -> Option<Table> {
        let tables: SmallVec<[&Table; 3]> = args.iter().map(|&arg| self.table(arg)).collect::<Option<_>>()?;
        let of_item = |item: usize| {
            let bits: SmallVec<[_; 3]> = args.iter().zip(&tables).map(|(&arg, x)| (self[arg].ty, x.at(item))).collect();
            eval(op, ty, &bits).filter(|_| !op.eval_may_differ())
        };
        of_item(0)?;
        let count = if tables.iter().all(|table| table.as_number().is_some()) { 1 } else { items };
        Some(Table::from_fn(count, |item| of_item(item).unwrap_or(0)))
    }

    /// With its operands in the order of their shapes, if they may change places.
    fn operation(&self, op: Op, flags: Flags, args: &[Term]) -> Kind {
        let mut args = SmallVec::from_slice(args);
        let swapped = match op {
            Op::Icmp(relation) => Some(Op::Icmp(relation.swapped())),
            _ => op.commutes().then_some(op),
        };
        let swapped = swapped.filter(|_| self[args[0]].shape > self[args[1]].shape);
        if swapped.is_some() {
            args.swap(0, 1);
        }
        Kind::Operation(swapped.unwrap_or(op), flags.without(Flags::NSW | Flags::NUW | Flags::INBOUNDS), args)
    }

    fn alone(term: Term) -> Product {
        Product { factors: smallvec![term], coefficient: Table::of(1) }
    }

    pub fn products(&self, term: Term) -> Vec<Product> {
        let constant = |coefficient: Table| Product { factors: smallvec![], coefficient };
        match &self[term].kind {
            Kind::Sum(products) => products.clone(),
            Kind::Table(table) => vec![constant(table.clone())],
            _ => vec![constant(Table::of(0)), Self::alone(term)],
        }
    }

    fn multiplied_out(&mut self, op: Op, args: &[Term], ty: Type) -> Option<Vec<Product>> {
        if ty.bits() < 32 || ty.is_float() {
            return None;
        }
        let scaled = |products: Vec<Product>, factor: u64| {
            let times = move |x: Product| Product {
                coefficient: x.coefficient.with(&Table::of(factor), u64::wrapping_mul),
                ..x
            };
            products.into_iter().map(times)
        };
        let count = args.get(1).and_then(|&arg| self.table(arg)?.as_number()).filter(|&count| count < ty.bits().into());
        let products: Vec<Product> = match op {
            Op::Add | Op::PtrAdd => [self.products(args[0]), self.products(args[1])].concat(),
            Op::Sub => self.products(args[0]).into_iter().chain(scaled(self.products(args[1]), u64::MAX)).collect(),
            Op::Shl => scaled(self.products(args[0]), 1 << count?).collect(),
            Op::Mul => {
                let [first, second] = [0, 1].map(|index| self.products(args[index]));
                let times = |(x, y): (&Product, &Product)| Product {
                    factors: [&x.factors[..], &y.factors].concat().into(),
                    coefficient: x.coefficient.with(&y.coefficient, u64::wrapping_mul),
                };
                first.iter().flat_map(|x| second.iter().map(move |y| (x, y))).map(times).collect()
            }
            Op::Trunc if matches!(self[args[0]].kind, Kind::Sum(_)) => {
                let mut products = self.products(args[0]);
                products.iter_mut().flat_map(|product| &mut product.factors).for_each(|x| *x = self.truncated(*x, ty));
                products
            }
            _ => return None,
        };
        let sum = self.collected(products, ty);
        (sum.len() <= MAX_PRODUCTS && sum.iter().all(|product| product.factors.len() <= MAX_FACTORS)).then_some(sum)
    }

    fn truncated(&mut self, term: Term, ty: Type) -> Term {
        let kind = match self[term].kind.clone() {
            kind @ (Kind::Origin(_) | Kind::Operation(Op::Query(..), ..)) => kind,
            _ => Kind::Operation(Op::Trunc, Flags::NONE, smallvec![term]),
        };
        self.add(kind, ty)
    }

    /// Adds up the products with the same factors, and sorts them by shape.
    fn collected(&self, products: Vec<Product>, ty: Type) -> Vec<Product> {
        let mut sum = vec![Product { factors: smallvec![], coefficient: Table::of(0) }];
        for mut product in products {
            product.factors.sort_by_key(|&factor| (self[factor].shape, factor));
            match sum.iter_mut().find(|known| known.factors == product.factors) {
                Some(known) => known.coefficient = known.coefficient.with(&product.coefficient, u64::wrapping_add),
                None => sum.push(product),
            }
        }
        for product in &mut sum {
            product.coefficient = product.coefficient.with(&Table::of(ty.mask()), |bits, mask| bits & mask);
        }
        sum.retain(|product| product.factors.is_empty() || product.coefficient.as_number() != Some(0));
        sum.sort_by_cached_key(|product| product.factors.iter().map(|&factor| self[factor].shape).collect::<Vec<_>>());
        sum
    }

    /// Whether it is the id of the group in this dimension.
    pub fn as_group_id(&self, term: Term) -> Option<u8> {
        if let Kind::Operation(Op::Query(Query::GroupId, dimension), ..) = self[term].kind {
            Some(dimension)
        } else {
            None
        }
    }
}
