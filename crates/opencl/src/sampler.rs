//! Samplers.

use opencl_sys::*;

use crate::context::Context;
use crate::ffi::{In, Info, Out, Result, answer, created, pairs, require};
use crate::object::{Handle, Kind, Ref};

pub struct Sampler {
    context: Ref<Context>,
    normalized: bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    /// As given to `clCreateSamplerWithProperties`.
    properties: Vec<u64>,
}

impl Kind for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

impl Sampler {
    /// The value that the same sampler has as a literal in OpenCL C.
    pub fn bits(&self) -> u32 {
        u32::from(self.normalized) | (self.addressing - CL_ADDRESS_NONE) << 1 | 16 << (self.filter - CL_FILTER_NEAREST)
    }
}

fn new_sampler(context: Handle<Context>, settings: [u32; 3], properties: Vec<u64>) -> Result<Handle<Sampler>> {
    let context = context.get()?;
    let [normalized, addressing, filter] = settings;
    require((CL_ADDRESS_NONE..=CL_ADDRESS_MIRRORED_REPEAT).contains(&addressing), CL_INVALID_VALUE)?;
    require(normalized <= CL_TRUE && matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR), CL_INVALID_VALUE)?;
    Ok(Handle::create(Sampler { context, normalized: normalized == CL_TRUE, addressing, filter, properties }))
}

pub extern "C" fn create(
    context: Handle<Context>,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    created(code, || new_sampler(context, [normalized, addressing, filter], Vec::new()))
}

pub extern "C" fn create_with_properties(
    context: Handle<Context>,
    list: In<u64>,
    code: Out<cl_int>,
) -> Handle<Sampler> {
    created(code, || {
        let properties = list.properties(CL_INVALID_VALUE)?;
        let names = [CL_SAMPLER_NORMALIZED_COORDS, CL_SAMPLER_ADDRESSING_MODE, CL_SAMPLER_FILTER_MODE];
        let mut settings = [CL_TRUE, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST];
        for [name, value] in pairs(&properties) {
            let index = names.iter().position(|&known| name == u64::from(known)).ok_or(CL_INVALID_VALUE)?;
            settings[index] = value.try_into().or(Err(CL_INVALID_VALUE))?;
        }
        new_sampler(context, settings, properties)
    })
}

pub extern "C" fn get_info(sampler: Handle<Sampler>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let sampler = sampler.get()?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => Info::of(sampler.reference_count()),
            CL_SAMPLER_CONTEXT => Info::of(sampler.context.handle()),
            CL_SAMPLER_NORMALIZED_COORDS => Info::flag(sampler.normalized),
            CL_SAMPLER_ADDRESSING_MODE => Info::of(sampler.addressing),
            CL_SAMPLER_FILTER_MODE => Info::of(sampler.filter),
            CL_SAMPLER_PROPERTIES => Info::list(sampler.properties.clone()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
