//! The names of Intel's motion estimation built-ins, for both directions. A function's name is its instruction's in
//! snake case, except that overloads share one.

pub const EXTENSION: &str = "SPV_INTEL_device_side_avc_motion_estimation";
pub const PREFIX: &str = "intel_sub_group_avc_";

/// A part of a function's name, the number of arguments, and what stands for that part in the instruction's name.
const OVERLOADS: [(&str, usize, &str); 5] = [
    ("streamout_major", 2, "streamout_single_reference_major"),
    ("streamout_major", 3, "streamout_dual_reference_major"),
    ("configure_ipe", 11, "configure_ipe_luma_chroma"),
    ("configure_ipe", 8, "configure_ipe_luma"),
    ("with_multi_reference", 5, "with_multi_reference_interlaced"),
];

/// `function` follows [`PREFIX`]. The instruction may not exist.
pub fn instruction(function: &str, argument_count: usize) -> String {
    let overloads = OVERLOADS.into_iter().filter(|&(_, count, _)| count == argument_count);
    let name = overloads.fold(function.to_owned(), |name, (part, _, longer)| name.replace(part, longer));
    let capitalized =
        |word: &str| word.chars().take(1).flat_map(char::to_uppercase).chain(word.chars().skip(1)).collect::<String>();
    format!("SubgroupAvc{}INTEL", name.split('_').map(capitalized).collect::<String>())
}

pub fn function(instruction: &str) -> Option<String> {
    let letters = instruction.strip_prefix("SubgroupAvc")?.strip_suffix("INTEL")?.chars();
    let snake = |letter: char| letter.is_ascii_uppercase().then_some('_').into_iter().chain(letter.to_lowercase());
    let name = format!("{PREFIX}{}", letters.flat_map(snake).skip(1).collect::<String>());
    Some(OVERLOADS.into_iter().fold(name, |name, (part, _, longer)| name.replace(longer, part)))
}
