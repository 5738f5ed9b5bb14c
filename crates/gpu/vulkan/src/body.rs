//! Takes one function through the last passes, and writes it.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    AtomicOp, Block, Function, InstData, Module, Op, Ordering, Scope, SecondaryMap, Terminator, Type, Value,
};
use lanewise_opt::{self as opt, Node, first_block, last_block};
use spirv::{Capability, MemorySemantics as Semantics, Op as Spv, StorageClass};

use crate::objects::{Objects, Storage, View};
use crate::primitive::{Primitive, Primitives, Typed};
use crate::writer::{Id, Writer};
use crate::{Driver, Features, LoopWatch, SpecialValues, arithmetic, halves, legalize, memory, zeros};

/// What the passes and the emitter share for one function.
#[derive(Default)]
pub struct Unit {
    pub objects: Objects,
    pub primitives: Primitives,
    /// What every call in the function calls.
    pub callee: Option<Id>,
    /// The first binding that the function's interface leaves free.
    pub free_binding: u32,
    /// Made at the first loop, if the driver needs it.
    pub loop_watch: Option<LoopWatch>,
}

/// Lets waiting lanes take turns, and leaves one root for each pointer that has one. Run it before the objects are listed.
pub fn prepare(func: &mut Function) {
    opt::run_pass("turns", func, opt::take_turns);
    opt::run_pass("resolve_pointers", func, |func| opt::resolve_pointers(func, Some(Type::I32)));
    opt::simplify(func);
}

/// Pointers are no parameters of the SPIR-V function, and neither is anything if `is_entry`.
pub fn write_function(
    w: &mut Writer,
    mut func: Function,
    module: &Module,
    unit: &mut Unit,
    is_entry: bool,
) -> Result<Id> {
    if w.options.driver == Driver::Lavapipe {
        opt::run_pass("fences", &mut func, crate::fences::replace_fences);
    }
    let mut features = w.options.features;
    let words = |func: &mut Function| memory::access_words(func, &mut unit.objects, &mut unit.primitives, features);
    opt::run_pass("words", &mut func, words);
    if !features.contains(Features::INT64) {
        opt::simplify(&mut func);
        features.set(Features::INT64, halves::needs_int64(&func, unit));
    }
    legalize(&mut func, features);
    if !features.contains(Features::INT64) {
        opt::run_pass("halves", &mut func, |func| halves::split_wide_values(func, unit));
        opt::simplify(&mut func);
    }
    if w.options.driver == Driver::Lavapipe && w.options.special_values == SpecialValues::Preserved {
        opt::run_pass("hide_zeros", &mut func, |func| zeros::hide_zeros(func, unit));
    }
    let code = opt::structurize(&func)?;
    let func = &code.func;

    let params: Vec<Value> = func.params().iter().copied().filter(|&x| !is_entry && !func.ty(x).is_ptr()).collect();
    let results: Vec<Id> = func.result_types.iter().map(|&ty| w.value_type(ty)).collect();
    let mut signature = vec![result_type(w, &results)];
    signature.extend(params.iter().map(|&param| w.value_type(func.ty(param))));
    let function_type = w.ty(Spv::TypeFunction, &signature);
    let id = w.compute(Spv::Function, signature[0], &[0, function_type]);
    let mut body = Body { w, func, module, unit, ids: SecondaryMap::new(), label: 0, depth: 0 };
    for (&param, &ty) in params.iter().zip(&signature[1..]) {
        body.ids[param] = Some(body.w.compute(Spv::FunctionParameter, ty, &[]));
    }
    let label = body.w.id();
    body.begin(label);
    body.sequence(&code.body)?;
    if let Some(watch) = body.unit.loop_watch {
        watch.check(body.w, body.label);
    }
    match body.values(func.blocks[last_block(&code.body)].terminator.operands())[..] {
        [] => w.code.add(Spv::Return, &[]),
        [only] => w.code.add(Spv::ReturnValue, &[only]),
        ref several => {
            let all = w.compute(Spv::CompositeConstruct, signature[0], several);
            w.code.add(Spv::ReturnValue, &[all]);
        }
    }
    w.code.add(Spv::FunctionEnd, &[]);
    Ok(id)
}

fn result_type(w: &mut Writer, results: &[Id]) -> Id {
    match results {
        [] => w.ty(Spv::TypeVoid, &[]),
        &[only] => only,
        several => w.ty(Spv::TypeStruct, several),
    }
}

struct Body<'a> {
    w: &'a mut Writer,
    func: &'a Function,
    module: &'a Module,
    unit: &'a mut Unit,
    ids: SecondaryMap<Value, Option<Id>>,
    label: Id,
    depth: u32,
}

impl Body<'_> {
    fn begin(&mut self, label: Id) {
        self.w.code.add(Spv::Label, &[label]);
        self.label = label;
    }

    fn value(&mut self, value: Value) -> Id {
        self.ids[value].unwrap_or_else(|| {
            assert!(self.func.is_literal(value), "definitions come before uses");
            self.w.constant(self.func.ty(value), self.func.as_const(value).unwrap_or(0))
        })
    }

    fn values(&mut self, values: &[Value]) -> Vec<Id> {
        values.iter().map(|&value| self.value(value)).collect()
    }

    fn edge_args(&mut self, from: Block, edge: usize) -> Vec<Id> {
        self.values(&self.func.blocks[from].terminator.edges()[edge].args)
    }

    fn condition(&mut self, block: Block) -> Id {
        let Terminator::Branch(condition, _) = self.func.blocks[block].terminator else { unreachable!("it branches") };
        self.value(condition)
    }

    /// The result, and where the second value stands among the words.
    fn phi(&mut self, ty: Type, [(first, first_from), (second, second_from)]: [(Id, Id); 2]) -> (Id, usize) {
        let ty = self.w.value_type(ty);
        (self.w.compute(Spv::Phi, ty, &[first, first_from, second, second_from]), self.w.code.words.len() - 2)
    }

    fn sequence(&mut self, nodes: &[Node]) -> Result<()> {
        let (limit, authority) = self.w.options.driver.nesting_limit();
        if self.depth > limit {
            return Err(Diagnostic::limit(format!("control flow nests over {limit} deep, which {authority} forbids")));
        }
        self.depth += 1;
        for (index, node) in nodes.iter().enumerate() {
            match node {
                Node::Block(block) => {
                    for data in self.func.insts_in(&[*block]) {
                        let results = self.inst(data).map_err(|error| error.at(self.module.place(data.span)))?;
                        data.results().zip(results).for_each(|(result, id)| self.ids[result] = Some(id));
                    }
                }
                Node::If(arms) => self.branch(last_block(&nodes[..index]), arms, first_block(&nodes[index + 1..]))?,
                Node::Loop(body) => self.repeat(last_block(&nodes[..index]), body, first_block(&nodes[index + 1..]))?,
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn branch(&mut self, before: Block, arms: &[Vec<Node>; 2], after: Block) -> Result<()> {
        let condition = self.condition(before);
        let [first, second, merge] = [(); 3].map(|()| self.w.id());
        self.w.code.add(Spv::SelectionMerge, &[merge, 0]);
        self.w.code.add(Spv::BranchConditional, &[condition, first, second]);
        let mut ends = Vec::new();
        for (arm, label) in arms.iter().zip([first, second]) {
            self.begin(label);
            self.sequence(arm)?;
            ends.push((self.edge_args(last_block(arm), 0), self.label));
            self.w.code.add(Spv::Branch, &[merge]);
        }
        self.begin(merge);
        for (index, &param) in self.func.blocks[after].params.iter().enumerate() {
            self.ids[param] =
                Some(self.phi(self.func.ty(param), [0, 1].map(|side| (ends[side].0[index], ends[side].1))).0);
        }
        Ok(())
    }

    /// The loop is left from its header, and its results are phis there. Mesa 22's lavapipe computes any other value
    /// again for the lanes that have left, and so gives them a later round's.
    fn repeat(&mut self, before: Block, body: &[Node], after: Block) -> Result<()> {
        let func = self.func;
        let entry = self.label;
        let latch = last_block(body);
        let carried = &func.blocks[first_block(body)].params;
        let results = &func.blocks[after].params;
        if self.w.options.driver == Driver::Lavapipe && self.unit.loop_watch.is_none() {
            self.unit.loop_watch = Some(LoopWatch::new(self.w, self.unit.free_binding));
        }
        let mut first = self.edge_args(before, 0);
        first.extend(results.iter().map(|&result| self.w.constant(func.ty(result), 0)));
        let [header, start, next_round, merge] = [(); 4].map(|()| self.w.id());
        let yes = self.w.constant(Type::I1, 1);
        self.w.code.add(Spv::Branch, &[header]);
        self.begin(header);
        let (runs, hole) = self.phi(Type::I1, [(yes, entry), (yes, next_round)]);
        let mut holes = vec![hole];
        for (&param, first) in carried.iter().chain(results).zip(first) {
            let (id, hole) = self.phi(func.ty(param), [(first, entry), (first, next_round)]);
            self.ids[param] = Some(id);
            holes.push(hole);
        }
        self.w.code.add(Spv::LoopMerge, &[merge, next_round, 0]);
        self.w.code.add(Spv::BranchConditional, &[runs, start, merge]);
        self.begin(start);
        self.sequence(body)?;
        let mut goes_on = self.condition(latch);
        if let Some(watch) = self.unit.loop_watch.filter(|_| goes_on == yes) {
            goes_on = watch.opaque_true(self.w);
        }
        let next = [vec![goes_on], self.edge_args(latch, 0), self.edge_args(latch, 1)].concat();
        holes.into_iter().zip(next).for_each(|(hole, id)| self.w.code.words[hole] = id);
        self.w.code.add(Spv::Branch, &[next_round]);
        self.begin(next_round);
        self.w.code.add(Spv::Branch, &[header]);
        self.begin(merge);
        Ok(())
    }

    /// Such a value has zeros above its own bits.
    fn is_loaded(&self, value: Value) -> bool {
        let primitive = self.func.producer(value).and_then(|data| self.unit.primitives.of(self.func, data));
        matches!(primitive, Some(Primitive::Load(..)))
    }

    /// The ids of the results.
    fn inst(&mut self, data: &InstData) -> Result<Vec<Id>> {
        let primitive = self.unit.primitives.of(self.func, data);
        let args = self.values(&data.args[usize::from(primitive.is_some())..]);
        let types: Vec<Id> = data.results().map(|result| self.w.value_type(self.func.ty(result))).collect();
        let all_memory = Semantics::ACQUIRE_RELEASE | Semantics::UNIFORM_MEMORY | Semantics::WORKGROUP_MEMORY;
        match (data.op, primitive, self.unit.callee) {
            (_, Some(primitive), _) => return self.primitive(primitive, data, &args, &types),
            (Op::Prefetch, ..) => {}
            (Op::Zext, ..) if self.func.ty(data.result()) == Type::I32 && self.is_loaded(data.args[0]) => {
                return Ok(args);
            }
            (Op::Barrier, ..) => {
                let group = self.w.uint(spirv::Scope::Workgroup as u32);
                let semantics = self.w.uint(all_memory.bits());
                self.w.code.add(Spv::ControlBarrier, &[group, group, semantics]);
            }
            (Op::Fence(_, scope), ..) => {
                let scope = if scope <= Scope::Group { spirv::Scope::Workgroup } else { spirv::Scope::Device };
                let operands = [self.w.uint(scope as u32), self.w.uint(all_memory.bits())];
                self.w.code.add(Spv::MemoryBarrier, &operands);
            }
            (Op::Call(_), _, Some(callee)) => {
                let ty = result_type(self.w, &types);
                let all = self.w.compute(Spv::FunctionCall, ty, &[&[callee], &args[..]].concat());
                return Ok(self.w.components(all, &types));
            }
            (Op::Call(id), ..) => {
                return Err(Diagnostic::unsupported(format!(
                    "a call of the undefined function `{}`",
                    self.module.functions[id].name
                )));
            }
            _ => {
                let unsupported = || Diagnostic::unsupported(format!("`{}` on Vulkan", self.func.display_op(data.op)));
                return Ok(vec![arithmetic::emit(self.w, self.func, data, &args).ok_or_else(unsupported)?]);
            }
        }
        Ok(Vec::new())
    }

    /// The pointer, and the type that it points to.
    fn element_pointer(&mut self, object: usize, view: View, index: Id) -> (Id, Id) {
        let variable = self.unit.objects.variable(self.w, object, view);
        let object = &self.unit.objects.all[object];
        let ty = view.element_type(self.w, object.class());
        let member = matches!(object.storage, Storage::Buffer { .. }).then(|| self.w.uint(0));
        let pointer = self.w.pointer_type(object.class(), ty);
        (self.w.compute(Spv::AccessChain, pointer, &[&[variable], member.as_slice(), &[index]].concat()), ty)
    }

    /// The pointer, and the type that it points to.
    fn typed_pointer(&mut self, place: Typed, indices: &[Id]) -> (Id, Id) {
        let scalar = self.w.exact_type(place.scalar);
        let ty = if place.count == 1 { scalar } else { self.w.ty(Spv::TypeVector, &[scalar, place.count]) };
        let pointer = self.w.pointer_type(place.class, ty);
        (self.w.compute(Spv::AccessChain, pointer, &[&[place.variable], indices].concat()), ty)
    }

    fn primitive(&mut self, primitive: Primitive, data: &InstData, args: &[Id], types: &[Id]) -> Result<Vec<Id>> {
        Ok(match primitive {
            Primitive::Constant(id) => vec![id],
            Primitive::Address(object) => {
                vec![self.unit.objects.address(self.w, object, self.func.ty(data.result()))?]
            }
            Primitive::Builtin(builtin) => {
                let variable = self.w.builtin(builtin);
                let vector = self.w.vector_of_three();
                let all = self.w.compute(Spv::Load, vector, &[variable]);
                self.w.components(all, types)
            }
            Primitive::Load(object, view) => {
                let (pointer, ty) = self.element_pointer(object, view, args[0]);
                let element = self.w.compute(Spv::Load, ty, &[pointer]);
                match view.scalar.bits() {
                    8 | 16 => vec![self.w.compute(Spv::UConvert, types[0], &[element])],
                    _ => self.w.components(element, types),
                }
            }
            Primitive::Store(object, view) => {
                let (pointer, ty) = self.element_pointer(object, view, args[0]);
                let element = match (view.scalar.bits(), view.count) {
                    (8 | 16, _) => self.w.compute(Spv::UConvert, ty, &args[1..]),
                    (_, 1) => args[1],
                    _ => self.w.compute(Spv::CompositeConstruct, ty, &args[1..]),
                };
                self.w.code.add(Spv::Store, &[pointer, element]);
                Vec::new()
            }
            Primitive::SplitDouble => {
                let pair = self.w.vector_type(types[0], 2);
                let both = self.w.compute(Spv::Bitcast, pair, args);
                self.w.components(both, types)
            }
            Primitive::JoinDouble => {
                let uint = self.w.uint_type();
                let both = self.w.vector(uint, args);
                vec![self.w.compute(Spv::Bitcast, types[0], &[both])]
            }
            Primitive::Image(operation) => operation.emit(self.w, args),
            Primitive::Atomic(object, op, ordering) => vec![self.atomic(object, op, ordering, args, types[0])],
            Primitive::Read(place) => {
                let (pointer, ty) = self.typed_pointer(place, args);
                let scalar = self.w.exact_type(place.scalar);
                let whole = self.w.compute(Spv::Load, ty, &[pointer]);
                let parts = self.w.components(whole, &vec![scalar; types.len()]).into_iter();
                parts
                    .map(
                        |part| if scalar == types[0] { part } else { self.w.compute(Spv::UConvert, types[0], &[part]) },
                    )
                    .collect()
            }
            Primitive::Write(place) => {
                let (indices, parts) = args.split_at(args.len() - place.count as usize);
                let (pointer, ty) = self.typed_pointer(place, indices);
                let scalar = self.w.exact_type(place.scalar);
                let exact = |&part: &Id| {
                    if place.scalar.bits() < 32 { self.w.compute(Spv::UConvert, scalar, &[part]) } else { part }
                };
                let parts: Vec<Id> = parts.iter().map(exact).collect();
                let whole =
                    if let [only] = parts[..] { only } else { self.w.compute(Spv::CompositeConstruct, ty, &parts) };
                self.w.code.add(Spv::Store, &[pointer, whole]);
                Vec::new()
            }
        })
    }

    fn atomic(&mut self, index: usize, op: AtomicOp, ordering: Ordering, args: &[Id], ty: Id) -> Id {
        let (pointer, _) = self.element_pointer(index, View::of(self.unit.objects.all[index].word), args[0]);
        let object = &self.unit.objects.all[index];
        self.w.capabilities.extend((object.word == Type::I64).then_some(Capability::Int64Atomics));
        let scope =
            if object.class() == StorageClass::Workgroup { spirv::Scope::Workgroup } else { spirv::Scope::Device };
        let order = if op == AtomicOp::Load { Semantics::ACQUIRE } else { Semantics::ACQUIRE_RELEASE };
        let semantics = (order | Semantics::UNIFORM_MEMORY | Semantics::WORKGROUP_MEMORY).bits();
        let semantics = if ordering == Ordering::Relaxed { 0 } else { semantics };
        let mut operands = vec![pointer, self.w.uint(scope as u32), self.w.uint(semantics)];
        operands.extend((op == AtomicOp::CompareSwap).then(|| self.w.uint(0)));
        // The new value comes before the one to compare with.
        operands.extend(args[1..].iter().rev());
        let op = match op {
            AtomicOp::Load => Spv::AtomicLoad,
            AtomicOp::Swap => Spv::AtomicExchange,
            AtomicOp::CompareSwap => Spv::AtomicCompareExchange,
            AtomicOp::Add => Spv::AtomicIAdd,
            AtomicOp::Sub => Spv::AtomicISub,
            AtomicOp::And => Spv::AtomicAnd,
            AtomicOp::Or => Spv::AtomicOr,
            AtomicOp::Xor => Spv::AtomicXor,
            AtomicOp::SMin => Spv::AtomicSMin,
            AtomicOp::SMax => Spv::AtomicSMax,
            AtomicOp::UMin => Spv::AtomicUMin,
            AtomicOp::UMax => Spv::AtomicUMax,
            _ => unreachable!("{op:?} became a loop"),
        };
        self.w.compute(op, ty, &operands)
    }
}
