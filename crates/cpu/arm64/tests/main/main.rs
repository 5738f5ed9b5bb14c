//! What the code looks like. What it computes is checked by the files under `tests/run` and by `lanewise-filetests`.

mod encodings;
mod layout;
mod selection;

use lanewise_arm64::Arm64;
use lanewise_base::Result;
use lanewise_kir::{EntityRef, FuncId};
use lanewise_machine::{BackEnd, Callees, Code, compile_kernel};

/// `body` has the pointers `%in` and `%out` and the number `%n`, and ends its last block.
fn compile(body: &str) -> Result<Code> {
    let text = format!("kernel @k(%in: ptr.global, %out: ptr.global, %n: i64) {{\nentry:\n{body}\n}}");
    let func = lanewise_kir::parse(&text).unwrap().functions[FuncId::new(0)].clone();
    compile_kernel(&Arm64, func, &Callees::new())
}

fn listing(body: &str) -> String {
    Arm64.assembly(&compile(body).unwrap())
}

fn names(listing: &str) -> Vec<&str> {
    listing.lines().filter(|line| line.starts_with(' ')).filter_map(|line| line.split_whitespace().next()).collect()
}

#[test]
fn an_operation_without_an_instruction_is_an_error() {
    assert!(compile("%x: f32 = load 4 %in\n%y: f32 = intrinsic @unknown pure %x\nstore 4 %out, %y\nreturn").is_err());
}
