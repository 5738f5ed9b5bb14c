//! Builds ALU instructions whose operands are legal: constants encoded, pairs adjacent, the constant bus respected.

use lanewise_gcn_isa::{Feature, Flags, Form, Format, Inst, Kind, Op, Operand};
use lanewise_kir::Value;
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Selector, Val};
use crate::mir::{Arg, File, Node, Role, swapped};

type Parts = SmallVec<[Arg; 4]>;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Source {
    pub lo: Arg,
    /// None if `lo` is all of it, or a constant that fills both halves.
    pub hi: Arg,
    pub neg: bool,
    pub abs: bool,
}

impl From<Arg> for Source {
    fn from(lo: Arg) -> Source {
        Source { lo, ..Source::default() }
    }
}

impl From<Val> for Source {
    fn from(val: Val) -> Source {
        debug_assert_eq!(val.shift, 0);
        Source { lo: val.lo, hi: val.hi, ..Source::default() }
    }
}

impl Source {
    pub fn negated(self) -> Source {
        Source { neg: !self.neg, ..self }
    }

    fn constant(self) -> Option<u64> {
        let high = if self.hi == Arg::None { self.lo } else { self.hi };
        Some(u64::from(self.lo.constant()?) | u64::from(high.constant()?) << 32)
    }

    fn is_vector(self) -> bool {
        self.lo.is_vector() || self.hi.is_vector()
    }

    /// The literal that an operand of this kind would read as this constant.
    fn literal(self, kind: Kind) -> Option<u32> {
        let bits = self.constant()?;
        match kind {
            Kind::I32 | Kind::F32 => Some(bits as u32),
            Kind::F16 => Some(bits as u32 & 0xffff),
            // In text, a small number would mean an inline integer instead.
            Kind::F64 => {
                Some((bits >> 32) as u32).filter(|&high| bits as u32 == 0 && (high as i32).unsigned_abs() > 64)
            }
            _ => None,
        }
    }
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Tuple(File, Parts),
    /// A register, and the offset, width and signedness of some of its bits.
    Field(Arg, u8, u8, bool),
    Address(Value, i64),
}

/// Copies and other small results that are worth reusing, but not worth keeping a register for long.
#[derive(Default)]
pub(super) struct Cache {
    /// With the time until which each is offered.
    known: FxHashMap<Key, (Val, u32)>,
    /// The keys in order, so that leaving a region can forget what it made.
    log: Vec<Key>,
    /// Counts instructions.
    pub clock: u32,
    /// The block before the outermost loop, and the constants that were put there.
    pub preheader: Option<(usize, FxHashMap<Parts, Arg>)>,
}

const VECTOR_LIFETIME: u32 = 60;
const SCALAR_LIFETIME: u32 = 400;
const HOISTED_CONSTANTS: usize = 24;
pub(super) const LITERAL: Arg = Arg::Fixed(Operand::new(Operand::LITERAL, 1));

impl Cache {
    pub fn mark(&self) -> usize {
        self.log.len()
    }

    pub fn forget_since(&mut self, mark: usize) {
        self.log.drain(mark..).for_each(|key| _ = self.known.remove(&key));
    }

    /// Before the table grows, so that it stays small in a long block.
    fn drop_expired(&mut self) {
        if self.known.len() == self.known.capacity() {
            self.known.retain(|_, (_, until)| *until >= self.clock);
            self.known.reserve(self.known.len());
        }
    }

    pub fn forget_all(&mut self) {
        self.known.clear();
    }
}

impl Selector<'_> {
    pub(super) fn cached(&mut self, key: Key, make: impl FnOnce(&mut Self) -> Val) -> Val {
        let known = self.cache.known.get(&key).filter(|(_, until)| *until >= self.cache.clock).map(|(val, _)| *val);
        let val = known.unwrap_or_else(|| make(self));
        if known.is_none() {
            self.cache.log.push(key.clone());
        }
        self.cache.drop_expired();
        let lifetime = if val.is_vector() { VECTOR_LIFETIME } else { SCALAR_LIFETIME };
        self.cache.known.insert(key, (val, self.cache.clock + lifetime));
        val
    }

    pub(super) fn copy(&mut self, to: Arg, parts: impl IntoIterator<Item = Arg>) {
        to.parts().zip(parts).for_each(|(to, from)| self.push(Node::copy(to, from)));
    }

    /// A new temporary that an instruction may overwrite.
    pub(super) fn mutable_copy(&mut self, file: File, parts: &[Arg]) -> Arg {
        let temp = self.code.temp(file, parts.len() as u8);
        self.code.info(temp).mutable = true;
        self.copy(temp, parts.iter().copied());
        temp
    }

    /// The single registers `parts`, side by side. A VGPR that is wanted as an SGPR must be uniform.
    pub(super) fn tuple(&mut self, file: File, parts: &[Arg]) -> Arg {
        let dwords = parts.len() as u8;
        if let Some(first) = parts[0].reg() {
            let aligned = first.offset % file.alignment(self.isa, dwords) == 0;
            if first.file == file && aligned && parts[0].slice(0, dwords).parts().eq(parts.iter().copied()) {
                return parts[0].slice(0, dwords);
            }
        }
        let is_constant = file == File::Scalar && parts.iter().all(|part| part.constant().is_some());
        if let (true, Some((block, hoisted))) = (is_constant, &mut self.cache.preheader) {
            if !hoisted.contains_key(parts) && hoisted.len() < HOISTED_CONSTANTS {
                let temp = self.code.temp(file, dwords);
                self.code.blocks[*block].nodes.extend(temp.parts().zip(parts).map(|(to, &from)| Node::copy(to, from)));
                hoisted.insert(parts.into(), temp);
            }
            if let Some(&temp) = hoisted.get(parts) {
                return temp;
            }
        }
        let make = |this: &mut Self| {
            let temp = this.code.temp(file, dwords);
            this.copy(temp, parts.iter().copied());
            temp.into()
        };
        self.cached(Key::Tuple(file, parts.into()), make).lo
    }

    pub(super) fn vgpr(&mut self, arg: Arg) -> Arg {
        self.tuple(File::Vector, &[arg])
    }

    pub(super) fn sgpr(&mut self, arg: Arg) -> Arg {
        if matches!(arg, Arg::Fixed(_)) { arg } else { self.tuple(File::Scalar, &[arg]) }
    }

    /// The scalar offset of a buffer access.
    pub(super) fn scalar_offset(&mut self, arg: Arg) -> Arg {
        if !self.isa.has(Feature::ConstantBufferOffset) {
            return if arg.constant() == Some(0) { Arg::Fixed(Operand::new(Operand::NULL, 1)) } else { self.sgpr(arg) };
        }
        self.inline(arg.into(), Kind::I32, 1).unwrap_or_else(|| self.sgpr(arg))
    }

    fn inline(&self, source: Source, kind: Kind, dwords: u8) -> Option<Arg> {
        let code = Operand::inline_code(source.constant().filter(|_| dwords <= 2)?, kind, self.isa)?;
        Some(Arg::Fixed(Operand::new(code, dwords)))
    }

    fn register(&mut self, source: Source, dwords: u8, file: Option<File>) -> Arg {
        if matches!(source.lo, Arg::Fixed(_)) && source.hi == Arg::None && file != Some(File::Vector) {
            return source.lo;
        }
        let mut parts: Parts = source.lo.parts().chain(source.hi.parts()).collect();
        parts.resize(dwords.into(), source.lo);
        self.tuple(file.unwrap_or(if source.is_vector() { File::Vector } else { File::Scalar }), &parts)
    }

    /// A scalar instruction whose operands are ready, so that it can follow another one directly.
    pub(super) fn scalar_node(&mut self, op: Op, sources: &[Source]) -> Node {
        let signature = op.signature();
        let mut node = Node::new(Role::Pure, Inst::new(op), &[], &[]);
        for (&source, kind) in sources.iter().zip(signature.sources) {
            let dwords = kind.dwords(0);
            let free = |&bits: &u32| dwords == 1 && (!node.src.contains(&LITERAL) || node.inst.literal == bits);
            let operand = match (self.inline(source, kind, dwords), source.lo.constant().filter(free)) {
                (Some(inline), _) => inline,
                (None, Some(bits)) => {
                    node.inst.literal = bits;
                    LITERAL
                }
                (None, None) => self.register(source, dwords, Some(File::Scalar)),
            };
            node.src.push(operand);
        }
        if signature.results[0] != Kind::None {
            node.dst.push(self.code.temp(File::Scalar, signature.results[0].dwords(0)));
        }
        node
    }

    pub(super) fn emit(&mut self, node: Node) -> Arg {
        let result = node.dst.first().copied().unwrap_or_default();
        self.push(node);
        result
    }

    pub(super) fn salu<const N: usize>(&mut self, op: Op, sources: [impl Into<Source>; N]) -> Arg {
        let node = self.scalar_node(op, &sources.map(Into::into));
        self.emit(node)
    }

    pub(super) fn valu<const N: usize>(&mut self, op: Op, sources: [impl Into<Source>; N]) -> Arg {
        let node = self.vector_node(Inst::new(op), &sources.map(Into::into));
        self.emit(node)
    }

    pub(super) fn vector_node(&mut self, mut inst: Inst, sources: &[Source]) -> Node {
        let mask_dwords = self.isa.mask_dwords();
        let mut sources: SmallVec<[Source; 3]> = sources.into();
        // Only the first source of the short form can be a literal.
        if let (Some(op), [a, b]) = (swapped(inst.op), &sources[..])
            && a.is_vector()
            && b.constant().is_some()
        {
            inst.op = op;
            sources.swap(0, 1);
        }
        let signature = inst.op.signature();
        for (index, source) in sources.iter().enumerate() {
            inst.neg |= u8::from(source.neg) << index;
            inst.abs |= u8::from(source.abs) << index;
        }
        let can_be_short = inst.op.has_short_form(self.isa)
            && (inst.neg | inst.abs == 0 && !inst.flags.has(Flags::CLAMP))
            && !signature.results.contains(&Kind::Mask)
            && (sources.len() == 1 || sources.len() == 2 && sources[1].is_vector());
        let takes_literal =
            (self.isa.has(Feature::LongFormLiteral) || can_be_short) && inst.op.format() == Format::Valu;

        let mut operands = [Arg::None; 3];
        let mut on_bus: SmallVec<[Arg; 3]> = SmallVec::new();
        let must_be_scalar = |index: usize| matches!(signature.sources[index], Kind::Mask | Kind::Scalar);
        let indices = 0..sources.len();
        for index in indices.clone().filter(|&x| must_be_scalar(x)).chain(indices.filter(|&x| !must_be_scalar(x))) {
            let source = sources[index];
            let kind = signature.sources[index];
            let dwords = kind.dwords(mask_dwords);
            if let Some(inline) = self.inline(source, kind, dwords).filter(|_| kind != Kind::Mask) {
                operands[index] = inline;
                continue;
            }
            let has_room = on_bus.len() < inst.op.constant_bus(self.isa);
            let fits = |&bits: &u32| {
                if on_bus.contains(&LITERAL) { inst.literal == bits && dwords == 1 } else { takes_literal && has_room }
            };
            let mut operand = match source.literal(kind).filter(fits) {
                Some(bits) => {
                    inst.literal = bits;
                    LITERAL
                }
                None if must_be_scalar(index) => self.register(source, dwords, Some(File::Scalar)),
                None => self.register(source, dwords, (dwords > 2).then_some(File::Vector)),
            };
            if !operand.is_vector() && !on_bus.contains(&operand) {
                if has_room {
                    on_bus.push(operand);
                } else {
                    operand = self.register(source, dwords, Some(File::Vector));
                }
            }
            operands[index] = if operand == LITERAL { operand.slice(0, dwords) } else { operand };
        }
        let long =
            inst.op.has_long_form(self.isa) && (self.isa.has(Feature::LongFormLiteral) || !on_bus.contains(&LITERAL));
        inst.form = if long { Form::Long } else { Form::Plain };
        if inst.op.format() == Format::Packed {
            inst.op_sel_hi = 7;
        }
        let mut node = Node::new(Role::Pure, inst, &[], &operands[..sources.len()]);
        for kind in signature.results.into_iter().filter(|&kind| kind != Kind::None) {
            let file = if matches!(kind, Kind::Mask | Kind::Scalar) { File::Scalar } else { File::Vector };
            let result = self.code.temp(file, kind.dwords(mask_dwords));
            self.code.info(result).prefers_vcc = kind == Kind::Mask;
            node.dst.push(result);
        }
        node
    }
}
