//! Vulkan's own images and samplers, bound as clspv binds them.
//!
//! An image that is only read is a sampled image, and any other a storage image without a format. The samplers that
//! are literals fill descriptor set 0, and then the arguments are in set 1.

use lanewise_base::{Diagnostic, Result};
use lanewise_kir::{ArgumentKind, Builder, Cfg, Function, InstData, Module, Op, Type, Value, Values};
use lanewise_library::build;
use lanewise_library::image::{LINEAR, NORMALIZED, Texel};
use lanewise_library::image_unit::{Action, ImageCall, Shape};
use lanewise_opt::{remove_dead_code, rewrite};
use spirv::{Capability, Decoration, Dim, ImageFormat, ImageOperands, Op as Spv, StorageClass};

use crate::primitive::{Primitive, Primitives};
use crate::writer::{Id, Writer};
use crate::{ImageUse, Place};

const LITERAL_SAMPLER_SET: u32 = 0;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct ImageVariable {
    id: Id,
    ty: Id,
    texel: Texel,
    usage: ImageUse,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageOperation {
    pub call: ImageCall,
    image: ImageVariable,
    /// Its variable.
    sampler: Option<Id>,
}

fn channel_type(w: &mut Writer, texel: Texel) -> Id {
    match texel {
        Texel::Float => w.exact_type(Type::F32),
        Texel::Signed => w.ty(Spv::TypeInt, &[32, 1]),
        Texel::Unsigned => w.uint_type(),
    }
}

impl ImageOperation {
    /// The ids of the results.
    pub fn emit(self, w: &mut Writer, args: &[Id]) -> Vec<Id> {
        let ImageVariable { id, ty, texel, usage } = self.image;
        let axes = self.call.shape.axes();
        let image = w.compute(Spv::Load, ty, &[id]);
        let uint = w.uint_type();
        let first_level = w.uint(0);
        if self.call.action == Action::Size {
            w.capabilities.insert(Capability::ImageQuery);
            let all = w.vector_type(uint, axes);
            let sizes = match usage {
                ImageUse::Sampled => w.compute(Spv::ImageQuerySizeLod, all, &[image, first_level]),
                ImageUse::Storage => w.compute(Spv::ImageQuerySize, all, &[image]),
            };
            return w.components(sizes, &vec![uint; axes]);
        }
        let channel = channel_type(w, texel);
        let color_type = w.vector_type(channel, 4);
        // `kir` has no signed integers.
        let own_channel = if texel == Texel::Float { channel } else { uint };
        let own_color_type = w.vector_type(own_channel, 4);
        let recast = |w: &mut Writer, ty, color| {
            if texel == Texel::Signed { w.compute(Spv::Bitcast, ty, &[color]) } else { color }
        };
        let coordinate = if self.sampler.is_some() { w.exact_type(Type::F32) } else { uint };
        let position = w.vector(coordinate, &args[..axes]);
        let color = match (self.call.action, self.sampler, usage) {
            (Action::Write(_), ..) => {
                w.capabilities.insert(Capability::StorageImageWriteWithoutFormat);
                let color = w.vector(own_channel, &args[axes..]);
                let color = recast(w, color_type, color);
                w.code.add(Spv::ImageWrite, &[image, position, color]);
                return Vec::new();
            }
            (_, Some(sampler), _) => {
                let sampler_type = w.ty(Spv::TypeSampler, &[]);
                let sampler = w.compute(Spv::Load, sampler_type, &[sampler]);
                let pair_type = w.ty(Spv::TypeSampledImage, &[ty]);
                let pair = w.compute(Spv::SampledImage, pair_type, &[image, sampler]);
                let level = w.constant(Type::F32, 0);
                w.compute(Spv::ImageSampleExplicitLod, color_type, &[pair, position, ImageOperands::LOD.bits(), level])
            }
            (_, None, ImageUse::Sampled) => {
                w.compute(Spv::ImageFetch, color_type, &[image, position, ImageOperands::LOD.bits(), first_level])
            }
            (_, None, ImageUse::Storage) => {
                w.capabilities.insert(Capability::StorageImageReadWithoutFormat);
                w.compute(Spv::ImageRead, color_type, &[image, position])
            }
        };
        let color = recast(w, own_color_type, color);
        w.components(color, &[own_channel; 4])
    }
}

/// Vulkan takes coordinates in pixels only for plain images of one or two dimensions.
fn needs_normalised_coordinates(shape: Shape) -> bool {
    shape.is_array || shape.dimensions == 3
}

/// The bits of the sampler that a call needs, if its own is a literal.
fn literal_sampler(func: &Function, data: &InstData) -> Option<u32> {
    let call = ImageCall::of(func, data).filter(|call| matches!(call.action, Action::Sample(_)))?;
    let bits = func.as_const(data.args[1])? as u32;
    Some(if needs_normalised_coordinates(call.shape) { bits | NORMALIZED as u32 } else { bits })
}

fn declare_sampler(w: &mut Writer, set: u32, binding: u32) -> Id {
    let ty = w.ty(Spv::TypeSampler, &[]);
    let variable = w.variable(StorageClass::UniformConstant, ty, None);
    w.bind(variable, set, binding);
    variable
}

/// The module's samplers that are literals: the bits and the variable of each, by binding.
pub struct LiteralSamplers(Vec<(u32, Id)>);

impl LiteralSamplers {
    /// Also chooses the set of the arguments.
    pub fn declare<'a>(w: &mut Writer, functions: impl Iterator<Item = &'a Function>) -> LiteralSamplers {
        let mut all: Vec<(u32, Id)> = Vec::new();
        for func in functions {
            for bits in func.insts_in(&Cfg::new(func).order).filter_map(|data| literal_sampler(func, data)) {
                if all.iter().all(|known| known.0 != bits) {
                    all.push((bits, declare_sampler(w, LITERAL_SAMPLER_SET, all.len() as u32)));
                }
            }
        }
        w.argument_set = u32::from(!all.is_empty());
        LiteralSamplers(all)
    }

    pub fn bits(&self) -> Vec<u32> {
        self.0.iter().map(|sampler| sampler.0).collect()
    }
}

/// An argument that is an image or a sampler.
pub struct Descriptor {
    param: Value,
    kind: ArgumentKind,
    binding: u32,
    /// As the calls show it.
    shape: Option<Shape>,
    /// One for each type of channel that the calls use.
    images: Vec<ImageVariable>,
    sampler: Option<Id>,
}

impl Descriptor {
    pub fn new(param: Value, kind: ArgumentKind, binding: u32) -> Descriptor {
        Descriptor { param, kind, binding, shape: None, images: Vec::new(), sampler: None }
    }

    fn usage(&self) -> ImageUse {
        if matches!(self.kind, ArgumentKind::Image { writable: true, .. }) {
            ImageUse::Storage
        } else {
            ImageUse::Sampled
        }
    }

    pub fn place(&self) -> Place {
        match self.kind {
            ArgumentKind::Sampler => Place::Sampler { binding: self.binding },
            _ => Place::Image { binding: self.binding, usage: self.usage(), shape: self.shape },
        }
    }

    /// A call that has no type of channel takes any.
    fn image(&mut self, w: &mut Writer, call: ImageCall) -> ImageVariable {
        self.shape = Some(call.shape);
        if let Some(&known) = self.images.iter().find(|image| call.texel().is_none_or(|texel| texel == image.texel)) {
            return known;
        }
        let texel = call.texel().unwrap_or(Texel::Float);
        let usage = self.usage();
        let (sampled, line) = match usage {
            ImageUse::Sampled => (1, Capability::Sampled1D),
            ImageUse::Storage => (2, Capability::Image1D),
        };
        w.capabilities.extend((call.shape.dimensions == 1).then_some(line));
        let dimension = [Dim::Dim1D, Dim::Dim2D, Dim::Dim3D][call.shape.dimensions - 1] as u32;
        let channel = channel_type(w, texel);
        let ty = w.ty(
            Spv::TypeImage,
            &[channel, dimension, 0, call.shape.is_array.into(), 0, sampled, ImageFormat::Unknown as u32],
        );
        let id = w.variable(StorageClass::UniformConstant, ty, None);
        w.bind(id, w.argument_set, self.binding);
        match self.kind {
            ArgumentKind::Image { readable: false, .. } => w.decorate(id, Decoration::NonReadable, &[]),
            ArgumentKind::Image { writable: true, .. } => w.decorate(id, Decoration::Coherent, &[]),
            _ => {}
        }
        self.images.push(ImageVariable { id, ty, texel, usage });
        ImageVariable { id, ty, texel, usage }
    }
}

/// What binds one kernel's image calls to its arguments.
pub struct Binder<'a> {
    pub w: &'a mut Writer,
    pub primitives: &'a mut Primitives,
    pub descriptors: &'a mut [Descriptor],
    pub literals: &'a LiteralSamplers,
}

impl Binder<'_> {
    /// The argument that `value` is, through any casts.
    fn find(&self, func: &Function, mut value: Value) -> Option<usize> {
        let is_cast = |data: &&InstData| matches!(data.op, Op::SpaceCast | Op::Bitcast | Op::Zext | Op::Trunc);
        while let Some(data) = func.producer(value).filter(is_cast) {
            value = data.args[0];
        }
        self.descriptors.iter().position(|descriptor| descriptor.param == value)
    }

    fn sampler(&mut self, func: &Function, data: &InstData, shape: Shape) -> Result<Id> {
        let literal = literal_sampler(func, data).and_then(|bits| self.literals.0.iter().find(|known| known.0 == bits));
        if let Some(&(_, variable)) = literal {
            return Ok(variable);
        }
        let index =
            self.find(func, data.args[1]).filter(|&index| self.descriptors[index].kind == ArgumentKind::Sampler);
        let descriptor = &mut self.descriptors[index.ok_or_else(|| refused("a sampler that is chosen at run time"))?];
        if needs_normalised_coordinates(shape) {
            return Err(refused("a sampler argument for an array of images or an image of three dimensions"));
        }
        let set = self.w.argument_set;
        Ok(*descriptor.sampler.get_or_insert_with(|| declare_sampler(self.w, set, descriptor.binding)))
    }

    /// Floats, as the sampler in Vulkan takes them.
    fn coordinates(&mut self, b: &mut Builder, data: &InstData, operation: ImageOperation) -> Values {
        let shape = operation.call.shape;
        let bits = b.func.as_const(data.args[1]).unwrap_or(0) as i32;
        let sizes = (needs_normalised_coordinates(shape) && bits & NORMALIZED == 0).then(|| {
            let query = ImageOperation { call: ImageCall { action: Action::Size, shape }, sampler: None, ..operation };
            self.primitives.emit(b, Primitive::Image(query), &[], &vec![Type::I32; shape.axes()])
        });
        build(b, |site| {
            let coordinate = |(axis, &given): (usize, &Value)| {
                let given = site.num(given);
                let Some(sizes) = sizes.as_ref().filter(|_| axis < shape.dimensions) else {
                    return given.to(Type::F32).value;
                };
                // The middle of a pixel stays inside it, however the quotient is rounded.
                let is_filtered = bits & LINEAR != 0 && given.ty().is_float();
                let position = if is_filtered { given } else { given.to(Type::F32).floor() + 0.5 };
                (position / site.num(sizes[axis]).to(Type::F32)).value
            };
            data.args[2..].iter().enumerate().map(coordinate).collect()
        })
    }

    fn call(&mut self, b: &mut Builder, data: &InstData, call: ImageCall) -> Result<Values> {
        let index =
            self.find(b.func, data.args[0]).filter(|&index| self.descriptors[index].kind != ArgumentKind::Sampler);
        let descriptor = &mut self.descriptors[index.ok_or_else(|| refused("an image that is chosen at run time"))?];
        let fits = match (call.action, descriptor.kind) {
            (Action::Sample(_), ArgumentKind::Image { writable, .. }) => !writable,
            (Action::Fetch(_), ArgumentKind::Image { readable, .. }) => readable,
            (Action::Write(_), ArgumentKind::Image { writable, .. }) => writable,
            _ => true,
        };
        if !fits || descriptor.shape.is_some_and(|shape| shape != call.shape) {
            return Err(refused("an access that the image's type does not allow"));
        }
        let mut operation = ImageOperation { call, image: descriptor.image(self.w, call), sampler: None };
        let mut args = Values::from_slice(&data.args[1..]);
        if let Action::Sample(_) = call.action {
            operation.sampler = Some(self.sampler(b.func, data, call.shape)?);
            args = self.coordinates(b, data, operation);
        }
        let types: Vec<Type> = data.results().map(|result| b.ty(result)).collect();
        Ok(self.primitives.emit(b, Primitive::Image(operation), &args, &types))
    }

    /// Afterwards nothing uses the descriptors' parameters.
    pub fn bind(mut self, func: &mut Function, module: &Module) -> Result<()> {
        let mut failure = None;
        // Sizes come last, when the other calls have shown each image's type.
        for takes_sizes in [false, true] {
            rewrite(func, |b, data| {
                let call = ImageCall::of(b.func, data).filter(|call| (call.action == Action::Size) == takes_sizes)?;
                let outcome = self.call(b, data, call).map_err(|error| error.at(module.place(data.span)));
                outcome.map_err(|error| _ = failure.get_or_insert(error)).ok()
            });
        }
        failure.map_or(Ok(()), Err)?;
        remove_dead_code(func);
        let mut uses = Cfg::new(func).order.into_iter().flat_map(|block| func.uses_in(block));
        match uses.any(|value| self.descriptors.iter().any(|descriptor| descriptor.param == value)) {
            true => Err(refused("an image or a sampler that is kept in memory or compared")),
            false => Ok(()),
        }
    }
}

fn refused(what: &str) -> Diagnostic {
    Diagnostic::unsupported(format!("{what}, with Vulkan's own images")).help("leave out the feature `images`")
}
