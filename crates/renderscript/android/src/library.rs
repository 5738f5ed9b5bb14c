//! The shared object for one processor. All of it is one section without relocations.
//!
//! The table, which `Program.java` reads, is `u32`s, and its offsets count from its start:
//! - [`TABLE_VERSION`] and the number of scripts;
//! - for each script: its fingerprint in two words, the size of its state, the offset and the size of the state's
//!   first bytes, the offset and the number of its entries, and the offset and the size of its [exports](crate::exports);
//! - for each entry: the offset of its code, its bytes of scratch memory, the offset of its frame in those, the size
//!   of its call block, whether it writes to the log, the index of the entry that a `DEBUG` context runs in its place,
//!   and the offset and the size of the messages for its faults, which have a line each.

use lanewise_base::{Diagnostic, Result};
use lanewise_elf::{Binding, Section, SectionKind, Symbol, SymbolKind};
use lanewise_native::{Processor, empty_object, link};

use crate::compile::Compiled;
use crate::{Plan, exports, jni};

pub const TABLE_VERSION: u32 = 2;

const SCRIPT_ROW_WORDS: usize = 9;
const CODE_ALIGN: usize = 64;
const TABLE: usize = jni::TABLE_DISTANCE as usize;

/// Gives the offset in the section.
fn append(text: &mut Vec<u8>, bytes: &[u8]) -> u64 {
    text.resize(text.len().next_multiple_of(CODE_ALIGN), 0);
    text.extend_from_slice(bytes);
    (text.len() - bytes.len()) as u64
}

fn words(numbers: &[u64]) -> Result<Vec<u8>> {
    let word = |&number: &u64| i32::try_from(number).map(i32::to_le_bytes);
    let words = numbers.iter().map(word).collect::<std::result::Result<Vec<_>, _>>();
    Ok(words.map_err(|_| Diagnostic::limit("the scripts' code or memory is over 2 GiB"))?.concat())
}

/// `abi` says which of each entry's codes to take.
pub fn shared_object(scripts: &[Compiled], abi: usize, processor: Processor, plan: &Plan) -> Result<Vec<u8>> {
    let (mut object, _) = empty_object(processor);
    let mut text = Vec::new();
    let mut name_code = |name, binding, offset, code: &[u8]| {
        let size = code.len() as u64;
        object.add_symbol(Symbol { name, kind: SymbolKind::Function, binding, section: Some(0), offset, size });
    };
    for (name, code) in jni::functions(processor) {
        let start = append(&mut text, &code);
        plan.runtimes
            .iter()
            .for_each(|runtime| name_code(runtime.jni_name("Native", name), Binding::Global, start, &code));
        text.resize(text.len().max(TABLE + 4 * (2 + SCRIPT_ROW_WORDS * scripts.len())), 0);
    }
    let mut table = words(&[TABLE_VERSION.into(), scripts.len() as u64])?;
    let relative = |offset| offset - TABLE as u64;
    for script in scripts {
        let mut rows = Vec::new();
        for entry in &script.entries {
            // The names are for profilers and crash reports.
            let code = &entry.code[abi];
            let start = append(&mut text, &code.bytes);
            name_code(format!("{}.{}", script.name, entry.name), Binding::Local, start, &code.bytes);
            let faults = entry.faults.join("\n");
            let frame = code.scratch_bytes.next_multiple_of(64);
            rows.extend([
                relative(start),
                frame + code.frame_bytes,
                frame,
                entry.call_bytes.into(),
                entry.uses_log.into(),
                entry.checked_twin as u64,
                relative(append(&mut text, faults.as_bytes())),
                faults.len() as u64,
            ]);
        }
        let state = &script.reflection.state;
        let known = &state[..state.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let exported = words(&exports::words(script))?;
        let [first_bytes, entries, exports] =
            [known, &words(&rows)?, &exported].map(|bytes| relative(append(&mut text, bytes)));
        table.extend(script.fingerprint.to_le_bytes());
        table.extend(words(&[
            state.len() as u64,
            first_bytes,
            known.len() as u64,
            entries,
            script.entries.len() as u64,
            exports,
            exported.len() as u64,
        ])?);
    }
    text[TABLE..][..table.len()].copy_from_slice(&table);
    object.add_section(Section::new(".text", SectionKind::Code, CODE_ALIGN as u64, text));
    link(&object, Some(&format!("lib{}.so", plan.library)))
}
