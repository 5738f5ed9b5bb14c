//! Gives handles their meaning: descriptors are read from the table, and data is reached through it or a parameter.
//!
//! Needs split pointers and logged faults. Leaves no primitive, and a function whose parameters are the state, the table,
//! the call block, the log and then [`Links::direct`].

use lanewise_kir::{Align, Builder, Cfg, Flags, Function, InstData, IntCond, Op, SecondaryMap, Type, Value, Values};
use lanewise_opt::rewrite;
use lanewise_renderscript::abi::{self, Call, Field, STATE_HANDLE};
use lanewise_rs_library::{CALL_HANDLE, LOG_HANDLE, Primitive};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::split::ADDRESS;
use crate::suspend::vacate_entry;
use crate::{Holder, Linkage};

const MAX_CHOICES: usize = 128;

/// What the host must pass, and check, to launch an entry.
#[derive(Default)]
pub struct Links {
    /// What each parameter after the first four is the data of.
    pub direct: Vec<Holder>,
    /// The handles that the code uses without asking whether they are set.
    pub required: Vec<Holder>,
    pub uses_log: bool,
    /// It reads [`Field::Data`].
    pub uses_addresses: bool,
}

/// The word that a handle is read from, if that is always the same one and does not change.
pub fn holder_of(func: &Function, handle: Value) -> Option<Holder> {
    let (word, shift) = func.made_with_const(handle, Op::AShr).unwrap_or((handle, 0));
    let load = func.producer(word).filter(|data| matches!(data.op, Op::Load(_)) && data.flags.has(Flags::INVARIANT))?;
    let address = func.producer(load.args[0]).filter(|data| Primitive::of(func, data) == Some(Primitive::Inside))?;
    let offset = func.as_const(address.args[1])? as u32 + 4 * load.results().position(|result| result == word)? as u32;
    Some(Holder { in_state: func.as_const(address.args[0])? == u64::from(STATE_HANDLE), offset, shift: shift as u32 })
}

/// The values that each select or block parameter among `wanted` chooses between in the end.
pub fn choices(func: &Function, wanted: impl Fn(&InstData) -> Option<Value>) -> FxHashMap<Value, Vec<Value>> {
    let order = Cfg::new(func).order;
    let mut sources = SecondaryMap::<Value, Values>::new();
    for edge in order.iter().flat_map(|&block| func.blocks[block].terminator.edges()) {
        func.blocks[edge.block].params.iter().zip(&edge.args).for_each(|(&param, &arg)| sources[param].push(arg));
    }
    for data in func.insts_in(&order).filter(|data| data.op == Op::Select) {
        sources[data.result()] = data.args[1..].into();
    }
    let leaves = |value: Value| {
        let mut seen = vec![value];
        let mut next = 0;
        while next < seen.len() && seen.len() < MAX_CHOICES {
            for &source in &sources[seen[next]] {
                if !seen.contains(&source) {
                    seen.push(source);
                }
            }
            next += 1;
        }
        let is_leaf = |&leaf: &Value| sources[leaf].is_empty() && !func.is_undef(leaf);
        if next < seen.len() { vec![value] } else { seen.into_iter().filter(is_leaf).collect() }
    };
    let mut found = FxHashMap::default();
    for value in func.insts_in(&order).filter_map(wanted) {
        found.entry(value).or_insert_with(|| leaves(value));
    }
    found
}

struct Linker {
    state: Value,
    objects: Value,
    call: Value,
    log: Value,
    call_bytes: u32,
    linkage: Linkage,
    holders: FxHashMap<Value, Holder>,
    /// The handles that are chosen as the code runs, among those of these holders.
    chosen: FxHashMap<Value, Vec<Holder>>,
    /// The fields of steady handles, which are read once, at the start.
    known: FxHashMap<(Holder, u64), Value>,
    links: Links,
}

pub fn link(func: &mut Function, linkage: Linkage, call_bytes: u32) -> Links {
    let mut holders = FxHashMap::default();
    let mut asked = FxHashSet::default();
    let mut required: Vec<Holder> = Vec::new();
    for data in func.insts_in(&Cfg::new(func).order) {
        let Some(holder) = data.args.first().and_then(|&first| holder_of(func, first)) else { continue };
        holders.insert(data.args[0], holder);
        match Primitive::of(func, data) {
            Some(_) if !required.contains(&holder) => required.push(holder),
            None if matches!(data.op, Op::Icmp(_)) => _ = asked.insert(holder),
            _ => {}
        }
    }
    required.retain(|holder| !asked.contains(holder));
    let is_data = |data: &InstData| linkage == Linkage::Direct && Primitive::of(func, data) == Some(Primitive::Inside);
    let among_holders = |(handle, leaves): (Value, Vec<Value>)| {
        let holders =
            leaves.into_iter().filter(|&leaf| func.as_const(leaf) != Some(0)).map(|leaf| holder_of(func, leaf));
        Some((handle, holders.collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())?))
    };
    let chosen =
        choices(func, |data| is_data(data).then(|| data.args[0])).into_iter().filter_map(among_holders).collect();
    let body = vacate_entry(func);
    Builder::new(func, Function::ENTRY).jump(body, &[]);
    let [state, objects, call, log] = [(); 4].map(|()| func.add_param(Function::ENTRY, ADDRESS));
    let known = FxHashMap::default();
    let links = Links { required, ..Links::default() };
    let mut linker = Linker { state, objects, call, log, call_bytes, linkage, holders, chosen, known, links };
    // The handles are noted by their old values, which loads keep.
    rewrite(func, |b, data| linker.replace(b, data).map(|value| Values::from_slice(&[value])));
    linker.links
}

fn load(b: &mut Builder, ty: Type, base: Value, offset: u64) -> Value {
    let address = b.ptr_add_const(base, offset as i64);
    b.load_many(ty, 1, address, Align::of(ty.bytes().into()), Flags::INVARIANT)[0]
}

fn at_offset(b: &mut Builder, base: Value, offset: Value) -> Value {
    let offset = b.pure(Op::Sext, Flags::INDEX, &[offset], Type::I64);
    b.ptr_add(base, offset)
}

impl Linker {
    fn replace(&mut self, b: &mut Builder, data: &InstData) -> Option<Value> {
        let primitive = Primitive::of(b.func, data)?;
        let handle = data.args[0];
        let own_block = match b.func.as_signed(handle).map(|handle| handle as i32) {
            Some(CALL_HANDLE) => Some(self.call),
            Some(LOG_HANDLE) => Some(self.log),
            Some(handle) if handle as u32 == STATE_HANDLE && primitive == Primitive::Inside => Some(self.state),
            _ => None,
        };
        self.links.uses_log |= own_block == Some(self.log);
        Some(match (primitive, own_block) {
            (Primitive::Inside, _) => {
                let base = own_block.unwrap_or_else(|| self.field(b, handle, Field::Data as u64));
                at_offset(b, base, data.args[1])
            }
            (_, Some(block)) if block == self.call => b.i32(self.call_bytes as i32),
            (_, Some(log)) => {
                let room = load(b, Type::I32, log, 4);
                b.add_const(room, abi::LOG_HEADER_BYTES as u64)
            }
            (_, None) => self.field(b, handle, b.func.as_const(data.args[1])?),
        })
    }

    fn field(&mut self, b: &mut Builder, handle: Value, field: u64) -> Value {
        if let Some(&holder) = self.holders.get(&handle) {
            return self.steady_field(b, holder, field);
        }
        let Some(holders) = self.chosen.get(&handle).filter(|_| field == Field::Data as u64).cloned() else {
            return self.read_descriptor(b, handle, field);
        };
        holders[1..].iter().fold(self.steady_field(b, holders[0], field), |other, &holder| {
            let held = self.read_handle(b, holder);
            let data = self.steady_field(b, holder, field);
            let is_it = b.icmp(IntCond::Eq, handle, held);
            b.select(is_it, data, other)
        })
    }

    fn read_handle(&self, b: &mut Builder, holder: Holder) -> Value {
        let word = load(b, Type::I32, if holder.in_state { self.state } else { self.call }, holder.offset.into());
        b.ashr_const(word, holder.shift.into())
    }

    fn steady_field(&mut self, b: &mut Builder, holder: Holder, field: u64) -> Value {
        if let Some(&known) = self.known.get(&(holder, field)) {
            return known;
        }
        let value = if field == Field::Data as u64 && self.linkage == Linkage::Direct {
            self.links.direct.push(holder);
            b.func.add_param(Function::ENTRY, ADDRESS)
        } else {
            let b = &mut Builder::new(b.func, Function::ENTRY);
            let handle = self.read_handle(b, holder);
            self.read_descriptor(b, handle, field)
        };
        *self.known.entry((holder, field)).or_insert(value)
    }

    fn read_descriptor(&mut self, b: &mut Builder, handle: Value, field: u64) -> Value {
        let count = load(b, Type::I32, self.call, Call::ObjectCount.offset() as u64);
        let none = b.i32(0);
        let exists = b.icmp(IntCond::Ult, handle, count);
        let index = b.select(exists, handle, none);
        let offset = b.mul_const(index, abi::DESCRIPTOR_BYTES as u64);
        let descriptor = at_offset(b, self.objects, offset);
        let is_address = field == Field::Data as u64;
        self.links.uses_addresses |= is_address;
        load(b, if is_address { ADDRESS } else { Type::I32 }, descriptor, 4 * field)
    }
}
