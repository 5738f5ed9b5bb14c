//! What the SDK's headers gave to every script. Only the functions that a script names are declared, since parsing all
//! of them would double clang's time.

use std::collections::HashMap;
use std::f64::consts;
use std::fmt::Write;

/// The API levels to try, the newest first. Each lacks something that scripts of its time may clash with.
pub const API_LEVELS: [u32; 5] = [24, 20, 18, 16, 13];

/// A script may include these. The prelude has all that they held, but for the graphics API, which is refused where it
/// is used: compute scripts often include its header.
pub const EMPTY_HEADERS: &str = "rs_allocation.rsh rs_allocation_create.rsh rs_allocation_data.rsh rs_atomic.rsh rs_cl.rsh \
    rs_convert.rsh rs_core.rsh rs_core_math.rsh rs_debug.rsh rs_element.rsh rs_for_each.rsh rs_graphics.rsh rs_io.rsh \
    rs_math.rsh rs_matrix.rsh rs_object.rsh rs_object_info.rsh rs_object_types.rsh rs_quaternion.rsh rs_sampler.rsh \
    rs_time.rsh rs_types.rsh rs_value_types.rsh rs_vector_math.rsh stdbool.h stddef.h stdint.h";

const FIRST_LEVEL_WITH_HALF: u32 = 23;
const NUMBERS: [&str; 11] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "double", "float", "half"];

/// Each as `NAME=VALUE`.
pub fn macros() -> Vec<String> {
    let constants = [
        ("1_PI", consts::FRAC_1_PI),
        ("2_PI", consts::FRAC_2_PI),
        ("2_PIl", consts::FRAC_2_PI),
        ("2_SQRTPI", consts::FRAC_2_SQRT_PI),
        ("E", consts::E),
        ("LN10", consts::LN_10),
        ("LN2", consts::LN_2),
        ("LOG10E", consts::LOG10_E),
        ("LOG2E", consts::LOG2_E),
        ("PI", consts::PI),
        ("PI_2", consts::FRAC_PI_2),
        ("PI_4", consts::FRAC_PI_4),
        ("SQRT1_2", consts::FRAC_1_SQRT_2),
        ("SQRT2", consts::SQRT_2),
    ];
    let others = ["RS_KERNEL=__attribute__((kernel))", "NULL=((void *)0)", "true=1", "false=0"].map(String::from);
    constants.into_iter().map(|(name, value)| format!("M_{name}={value}f")).chain(others).collect()
}

/// Whether a name or a header belongs to the graphics API.
pub fn is_graphics(name: &str) -> bool {
    name.strip_prefix("rsg").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        || ["rs_mesh", "rs_font", "rs_program"].iter().any(|prefix| name.starts_with(prefix))
}

fn types_in(set: &str) -> Vec<&str> {
    match set {
        "number" => NUMBERS.to_vec(),
        "small" => NUMBERS[..6].to_vec(),
        "real" => NUMBERS[9..].to_vec(),
        "object" => crate::ObjectKind::ALL.map(crate::ObjectKind::name).to_vec(),
        one => vec![one],
    }
}

/// Each form of a signature that has a choice in it.
fn forms(signature: &str) -> Vec<String> {
    let lists = |mark, ty, most| (1..=most).map(|count| signature.replace(mark, &vec![ty; count].join(", "))).collect();
    match () {
        _ if signature.contains("XYZ") => lists("XYZ", "uint", 3),
        _ if signature.contains("CELLS") => lists("CELLS", "rs_allocation", crate::MAX_INPUTS + 1),
        _ if signature.contains('?') => NUMBERS.map(|ty| signature.replace('?', ty)).to_vec(),
        _ => vec![signature.to_owned()],
    }
}

/// C that declares the types of an API level, and those of its functions that are among `names`.
pub fn prelude(level: u32, names: &HashMap<String, usize>) -> String {
    let exists = |text: &str| level >= FIRST_LEVEL_WITH_HALF || !text.contains("half");
    let mut text = format!("# 1 \"<RenderScript>\" 3\n{}", include_str!("types.h"));
    text += if exists("half") { "typedef __fp16 half;\n" } else { "" };
    for (ty, width) in NUMBERS.into_iter().filter(|ty| exists(ty)).flat_map(|ty| [2, 3, 4].map(|width| (ty, width))) {
        _ = writeln!(text, "typedef {ty} {ty}{width} __attribute__((ext_vector_type({width})));");
    }
    for row in include_str!("functions.txt").lines().filter(|row| !row.is_empty() && !row.starts_with('#')) {
        let [levels, types, widths, functions, signatures] = row.split(" | ").collect::<Vec<_>>()[..] else {
            unreachable!("a row has five columns")
        };
        let may_be_named = |function: &&str| function.ends_with('$') || names.contains_key(*function);
        let functions: Vec<&str> = functions.split(' ').filter(may_be_named).collect();
        let mut ends = levels.split('-').filter_map(|end| end.parse::<u32>().ok());
        if functions.is_empty() || !(ends.next().unwrap_or(0)..=ends.next().unwrap_or(u32::MAX)).contains(&level) {
            continue;
        }
        for (ty, width) in types.split(' ').flat_map(types_in).flat_map(|ty| widths.chars().map(move |x| (ty, x))) {
            let width = if width == '1' { String::new() } else { width.into() };
            let fill = |text: &str| text.replace('$', "@#").replace('@', ty).replace('#', &width);
            for function in functions.iter().map(|function| fill(function)).filter(|name| names.contains_key(name)) {
                let signatures = signatures.split("; ").flat_map(|one| forms(&one.replace("M*", "rs_matrix#x#*")));
                for signature in signatures.map(|one| fill(&one)).filter(|one| exists(one)) {
                    let declaration = signature.replacen('(', &format!(" {function}("), 1);
                    _ = writeln!(text, "__attribute__((overloadable)) {declaration};");
                }
            }
        }
    }
    text
}
