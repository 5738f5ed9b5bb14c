//! Runs Cranelift on one function.

mod translate;

use cranelift_codegen::binemit::Reloc;
use cranelift_codegen::isa::{self, OwnedTargetIsa};
use cranelift_codegen::settings::{self, Configurable};
use cranelift_codegen::{Context, FinalizedRelocTarget, ir};
use lanewise_base::{Diagnostic, Result, Trace};
use lanewise_kir::Function;

use lanewise_machine::{Code, Relocation};

use crate::{Isa, Slots};

/// Leaves room on a thread of 1 MiB, which is what Android gives.
const MAX_STACK_BYTES: u32 = 512 << 10;

fn target(isa: Isa) -> OwnedTargetIsa {
    let mut flags = settings::builder();
    let verifies = if Trace::get().verifies() { "true" } else { "false" };
    let choices =
        [("is_pic", "true"), ("enable_verifier", verifies), ("enable_probestack", "true"), ("unwind_info", "false")];
    for (name, value) in choices.into_iter().chain([("probestack_strategy", "inline")]) {
        flags.set(name, value).expect("Cranelift has this setting");
    }
    let triple = if isa == Isa::Neon { "aarch64-unknown-linux" } else { "x86_64-unknown-linux" };
    let mut builder = isa::lookup_by_name(triple).expect("both back ends are built in");
    if isa == Isa::Sse42 {
        builder.enable("x86-64-v2").expect("Cranelift has this level");
    }
    builder.finish(settings::Flags::new(flags)).expect("the settings agree")
}

pub fn generate(mut func: Function, isa: Isa, slots: Slots, wants_listing: bool) -> Result<(Code, String)> {
    let trace = Trace::get();
    let target = target(isa);
    crate::legalize(&mut func, isa);
    let (translated, frame_bytes) = trace.timed("translate", || translate::translate(&func, isa, slots))?;
    let mut context = Context::for_function(translated);
    context.set_disasm(wants_listing || trace.prints("emit"));
    trace
        .timed("cranelift", || context.compile(&*target, &mut Default::default()).map(drop).map_err(|x| x.inner))
        .map_err(|error| Diagnostic::limit(format!("Cranelift cannot compile `{}`: {error:?}", func.name)))?;
    let compiled = context.take_compiled_code().expect("it was just compiled");
    if compiled.buffer.frame_layout().is_some_and(|layout| layout.frame_to_fp_offset > MAX_STACK_BYTES) {
        return Err(too_much_stack(&func));
    }
    let relocation = |own: &cranelift_codegen::FinalizedMachReloc| {
        let FinalizedRelocTarget::ExternalName(ir::ExternalName::User(name)) = own.target else {
            unreachable!("legalisation leaves nothing that needs a library: {own:?}")
        };
        let target = translate::symbol_of(&context.func.params.user_named_funcs()[name]);
        Relocation { offset: own.offset.into(), kind: elf_kind(own.kind), target, addend: own.addend }
    };
    let relocations = compiled.buffer.relocs().iter().map(relocation).collect();
    let code = Code { bytes: compiled.code_buffer().to_vec(), frame_bytes, relocations, ..Code::default() };
    let text = compiled.vcode.unwrap_or_default();
    if trace.prints("emit") {
        eprintln!("{text}");
    }
    Ok((code, text))
}

fn too_much_stack(func: &Function) -> Diagnostic {
    Diagnostic::limit(format!("`{}` needs over {} KiB of stack", func.name, MAX_STACK_BYTES >> 10))
}

fn elf_kind(kind: Reloc) -> u32 {
    match kind {
        Reloc::X86CallPCRel4 => 4,
        Reloc::X86GOTPCRel4 => 9,
        Reloc::Arm64Call => 283,
        Reloc::Aarch64AdrGotPage21 => 311,
        Reloc::Aarch64Ld64GotLo12Nc => 312,
        _ => unreachable!("calls are near and addresses go through the GOT, unlike {kind:?}"),
    }
}
