//! Questions about objects and about the launch. The host frees objects, so nothing counts references.

use lanewise_kir::{Flags, Type};
use lanewise_library::Num;
use lanewise_renderscript::abi::{Call, FIRST_FREE_HANDLE, Field};

use crate::{Machine, Results, Use};

const KIND_INVALID: u32 = 100;
const TYPE_INVALID: u32 = 10_000;
const SAMPLER_INVALID: u32 = 100;

/// The handle of a struct's member, or 0.
fn member<'a>(m: Machine<'a>, element: Num<'a>, index: Num<'a>) -> Num<'a> {
    let [found, _] = m.site.repeat([m.field(element, Field::FirstMember), m.int(0)], |[member, position]| {
        let goes_on = position.ult(index) & member.ne(0);
        (goes_on, [member.unless(goes_on, m.field(member, Field::NextMember)), position + 1])
    });
    found
}

fn of_member<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Option<Num<'a>> {
    let question = call.name.strip_prefix("rsElementGetSubElement").filter(|_| matches!(call.shape, "oi" | "oipi"))?;
    let member = member(m, call.firsts[0], call.firsts[1]);
    let name = m.field(member, Field::MemberName);
    Some(match (question, &call.firsts[2..]) {
        ("", []) => member,
        ("ArraySize", []) => m.field(member, Field::MemberArraySize),
        ("OffsetBytes", []) => m.field(member, Field::MemberOffset),
        ("NameLength", []) => m.field(name, Field::Bytes),
        ("Name", &[text, room]) => {
            let room = room.unless(m.halves(text)[1].eq(0), 0);
            let length = (m.field(name, Field::Bytes).umin(room) - 1).max(0);
            m.copy_bytes(text, m.pointer(name, m.int(0)), length);
            (room.ne(0) & member.ne(0)).guard(|| text.offset(length).store(m.site.constant(Type::I8, 0)));
            length
        }
        _ => return None,
    })
}

pub(super) fn lower<'a>(m: Machine<'a>, call: &Use<'_, 'a>) -> Results<'a> {
    let first = *call.firsts.first()?;
    let field = |field| m.field(first, field);
    let or_else = |value: Num<'a>, invalid: u32| value.unless(first.eq(0), invalid);
    Some(vec![match (call.name.strip_prefix("rs")?, call.shape) {
        ("AllocationGetDimX", "o") => field(Field::DimX),
        ("AllocationGetDimY", "o") => field(Field::DimY),
        ("AllocationGetDimZ", "o") => field(Field::DimZ),
        ("AllocationGetDimLOD", "o") => field(Field::HasMipmaps),
        ("AllocationGetDimFaces", "o") => field(Field::HasFaces),
        ("AllocationGetElement", "o") => first,
        ("ElementGetBytesSize", "o") => field(Field::ElementBytes),
        ("ElementGetVectorSize", "o") => field(Field::VectorSize),
        ("ElementGetSubElementCount", "o") => field(Field::MemberCount),
        ("ElementGetDataKind", "o") => or_else(field(Field::DataKind), KIND_INVALID),
        ("ElementGetDataType", "o") => or_else(field(Field::DataType), TYPE_INVALID),
        ("SamplerGetMinification", "o") => or_else(field(Field::Minification), SAMPLER_INVALID),
        ("SamplerGetMagnification", "o") => or_else(field(Field::Magnification), SAMPLER_INVALID),
        ("SamplerGetWrapS", "o") => or_else(field(Field::WrapS), SAMPLER_INVALID),
        ("SamplerGetWrapT", "o") => or_else(field(Field::WrapT), SAMPLER_INVALID),
        ("SamplerGetAnisotropy", "o") => field(Field::Anisotropy).bitcast(Type::F32),
        ("IsObject", "o") => first.ne(0),
        ("GetAllocation", "p") => {
            Some(m.halves(first)[1]).map(|handle| handle.unless(handle.lt(FIRST_FREE_HANDLE), 0))?
        }
        ("SetObject", "po") | ("ClearObject", "p") => {
            super::store(first, &[call.firsts.get(1).copied().unwrap_or(m.int(0))]);
            return Some(Vec::new());
        }
        ("GetDimX", "p") => m.read(Call::Dims, 0),
        ("GetDimY", "p") => m.read(Call::Dims, 1),
        ("GetDimZ", "p") => m.read(Call::Dims, 2),
        // A launch covers one face and one level of detail, and no allocation is an array.
        ("GetDimLod" | "GetLod" | "GetFace", "p") => m.int(0),
        ("GetDimHasFaces", "p") => m.site.constant(Type::I1, 0),
        (name, "p") if matches!(name.strip_suffix(['0', '1', '2', '3']), Some("GetArray" | "GetDimArray")) => m.int(0),
        _ => of_member(m, call)?,
    }])
}

/// The `i32` at `index` words from a pointer.
pub fn word<'a>(pointer: Num<'a>, index: usize) -> Num<'a> {
    pointer.offset_by(4 * index as i64).load(Type::I32, Flags::NONE)
}
