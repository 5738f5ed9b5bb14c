//! Loads a code object: its segments, its kernels' descriptors and their metadata.

use lanewise_base::{Diagnostic, Result};
use lanewise_gcn_isa::{Isa, Processor};
use object::read::elf::{ElfFile64, ProgramHeader};
use object::{LittleEndian, Object, ObjectKind, ObjectSegment, ObjectSymbol};
use rmp::Marker;
use rmp::decode as msgpack;

use crate::memory::image_base;

const LARGEST_IMAGE: u64 = 1 << 30;
/// Between all segments.
const LARGEST_PADDING: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct CodeObject {
    pub processor: &'static Processor,
    pub kernels: Vec<Kernel>,
    /// The loaded segments. Kernels may change their variables in it.
    pub(crate) image: Vec<u8>,
    pub(crate) writable_from: usize,
}

#[derive(Clone, Debug)]
pub struct Kernel {
    pub name: String,
    /// The hidden ones too.
    pub parameters: Vec<Parameter>,
    pub(crate) largest_group: u64,
    pub(crate) descriptor: Descriptor,
}

#[derive(Clone, Debug)]
pub struct Parameter {
    /// The metadata's `.value_kind`.
    pub kind: String,
    pub offset: usize,
    pub size: usize,
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Descriptor {
    pub lds_bytes: u32,
    pub scratch_bytes: u32,
    pub kernarg_bytes: u32,
    /// From the start of the image.
    pub entry: u64,
    pub rsrc1: u32,
    pub rsrc2: u32,
    pub properties: u16,
}

enum Metadata<'a> {
    Number(u64),
    Text(&'a str),
    List(Vec<Metadata<'a>>),
    /// Keys and values in turn.
    Map(Vec<Metadata<'a>>),
}

impl<'a> Metadata<'a> {
    fn read(bytes: &mut &'a [u8], depth: u32) -> Option<Metadata<'a>> {
        let depth = depth.checked_sub(1)?;
        let items =
            |count: u64, bytes: &mut &'a [u8]| (0..count).map(|_| Metadata::read(bytes, depth)).collect::<Option<_>>();
        Some(match Marker::from_u8(*bytes.first()?) {
            Marker::FixMap(_) | Marker::Map16 | Marker::Map32 => {
                Metadata::Map(items(2 * u64::from(msgpack::read_map_len(bytes).ok()?), bytes)?)
            }
            Marker::FixArray(_) | Marker::Array16 | Marker::Array32 => {
                Metadata::List(items(msgpack::read_array_len(bytes).ok()?.into(), bytes)?)
            }
            Marker::FixStr(_) | Marker::Str8 | Marker::Str16 | Marker::Str32 => {
                let length = msgpack::read_str_len(bytes).ok()?;
                Metadata::Text(str::from_utf8(bytes.split_off(..length as usize)?).ok()?)
            }
            Marker::True | Marker::False => Metadata::Number(msgpack::read_bool(bytes).ok()?.into()),
            _ => Metadata::Number(msgpack::read_int::<i64, _>(bytes).ok()? as u64),
        })
    }

    fn get(&self, key: &str) -> Option<&Metadata<'a>> {
        let Metadata::Map(items) = self else { return None };
        items.chunks(2).find(|pair| matches!(pair[0], Metadata::Text(text) if text == key)).map(|pair| &pair[1])
    }

    fn list(&self, key: &str) -> &[Metadata<'a>] {
        if let Some(Metadata::List(items)) = self.get(key) { items } else { &[] }
    }

    fn text(&self, key: &str) -> Option<&'a str> {
        if let Metadata::Text(text) = self.get(key)? { Some(text) } else { None }
    }

    fn number(&self, key: &str) -> Option<u64> {
        if let Metadata::Number(number) = self.get(key)? { Some(*number) } else { None }
    }
}

type File<'a> = ElfFile64<'a, LittleEndian>;

fn metadata<'a>(file: &File<'a>) -> Option<Metadata<'a>> {
    let notes = file.elf_program_headers().iter().filter_map(|x| x.notes(LittleEndian, file.data()).ok()?);
    let note = notes.flatten().map_while(|note| note.ok()).find(|note| note.name() == b"AMDGPU")?;
    Metadata::read(&mut note.desc(), 16)
}

fn kernel(file: &File, image: &[u8], metadata: &Metadata) -> Option<Kernel> {
    let symbol = metadata.text(".symbol")?;
    let address = file.dynamic_symbols().find(|x| x.name() == Ok(symbol))?.address();
    let (words, _) = image.get(address as usize..)?.get(..64)?.as_chunks();
    let word = |index: usize| u32::from_le_bytes(words[index]);
    let descriptor = Descriptor {
        lds_bytes: word(0),
        scratch_bytes: word(1),
        kernarg_bytes: word(2).max(metadata.number(".kernarg_segment_size")? as u32),
        entry: address.wrapping_add(u64::from(word(4)) | u64::from(word(5)) << 32),
        rsrc1: word(12),
        rsrc2: word(13),
        properties: word(14) as u16,
    };
    let parameter = |argument: &Metadata| {
        let offset = argument.number(".offset")?;
        let size = argument.number(".size")?;
        let kind = argument.text(".value_kind")?.to_owned();
        let fits = offset.checked_add(size)? <= descriptor.kernarg_bytes.into();
        fits.then_some(Parameter { kind, offset: offset as usize, size: size as usize })
    };
    Some(Kernel {
        name: metadata.text(".name")?.to_owned(),
        parameters: metadata.list(".args").iter().map(parameter).collect::<Option<_>>()?,
        largest_group: metadata.number(".max_flat_workgroup_size")?,
        descriptor,
    })
}

impl CodeObject {
    /// Takes a shared object of code object version 3 or later.
    pub fn load(bytes: &[u8]) -> Result<CodeObject> {
        let damaged = |what: &str| Diagnostic::invalid(format!("not a loadable AMD code object: {what}"));
        let file = File::parse(bytes).map_err(|error| damaged(&error.to_string()))?;
        if file.kind() != ObjectKind::Dynamic || bytes[18..20] != [224, 0] {
            return Err(damaged("it is not a shared object for AMDGPU"));
        }
        let unknown = || Diagnostic::unsupported(format!("the processor with ELF flags {:#x}", bytes[48]));
        let processor = Processor::of_machine(bytes[48]).ok_or_else(unknown)?;

        let mut image = Vec::new();
        let mut writable_from = usize::MAX;
        for segment in file.segments() {
            let data = segment.data().map_err(|_| damaged("a segment lies outside the file"))?;
            let end = segment.address().saturating_add(segment.size().max(data.len() as u64));
            if end > LARGEST_IMAGE {
                return Err(Diagnostic::limit("the code object's segments take more than 1 GiB"));
            }
            // Only variables may be larger than the file says, so a few bytes cannot ask for a vast program.
            let fixed_end = if segment.permissions().writable() { segment.address() } else { end };
            if fixed_end > bytes.len() as u64 + LARGEST_PADDING {
                return Err(damaged("its code and constants are larger than the file"));
            }
            image.resize(image.len().max(end as usize), 0);
            image[segment.address() as usize..][..data.len()].copy_from_slice(data);
            if segment.permissions().writable() {
                writable_from = writable_from.min(segment.address() as usize);
            }
        }
        let base = image_base(Isa { generation: processor.generation, wave32: false });
        for (place, relocation) in file.dynamic_relocations().into_iter().flatten() {
            let symbol = match relocation.target() {
                object::RelocationTarget::Symbol(index) => {
                    let symbol = file.dynamic_symbols().find(|x| x.index() == index && !x.is_undefined());
                    symbol.ok_or_else(|| damaged("it uses a symbol that it does not define"))?.address()
                }
                _ => 0,
            };
            let field = image.get_mut(place as usize..).and_then(|rest| rest.first_chunk_mut());
            let address = base.wrapping_add(symbol).wrapping_add_signed(relocation.addend());
            *field.ok_or_else(|| damaged("a relocation lies outside the segments"))? = address.to_le_bytes();
        }
        let metadata = metadata(&file).ok_or_else(|| damaged("it has no readable metadata"))?;
        let kernels = metadata.list("amdhsa.kernels").iter().map(|entry| kernel(&file, &image, entry));
        let kernels = kernels.collect::<Option<_>>().ok_or_else(|| damaged("a kernel's metadata is incomplete"))?;
        Ok(CodeObject { processor, kernels, image, writable_from })
    }
}
