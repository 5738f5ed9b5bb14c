//! `ScriptC_NAME`, with the methods that the SDK gave it.

use std::collections::BTreeMap;

use lanewise_base::Place;
use lanewise_renderscript::{DataType, ForEach, Invokable, KernelSignature, Reduce, Scalar, TypeKind, Variable};
use lanewise_rs_entries::Part;

use crate::Gap;
use crate::compile::{Compiled, Origin};
use crate::names::suffix;
use crate::values::{Site, block, cast, element, field_class, java_type, literal, method, packed, stored};

pub fn class(script: &Compiled, gaps: &mut Vec<Gap>) -> (String, String) {
    let name = format!("ScriptC_{}", script.name);
    let reflection = &script.reflection;
    let mut results = BTreeMap::new();
    let mut or_gap = |text: Option<String>, what: &str, name: &str| {
        let place = Place { file: Some(script.file.clone()), ..Place::default() };
        let why = "Java cannot hold";
        gaps.extend(text.is_none().then(|| Gap { place, text: format!("`{name}` has no method: {why} {what}") }));
        text.unwrap_or_default()
    };
    let mut start = vec![format!("super(rs, \"{}\", {:#x}L);", script.name, script.fingerprint)];
    let mut members = String::new();
    for (slot, own) in reflection.variables.iter().enumerate() {
        members += &or_gap(variable(own, slot, &reflection.state), "its type", &own.name);
    }
    for (index, kernel) in reflection.kernels.iter().enumerate() {
        let entry = script.entry_of(Part::Kernel(index));
        let inputs = cells(&kernel.inputs);
        let outputs = cells(kernel.output.as_slice());
        let takes_pointers = !kernel.signature.has(KernelSignature::BY_VALUE);
        start.push(format!(
            "declareKernel({}, {entry}, \"{}\", {inputs}, {outputs}, {takes_pointers});",
            kernel.slot,
            suffix(&kernel.name)
        ));
        members += &for_each(kernel);
    }
    for (index, own) in reflection.invokables.iter().enumerate() {
        members += &or_gap(invoke(own, script.entry_of(Part::Invoke(index))), "a parameter", &own.name);
    }
    for (index, own) in reflection.reductions.iter().enumerate() {
        members +=
            &or_gap(reduce(own, script.entry_of(Part::Accumulate(index)), &mut results), "its result", &own.name);
    }
    start.extend(reflection.has_init.then(|| format!("call({}, new Packer(0));", script.entry_of(Part::Init))));
    let constructors = block(1, &format!("public {name}(RenderScript rs)"), &start)
        + &method(&format!("{name}(RenderScript rs, android.content.res.Resources unused, int unusedId)"), "this(rs)");
    let access = if script.origin == Origin::Intrinsic { "" } else { "public " };
    let results = results.into_values().collect::<String>();
    let text = format!("{access}class {name} extends ScriptC {{{constructors}{members}{results}}}\n");
    (name, text)
}

fn cells(types: &[DataType]) -> String {
    let cell = |ty: &DataType| match ty.bytes {
        0 => "(Element) null".to_owned(),
        bytes => element(ty).unwrap_or_else(|| format!("opaque(rs, {bytes})")),
    };
    format!("cells({})", types.iter().map(cell).collect::<Vec<_>>().join(", "))
}

fn variable(variable: &Variable, slot: usize, state: &[u8]) -> Option<String> {
    let name = suffix(&variable.name);
    let ty = &variable.ty;
    let offset = variable.offset;
    let initial = literal(ty, &state[offset as usize..][..ty.bytes as usize]);
    let (class, head, mut lines) = match &ty.kind {
        TypeKind::Pointer(target) => match (&target.kind, java_type(target)) {
            (TypeKind::Struct(body), Some(_)) => (
                field_class(body),
                "bind",
                vec![format!("bindPointer({offset}, value == null ? null : value.getAllocation());")],
            ),
            _ => ("Allocation".to_owned(), "bind", vec![format!("bindPointer({offset}, value);")]),
        },
        _ => (java_type(ty)?, "set", [packed(ty, "value"), vec![format!("setVariable({offset}, packer);")]].concat()),
    };
    let assigned = initial.as_ref().map_or(String::new(), |value| format!(" = {value}"));
    let mut text = format!("\n    private {class} last_{name}{assigned};\n");
    text += &block(1, &format!("public synchronized {class} get_{name}()"), &getter(variable, &format!("last_{name}")));
    if variable.is_const {
        return Some(
            text + &initial
                .map_or(String::new(), |_| format!("\n    public static final {class} const_{name}{assigned};\n")),
        );
    }
    lines.push(format!("last_{name} = value;"));
    let value = cast(ty, "values[0]").unwrap_or(format!("({class}) values[0]"));
    text += &block(1, &format!("public synchronized void {head}_{name}({class} value)"), &lines);
    Some(
        text + &method(
            &format!("Script.FieldID getFieldID_{name}()"),
            &format!("return fieldId({slot}, values -> {head}_{name}({value}))"),
        ),
    )
}

/// A table may be too large for a literal in Java, so its first value is read from the library when it is asked for.
fn getter(Variable { ty, offset, .. }: &Variable, field: &str) -> Vec<String> {
    let mut lines = Vec::new();
    if matches!(ty.kind, TypeKind::Array(..) | TypeKind::Struct(_) | TypeKind::Matrix(_)) {
        let site = Site::new(ty, field, 0);
        lines.push(format!("if ({field} != null) return {field};"));
        lines.push(format!("java.nio.ByteBuffer bytes = initialBytes({offset}, {});", ty.bytes));
        lines.extend([site.initialize(), site.read()].concat());
    }
    lines.push(format!("return {field};"));
    lines
}

/// A method, and its twin with options. `parameters` are types and names, and `lines` use `options`.
fn with_options(head: &str, parameters: &[(String, String)], lines: &[String]) -> String {
    let (result, name) = head.split_once(' ').expect("a type comes first");
    let mut declared: Vec<String> = parameters.iter().map(|(class, name)| format!("{class} {name}")).collect();
    let passed: String = parameters.iter().map(|(_, name)| format!("{name}, ")).collect();
    let start = if result == "void" { "" } else { "return " };
    let short = method(&format!("{head}({})", declared.join(", ")), &format!("{start}{name}({passed}null)"));
    declared.push("Script.LaunchOptions options".to_owned());
    short + &block(1, &format!("public {head}({})", declared.join(", ")), lines)
}

fn input_names(count: usize) -> Vec<String> {
    (1..=count).map(|number| format!("in{number}")).collect()
}

fn allocations(names: &[String]) -> Vec<(String, String)> {
    names.iter().map(|name| ("Allocation".to_owned(), name.clone())).collect()
}

fn for_each(kernel: &ForEach) -> String {
    let name = suffix(&kernel.name);
    let slot = kernel.slot;
    let inputs = input_names(kernel.inputs.len());
    let output = kernel.output.as_ref().map(|_| "out".to_owned());
    let passed = [&[output.clone().unwrap_or("null".into())], &inputs[..]].concat().join(", ");
    let mut parameters = allocations(&[&inputs, output.as_slice()].concat());
    let mut lines = Vec::new();
    let mut packer = "null";
    if let Some((ty, class)) = kernel.user_data.as_ref().and_then(|ty| Some((ty, java_type(ty)?))) {
        parameters.push((class, "userData".to_owned()));
        lines = packed(ty, "userData");
        packer = "packer";
    }
    lines.push(format!("launch({slot}, options, {packer}, {passed});"));
    with_options(&format!("void forEach_{name}"), &parameters, &lines)
        + &method(&format!("Script.KernelID getKernelID_{name}()"), &format!("return kernelId({slot})"))
}

fn invoke(invokable: &Invokable, entry: usize) -> Option<String> {
    let bytes = invokable.parameters.iter().map(|parameter| parameter.offset + parameter.ty.bytes).max().unwrap_or(0);
    let name = suffix(&invokable.name);
    let mut lines = vec![format!("Packer packer = new Packer({bytes});")];
    let mut parameters = Vec::new();
    let mut casts = Vec::new();
    for (index, parameter) in invokable.parameters.iter().enumerate() {
        let own = format!("{}_{index}", suffix(&format!("p_{}", parameter.name)));
        parameters.push(format!("{} {own}", java_type(&parameter.ty)?));
        casts.push(cast(&parameter.ty, &format!("values[{index}]"))?);
        lines.extend(Site::new(&parameter.ty, own, parameter.offset).write());
    }
    lines.push(format!("call({entry}, packer);"));
    let id = format!("return invokeId({}, values -> invoke_{name}({}))", casts.len(), casts.join(", "));
    let call = block(1, &format!("public void invoke_{name}({})", parameters.join(", ")), &lines);
    Some(call + &method(&format!("Script.InvokeID getInvokeID_{name}()"), &id))
}

/// `results` gets the class of the result.
fn reduce(reduce: &Reduce, entry: usize, results: &mut BTreeMap<String, String>) -> Option<String> {
    let name = suffix(&reduce.name);
    let ty = &reduce.result;
    let class = java_type(&reduce.result)?;
    let result = match &ty.kind {
        TypeKind::Array(inner, count) => format!("resultArray{count}_{}", suffix(&inner.to_string())),
        _ => format!("result_{}", suffix(&ty.to_string())),
    };
    let site = Site::new(ty, "value", 0);
    let made =
        block(2, &format!("private {result}(java.nio.ByteBuffer bytes)"), &[site.initialize(), site.read()].concat());
    let get = block(2, &format!("public {class} get()"), &["return value;".into()]);
    results.insert(
        result.clone(),
        format!("\n    public static class {result} {{\n        private final {class} value;\n{made}{get}    }}\n"),
    );

    let inputs = input_names(reduce.inputs.len());
    let sizes = [reduce.parts.accumulator_size, ty.bytes];
    let cells = cells(&reduce.inputs).replace("(rs", "(context()");
    let call = |options| {
        let inputs = inputs.join(", ");
        let [accumulator, own] = sizes;
        format!(
            "new {result}(reduce({entry}, \"{name}\", new int[] {{{accumulator}, {own}}}, {cells}, {options}, {inputs}))"
        )
    };
    let array = |(ty, name): (&DataType, &String)| match ty.kind {
        TypeKind::Number(scalar, _) if scalar != Scalar::Bool => Some(format!("{}[] {name}", stored(scalar))),
        _ => None,
    };
    let arrays: Option<Vec<String>> = reduce.inputs.iter().zip(&inputs).map(array).collect();
    let of_arrays = arrays.map(|arrays| {
        method(&format!("{result} reduce_{name}({})", arrays.join(", ")), &format!("return {}", call("null")))
    });
    Some(
        with_options(
            &format!("{result} reduce_{name}"),
            &allocations(&inputs),
            &[format!("return {};", call("options"))],
        ) + &of_arrays.unwrap_or_default(),
    )
}
