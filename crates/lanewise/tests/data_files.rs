//! Every form of PNG and `.npy` gives what the plain form gives, and arrays reach kernels whole.

use png::{BitDepth, ColorType};

use crate::support::Folder;

const NOTHING: &str = "define spir_kernel void @k(ptr addrspace(1) %data) {\n ret void\n}";

/// The bytes of the allocation that `file` becomes.
fn loaded(element: &str, name: &str, file: &[u8]) -> Vec<u8> {
    let folder = Folder::with(&[("k.ll", NOTHING)]);
    folder.write(name, file);
    folder.succeeds(&format!("run k.ll --alloc a={element}::{name} --set data=a --launch k --size 1 --save a=a.raw"));
    folder.read("a.raw")
}

fn npy(version: u8, dtype: &str, fortran: &str, data: &[u8]) -> Vec<u8> {
    shaped_npy(version, dtype, fortran, "2, 5, 3", data)
}

fn shaped_npy(version: u8, dtype: &str, fortran: &str, shape: &str, data: &[u8]) -> Vec<u8> {
    let header = format!("{{'descr': '{dtype}', 'fortran_order': {fortran}, 'shape': ({shape}), }}\n");
    let length = &(header.len() as u32).to_le_bytes()[..if version == 1 { 2 } else { 4 }];
    [b"\x93NUMPY", &[version, 0][..], length, header.as_bytes(), data].concat()
}

#[test]
fn arrays_may_be_big_endian_in_fortran_order_and_of_any_version() {
    let plain: Vec<u8> = (1000..1030u16).flat_map(u16::to_le_bytes).collect();
    let by_columns = (0..30).map(|at: u16| 1000 + at % 2 * 15 + at / 2 % 5 * 3 + at / 10);
    let turned: Vec<u8> = by_columns.flat_map(u16::to_be_bytes).collect();
    for file in [npy(1, "<u2", "False", &plain), npy(2, "<u2", "False", &plain), npy(3, ">u2", "True", &turned)] {
        assert_eq!(loaded("ushort3", "a.npy", &file), plain);
    }
}

#[test]
fn arrays_of_the_wrong_type_or_length_are_refused() {
    let folder = Folder::with(&[("k.ll", NOTHING)]);
    let absurd = shaped_npy(1, "<f4", "True", "99999999999, 99999999999, 9", &[]);
    for (file, fault) in [
        (absurd, "do not fit in memory"),
        (npy(1, "<c8", "False", &[0; 240]), "dtype"),
        (npy(1, "<u2", "True", &[0; 59]), "less"),
    ] {
        folder.write("a.npy", file);
        folder.fails("run k.ll --alloc a=a.npy --set data=a --launch k --size 1 --save a=out.raw", &["a.npy", fault]);
    }
}

const COPIES: &str = "
    #define COPY(T) kernel void copy_##T(global const T *a, global T *b) { b[get_global_id(0)] = a[get_global_id(0)]; }
    COPY(float) COPY(float4) COPY(int) COPY(uchar)
    kernel void grid(global const float *a, global float *b) {
        int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
        b[i] = a[i];
    }
    kernel void third(global const float *a, global float *b) { b[get_global_id(0)] = a[4 * get_global_id(0) + 2]; }
    kernel void image(read_only image2d_t a, write_only image2d_t b) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(b, at, read_imagef(a, at));
    }";

/// The shape and the numbers of an array of floats.
fn floats(file: &[u8]) -> (Vec<u64>, Vec<f32>) {
    let array = npyz::NpyFile::new(file).unwrap();
    (array.shape().to_vec(), array.into_vec().unwrap())
}

fn counting(folder: &Folder, shape: &[u64]) -> Vec<f32> {
    let numbers: Vec<f32> = (0..shape.iter().product()).map(|number: u64| number as f32).collect();
    let bytes: Vec<u8> = numbers.iter().flat_map(|number| number.to_le_bytes()).collect();
    let axes: String = shape.iter().map(|axis| format!("{axis}, ")).collect();
    folder.write("a.npy", shaped_npy(1, "<f4", "False", &axes, &bytes));
    numbers
}

#[test]
fn an_array_of_any_rank_arrives_whole_and_keeps_its_shape() {
    let folder = Folder::with(&[("k.cl", COPIES)]);
    folder.succeeds("compile k.cl --target llvm -o k.ll");
    let cases: [(&[u64], &str); 7] = [
        (&[], "copy_float"),
        (&[30, 4], "copy_float copy_float4 grid image"),
        (&[120], "copy_float4"),
        (&[6, 5], "image"),
        (&[5, 6, 3], "copy_float grid image"),
        (&[3, 5, 1], "grid"),
        (&[2, 3, 2, 5, 8], "copy_float copy_float4 grid"),
    ];
    for (shape, kernels) in cases {
        let numbers = counting(&folder, shape);
        for kernel in kernels.split(' ') {
            folder.succeeds(&format!("run k.ll --device interp --launch {kernel} --in a.npy --out b.npy"));
            assert_eq!(floats(&folder.read("b.npy")), (shape.to_vec(), numbers.clone()), "{kernel}");
        }
    }
    let numbers = counting(&folder, &[3, 4]);
    folder.succeeds("run k.ll --launch third --in a.npy --out b.npy");
    assert_eq!(floats(&folder.read("b.npy")), (vec![3], vec![2.0, 6.0, 10.0]));
    folder.succeeds("run k.ll --alloc x=a.npy --launch copy_float --in x --out c.npy --save x=b.npy");
    assert_eq!(floats(&folder.read("c.npy")), (vec![3, 4], numbers));
    counting(&folder, &[4, 3]);
    folder.fails("run k.ll --launch copy_float4 --in a.npy --out out.npy", &["a.npy", "[4, 3]", "`float4`"]);
}

#[test]
fn an_array_takes_the_parameters_type_if_that_holds_it() {
    let folder = Folder::with(&[("k.cl", COPIES)]);
    let run = |kernel| format!("run k.cl --launch copy_{kernel} --in a.npy --out out.npy");
    folder.write(
        "a.npy",
        shaped_npy(1, ">i8", "False", "2,", [-3, (1i64 << 24) + 1].map(i64::to_be_bytes).as_flattened()),
    );
    folder.fails(&run("float"), &["a.npy", "number 1 is 16777217"]);
    folder.fails(&run("uchar"), &["a.npy", "number 0 is -3"]);
    folder.succeeds("run k.cl --launch copy_int --in a.npy --out b.raw");
    assert_eq!(folder.ints("b.raw"), [-3, 16777217]);
    folder.write("a.npy", shaped_npy(1, "<f8", "False", "2,", [0.1, 1e300].map(f64::to_le_bytes).as_flattened()));
    folder.fails(&run("float"), &["a.npy", "number 1 is 1e300"]);
    folder.write("a.npy", shaped_npy(1, "<f8", "False", "2,", [0.1, 2.0].map(f64::to_le_bytes).as_flattened()));
    folder.fails(&run("int"), &["a.npy", "floats are not made into integers"]);
    folder.succeeds(&run("float"));
    assert_eq!(floats(&folder.read("out.npy")).1, [0.1, 2.0]);
}

/// Two pixels side by side. `rows` is what the file holds before compression, without the filter bytes.
fn picture(color: ColorType, depth: BitDepth, interlaced: bool, rows: &[&[u8]]) -> Vec<u8> {
    let mut info = png::Info::with_size(2, 1);
    info.color_type = color;
    info.bit_depth = depth;
    info.interlaced = interlaced;
    info.palette = (color == ColorType::Indexed).then(|| vec![255, 255, 255, 85, 85, 85].into());
    let data: Vec<u8> = rows.iter().flat_map(|row| [&[0][..], row].concat()).collect();
    let (low, high) =
        data.iter().fold((1, 0), |(low, high), &byte| (low + u32::from(byte), high + low + u32::from(byte)));
    let length = data.len() as u8;
    let mut file = Vec::new();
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
        assert_eq!(loaded("uchar4", "a.png", &file), [85, 85, 85, 255, 255, 255, 255, 255]);
    }
}
