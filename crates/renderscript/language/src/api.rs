//! What the SDK's headers gave to every script.

use std::sync::LazyLock;

use lanewise_base::Diagnostic;
use lanewise_c::{Dialect, Language, Table};

/// The API levels to try, the newest first. Each lacks something that scripts of its time may clash with.
pub const API_LEVELS: [u32; 5] = [24, 20, 18, 16, 13];

/// A script may include these. All that they held is built in, but for the graphics API, which is refused where it is
/// used: compute scripts often include its header.
const HEADERS: &str = "rs_allocation.rsh rs_allocation_create.rsh rs_allocation_data.rsh rs_atomic.rsh rs_cl.rsh \
    rs_convert.rsh rs_core.rsh rs_core_math.rsh rs_debug.rsh rs_element.rsh rs_for_each.rsh rs_graphics.rsh rs_io.rsh \
    rs_math.rsh rs_matrix.rsh rs_object.rsh rs_object_info.rsh rs_object_types.rsh rs_quaternion.rsh rs_sampler.rsh \
    rs_time.rsh rs_types.rsh rs_value_types.rsh rs_vector_math.rsh stdbool.h stddef.h stdint.h";

static TABLE: LazyLock<Table> = LazyLock::new(|| Table::new(include_str!("macros.txt"), include_str!("functions.txt")));

pub fn language(level: u32) -> Language {
    let prelude = include_str!("types.h");
    Language { dialect: Dialect::RenderScript, level, table: &TABLE, prelude, built_in_headers: HEADERS, refusal }
}

/// Whether a name belongs to the graphics API.
pub fn is_graphics(name: &str) -> bool {
    name.strip_prefix("rsg").is_some_and(|rest| rest.starts_with(|c: char| c.is_ascii_uppercase()))
        || ["rs_mesh", "rs_font", "rs_program"].iter().any(|prefix| name.starts_with(prefix))
}

pub fn graphics_refusal(what: &str) -> Diagnostic {
    Diagnostic::unsupported(format!("`{what}`, which belongs to RenderScript's graphics API"))
        .help("nothing of rs_graphics.rsh is supported; draw with OpenGL ES or Vulkan")
}

fn refusal(name: &str) -> Option<Diagnostic> {
    let help = match name {
        "rsAllocationIoSend" | "rsAllocationIoReceive" => "call `ioSend` or `ioReceive` from Java",
        "rsGetDt" => "keep the last `rsUptimeNanos()` in a variable, and subtract it",
        _ => return is_graphics(name).then(|| graphics_refusal(name)),
    };
    Some(Diagnostic::unsupported(format!("`{name}`")).help(help))
}
