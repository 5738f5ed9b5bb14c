//! Holds every row of the table of instructions to `llvm-mc-22`, which shares nothing with it.
//! What the code computes is checked by the files under `tests/run`.

use std::process::Command;

use lanewise_arm32::isa::opcodes::ALL;
use lanewise_arm32::isa::spell;

const TRIES: usize = 48;

/// The word for each line, or none if the assembler refuses it, as it does `pc` in most places.
fn assemble(lines: &[&str]) -> Vec<Option<u32>> {
    let file = tempfile::NamedTempFile::new().unwrap();
    let numbered: String = lines.iter().enumerate().map(|(number, line)| format!("line{number}:\n{line}\n")).collect();
    std::fs::write(&file, numbered).unwrap();
    // Android promises no more than this.
    let flags = ["-triple=armv7a-linux-androideabi", "-mattr=+neon,-vfp4,-fp16,-hwdiv-arm", "-show-encoding"];
    let output = Command::new("llvm-mc-22").args(flags).arg(file.path()).output().expect("llvm-mc-22 is installed");
    let word = |listing: &str| {
        let bytes = listing.split_once("encoding: [")?.1.split(']').next()?.split(',');
        bytes.rev().try_fold(0, |word, byte| Some(word << 8 | u32::from_str_radix(byte.strip_prefix("0x")?, 16).ok()?))
    };
    String::from_utf8(output.stdout).unwrap().split("line").skip(1).map(word).collect()
}

#[test]
fn every_row_is_encoded_as_an_assembler_encodes_it() {
    let mut state = 1u64;
    let mut samples = Vec::new();
    for (row, opcode) in ALL.iter().enumerate() {
        let free = opcode.form.free_bits();
        for attempt in 0..TRIES {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Sparse bits reach the forms with a plain register or a zero.
            let random = (state >> 32) as u32 & if attempt % 2 == 0 { u32::MAX } else { (state >> 13) as u32 };
            let word = opcode.bits & !free | random & free;
            let spelled = spell(word).filter(|(form, _)| (form.name, form.bits) == (opcode.form.name, opcode.bits));
            samples.extend(spelled.map(|(_, text)| (row, word, text)));
        }
    }
    let assembled = assemble(&samples.iter().map(|sample| sample.2.as_str()).collect::<Vec<_>>());
    assert_eq!(assembled.len(), samples.len());
    let mut is_confirmed = vec![false; ALL.len()];
    let mut faults = Vec::new();
    for ((row, word, text), theirs) in samples.iter().zip(assembled) {
        match theirs {
            Some(theirs) if theirs != *word => faults.push(format!("{text}: {word:#010x}, not {theirs:#010x}")),
            Some(_) => is_confirmed[*row] = true,
            None => {}
        }
    }
    let unconfirmed = ALL.iter().zip(is_confirmed).filter(|(_, is_confirmed)| !is_confirmed);
    faults.extend(unconfirmed.map(|(opcode, _)| format!("no `{}` was taken", opcode.form.name)));
    assert!(faults.is_empty(), "{faults:#?}");
}
