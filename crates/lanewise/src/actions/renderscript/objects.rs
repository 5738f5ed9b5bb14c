//! A script's objects, from the command line's words and back to arrays.

use std::path::Path;

use lanewise_base::{Diagnostic, Result};
use lanewise_builtins::Scalar;
use lanewise_renderscript::abi::{self, Field};
use lanewise_renderscript::{DataType, ObjectKind, TypeKind};
use lanewise_runtime::script::Descriptor;

use super::{Session, values};
use crate::actions::allocation::{Allocation, Element, Outline, Size};
use crate::actions::contents::Wanted;
use crate::actions::files::Source;
use crate::actions::given::{Description, Given};

const NUMBERS: [&str; 12] =
    ["char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double", "bool"];
const FILTERS: [(&str, u32); 2] = [("nearest", 0), ("linear", 1)];
const WRAPS: [(&str, u32); 3] = [("wrap", 3), ("clamp", 4), ("mirror", 6)];

/// The element of an allocation of scalars or vectors.
pub fn element_in(descriptor: &Descriptor) -> Option<Element> {
    let mut scalars = NUMBERS.into_iter().filter_map(Scalar::from_name);
    let scalar = scalars.find(|&scalar| abi::data_type(scalar) == descriptor[Field::DataType])?;
    values::element_of(&DataType::number(scalar, descriptor[Field::VectorSize].clamp(1, 4)))
        .filter(|element| element.bytes() == descriptor[Field::ElementBytes] as usize)
}

pub fn size_of(descriptor: &Descriptor) -> Size {
    let dims = descriptor.dims();
    Size { dimensions: dims.iter().filter(|&&size| size > 0).count().max(1), axes: dims.map(|size| size.max(1).into()) }
}

/// With 0 for the axes that are not used. One that is too long becomes the longest that there is.
pub fn dims_of(size: Size) -> [u32; 3] {
    [0, 1, 2].map(|axis| if axis < size.dimensions { size.axes[axis].try_into().unwrap_or(u32::MAX) } else { 0 })
}

fn sampler(text: &str) -> Result<Descriptor> {
    let number = |known: &[(&str, u32)], word| known.iter().find(|row| row.0 == word).map(|row| row.1);
    let (filter, wrap) =
        (text.split_once(':').and_then(|(filter, wrap)| number(&FILTERS, filter).zip(number(&WRAPS, wrap))))
            .ok_or_else(|| {
                Diagnostic::invalid(format!("`{text}` is no sampler"))
                    .help("write `nearest` or `linear`, a colon, and `clamp`, `wrap` or `mirror`")
            })?;
    Ok(Descriptor::of_sampler(filter, wrap))
}

/// A file that `--alloc` has named, and that nothing has used yet.
pub struct Waiting {
    text: String,
    pub given: Given,
    /// Other allocations take their size from it.
    is_first: bool,
}

impl Session<'_> {
    fn named_type(&self, name: &str) -> Option<DataType> {
        let number =
            Scalar::with_components(name).filter(|ty| ty.1 <= 4).map(|(scalar, count)| DataType::number(scalar, count));
        number.or_else(|| self.reflection.structs().into_iter().find(|ty| ty.to_string() == name).cloned())
    }

    pub fn descriptor(&self, handle: u32) -> Descriptor {
        self.instance.objects.get(handle).map(|object| object.descriptor).unwrap_or_default()
    }

    fn described(&mut self, ty: &DataType, size: Size) -> Result<Descriptor> {
        let too_large =
            || Diagnostic::limit(format!("{} elements of `{ty}` are over the limit of 1 GiB", size.count()));
        self.instance.objects.element(ty)?.sized(dims_of(size)).ok_or_else(too_large)
    }

    fn adopt(&mut self, name: &str, descriptor: Descriptor, data: Allocation) -> Result<u32> {
        self.first.get_or_insert(Outline { size: size_of(&descriptor), ..data.outline() });
        let handle = self.instance.objects.add(descriptor, Some(data.buffer))?;
        self.forms.insert(handle, data.form);
        self.made.push((name.to_owned(), handle));
        Ok(handle)
    }

    fn bytes_for(descriptor: &Descriptor, file: Option<&Path>) -> Result<Allocation> {
        let size = Size::new(&[descriptor[Field::Bytes].into()])?;
        let data = file.map_or_else(
            || Allocation::zeroed(Element::BYTE, size),
            |file| Source::open(file)?.fill(Element::BYTE, size),
        )?;
        Ok(Allocation::new(data.element, size, data.buffer))
    }

    pub fn first_size(&self) -> Option<Size> {
        self.first.as_ref().map(|first| first.size)
    }

    /// It is written as `model` would be, if the two have one size.
    pub fn zeroed(&mut self, name: &str, ty: &DataType, size: Size, model: Option<Outline>) -> Result<u32> {
        let descriptor = self.described(ty, size)?;
        let data = match (values::element_of(ty), model.filter(|model| model.size == size)) {
            (Some(element), Some(model)) => model.zeroed(element)?,
            _ => Session::bytes_for(&descriptor, None)?,
        };
        self.adopt(name, descriptor, data)
    }

    /// The allocation that `--alloc` has given this name, or that a variable of this name holds.
    pub fn named(&self, name: &str) -> Result<Option<u32>> {
        if let Some(&handle) = self.names.get(name) {
            return Ok(Some(handle));
        }
        let Ok((place, _)) = values::find(self.reflection, name) else { return Ok(None) };
        let shift = match place.ty.kind {
            TypeKind::Object(ObjectKind::Allocation) => 0,
            TypeKind::Pointer(_) => abi::offset_bits(place.ty.bytes),
            _ => return Ok(None),
        };
        let bits = self.value_at(&place).iter().take(8).rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
        let handle = Some((bits >> shift) as u32).filter(|&handle| self.descriptor(handle)[Field::Rows] > 0);
        handle.map(Some).ok_or_else(|| Diagnostic::invalid(format!("`{name}` holds no allocation")))
    }

    /// How cells of this type take a file.
    pub fn wanted_by(&self, cells: &DataType) -> Wanted {
        match values::element_of(cells) {
            Some(element) if self.reflection.has_exact_types => Wanted::Cells(element),
            Some(_) if cells.bytes == 1 => Wanted::Cells(Element::BYTE),
            _ => Wanted::Anything,
        }
    }

    /// A struct or `bool`, which no file of numbers describes.
    fn own_type(&self, description: &Description) -> Option<DataType> {
        let ty = self.named_type(description.type_name)?;
        (values::element_of(&ty).is_none() || ty.to_string().starts_with("bool")).then_some(ty)
    }

    /// `None` for cells that only scripts have.
    fn given(&self, description: &Description) -> Result<Option<Given>> {
        let is_plain = self.own_type(description).is_none() && description.type_name != "nv21";
        is_plain.then(|| description.given(|| Ok(self.first.clone()))).transpose()
    }

    fn settle(&mut self, text: &str, given: &Given, wanted: Wanted) -> Result<u32> {
        // A script's pointer to scalars finds colour as RGBA, as it would in a bitmap.
        let wanted = match wanted {
            Wanted::Scalars { scalar, .. } => {
                Wanted::Scalars { scalar, step: given.channels().filter(|&x| x >= 3).map(|_| 4) }
            }
            _ => wanted,
        };
        let data = given.settle(wanted)?;
        if data.element.components > 4 {
            return Err(Diagnostic::invalid(format!("`{text}`: a script's vectors have at most 4 components")));
        }
        let descriptor = self.described(&DataType::number(data.element.scalar, data.element.components), data.size)?;
        self.adopt(text, descriptor, data)
    }

    /// `--alloc`. A file waits for its first use to give it a type.
    pub fn name(&mut self, name: String, text: &str) -> Result<()> {
        let is_new_file = !self.waiting.contains_key(text)
            && self.named(text)?.is_none()
            && !text.contains(':')
            && self.named_type(text).is_none();
        let given = if is_new_file { self.given(&Description::new(text))? } else { None };
        if let Some(given) = given {
            let is_first = self.first.is_none();
            self.first.get_or_insert(given.as_it_is()?.outline());
            self.names.remove(&name);
            self.waiting.insert(name, Waiting { text: text.into(), given, is_first });
        } else {
            let handle = self.allocation(text, Wanted::Anything)?;
            self.waiting.remove(&name);
            self.names.insert(name, handle);
        }
        Ok(())
    }

    /// As [`Session::named`], and a file that waits under this name gets its type.
    pub fn used(&mut self, name: &str, wanted: Wanted) -> Result<Option<u32>> {
        if let Some(Waiting { text, given, is_first }) = self.waiting.remove(name) {
            self.first.take_if(|_| is_first);
            let handle = self.settle(&text, &given, wanted)?;
            self.names.insert(name.into(), handle);
        }
        self.named(name)
    }

    pub fn allocation(&mut self, text: &str, wanted: Wanted) -> Result<u32> {
        if let Some(handle) = self.used(text, wanted)? {
            return Ok(handle);
        }
        let description = Description::new(text);
        if let Some(given) = self.given(&description)? {
            return self.settle(text, &given, wanted);
        }
        let size = description.size(self.first_size())?;
        let descriptor = match self.own_type(&description) {
            Some(ty) => self.described(&ty, size)?,
            None if size.dimensions == 2 => self.described(&DataType::number(Scalar::UChar, 1), size)?.in_nv21(),
            None => return Err(Diagnostic::invalid(format!("`{text}`: a frame has a width and a height"))),
        };
        self.adopt(text, descriptor, Session::bytes_for(&descriptor, description.file)?)
    }

    pub fn object(&mut self, kind: ObjectKind, text: &str, wanted: Wanted) -> Result<u32> {
        let description = Description::new(text);
        let ty = self
            .named_type(description.type_name)
            .ok_or_else(|| Diagnostic::invalid(format!("`{text}` is no `{}`", kind.name())));
        let descriptor = match kind {
            ObjectKind::Allocation => return self.allocation(text, wanted),
            ObjectKind::Script => return Ok(self.instance.own_handle),
            ObjectKind::Sampler => sampler(text)?,
            ObjectKind::Element => self.instance.objects.element(&ty?)?,
            ObjectKind::Type => {
                let sized = self.described(&ty?, description.size(self.first_size())?)?;
                sized.with(Field::Bytes, 0).with(Field::RowBytes, 0).with(Field::Rows, 0)
            }
        };
        self.instance.objects.add(descriptor, None)
    }

    /// Shares its data. Structs are rows of bytes, and a frame is one row.
    pub fn array(&self, handle: u32) -> Result<Allocation> {
        let descriptor = self.descriptor(handle);
        let buffer = self.instance.objects.get(handle).and_then(|object| object.data.clone());
        let buffer = buffer.ok_or_else(|| Diagnostic::invalid("the allocation is gone"))?;
        let mut size = size_of(&descriptor);
        let element = element_in(&descriptor).filter(|_| descriptor[Field::ChromaStep] == 0);
        if descriptor[Field::ChromaStep] != 0 {
            size = Size::new(&[buffer.len() as u64])?;
        } else if element.is_none() {
            size.axes[0] = descriptor[Field::RowBytes].into();
        }
        let form = self.forms.get(&handle).cloned().unwrap_or_default();
        Ok(Allocation { element: element.unwrap_or(Element::BYTE), size, buffer, form })
    }

    /// `what` is the allocation as the user wrote it, and `user` what takes it.
    pub fn check_element(&self, handle: u32, wanted: &DataType, what: &str, user: &str) -> Result<()> {
        let descriptor = self.descriptor(handle);
        let given = element_in(&descriptor);
        let bytes = descriptor[Field::ElementBytes];
        let fits = match values::element_of(wanted) {
            Some(element) if self.reflection.has_exact_types => given == Some(element),
            _ => wanted.bytes == 0 || wanted.bytes == bytes,
        };
        let given = given.map_or(format!("elements of {bytes} bytes"), |element| format!("`{element}`"));
        if fits {
            Ok(())
        } else {
            Err(Diagnostic::invalid(format!("`{user}` takes `{wanted}`, but `{what}` holds {given}")))
        }
    }
}
