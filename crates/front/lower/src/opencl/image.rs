//! The image functions. A sampler is the bits of its literal, in whatever type the front end gave it.

use lanewise_builtins as builtins;
use lanewise_kir::{ImageHeader, Op, Space, Type};
use lanewise_library::Num;
use lanewise_library::image::{Image, Texel};

use super::Args;
use crate::Call;

fn image_of<'a>(call: &Call, pointer: Num<'a>) -> Option<Image<'a>> {
    let builtins::Type::Named(name) = call.signature.as_ref()?.params.first()? else { return None };
    let name = name.strip_prefix("ocl_image").filter(|name| !name.contains("msaa") && !name.contains("depth"))?;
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

pub fn lower<'a>(call: &Call, args: &Args<'a>) -> Option<Vec<Num<'a>>> {
    let (first, rest) = args.split_first()?;
    let result = call.results.first().copied();
    if call.name == "__translate_sampler_initializer" {
        return Some(vec![first[0].bits().resize(result?.as_int(), false).bitcast(result?)]);
    }
    let image = image_of(call, first[0])?;
    if let Some(suffix) = call.name.strip_prefix("read_image") {
        let (sampler, coordinates) = match rest {
            [coordinates] => (first[0].site.i32(0), coordinates),
            [sampler, coordinates] => (sampler[0].bits().resize(Type::I32, false), coordinates),
            _ => return None,
        };
        (coordinates.len() >= image.axes() && [Type::I32, Type::F32].contains(&coordinates[0].ty())).then_some(())?;
        let color = image.read(sampler, coordinates, texel_of(suffix)?);
        return Some(color.map(|channel| if suffix == "h" { channel.to(Type::F16) } else { channel }).to_vec());
    }
    if let (Some(suffix), [position, color]) = (call.name.strip_prefix("write_image"), rest) {
        let texel = texel_of(suffix)?;
        let color = <[Num; 4]>::try_from(&color[..]).ok()?;
        let fits = if texel == Texel::Float { color[0].ty().is_float() } else { color[0].ty() == Type::I32 };
        (fits && position.len() >= image.axes() && position[0].ty() == Type::I32).then_some(())?;
        image.write(position, color.map(|x| if texel == Texel::Float { x.to(Type::F32) } else { x }), texel);
        return Some(Vec::new());
    }
    let size = |axis| image.field(ImageHeader::Size, axis);
    Some(match call.name.strip_prefix("get_image_")? {
        "width" => vec![size(0)],
        "height" => vec![size(1)],
        "depth" => vec![size(2)],
        "dim" if image.dimensions == 3 => vec![size(0), size(1), size(2), size(0).like(0)],
        "dim" => vec![size(0), size(1)],
        "array_size" => vec![size(image.dimensions).resize(result?.as_int(), false)],
        "channel_order" => vec![image.field(ImageHeader::Order, 0)],
        "channel_data_type" => vec![image.field(ImageHeader::ChannelType, 0)],
        _ => return None,
    })
}
