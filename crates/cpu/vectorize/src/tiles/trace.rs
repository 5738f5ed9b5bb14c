//! Runs a kernel on terms, for the whole group at once, and notes each access of local memory.

use lanewise_kir::{Block, Flags, Function, Heat, InstData, Op, Query, SecondaryMap, Space, Type, Value};
use lanewise_opt::{Node, Structured, blocks_of, components, first_block, last_block};

use super::terms::{Kind, Table, Term, Terms};

/// Of all loops together.
const MAX_ROUNDS: usize = 32;

/// Where the work-items of a group access an array in one run of an instruction.
#[derive(Clone, PartialEq, Eq)]
pub struct Cells {
    /// The shape of the array's address.
    pub array: u64,
    pub offsets: Table,
    /// 1 for the work-items that take part.
    pub mask: Table,
    /// The bytes of a component, and their number.
    pub size: u64,
    pub count: u64,
}

pub struct Write {
    pub cells: Cells,
    pub values: Vec<Term>,
    /// It depends on data whether the cells are written.
    pub is_partial: bool,
}

pub struct Trace<'a> {
    func: &'a Function,
    pub size: [u32; 3],
    pub terms: Terms,
    values: SecondaryMap<Value, Option<Term>>,
    mask: Table,
    rounds: usize,
    pub writes: Vec<Write>,
    /// By the first result of the load.
    pub reads: Vec<(Value, Cells)>,
    /// The blocks whose branches all work-items take the same way: whether that is the first.
    pub decided: Vec<(Block, bool)>,
    /// The last blocks of loops that end, and give nothing but their writes.
    pub filling_loops: Vec<Block>,
}

pub fn is_local_access(func: &Function, data: &InstData) -> bool {
    data.op.is_access() && func.ty(data.args[0]).space() == Some(Space::Local)
}

pub fn local_id(size: [u32; 3], item: usize, dimension: usize) -> u64 {
    u64::from(item as u32 / size[..dimension].iter().product::<u32>() % size[dimension])
}

impl<'a> Trace<'a> {
    /// `None` if the place of some access of local memory does not follow from the local ids.
    pub fn of(code: &'a Structured, size: [u32; 3]) -> Option<Trace<'a>> {
        let (terms, values, writes, reads, decided, filling_loops) = Default::default();
        let func = &code.func;
        let mut trace =
            Trace { func, size, terms, values, mask: Table::of(1), rounds: 0, writes, reads, decided, filling_loops };
        for &param in func.params() {
            trace.values[param] = Some(trace.terms.add(Kind::Given(param), func.ty(param)));
        }
        trace.sequence(&code.body)?;
        Some(trace)
    }

    pub fn items(&self) -> usize {
        self.size.iter().product::<u32>() as usize
    }

    fn term(&mut self, value: Value) -> Term {
        let literal = || self.func.as_const(value).map_or(Kind::Undef, |bits| Kind::Table(Table::of(bits)));
        self.values[value].unwrap_or_else(|| self.terms.add(literal(), self.func.ty(value)))
    }

    fn passed(&mut self, from: Block, edge: usize) -> Vec<Term> {
        self.func.blocks[from].terminator.edges()[edge].args.iter().map(|&arg| self.term(arg)).collect()
    }

    fn bind(&mut self, block: Block, terms: Vec<Term>) {
        self.func.blocks[block].params.iter().zip(terms).for_each(|(&param, term)| self.values[param] = Some(term));
    }

    fn sequence(&mut self, nodes: &[Node]) -> Option<()> {
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => self.func.insts_in(&[*block]).try_for_each(|data| self.inst(data))?,
                Node::If(arms) => self.branch(last_block(&nodes[..index]), arms, first_block(&nodes[index + 1..]))?,
                Node::Loop(body) => self.repeat(last_block(&nodes[..index]), body, first_block(&nodes[index + 1..]))?,
            }
        }
        Some(())
    }

    fn inst(&mut self, data: &InstData) -> Option<()> {
        let func = self.func;
        let args: Vec<Term> = data.args.iter().map(|&arg| self.term(arg)).collect();
        if is_local_access(func, data) {
            let cells = self.cells(data, args[0])?;
            match data.op {
                Op::Store(_) => self.writes.push(Write { cells, values: args[1..].to_vec(), is_partial: false }),
                _ => self.reads.push((data.result(), cells)),
            }
        }
        let is_steady = matches!(data.op, Op::Load(_)) && data.flags.has(Flags::INVARIANT) && !data.must_run();
        let count = data.results().len();
        let load =
            is_steady.then(|| self.terms.add(Kind::Load(data.op, data.flags, args[0], count), func.ty(data.result())));
        for (index, result) in data.results().enumerate() {
            let ty = func.ty(result);
            let ids = |dimension: u8| Table::from_fn(self.items(), |item| local_id(self.size, item, dimension.into()));
            self.values[result] = Some(match (data.op, load) {
                (_, Some(load)) => self.terms.add(Kind::Part(load, index), ty),
                (Op::Query(Query::LocalId, dimension), _) => self.terms.add(Kind::Table(ids(dimension)), ty),
                (Op::Query(Query::GlobalId, dimension), _) => self.terms.global_id(dimension, ids(dimension), ty),
                (Op::SlotAddr(_), _) => self.terms.add(Kind::Unknown, ty),
                (op, _) if op.is_pure() => self.terms.result(op, data.flags, &args, ty, self.items()),
                _ => self.terms.add(Kind::Unknown, ty),
            });
        }
        Some(())
    }

    fn cells(&self, data: &InstData, pointer: Term) -> Option<Cells> {
        let [offsets, array] = &self.terms.products(pointer)[..] else { return None };
        let &[array] = &array.factors[..] else { return None };
        let is_array = matches!(self.terms[array].kind, Kind::Given(_) | Kind::Operation(Op::GlobalAddr(_), ..));
        let (ty, count) = components(self.func, data);
        let offsets = offsets.coefficient.clone();
        let size = ty.bytes().into();
        is_array.then(|| Cells { array: self.terms[array].shape, offsets, mask: self.mask.clone(), size, count })
    }

    /// The work-items that are on and for which a table of conditions is `wanted`.
    fn among(&self, conditions: &Table, wanted: u64) -> Table {
        self.mask.with(conditions, |is_on, condition| is_on & u64::from(condition == wanted))
    }

    fn branch(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) -> Option<()> {
        let condition = self.term(self.func.blocks[before].terminator.operands()[0]);
        let Some(table) = self.terms.table(condition) else { return self.gate(condition, arms, after) };
        let masks = [1, 0].map(|wanted| self.among(table, wanted));
        let outer = self.mask.clone();
        let mut passed = Vec::new();
        for (arm, mask) in arms.iter().zip(&masks).filter(|(_, mask)| mask.as_number() != Some(0)) {
            self.mask = mask.clone();
            self.sequence(arm)?;
            passed.push(self.passed(last_block(arm), 0));
        }
        self.mask = outer;
        let joined = match &passed[..] {
            [only] => {
                self.decided.push((before, masks[0].as_number() != Some(0)));
                only.clone()
            }
            _ => passed[0]
                .iter()
                .zip(&passed[1])
                .map(|(&x, &y)| self.terms.select(condition, x, y, self.items()))
                .collect(),
        };
        self.bind(after, joined);
        Some(())
    }

    /// A branch on what is not known.
    fn gate(&mut self, condition: Term, arms: &[Vec<Node>; 2], after: Block) -> Option<()> {
        let heats = arms.each_ref().map(|arm| self.func.blocks[first_block(arm)].heat);
        let writes_before = self.writes.len();
        let mut run = |arm: &Vec<Node>| {
            self.sequence(arm)?;
            Some((self.passed(last_block(arm), 0), self.writes.split_off(writes_before)))
        };
        let (first, first_writes) = run(&arms[0])?;
        let (second, second_writes) = run(&arms[1])?;
        let joined = self.parts_of_gate(condition, [first, second], heats);
        self.bind(after, joined);

        let are_alike = first_writes.iter().map(|x| &x.cells).eq(second_writes.iter().map(|x| &x.cells));
        if !are_alike && !first_writes.is_empty() && !second_writes.is_empty() {
            return None;
        }
        let count = first_writes.len().max(second_writes.len());
        let mut arms = [first_writes, second_writes].map(Vec::into_iter);
        for _ in 0..count {
            let writes = arms.each_mut().map(Iterator::next);
            let model = writes.iter().flatten().next()?;
            let unchanged = self.before(model);
            let cells = model.cells.clone();
            let writes = writes.each_ref().map(|write| write.as_ref().unwrap_or(&unchanged));
            let values = self.parts_of_gate(condition, writes.map(|write| write.values.clone()), heats);
            self.writes.push(Write { cells, values, is_partial: writes.iter().any(|write| write.is_partial) });
        }
        Some(())
    }

    /// What the cells of a write hold without it.
    fn before(&mut self, write: &Write) -> Write {
        let cells = write.cells.clone();
        match self.writes.last().filter(|last| last.cells == cells) {
            Some(last) => Write { cells, values: last.values.clone(), is_partial: last.is_partial },
            None => {
                let values =
                    write.values.iter().map(|&value| self.terms.add(Kind::Undef, self.terms[value].ty)).collect();
                Write { cells, values, is_partial: true }
            }
        }
    }

    fn parts_of_gate(&mut self, condition: Term, arms: [Vec<Term>; 2], heats: [Heat; 2]) -> Vec<Term> {
        let types: Vec<Type> = arms[0].iter().map(|&term| self.terms[term].ty).collect();
        let gate = self.terms.add(Kind::Gate(condition, arms, heats), Type::I1);
        types.into_iter().enumerate().map(|(index, ty)| self.terms.add(Kind::Part(gate, index), ty)).collect()
    }

    fn repeat(&mut self, before: Block, body: &[Node], after: Block) -> Option<()> {
        let func = self.func;
        let latch = last_block(body);
        if func.insts_in(&blocks_of(body)).any(|data| is_local_access(func, data)) {
            let outer = self.mask.clone();
            let decided = self.decided.len();
            let mut carried = self.passed(before, 0);
            while self.mask.as_number() != Some(0) {
                self.rounds = Some(self.rounds + 1).filter(|&rounds| rounds <= MAX_ROUNDS)?;
                self.bind(first_block(body), carried);
                self.sequence(body)?;
                let again = self.term(func.blocks[latch].terminator.operands()[0]);
                self.mask = self.among(self.terms.table(again)?, 1);
                carried = self.passed(latch, 0);
            }
            self.mask = outer;
            // Another round may go another way.
            self.decided.truncate(decided);
            let only_writes =
                func.insts_in(&blocks_of(body)).all(|data| !data.must_run() || is_local_access(func, data));
            self.filling_loops.extend((only_writes && func.blocks[after].params.is_empty()).then_some(latch));
        }
        let unknown =
            func.blocks[after].params.iter().map(|&param| self.terms.add(Kind::Unknown, func.ty(param))).collect();
        self.bind(after, unknown);
        Some(())
    }
}
