//! A picture reaches a kernel whole, and comes out in the same shape.

use image::{ColorType, DynamicImage, ImageBuffer, ImageEncoder, Rgba};

use crate::support::Folder;

const KERNELS: &str = "
    #define COPY(T) kernel void copy_##T(global const T *a, global T *b) { b[get_global_id(0)] = a[get_global_id(0)]; }
    COPY(uchar) COPY(uchar4) COPY(ushort) COPY(float) COPY(uint)
    kernel void twice(global const float *a, global float *b) { b[get_global_id(0)] = 2 * a[get_global_id(0)]; }
    kernel void rgb(global const uchar *a, global uchar *b) {
        int i = get_global_id(1) * get_global_size(0) + get_global_id(0);
        for (int c = 0; c < 3; c++) b[3 * i + c] = a[3 * i + c];
    }
    typedef struct { uchar r, g, b; } Rgb;
    kernel void members(global const Rgb *a, global Rgb *b) { b[get_global_id(0)] = a[get_global_id(0)]; }
    kernel void green(global const uchar *rgba, global uchar *b) { b[get_global_id(0)] = rgba[4 * get_global_id(0) + 1]; }
    kernel void image(read_only image2d_t a, write_only image2d_t b) {
        int2 at = (int2)(get_global_id(0), get_global_id(1));
        write_imagef(b, at, read_imagef(a, at));
    }";

const SCRIPT: &str = "#pragma version(1)
    rs_allocation mask, colours;
    static ushort at(rs_allocation from, int x, int y) { return rsGetElementAt_ushort(from, x, y); }
    uchar RS_KERNEL grey(uchar in) { return in; }
    ushort RS_KERNEL masked(uint32_t x, uint32_t y) { return at(mask, x, y) + 0 * rsGetElementAt_uchar4(colours, x, y).a; }
    void copy(rs_allocation from, rs_allocation to) {
        for (int i = 0; i < 30; i++) rsSetElementAt_uchar(to, rsGetElementAt_uchar(from, i), i);
    }";

fn with_kernels() -> Folder {
    let folder = Folder::with(&[("k.cl", KERNELS)]);
    folder.succeeds("compile k.cl --target llvm -o k.ll");
    folder
}

fn launch(kernel: &str, input: &str, output: &str) -> String {
    format!("run k.ll --device interp --launch {kernel} --in {input} --out {output}")
}

/// Saves 6x5 pixels of noise.
fn noise(folder: &Folder, name: &str, color: ColorType) -> DynamicImage {
    let mut random = fastrand::Rng::with_seed(1);
    let all = DynamicImage::from(ImageBuffer::from_fn(6, 5, |_, _| Rgba([(); 4].map(|()| random.u16(..)))));
    let picture: DynamicImage = match color {
        ColorType::L8 => all.to_luma8().into(),
        ColorType::La8 => all.to_luma_alpha8().into(),
        ColorType::Rgb8 => all.to_rgb8().into(),
        ColorType::Rgba8 => all.to_rgba8().into(),
        ColorType::L16 => all.to_luma16().into(),
        ColorType::La16 => all.to_luma_alpha16().into(),
        ColorType::Rgb16 => all.to_rgb16().into(),
        _ => all,
    };
    picture.save(folder.path(name)).unwrap();
    picture
}

fn opened(folder: &Folder, name: &str) -> DynamicImage {
    image::load_from_memory(&folder.read(name)).unwrap()
}

#[test]
fn every_kind_of_pixel_survives_a_copy() {
    use ColorType::*;
    let folder = with_kernels();
    for (colors, own) in [([L8, La8, Rgb8, Rgba8], "copy_uchar"), ([L16, La16, Rgb16, Rgba16], "copy_ushort")] {
        for color in colors {
            let picture = noise(&folder, "a.png", color);
            for kernel in [own, "copy_float", "image"] {
                folder.succeeds(&launch(kernel, "a.png", "b.png"));
                assert_eq!(opened(&folder, "b.png"), picture, "{kernel}");
            }
        }
    }
}

#[test]
fn a_kernel_that_takes_whole_pixels_gets_them() {
    let folder = with_kernels();
    let picture = noise(&folder, "a.png", ColorType::Rgb8);
    let result = |kernel| {
        folder.succeeds(&launch(kernel, "a.png", "b.png"));
        opened(&folder, "b.png")
    };
    assert_eq!(result("rgb"), picture);
    assert_eq!(result("members"), picture);
    assert_eq!(result("copy_uchar4"), picture.to_rgba8().into());
    assert_eq!(result("copy_uint"), picture.to_rgba8().into());
    let green: Vec<u8> = picture.as_bytes().iter().skip(1).step_by(3).copied().collect();
    assert_eq!(result("green").as_bytes(), green);
}

#[test]
fn a_suffix_in_any_case_chooses_the_format() {
    let folder = with_kernels();
    for (color, kernel, names) in [
        (ColorType::Rgb8, "copy_uchar", "b.BMP b.Tif b.webp b.gif b.ppm b.pam"),
        (ColorType::L8, "copy_uchar", "b.bmp b.tiff b.gif b.pgm"),
        (ColorType::Rgb16, "copy_ushort", "b.tif b.ppm"),
    ] {
        let picture = noise(&folder, "a.png", color);
        for name in names.split(' ') {
            folder.succeeds(&launch(kernel, "a.png", name));
            assert_eq!(image::guess_format(&folder.read(name)).ok(), image::ImageFormat::from_path(name).ok());
            folder.succeeds(&launch(kernel, name, "c.png"));
            assert_eq!(opened(&folder, "c.png"), picture, "{name}");
        }
    }
    let picture = noise(&folder, "a.png", ColorType::Rgb8);
    folder.succeeds(&launch("copy_uchar4", "a.png", "b.JPG"));
    assert!(folder.read("b.JPG").starts_with(&[0xff, 0xd8]));
    assert!(opened(&folder, "b.JPG").as_bytes().iter().zip(picture.as_bytes()).all(|(a, b)| a.abs_diff(*b) < 24));
}

#[test]
fn a_photograph_is_turned_upright() {
    let folder = with_kernels();
    let picture = noise(&folder, "a.png", ColorType::Rgb8);
    let mut file = Vec::new();
    let mut encoder = image::codecs::jpeg::JpegEncoder::new(&mut file);
    // One entry: the orientation is 6, a quarter turn.
    encoder.set_exif_metadata(b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0\x06\0\0\0\0\0\0\0".to_vec()).unwrap();
    encoder.write_image(picture.as_bytes(), 6, 5, ColorType::Rgb8.into()).unwrap();
    folder.write("a.jpg", &file);
    folder.succeeds(&launch("copy_uchar", "a.jpg", "b.png"));
    assert_eq!(opened(&folder, "b.png"), opened(&folder, "a.jpg").rotate90());
    folder.write("a.jpg", &file[..file.len() - 10]);
    folder.fails(&launch("copy_uchar", "a.jpg", "out.png"), &["a.jpg", "cut short"]);
}

#[test]
fn what_cannot_pass_whole_is_refused() {
    let folder = with_kernels();
    let deep = noise(&folder, "deep.png", ColorType::Rgb16);
    noise(&folder, "clear.png", ColorType::Rgba8);
    let frames = [deep.to_rgba8(), deep.fliph().to_rgba8()].map(image::Frame::new);
    let mut film = Vec::new();
    image::codecs::gif::GifEncoder::new(&mut film).encode_frames(frames).unwrap();
    folder.write("film.gif", film);
    folder.write("text.jpg", "four");
    for (kernel, input, output, fault) in [
        ("copy_uchar4", "deep.png", "out.png", "uchar4::deep.png"),
        ("copy_ushort", "deep.png", "out.bmp", "16 bits"),
        ("copy_uchar", "clear.png", "out.jpg", "not opaque"),
        ("copy_uchar", "clear.png", "out.pgm", "not grey"),
        ("twice", "clear.png", "out.png", "from 0 to 1"),
        ("copy_uchar", "clear.png", "out.HEIC", "a .heic picture"),
        ("copy_uchar", "uchar:2x2x5", "out.png", "two dimensions"),
        ("copy_uchar", "film.gif", "out.png", "several frames"),
        ("copy_uchar", "uchar:4:text.jpg", "out.raw", "neither a picture"),
    ] {
        folder.fails(&launch(kernel, input, output), &[fault]);
    }
    folder.succeeds(&launch("copy_uchar4", "uchar4::deep.png", "b.png"));
    assert_eq!(opened(&folder, "b.png"), deep.to_rgba8().into());
}

#[test]
fn a_script_gets_a_picture_in_the_type_that_it_reads() {
    let folder = Folder::with(&[("s.rs", SCRIPT)]);
    let grey = noise(&folder, "grey.png", ColorType::L8);
    let deep = noise(&folder, "deep.png", ColorType::L16);
    noise(&folder, "rgb.png", ColorType::Rgb8);
    folder.succeeds(
        "run s.rs --alloc a=grey.png --launch grey --in a --out a.png --set mask=deep.png --set colours=grey.png \
         --launch masked --out b.png --alloc c=uchar --invoke copy=grey.png,c --save c=c.png",
    );
    assert_eq!(["a.png", "b.png", "c.png"].map(|name| opened(&folder, name)), [grey.clone(), deep, grey]);
    folder.fails("run s.rs --launch grey --in rgb.png --out out.png", &["rgb.png", "`uchar`", "not grey"]);
}
