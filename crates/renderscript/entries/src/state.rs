//! Lays out every variable of a script, constants too, in its state block.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{Cfg, Function, GlobalId, Module, Op, SecondaryMap, Value};
use lanewise_renderscript::abi::{self, STATE_HANDLE};

const MAX_BYTES: u64 = 256 << 20;

pub struct State {
    pub offsets: SecondaryMap<GlobalId, u32>,
    /// The variables that some pointer may lead to which is not plainly theirs.
    pub is_pointed_to: SecondaryMap<GlobalId, bool>,
}

impl State {
    /// Also gives the block's first contents.
    pub fn new(module: &Module, pointer_bytes: u32) -> Result<(State, Vec<u8>)> {
        let mut state = State { offsets: SecondaryMap::new(), is_pointed_to: SecondaryMap::new() };
        let mut image = Vec::new();
        for (id, global) in &module.globals {
            let start = (image.len() as u64).next_multiple_of(global.align.bytes().max(4));
            if start + global.size > MAX_BYTES {
                return Err(Diagnostic::limit(format!(
                    "with `{}`, the script's variables take over 256 MiB",
                    global.name
                )));
            }
            state.offsets[id] = start as u32;
            image.resize(start as usize, 0);
            image.extend(&global.data);
            image.resize((start + global.size.max(1)) as usize, 0);
        }
        image.resize(image.len().next_multiple_of(4).max(4), 0);
        for (id, global) in &module.globals {
            for pointer in &global.relocations {
                let offset = state.offsets[pointer.target].wrapping_add(pointer.addend as u32);
                let bits = abi::pointer_bits(pointer_bytes, STATE_HANDLE, offset).ok_or_else(|| {
                    Diagnostic::limit(format!("the pointer in `{}` does not fit in 32 bits", global.name))
                })?;
                let start = state.offsets[id] as usize + pointer.offset as usize;
                let size = pointer.ty.bytes() as usize;
                image[start..][..size].copy_from_slice(&bits.to_le_bytes()[..size]);
                state.is_pointed_to[pointer.target] = true;
            }
        }
        module.functions.values().for_each(|func| state.note_pointers(func));
        Ok((state, image))
    }

    fn note_pointers(&mut self, func: &Function) {
        let mut variable_of = SecondaryMap::<Value, Option<GlobalId>>::new();
        for block in Cfg::new(func).order {
            let mut passed_on: Vec<Value> = func.blocks[block].terminator.uses().collect();
            for data in func.insts_in(&[block]) {
                match data.op {
                    Op::GlobalAddr(id) => variable_of[data.result()] = Some(id),
                    Op::SpaceCast | Op::PtrAdd => variable_of[data.result()] = variable_of[data.args[0]],
                    Op::MemCopy(_) | Op::MemMove(_) | Op::MemSet(_) => {}
                    op => passed_on.extend(&data.args[usize::from(op.is_access())..]),
                }
            }
            passed_on.into_iter().filter_map(|value| variable_of[value]).for_each(|id| self.is_pointed_to[id] = true);
        }
    }

    pub fn variable_at<'m>(&self, module: &'m Module, offset: u32) -> Option<&'m str> {
        let holds = |&(id, global): &(GlobalId, &lanewise_kir::Global)| {
            u64::from(offset.wrapping_sub(self.offsets[id])) < global.size
        };
        module.globals.iter().find(holds).map(|(_, global)| global.name.as_str())
    }
}
