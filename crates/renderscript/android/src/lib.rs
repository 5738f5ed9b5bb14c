//! An app's scripts as native libraries and Java classes. Internal to Lanewise: no stable interface.
//!
//! A library holds every script's entries, a table that describes them, and five small JNI functions. It imports
//! nothing. The host of `lanewise_renderscript::abi` is the Java in `java/`, and the intrinsics are the scripts in
//! `intrinsics/`. That run time is written once for each package in which the app's code expects it.
#![forbid(unsafe_code)]

mod archive;
mod blas;
mod class_file;
mod compile;
mod embedded;
mod exports;
mod field_class;
mod field_packer;
mod jni;
mod library;
mod migrate;
mod names;
mod output;
mod references;
mod runtime;
mod script_class;
mod seal;
mod survey;
mod values;
mod window;

use lanewise_base::Place;
use lanewise_native::Processor;

pub use migrate::{ChangedLine, Migration, migrate};
pub use names::Package;
pub use output::{Output, Plan, build, rewrite_libraries};
pub use references::{Api, Naming};
pub use seal::{Author, author, consents};
pub use survey::{Survey, classes_in, survey};

pub const DEFAULT_PACKAGE: &str = "lanewise.renderscript";

/// Android's name for each processor. Its x86-64 promises no more than the second level.
const ABIS: [(&str, Processor); 3] =
    [("arm64-v8a", Processor::AArch64), ("armeabi-v7a", Processor::Armv7), ("x86_64", Processor::X86V2)];

/// Something in the app that the output does not serve.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub place: Place,
    pub text: String,
}
