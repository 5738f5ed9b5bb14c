//! Wide code on the interpreter, which checks every byte that a lane touches.

use lanewise_interp::{Memory, call, run};
use lanewise_kir::{Cfg, EntityRef, FuncId, Function, Grid, Module, Op, parse};
use lanewise_vectorize::{Assumptions, Family, Target, Vectorized, abi, vectorize};

const TARGETS: [Target; 3] = [
    Target { lanes: 16, registers: 32, mask_registers: true, family: Family::X86 },
    Target { lanes: 8, registers: 16, mask_registers: false, family: Family::X86 },
    Target { lanes: 4, registers: 32, mask_registers: false, family: Family::Arm },
];

/// Copies `components` of `ty` from `in[index]` to `out[index]`, where the index counts in `stride` bytes.
fn copy(ty: &str, components: usize, stride: u64) -> Module {
    let list = |suffix: &str| (0..components).map(|i| format!("%v{i}{suffix}")).collect::<Vec<_>>().join(", ");
    let text = format!(
        "kernel @k(%out: ptr.global, %in: ptr.global, %width: i32) {{
         entry:
           %x: i32 = global_id 0
           %y: i32 = global_id 1
           %row: i32 = mul %y, %width
           %index: i32 = add %row, %x
           %wide: i64 = zext %index
           %offset: i64 = mul %wide, {stride}:i64
           %from: ptr.global = ptradd %in, %offset
           %to: ptr.global = ptradd %out, %offset
           {} = load 1 %from
           store 1 %to, {}
           return
         }}",
        list(&format!(": {ty}")),
        list("")
    );
    parse(&text).unwrap()
}

fn widened(module: &Module, target: Target, small_objects: bool) -> Vectorized {
    let assumed = Assumptions { small_objects, ..Assumptions::default() };
    vectorize(&module.functions[FuncId::new(0)], module, target, &assumed).unwrap()
}

/// The output after a launch of `width` by 2, of the kernel itself or of `wide`. The buffers end with the last value.
fn launch(module: &Module, wide: Option<&Function>, width: u64, bytes: usize) -> Vec<u8> {
    let grid = Grid { dimensions: 2, global_size: [width, 2, 1], ..Grid::linear(1, 1) };
    let mut output = vec![0xcd; bytes];
    let mut input = (0..bytes).map(|i| (i % 199) as u8).collect::<Vec<_>>();
    let to_bytes = |words: &[u64]| words.iter().flat_map(|word| word.to_le_bytes()).collect::<Vec<u8>>();
    let mut words = Vec::new();
    let mut range = to_bytes(&[0, 0, 0, width, 2, 1]);
    let mut memory = Memory::new(64);
    let args = [memory.add("out", &mut output).unwrap(), memory.add("in", &mut input).unwrap(), width];
    if let Some(wide) = wide {
        words.extend(to_bytes(&abi::launch_words(&grid, &args, &[])));
        let mut module = Module::default();
        let args = [memory.add("launch", &mut words).unwrap(), memory.add("range", &mut range).unwrap(), 0];
        let id = module.functions.push(wide.clone());
        call(&module, id, &args, &mut memory).unwrap();
    } else {
        run(module, FuncId::new(0), &grid, &args, &mut memory).unwrap();
    }
    output
}

#[test]
fn every_stride_touches_only_its_own_bytes() {
    let elements = [("i8", 1), ("i16", 2), ("f32", 4), ("i64", 8)];
    let layouts = [(1, 1), (1, 2), (2, 2), (3, 3), (3, 4), (4, 4), (2, 5), (1, 40)];
    for ((ty, size), (components, stride)) in
        elements.into_iter().flat_map(|element| layouts.map(|layout| (element, layout)))
    {
        let module = copy(ty, components, stride * size);
        for (target, small_objects) in TARGETS.into_iter().zip([true, true, false]) {
            let wide = widened(&module, target, small_objects).func;
            for width in [1, 64, 83] {
                let bytes = (((2 * width - 1) * stride + components as u64) * size) as usize;
                // A narrow gather reads whole aligned words.
                let bytes = if size < 4 && (stride > components as u64 || !target.mask_registers) {
                    bytes.next_multiple_of(4)
                } else {
                    bytes
                };
                let got = launch(&module, Some(&wide), width, bytes);
                let right = launch(&module, None, width, bytes);
                assert!(got == right, "{components} of {ty} every {stride}, width {width}, {target:?}");
            }
        }
    }
}

#[test]
fn rows_and_pixels_need_no_gather_and_full_gangs_no_mask() {
    for (module, target) in
        [copy("f32", 1, 4), copy("f32", 4, 16), copy("i8", 4, 4)].iter().flat_map(|x| TARGETS.map(|t| (x, t)))
    {
        let Vectorized { func, remarks, .. } = widened(module, target, true);
        let order = Cfg::new(&func).order;
        assert!(
            remarks.is_empty() && !func.insts_in(&order).any(|data| matches!(data.op, Op::Gather(_) | Op::Store(_))),
            "{func}"
        );
        assert!(
            func.insts_in(&order).any(|data| data.op == Op::StoreLanes && func.as_const(data.args[2]) == Some(1)),
            "{func}"
        );
    }
}

/// Each step has a barrier that may be skipped, a value that the group shares, and one of each work-item's own.
fn barriers_in_a_row(steps: usize) -> Module {
    let step = |k: usize| {
        let next = k + 1;
        format!(
            "step{k}(%x{k}: i32):
               %shared{k}: i32 = load 4 %out
               %waits{k}: i1 = icmp ugt %shared{k}, {k}:i32
               branch %waits{k}, wait{k}, join{k}
             wait{k}:
               store 4 %own, %x{k}
               barrier
               jump join{k}
             join{k}:
               %y{k}: i32 = mul %x{k}, %shared{k}
               jump step{next}(%y{k})\n"
        )
    };
    let text = format!(
        "kernel @k(%out: ptr.global) {{
         entry:
           %id: i64 = local_id 0
           %offset: i64 = shl %id, 2:i64
           %own: ptr.global = ptradd %out, %offset
           %first: i32 = load 4 %own
           jump step0(%first)
         {}
         step{steps}(%last: i32):
           store 4 %own, %last
           return
         }}",
        (0..steps).map(step).collect::<String>()
    );
    parse(&text).unwrap()
}

#[test]
fn code_grows_in_proportion_to_the_barriers() {
    let size = |steps| {
        let module = barriers_in_a_row(steps);
        let assumed = Assumptions { local_size: Some([16, 1, 1]), ..Assumptions::default() };
        vectorize(&module.functions[FuncId::new(0)], &module, TARGETS[0], &assumed).unwrap().func.value_count()
    };
    assert!(size(64) < 5 * size(16), "{} and {}", size(64), size(16));
}
