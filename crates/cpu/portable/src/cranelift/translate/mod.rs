//! From legal `kir` to Cranelift's IR, block by block.

mod arithmetic;
mod convert;
mod lanes;
mod memory;

use cranelift_codegen::cursor::{Cursor, FuncCursor};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::{self, AbiParam, BlockArg, InstBuilder, types};
use cranelift_codegen::isa::CallConv;
use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{
    Block, Cfg, EntityRef, FuncId, Function, GlobalId, InstData, Op, Scalar, SecondaryMap, Slot, Terminator, Type,
    Value, ValueDef,
};
use lanewise_machine::Symbol;
use rustc_hash::FxHashMap;
use smallvec::{SmallVec, smallvec};

use super::{MAX_STACK_BYTES, too_much_stack};
use crate::{Isa, LANES, Slots};

/// One register, or the low and high lanes of 64-bit values.
type Parts = SmallVec<[ir::Value; 2]>;

const FUNCTIONS: u32 = 0;
const GLOBALS: u32 = 1;

struct Translator<'a> {
    func: &'a Function,
    isa: Isa,
    cursor: FuncCursor<'a>,
    parts: SecondaryMap<Value, Parts>,
    /// The vectors that were loaded lately. Other constants are made at each use, so that they become immediates.
    constants: FxHashMap<Value, Parts>,
    frame: Option<ir::Value>,
    frame_bytes: u64,
    slot_offsets: SecondaryMap<Slot, Option<u64>>,
    stack_slots: SecondaryMap<Slot, Option<ir::StackSlot>>,
    /// What the lanes that are off read and write.
    dummy: Option<ir::StackSlot>,
}

pub fn symbol_of(name: &ir::UserExternalName) -> Symbol {
    match name.namespace {
        FUNCTIONS => Symbol::Function(FuncId::new(name.index as usize)),
        _ => Symbol::Global(GlobalId::new(name.index as usize)),
    }
}

fn part_type(ty: Type) -> ir::Type {
    match (ty.scalar, ty.is_wide()) {
        (Scalar::F32, false) => types::F32,
        (Scalar::F64, false) => types::F64,
        (_, false) => ir::Type::int_with_byte_size(ty.bytes() as u16).expect("every width has an integer type"),
        (Scalar::F32, true) => types::F32X4,
        (Scalar::F64, true) => types::F64X2,
        _ if ty.bits() == 64 => types::I64X2,
        _ => types::I32X4,
    }
}

fn part_count(ty: Type) -> usize {
    if ty.is_wide() && ty.bits() == 64 { 2 } else { 1 }
}

fn signature(params: impl Iterator<Item = Type>, results: impl Iterator<Item = Type>) -> ir::Signature {
    let passed = |ty| AbiParam::new(part_type(ty));
    let params = params.map(passed).collect();
    let returns = results.map(passed).collect();
    ir::Signature { params, returns, call_conv: CallConv::SystemV }
}

/// Also gives the size of the frame.
pub fn translate(func: &Function, isa: Isa, slots: Slots) -> Result<(ir::Function, u64)> {
    let cfg = Cfg::new(func);
    let mut translated = ir::Function::new();
    let params =
        func.params().iter().map(|&param| func.ty(param)).chain((slots == Slots::InFrame).then_some(Type::I64));
    translated.signature = signature(params, func.result_types.iter().copied());
    let mut translator = Translator {
        func,
        isa,
        cursor: FuncCursor::new(&mut translated),
        parts: SecondaryMap::new(),
        constants: FxHashMap::default(),
        frame: None,
        frame_bytes: 0,
        slot_offsets: SecondaryMap::new(),
        stack_slots: SecondaryMap::new(),
        dummy: None,
    };
    let mut blocks = SecondaryMap::<Block, ir::Block>::with_default(ir::Block::new(0));
    for &block in &cfg.order {
        blocks[block] = translator.cursor.func.dfg.make_block();
        for &param in &func.blocks[block].params {
            translator.parts[param] = translator.add_params(blocks[block], func.ty(param));
        }
    }
    if slots == Slots::InFrame {
        translator.frame = Some(translator.add_params(blocks[Function::ENTRY], Type::I64)[0]);
    }
    for &block in &cfg.order {
        translator.begin(blocks[block], func.blocks[block].is_cold() && block != Function::ENTRY);
        translator.constants.clear();
        func.insts_in(&[block]).try_for_each(|data| translator.inst(data))?;
        translator.terminator(&func.blocks[block].terminator, &blocks);
    }
    let frame_bytes = translator.frame_bytes;
    Ok((translated, frame_bytes))
}

impl<'a> Translator<'a> {
    fn ins(&mut self) -> ir::InsertBuilder<'_, &mut FuncCursor<'a>> {
        self.cursor.ins()
    }

    fn type_of(&self, value: ir::Value) -> ir::Type {
        self.cursor.func.dfg.value_type(value)
    }

    fn add_params(&mut self, block: ir::Block, ty: Type) -> Parts {
        (0..part_count(ty)).map(|_| self.cursor.func.dfg.append_block_param(block, part_type(ty))).collect()
    }

    fn begin(&mut self, block: ir::Block, is_cold: bool) {
        self.cursor.func.layout.append_block(block);
        if is_cold {
            self.cursor.func.layout.set_cold(block);
        }
        self.cursor.goto_bottom(block);
    }

    /// Each lane's bits, if they are known.
    fn known_lanes(&self, value: Value) -> Option<[u64; LANES as usize]> {
        match self.func.def(value) {
            ValueDef::Const(bits) => Some([bits; _]),
            ValueDef::Undef => Some([0; _]),
            _ => match self.func.producer(value)?.op {
                Op::Lanes(table) => self.func.tables[table][..].try_into().ok(),
                _ => None,
            },
        }
    }

    fn get(&mut self, value: Value) -> Parts {
        let ty = self.func.ty(value);
        match self.known_lanes(value) {
            None => self.parts[value].clone(),
            Some([bits, ..]) if !ty.is_wide() => smallvec![self.constant(part_type(ty), bits)],
            Some(_) if self.constants.contains_key(&value) => self.constants[&value].clone(),
            Some(lanes) => {
                let lanes = lanes.map(|bits| if ty.is_bool() { (bits & 1).wrapping_neg() } else { bits & ty.mask() });
                let parts: Parts =
                    lanes.chunks(lanes.len() / part_count(ty)).map(|lanes| self.vector(part_type(ty), lanes)).collect();
                self.constants.insert(value, parts.clone());
                parts
            }
        }
    }

    /// A value that takes one register.
    fn one(&mut self, value: Value) -> ir::Value {
        self.get(value)[0]
    }

    fn all(&mut self, values: &[Value]) -> Vec<ir::Value> {
        values.iter().flat_map(|&value| self.get(value)).collect()
    }

    /// With these bits in every lane.
    fn constant(&mut self, ty: ir::Type, bits: u64) -> ir::Value {
        match ty {
            types::F32 => self.ins().f32const(Ieee32::with_bits(bits as u32)),
            types::F64 => self.ins().f64const(Ieee64::with_bits(bits)),
            _ if ty.is_vector() => self.vector(ty, &[bits; 16][..ty.lane_count() as usize]),
            _ => self.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    fn vector(&mut self, ty: ir::Type, lanes: &[u64]) -> ir::Value {
        let size = ty.lane_type().bytes() as usize;
        let bytes: Vec<u8> = lanes.iter().flat_map(|lane| lane.to_le_bytes().into_iter().take(size)).collect();
        let handle = self.cursor.func.dfg.constants.insert(bytes.into());
        self.ins().vconst(ty, handle)
    }

    fn terminator(&mut self, terminator: &Terminator, blocks: &SecondaryMap<Block, ir::Block>) {
        let passed = |edge: &lanewise_kir::Edge| self.all(&edge.args).into_iter().map(BlockArg::Value).collect();
        let args: Vec<Vec<BlockArg>> = terminator.edges().iter().map(passed).collect();
        match terminator {
            Terminator::Jump(edge) => self.ins().jump(blocks[edge.block], &args[0]),
            Terminator::Branch(condition, [yes, no]) => {
                let condition = self.one(*condition);
                self.ins().brif(condition, blocks[yes.block], &args[0], blocks[no.block], &args[1])
            }
            Terminator::Return(values) => {
                let values = self.all(values);
                self.ins().return_(&values)
            }
            Terminator::Unreachable => {
                let zeros: Parts = self.func.result_types.iter().map(|&ty| self.constant(part_type(ty), 0)).collect();
                self.ins().return_(&zeros)
            }
        };
    }

    fn inst(&mut self, data: &InstData) -> Result<()> {
        // With only 16 registers, loading a constant again beats keeping it.
        if self.isa == Isa::Sse42 {
            self.constants.clear();
        }
        let func = self.func;
        let is_narrow_pointer = |value| func.ty(value).is_ptr() && func.ty(value).bits() == 32;
        let done = match data.op {
            _ if data.args.iter().copied().chain(data.results()).any(is_narrow_pointer) => None,
            Op::Lanes(_) | Op::Prefetch => Some(Parts::new()),
            Op::SlotAddr(slot) => Some(smallvec![self.slot_address(slot)?]),
            Op::GlobalAddr(id) => Some(smallvec![self.global_address(id)]),
            Op::Call(id) => Some(self.call(id, data)),
            op if op.is_pure() => self.pure(data),
            _ => self.memory(data),
        };
        let unsupported = || Diagnostic::unsupported(format!("`{}` in `{}`", func.display_op(data.op), func.name));
        let mut parts = done.ok_or_else(unsupported)?.into_iter();
        data.results()
            .for_each(|result| self.parts[result] = parts.by_ref().take(part_count(func.ty(result))).collect());
        Ok(())
    }

    fn name(&mut self, namespace: u32, index: usize) -> ir::ExternalName {
        let name = ir::UserExternalName::new(namespace, index as u32);
        ir::ExternalName::user(self.cursor.func.declare_imported_user_function(name))
    }

    fn global_address(&mut self, id: GlobalId) -> ir::Value {
        let name = self.name(GLOBALS, id.index());
        let symbol = ir::GlobalValueData::Symbol { name, offset: 0.into(), colocated: false, tls: false };
        let symbol = self.cursor.func.create_global_value(symbol);
        self.ins().symbol_value(types::I64, symbol)
    }

    fn slot_address(&mut self, slot: Slot) -> Result<ir::Value> {
        let size = self.func.slots[slot].size;
        let align = self.func.slots[slot].align.bytes();
        if let Some(frame) = self.frame {
            let offset = *self.slot_offsets[slot].get_or_insert(self.frame_bytes.next_multiple_of(align));
            self.frame_bytes = self.frame_bytes.max(offset + size);
            return Ok(self.ins().iadd_imm_s(frame, offset as i64));
        }
        // The stack itself is aligned to 16 bytes only.
        let slack = if align > 16 { align - 1 } else { 0 };
        let room = u32::try_from(size.saturating_add(slack)).ok().filter(|&room| room <= MAX_STACK_BYTES);
        let data = ir::StackSlotData::new(ir::StackSlotKind::ExplicitSlot, room.ok_or(too_much_stack(self.func))?, 4);
        let own = *self.stack_slots[slot].get_or_insert_with(|| self.cursor.func.create_sized_stack_slot(data));
        let start = self.ins().stack_addr(types::I64, own, slack as i32);
        Ok(if slack == 0 { start } else { self.ins().band_imm_s(start, !slack as i64) })
    }

    fn call(&mut self, id: FuncId, data: &InstData) -> Parts {
        let func = self.func;
        let signature = signature(data.args.iter().map(|&x| func.ty(x)), data.results().map(|x| func.ty(x)));
        let name = self.name(FUNCTIONS, id.index());
        let signature = self.cursor.func.import_signature(signature);
        let callee =
            self.cursor.func.import_function(ir::ExtFuncData { name, signature, colocated: true, patchable: false });
        let args = self.all(&data.args);
        let call = self.ins().call(callee, &args);
        self.cursor.func.dfg.inst_results(call).into()
    }
}
