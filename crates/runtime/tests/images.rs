//! Vulkan's own images and samplers, against the arithmetic that every other device does.

use lanewise_driver::BuildOptions;
use lanewise_input::Input;
use lanewise_runtime::{Argument, ImageFormat, ImageLayout, Program, Range, open_device};

const SOURCE: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/images.cl");

fn programs() -> [Program; 2] {
    let options = BuildOptions::default();
    let module = [Input::read(SOURCE.as_ref()).unwrap().load(&options.source, &mut String::new()).unwrap()];
    ["interp", "vulkan:images"].map(|device| Program::new(open_device(device).unwrap(), &module, "", &options).unwrap())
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
    let programs = programs();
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
