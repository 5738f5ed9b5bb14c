//! Lays out a kernel and the functions that it calls as one piece of code.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{FuncId, Function, PrimaryMap, SecondaryMap};

use crate::{BackEnd, CODE_ALIGN, Code, Convention, MAX_INNER_PARAMS, Relocation, Symbol, compile};

/// What `Op::Call` names in a kernel, and in these functions themselves.
pub type Callees = PrimaryMap<FuncId, Function>;

/// A call takes some stack, if only for its return address.
const MAX_CALL_DEPTH: usize = 256;
/// A call on ARMv7 reaches this far.
const MAX_LINKED_BYTES: usize = 32 << 20;

#[derive(Clone, Copy)]
struct Placed {
    start: usize,
    frame_bytes: u64,
}

struct Linker<'a, B> {
    back_end: &'a B,
    callees: &'a Callees,
    placed: SecondaryMap<FuncId, Option<Placed>>,
    /// The callees that are being placed.
    chain: Vec<FuncId>,
    whole: Code,
}

/// `entry` follows [`Convention::Kernel`], and the callees that it reaches [`Convention::Inner`].
pub fn compile_kernel(back_end: &impl BackEnd, entry: Function, callees: &Callees) -> Result<Code> {
    let mut linker =
        Linker { back_end, callees, placed: SecondaryMap::new(), chain: Vec::new(), whole: Code::default() };
    let frame_bytes = linker.place(entry, Convention::Kernel)?.frame_bytes;
    Ok(Code { frame_bytes, ..linker.whole })
}

impl<B: BackEnd> Linker<'_, B> {
    fn place(&mut self, func: Function, convention: Convention) -> Result<Placed> {
        let name = func.name.clone();
        let code = compile(self.back_end, func, convention)?;
        let whole = &mut self.whole;
        let start = whole.bytes.len().next_multiple_of(CODE_ALIGN);
        if start > MAX_LINKED_BYTES {
            return Err(Diagnostic::limit(format!("`{name}` and its callers need over 32 MiB of code")));
        }
        whole.bytes.resize(start, 0);
        whole.bytes.extend(code.bytes);
        whole.texts.extend(code.texts.into_iter().map(|text| start + text.start..start + text.end));
        whole.vector_registers = whole.vector_registers.max(code.vector_registers);
        whole.spills += code.spills;

        let mut deepest = 0;
        for Relocation { offset, target, .. } in code.relocations {
            let Symbol::Function(id) = target else {
                return Err(Diagnostic::unsupported(format!("the address of a global in `{name}`")));
            };
            let callee = self.callee(id, &name)?;
            let at = start + offset as usize;
            self.back_end.aim_call(&mut self.whole.bytes[at..], callee.start as i64 - at as i64);
            deepest = deepest.max(callee.frame_bytes);
        }
        Ok(Placed { start, frame_bytes: code.frame_bytes + deepest })
    }

    fn callee(&mut self, id: FuncId, caller: &str) -> Result<Placed> {
        if let Some(placed) = self.placed[id] {
            return Ok(placed);
        }
        if self.chain.contains(&id) || self.chain.len() == MAX_CALL_DEPTH {
            let what = format!("recursion, or a chain of over {MAX_CALL_DEPTH} calls, in `{caller}`");
            return Err(Diagnostic::unsupported(what));
        }
        let func = self.callees.get(id).filter(|func| fits_inner_convention(func));
        let func = func.ok_or_else(|| Diagnostic::unsupported(format!("a call of this kind in `{caller}`")))?;
        self.chain.push(id);
        let placed = self.place(func.clone(), Convention::Inner)?;
        self.chain.pop();
        self.placed[id] = Some(placed);
        Ok(placed)
    }
}

fn fits_inner_convention(func: &Function) -> bool {
    let is_word = |&param| !func.ty(param).is_wide() && !func.ty(param).is_float();
    func.result_types.is_empty() && func.params().len() <= MAX_INNER_PARAMS && func.params().iter().all(is_word)
}
