//! All that the grammar gives to the Kernel environment goes to LLVM IR and back, and is valid at each stop.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;

use lanewise_llvm_io::{Dialect, Form};
use lanewise_llvm_spirv::{Environment, Options, to_llvm, to_spirv};
use lanewise_spirv::{disassemble, from_bytes, grammar, to_bytes};

use crate::support::Folder;

const SAMPLES: &str = include_str!("data/kernel-environment.txt");

const CAPABILITIES: &str = "Addresses Linkage Kernel Vector16 Float16Buffer Float16 Float64 Int64 Int64Atomics ImageBasic \
    ImageReadWrite ImageMipmap Pipes Groups DeviceEnqueue LiteralSampler Int16 GenericPointer Int8 Sampled1D \
    SampledBuffer SubgroupDispatch NamedBarrier PipeStorage Matrix GroupNonUniform GroupNonUniformVote \
    GroupNonUniformArithmetic GroupNonUniformBallot GroupNonUniformShuffle GroupNonUniformShuffleRelative \
    GroupNonUniformClustered GroupNonUniformQuad BitInstructions DotProduct DotProductInputAll DotProductInput4x8Bit \
    DotProductInput4x8BitPacked";

/// The grammar asks no capability for these, but they need an image that is known to be sampled or stored, or a buffer
/// of a shader's. A kernel has neither.
const FOR_SHADERS: [&str; 4] = ["ImageFetch", "ImageTexelPointer", "NonReadable", "CounterBuffer"];

const HEAD: &str = r#"OpExtension "SPV_KHR_bit_instructions"; OpExtension "SPV_KHR_integer_dot_product"
    %std = OpExtInstImport "OpenCL.std"; OpMemoryModel Physical64 OpenCL"#;

const GLOBALS: &str = "%void = OpTypeVoid; %bool = OpTypeBool; %char = OpTypeInt 8 0; %int = OpTypeInt 32 0
    %long = OpTypeInt 64 0; %half = OpTypeFloat 16; %float = OpTypeFloat 32; %double = OpTypeFloat 64
    %i0 = OpConstant %int 0; %i1 = OpConstant %int 1; %i2 = OpConstant %int 2; %i3 = OpConstant %int 3
    %i4 = OpConstant %int 4; %i7 = OpConstant %int 7; %ordered = OpConstant %int 0x210; %true = OpConstantTrue %bool
    %f0 = OpConstant %float 0; %f7 = OpConstant %float 7
    %bool2 = OpTypeVector %bool 2; %char4 = OpTypeVector %char 4; %int2 = OpTypeVector %int 2
    %int4 = OpTypeVector %int 4; %long3 = OpTypeVector %long 3; %float2 = OpTypeVector %float 2
    %float4 = OpTypeVector %float 4; %matrix = OpTypeMatrix %float2 2; %pair = OpTypeStruct %int %int
    %sizes = OpTypeArray %long %i3; %range = OpTypeStruct %int %sizes %sizes %sizes
    %pair0 = OpConstantNull %int2; %steps = OpConstantComposite %int2 %i1 %i2
    %image = OpTypeImage %void 2D 0 0 0 0 Unknown ReadOnly; %target = OpTypeImage %void 2D 0 0 0 0 Unknown WriteOnly
    %buffer = OpTypeImage %void Buffer 0 0 0 0 Unknown ReadOnly; %multiple = OpTypeImage %void 2D 0 0 1 0 Unknown ReadOnly
    %sampler = OpTypeSampler; %sampled = OpTypeSampledImage %image; %event = OpTypeEvent; %marker = OpTypeDeviceEvent
    %reserve = OpTypeReserveId; %queue = OpTypeQueue; %source = OpTypePipe ReadOnly; %sink = OpTypePipe WriteOnly
    %storage = OpTypePipeStorage; %barrier = OpTypeNamedBarrier
    %&bool = OpTypePointer CrossWorkgroup %bool; %&int = OpTypePointer CrossWorkgroup %int
    %&long = OpTypePointer CrossWorkgroup %long; %&half = OpTypePointer CrossWorkgroup %half
    %&float = OpTypePointer CrossWorkgroup %float; %&int2 = OpTypePointer CrossWorkgroup %int2
    %&pair = OpTypePointer CrossWorkgroup %pair; %&&int = OpTypePointer CrossWorkgroup %&int
    %private = OpTypePointer Function %int; %local = OpTypePointer Workgroup %int; %generic = OpTypePointer Generic %int
    %bytes = OpTypePointer Generic %char; %events = OpTypePointer Generic %marker
    %text = OpTypePointer UniformConstant %char; %input = OpTypePointer Input %long; %input3 = OpTypePointer Input %long3
    %input32 = OpTypePointer Input %int; %input4 = OpTypePointer Input %int4
    %takes_int = OpTypeFunction %int %int; %takes_bytes = OpTypeFunction %void %bytes";

const FUNCTIONS: &str = "%identity = OpFunction %int None %takes_int; %x = OpFunctionParameter %int; %l1 = OpLabel
    OpReturnValue %x; OpFunctionEnd
    %block = OpFunction %void None %takes_bytes; %literal = OpFunctionParameter %bytes; %l2 = OpLabel; OpReturn
    OpFunctionEnd";

/// In the order of a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Section {
    EntryPoints,
    Modes,
    Sources,
    Names,
    Processes,
    Decorations,
    Globals,
    Body,
}

fn section_of(instruction: &str) -> Section {
    let opcode = instruction.split(' ').find_map(|word| word.strip_prefix("Op")).unwrap();
    match opcode {
        "Variable" if !instruction.contains(" Function") => Section::Globals,
        "Name" | "MemberName" => Section::Names,
        "ModuleProcessed" => Section::Processes,
        _ if opcode.starts_with("ExecutionMode") => Section::Modes,
        _ if opcode.starts_with("Source") || opcode == "String" => Section::Sources,
        _ if opcode.contains("Decorat") => Section::Decorations,
        _ if opcode.starts_with("Type") || opcode.contains("Constant") => Section::Globals,
        _ => Section::Body,
    }
}

struct Sample {
    /// Each key, with the word that must come back for it.
    keys: Vec<(&'static str, &'static str)>,
    code: &'static str,
}

fn samples() -> impl Iterator<Item = Sample> {
    SAMPLES.lines().filter(|line| !line.starts_with('#')).filter_map(|line| {
        let (keys, code) = line.split_once(" : ")?;
        Some(Sample { keys: keys.split(' ').map(|key| key.split_once('>').unwrap_or((key, key))).collect(), code })
    })
}

impl Sample {
    /// A module with a function for each key.
    fn assembly(&self) -> String {
        let mut sections: BTreeMap<Section, String> = BTreeMap::new();
        let mut add = |section, text: String| writeln!(sections.entry(section).or_default(), "{text}").unwrap();
        let code = match self.code.split_once('!') {
            Some((rest, place)) => format!("{rest}OpStore ${place} %.r"),
            None => self.code.to_owned(),
        };
        let parameters: BTreeSet<&str> = code.split([' ', ';']).filter_map(|word| word.strip_prefix('$')).collect();
        let types = parameters.iter().map(|name| format!(" %{}", name.trim_end_matches('\''))).collect::<String>();
        let signature = if types == " %bytes" { "%takes_bytes" } else { "%signature" };
        add(Section::Globals, GLOBALS.to_owned());
        if signature == "%signature" {
            add(Section::Globals, format!("%signature = OpTypeFunction %void{types}"));
        }
        add(Section::Body, FUNCTIONS.to_owned());
        for (index, (key, _)) in self.keys.iter().take(if code.contains('@') { usize::MAX } else { 1 }).enumerate() {
            let own = |text: &str| {
                text.replace('@', key).replace("%.", &format!("%s{index}_")).replace('$', &format!("%p{index}_"))
            };
            if code.contains("OpExecutionMode") {
                add(Section::EntryPoints, own("OpEntryPoint Kernel %.self \"k@\""));
            }
            add(Section::Body, own(&format!("%.self = OpFunction %void None {signature}")));
            for name in &parameters {
                add(Section::Body, own(&format!("${name} = OpFunctionParameter %{}", name.trim_end_matches('\''))));
            }
            add(Section::Body, own("%.entry = OpLabel"));
            code.split("; ").map(own).for_each(|instruction| add(section_of(&instruction), instruction));
            add(Section::Body, "OpReturn; OpFunctionEnd".to_owned());
        }
        let capabilities = CAPABILITIES.split_whitespace().map(|name| format!("OpCapability {name}\n"));
        let text: String = capabilities.chain([format!("{HEAD}\n")]).chain(sections.into_values()).collect();
        text.replace("; ", "\n").replace('&', "to_").replace('\'', "_b")
    }

    /// The first version that has all of it: later ones have dropped some instructions.
    fn version(&self) -> &'static str {
        let is_dropped = |(key, _): &(&str, &str)| matches!(*key, "AtomicCompareExchangeWeak");
        if self.keys.iter().any(is_dropped) { "1.3" } else { "1.5" }
    }

    fn validate(&self, folder: &Folder, name: &str) -> Result<(), String> {
        // The validator does not count this one among the constants, and so refuses it outside a function.
        if self.code.contains("OpConstantPipeStorage") {
            return Ok(());
        }
        let done = std::process::Command::new("spirv-val").arg(folder.path(name)).output().unwrap();
        if done.status.success() {
            Ok(())
        } else {
            Err(format!("{name}: {}", String::from_utf8_lossy(&done.stderr).trim()))
        }
    }

    /// Leaves the LLVM IR in `folder`, as `NAME.bc`.
    fn round_trip(&self, folder: &Folder, name: &str, environment: Environment) -> Result<(), String> {
        let options = Options { environment: Some(environment), ..Options::for_drivers() };
        let words = from_bytes(&folder.read("sample.spv")).unwrap();
        let mut module = to_llvm(&words, &options).map_err(|error| error.message().to_owned())?;
        let bitcode = lanewise_llvm_io::write(&mut module, Form::Bitcode, Some(Dialect::V22))
            .map_err(|error| error.message().to_owned())?;
        folder.write(&format!("{name}.bc"), &bitcode);
        let mut module = lanewise_llvm_io::read(&bitcode).map_err(|error| error.message().to_owned())?;
        let back = to_spirv(&mut module, &options).map_err(|error| error.message().to_owned())?;
        // The environments often agree.
        if !std::fs::read(folder.path("back.spv")).is_ok_and(|last| last == to_bytes(&back)) {
            folder.write("back.spv", to_bytes(&back));
            self.validate(folder, "back.spv")?;
        }

        let text = disassemble(&back).unwrap();
        let is_call = |line: &&str| line.ends_with(" Import") && !line.contains("__spirv_BuiltIn");
        if let Some(import) = text.lines().find(is_call) {
            return Err(format!("a call is left: {import}"));
        }
        let words: BTreeSet<&str> = text.split([' ', '\n', '|']).map(|word| word.trim_start_matches("Op")).collect();
        // OpenCL 1.2 says some atomics through others, and the friendly functions keep every instruction.
        let is_there = |key, word: &str| {
            word.is_empty() || words.contains(word) || (environment != Environment::OpenCl20 && words.contains(key))
        };
        let lost = self.keys.iter().find(|&&(key, word)| !is_there(key, word));
        lost.filter(|(key, _)| environment != Environment::OpenCl12 || !key.starts_with("Atomic"))
            .map_or(Ok(()), |(key, _)| Err(format!("{key} is lost")))
    }
}

#[test]
fn the_samples_cover_the_grammar() {
    let texts: Vec<String> = samples().map(|sample| sample.assembly()).collect();
    let used: BTreeSet<&str> =
        texts.iter().flat_map(|text| text.split([' ', '\n'])).map(|word| word.trim_start_matches("Op")).collect();
    let is_for_kernels = |entry: &&grammar::Entry| {
        let is_enabled = entry.capabilities().any(|name| CAPABILITIES.split_whitespace().any(|known| known == name));
        entry.minor_version().is_some() && (is_enabled || entry.capabilities().next().is_none())
    };
    let tables = ["Op", "Decoration", "ExecutionMode", "BuiltIn", "FunctionParameterAttribute", "OpenCL.std"];
    let names = tables
        .into_iter()
        .flat_map(|name| grammar::table(name).entries())
        .filter(is_for_kernels)
        .map(|entry| entry.name);
    let missing: Vec<&str> = names.filter(|name| !used.contains(name) && !FOR_SHADERS.contains(name)).collect();
    assert_eq!(missing, [""; 0]);
}

#[test]
fn each_sample_goes_there_and_back() {
    let folder = Folder::with(&[]);
    let mut problems = Vec::new();
    let mut modules = String::new();
    for (index, sample) in samples().enumerate() {
        folder.write("sample.spvasm", sample.assembly());
        folder.tool(&format!("spirv-as --target-env spv{} sample.spvasm -o sample.spv", sample.version()));
        let mut outcomes = vec![sample.validate(&folder, "sample.spv")];
        for environment in [Environment::OpenCl12, Environment::OpenCl20, Environment::Friendly] {
            let name = format!("{index}-{environment:?}");
            let outcome = sample.round_trip(&folder, &name, environment);
            modules.extend(outcome.is_ok().then(|| format!(" {name}.bc")));
            outcomes.push(outcome.map_err(|problem| format!("{environment:?}: {problem}")));
        }
        problems.extend(
            outcomes.into_iter().find_map(Result::err).map(|problem| format!("{}: {problem}", sample.keys[0].0)),
        );
    }
    assert!(problems.is_empty(), "{}", problems.join("\n"));
    // Without its map of debug types, the linker verifies each module that it reads.
    folder.tool(&format!(
        "llvm-link-22 --only-needed --disable-debug-info-type-map --suppress-warnings -o all.bc{modules}"
    ));
}
