//! Keeps a pixel's channels, or a vector's components, side by side as they lie in memory, where all get the same
//! operations. Nothing is then shuffled apart and together again. Keeps the graph.
//!
//! Such channels become one value with a lane for each, which `load_lanes` and `store_lanes` move. The search goes back
//! from each store, as in Larsen and Amarasinghe (2000).

use lanewise_kir::{
    Block, Builder, Cfg, Flags, Function, Inst, InstData, Op, SecondaryMap, Signature, Type, Value, ValueDef, Values,
};
use lanewise_opt::{Node, Shapes, Structured, blocks_of, components, last_block, remove_dead_code, use_counts};
use rustc_hash::{FxHashMap, FxHashSet};
use smallvec::SmallVec;

use crate::{Family, Target};

/// How far the search recurses.
const MAX_DEPTH: usize = 400;
/// In operations. A channel that takes no part in them, such as alpha, is a quarter of their cost.
const MAX_WASTEFUL_WORK: usize = 16;
/// How many times a loop is taken to run.
const LOOP_WEIGHT: usize = 8;

/// A value for each channel, or none where any will do.
type Channels = SmallVec<[Option<Value>; 4]>;

/// Where the value with a lane for each channel comes from. Numbers are indices of other sources.
enum Source {
    /// A value that all channels share, or values that all work-items share.
    Given,
    /// The components of a load, in this order.
    Loaded(Inst, Vec<u64>),
    /// The last of the channels' instructions, and the operands.
    Computed(Inst, SmallVec<[usize; 3]>),
    /// The last channel is from the second source, and the others from the first.
    Mixed([usize; 2]),
    /// A block, and what each of its predecessors passes.
    Passed(Block, Vec<(Block, usize)>),
}

struct Search<'a> {
    func: &'a Function,
    cfg: &'a Cfg,
    shapes: &'a Shapes,
    target: Target,
    /// Each instruction's block, and its position there.
    places: FxHashMap<Inst, (Block, usize)>,
    /// Some lanes may be off there.
    is_masked: SecondaryMap<Block, bool>,
    is_in_loop: SecondaryMap<Block, bool>,
    sources: Vec<(Channels, Source)>,
    known: FxHashMap<Channels, usize>,
}

pub fn keep_together(code: &mut Structured, shapes: &Shapes, target: Target) -> bool {
    let func = &code.func;
    let order = blocks_of(&code.body);
    if !func.insts_in(&order).any(|data| matches!(data.op, Op::Store(_)) && data.args.len() > 2) {
        return false;
    }
    let insts = || order.iter().flat_map(|&block| func.blocks[block].insts.iter().zip(0..).map(move |x| (block, x)));
    let cfg = Cfg::new(func);
    let mut search = Search {
        func,
        cfg: &cfg,
        shapes,
        target,
        places: insts().map(|(block, (&inst, position))| (inst, (block, position))).collect(),
        is_masked: SecondaryMap::new(),
        is_in_loop: SecondaryMap::new(),
        sources: Vec::new(),
        known: FxHashMap::default(),
    };
    search.mark_blocks(&code.body);
    let stores = insts().map(|(_, (&inst, _))| inst).filter(|&inst| matches!(func.insts[inst].op, Op::Store(_)));
    let stores: FxHashMap<Inst, usize> = stores.filter_map(|inst| Some((inst, search.store(inst)?))).collect();
    if stores.is_empty() || !search.saves_shuffles(&stores) || !search.replaces_all_work(&stores, &order) {
        return false;
    }
    let sources = search.sources;
    Rebuild { made: vec![None; sources.len()], sources: &sources, loads: FxHashMap::default() }.run(code, &stores);
    remove_dead_code(&mut code.func);
    true
}

impl Search<'_> {
    fn mark_blocks(&mut self, nodes: &[Node]) {
        for (index, node) in nodes.iter().enumerate() {
            let (branch, parts) = match node {
                Node::Block(_) => continue,
                Node::If(arms) => (last_block(&nodes[..index]), &arms[..]),
                Node::Loop(body) => (last_block(body), std::slice::from_ref(body)),
            };
            let parts_ways = self.shapes.is_divergent(branch) && self.shapes.passing_arm(branch).is_none();
            for part in parts {
                for block in blocks_of(part) {
                    self.is_masked[block] |= parts_ways;
                    self.is_in_loop[block] |= matches!(node, Node::Loop(_));
                }
                self.mark_blocks(part);
            }
        }
    }

    /// Whether the work-items' values follow one another without gaps, and whole vectors can always move them.
    fn is_dense(&self, inst: Inst) -> bool {
        let data = &self.func.insts[inst];
        let (ty, count) = components(self.func, data);
        let bytes = count * u64::from(ty.bytes());
        let (block, position) = self.places[&inst];
        let shape = self.shapes.of(data.args[0]);
        let is_certain = !shape.is_guess() || self.shapes.may_restart(block, position);
        let is_maskable = !self.is_masked[block] || bytes.is_multiple_of(4);
        let is_plain = !data.flags.has(Flags::VOLATILE) && ty != Type::F16;
        (2..=16).contains(&count) && shape.step() == Some(bytes as i64) && is_certain && is_maskable && is_plain
    }

    fn store(&mut self, inst: Inst) -> Option<usize> {
        let first_new = self.sources.len();
        let channels = self.func.insts[inst].args[1..].iter().copied().map(Some).collect();
        let found = self.is_dense(inst).then(|| self.find(channels, MAX_DEPTH)).flatten();
        let new = &self.sources[first_new..];
        let wasteful =
            new.iter().filter(|(channels, source)| channels.contains(&None) && matches!(source, Source::Computed(..)));
        let found = found.filter(|_| wasteful.count() <= MAX_WASTEFUL_WORK);
        if found.is_none() {
            self.sources.drain(first_new..).for_each(|(channels, _)| _ = self.known.remove(&channels));
        }
        found
    }

    fn find(&mut self, channels: Channels, depth: usize) -> Option<usize> {
        if let Some(&index) = self.known.get(&channels) {
            return Some(index);
        }
        // It is known before its operands are, as a loop may lead back to it.
        let index = self.sources.len();
        self.known.insert(channels.clone(), index);
        self.sources.push((channels.clone(), Source::Given));
        self.sources[index].1 = self.source_of(&channels, depth.checked_sub(1)?)?;
        Some(index)
    }

    fn source_of(&mut self, channels: &Channels, depth: usize) -> Option<Source> {
        let func = self.func;
        let values = || channels.iter().flatten().copied();
        let first = values().next()?;
        let is_one_value = values().all(|value| value == first);
        if values().all(|value| self.shapes.is_uniform(value)) {
            return Some(Source::Given);
        }
        if let Some(source) = self.loaded(channels, first) {
            return Some(source);
        }
        let is_alike = |value: Value| match (func.def(first), func.def(value)) {
            (ValueDef::Param(a), ValueDef::Param(b)) => a == b,
            (ValueDef::Result(a), ValueDef::Result(b)) => self.are_alike(a, b),
            _ => false,
        };
        // ARM takes pixels apart as it loads them, which beats any shuffle.
        let may_shuffle = self.target.family == Family::X86;
        match func.def(first) {
            _ if is_one_value && !self.comes_from_pixel(first, 4) => may_shuffle.then_some(Source::Given),
            ValueDef::Param(block) if values().all(is_alike) => self.passed(channels, block, depth),
            ValueDef::Result(_) if values().all(is_alike) => self.computed(channels, depth),
            _ if may_shuffle && channels.len() == 4 && !channels.contains(&None) => {
                let colour = self.find([channels[0], channels[1], channels[2], None].into(), depth)?;
                Some(Source::Mixed([colour, self.find([None, None, None, channels[3]].into(), depth)?]))
            }
            _ => None,
        }
    }

    /// Whether a few operations make a value from components of loads, as with a weight that comes from alpha.
    fn comes_from_pixel(&self, value: Value, depth: usize) -> bool {
        let ValueDef::Result(inst) = self.func.def(value) else { return false };
        let data = &self.func.insts[inst];
        let fits = |&arg: &Value| self.shapes.is_uniform(arg) || self.comes_from_pixel(arg, depth - 1);
        match data.op {
            Op::Load(_) => self.is_dense(inst),
            _ => depth > 0 && self.are_alike(inst, inst) && data.args.iter().all(fits),
        }
    }

    fn are_alike(&self, first: Inst, second: Inst) -> bool {
        let [a, b] = [first, second].map(|inst| &self.func.insts[inst]);
        let is_lanewise =
            a.op.signature() != Signature::Special || matches!(a.op, Op::Icmp(_) | Op::Fcmp(_) | Op::Select);
        let have_same_types = || a.args.iter().zip(&b.args).all(|(&x, &y)| self.func.ty(x) == self.func.ty(y));
        a.op == b.op && is_lanewise && have_same_types() && self.places[&first].0 == self.places[&second].0
    }

    fn loaded(&self, channels: &Channels, first: Value) -> Option<Source> {
        let ValueDef::Result(inst) = self.func.def(first) else { return None };
        let data = &self.func.insts[inst];
        if !matches!(data.op, Op::Load(_)) || data.results().len() != channels.len() || !self.is_dense(inst) {
            return None;
        }
        let component = |(place, channel): (usize, &Option<Value>)| {
            channel.map_or(Some(place), |value| data.results().position(|result| result == value)).map(|x| x as u64)
        };
        let order: Vec<u64> = channels.iter().enumerate().map(component).collect::<Option<_>>()?;
        let is_in_order = order.iter().copied().eq(0..order.len() as u64);
        let stays_in_register = matches!(order.len(), 2 | 4) && self.target.family == Family::X86;
        (is_in_order || stays_in_register).then_some(Source::Loaded(inst, order))
    }

    fn computed(&mut self, channels: &Channels, depth: usize) -> Option<Source> {
        let func = self.func;
        let insts = channels.iter().flatten().filter_map(|&value| match func.def(value) {
            ValueDef::Result(inst) => Some(inst),
            _ => None,
        });
        let last = insts.max_by_key(|inst| self.places[inst].1)?;
        let model = &func.insts[last];
        let is_shared = |value: Value| self.shapes.is_uniform(value);
        let operand = |channel: &Option<Value>, index: usize| {
            let args = &func.producer((*channel)?)?.args;
            let is_swapped = model.op.commutes() && is_shared(args[0]) != is_shared(model.args[0]) && index < 2;
            Some(args[if is_swapped { 1 - index } else { index }])
        };
        let operands: Vec<Channels> = (0..model.args.len())
            .map(|index| channels.iter().map(|channel| operand(channel, index)).collect())
            .collect();
        Some(Source::Computed(
            last,
            operands.into_iter().map(|channels| self.find(channels, depth)).collect::<Option<_>>()?,
        ))
    }

    fn passed(&mut self, channels: &Channels, block: Block, depth: usize) -> Option<Source> {
        let func = self.func;
        let mut incoming = Vec::new();
        for &from in self.cfg.predecessors(block) {
            let edge = func.blocks[from].terminator.edges().iter().find(|edge| edge.block == block)?;
            let arg = |param: Value| func.blocks[block].params.iter().position(|&x| x == param).map(|at| edge.args[at]);
            incoming.push((from, self.find(channels.iter().map(|channel| channel.and_then(arg)).collect(), depth)?));
        }
        Some(Source::Passed(block, incoming))
    }

    /// Whether fewer values are shuffled across the channels than would else be taken apart or put together.
    fn saves_shuffles(&self, stores: &FxHashMap<Inst, usize>) -> bool {
        let weight = |block: Block| if self.is_in_loop[block] { LOOP_WEIGHT } else { 1 };
        let weight_of = |value: Value| match self.func.def(value) {
            ValueDef::Result(inst) => weight(self.places[&inst].0),
            ValueDef::Param(block) => weight(block),
            _ => 1,
        };
        let mut accesses: FxHashSet<Inst> = stores.keys().copied().collect();
        let mut shuffles = 0;
        for (channels, source) in &self.sources {
            let first = *channels.iter().flatten().next().expect("some channel is wanted");
            let is_shuffled = match source {
                Source::Loaded(inst, order) => {
                    accesses.insert(*inst);
                    !order.iter().copied().eq(0..order.len() as u64)
                }
                Source::Given => !self.shapes.is_uniform(first),
                _ => false,
            };
            shuffles += usize::from(is_shuffled) * weight_of(first);
        }
        shuffles < accesses.iter().map(|inst| weight(self.places[inst].0)).sum()
    }

    /// Whether nothing else needs the channels apart, so that no work is done twice.
    fn replaces_all_work(&self, stores: &FxHashMap<Inst, usize>, order: &[Block]) -> bool {
        let func = self.func;
        let is_work = |(_, source): &&(Channels, Source)| matches!(source, Source::Computed(..) | Source::Passed(..));
        let work = self.sources.iter().filter(is_work).flat_map(|(channels, _)| channels.iter().flatten().copied());
        let work: FxHashSet<Value> = work.collect();
        let mut uses = use_counts(func, order);
        let is_replaced =
            |inst: &&Inst| stores.contains_key(inst) || func.insts[**inst].results().any(|x| work.contains(&x));
        for data in order.iter().map(|&block| &func.blocks[block]) {
            data.insts
                .iter()
                .filter(is_replaced)
                .flat_map(|&inst| &func.insts[inst].args)
                .for_each(|&arg| uses[arg] -= 1);
            for edge in data.terminator.edges() {
                let pairs = func.blocks[edge.block].params.iter().zip(&edge.args);
                pairs.filter(|(param, _)| work.contains(param)).for_each(|(_, &arg)| uses[arg] -= 1);
            }
        }
        let reads_pixels = self.sources.iter().any(|(_, source)| matches!(source, Source::Loaded(..)));
        reads_pixels && work.iter().all(|&value| uses[value] == 0 || self.comes_from_pixel(value, 1))
    }
}

struct Rebuild<'a> {
    sources: &'a [(Channels, Source)],
    /// The values of the computed and passed sources.
    made: Vec<Option<Value>>,
    loads: FxHashMap<Inst, Value>,
}

impl Rebuild<'_> {
    fn run(mut self, code: &mut Structured, stores: &FxHashMap<Inst, usize>) {
        let mut after = FxHashMap::<Inst, Vec<usize>>::default();
        let mut leaving = FxHashMap::<Block, Vec<(Block, usize)>>::default();
        for (index, (_, source)) in self.sources.iter().enumerate() {
            match source {
                Source::Loaded(inst, _) | Source::Computed(inst, _) => after.entry(*inst).or_default().push(index),
                Source::Passed(block, incoming) => {
                    let ty = self.type_of(&code.func, index);
                    self.made[index] = Some(code.func.add_param(*block, ty));
                    incoming.iter().for_each(|&(from, arg)| leaving.entry(from).or_default().push((*block, arg)));
                }
                Source::Given | Source::Mixed(_) => {}
            }
        }
        for block in blocks_of(&code.body) {
            let b = &mut Builder::new(&mut code.func, block);
            for inst in std::mem::take(&mut b.func.blocks[block].insts) {
                let data = b.func.insts[inst].clone();
                b.span = data.span;
                if let Some(&index) = stores.get(&inst) {
                    let value = self.value(b, index);
                    let all = b.constant(b.ty(value).with_scalar(Type::I1), 1);
                    b.inst(Op::StoreLanes, data.flags, &[data.args[0], value, all], &[]);
                    continue;
                }
                b.func.blocks[block].insts.push(inst);
                after.remove(&inst).into_iter().flatten().for_each(|index| self.make(b, index, &data));
            }
            for (to, index) in leaving.remove(&block).into_iter().flatten() {
                let value = self.value(b, index);
                let edges = b.func.blocks[block].terminator.edges_mut();
                edges.iter_mut().filter(|edge| edge.block == to).for_each(|edge| edge.args.push(value));
            }
        }
    }

    fn type_of(&self, func: &Function, index: usize) -> Type {
        let channels = &self.sources[index].0;
        let first = channels.iter().flatten().next().expect("some channel is wanted");
        func.ty(*first).with_lanes(channels.len() as u8)
    }

    /// `data` is the source's instruction.
    fn make(&mut self, b: &mut Builder, index: usize, data: &InstData) {
        let ty = self.type_of(b.func, index);
        self.made[index] = Some(match &self.sources[index].1 {
            Source::Loaded(inst, order) => {
                let all = b.constant(ty.with_scalar(Type::I1), 1);
                let load = || b.emit(Op::LoadLanes, data.flags, &[data.args[0], all], &[ty])[0];
                let whole = *self.loads.entry(*inst).or_insert_with(load);
                let table = b.func.table(order.clone());
                if order.iter().copied().eq(0..order.len() as u64) {
                    whole
                } else {
                    b.op(Op::Shuffle(table), &[whole, whole])
                }
            }
            Source::Computed(_, operands) => {
                let channels = self.sources[index].0.iter().flatten();
                let flags =
                    channels.filter_map(|&value| b.func.producer(value)).fold(data.flags, |all, x| all & x.flags);
                let args: Values = operands.iter().map(|&operand| self.value(b, operand)).collect();
                b.pure(data.op, flags.without(Flags::NSW | Flags::NUW | Flags::INDEX), &args, ty)
            }
            _ => unreachable!("other sources have no instruction"),
        });
    }

    fn value(&mut self, b: &mut Builder, index: usize) -> Value {
        let ty = self.type_of(b.func, index);
        let only = |b: &mut Builder, place: u64| b.lanes(ty.with_scalar(Type::I1), |lane| (lane == place).into());
        match &self.sources[index] {
            (_, Source::Mixed(parts)) => {
                let [colour, last] = parts.map(|part| self.value(b, part));
                let is_last = only(b, u64::from(ty.lanes) - 1);
                b.select(is_last, last, colour)
            }
            (channels, Source::Given) => {
                let first = *channels.iter().flatten().next().expect("some channel is wanted");
                let values: Values = channels.iter().map(|channel| channel.unwrap_or(first)).collect();
                if let Some(bits) = values.iter().map(|&value| b.func.as_const(value)).collect::<Option<Vec<u64>>>() {
                    return b.lanes(ty, |lane| bits[lane as usize]);
                }
                let others = values.iter().zip(0..).filter(|&(&value, _)| value != first);
                others.fold(b.splat(first, ty.lanes), |all, (&value, place)| {
                    let spread = b.splat(value, ty.lanes);
                    let is_own = only(b, place);
                    b.select(is_own, spread, all)
                })
            }
            _ => self.made[index].expect("definitions come before uses"),
        }
    }
}
