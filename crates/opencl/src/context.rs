//! Contexts.

use std::ffi::{CString, c_char};

use lanewise_base::Diagnostic;
use opencl_sys::*;

use crate::device::{self, Device};
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, created, require};
use crate::object::{Handle, Kind, Ref};
use crate::platform::Platform;

type Notify = Option<extern "C" fn(*const c_char, HostPointer, usize, HostPointer)>;

pub struct Context {
    pub device: Ref<Device>,
    /// As given, with the closing zero.
    properties: Vec<isize>,
    notify: Notify,
    user_data: HostPointer,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    /// Tells the host what an error code cannot: through its callback, else on standard error.
    pub fn report(&self, error: &Diagnostic) {
        match (self.notify, CString::new(error.to_string())) {
            (Some(notify), Ok(text)) => notify(text.as_ptr(), HostPointer::default(), 0, self.user_data),
            _ => eprintln!("lanewise: {error}"),
        }
    }

    /// Reports the error of a command, and returns its code.
    pub fn fail(&self, error: &Diagnostic) -> cl_int {
        self.report(error);
        CL_OUT_OF_RESOURCES
    }
}

pub fn require_same(a: &Ref<Context>, b: &Ref<Context>) -> Result<()> {
    require(Ref::ptr_eq(a, b), CL_INVALID_CONTEXT)
}

fn read_properties(list: In<isize>) -> Result<Vec<isize>> {
    let mut properties = Vec::new();
    while let Some(key) = list.at(properties.len()).filter(|&key| key != 0) {
        require(!properties.iter().step_by(2).any(|&known| known == key), CL_INVALID_PROPERTY)?;
        let value = list.at(properties.len() + 1).unwrap_or_default();
        if key == CL_CONTEXT_PLATFORM {
            Handle::<Platform>::from_address(value as usize).get()?;
        } else {
            require(key == CL_CONTEXT_INTEROP_USER_SYNC && matches!(value, 0 | 1), CL_INVALID_PROPERTY)?;
        }
        properties.extend([key, value]);
    }
    properties.extend((!list.is_null()).then_some(0));
    Ok(properties)
}

pub extern "C" fn create(
    properties: In<isize>,
    count: cl_uint,
    devices: In<Handle<Device>>,
    notify: Notify,
    user_data: HostPointer,
    code: Out<cl_int>,
) -> Handle<Context> {
    created(code, || {
        let properties = read_properties(properties)?;
        require(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE)?;
        device::check_list(count, devices)?;
        let device = devices.get().ok_or(CL_INVALID_VALUE)?.get()?;
        Ok(Handle::create(Context { device, properties, notify, user_data }))
    })
}

pub extern "C" fn create_from_type(
    properties: In<isize>,
    kinds: cl_device_type,
    notify: Notify,
    user_data: HostPointer,
    code: Out<cl_int>,
) -> Handle<Context> {
    created(code, || {
        let properties = read_properties(properties)?;
        require(notify.is_some() || user_data.is_null(), CL_INVALID_VALUE)?;
        Ok(Handle::create(Context { device: device::of_type(kinds)?, properties, notify, user_data }))
    })
}

pub extern "C" fn get_info(context: Handle<Context>, name: u32, room: usize, to: Out<u8>, size: Out<usize>) -> cl_int {
    answer(room, to, size, || {
        let context = context.get()?;
        Ok(match name {
            CL_CONTEXT_REFERENCE_COUNT => Info::of(context.reference_count()),
            CL_CONTEXT_NUM_DEVICES => Info::of(1u32),
            CL_CONTEXT_DEVICES => Info::of(context.device.handle()),
            CL_CONTEXT_PROPERTIES => Info::list(context.properties.clone()),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
