//! Every form of PNG and `.npy` gives what the plain form gives.

use png::{BitDepth, ColorType};

use crate::support::Folder;

const NOTHING: &str = "define spir_kernel void @k(ptr addrspace(1) %data) {\n ret void\n}";

/// The bytes of the allocation that `file` becomes.
fn loaded(name: &str, file: &[u8]) -> Vec<u8> {
    let folder = Folder::with(&[("k.ll", NOTHING)]);
    folder.write(name, file);
    folder.succeeds(&format!("run k.ll --alloc a={name} --set data=a --launch k --size 1 --save a=a.raw"));
    folder.read("a.raw")
}

fn npy(version: u8, dtype: &str, fortran: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': (2, 5, 3), }}\n");
    let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), data].concat()
}

#[test]
fn arrays_may_be_big_endian_in_fortran_order_and_of_any_version() {
    let plain: Vec<u8> = (1000..1030u16).flat_map(u16::to_le_bytes).collect();
    let by_columns = (0..30).map(|at: u16| 1000 + at % 2 * 15 + at / 2 % 5 * 3 + at / 10);
    let turned: Vec<u8> = by_columns.flat_map(u16::to_be_bytes).collect();
    for file in [npy(1, "<u2", "False", &plain), npy(2, "<u2", "False", &plain), npy(3, ">u2", "True", &turned)] {
        assert_eq!(loaded("a.npy", &file), plain);
    }
}

#[test]
fn arrays_of_the_wrong_type_or_length_are_refused() {
    let folder = Folder::with(&[("k.ll", NOTHING)]);
    for (file, fault) in [(npy(1, "<c8", "False", &[0; 240]), "dtype"), (npy(1, "<u2", "True", &[0; 59]), "less")] {
        folder.write("a.npy", file);
        folder.fails("run k.ll --alloc a=a.npy --set data=a --launch k --size 1 --save a=out.raw", &["a.npy", fault]);
    }
}

/// Two pixels side by side. `rows` is what the file holds before compression, without the filter bytes.
fn picture(color: ColorType, depth: BitDepth, interlaced: bool, rows: &[&[u8]]) -> Vec<u8> {
    let mut info = png::Info::with_size(2, 1);
    (info.color_type, info.bit_depth, info.interlaced) = (color, depth, interlaced);
    info.palette = (color == ColorType::Indexed).then(|| vec![255, 255, 255, 85, 85, 85].into());
    let data: Vec<u8> = rows.iter().flat_map(|row| [&[0][..], row].concat()).collect();
    let (low, high) =
        data.iter().fold((1, 0), |(low, high), &byte| (low + u32::from(byte), high + low + u32::from(byte)));
    let (length, mut file) = (data.len() as u8, Vec::new());
    let stored = [&[0x78, 1, 1, length, 0, !length, 255], &data[..], &(high << 16 | low).to_be_bytes()].concat();
    let mut writer = png::Encoder::with_info(&mut file, info).unwrap().write_header().unwrap();
    writer.write_chunk(png::chunk::IDAT, &stored).unwrap();
    drop(writer);
    file
}

#[test]
fn pictures_may_be_grey_indexed_deep_or_interlaced() {
    for file in [
        picture(ColorType::Rgb, BitDepth::Eight, false, &[&[85, 85, 85, 255, 255, 255]]),
        picture(ColorType::Rgb, BitDepth::Eight, true, &[&[85; 3], &[255; 3]]),
        picture(ColorType::Grayscale, BitDepth::Two, false, &[&[0b0111_0000]]),
        picture(ColorType::Grayscale, BitDepth::Sixteen, true, &[&[85; 2], &[255; 2]]),
        picture(ColorType::GrayscaleAlpha, BitDepth::Eight, false, &[&[85, 255, 255, 255]]),
        picture(ColorType::Indexed, BitDepth::One, false, &[&[0b1000_0000]]),
    ] {
        assert_eq!(loaded("a.png", &file), [85, 85, 85, 255, 255, 255, 255, 255]);
    }
}
