//! Holds the samples, and seeded damage to them, to `properties.rs`. The fuzzers in `fuzz/` search further.

use std::panic::catch_unwind;

use fastrand::Rng;
use lanewise_llvm_io::Form;
use lanewise_llvm_spirv::Options;

use crate::properties;
use crate::support::Folder;

const DAMAGED_COPIES: usize = 100;
const TEXTS: [&str; 5] = [
    include_str!("data/samples/llvm-3.ll"),
    include_str!("data/samples/llvm-14.ll"),
    include_str!("data/samples/llvm-22.ll"),
    include_str!("data/samples/odd-types.ll"),
    include_str!("data/samples/intel.ll"),
];
const SOURCES: [&str; 2] = [include_str!("data/samples/opencl-1.cl"), include_str!("data/samples/opencl-2.cl")];

/// Words in the place of other words keep more texts readable than changed bytes do.
fn damage_text(intact: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut words: Vec<&[u8]> = intact.split_inclusive(u8::is_ascii_whitespace).collect();
    let at = rng.usize(..words.len());
    let alike: Vec<&[u8]> = words.iter().copied().filter(|word| word[0] == words[at][0]).collect();
    words[at] = if rng.u8(..4) == 0 { b"" } else { alike[rng.usize(..alike.len())] };
    words.concat()
}

fn damage_binary(intact: &[u8], rng: &mut Rng) -> Vec<u8> {
    let mut bytes = intact.to_vec();
    let at = rng.usize(..intact.len());
    match rng.u8(..8) {
        0 => bytes.truncate(at),
        1 => bytes[at] = 0xff,
        2..5 => bytes[at & !3] = bytes[rng.usize(..intact.len()) & !3],
        _ => bytes[at] ^= 1 << rng.u8(..8),
    }
    bytes
}

#[track_caller]
fn holds(property: fn(&[u8], usize) -> bool, damage: fn(&[u8], &mut Rng) -> Vec<u8>, samples: &[Vec<u8>]) {
    let mut accepted = 0;
    for (sample, intact) in samples.iter().enumerate() {
        assert!((0..properties::CHOICES).all(|choice| property(intact, choice)), "sample {sample} is refused");
        for seed in 0..DAMAGED_COPIES {
            let damaged = damage(intact, &mut Rng::with_seed(seed as u64));
            let outcome = catch_unwind(|| property(&damaged, seed));
            accepted += usize::from(outcome.unwrap_or_else(|_| panic!("sample {sample}, seed {seed}")));
        }
    }
    assert!((1..samples.len() * DAMAGED_COPIES).contains(&accepted), "the damage must reach both outcomes");
}

fn from_clang(source: &str) -> Vec<u8> {
    let folder = Folder::with(&[("k.cl", source)]);
    folder.tool("clang-22 -O1 -g -cl-std=CL2.0 -target spir64 -c -emit-llvm k.cl -o k.bc");
    folder.read("k.bc")
}

fn spirv_samples() -> Vec<Vec<u32>> {
    let inputs = SOURCES.map(from_clang).into_iter().chain([TEXTS[3].into()]);
    let modules = inputs.map(|bytes| lanewise_llvm_io::read(&bytes).unwrap());
    modules.map(|mut module| lanewise_llvm_spirv::to_spirv(&mut module, &Options::for_drivers()).unwrap()).collect()
}

#[test]
fn c_source() {
    let samples = [include_str!("../../../tests/run/c_forms.cl"), include_str!("../../../tests/run/script_dialect.rs")];
    holds(properties::c_source, damage_text, &samples.map(Vec::from));
}

#[test]
fn llvm_text() {
    holds(properties::llvm, damage_text, &TEXTS.map(Vec::from));
}

#[test]
fn bitcode() {
    let write = |text: &str| {
        let mut module = lanewise_llvm_io::read(text.as_bytes()).unwrap();
        lanewise_llvm_io::write(&mut module, Form::Bitcode, None).unwrap()
    };
    holds(properties::llvm, damage_binary, &[&TEXTS.map(write)[..], &SOURCES.map(from_clang)].concat());
}

#[test]
fn spirv() {
    let samples = spirv_samples();
    let binaries: Vec<_> = samples.iter().map(|words| lanewise_spirv::to_bytes(words)).collect();
    holds(properties::spirv, damage_binary, &binaries);
    let texts: Vec<_> = samples.iter().map(|words| lanewise_spirv::to_translator_text(words).unwrap()).collect();
    holds(properties::spirv_text, damage_text, &texts);
}

#[test]
fn code_objects() {
    let folder = Folder::with(&[("k.cl", include_str!("../../../bench/kernels/saxpy.cl"))]);
    let objects = ["verde", "gfx900", "gfx1100"].map(|processor| {
        folder.succeeds(&format!("compile k.cl --target amdgcn:{processor} -o k.hsaco"));
        folder.read("k.hsaco")
    });
    holds(|bytes, _| properties::code_object(bytes), damage_binary, &objects);

    // The size in memory of the first segment that is loaded.
    let mut vast = objects[0].clone();
    vast[64 + 56 + 40..][..8].copy_from_slice(&(1u64 << 29).to_le_bytes());
    assert!(!properties::code_object(&vast));
}
