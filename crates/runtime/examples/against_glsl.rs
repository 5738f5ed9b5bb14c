//! Six kernels beside the shaders in `bench/glsl`, which `glslangValidator` compiles.
//!
//! Without arguments, it times both on the Vulkan device. The buffers stay there, so the best of several rounds has no
//! copy from the host in it. With `mesa`, it counts the instructions that Mesa's AMD driver makes of each, which needs
//! no GPU. A second argument names the features, as in `storage8+images`.

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;
use std::time::Instant;

use lanewise_driver::{Abilities, BuildOptions, kernels_for};
use lanewise_input::Input;
use lanewise_kir::Grid;
use lanewise_library::image_unit::Shape;
use lanewise_runtime::vulkan::{Bound, Dispatch, Gpu, Loaded, Pipeline, Region, Sets, Slot};
use lanewise_runtime::{Binding, Buffer, ImageFormat, ImageLayout};
use lanewise_vulkan::{Features, ImageUse};

type Outcome<T> = Result<T, Box<dyn Error>>;

const ROUNDS: usize = 7;
const SMOOTH: u32 = 0x23;
const NEAREST: u32 = 0x12;

/// What a kernel takes before its values. The first is the output.
#[derive(Clone, Copy)]
enum Data {
    /// This many, of a word for each work-item.
    Buffers(usize),
    /// Two, and a sampler that is a literal.
    Images(u32),
}

struct Case {
    name: &'static str,
    size: [u64; 2],
    group: [u64; 2],
    data: Data,
    values: &'static [u32],
}

#[rustfmt::skip]
const CASES: [Case; 6] = [
    Case { name: "saxpy", size: [1 << 21, 1], group: [128, 1], data: Data::Buffers(3), values: &[2.5f32.to_bits(), 1 << 21] },
    Case { name: "convolve5x5", size: [640, 360], group: [128, 1], data: Data::Buffers(3), values: &[640, 360] },
    Case { name: "sgemm_tiled", size: [192, 192], group: [16, 16], data: Data::Buffers(3), values: &[192, 192] },
    Case { name: "to_grey", size: [1 << 21, 1], group: [128, 1], data: Data::Buffers(2), values: &[1 << 21] },
    Case { name: "resize", size: [640, 360], group: [128, 1], data: Data::Images(SMOOTH), values: &[0.001f32.to_bits(); 2] },
    Case { name: "sharpen", size: [640, 360], group: [128, 1], data: Data::Images(NEAREST), values: &[0.25f32.to_bits()] },
];

impl Case {
    fn grid(&self) -> Grid {
        let [global_size, local_size] = [self.size, self.group].map(|[x, y]| [x, y, 1]);
        Grid { dimensions: 2, global_size, local_size, offset: [0; 3] }
    }

    fn buffers(&self) -> Outcome<Vec<Buffer>> {
        let [width, height] = self.size.map(|size| size as usize);
        // Sums of products of these are exact, so both programs must give the same bits.
        let input: Vec<u8> = (0..width * height).flat_map(|i| ((i % 5) as f32 / 64.0).to_le_bytes()).collect();
        let image = |_| {
            let format = ImageFormat::plain(1, 32, true, false).expect("one channel of floats is a format");
            let layout = ImageLayout { format, size: [width, height, 1], pitches: [4 * width, input.len()] };
            layout.allocate().map(|(whole, pixels)| {
                pixels.write(&input);
                whole
            })
        };
        let buffers: Result<_, _> = match self.data {
            Data::Buffers(count) => (0..count).map(|_| Buffer::from_bytes(&input)).collect(),
            Data::Images(_) => (0..2).map(image).collect(),
        };
        Ok(buffers?)
    }

    fn sets(&self) -> Sets {
        let image = |usage| Slot::Image(usage, Some(Shape { dimensions: 2, is_array: false }));
        match self.data {
            Data::Buffers(count) => vec![vec![Slot::Buffer; count]],
            Data::Images(bits) => {
                vec![vec![Slot::Sampler(bits)], vec![image(ImageUse::Storage), image(ImageUse::Sampled)]]
            }
        }
    }

    fn ours(&self, gpu: &Arc<Gpu>, bench: &Path, features: Features) -> Outcome<Dispatch> {
        let options = BuildOptions::default();
        let beside = bench.join(format!("glsl/{}.cl", self.name));
        let path = if beside.exists() { beside } else { bench.join(format!("kernels/{}.cl", self.name)) };
        let module = Input::read(&path)?.load(&options.source, &mut Default::default())?;
        let kernels = kernels_for(&[&module], self.name, &options, Abilities::Images(features.image_access()))?;
        let values = self.values.iter().map(|&bits| Binding::Bits(bits.into()));
        let params: Vec<Binding> = self.buffers()?.into_iter().map(Binding::Buffer).chain(values).collect();
        Ok(Loaded::new(gpu, &kernels[0], features)?.dispatch(&self.grid(), &params)?)
    }

    fn peer(&self, gpu: &Arc<Gpu>, bench: &Path) -> Outcome<Dispatch> {
        let compiled = std::env::temp_dir().join(format!("lanewise-{}.spv", std::process::id()));
        let source = bench.join(format!("glsl/{}.comp", self.name));
        Command::new("glslangValidator").args(["-V", "--quiet", "-o"]).arg(&compiled).arg(source).status()?;
        let words: Vec<u32> =
            std::fs::read(&compiled)?.as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect();
        std::fs::remove_file(compiled)?;
        let bound = |(buffer, index)| Bound::new(buffer, index == 0);
        let pushed = self.values.iter().flat_map(|value| value.to_le_bytes()).collect();
        Ok(Dispatch {
            pipeline: Pipeline::with_sets(gpu, &words, "main", &[], self.sets())?.into(),
            buffers: self.buffers()?.into_iter().zip(0..).map(bound).collect(),
            regions: vec![Region { groups: self.grid().groups().map(|count| count as u32), pushed }],
        })
    }
}

fn time(name: &str, sides: &[Dispatch; 2]) -> Outcome<()> {
    let mut best = [f64::INFINITY; 2];
    for (side, dispatch) in sides.iter().enumerate().cycle().take(2 * ROUNDS) {
        let began = Instant::now();
        dispatch.run()?;
        best[side] = best[side].min(began.elapsed().as_secs_f64() * 1e3);
    }
    let [ours, theirs] = sides.each_ref().map(|side| side.buffers[0].buffer.to_vec());
    assert!(ours == theirs, "the results of {name} differ");
    println!("{name:12}{:8.2} ms, GLSL{:8.2} ms, {:.2} times its time", best[0], best[1], best[0] / best[1]);
    Ok(())
}

/// Runs this program again on a driver that only compiles, and reads the statistics that it prints for each pipeline.
fn count_instructions(features: Option<&String>) -> Outcome<()> {
    let mut command = Command::new(std::env::current_exe()?);
    command.env("RADV_FORCE_FAMILY", "navi21").env("RADV_DEBUG", "shaderstats,nocache");
    let output = command.arg("compile").args(features).output()?;
    let printed = String::from_utf8([output.stdout, output.stderr].concat())?;
    let counts: Vec<f64> =
        printed.lines().filter_map(|line| line.strip_prefix("Instructions: ")?.parse().ok()).collect();
    if !output.status.success() || counts.len() != 2 * CASES.len() {
        return Err(format!("Mesa's AMD driver did not compile every shader:\n{printed}").into());
    }
    for (case, [ours, theirs]) in CASES.iter().zip(counts.as_chunks().0) {
        println!("{:12}{ours:6} instructions, GLSL{theirs:6}, {:.2} times as many", case.name, ours / theirs);
    }
    Ok(())
}

fn main() -> Outcome<()> {
    let args: Vec<String> = std::env::args().collect();
    let mode = args.get(1).map_or("time", String::as_str);
    if mode == "mesa" {
        return count_instructions(args.get(2));
    }
    let gpu = Gpu::open()?;
    let features = args.get(2).map_or(Ok(gpu.features() - Features::FMA), |names| names.parse())?;
    let bench = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../bench");
    println!("{}", gpu.name());
    for case in &CASES {
        let sides = [case.ours(&gpu, &bench, features)?, case.peer(&gpu, &bench)?];
        if mode == "time" {
            time(case.name, &sides)?;
        }
    }
    Ok(())
}
