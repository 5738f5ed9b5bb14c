//! The allocations and other objects that scripts name by handles.

use lanewise_base::{Diagnostic, Result};
use lanewise_renderscript::abi::{self, DESCRIPTOR_BYTES, FIRST_FREE_HANDLE, Field};
use lanewise_renderscript::{DataType, ObjectKind, TypeKind};

use crate::Buffer;

const FIRST_OBJECT_TYPE: u32 = 1000;
const MATRIX_4X4: u32 = 16;
const KIND_YUV: u32 = 13;
/// Objects that a script made are looked over after it has made this many more bytes, or objects.
const BYTES_BETWEEN_SWEEPS: usize = 64 << 20;
const OBJECTS_BETWEEN_SWEEPS: usize = 64;

#[derive(Clone, Copy, Debug, Default)]
pub struct Descriptor(pub [u32; DESCRIPTOR_BYTES / 4]);

impl std::ops::Index<Field> for Descriptor {
    type Output = u32;

    fn index(&self, field: Field) -> &u32 {
        &self.0[field as usize]
    }
}

impl Descriptor {
    pub fn with(mut self, field: Field, value: u32) -> Descriptor {
        self.0[field as usize] = value;
        self
    }

    pub fn of_kind(kind: ObjectKind) -> Descriptor {
        Descriptor::default().with(Field::DataType, FIRST_OBJECT_TYPE + kind as u32)
    }

    /// From two numbers of `rs_sampler_value`.
    pub fn of_sampler(filter: u32, wrap: u32) -> Descriptor {
        let sampler = Descriptor::of_kind(ObjectKind::Sampler).with(Field::Anisotropy, 1f32.to_bits());
        let filtered = sampler.with(Field::Minification, filter).with(Field::Magnification, filter);
        filtered.with(Field::WrapS, wrap).with(Field::WrapT, wrap)
    }

    /// An axis that is not used has size 0. `None` if the cells take more than an allocation may.
    pub fn sized(self, [x, y, z]: [u32; 3]) -> Option<Descriptor> {
        let row = x.max(1).checked_mul(self[Field::ElementBytes])?;
        let rows = y.max(1).checked_mul(z.max(1))?;
        let bytes = row.checked_mul(rows).filter(|&bytes| bytes <= abi::MAX_ALLOCATION_BYTES)?;
        let sized = self.with(Field::DimX, x).with(Field::DimY, y).with(Field::DimZ, z);
        Some(sized.with(Field::RowBytes, row).with(Field::Rows, rows).with(Field::Bytes, bytes))
    }

    /// A picture of bytes becomes the Y plane, which pairs of V and U follow at half the size.
    pub fn in_nv21(self) -> Descriptor {
        let luma = self[Field::Bytes];
        let row = self[Field::DimX].next_multiple_of(2);
        let planes = self.with(Field::PlaneV, luma).with(Field::PlaneU, luma + 1).with(Field::DataKind, KIND_YUV);
        planes
            .with(Field::ChromaRowBytes, row)
            .with(Field::ChromaStep, 2)
            .with(Field::Bytes, luma + row * self[Field::Rows].div_ceil(2))
    }

    pub fn dims(&self) -> [u32; 3] {
        [Field::DimX, Field::DimY, Field::DimZ].map(|axis| self[axis])
    }

    /// Whether all that compiled code takes on trust is true.
    fn is_sound(&self) -> bool {
        let long = |field| u64::from(self[field]);
        let last_sample = long(Field::PlaneU).max(long(Field::PlaneV))
            + long(Field::Rows).saturating_sub(1) / 2 * long(Field::ChromaRowBytes)
            + long(Field::DimX).saturating_sub(1) / 2 * long(Field::ChromaStep).max(1);
        let is_as_sized = |sized: Descriptor| {
            [Field::RowBytes, Field::Rows].iter().all(|&field| sized[field] == self[field])
                && sized[Field::Bytes] <= self[Field::Bytes]
        };
        [Field::Bytes, Field::RowBytes, Field::Rows].iter().all(|&field| self[field] == 0)
            || self[Field::Bytes] <= abi::MAX_ALLOCATION_BYTES
                && self.sized(self.dims()).is_some_and(is_as_sized)
                && last_sample < long(Field::Bytes)
    }
}

#[derive(Clone, Default)]
pub struct Object {
    pub descriptor: Descriptor,
    pub data: Option<Buffer>,
    /// It lives only while a script can reach it.
    is_scripts: bool,
}

pub struct Objects {
    all: Vec<Option<Object>>,
    made_since_sweep: (usize, usize),
}

impl Objects {
    pub(super) fn new() -> Objects {
        Objects { all: vec![Some(Object::default()); FIRST_FREE_HANDLE as usize], made_since_sweep: (0, 0) }
    }

    /// `None` for the null handle, and for any that names nothing.
    pub fn get(&self, handle: u32) -> Option<&Object> {
        self.all.get(handle as usize).filter(|_| handle != 0)?.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = (u32, &Object)> {
        (0..).zip(&self.all).filter_map(|(handle, object)| Some((handle, object.as_ref()?)))
    }

    pub(super) fn count(&self) -> usize {
        self.all.len()
    }

    fn insert(&mut self, object: Object) -> u32 {
        let free = self.all.iter().position(Option::is_none).unwrap_or(self.all.len());
        self.all.resize(self.all.len().max(free + 1), None);
        self.all[free] = Some(object);
        free as u32
    }

    /// Adds an object that lives until it is removed. `data` must have as many bytes as the descriptor says.
    pub fn add(&mut self, descriptor: Descriptor, data: Option<Buffer>) -> Result<u32> {
        if !descriptor.is_sound() || data.as_ref().map_or(0, Buffer::len) != descriptor[Field::Bytes] as usize {
            return Err(Diagnostic::limit("an allocation is over 1 GiB, or its data is not of its size"));
        }
        Ok(self.insert(Object { descriptor, data, is_scripts: false }))
    }

    /// Bytes with no cells.
    pub(super) fn block(data: &Buffer) -> Object {
        let descriptor = Descriptor::default().with(Field::Bytes, data.len() as u32);
        Object { descriptor, data: Some(data.clone()), is_scripts: false }
    }

    pub fn add_block(&mut self, data: &Buffer) -> u32 {
        self.insert(Objects::block(data))
    }

    pub(super) fn set(&mut self, handle: u32, object: Option<Object>) {
        self.all[handle as usize] = object;
    }

    /// The fields that describe an element of this type. A struct's members become objects.
    pub fn element(&mut self, ty: &DataType) -> Result<Descriptor> {
        let plain = Descriptor::default().with(Field::ElementBytes, ty.bytes).with(Field::VectorSize, 1);
        Ok(match &ty.kind {
            &TypeKind::Number(scalar, count) => {
                plain.with(Field::DataType, abi::data_type(scalar)).with(Field::VectorSize, count)
            }
            TypeKind::Matrix(size) => plain.with(Field::DataType, MATRIX_4X4 + 4 - size),
            &TypeKind::Object(kind) => plain.with(Field::DataType, FIRST_OBJECT_TYPE + kind as u32),
            TypeKind::Struct(body) => {
                let mut next = 0;
                for member in body.members.iter().rev() {
                    let (ty, count) = if let TypeKind::Array(inner, count) = &member.ty.kind {
                        (&**inner, *count)
                    } else {
                        (&member.ty, 1)
                    };
                    let name = self.add_block(&Buffer::from_bytes(format!("{}\0", member.name).as_bytes())?);
                    let element = self.element(ty)?.with(Field::MemberName, name).with(Field::NextMember, next);
                    next = self.add(
                        element.with(Field::MemberOffset, member.offset).with(Field::MemberArraySize, count),
                        None,
                    )?;
                }
                plain.with(Field::FirstMember, next).with(Field::MemberCount, body.members.len() as u32)
            }
            _ => plain,
        })
    }

    /// Makes what a script asks for. Gives 0 if that cannot be done.
    pub(super) fn create(&mut self, descriptor: Descriptor) -> u32 {
        let bytes = descriptor[Field::Bytes] as usize;
        self.made_since_sweep = (self.made_since_sweep.0 + bytes, self.made_since_sweep.1 + 1);
        if self.made_since_sweep.0 > BYTES_BETWEEN_SWEEPS || self.made_since_sweep.1 > OBJECTS_BETWEEN_SWEEPS {
            self.sweep();
        }
        let data = descriptor.is_sound().then(|| (bytes > 0).then(|| Buffer::zeroed(bytes)).transpose().ok()).flatten();
        data.map_or(0, |data| self.insert(Object { descriptor, data, is_scripts: true }))
    }

    /// From now on these live only while the script can reach them.
    pub fn disown(&mut self, handles: &[u32]) {
        for &handle in handles {
            self.all[handle as usize].iter_mut().for_each(|object| object.is_scripts = true);
        }
        self.sweep();
    }

    /// Frees the script's objects whose handles are nowhere. Any word that could be a handle counts as one.
    fn sweep(&mut self) {
        let mut is_reached: Vec<bool> =
            self.all.iter().map(|object| object.as_ref().is_some_and(|x| !x.is_scripts)).collect();
        let mut pending: Vec<u32> =
            self.iter().filter(|(_, object)| !object.is_scripts).map(|(handle, _)| handle).collect();
        while let Some(handle) = pending.pop() {
            let may_hold_handles =
                |object: &&Object| !(1..FIRST_OBJECT_TYPE).contains(&object.descriptor[Field::DataType]);
            let bytes =
                self.get(handle).filter(may_hold_handles).and_then(|object| object.data.as_ref()).map(Buffer::to_vec);
            let words = bytes.iter().flat_map(|bytes| bytes.as_chunks().0).map(|&word| u32::from_le_bytes(word));
            for found in words.flat_map(|word| [word, word >> abi::offset_bits(4)]) {
                if is_reached.get_mut(found as usize).is_some_and(|known| !std::mem::replace(known, true)) {
                    pending.push(found);
                }
            }
        }
        self.all.iter_mut().zip(is_reached).filter(|pair| !pair.1).for_each(|(object, _)| *object = None);
        self.made_since_sweep = (0, 0);
    }
}
