//! `bcinfo`: lists what a script's bitcode exports, and writes its text beside it as `FILE.ll`.

use std::path::Path;

use lanewise_base::Result;
use lanewise_llvm::Module;
use lanewise_llvm_io::{Form, Wrapper};
use lanewise_renderscript::{Exports, Reduction};

use super::{Flags, Shim};
use crate::output;

/// `-i` prints the terse form of `.rs.info` and writes no file; `-v` adds the wrapper's fields to it.
pub const SHIM: Shim = Shim { name: "bcinfo", flags: "i v", main };

fn main(flags: &Flags) -> Result<()> {
    let input = flags.input()?;
    let located = |error: lanewise_base::Diagnostic| error.in_file(&input.name());
    let mut module = lanewise_llvm_io::read(&input.bytes).map_err(located)?;
    let exports = Exports::read(&module).map_err(located)?;
    let mut text = String::new();
    if flags.has("v") || !flags.has("i") {
        let wrapper = Wrapper::read(&input.bytes).unwrap_or_default();
        text += &format!(
            "targetAPI: {}\ncompilerVersion: {}\noptimizationLevel: {}\n\n",
            wrapper.target_api, wrapper.compiler_version, wrapper.optimization_level
        );
    }
    if flags.has("i") {
        text += &terse(&module, &exports);
    } else {
        text += &verbose(&module, &exports);
        if input.path != Path::new("-") {
            output::write(
                &input.path.with_added_extension("ll"),
                &lanewise_llvm_io::write(&mut module, Form::Text, None)?,
            )?;
        }
    }
    output::write(Path::new("-"), text.as_bytes())
}

fn section<T>(title: &str, entries: &[T], line: impl Fn(usize, &T) -> String) -> String {
    let lines: String = entries.iter().enumerate().map(|(slot, entry)| line(slot, entry) + "\n").collect();
    format!("{title}: {}\n{lines}", entries.len())
}

fn or_dot(name: &Option<String>) -> &str {
    name.as_deref().unwrap_or(".")
}

fn terse(module: &Module, exports: &Exports) -> String {
    let reduction = |_, reduction: &Reduction| {
        let Reduction { name, accumulator_size: size, accumulator, .. } = reduction;
        let signature = accumulator.signature.0;
        let inputs = accumulator.input_count(module).saturating_sub(1);
        let [start, combiner, end] =
            [&reduction.initializer, &reduction.combiner, &reduction.out_converter].map(or_dot);
        format!("{signature} - {name} - {inputs} - {size} - {start} - {} - {combiner} - {end} - .", accumulator.name)
    };
    [
        section("exportVarCount", &exports.variables, |_, (name, _)| name.clone()),
        section("exportFuncCount", &exports.invokables, |_, name| name.clone()),
        section("exportForEachCount", &exports.kernels, |_, kernel| {
            format!("{} - {} - {}", kernel.signature.0, kernel.name, kernel.input_count(module))
        }),
        section("exportReduceCount", &exports.reductions, reduction),
        section("objectSlotCount", &exports.object_slots, |_, slot| slot.to_string()),
    ]
    .concat()
}

fn verbose(module: &Module, exports: &Exports) -> String {
    let reduction = |slot, reduction: &Reduction| {
        let Reduction { name, accumulator_size: size, accumulator, .. } = reduction;
        let signature = accumulator.signature.0;
        let inputs = accumulator.input_count(module).saturating_sub(1);
        let functions = [
            ("initializer", reduction.initializer.as_ref()),
            ("accumulator", Some(&accumulator.name)),
            ("combiner", reduction.combiner.as_ref()),
            ("outconverter", reduction.out_converter.as_ref()),
        ];
        let functions = functions.into_iter().filter_map(|(role, name)| Some(format!("\n  {role}({})", name?)));
        format!(
            "exportReduceList[{slot}]: {name} - 0x{signature:08x} - {inputs} - {size}{}",
            functions.collect::<String>()
        )
    };
    [
        format!("RSFloatPrecision: {}\n", if exports.is_relaxed() { "Relaxed" } else { "Full" }),
        section("exportVarCount", &exports.variables, |slot, (name, _)| format!("var[{slot}]: {name}")),
        section("exportFuncCount", &exports.invokables, |slot, name| format!("func[{slot}]: {name}")),
        section("exportForEachSignatureCount", &exports.kernels, |slot, kernel| {
            let name = &kernel.name;
            let signature = kernel.signature.0;
            let inputs = kernel.input_count(module);
            format!("exportForEachSignatureList[{slot}]: {name} - 0x{signature:08x} - {inputs}")
        }),
        section("exportReduceCount", &exports.reductions, reduction),
        section("pragmaCount", &exports.pragmas, |slot, (key, value)| format!("pragma[{slot}]: {key} - {value}")),
        section("objectSlotCount", &exports.object_slots, |index, slot| format!("objectSlotList[{index}]: {slot}")),
    ]
    .join("\n")
}
