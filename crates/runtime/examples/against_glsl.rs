//! Times three kernels on the Vulkan device beside the shaders in `bench/glsl`, which `glslangValidator` compiles.
//! The buffers stay on the device, so the best of several rounds has no copy in it.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use lanewise_driver::{BuildOptions, kernels};
use lanewise_input::Input;
use lanewise_kir::Grid;
use lanewise_runtime::vulkan::{Bound, Dispatch, Gpu, Loaded, Pipeline, Region};
use lanewise_runtime::{Binding, Buffer};

const ROUNDS: usize = 7;
/// A kernel's name, size, group and two values.
type Case = (&'static str, [u64; 2], [u64; 2], [u32; 2]);
const CASES: [Case; 3] = [
    ("saxpy", [1 << 21, 1], [128, 1], [2.5f32.to_bits(), 1 << 21]),
    ("convolve5x5", [640, 360], [128, 1], [640, 360]),
    ("sgemm_tiled", [192, 192], [16, 16], [192, 192]),
];

fn main() -> Result<(), Box<dyn Error>> {
    let gpu = Gpu::open()?;
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench");
    let options = BuildOptions::default();
    println!("{}", gpu.name());
    for (name, [width, height], [x, y], values) in CASES {
        // Sums of products of these are exact, so both programs must give the same bits.
        let input: Vec<u8> = (0..width * height).flat_map(|i| ((i % 5) as f32 / 64.0).to_le_bytes()).collect();
        let buffers = || {
            [vec![0; input.len()], input.clone(), input.clone()]
                .map(|bytes| Buffer::from_bytes(&bytes))
                .into_iter()
                .collect()
        };
        let ours: Result<Vec<Buffer>, _> = buffers();
        let theirs: Result<Vec<Buffer>, _> = buffers();
        let ours = ours?;
        let theirs = theirs?;
        let grid = Grid { dimensions: 2, global_size: [width, height, 1], local_size: [x, y, 1], offset: [0; 3] };

        let module =
            Input::read(&bench.join(format!("kernels/{name}.cl")))?.load(&options.source, &mut String::new())?;
        let params: Vec<Binding> =
            ours.iter().cloned().map(Binding::Buffer).chain(values.map(|bits| Binding::Bits(bits.into()))).collect();
        let own = Loaded::new(&gpu, &kernels(&[&module], name, &options)?[0])?.dispatch(&grid, &params)?;

        let compiled = std::env::temp_dir().join(format!("lanewise-{}.spv", std::process::id()));
        Command::new("glslangValidator")
            .args(["-V", "--quiet", "-o"])
            .arg(&compiled)
            .arg(bench.join(format!("glsl/{name}.comp")))
            .status()?;
        let words: Vec<u32> =
            std::fs::read(&compiled)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        std::fs::remove_file(compiled)?;
        let peer = Dispatch {
            pipeline: Pipeline::new(&gpu, &words, "main", &[], theirs.len())?.into(),
            buffers: theirs
                .iter()
                .zip(0..)
                .map(|(buffer, index)| Bound { buffer: buffer.clone(), is_written: index == 0 })
                .collect(),
            regions: vec![Region {
                groups: grid.groups().map(|count| count as u32),
                pushed: values.map(u32::to_le_bytes).concat(),
            }],
        };

        let mut best = [f64::INFINITY; 2];
        for (side, dispatch) in [&own, &peer].into_iter().enumerate().cycle().take(2 * ROUNDS) {
            let began = Instant::now();
            dispatch.run()?;
            best[side] = best[side].min(began.elapsed().as_secs_f64() * 1e3);
        }
        assert!(ours[0].to_vec() == theirs[0].to_vec(), "the results of {name} differ");
        println!("{name:12}{:8.2} ms, GLSL{:8.2} ms, {:.2} times its time", best[0], best[1], best[0] / best[1]);
    }
    Ok(())
}
