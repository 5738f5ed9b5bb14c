//! `llvm-spirv`

use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_llvm_io::{Dialect, Form};
use lanewise_llvm_spirv::{Contraction, DebugFormat, Environment, Options, Style};
use lanewise_spirv::{from_bytes, from_translator_text, grammar, to_bytes, to_translator_text};

use super::spirv_constants::specialization;
use super::{Flags, Shim, until_exit, wanted_dialect};
use crate::output;

pub const SHIM: Shim = Shim {
    name: "llvm-spirv",
    flags: "o= r s spirv-text to-text to-binary spirv-ext= spirv-max-version= spirv-target-env= \
            spirv-ocl-builtins-version= spirv-debug-info-version= \
            spirv-allow-unknown-intrinsics? spirv-fp-contract= spirv-builtin-format= spirv-gen-kernel-arg-name-md \
            preserve-ocl-kernel-arg-type-metadata-through-string spirv-no-deref-attr spirv-mem2reg spec-const= \
            spec-const-info spirv-preserve-auxdata spirv-gen-image-type-acc-postfix spirv-ext-inst= \
        spirv-replace-fmuladd-with-ocl-mad spirv-allow-extra-diexpressions spirv-atomic-prefix= spirv-tools-dis \
        spirv-print-report spirv-emit-function-ptr-addr-space spirv-use-llvm-backend-target spirv-lower-const-expr \
        spirv-expand-step spirv-erase-cl-md spirv-debug spirv-verify-regularize-passes spvbool-validate \
        spvmemmove-validate fnvar-spec-enable fnvar-category= fnvar-family= fnvar-arch= fnvar-target= fnvar-features= \
        fnvar-capabilities= fnvar-spv-out=",
    main,
};

/// The flags that turn the original's own passes and traces on or off, each with its default.
const PASS_SWITCHES: [(&str, bool); 4] = [
    ("spirv-lower-const-expr", true),
    ("spirv-expand-step", true),
    ("spirv-erase-cl-md", true),
    ("spirv-debug", false),
];

/// The meaning of a flag's value, if the flag is given.
fn choice<T: Copy>(flags: &Flags, name: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
    let Some(given) = flags.text(name) else { return Ok(None) };
    let found = choices.iter().find(|(known, _)| *known == given).map(|(_, meaning)| Some(*meaning));
    let list = || choices.iter().map(|(known, _)| *known).collect::<Vec<_>>().join(", ");
    found.ok_or_else(|| {
        Diagnostic::invalid(format!("`{given}` is no value for --{name}")).help(format!("use one of {}", list()))
    })
}

fn extension(entry: &str) -> Result<(String, bool)> {
    match entry.split_at_checked(1) {
        Some((sign @ ("+" | "-"), name)) if name == "all" || name.starts_with("SPV_") => {
            Ok((name.to_owned(), sign == "+"))
        }
        _ => Err(Diagnostic::invalid(
            "Invalid value of --spirv-ext, expected format is:\n\t--spirv-ext=+EXT_NAME,-EXT_NAME",
        )),
    }
}

fn options(flags: &Flags, dialect: Option<Dialect>) -> Result<Options> {
    let environments = [
        ("CL1.2", Environment::OpenCl12),
        ("CL2.0", Environment::OpenCl20),
        ("CL2.1", Environment::OpenCl20),
        ("SPV-IR", Environment::Friendly),
    ];
    let formats = [
        ("legacy", DebugFormat::Legacy),
        ("ocl-100", DebugFormat::OpenCl100),
        ("nonsemantic-shader-100", DebugFormat::Shader100),
        ("nonsemantic-shader-200", DebugFormat::Shader200),
    ];
    let contractions = [("on", Contraction::AsWritten), ("off", Contraction::Off), ("fast", Contraction::Always)];
    let versions = [("1.0", 0), ("1.1", 1), ("1.2", 2), ("1.3", 3), ("1.4", 4), ("1.5", 5), ("1.6", 6)];
    let lists = |name| flags.values(name).flat_map(|list| list.to_str().unwrap_or("?").split(','));
    let unknown = "spirv-allow-unknown-intrinsics";
    let allows_all = flags.has(unknown) && flags.values(unknown).next().is_none();
    Ok(Options {
        style: dialect.map(|dialect| if dialect == Dialect::V22 { Style::Release22 } else { Style::Release7 }),
        max_minor_version: choice(flags, "spirv-max-version", &versions)?,
        extensions: lists("spirv-ext").map(extension).collect::<Result<_>>()?,
        unknown_intrinsics: lists(unknown).chain(allows_all.then_some("")).map(str::to_owned).collect(),
        contraction: choice(flags, "spirv-fp-contract", &contractions)?.unwrap_or_default(),
        debug_format: choice(flags, "spirv-debug-info-version", &formats)?.unwrap_or_default(),
        keeps_argument_types: flags.has("preserve-ocl-kernel-arg-type-metadata-through-string"),
        keeps_auxiliary_data: flags.has("spirv-preserve-auxdata"),
        omits_dereferenceable: flags.has("spirv-no-deref-attr"),
        environment: choice(flags, "spirv-target-env", &environments)?.or(choice(
            flags,
            "spirv-ocl-builtins-version",
            &environments,
        )?),
        builtins_as_globals: choice(flags, "spirv-builtin-format", &[("function", false), ("global", true)])?
            .unwrap_or(false),
        names_arguments: flags.has("spirv-gen-kernel-arg-name-md"),
        names_image_access: flags.has("spirv-gen-image-type-acc-postfix"),
        promotes: flags.switch("spirv-mem2reg"),
        splits_multiply_add: choice(flags, "spirv-ext-inst", &[("none", true), ("OpenCL.std", false)])?
            .or(flags.switch("spirv-replace-fmuladd-with-ocl-mad").map(|replaces| !replaces)),
        allows_extra_operations: flags.has("spirv-allow-extra-diexpressions"),
        atomic_prefix: flags.text("spirv-atomic-prefix").map(str::to_owned),
        specializations: Vec::new(),
    })
}

#[derive(Clone, Copy)]
enum Mode {
    ToSpirv,
    ToLlvm,
    Regularize,
    ToText,
    ToBinary,
    ListSpecializations,
    Report,
}

/// The form of the SPIR-V that is translated to or from.
#[derive(Clone, Copy)]
enum Encoding {
    Binary,
    Text,
    /// That of `spirv-dis`, which is only written.
    Assembly,
}

fn mode(flags: &Flags) -> Result<Mode> {
    let modes = [
        ("r", Mode::ToLlvm),
        ("s", Mode::Regularize),
        ("to-text", Mode::ToText),
        ("to-binary", Mode::ToBinary),
        ("spec-const-info", Mode::ListSpecializations),
        ("spirv-print-report", Mode::Report),
    ];
    let given: Vec<Mode> = modes.into_iter().filter(|(flag, _)| flags.has(flag)).map(|(_, mode)| mode).collect();
    match given[..] {
        [] => Ok(Mode::ToSpirv),
        [mode] => Ok(mode),
        _ => Err(Diagnostic::invalid(
            "-r, -s, -to-text, -to-binary, -spec-const-info and -spirv-print-report exclude one another",
        )),
    }
}

fn main(flags: &Flags) -> Result<()> {
    let mode = mode(flags)?;
    let encoding = match (flags.has("spirv-tools-dis"), flags.has("spirv-text")) {
        (true, _) => Encoding::Assembly,
        (_, true) => Encoding::Text,
        _ => Encoding::Binary,
    };
    for (flag, default) in PASS_SWITCHES {
        if flags.switch(flag) == Some(!default) {
            flags.warn_of_no_effect(flag);
        }
    }
    let dialect = wanted_dialect()?;
    let options = options(flags, dialect)?;
    let input = flags.input()?;
    let (bytes, extension) = translate(flags, mode, encoding, &input.bytes, options, dialect)
        .map_err(|error| error.in_file(&input.name()))?;
    let default_name =
        |path: &Path| if extension.is_empty() { Path::new("-").to_owned() } else { path.with_extension(extension) };
    output::write(&flags.output(default_name), &bytes)
}

/// The output, and the extension of its default name.
fn translate(
    flags: &Flags,
    mode: Mode,
    encoding: Encoding,
    input: &[u8],
    mut options: Options,
    dialect: Option<Dialect>,
) -> Result<(Vec<u8>, &'static str)> {
    if input.is_empty() {
        return Err(Diagnostic::invalid("Can't translate, file is empty"));
    }
    let words = || match encoding {
        Encoding::Binary | Encoding::Assembly => from_bytes(input),
        Encoding::Text => from_translator_text(input),
    };
    Ok(match mode {
        Mode::ToText => (to_translator_text(&from_bytes(input)?)?, "spt"),
        Mode::ToBinary => {
            let words = from_translator_text(input)?;
            lanewise_llvm_spirv::check_support(&lanewise_spirv::Binary::parse(&words)?, &options)?;
            (to_bytes(&words), "spv")
        }
        Mode::ToLlvm => {
            let words = words()?;
            if let Some(entries) = flags.text("spec-const") {
                let known = lanewise_llvm_spirv::specialization_constants(&words)?;
                options.specializations = entries
                    .split_whitespace()
                    .rev()
                    .map(|entry| specialization(entry, &known))
                    .collect::<Result<_>>()?;
            }

            let module = until_exit(lanewise_llvm_spirv::to_llvm(&words, &options)?);
            // A module with variants has been refused, and any other is its own specialisation.
            if let Some(path) = flags.values("fnvar-spv-out").last().filter(|_| flags.has("fnvar-spec-enable")) {
                output::write(Path::new(path), &to_bytes(&words))?;
            }
            let dialect = dialect.unwrap_or(Dialect::of(module));
            (lanewise_llvm_io::write(module, Form::Bitcode, Some(dialect))?, "bc")
        }
        Mode::Regularize => {
            if !lanewise_llvm_io::is_bitcode(input) {
                return Err(Diagnostic::invalid("Invalid bitcode signature"));
            }
            let mut module = lanewise_llvm_io::read(input)?;
            lanewise_llvm_spirv::regularize(&mut module, &options)?;
            (lanewise_llvm_io::write(&mut module, Form::Bitcode, dialect)?, "regularized.bc")
        }
        Mode::ListSpecializations => {
            let constants = lanewise_llvm_spirv::specialization_constants(&words()?)?;
            let mut text = format!("Number of scalar specialization constants in the module = {}\n", constants.len());
            for (id, size, ty) in constants {
                text += &format!("Spec const id = {id}, size in bytes = {size}, type = {ty}\n");
            }
            (text.into_bytes(), "")
        }
        Mode::Report => (report(&words()?)?.into_bytes(), ""),
        Mode::ToSpirv => {
            let words = lanewise_llvm_spirv::to_spirv(until_exit(lanewise_llvm_io::read(input)?), &options)?;
            match encoding {
                Encoding::Text => (to_translator_text(&words)?, "spt"),
                Encoding::Binary => (to_bytes(&words), "spv"),
                Encoding::Assembly => (lanewise_spirv::disassemble(&words)?.into(), "spvasm"),
            }
        }
    })
}

fn report(words: &[u32]) -> Result<String> {
    let binary = lanewise_spirv::Binary::parse(words)?;
    let operands = |opcode: &'static str| {
        binary.instructions.iter().filter(move |own| own.entry.name == opcode).map(|own| own.operands)
    };
    let named = |table: &str, number: u32| {
        grammar::table(table).get(number).map_or_else(|| number.to_string(), |entry| entry.name.to_owned())
    };
    let text = |words: &[u32]| String::from_utf8_lossy(&lanewise_spirv::string(words).0).into_owned();
    let mut report =
        format!("SPIR-V module report:\n Version: {}.{}\n", binary.version >> 16, binary.version >> 8 & 0xff);
    for models in operands("MemoryModel") {
        report += &format!(" Memory model: {}\n", named("MemoryModel", models[1]));
        report += &format!(" Addressing model: {}\n", named("AddressingModel", models[0]));
    }
    let lists: [(&str, &str, Vec<String>); 3] = [
        ("capabilities", "Capability", operands("Capability").map(|own| named("Capability", own[0])).collect()),
        ("extensions", "Extension", operands("Extension").map(text).collect()),
        ("extended instruction sets", "Extended Instruction Set", operands("ExtInstImport").map(text).collect()),
    ];
    for (plural, singular, names) in lists {
        report += &format!(" Number of {plural}: {}\n", names.len());
        report.extend(names.iter().map(|name| format!("  {singular}: {name}\n")));
    }
    Ok(report)
}
