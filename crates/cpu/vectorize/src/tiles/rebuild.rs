//! Computes, where a work-item reads a cell, what the cell's writer stored there.
//!
//! Readers may have been served by different stores, whose terms are walked side by side. Where they have a table, the
//! number that each reader needs must be linear in the reader's local id.

use std::collections::BTreeMap;

use lanewise_kir::{Builder, Flags, Heat, Op, Query, Type, Value, Values};
use rustc_hash::FxHashMap;
use smallvec::smallvec;

use super::terms::{Kind, Product, Table, Term, Terms};
use super::trace::local_id;

/// In terms, for one load.
const MAX_VISITS: usize = 300;

/// Where a reader's value comes from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Writer {
    /// The index among the terms that are walked together.
    pub store: usize,
    pub item: usize,
}

/// A constant and a slope for each local id.
struct Linear {
    constant: u64,
    slopes: [u64; 3],
}

pub struct Rebuild<'a, 'f> {
    pub b: &'a mut Builder<'f>,
    pub terms: &'a Terms,
    pub size: [u32; 3],
    /// For each work-item that reads.
    pub writers: &'a [Option<Writer>],
    /// What is at hand in the block that is being built.
    pub made: FxHashMap<Vec<Term>, Values>,
    pub visits: usize,
}

/// Products of values, with their coefficients.
type Polynomial = BTreeMap<Values, u64>;

impl<'a> Rebuild<'a, '_> {
    pub fn value(&mut self, twins: Vec<Term>) -> Option<Value> {
        Some(self.values(twins)?[0])
    }

    /// `part` of each twin.
    fn each<T>(&self, twins: &[Term], part: impl Fn(&'a Kind) -> Option<T>) -> Option<Vec<T>> {
        let terms = self.terms;
        twins.iter().map(|&twin| part(&terms[twin].kind)).collect()
    }

    fn values(&mut self, twins: Vec<Term>) -> Option<Values> {
        if let Some(values) = self.made.get(&twins) {
            return Some(values.clone());
        }
        let terms = self.terms;
        let model = &terms[twins[0]];
        let ty = model.ty;
        self.visits += 1;
        if self.visits > MAX_VISITS || twins.iter().any(|&twin| terms[twin].ty != ty) {
            return None;
        }
        let has_sum = twins.iter().any(|&twin| matches!(terms[twin].kind, Kind::Sum(_)));
        let values = match &model.kind {
            _ if has_sum => smallvec![self.sum(&twins, ty)?],
            _ if twins.iter().any(|&twin| terms[twin].shape != model.shape) => return None,
            Kind::Table(_) if ty.is_int() && !ty.is_bool() => smallvec![self.sum(&twins, ty)?],
            Kind::Table(_) => {
                let Linear { constant, slopes } =
                    self.fit(&twins.iter().map(|&x| terms.table(x)).collect::<Option<Vec<_>>>()?, ty)?;
                smallvec![(slopes == [0; 3]).then(|| self.b.constant(ty, constant))?]
            }
            Kind::Origin(dimension) => {
                let [global, local] = [Query::GlobalId, Query::LocalId].map(|query| self.ask(query, *dimension, ty));
                smallvec![self.b.sub(global, local)]
            }
            Kind::Given(value) => smallvec![*value],
            Kind::Undef => smallvec![self.b.func.undef(ty)],
            Kind::Operation(op, _, args) => smallvec![self.operation(&twins, *op, args.len(), ty)?],
            &Kind::Load(op, flags, _, count) => {
                let is_same =
                    |kind: &Kind| matches!(*kind, Kind::Load(own, .., results) if (own, results) == (op, count));
                let pointer = |kind: &Kind| {
                    if let Kind::Load(_, _, pointer, _) = *kind { is_same(kind).then_some(pointer) } else { None }
                };
                let pointer = self.value(self.each(&twins, pointer)?)?;
                self.b.emit(op, flags, &[pointer], &vec![ty; count])
            }
            Kind::Gate(_, _, heats) => self.gate(&twins, *heats)?,
            Kind::Part(_, index) => {
                let wholes =
                    self.each(&twins, |kind| if let Kind::Part(whole, _) = *kind { Some(whole) } else { None })?;
                smallvec![self.values(wholes)?[*index]]
            }
            Kind::Sum(_) | Kind::Unknown => return None,
        };
        self.made.insert(twins, values.clone());
        Some(values)
    }

    fn ask(&mut self, query: Query, dimension: u8, ty: Type) -> Value {
        let answer = self.b.pure(Op::Query(query, dimension), Flags::NONE, &[], Type::I64);
        self.b.cast(Op::Trunc, answer, ty)
    }

    fn operation(&mut self, twins: &[Term], op: Op, count: usize, ty: Type) -> Option<Value> {
        let rows = self.each(twins, |kind| match kind {
            Kind::Operation(own, flags, args) if *own == op => Some((*flags, args)),
            _ => None,
        })?;
        let flags = rows.iter().fold(rows[0].0, |all, row| all & row.0);
        let args = (0..count).map(|index| self.value(rows.iter().map(|row| row.1[index]).collect()));
        let args: Values = args.collect::<Option<_>>()?;
        let own = rows[0].1;
        Some(match (op == Op::Select).then(|| self.border_side(own[0], [&own[1..2], &own[2..]])).flatten() {
            Some(side) => self.branch(args[0], rare(side), |_, side| Some(smallvec![args[1 + side]]))?[0],
            None => self.b.pure(op, flags, &args, ty),
        })
    }

    /// The arm that fills in what lies beyond a picture's border: it reads nothing, and is chosen by position.
    fn border_side(&self, condition: Term, arms: [&[Term]; 2]) -> Option<usize> {
        let terms = self.terms;
        let reads = arms.map(|arm| arm.iter().any(|&term| terms[term].reads_memory));
        let is_by_position = terms[condition].has_position && !terms[condition].reads_memory;
        (is_by_position && reads[0] != reads[1]).then_some(usize::from(reads[0]))
    }

    fn gate(&mut self, twins: &[Term], heats: [Heat; 2]) -> Option<Values> {
        let rows =
            self.each(
                twins,
                |kind| if let Kind::Gate(condition, arms, _) = kind { Some((*condition, arms)) } else { None },
            )?;
        let condition = self.value(rows.iter().map(|row| row.0).collect())?;
        let (own_condition, [first, second]) = rows[0];
        let heats = self.border_side(own_condition, [first, second]).map_or(heats, rare);
        self.branch(condition, heats, |this, side| {
            (0..first.len()).map(|index| this.value(rows.iter().map(|row| row.1[side][index]).collect())).collect()
        })
    }

    fn branch(
        &mut self,
        condition: Value,
        heats: [Heat; 2],
        arm: impl Fn(&mut Self, usize) -> Option<Values>,
    ) -> Option<Values> {
        let starts = [(); 2].map(|()| self.b.func.add_block());
        self.b.branch(condition, starts[0], starts[1]);
        let mut join = None;
        for (side, start) in starts.into_iter().enumerate() {
            self.b.block = start;
            self.b.func.blocks[start].heat = heats[side];
            let outside = self.made.clone();
            let values = arm(self, side)?;
            self.made = outside;
            let types: Vec<Type> = values.iter().map(|&value| self.b.ty(value)).collect();
            let (block, _) = join.get_or_insert_with(|| self.b.new_block(&types));
            self.b.jump(*block, &values);
        }
        let (block, values) = join?;
        self.b.block = block;
        Some(values)
    }

    /// `tables` has one for each twin.
    fn fit(&self, tables: &[&Table], ty: Type) -> Option<Linear> {
        let number = |reader: usize| self.writers.get(reader)?.map(|writer| tables[writer.store].at(writer.item));
        let readers = || (0..self.writers.len()).filter_map(|reader| Some((reader, number(reader)?)));
        let slopes = [0, 1, 2].map(|dimension| {
            let distance = self.size[..dimension].iter().product::<u32>() as usize;
            let has_next =
                |&(reader, _): &(usize, u64)| local_id(self.size, reader, dimension) + 1 < self.size[dimension].into();
            let rise = |(reader, own): (usize, u64)| Some(number(reader + distance)?.wrapping_sub(own) & ty.mask());
            readers().filter(has_next).find_map(rise).unwrap_or(0)
        });
        let constant_of = |(reader, own): (usize, u64)| {
            let rises = (0..3).map(|dimension| slopes[dimension].wrapping_mul(local_id(self.size, reader, dimension)));
            rises.fold(own, u64::wrapping_sub) & ty.mask()
        };
        let constant = readers().map(constant_of).next()?;
        readers().all(|reader| constant_of(reader) == constant).then_some(Linear { constant, slopes })
    }

    /// The local ids cancel out here, where the group's origin and a local id add up to a global id.
    fn sum(&mut self, twins: &[Term], ty: Type) -> Option<Value> {
        let terms = self.terms;
        let rows: Vec<Vec<Product>> = twins.iter().map(|&twin| terms.products(twin)).collect();
        let int = ty.as_int();
        let mut polynomial = Polynomial::new();
        let mut root = None;
        for (index, model) in rows[0].iter().enumerate() {
            let is_alike =
                |row: &&Vec<Product>| row.len() == rows[0].len() && row[index].factors.len() == model.factors.len();
            let column: Vec<&Product> =
                rows.iter().map(|row| Some(&Some(row).filter(is_alike)?[index])).collect::<Option<_>>()?;
            let linear = self.fit(&column.iter().map(|product| &product.coefficient).collect::<Vec<_>>(), int)?;
            if model.factors.iter().any(|&factor| terms[factor].ty.is_ptr()) {
                root = Some(self.value(column.iter().map(|product| product.factors[0]).collect())?);
                continue;
            }
            let mut product = Polynomial::from([(Values::new(), linear.constant)]);
            product
                .extend((0..3).map(|d| (smallvec![self.ask(Query::LocalId, d, int)], linear.slopes[usize::from(d)])));
            for place in 0..model.factors.len() {
                product = self.times(product, column.iter().map(|product| product.factors[place]).collect(), int)?;
            }
            product.into_iter().for_each(|(factors, coefficient)| add(&mut polynomial, factors, coefficient));
        }
        let mut total = self.b.constant(int, 0);
        // The constant comes last, where an address can take it in.
        for (factors, coefficient) in polynomial.into_iter().rev() {
            let coefficient = self.b.constant(int, coefficient);
            let product =
                factors.into_iter().reduce(|x, y| self.b.mul(x, y)).map_or(coefficient, |x| self.b.mul(x, coefficient));
            total = self.b.add(total, product);
        }
        if ty.is_ptr() { Some(self.b.ptr_add(root?, total)) } else { Some(total) }
    }

    fn times(&mut self, product: Polynomial, twins: Vec<Term>, ty: Type) -> Option<Polynomial> {
        let terms = self.terms;
        if twins.iter().any(|&twin| terms[twin].shape != terms[twins[0]].shape) {
            return None;
        }
        let length = |dimension: u8| i64::from(self.size[usize::from(dimension)]);
        let counts_items =
            |&dimension: &u8| product.values().all(|&coefficient| ty.signed(coefficient) % length(dimension) == 0);
        // A group's id times its size is its origin, less the launch's offset.
        let (divisor, added, dimension, subtracted): (i64, _, _, &[Query]) = match terms[twins[0]].kind {
            Kind::Origin(dimension) => (1, Query::GlobalId, dimension, &[Query::LocalId]),
            _ if let Some(dimension) = terms.as_group_id(twins[0]).filter(counts_items) => {
                (length(dimension), Query::GlobalId, dimension, &[Query::LocalId, Query::GlobalOffset])
            }
            _ => {
                let factor = self.value(twins)?;
                return Some(product.into_iter().map(|(factors, x)| (with_factor(&factors, factor), x)).collect());
            }
        };
        let mut result = Polynomial::new();
        for (query, sign) in subtracted.iter().map(|&query| (query, -1)).chain([(added, 1)]) {
            let id = self.ask(query, dimension, ty);
            for (factors, &coefficient) in &product {
                add(
                    &mut result,
                    with_factor(factors, id),
                    (ty.signed(coefficient) / divisor).wrapping_mul(sign) as u64,
                );
            }
        }
        Some(result)
    }
}

/// The fast form leaves a rare arm to the general one.
fn rare(side: usize) -> [Heat; 2] {
    [0, 1].map(|arm| if arm == side { Heat::FailedCheck } else { Heat::Normal })
}

fn with_factor(factors: &Values, factor: Value) -> Values {
    let mut factors = factors.clone();
    factors.push(factor);
    factors.sort_unstable();
    factors
}

fn add(polynomial: &mut Polynomial, factors: Values, coefficient: u64) {
    let known = polynomial.entry(factors).or_default();
    *known = known.wrapping_add(coefficient);
}
