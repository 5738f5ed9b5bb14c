//! Holds the table of instructions to `llvm-mc`.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use lanewise_arm64::isa::opcodes::ALL;
use lanewise_arm64::isa::spell;

const TRIES: usize = 400;

/// The word of each line, or none where the assembler refuses it.
fn assemble(lines: &[String]) -> Vec<Option<u32>> {
    let mut command = Command::new("llvm-mc-22");
    command
        .args(["-triple=aarch64", "-show-encoding"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut assembler = command.spawn().expect("llvm-mc-22 is installed");
    assembler.stdin.take().unwrap().write_all(lines.join("\n").as_bytes()).unwrap();
    let output = assembler.wait_with_output().unwrap();
    let [listing, errors] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
    let line_number = |error: &str| error.strip_prefix("<stdin>:")?.split(':').next()?.parse().ok();
    let refused: BTreeSet<usize> =
        errors.lines().filter(|line| line.contains("error:")).filter_map(line_number).collect();
    let mut words = listing.lines().filter_map(|line| line.split_once("encoding: [")).map(|(_, bytes)| {
        let bytes = bytes.trim_end_matches(']').rsplit(',').map(|byte| u32::from_str_radix(&byte[2..], 16).unwrap());
        bytes.fold(0, |word, byte| word << 8 | byte)
    });
    (1..=lines.len()).map(|line| (!refused.contains(&line)).then(|| words.next().unwrap())).collect()
}

/// Some values of the fields are reserved, such as a product of 64-bit lanes, and there the assembler may refuse.
#[test]
fn every_instruction_with_random_fields_is_what_the_assembler_makes_of_its_text() {
    let mut state = 1u64;
    let mut random = || {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 32) as u32
    };
    let mut cases = Vec::new();
    for (row, opcode) in ALL.iter().enumerate() {
        // Sparse and dense fields too, since some must be all zeros or all ones.
        let mut fields =
            |attempt| [random(), random() & random() & random(), random() | random() | random()][attempt % 3];
        let free = opcode.form.free_bits();
        let words: BTreeSet<u32> = (0..TRIES).map(|attempt| opcode.bits & !free | fields(attempt) & free).collect();
        cases.extend(words.into_iter().filter_map(|word| Some((row, word, spell(word)?))));
    }
    let lines: Vec<String> = cases.iter().map(|(.., text)| text.clone()).collect();
    let mut unchecked: BTreeSet<usize> = (0..ALL.len()).collect();
    let mut wrong = Vec::new();
    for ((row, word, text), assembled) in cases.iter().zip(assemble(&lines)) {
        match assembled {
            Some(same) if same == *word => _ = unchecked.remove(row),
            Some(other) => wrong.push(format!("{text}: {word:#010x} is not {other:#010x}")),
            None => {}
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(unchecked.is_empty(), "{:#?}", unchecked.iter().map(|&row| ALL[row].form).collect::<Vec<_>>());
}
