//! The C header of a script's shared object: the host in `script.h`, and a function for each thing that it exports.
//! Internal to Lanewise: no stable interface.
#![forbid(unsafe_code)]

use std::fmt::Write;

use lanewise_native::{CompiledKernel, LAUNCH_HEADER, code_symbol, identifier, runs_symbol};
use lanewise_renderscript::abi::{self, Call, Field, Record, Request};
use lanewise_renderscript::{DataType, KernelSignature, MAX_INPUTS, Reflection, Scalar, TypeKind};
use lanewise_rs_entries::{Entry, Part};

const HOST: &str = include_str!("script.h");

/// The numbers that a host in another language needs, named as `FIELD_DIM_X` is.
pub fn host_constants() -> Vec<(String, usize)> {
    macro_rules! named {
        ($($kind:ident: $($name:ident)*;)*) => {
            [$($((concat!(stringify!($kind), stringify!($name)), $kind::$name as usize)),*),*]
        };
    }
    let listed = named! {
        Field: Data Bytes ElementBytes DimX DimY DimZ RowBytes Rows PlaneU PlaneV ChromaRowBytes ChromaStep DataType
            DataKind VectorSize MemberCount FirstMember NextMember MemberOffset MemberArraySize MemberName Minification
            Anisotropy;
        Call: ObjectCount Seed Uptime Time TimeZone Request Answer Accumulators AccumulatorCount Output Inputs Start End
            Dims UserData Script Slot Descriptor Arguments;
        Request: None Launch Create;
        Record: Debug Message TooLong;
    };
    let sizes = [
        ("StateHandle", abi::STATE_HANDLE as usize),
        ("FrameHandle", abi::FRAME_HANDLE as usize),
        ("DescriptorBytes", abi::DESCRIPTOR_BYTES),
        ("MaxAllocationBytes", abi::MAX_ALLOCATION_BYTES as usize),
        ("MaxInputs", MAX_INPUTS),
        ("ReductionLanes", abi::REDUCTION_LANES as usize),
        ("LogHeaderBytes", abi::LOG_HEADER_BYTES),
    ];
    let letter =
        |(at, letter): (usize, char)| format!("{}{letter}", if at > 0 && letter.is_uppercase() { "_" } else { "" });
    let shouted = |name: &str| name.char_indices().map(letter).collect::<String>().to_uppercase();
    sizes.into_iter().chain(listed).map(|(name, value)| (shouted(name), value)).collect()
}

/// The type of the scalars that a value is made of, if they are all alike.
fn scalar_type(ty: &DataType) -> Option<String> {
    Some(match &ty.kind {
        TypeKind::Number(Scalar::Float, _) | TypeKind::Matrix(_) => "float".into(),
        TypeKind::Number(Scalar::Double, _) => "double".into(),
        TypeKind::Number(scalar, _) => {
            format!("{}int{}_t", if scalar.is_signed() && !scalar.is_float() { "" } else { "u" }, scalar.bits().max(8))
        }
        TypeKind::Object(_) => "lanewise_handle".into(),
        TypeKind::Array(inner, _) if inner.bytes == 4 || !matches!(inner.kind, TypeKind::Object(_)) => {
            scalar_type(inner)?
        }
        _ => return None,
    })
}

fn listed(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    if items.is_empty() { "0".into() } else { items.join(", ") }
}

struct Header<'a> {
    text: String,
    /// `lanewise_` and the script's name.
    prefix: String,
    reflection: &'a Reflection,
    parts: Vec<Part>,
}

/// A part of the script. Its entry has the name under which the object exports its code.
pub struct CompiledPart<'a> {
    pub part: Part,
    pub entry: &'a Entry,
    pub code: &'a CompiledKernel,
}

/// The part's row in the header's table of `lanewise_part`s.
fn row(reflection: &Reflection, &CompiledPart { part, entry, code }: &CompiledPart) -> String {
    let kernel = match part {
        Part::Kernel(index) => Some(&reflection.kernels[index]),
        _ => None,
    };
    let inputs = match part {
        Part::Kernel(index) => &reflection.kernels[index].inputs[..],
        Part::Accumulate(index) => &reflection.reductions[index].inputs[..],
        _ => &[],
    };
    let slot = kernel.map_or(-1, |kernel| i64::from(kernel.slot));
    let by_value = u8::from(kernel.is_none_or(|kernel| kernel.signature.has(KernelSignature::BY_VALUE)));
    let output_bytes = kernel.and_then(|kernel| kernel.output.as_ref()).map_or(0, |ty| ty.bytes);
    let cells = listed([output_bytes].into_iter().chain(inputs.iter().map(|ty| ty.bytes)));
    let symbol = code_symbol(&entry.kernel);
    let frame = code.frame_offset();
    let scratch = code.scratch_bytes();
    let call = entry.call_bytes;
    format!("        {{{symbol}, {scratch}, {frame}, {call}, {slot}, {by_value}, {{{cells}}}}},\n")
}

/// The names of the header's functions start with `lanewise_` and the script's `name`.
pub fn script_header(name: &str, reflection: &Reflection, entries: &[CompiledPart]) -> String {
    let constants: String =
        host_constants().iter().map(|(name, value)| format!("    LANEWISE_{name} = {value},\n")).collect();
    let text = format!("{LAUNCH_HEADER}\n{}", HOST.replace("    /* constants */\n", &constants));
    let parts = entries.iter().map(|entry| entry.part).collect();
    let mut header = Header { text, prefix: format!("lanewise_{}", identifier(name)), reflection, parts };
    header.tables(entries);
    header.variables();
    header.launches();
    header.invokables();
    header.text
}

impl Header<'_> {
    /// Adds a function that takes the script, and then `parameters`, each after a comma.
    fn function(&mut self, result: &str, name: &str, parameters: &str, body: &str) {
        let prefix = &self.prefix;
        _ = writeln!(
            self.text,
            "\nstatic inline {result}{prefix}_{name}(lanewise_script *script{parameters})\n{{\n    {body};\n}}"
        );
    }

    fn index_of(&self, part: Part) -> usize {
        self.parts.iter().position(|&known| known == part).expect("every part has an entry")
    }

    /// The parts, the first state, and the function that makes an instance of them.
    fn tables(&mut self, entries: &[CompiledPart]) {
        let reflection = self.reflection;
        let declare = |compiled: &CompiledPart| format!("lanewise_entry {};\n", code_symbol(&compiled.entry.kernel));
        let mut declarations: String = entries.iter().map(declare).collect();
        // All parts are for the same processors.
        let runs = entries.first().map(|first| runs_symbol(&first.entry.kernel));
        declarations.extend(runs.iter().map(|runs| format!("int {runs}(void);\n")));
        let is_runnable = runs.map_or("1".into(), |runs| format!("{runs}() && lanewise_has_vectors()"));
        let mut rows: String = entries.iter().map(|compiled| row(reflection, compiled)).collect();
        // C has no empty array.
        rows += if entries.is_empty() { "        {0, 0, 0, 0, -1, 0, {0}},\n" } else { "" };
        let known =
            &reflection.state[..reflection.state.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1)];
        let state = listed(known.chunks(32).map(|line| format!("\n        {}", listed(line))));
        let init = if reflection.has_init { self.index_of(Part::Init).to_string() } else { "-1".into() };
        let prefix = &self.prefix;
        let count = entries.len();
        let bytes = reflection.state.len();
        let known = known.len();
        _ = write!(
            self.text,
            "\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{declarations}#ifdef __cplusplus\n}}\n#endif

/* Whether this machine has the instructions that the script was compiled for. */
static inline int {prefix}_runs(void)
{{
    return {is_runnable};
}}

/* Runs `init`. Null if that fails, if there is no memory, or if the script does not run on this machine. */
static inline lanewise_script *{prefix}_new(void)
{{
    static const lanewise_part parts[] = {{\n{rows}    }};
    static const unsigned char state[] = {{{state}}};
    return {prefix}_runs() ? lanewise_new(parts, {count}, state, {known}, {bytes}, {init}) : NULL;
}}
"
        );
    }

    fn variables(&mut self) {
        let shift = abi::offset_bits(self.reflection.pointer_bytes);
        for variable in &self.reflection.variables {
            let name = identifier(&variable.name);
            let offset = variable.offset;
            let bytes = variable.ty.bytes;
            if let TypeKind::Pointer(_) = variable.ty.kind {
                let body = format!("return lanewise_bind(script, {offset}, {bytes}, {shift}, allocation)");
                self.function("int ", &format!("bind_{name}"), ", lanewise_handle allocation", &body);
            } else {
                let access = if variable.is_const { "const " } else { "" };
                let ty = scalar_type(&variable.ty);
                let ty = format!("{access}{} *", ty.as_deref().unwrap_or("void"));
                self.function(
                    &ty,
                    &format!("variable_{name}"),
                    "",
                    &format!("return ({ty})(script->state + {offset})"),
                );
            }
        }
    }

    fn launches(&mut self) {
        let inputs = |count: usize| (1..=count).map(|number| format!("in{number}"));
        let declared =
            |names: Vec<String>| names.iter().map(|name| format!(", lanewise_handle {name}")).collect::<String>();
        let cells = |output: &str, count| {
            format!("lanewise_handle cells[1 + LANEWISE_MAX_INPUTS] = {{{output}, {}}};\n   ", listed(inputs(count)))
        };
        for (index, kernel) in self.reflection.kernels.iter().enumerate() {
            let output = kernel.output.as_ref().map(|_| "out".to_owned());
            let count = kernel.inputs.len();
            let user_data = kernel.signature.has(KernelSignature::USER_DATA).then(|| "user_data".to_owned());
            let first = cells(output.as_deref().unwrap_or("0"), count);
            let held = user_data.clone().unwrap_or("0".into());
            let parameters =
                declared(inputs(count).chain(output).chain(user_data).collect()) + ", const lanewise_range *range";
            let body = format!(
                "{first} return lanewise_for_each(script, {}, cells, range, 0, {held})",
                self.index_of(Part::Kernel(index))
            );
            self.function("int ", &format!("for_each_{}", identifier(&kernel.name)), &parameters, &body);
        }
        for (index, reduce) in self.reflection.reductions.iter().enumerate() {
            let count = reduce.inputs.len();
            let result = scalar_type(&reduce.result).unwrap_or("void".into());
            let parameters =
                declared(inputs(count).collect()) + &format!(", const lanewise_range *range, {result} *result");
            let part = self.index_of(Part::Accumulate(index));
            let each = reduce.parts.accumulator_size;
            let bytes = reduce.result.bytes;
            let body = format!(
                "{} return lanewise_reduce(script, {part}, cells, range, {each}, result, {bytes})",
                cells("0", count)
            );
            self.function("int ", &format!("reduce_{}", identifier(&reduce.name)), &parameters, &body);
        }
    }

    fn invokables(&mut self) {
        for (index, invokable) in self.reflection.invokables.iter().enumerate() {
            let bytes = invokable.parameters.iter().map(|own| own.offset + own.ty.bytes).max().unwrap_or(0);
            let mut parameters = String::new();
            let mut body = format!("unsigned char arguments[{}] = {{0}};\n    ", bytes.max(1));
            for (parameter, number) in invokable.parameters.iter().zip(0..) {
                let name = format!("arg_{}_{number}", identifier(&parameter.name));
                let ty = scalar_type(&parameter.ty).unwrap_or("void".into());
                let (declared, source) = match parameter.ty.kind {
                    TypeKind::Number(_, 1) | TypeKind::Object(_) => {
                        (format!("{ty} "), format!("&{name}, sizeof {name}"))
                    }
                    _ => (format!("const {ty} *"), format!("{name}, {}", parameter.ty.bytes)),
                };
                _ = write!(parameters, ", {declared}{name}");
                _ = write!(body, "memcpy(arguments + {}, {source});\n    ", parameter.offset);
            }
            _ = write!(
                body,
                "return lanewise_invoke(script, {}, arguments, {bytes})",
                self.index_of(Part::Invoke(index))
            );
            self.function("int ", &format!("invoke_{}", identifier(&invokable.name)), &parameters, &body);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_header_defines_every_constant_of_the_calling_convention_that_it_uses() {
        let header = script_header("empty", &Reflection::default(), &[]);
        let words = HOST.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_');
        let is_constant =
            |word: &&str| ["LANEWISE_FIELD_", "LANEWISE_CALL_"].iter().any(|start| word.starts_with(start));
        let used: Vec<&str> = words.filter(is_constant).collect();
        assert!(!used.is_empty());
        for name in used {
            assert!(header.contains(&format!("    {name} = ")), "{name}");
        }
        assert!(header.contains(&format!("LANEWISE_FIELD_DIM_X = {},", Field::DimX as usize)));
    }

    #[test]
    fn a_name_that_c_does_not_allow_is_escaped() {
        assert!(script_header("my-blur", &Reflection::default(), &[]).contains("*lanewise_my_x2dblur_new(void)"));
    }
}
