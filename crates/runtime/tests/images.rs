//! Vulkan's own images and samplers, and the CPU's copies for each format, against the arithmetic that serves all.

use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_runtime::{Argument, ImageFormat, ImageLayout, Program, Range, open_device};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/images.cl");

/// For the interpreter and for `device`.
fn programs(device: &str) -> [Program; 2] {
    let options = BuildOptions::default();
    let module = [Input::read(SOURCE.as_ref()).unwrap().load(&options.source, &mut Default::default()).unwrap()];
    ["interp", device].map(|device| Program::new(open_device(device).unwrap(), &module, "", &options).unwrap())
}

/// Runs a work-item for each pixel, and gives the first image. Rows are padded by a pixel.
fn run(
    program: &Program,
    kernel: &str,
    format: ImageFormat,
    size: [usize; 3],
    sampler: Option<u32>,
) -> lanewise_base::Result<Vec<u8>> {
    let row = format.pixel_bytes() * (size[0] + 1);
    let layout = ImageLayout { format, size, pitches: [row, row * size[1]] };
    let [(to, written), (from, read)] = [(); 2].map(|()| layout.allocate().unwrap());
    let holds_floats = format == ImageFormat::plain(4, 32, true, false).unwrap();
    let word = |index: usize| {
        if holds_floats { ((index * 7 % 16) as f32).to_bits() } else { index as u32 * 0x0123_4567 % 0xfedc_ba98 }
    };
    read.write(&(0..read.len() / 4).flat_map(|index| word(index % 200).to_le_bytes()).collect::<Vec<_>>());
    written.fill(&[0x40]);
    let mut arguments = vec![Argument::Buffer(Some(to)), Argument::Buffer(Some(from.clone()))];
    if let Some(bits) = sampler {
        arguments.extend([Argument::Bytes(bits.to_le_bytes().into()), Argument::Buffer(Some(from))]);
    }
    let range = Range { dimensions: 3, size: size.map(|size| size as u64), offset: [0; 3], group: None };
    program.kernel(kernel)?.bind(&range, &arguments)?.run(&mut Vec::new())?;
    Ok(written.to_vec())
}

#[test]
fn every_shape_and_sampler_gives_the_interpreters_pixels() {
    let programs = programs("vulkan:images");
    let floats = ImageFormat::plain(4, 32, true, false).unwrap();
    let agree = |kernel: &str, format, size, sampler| {
        let [expected, found] = programs.each_ref().map(|program| run(program, kernel, format, size, sampler).unwrap());
        assert_eq!(found, expected, "{kernel} with {sampler:x?}");
    };
    let shapes =
        [("line", [8, 1, 1]), ("lines", [4, 3, 1]), ("plane", [4, 8, 1]), ("planes", [4, 2, 3]), ("volume", [4, 2, 4])];
    shapes.into_iter().for_each(|(kernel, size)| agree(kernel, floats, size, None));
    for sampler in [0x12, 0x14, 0x22, 0x13, 0x17, 0x19, 0x25, 0x27, 0x29] {
        agree("given", floats, [4, 4, 1], Some(sampler));
    }
    for (kernel, is_signed) in [("with_sign", true), ("without_sign", false)] {
        for (channels, bits) in [(4, 8), (2, 16), (1, 32)] {
            agree(kernel, ImageFormat::plain(channels, bits, false, is_signed).unwrap(), [4, 4, 1], None);
        }
    }

    let alpha = ImageFormat::all().find(|format| format.order == 0x10b1 && format.channel == floats.channel).unwrap();
    let error = run(&programs[1], "plane", alpha, [4, 4, 1], None).unwrap_err();
    assert!(error.message().contains("this format in the images of"), "{error}");
}

#[test]
fn one_kernel_takes_more_formats_than_the_cpu_makes_copies_for() {
    let programs = programs("cpu");
    for format in ImageFormat::all() {
        let [expected, found] = programs.each_ref().map(|x| run(x, "without_sign", format, [3, 2, 1], None).unwrap());
        assert_eq!(found, expected, "order {:x}, channel {:x}", format.order, format.channel);
    }
}

#[test]
fn every_normalised_value_reads_as_its_rounded_quotient() {
    let [_, program] = programs("cpu");
    let size = [256, 256, 1];
    let image = |format: ImageFormat| {
        let row = format.pixel_bytes() * size[0];
        ImageLayout { format, size, pitches: [row, row * size[1]] }.allocate().unwrap()
    };
    for (bits, is_signed) in [(8, false), (8, true), (16, false), (16, true)] {
        let (from, read) = image(ImageFormat::plain(1, bits, false, is_signed).unwrap());
        let (to, written) = image(ImageFormat::plain(1, 32, true, false).unwrap());
        let greatest = (1 << (bits - u32::from(is_signed))) - 1;
        let values = (0..1 << bits).map(|count: i32| greatest - count);
        read.write(&Vec::from_iter(values.clone().flat_map(|x| x.to_le_bytes().into_iter().take(bits as usize / 8))));
        let range = Range { dimensions: 2, size: size.map(|size| size as u64), offset: [0; 3], group: None };
        let arguments = [to, from].map(|image| Argument::Buffer(Some(image)));
        program.kernel("copy").unwrap().bind(&range, &arguments).unwrap().run(&mut Vec::new()).unwrap();
        let quotients = Vec::from_iter(values.flat_map(|x| (x as f32 / greatest as f32).max(-1.0).to_le_bytes()));
        assert!(written.to_vec().starts_with(&quotients), "{bits} bits, signed: {is_signed}");
    }
}
