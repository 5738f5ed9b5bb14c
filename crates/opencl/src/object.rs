//! Handles and reference counts. A handle is looked up in a table and never dereferenced, so one that is stale or of
//! the wrong kind gives an error code.

use std::any::Any;
use std::marker::PhantomData;
use std::ops::Deref;
use std::sync::{Arc, LazyLock, Mutex, Weak};

use opencl_sys::{CL_INVALID_VALUE, cl_int, cl_uint};
use rustc_hash::FxHashMap;

use crate::dispatch::{TABLE, Table};
use crate::ffi::{HostPointer, Number, Result, lock, status};

pub trait Kind: Send + Sync + 'static {
    /// The error for a handle that is not a live object of this kind.
    const INVALID: cl_int;
}

/// The loader finds the dispatch table in the first word of every object.
#[repr(C)]
pub struct Object<T> {
    dispatch: &'static Table,
    inner: T,
}

pub type Ref<T> = Arc<Object<T>>;

/// An object outlives the host's references while other objects or commands use it, and may be retained again.
struct Registration {
    object: Weak<dyn Any + Send + Sync>,
    held_by_host: Option<Arc<dyn Any + Send + Sync>>,
    host_references: cl_uint,
}

static LIVE: LazyLock<Mutex<FxHashMap<usize, Registration>>> = LazyLock::new(Mutex::default);

impl<T: Kind> Object<T> {
    /// An object that the host does not know yet.
    pub fn new(inner: T) -> Ref<T> {
        let object = Arc::new(Object { dispatch: &TABLE, inner });
        let weak = Arc::downgrade(&object);
        let registration = Registration { object: weak, held_by_host: None, host_references: 0 };
        lock(&LIVE).insert(object.handle().0, registration);
        object
    }

    pub fn handle(&self) -> Handle<T> {
        Handle(std::ptr::from_ref(self).expose_provenance(), PhantomData)
    }

    /// Gives the host one more reference.
    pub fn retained(self: &Arc<Self>) -> Handle<T> {
        if let Some(registration) = lock(&LIVE).get_mut(&self.handle().0) {
            registration.host_references += 1;
            registration.held_by_host.get_or_insert_with(|| self.clone());
        }
        self.handle()
    }

    pub fn reference_count(&self) -> cl_uint {
        lock(&LIVE).get(&self.handle().0).map_or(0, |registration| registration.host_references)
    }
}

impl<T> Deref for Object<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.inner
    }
}

impl<T> Drop for Object<T> {
    fn drop(&mut self) {
        lock(&LIVE).remove(&std::ptr::from_ref(self).addr());
    }
}

#[repr(transparent)]
pub struct Handle<T>(usize, PhantomData<fn() -> T>);

impl<T> Clone for Handle<T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T> Copy for Handle<T> {}

impl<T> Default for Handle<T> {
    fn default() -> Self {
        Handle::from_address(0)
    }
}

impl<T> Number for Handle<T> {
    fn append_to(self, bytes: &mut Vec<u8>) {
        self.0.append_to(bytes);
    }
}

impl<T> Handle<T> {
    pub fn from_address(address: usize) -> Self {
        Handle(address, PhantomData)
    }

    pub fn is_null(self) -> bool {
        self.0 == 0
    }
}

impl<T: Kind> Handle<T> {
    pub fn create(inner: T) -> Handle<T> {
        Object::new(inner).retained()
    }

    pub fn get(self) -> Result<Ref<T>> {
        let object = lock(&LIVE).get(&self.0).and_then(|registration| registration.object.upgrade());
        object.and_then(|object| object.downcast().ok()).ok_or(T::INVALID)
    }
}

pub type Destructor<T> = extern "C" fn(Handle<T>, HostPointer);
type Call<T> = (Destructor<T>, Handle<T>, HostPointer);

/// The host's callbacks for the end of the object that holds them. The latest runs first.
pub struct Destructors<T>(Mutex<Vec<Call<T>>>);

impl<T> Destructors<T> {
    pub fn new() -> Self {
        Destructors(Mutex::default())
    }

    pub fn add(&self, callback: Option<Destructor<T>>, object: Handle<T>, user_data: HostPointer) -> Result<()> {
        lock(&self.0).push((callback.ok_or(CL_INVALID_VALUE)?, object, user_data));
        Ok(())
    }
}

impl<T> Drop for Destructors<T> {
    fn drop(&mut self) {
        lock(&self.0).drain(..).rev().for_each(|(callback, object, user_data)| callback(object, user_data));
    }
}

pub extern "C" fn retain<T: Kind>(handle: Handle<T>) -> cl_int {
    status(|| handle.get().map(|object| _ = object.retained()))
}

pub extern "C" fn release<T: Kind>(handle: Handle<T>) -> cl_int {
    status(|| {
        // Dropping an object takes the lock, so this reference must be the last to go.
        let _object = handle.get()?;
        let mut live = lock(&LIVE);
        let registration = live.get_mut(&handle.0).ok_or(T::INVALID)?;
        registration.host_references = registration.host_references.checked_sub(1).ok_or(T::INVALID)?;
        registration.held_by_host.take_if(|_| registration.host_references == 0);
        Ok(())
    })
}
