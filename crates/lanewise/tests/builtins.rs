//! OpenCL C's library at its edges. A case is an expression and the constant that it must equal, bit for bit.

use lanewise::{Argument, Buffer, Device, Program};

/// `V` hides a value from the optimiser.
const PRELUDE: &str = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#define V(x) ({ volatile __typeof__(x) hidden = (x); hidden; })
#define PUT(at, x) { __typeof__(x) value = (x); for (int i = 0; i < sizeof value; i++) to[128 * (at) + i] = ((uchar *)&value)[i]; }
";

fn check(table: &str) {
    let cases: Vec<(&str, &str)> = table.lines().map(|line| line.trim().rsplit_once(" == ").unwrap()).collect();
    let statement = |(index, (expression, right)): (usize, &(&str, &str))| {
        format!("PUT({}, ({expression})) PUT({}, (__typeof__({expression})){right})\n", 2 * index, 2 * index + 1)
    };
    let body: String = cases.iter().enumerate().map(statement).collect();
    let source = format!("{PRELUDE}kernel void k(global uchar *to, global long *g) {{\n{body}}}");
    for device in ["interp", "cpu"] {
        let program = Program::from_source(&Device::open(device).unwrap(), &source, "").unwrap();
        let to = Buffer::zeroed(256 * cases.len()).unwrap();
        let scratch = Buffer::zeroed(128).unwrap();
        program.launch("k", &[1], None, &[Argument::buffer(&to), Argument::buffer(&scratch)]).unwrap();
        let words = to.to_vec::<u64>().unwrap();
        let wrong = cases.iter().zip(words.chunks(32)).filter(|(_, pair)| pair[..16] != pair[16..]);
        let wrong: Vec<_> = wrong.map(|(case, pair)| format!("{case:?} gives {:x?}", &pair[..2])).collect();
        assert!(wrong.is_empty(), "on {device}: {wrong:#?}");
    }
}

#[test]
fn conversions_saturate_and_round() {
    check(
        "convert_uchar4_sat(V((int4)(-1, 256, 7, INT_MIN))) == (0, 255, 7, 0)
        convert_char_sat(V(200u)) == 127
        convert_uint_sat(V(-1l)) == 0
        convert_long_sat(V(ULONG_MAX)) == LONG_MAX
        convert_int4_sat(V((float4)(NAN, 3e9f, -3e9f, -1.9f))) == (0, INT_MAX, INT_MIN, -1)
        convert_ulong2_sat(V((double2)(1e30, -0.5))) == (ULONG_MAX, 0)
        convert_int4_rte(V((float4)(0.5f, 1.5f, -2.5f, 2.6f))) == (0, 2, -2, 3)
        convert_short2_rtp(V((float2)(0.1f, -0.9f))) == (1, 0)
        convert_short2_rtn(V((float2)(0.9f, -0.1f))) == (0, -1)
        convert_float2_rtz(V((int2)(INT_MAX, -16777219))) == (0x1.fffffep30f, -16777218.0f)
        convert_float2_rtp(V((int2)(16777217, -16777219))) == (16777218.0f, -16777218.0f)
        convert_float2_rtn(V((ulong2)(ULONG_MAX, 16777219))) == (0x1.fffffep63f, 16777218.0f)
        convert_double_rtn(V(LONG_MIN + 1)) == -0x1p63
        convert_float4_rtz(V((double4)(1e300, -1e-300, 1 + 0x1.fp-24, -INFINITY))) == (FLT_MAX, -0.0f, 1.0f, -INFINITY)
        convert_float2_rtp(V((double2)(1e-300, -1e300))) == (0x1p-149f, -FLT_MAX)
        ({ vstore_half_rtn(V(-1e-9f), 0, (global half *)g); vload_half(0, (global half *)g); }) == -0x1p-24f
        ({ vstore_half_rtz(V(1e9), 0, (global half *)g); vload_half(0, (global half *)g); }) == 65504.0f
        ({ vstore_half(V(1 + 0x1p-11 + 0x1p-40), 0, (global half *)g); vload_half(0, (global half *)g); }) == 0x1.004p0f
        ({ vstorea_half3(V((float3)(1, 2, 3)), 1, (global half *)g); vload_half2(2, (global half *)g); }) == (1, 2)",
    );
}

#[test]
fn integers_do_not_overflow_on_the_way() {
    check(
        "abs(V((char2)(-128, -3))) == (128, 3)
        abs_diff(V(LONG_MIN), LONG_MAX) == ULONG_MAX
        hadd(V(UINT_MAX), UINT_MAX - 1) == (UINT_MAX - 1)
        rhadd(V(INT_MIN), INT_MIN + 1) == (INT_MIN + 1)
        mad_sat(V((long4)(LONG_MIN, LONG_MAX, 1l << 62, -3)), (long4)(-1, -2, 2, 5), (long4)(0, 5, -1, 20)) == (LONG_MAX, LONG_MIN, LONG_MAX, 5)
        mad_sat(V(ULONG_MAX), 1ul, 1ul) == ULONG_MAX
        mad_sat(V((uchar)16), (uchar)16, (uchar)0) == 255
        mul_hi(V(-1l), 1l) == -1
        rotate(V((uchar)0x81), (uchar)9) == 3
        upsample(V((short)-1), (ushort)2) == -65534
        clamp(V((ushort2)(0, 65535)), (ushort)3, (ushort)40000) == (3, 40000)
        clz(V((short2)(0, 1))) == (16, 15)
        select((int2)(1), (int2)(2), V((uint2)(1, 0x80000000))) == (1, 2)
        select(1, 2, V(4u)) == 2
        all(V((char2)(-1, 1))) + 2 * any(V((char2)(-1, 1))) == 2
        shuffle2((int2)(1, 2), (int2)(3, 4), V((uint4)(3, 4, 6, 1))) == (4, 1, 3, 2)
        ({ *g = -5; atom_add(g, 1l << 40); atom_cmpxchg(g, 0, 1); atomic_max((global uint *)g, 9u); *g; }) == ((1l << 40) - 5)",
    );
}

#[test]
fn floats_come_apart_exactly() {
    check(
        "round(V((float4)(0x1.fffffep-2f, -0.5f, 2.5f, -0.1f))) == (0.0f, -1.0f, 3.0f, -0.0f)
        ({ int e; (double2)(frexp(V(0x1.8p-1070), &e), e); }) == (0.75, -1069)
        ({ float whole; fract(V(-0x1p-30f), &whole); }) == 0x1.fffffep-1f
        ({ double whole; (double2)(modf(V(-(double)INFINITY), &whole), whole); }) == (-0.0, -INFINITY)
        ({ int q; (float2)(remquo(V(-7.0f), 2.0f, &q), q); }) == (1, -4)
        ({ int sign; lgamma_r(V(-2.5f), &sign); sign; }) == -1
        ilogb(V((float4)(0, 0x1p-140f, INFINITY, NAN))) == (FP_ILOGB0, -140, INT_MAX, FP_ILOGBNAN)
        nextafter(V((float4)(0, 1, -1, FLT_MAX)), (float4)(-1, 0, -2, INFINITY)) == (-0x1p-149f, 0x1.fffffep-1f, -0x1.000002p0f, INFINITY)
        ldexp(V((float2)(0x1.8p-100f, 1)), -49) == (0x1p-148f, 0x1p-49f)
        maxmag(V(-3.0f), 2.0f) + fdim(V(1.0f), 5.0f) == -3
        sign(V((float4)(NAN, -0.0f, -7, 7))) == (0.0f, -0.0f, -1, 1)
        isless(V((double2)(1, NAN)), (double2)(2)) == (-1, 0)
        isnormal(V(1e-310)) + 2 * signbit(V(-0.0f)) == 2
        sqrt(V((half)9)) + exp2(V((half)3)) == 11",
    );
}

/// AVX2's estimate takes a denormal as zero.
#[test]
fn reciprocal_roots_keep_denormals() {
    check(
        "isnan(rsqrt(V(-0x1p-133f))) == 1
        rsqrt(V(0x1p-140f)) == 0x1p70f
        rsqrt(V(-0.0f)) == -INFINITY
        rsqrt(V(INFINITY)) == 0",
    );
}

#[test]
fn geometry_survives_extreme_lengths() {
    check(
        "length(V((float2)(0x3p100f, 0x4p100f))) == 0x5p100f
        distance(V((double2)(0x3p-1070, 0)), (double2)(0, 0x4p-1070)) == 0x5p-1070
        round(100 * normalize(V((float2)(0x3p-140f, -0x4p-140f)))) == (60, -80)
        round(100 * normalize(V((float4)(INFINITY, -5, -INFINITY, 0)))) == (71, -0.0f, -71, 0)
        normalize(V((float2)(0))) == (0, 0)
        cross(V((float4)(1, 2, 3, 9)), (float4)(4, 5, 6, 9)) == (-3, 6, -3, 0)",
    );
}

#[test]
fn a_group_copies_together() {
    let source = "kernel void k(global int *data) {
        local int tile[5];
        event_t done = async_work_group_strided_copy(tile, data, 5, 2, 0);
        wait_group_events(1, &done);
        done = async_work_group_copy(data + 5, tile, 5, 0);
        wait_group_events(1, &done);
    }";
    for device in ["interp", "cpu"] {
        let program = Program::from_source(&Device::open(device).unwrap(), source, "").unwrap();
        let data = Buffer::from_slice(&Vec::from_iter(0..10i32)).unwrap();
        program.launch("k", &[2, 2], Some(&[2, 2]), &[Argument::buffer(&data)]).unwrap();
        assert_eq!(data.to_vec::<i32>().unwrap(), [0, 1, 2, 3, 4, 0, 2, 4, 6, 8]);
    }
}
