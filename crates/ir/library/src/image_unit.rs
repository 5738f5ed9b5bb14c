//! Image functions that are left to a GPU's own image hardware. Each is an intrinsic, whose name says what it does.

use lanewise_kir::{Effects, Flags, Function, InstData, Op, Type, Value};

use crate::Num;
use crate::image::Texel;

/// What reads and writes images.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum ImageAccess {
    /// The kernel's own code, which finds the format in the image's header.
    #[default]
    Arithmetic,
    Hardware,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Shape {
    /// 1 to 3, without the layer of an array.
    pub dimensions: usize,
    pub is_array: bool,
}

impl Shape {
    pub fn axes(self) -> usize {
        self.dimensions + usize::from(self.is_array)
    }
}

/// The first argument is always the image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    /// (sampler, a coordinate for each axis) to four channels.
    Sample(Texel),
    /// (an index for each axis) to four channels.
    Fetch(Texel),
    /// (an index for each axis, four channels)
    Write(Texel),
    /// To the size along each axis.
    Size,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageCall {
    pub action: Action,
    pub shape: Shape,
}

impl ImageCall {
    fn all() -> impl Iterator<Item = ImageCall> {
        let texels = [Texel::Float, Texel::Signed, Texel::Unsigned].into_iter();
        let accesses = texels.flat_map(|texel| [Action::Sample(texel), Action::Fetch(texel), Action::Write(texel)]);
        let shapes = (1..=3).flat_map(|dimensions| [false, true].map(|is_array| Shape { dimensions, is_array }));
        let actions = accesses.chain([Action::Size]);
        actions.flat_map(move |action| shapes.clone().map(move |shape| ImageCall { action, shape }))
    }

    fn name(self) -> String {
        let action = format!("{:?}", self.action).replace('(', ".").replace(')', "").to_lowercase();
        format!("image.{action}.{}d{}", self.shape.dimensions, if self.shape.is_array { ".array" } else { "" })
    }

    pub fn of(func: &Function, data: &InstData) -> Option<ImageCall> {
        let Op::Intrinsic(symbol, _) = data.op else { return None };
        let name = Some(&func.symbols[symbol]).filter(|name| name.starts_with("image."))?;
        ImageCall::all().find(|call| call.name() == *name)
    }

    pub fn texel(self) -> Option<Texel> {
        match self.action {
            Action::Sample(texel) | Action::Fetch(texel) | Action::Write(texel) => Some(texel),
            Action::Size => None,
        }
    }

    pub fn effects(self) -> Effects {
        match self.action {
            Action::Sample(_) | Action::Fetch(_) => Effects::Reads,
            Action::Write(_) => Effects::Writes,
            Action::Size => Effects::None,
        }
    }

    pub fn emit<'a>(self, args: &[Num<'a>]) -> Vec<Num<'a>> {
        let channel = if self.texel() == Some(Texel::Float) { Type::F32 } else { Type::I32 };
        let count = match self.action {
            Action::Sample(_) | Action::Fetch(_) => 4,
            Action::Write(_) => 0,
            Action::Size => self.shape.axes(),
        };
        let site = args[0].site;
        let args: Vec<Value> = args.iter().map(|arg| arg.value).collect();
        site.nums(&site.with(|b| {
            let op = b.func.intrinsic(&self.name(), self.effects());
            b.emit(op, Flags::NONE, &args, &vec![channel; count])
        }))
    }
}
