//! Refuses a module whose version, extensions or opcodes cannot be read, before any of it is translated.

use super::*;

fn spell_version(word: u32) -> String {
    if word >> 16 == 1 && word & 0xffff <= 0x600 {
        format!("1.{} ({word})", word >> 8 & 0xff)
    } else {
        format!("unknown ({word})")
    }
}

fn check_header(binary: &Binary, options: &Options) -> Result<()> {
    let version = spell_version(binary.version);
    let limit = lanewise_spirv::writer::version_word(options.minor_limit());
    if version.starts_with("unknown") {
        return invalid(format_args!(
            "unsupported SPIR-V version number '{version}'. Range of supported/known SPIR-V versions is 1.0 (65536) - 1.6 (67072)"
        ));
    }
    if binary.version > limit {
        return invalid(format_args!(
            "incorrect SPIR-V version number {version} - it conflicts with maximum allowed version which is set to {}",
            spell_version(limit)
        ));
    }
    Ok(())
}

fn check_instruction(instruction: &Words, options: &Options) -> Result<()> {
    if instruction.opcode == Spv::Extension {
        let name = Text::from(&string(instruction.operands).0[..]);
        if options.setting(name.as_str()) == Some(false) {
            return Err(refusal(format!(
                "Invalid SPIR-V module: input SPIR-V module uses extension '{name}' which were disabled by --spirv-ext option"
            )));
        }
        if ![table::EXTENSIONS, table::READ_EXTENSIONS]
            .into_iter()
            .flat_map(str::split_whitespace)
            .any(|known| name == known)
        {
            return Err(refusal(format!(
                "Invalid SPIR-V module: input SPIR-V module uses unknown extension '{:.100}'",
                name.as_str()
            )));
        }
    }
    if instruction.is_unlisted() || instruction.entry.capabilities().eq(["Shader"]) {
        return Err(unimplemented_opcode(instruction.entry.number));
    }
    Ok(())
}

/// Refuses the versions, extensions and opcodes that cannot be read.
pub fn check_support(binary: &Binary, options: &Options) -> Result<()> {
    check_header(binary, options).map_err(|error| error.at(Place::word(1)))?;
    // Looking at each opcode once is enough.
    let mut seen = rustc_hash::FxHashSet::default();
    let is_notable = |own: &&Words| seen.insert(own.entry.number) || own.opcode == Spv::Extension;
    binary
        .instructions
        .iter()
        .filter(is_notable)
        .try_for_each(|own| check_instruction(own, options).map_err(|error| error.at(own.place())))
}
