//! An app's compiled libraries, AARs and JARs: the bitcode that they carry, and their copies for our run time.

use std::collections::BTreeMap;
use std::io::{Cursor, Read, Write};
use std::path::{Path, PathBuf};

use lanewise_base::{Diagnostic, Result};
use lanewise_input::{Format, Input};
use zip::write::SimpleFileOptions;
use zip::{ZipArchive, ZipWriter};

use crate::class_file::ClassFile;
use crate::references::{Api, Naming, Needs, references};
use crate::{embedded, runtime, seal};

/// Android runs an app in 32 bits if any of its files ends in `.bc`. A resource's name does not include its suffix.
pub const BITCODE_SUFFIX: &str = "bitcode";

const ZIP_MAGIC: &[u8] = b"PK";
const MAX_UNPACKED_BYTES: u64 = 1 << 30;
/// What the SDK's support mode adds to a library, besides `librs.NAME.so` for each script.
const SUPPORT_LIBRARIES: [&str; 5] =
    ["libRSSupport.so", "libRSSupportIO.so", "librsjni.so", "librsjni_androidx.so", "libblasV8.so"];
/// The methods whose results depend on the size of an object, by their class.
const SIZED_METHODS: [(&str, &[&str]); 2] =
    [("FieldPacker", &["addObj"]), ("Element", &["ALLOCATION", "ELEMENT", "SAMPLER", "SCRIPT", "TYPE"])];

const RESOURCE_CONSTRUCTOR: &[u8] = b"/RenderScript;Landroid/content/res/Resources;I)V";

/// A compiled script that one of the SDK's classes loads.
pub struct Bitcode {
    /// Its path is the archive's, and then that within it.
    pub input: Input,
    /// The resource or the class, which two libraries cannot both have with different bitcode.
    pub holder: String,
}

pub struct Archive {
    pub input: Input,
    pub needs: Needs,
    pub scripts: Vec<Bitcode>,
    /// Its `ScriptC_` classes, as `com.example.ScriptC_blur`.
    pub script_classes: Vec<String>,
    /// A class of Android's that it uses and that our run time lacks.
    pub missing_class: Option<String>,
    /// Its scripts are 64-bit bitcode, in which an object takes 32 bytes.
    has_wide_objects: bool,
    has_support_files: bool,
}

/// What a file in an archive is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Class,
    /// A JAR that is a part of an AAR's code.
    Jar,
    RawBitcode,
    /// A copy of the 64-bit bitcode that a class holds. It serves where a shrinker has left that class unreadable.
    SpareBitcode,
    /// A part of Android's support library, or the like copy of the 32-bit bitcode.
    Replaced,
    /// It no longer holds once a class has changed.
    Signature,
    Other,
}

fn role(name: &str) -> Role {
    let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
    let suffix = file.rsplit_once('.').map_or("", |(_, suffix)| suffix);
    let is_support_package = [Api::AndroidX, Api::Support].iter().any(|api| api.name().replace('.', "/") == folder);
    match suffix {
        "class" if is_support_package => Role::Replaced,
        "class" => Role::Class,
        "jar" if name == "classes.jar" || folder == "libs" => Role::Jar,
        "so" if SUPPORT_LIBRARIES.contains(&file) || file.starts_with("librs.") => Role::Replaced,
        "bc" if folder == "res/raw/bc32" => Role::Replaced,
        "bc" if folder == "res/raw/bc64" => Role::SpareBitcode,
        "bc" if is_raw_folder(folder) => Role::RawBitcode,
        "SF" | "RSA" | "DSA" | "EC" if folder == "META-INF" => Role::Signature,
        _ => Role::Other,
    }
}

fn is_raw_folder(folder: &str) -> bool {
    folder.strip_prefix("res/raw").is_some_and(|rest| rest.is_empty() || rest.starts_with('-') && !rest.contains('/'))
}

/// A ZIP file that is being read.
struct Zip<'a> {
    /// What messages call it.
    path: PathBuf,
    files: ZipArchive<Cursor<&'a [u8]>>,
}

fn damaged(path: &Path, why: impl std::fmt::Display) -> Diagnostic {
    let error = Diagnostic::invalid(format!("the archive is damaged: {why}"));
    error.in_file(&path.display().to_string()).help("download or build it again")
}

/// As Java names a file in an archive.
fn within(archive: &Path, name: &str) -> PathBuf {
    format!("{}!/{name}", archive.display()).into()
}

impl<'a> Zip<'a> {
    fn open(path: &Path, bytes: &'a [u8]) -> Result<Self> {
        // The list of files comes last, so it is what an interrupted download lacks.
        let why = if bytes.starts_with(ZIP_MAGIC) {
            "its list of files is cut off or garbled"
        } else {
            "it is not a ZIP file"
        };
        let files = ZipArchive::new(Cursor::new(bytes)).map_err(|_| damaged(path, why))?;
        Ok(Zip { path: path.to_owned(), files })
    }

    fn names(&mut self) -> Result<Vec<String>> {
        let count = self.files.len();
        let name = |index| {
            let file = self.files.by_index_raw(index).map_err(|error| damaged(&self.path, error))?;
            file.name().map(String::from).map_err(|error| damaged(&self.path, error))
        };
        (0..count).map(name).collect()
    }

    /// `room` is how much may still be unpacked.
    fn read(&mut self, index: usize, name: &str, room: &mut u64) -> Result<Input> {
        let path = within(&self.path, name);
        let mut bytes = Vec::new();
        let file = self.files.by_index(index).map_err(|error| damaged(&path, error))?;
        file.take(*room + 1).read_to_end(&mut bytes).map_err(|error| damaged(&path, error))?;
        let too_large =
            || Diagnostic::limit("the archive unpacks to over 1 GiB").in_file(&self.path.display().to_string());
        *room = room.checked_sub(bytes.len() as u64).ok_or_else(too_large)?;
        Ok(Input { path, bytes })
    }
}

/// JARs lie in AARs, and nothing lies deeper.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Depth {
    Outer,
    Inner,
}

fn may_name_renderscript(class: &[u8]) -> bool {
    memchr::memmem::find(class, b"renderscript").is_some()
}

impl Archive {
    pub fn read(input: Input) -> Result<Archive> {
        let mut archive = Archive {
            input: Input { path: input.path.clone(), bytes: Vec::new() },
            needs: Needs::default(),
            scripts: Vec::new(),
            script_classes: Vec::new(),
            missing_class: None,
            has_wide_objects: false,
            has_support_files: false,
        };
        archive.look_through(&input, Depth::Outer, &mut { MAX_UNPACKED_BYTES })?;
        Ok(Archive { input, ..archive })
    }

    pub fn uses_renderscript(&self) -> bool {
        !self.needs.apis.is_empty() || !self.scripts.is_empty() || self.has_support_files
    }

    fn look_through(&mut self, input: &Input, depth: Depth, room: &mut u64) -> Result<()> {
        let mut zip = Zip::open(&input.path, &input.bytes)?;
        for (index, name) in zip.names()?.iter().enumerate() {
            match role(name) {
                Role::Class => self.look_at_class(name, zip.read(index, name, room)?)?,
                Role::Jar if depth == Depth::Outer => {
                    self.look_through(&zip.read(index, name, room)?, Depth::Inner, room)?;
                }
                Role::RawBitcode => {
                    let input = zip.read(index, name, room)?;
                    if Format::of(&input.bytes) == Format::Bitcode {
                        self.scripts.push(Bitcode { input, holder: format!("the resource `{name}`") });
                    }
                }
                Role::SpareBitcode => {
                    let input = zip.read(index, name, room)?;
                    self.scripts.push(Bitcode { holder: input.name(), input });
                    self.has_wide_objects = true;
                }
                Role::Replaced => self.has_support_files = true,
                Role::Jar | Role::Signature | Role::Other => {}
            }
        }
        Ok(())
    }

    fn look_at_class(&mut self, name: &str, input: Input) -> Result<()> {
        let class = match ClassFile::read(&input.bytes) {
            Ok(class) => class,
            Err(error) if may_name_renderscript(&input.bytes) => return Err(error.in_file(&input.name())),
            // Some libraries keep other data under such names.
            Err(_) => return Ok(()),
        };
        let dotted = name.trim_end_matches(".class").replace('/', ".");
        // The 64-bit bitcode comes last.
        if let Some(bytes) = embedded::bitcode_in(&class).pop() {
            let input = Input { path: input.path.clone(), bytes };
            self.scripts.push(Bitcode { input, holder: format!("the class `{dotted}`") });
            self.has_wide_objects = true;
        }
        if !may_name_renderscript(&input.bytes) {
            return Ok(());
        }
        self.needs.add(&Needs::of(&class.texts().collect::<Vec<_>>().join(&b'\n')));
        for used in class.classes().flat_map(references).filter(|used| !runtime::has_class(used.class)) {
            let missing = || format!("{}.{}", used.api.name(), String::from_utf8_lossy(used.class));
            self.missing_class.get_or_insert_with(missing);
        }
        if dotted.rsplit('.').next().is_some_and(|last| last.starts_with("ScriptC_")) {
            self.script_classes.push(dotted);
        }
        Ok(())
    }

    /// The library that the app must use in its place. Its last bytes are room for the seal.
    pub fn rewritten(&self, naming: &Naming) -> Result<Vec<u8>> {
        self.rewrite(&self.input, Depth::Outer, naming)
    }

    fn rewrite(&self, input: &Input, depth: Depth, naming: &Naming) -> Result<Vec<u8>> {
        let mut zip = Zip::open(&input.path, &input.bytes)?;
        let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
        let failure = |error: zip::result::ZipError| damaged(&input.path, error);
        let room = &mut { MAX_UNPACKED_BYTES };
        for (index, name) in zip.names()?.into_iter().enumerate() {
            let replacement = match role(&name) {
                Role::SpareBitcode | Role::Replaced | Role::Signature => continue,
                Role::Class => self.rewrite_class(&zip.read(index, &name, room)?, naming)?.map(|bytes| (name, bytes)),
                Role::Jar if depth == Depth::Outer => {
                    let jar = zip.read(index, &name, room)?;
                    Some((name, self.rewrite(&jar, Depth::Inner, naming)?))
                }
                Role::RawBitcode => {
                    let bytes = zip.read(index, &name, room)?.bytes;
                    let renamed = format!("{}{BITCODE_SUFFIX}", name.trim_end_matches("bc"));
                    (Format::of(&bytes) == Format::Bitcode).then_some((renamed, bytes))
                }
                Role::Jar | Role::Other => {
                    // Only reading tests the checksum, and the copy must not pass a damaged file on.
                    zip.read(index, &name, room)?;
                    None
                }
            };
            let Some((name, bytes)) = replacement else {
                writer.raw_copy_file(zip.files.by_index_raw(index).map_err(failure)?).map_err(failure)?;
                continue;
            };
            // With the default time, the same input gives the same bytes.
            writer.start_file(name, SimpleFileOptions::DEFAULT).map_err(failure)?;
            writer.write_all(&bytes).expect("it is written to memory");
        }
        if depth == Depth::Outer {
            writer.set_comment(" ".repeat(seal::SEAL_BYTES)).map_err(failure)?;
        }
        Ok(writer.finish().map_err(failure)?.into_inner())
    }

    /// None if it stays as it is.
    fn rewrite_class(&self, input: &Input, naming: &Naming) -> Result<Option<Vec<u8>>> {
        if !may_name_renderscript(&input.bytes) {
            return Ok(None);
        }
        let in_file = |error: Diagnostic| error.in_file(&input.name());
        let mut class = ClassFile::read(&input.bytes).map_err(in_file)?;
        // A script that is a resource has 32 bits, whatever the library's others have.
        let loads_resource = class.texts().any(|text| text.ends_with(RESOURCE_CONSTRUCTOR));
        if self.has_wide_objects && !loads_resource {
            class.redirect_calls(wide_twin);
        }
        class.change_texts(|text| naming.rename(text));
        class.write().map(Some).map_err(in_file)
    }
}

/// The run time has a method for 64-bit bitcode beside each that depends on the size of an object.
fn wide_twin(class: &[u8], method: &[u8]) -> Option<Vec<u8>> {
    let class = references(class).pop()?.class;
    let (_, methods) = SIZED_METHODS.iter().find(|(name, _)| name.as_bytes() == class)?;
    methods.iter().any(|name| name.as_bytes() == method).then(|| [method, b"64"].concat())
}

/// Android keeps only one of two resources or classes of one name, so a library would get the other's script.
pub fn refuse_clashes<'a>(scripts: impl Iterator<Item = &'a Bitcode>) -> Result<()> {
    let mut by_holder: BTreeMap<&str, &Input> = BTreeMap::new();
    for Bitcode { input, holder } in scripts {
        let first = by_holder.entry(holder).or_insert(input);
        if first.bytes != input.bytes {
            let error = Diagnostic::invalid(format!("`{}` has another script as {holder}", first.name()));
            return Err(error
                .in_file(&input.name())
                .help("an app can hold only one: drop a library, or rename its script"));
        }
    }
    Ok(())
}

/// Each script once.
pub fn distinct(scripts: Vec<Bitcode>) -> Vec<Input> {
    let mut inputs: Vec<Input> = Vec::new();
    for Bitcode { input, .. } in scripts {
        if inputs.iter().all(|earlier| earlier.bytes != input.bytes) {
            inputs.push(input);
        }
    }
    inputs
}
