//! The OpenCL 3.0 driver, an installable client driver for the OpenCL loader. Its interface is the OpenCL API.
//!
//! Entry points are safe functions: their parameters have the wrapper types of [`ffi`] and [`object`], which hold
//! all that we must take on trust from the caller.
#![allow(clippy::too_many_arguments, reason = "the OpenCL API fixes the signatures")]

mod binary;
mod buffer;
mod capabilities;
mod command;
mod context;
mod device;
mod dispatch;
mod event;
mod ffi;
mod image;
mod kernel;
mod launch;
mod memory;
mod object;
mod platform;
mod program;
mod queue;
mod rectangle;
mod sampler;
mod scheduler;
mod shared;
mod svm;
mod unordered;
mod usm;
