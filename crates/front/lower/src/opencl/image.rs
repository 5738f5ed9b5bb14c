//! The image functions. A sampler is the bits of its literal, in whatever type the front end gave it.

use lanewise_builtins as builtins;
use lanewise_kir::{Flags, ImageHeader, Op, Space, Type};
use lanewise_library::Num;
use lanewise_library::image::{Image, Texel};
use lanewise_library::image_unit::{Action, ImageAccess, ImageCall, Shape};

use super::Args;
use super::subgroup::Subgroup;
use crate::Call;

fn image_of<'a>(call: &Call, pointer: Num<'a>, access: ImageAccess) -> Option<Image<'a>> {
    let builtins::Type::Named(name) = call.signature.as_ref()?.params.first()? else { return None };
    let name = name.strip_prefix("ocl_image").filter(|name| !name.contains("msaa") && !name.contains("depth"))?;
    (access == ImageAccess::Arithmetic || !name.contains("buffer")).then_some(())?;
    let dimensions = ["1d", "2d", "3d"].iter().position(|prefix| name.starts_with(prefix))? + 1;
    let global = if pointer.ty().bits() == 32 { Type::ptr32(Space::Global) } else { Type::ptr64(Space::Global) };
    let pointer = pointer.ty().is_ptr().then(|| pointer.cast(Op::SpaceCast, global))?;
    Some(Image { pointer, dimensions, is_array: dimensions < 3 && name.contains("array") })
}

fn texel_of(suffix: &str) -> Option<Texel> {
    match suffix {
        "f" | "h" => Some(Texel::Float),
        "i" => Some(Texel::Signed),
        "ui" => Some(Texel::Unsigned),
        _ => None,
    }
}

/// `operands` follow the image.
fn in_hardware<'a>(image: Image<'a>, action: Action, operands: &[&[Num<'a>]]) -> Vec<Num<'a>> {
    let shape = Shape { dimensions: image.dimensions, is_array: image.is_array };
    ImageCall { action, shape }.emit(&[&[image.pointer], &operands.concat()[..]].concat())
}

/// The lanes take the bytes of a row side by side, without conversion, and each further value is in the next row.
fn block_access<'a>(image: Image<'a>, name: &str, call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let &[x, y] = &args.first().filter(|corner| corner[0].ty() == Type::I32)?[..] else { return None };
    let lane = Subgroup(x.site).lane();
    let place = |row: usize, ty: Type| image.locate_bytes(x + lane * ty.bytes(), y + row as i32, ty);
    match &args[1..] {
        [] if name.starts_with("read") && !call.results.contains(&Type::I1) => {
            Some(call.results.iter().enumerate().map(|(row, &ty)| place(row, ty).0.load(ty, Flags::NONE)).collect())
        }
        [values] if name.starts_with("write") && !values[0].ty().is_bool() => {
            for (row, &value) in values.iter().enumerate() {
                let (address, is_inside) = place(row, value.ty());
                is_inside.guard(|| address.store(value));
            }
            Some(Vec::new())
        }
        _ => None,
    }
}

pub fn lower<'a>(call: &Call, args: &Args<'a>, access: ImageAccess) -> Option<Vec<Num<'a>>> {
    let (first, rest) = args.split_first()?;
    let result = call.results.first().copied();
    if call.name == "__translate_sampler_initializer" {
        return Some(vec![first[0].bits().resize(result?.as_int(), false).bitcast(result?)]);
    }
    let image = image_of(call, first[0], access)?;
    if let Some(name) = call.name.strip_prefix("intel_sub_group_block_") {
        return block_access(image, name, call, rest).filter(|_| access == ImageAccess::Arithmetic);
    }
    if let Some(suffix) = call.name.strip_prefix("read_image") {
        let (sampler, coordinates) = match rest {
            [coordinates] => (None, coordinates),
            [sampler, coordinates] => (Some(sampler[0].bits().resize(Type::I32, false)), coordinates),
            _ => return None,
        };
        let coordinates = coordinates.get(..image.axes()).filter(|x| [Type::I32, Type::F32].contains(&x[0].ty()))?;
        let texel = texel_of(suffix)?;
        let color = match (access, sampler) {
            (ImageAccess::Arithmetic, _) => {
                image.read(sampler.unwrap_or(first[0].site.i32(0)), coordinates, texel).to_vec()
            }
            (_, Some(sampler)) => in_hardware(image, Action::Sample(texel), &[&[sampler], coordinates]),
            _ if coordinates[0].ty() == Type::I32 => in_hardware(image, Action::Fetch(texel), &[coordinates]),
            _ => return None,
        };
        return Some(color.into_iter().map(|x| if suffix == "h" { x.to(Type::F16) } else { x }).collect());
    }
    if let (Some(suffix), [position, color]) = (call.name.strip_prefix("write_image"), rest) {
        let texel = texel_of(suffix)?;
        let color = <[Num; 4]>::try_from(&color[..]).ok()?;
        let fits = if texel == Texel::Float { color[0].ty().is_float() } else { color[0].ty() == Type::I32 };
        (fits && position.len() >= image.axes() && position[0].ty() == Type::I32).then_some(())?;
        let color = color.map(|x| if texel == Texel::Float { x.to(Type::F32) } else { x });
        match access {
            ImageAccess::Arithmetic => image.write(position, color, texel),
            ImageAccess::Hardware => _ = in_hardware(image, Action::Write(texel), &[&position[..image.axes()], &color]),
        }
        return Some(Vec::new());
    }
    let size = |axis: usize| match access {
        ImageAccess::Arithmetic => image.field(ImageHeader::Size, axis),
        ImageAccess::Hardware => {
            in_hardware(image, Action::Size, &[]).get(axis).copied().unwrap_or(first[0].site.i32(1))
        }
    };
    let has_header = access == ImageAccess::Arithmetic;
    Some(match call.name.strip_prefix("get_image_")? {
        "width" => vec![size(0)],
        "height" => vec![size(1)],
        "depth" => vec![size(2)],
        "dim" if image.dimensions == 3 => vec![size(0), size(1), size(2), size(0).like(0)],
        "dim" => vec![size(0), size(1)],
        "array_size" => vec![size(image.dimensions).resize(result?.as_int(), false)],
        "channel_order" if has_header => vec![image.field(ImageHeader::Order, 0)],
        "channel_data_type" if has_header => vec![image.field(ImageHeader::ChannelType, 0)],
        _ => return None,
    })
}
