//! Elements, types and allocations that a script makes. What Android refuses gives the null object.

use lanewise_builtins::Scalar;
use lanewise_kir::{Op, Type};
use lanewise_library::Num;
use lanewise_renderscript::abi::{self, Call, DESCRIPTOR_BYTES, Field, Request};

use crate::levels::{FACES, cells_before, level_count};
use crate::{Machine, Results, Use};

const UNSIGNED_8: u32 = 8;
const UNSIGNED_16: u32 = 9;
const BOOLEAN: u32 = 12;
const UNSIGNED_565: u32 = 13;
const KIND_LA: u32 = 9;
const KIND_RGB: u32 = 10;
const KIND_RGBA: u32 = 11;
const KIND_DEPTH: u32 = 12;
const YV12: u32 = 0x3231_5659;
const NV21: u32 = 0x11;
const YUV_420_888: u32 = 0x23;
/// Scripts and textures.
const ALLOWED_USAGE: u32 = 3;
/// By data type, from 1 on.
const SIZES: [u32; 18] = [2, 4, 8, 1, 2, 4, 8, 1, 2, 4, 8, 1, 2, 2, 2, 64, 36, 16];

const OF_ELEMENT: [Field; 6] =
    [Field::ElementBytes, Field::DataType, Field::DataKind, Field::VectorSize, Field::MemberCount, Field::FirstMember];
const OF_TYPE: [Field; 9] = [
    Field::DimX,
    Field::DimY,
    Field::DimZ,
    Field::HasMipmaps,
    Field::HasFaces,
    Field::PlaneU,
    Field::PlaneV,
    Field::ChromaRowBytes,
    Field::ChromaStep,
];

/// A descriptor in the making.
struct Draft<'a> {
    m: Machine<'a>,
    words: [Num<'a>; DESCRIPTOR_BYTES / 4],
    is_valid: Num<'a>,
}

fn within<'a>(value: Num<'a>, first: u32, last: u32) -> Num<'a> {
    (value - first).ult(last - first + 1)
}

impl<'a> Draft<'a> {
    fn new(m: Machine<'a>, is_valid: Num<'a>) -> Draft<'a> {
        Draft { m, words: [m.int(0); DESCRIPTOR_BYTES / 4], is_valid }
    }

    fn copy_of(m: Machine<'a>, handle: Num<'a>, fields: &[Field]) -> Draft<'a> {
        let draft = Draft::new(m, m.field(handle, Field::ElementBytes).ne(0));
        fields.iter().fold(draft, |draft, &field| draft.with(field, m.field(handle, field)))
    }

    fn with(mut self, field: Field, value: Num<'a>) -> Draft<'a> {
        self.words[field as usize] = value;
        self
    }

    fn only_if(self, condition: Num<'a>) -> Draft<'a> {
        Draft { is_valid: self.is_valid & condition, ..self }
    }

    fn element(m: Machine<'a>, data_type: Num<'a>, components: Num<'a>, is_valid: Num<'a>) -> Draft<'a> {
        let one =
            SIZES.iter().zip(1..).fold(m.int(4), |size, (&bytes, number)| size.unless(data_type.eq(number), bytes));
        let bytes = one.unless(within(data_type, 1, BOOLEAN), one * components.unless(components.eq(3), 4));
        let draft = Draft::new(m, is_valid).with(Field::DataType, data_type);
        draft.with(Field::VectorSize, components).with(Field::ElementBytes, bytes)
    }

    fn sized(self, size: &[Num<'a>]) -> Draft<'a> {
        let [x, y, z] = [0, 1, 2].map(|axis| size.get(axis).copied().unwrap_or(self.m.int(0)));
        let has_no_gap = (x.ne(0) | y.eq(0)) & (y.ne(0) | z.eq(0));
        self.with(Field::DimX, x).with(Field::DimY, y).with(Field::DimZ, z).only_if(has_no_gap)
    }

    /// The planes follow each other without padding.
    fn in_format(self, format: Num<'a>) -> Draft<'a> {
        let [x, y] = [Field::DimX, Field::DimY].map(|axis| self.words[axis as usize]);
        let is_planar = format.eq(YV12);
        let width = (x + 1) >> 1;
        let step = is_planar.select(x.like(1), 2);
        let plane_u = x * y + is_planar.select(width * ((y + 1) >> 1), 1);
        let planes = [(Field::PlaneV, x * y), (Field::PlaneU, plane_u), (Field::ChromaRowBytes, width * step)];
        let fields = planes.into_iter().chain([(Field::ChromaStep, step)]);
        fields.fold(self, |draft, (field, value)| draft.with(field, value.unless(format.eq(0), 0)))
    }

    fn allocation(self) -> Draft<'a> {
        let long = |field: Field| self.words[field as usize].resize(Type::I64, false);
        let limit = u64::from(abi::MAX_ALLOCATION_BYTES);
        let y = long(Field::DimY);
        let row = long(Field::DimX).umax(1) * long(Field::ElementBytes);
        let rows = y.umax(1) * long(Field::DimZ).umax(1);
        let chroma = (long(Field::ChromaRowBytes) * ((y + 1) >> 1)) << long(Field::ChromaStep).eq(1).to(Type::I64);
        let first_level = row.umin(limit + 1) * rows.umin(limit + 1);
        let size = [Field::DimX, Field::DimY, Field::DimZ].map(|axis| self.words[axis as usize]);
        let levels = level_count(size, self.words[Field::HasMipmaps as usize]);
        let faces = long(Field::HasFaces) * u64::from(FACES - 1) + 1;
        // With a first level that fits, this cannot overflow.
        let all_levels = cells_before(size, levels) * faces * long(Field::ElementBytes);
        let bytes = first_level.ult(limit + 1).select(all_levels, first_level) + chroma.umin(limit);
        let sizes = [(Field::RowBytes, row), (Field::Rows, rows), (Field::Bytes, bytes)];
        let draft = self.only_if(bytes.ult(limit + 1));
        sizes.into_iter().fold(draft, |draft, (field, size)| draft.with(field, size.resize(Type::I32, false)))
    }

    fn create(self) -> Num<'a> {
        let m = self.m;
        let [handle] = self.is_valid.then([m.int(0)], || {
            self.words.iter().enumerate().for_each(|(index, &word)| m.call_word(Call::Descriptor, index).store(word));
            m.suspend(Request::Create);
            [m.read(Call::Answer, 0)]
        });
        handle
    }
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let draft = match (call.name.strip_prefix("rsCreate")?, call.shape, call.firsts) {
        ("Element", "i", &[ty]) => {
            let is_object = within(ty, 1000, 1002) | ty.eq(1004);
            Draft::element(m, ty, m.int(1), within(ty, 1, BOOLEAN) | within(ty, 16, 18) | is_object)
        }
        ("VectorElement", "ii", &[ty, count]) => {
            Draft::element(m, ty, count, within(ty, 1, BOOLEAN) & within(count, 2, 4))
        }
        ("PixelElement", "ii", &[ty, kind]) => {
            let is_valid = (ty.eq(UNSIGNED_8) & within(kind, 7, 13))
                | (ty.eq(UNSIGNED_16) & kind.eq(KIND_DEPTH))
                | (ty.eq(UNSIGNED_565) & kind.eq(KIND_RGB))
                | (within(ty, 14, 15) & kind.eq(KIND_RGBA));
            let components = within(kind, KIND_LA, KIND_RGBA).select(kind - (KIND_LA - 2), 1);
            Draft::element(m, ty, components, is_valid).with(Field::DataKind, kind)
        }
        ("Type", "oi" | "oii" | "oiii", &[element, ref size @ ..]) => {
            Draft::copy_of(m, element, &OF_ELEMENT).sized(size)
        }
        ("Type", "oiiizzi", &[element, x, y, z, mipmaps, faces, format]) => {
            let is_flat = y.ne(0) & z.eq(0);
            let is_yuv = format.eq(YV12) | format.eq(NV21) | format.eq(YUV_420_888);
            let is_plain = !(mipmaps | faces);
            let draft = Draft::copy_of(m, element, &OF_ELEMENT).sized(&[x, y, z]).in_format(format);
            let draft = draft.only_if((format.eq(0) & (is_plain | is_flat)) | (is_yuv & is_plain & is_flat));
            draft.with(Field::HasMipmaps, mipmaps.to(Type::I32)).with(Field::HasFaces, faces.to(Type::I32))
        }
        ("Allocation", "o" | "oi", &[ty, ref usage @ ..]) => {
            let is_allowed = usage.first().unwrap_or(&m.int(0)).binary(Op::And, !ALLOWED_USAGE).eq(0);
            Draft::copy_of(m, ty, &[&OF_ELEMENT[..], &OF_TYPE].concat()).only_if(is_allowed).allocation()
        }
        (name, "i" | "ii" | "iii", size) => {
            let (scalar, count) = Scalar::with_components(name.strip_prefix("Allocation_")?)?;
            Draft::element(m, m.int(abi::data_type(scalar)), m.int(count), m.site.constant(Type::I1, 1))
                .sized(size)
                .allocation()
        }
        _ => return None,
    };
    Some(vec![draft.create()])
}
