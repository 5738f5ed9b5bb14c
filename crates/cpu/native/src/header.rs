//! The C header of a shared object. It packs each kernel's arguments, and divides a launch among the caller's threads.

use std::fmt::Write;

use lanewise_kir::{ArgumentKind, Param, Scalar};

use crate::CompiledKernel;

/// What every header starts with.
pub const LAUNCH_HEADER: &str = include_str!("launch.h");

/// Every byte that C does not allow in a name becomes `_xNN`. So does the `_` of what already reads so, which keeps
/// different names different.
pub fn identifier(name: &str) -> String {
    let is_escape = |at: usize| {
        matches!(name.as_bytes()[at..], [_, b'x', b'0'..=b'9' | b'a'..=b'f', b'0'..=b'9' | b'a'..=b'f', ..])
    };
    let is_plain = |at: usize, byte: u8| byte.is_ascii_alphanumeric() || (byte == b'_' && !is_escape(at));
    name.bytes()
        .enumerate()
        .map(|(at, byte)| if is_plain(at, byte) { (byte as char).into() } else { format!("_x{byte:02x}") })
        .collect()
}

pub fn c_header(kernels: &[CompiledKernel]) -> String {
    let declarations: String = kernels.iter().map(CompiledKernel::declaration).collect();
    format!(
        "{LAUNCH_HEADER}\n#ifdef __cplusplus\nextern \"C\" {{\n#endif\n{declarations}\n#ifdef __cplusplus\n}}\n#endif\n"
    )
}

impl CompiledKernel {
    /// The C type of an argument that is one number.
    fn number_type(&self, argument: usize) -> Option<String> {
        let interface = &self.kernel.interface;
        let func = self.kernel.function();
        let is_own = |param: &Param| matches!(*param, Param::Field { argument: own, .. } if own == argument);
        let ty = func.ty(func.params()[interface.params.iter().position(is_own)?]);
        let declared = &interface.arguments[argument];
        if declared.kind != ArgumentKind::Sampler && declared.size != u64::from(ty.bytes()) {
            return None;
        }
        let is_unsigned = declared.base_type_name.starts_with('u') || !ty.is_int();
        Some(match ty.scalar {
            Scalar::F32 => "float".to_owned(),
            Scalar::F64 => "double".to_owned(),
            _ if is_unsigned => format!("uint{}_t", ty.bits()),
            _ => format!("int{}_t", ty.bits()),
        })
    }

    fn argument_name(&self, index: usize) -> String {
        let name = identifier(&format!("arg_{}", self.kernel.interface.arguments[index].name));
        format!("{name}_{index}")
    }

    /// The C parameters, each after a comma.
    fn signature(&self) -> String {
        let mut signature = String::new();
        for (index, argument) in self.kernel.interface.arguments.iter().enumerate() {
            let ty = match (argument.kind, self.number_type(index)) {
                (_, Some(number)) => format!("{number} "),
                (ArgumentKind::Local, _) => "size_t ".to_owned(),
                (ArgumentKind::Value | ArgumentKind::Constant, _) => "const void *".to_owned(),
                _ if argument.qualifiers.contains("const") => "const void *".to_owned(),
                _ => "void *".to_owned(),
            };
            _ = write!(signature, ", {ty}{}", self.argument_name(index));
        }
        signature
    }

    /// The statements that put each of the code's parameters in its word.
    fn packing(&self) -> String {
        let interface = &self.kernel.interface;
        let func = self.kernel.function();
        let mut packing = String::new();
        for (word, (param, &value)) in interface.params.iter().zip(func.params()).enumerate() {
            _ = match *param {
                Param::Field { argument, offset } => {
                    let own = self.argument_name(argument);
                    let address_of = if self.number_type(argument).is_some() { "&" } else { "" };
                    let bytes = func.ty(value).bytes();
                    writeln!(packing, "    memcpy(&args[{word}], (const char *){address_of}{own} + {offset}, {bytes});")
                }
                Param::Pointer { argument } if interface.arguments[argument].kind == ArgumentKind::Local => {
                    writeln!(packing, "    args[{word}] = lanewise_reserve(&used, {});", self.argument_name(argument))
                }
                Param::Pointer { argument } => {
                    writeln!(packing, "    args[{word}] = (uintptr_t){};", self.argument_name(argument))
                }
                Param::Size { argument } => writeln!(packing, "    args[{word}] = {};", self.argument_name(argument)),
                _ => unreachable!("the rest were refused"),
            };
        }
        packing
    }

    fn declaration(&self) -> String {
        let name = identifier(&self.kernel.interface.name);
        let signature = self.signature();
        let packing = self.packing();
        let params = self.kernel.interface.params.len();
        let globals = self.kernel.module.globals.len();
        let frame = self.frame_offset();
        let used = self.scratch_bytes();
        let [x, y, z] = self.assumed.local_size.unwrap_or([0; 3]);
        format!(
            "
lanewise_entry lanewise_code_{name};
int lanewise_runs_{name}(void);
extern const uint64_t lanewise_globals_{name}[];
#define LANEWISE_SCRATCH_{name} ((size_t){used})

static inline int lanewise_run_{name}(const lanewise_launch *launch{signature})
{{
    static const uint64_t group[3] = {{{x}, {y}, {z}}};
    uint64_t words[LANEWISE_FIRST_ARGUMENT + {params} + {globals}] = {{0}}, *args = words + LANEWISE_FIRST_ARGUMENT;
    size_t used = LANEWISE_SCRATCH_{name};
    if (!lanewise_runs_{name}() || !lanewise_has_vectors())
        return LANEWISE_BAD_PROCESSOR;
{packing}    memcpy(args + {params}, lanewise_globals_{name}, 8 * {globals});
    return lanewise_call(lanewise_code_{name}, launch, group, words, used, {frame});
}}
"
        )
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn only_names_that_could_clash_are_escaped() {
        assert_eq!(
            ["blur_x", "k_xy", "a.b", "a_x2eb"].map(super::identifier),
            ["blur_x", "k_xy", "a_x2eb", "a_x5fx2eb"]
        );
    }
}
