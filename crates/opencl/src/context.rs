//! Contexts.

use std::ffi::{CString, c_char};
use std::sync::{Mutex, Weak};

use lanewise_base::Diagnostic;
use lanewise_runtime::SparePages;
use opencl_sys::*;

use crate::device::{self, Device};
use crate::ffi::{HostPointer, In, Info, Out, Result, answer, created, pairs, require, status};
use crate::object::{Destructor, Destructors, Handle, Kind, Object, Ref};
use crate::platform::Platform;
use crate::queue::Queue;
use crate::shared::SharedMemory;

type Notify = Option<extern "C" fn(*const c_char, HostPointer, usize, HostPointer)>;

pub struct Context {
    pub device: Ref<Device>,
    /// As given, with the closing zero.
    properties: Vec<isize>,
    notify: Notify,
    user_data: HostPointer,
    pub shared: SharedMemory,
    /// No other context sees what its buffers held.
    pub spare_pages: SparePages,
    /// Some may be gone.
    pub queues: Mutex<Vec<Weak<Object<Queue>>>>,
    destructors: Destructors<Context>,
}

impl Kind for Context {
    const INVALID: cl_int = CL_INVALID_CONTEXT;
}

impl Context {
    fn create(device: Ref<Device>, properties: Vec<isize>, notify: Notify, user_data: HostPointer) -> Handle<Context> {
        let (shared, spare_pages, queues) = Default::default();
        let destructors = Destructors::new();
        Handle::create(Context { device, properties, notify, user_data, shared, spare_pages, queues, destructors })
    }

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
    let properties = list.properties(CL_INVALID_PROPERTY)?;
    for [key, value] in pairs(&properties) {
        if key == CL_CONTEXT_PLATFORM {
            Handle::<Platform>::from_address(value as usize).get()?;
        } else {
            require(key == CL_CONTEXT_INTEROP_USER_SYNC && matches!(value, 0 | 1), CL_INVALID_PROPERTY)?;
        }
    }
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
        Ok(Context::create(device, properties, notify, user_data))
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
        Ok(Context::create(device::of_type(kinds)?, properties, notify, user_data))
    })
}

pub extern "C" fn set_destructor(
    context: Handle<Context>,
    callback: Option<Destructor<Context>>,
    user_data: HostPointer,
) -> cl_int {
    status(|| context.get()?.destructors.add(callback, context, user_data))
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
