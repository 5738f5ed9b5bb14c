//! What only the Vulkan device has: limits, and scripts in RSoV's layout.

use lanewise_driver::{BuildOptions, compile_script_for_rsov, compile_script_for_vulkan};
use lanewise_input::read_ir;
use lanewise_kernel::Optimization;
use lanewise_runtime::vulkan::{Bound, Dispatch, Gpu, Pipeline, Region};
use lanewise_runtime::{Argument, Buffer, Program, Range, open_device};
use lanewise_vulkan::{Driver, ScriptInterface};

const ADD_IDS: &str = r#"
declare i64 @_Z13get_global_idj(i32)
declare i64 @_Z12get_group_idj(i32)
define spir_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %id = call i64 @_Z13get_global_idj(i32 0)
  %group = call i64 @_Z12get_group_idj(i32 0)
  %from = getelementptr i8, ptr addrspace(1) %in, i64 %id
  %to = getelementptr i8, ptr addrspace(1) %out, i64 %id
  %low = trunc i64 %group to i8
  store i8 %low, ptr addrspace(1) %to
  %seen = load i8, ptr addrspace(1) %from
  %next = add i8 %seen, 1
  store i8 %next, ptr addrspace(1) %to
  ret void
}"#;

fn add_ids(buffer: &Buffer, items: u64) -> lanewise_base::Result<()> {
    let program = Program::new(open_device("vulkan")?, &[read_ir(ADD_IDS.as_bytes())?], "", &BuildOptions::default())?;
    let range = Range { dimensions: 1, size: [items, 1, 1], offset: [0; 3], group: Some([1; 3]) };
    program.kernel("k")?.bind(&range, &[(); 2].map(|()| Argument::Buffer(Some(buffer.clone()))))?.run(&mut Vec::new())
}

#[test]
fn a_launch_of_too_many_groups_is_split_and_a_buffer_may_come_twice() {
    let buffer = Buffer::zeroed(70_003).unwrap();
    add_ids(&buffer, 70_001).unwrap();
    let expected: Vec<u8> = (0..70_001).map(|id| (id + 1) as u8).chain([0, 0]).collect();
    assert!(buffer.to_vec() == expected);
}

#[test]
fn the_host_and_kernels_see_each_others_changes_to_a_buffer_that_stays_on_the_device() {
    const ADD_ONE: &str = r#"
declare i64 @_Z13get_global_idj(i32)
define spir_kernel void @k(ptr addrspace(1) %data) {
  %id = call i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr i8, ptr addrspace(1) %data, i64 %id
  %old = load i8, ptr addrspace(1) %at
  %new = add i8 %old, 1
  store i8 %new, ptr addrspace(1) %at
  ret void
}"#;
    const LEN: usize = 70_001;
    let module = [read_ir(ADD_ONE.as_bytes()).unwrap()];
    let build = |device| Program::new(open_device(device).unwrap(), &module, "", &BuildOptions::default()).unwrap();
    let programs = ["vulkan", "vulkan", "cpu"].map(build);
    let (buffer, mut model, mut visit) = (Buffer::zeroed(LEN).unwrap(), vec![0u8; LEN], None);
    let mut state = 1u32;
    let mut below = |bound: usize| {
        state = state.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        (state >> 8) as usize % bound
    };
    for step in 0..400 {
        let (start, len) = [(0, LEN), (1024, 256), (4099, 256)][below(3)];
        let (part, expected) = (buffer.slice(start, len).unwrap(), &mut model[start..][..len]);
        match below(12) {
            0 => assert!(part.to_vec() == expected, "step {step}"),
            1 => (part.fill(&[step as u8]), expected.fill(step as u8)).0,
            4 if start == 1024 => {
                part.copy_from(&buffer.slice(step % 5, len).unwrap());
                model.copy_within(step % 5..step % 5 + len, start);
            }
            2 => visit = (visit.is_none() && below(3) == 0).then(|| part.visit()),
            choice => {
                // The CPU keeps the buffer on the host for good, so it comes last.
                let program = &programs[if choice == 3 { 1 + step / 350 } else { 0 }];
                let range = Range { dimensions: 1, size: [256, 1, 1], offset: [0; 3], group: None };
                let launch = program.kernel("k").unwrap().bind(&range, &[Argument::Buffer(Some(part))]).unwrap();
                launch.run(&mut Vec::new()).unwrap();
                expected[..256].iter_mut().for_each(|byte| *byte = byte.wrapping_add(1));
            }
        }
    }
    assert!(buffer.to_vec() == model);
}

#[test]
fn a_buffer_over_the_limit_is_refused() {
    let limit = open_device("vulkan").unwrap().info().max_buffer as usize;
    let error = add_ids(&Buffer::zeroed(limit + 8).unwrap(), 1).unwrap_err();
    assert!(error.message().contains("binds at most"), "{error}");
}

/// `in * scale * tint + table[x % count]`. The same arithmetic in Rust gives the expected cells.
const SCRIPT: &str = r#"
target datalayout = "e-p:32:32-i64:64-v128:64:128-n32-S64"
target triple = "armv7-none-linux-gnueabi"
%struct.rs_allocation = type { i32* }
@scale = common global float 0.0, align 4
@tint = common global <4 x float> zeroinitializer, align 16
@table = common global %struct.rs_allocation zeroinitializer, align 4
declare i32 @_Z19rsAllocationGetDimX13rs_allocation([1 x i32])
declare <4 x float> @_Z21rsGetElementAt_float413rs_allocationj([1 x i32], i32)
define <4 x float> @shade(<4 x float> %in, i32 %x) {
  %scale = load float, float* @scale
  %one = insertelement <4 x float> undef, float %scale, i32 0
  %all = shufflevector <4 x float> %one, <4 x float> undef, <4 x i32> zeroinitializer
  %tint = load <4 x float>, <4 x float>* @tint, align 8
  %scaled = fmul <4 x float> %in, %all
  %tinted = fmul <4 x float> %scaled, %tint
  %handle = load [1 x i32], [1 x i32]* bitcast (%struct.rs_allocation* @table to [1 x i32]*)
  %count = call i32 @_Z19rsAllocationGetDimX13rs_allocation([1 x i32] %handle)
  %at = urem i32 %x, %count
  %entry = call <4 x float> @_Z21rsGetElementAt_float413rs_allocationj([1 x i32] %handle, i32 %at)
  %sum = fadd <4 x float> %tinted, %entry
  ret <4 x float> %sum
}
!\23rs_export_var = !{!0, !1, !2}
!\23rs_export_foreach_name = !{!3, !4}
!\23rs_export_foreach = !{!5, !6}
!0 = !{!"scale", !"1"}
!1 = !{!"tint", !"float4"}
!2 = !{!"table", !"20"}
!3 = !{!"root"}
!4 = !{!"shade"}
!5 = !{!"0"}
!6 = !{!"43"}
"#;

#[test]
fn a_script_runs_with_its_variables_and_allocations() {
    let floats =
        |values: &[f32]| Buffer::from_bytes(&values.iter().flat_map(|x| x.to_le_bytes()).collect::<Vec<_>>()).unwrap();
    let (tint, table): ([f32; 4], Vec<f32>) = ([1.0, 2.0, -3.0, 0.5], (0..12).map(|i| 100.0 * i as f32).collect());
    let input: Vec<f32> = (0..4 * 5 * 3).map(|i| i as f32).collect();
    let expected: Vec<f32> =
        input.iter().enumerate().map(|(i, cell)| cell * 1.5 * tint[i % 4] + table[i / 4 % 5 % 3 * 4 + i % 4]).collect();
    let module = read_ir(SCRIPT.as_bytes()).unwrap();
    for (interface, optimization) in [
        (ScriptInterface::Rsov, Optimization::Full),
        (ScriptInterface::Sized, Optimization::Full),
        (ScriptInterface::Sized, Optimization::Minimal),
    ] {
        let shader = match interface {
            ScriptInterface::Rsov => compile_script_for_rsov(&module, "").unwrap(),
            ScriptInterface::Sized => compile_script_for_vulkan(&module, "", optimization, Driver::Any).unwrap().shader,
        };
        let mut buffers: Vec<Buffer> = (0..13).map(|_| Buffer::zeroed(0).unwrap()).collect();
        buffers[0] = floats(&[&[1.5, 0.0], &tint[..]].concat());
        buffers[1] = floats(&[0, 16, 3, 0, 0].map(f32::from_bits));
        (buffers[2], buffers[3], buffers[12]) = (floats(&[0.0; 60]), floats(&input), floats(&table));
        let pipeline =
            Pipeline::new(&Gpu::open().unwrap(), &shader.words, "entry_shade", &[], buffers.len()).unwrap().into();
        let region = match interface {
            ScriptInterface::Rsov => Region { groups: [5, 3, 1], pushed: Vec::new() },
            ScriptInterface::Sized => Region { groups: [1; 3], pushed: [5u32, 3, 1].map(u32::to_le_bytes).concat() },
        };
        let bound = buffers.iter().map(|buffer| Bound::new(buffer.clone(), true)).collect();
        Dispatch { pipeline, buffers: bound, regions: vec![region] }.run().unwrap();
        assert_eq!(buffers[2].to_vec(), floats(&expected).to_vec());
    }
}
