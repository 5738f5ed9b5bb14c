//! Runs the passes that a `.kir` file names on its first function, and compares the text.

use std::collections::HashMap;

use lanewise_kir::{EntityRef, FuncId, Function, Module};
use lanewise_native::Processor;
use lanewise_opt as opt;
use lanewise_vectorize::Assumptions;

use crate::directives::EXPECTED_TEXT;
use crate::{Outcome, TestFile};

/// If this is set, a file's expected text is replaced by what its passes give.
const BLESS: &str = "LANEWISE_BLESS";

fn apply(name: &str, func: &mut Function, module: &Module) -> Outcome {
    match name.split_once(':').unwrap_or((name, "")) {
        ("inline", _) => *func = opt::inline_calls(module, FuncId::new(0))?,
        ("simplify", _) => opt::simplify(func),
        ("optimize", _) => opt::optimize(func, module),
        ("math", _) => _ = opt::rewrite(func, lanewise_library::expand),
        ("legalize", target) => legalize(func, target)?,
        ("structurize", _) => *func = opt::structurize(func)?.func,
        ("vectorize", processor) => {
            let target = Processor::from_name(processor)?.vectors();
            let local_size = Some([target.lanes.into(), 1, 1]);
            let assumed = Assumptions { local_size, small_objects: true, distinct_buffers: true, ..Default::default() };
            *func = lanewise_vectorize::vectorize(func, module, target, &assumed)?.func;
        }
        _ => {
            let pass = opt::PASSES.iter().find(|pass| pass.name == name).ok_or(format!("there is no pass `{name}`"))?;
            (pass.run)(func, module);
        }
    }
    Ok(lanewise_kir::verify_function(func).map_err(|fault| format!("after {name}: {fault}"))?)
}

fn legalize(func: &mut Function, target: &str) -> Outcome {
    if let Ok(processor) = Processor::from_name(target) {
        processor.back_end().legalize(func);
        return Ok(());
    }
    match target {
        "vulkan" => lanewise_vulkan::legalize(func, lanewise_vulkan::Features::INT64),
        amd => _ = lanewise_amdgcn::legalize(func, &lanewise_amdgcn::Target::new(amd, lanewise_amdgcn::Abi::Hsa)?),
    }
    Ok(())
}

/// Numbers values and blocks in the order of the text, so that it does not depend on what passes made and dropped.
fn renumbered(text: &str) -> String {
    let mut numbers: HashMap<&str, HashMap<&str, usize>> = HashMap::new();
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '%';
    let mut result = String::new();
    for piece in text.split_inclusive(|c| !is_in_word(c)) {
        let (word, rest) = piece.split_at(piece.trim_end_matches(|c| !is_in_word(c)).len());
        match word.split_at_checked(1) {
            Some((kind @ ("%" | "b"), digits)) if digits.parse::<u32>().is_ok() => {
                let known = numbers.entry(kind).or_default();
                let next = known.len();
                result += &format!("{kind}{}{rest}", known.entry(digits).or_insert(next));
            }
            _ => result += piece,
        }
    }
    result
}

pub fn check_passes(file: &TestFile) -> Outcome {
    let module = lanewise_kir::parse(&file.source)?;
    let mut func = module.functions.get(FuncId::new(0)).ok_or("the file has no function")?.clone();
    for name in &file.passes {
        apply(name, &mut func, &module)?;
    }
    let text = renumbered(&func.to_string());
    if std::env::var_os(BLESS).is_some() {
        return Ok(std::fs::write(&file.path, format!("{}{EXPECTED_TEXT}{text}", file.source))?);
    }
    match file.expected_text.as_ref() == Some(&text) {
        true => Ok(()),
        false => Err(format!("the passes give this; if it is right, run the test with {BLESS}=1:\n{text}").into()),
    }
}
