//! The text of `.rs.info`, from which Android's driver learns what a script exports.

use lanewise_renderscript::{Exports, Reduction};

/// A count, and then one line for each entry.
fn list<T>(title: &str, entries: &[T], line: impl Fn(&T) -> String) -> String {
    let lines: String = entries.iter().map(|entry| line(entry).replace(['\n', '\0'], " ") + "\n").collect();
    format!("{title}Count: {}\n{lines}", entries.len())
}

/// A dot stands for a function that the reduction lacks. The last is the halter, which none has.
fn reduction_line(reduction: &Reduction) -> String {
    let Reduction { name, accumulator, accumulator_size, .. } = reduction;
    let signature = accumulator.signature.0;
    let initializer = reduction.initializer.as_deref().unwrap_or(".");
    let combiner = reduction.combiner_name();
    let out_converter = reduction.out_converter.as_deref().unwrap_or(".");
    let functions = [initializer, &accumulator.name, &combiner, out_converter, "."].join(" - ");
    format!("{signature} - {accumulator_size} - {name} - {functions}")
}

pub fn info_text(exports: &Exports) -> String {
    [
        list("exportVar", &exports.variables, |(name, _)| name.clone()),
        list("exportFunc", &exports.invokables, String::clone),
        list("exportForEach", &exports.kernels, |kernel| format!("{} - {}", kernel.signature.0, kernel.name)),
        list("exportReduce", &exports.reductions, reduction_line),
        list("objectSlot", &exports.object_slots, u32::to_string),
        list("pragma", &exports.pragmas, |(key, value)| format!("{key} - {value}")),
        "isThreadable: yes\n".into(),
    ]
    .concat()
}
