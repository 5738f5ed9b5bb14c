//! What the vector instructions compute in one lane.
//!
//! Hardware approximates its `f32` transcendentals within 1 ULP; here they are correctly rounded. Its `f64` reciprocals
//! and roots are only first guesses, so here they keep 26 bits.

use lanewise_gcn_isa::{Kind, Op, Op::*};

use crate::float;

pub type OnBits = fn(u64, u64, u64) -> u64;
/// Takes and gives floats and integers as exact numbers; the signature says how the result is rounded or saturated.
pub type OnNumbers = fn(f64, f64, f64) -> f64;

pub fn bit_field(value: u64, offset: u32, width: u32, signed: bool) -> u64 {
    let shifted = if signed { (value as i64 >> offset) as u64 } else { value >> offset };
    let spare = 64 - width.min(64);
    match () {
        _ if width == 0 => 0,
        _ if signed => ((shifted << spare) as i64 >> spare) as u64,
        _ => shifted << spare >> spare,
    }
}

pub fn leading_zeros(value: u64) -> u64 {
    if value == 0 { u64::MAX } else { value.leading_zeros().into() }
}

pub fn trailing_zeros(value: u64) -> u64 {
    if value == 0 { u64::MAX } else { value.trailing_zeros().into() }
}

pub fn first_differing_bit(value: i32) -> u64 {
    leading_zeros(((value ^ value >> 31) as u64) << 32)
}

fn i24(value: u64) -> i64 {
    bit_field(value, 0, 24, true) as i64
}

fn u24(value: u64) -> u64 {
    value & 0xff_ffff
}

fn signed(value: u64) -> i64 {
    (value as i32).into()
}

fn short(value: u64) -> i64 {
    (value as i16).into()
}

fn median<T: Ord + Copy>(a: T, b: T, c: T) -> T {
    a.min(b).max(a.max(b).min(c))
}

fn bytes(value: u64) -> impl Iterator<Item = u64> {
    (0..4).map(move |index| value >> (8 * index) & 255)
}

fn permute(high: u64, low: u64, selectors: u64) -> u64 {
    let source = high << 32 | low;
    let pick = |selector: u64| match selector {
        ..8 => source >> (8 * selector) & 255,
        8..12 => 255 * (source >> (16 * (selector - 8) + 15) & 1),
        12 => 0,
        _ => 255,
    };
    bytes(selectors).enumerate().map(|(index, selector)| pick(selector) << (8 * index)).sum()
}

/// In full, so that `clamp` can saturate it. `signed` is for each factor.
pub fn dot([a, b]: [u64; 2], addend: i64, width: u32, signed: [bool; 2]) -> i64 {
    let product = |at: u32| bit_field(a, at, width, signed[0]) as i64 * bit_field(b, at, width, signed[1]) as i64;
    (0..32 / width).fold(addend, |sum, index| sum + product(index * width))
}

fn single(bits: u64) -> f64 {
    float::value(Kind::F32, bits)
}

/// A sum or product is given in full, so that its carry shows and `clamp` can saturate it.
pub fn on_bits(op: Op) -> Option<OnBits> {
    Some(match op {
        v_nop | v_mov_b32 | v_mov_b16 | v_mov_b64 => |a, _, _| a,
        v_lshl_add_u64 => |a, b, c| (a << (b & 7)).wrapping_add(c),
        v_not_b32 | v_not_b16 => |a, _, _| !a,
        v_bfrev_b32 => |a, _, _| a.reverse_bits() >> 32,
        v_ffbl_b32 => |a, _, _| trailing_zeros(a),
        v_ffbh_u32 => |a, _, _| leading_zeros(a << 32),
        v_ffbh_i32 => |a, _, _| first_differing_bit(a as i32),
        v_cvt_i32_i16 => |a, _, _| short(a) as u64,
        v_cvt_u32_u16 => |a, _, _| a,
        v_cndmask_b32 | v_cndmask_b16 => |a, b, c| if c != 0 { b } else { a },
        v_add_u32 | v_add_co_u32 | v_addc_co_u32 | v_add3_u32 | v_add_u16 | v_pk_add_u16 => |a, b, c| a + b + c,
        v_sub_u32 | v_sub_co_u32 | v_subb_co_u32 | v_sub_u16 | v_pk_sub_u16 => |a, b, c| a.wrapping_sub(b + c),
        v_subrev_u32 | v_subrev_co_u32 | v_subbrev_co_u32 | v_subrev_u16 => |a, b, c| b.wrapping_sub(a + c),
        v_add_i32 => |a, b, _| (signed(a) + signed(b)) as u64,
        v_sub_i32 => |a, b, _| (signed(a) - signed(b)) as u64,
        v_add_i16 | v_pk_add_i16 => |a, b, _| (short(a) + short(b)) as u64,
        v_sub_i16 | v_pk_sub_i16 => |a, b, _| (short(a) - short(b)) as u64,
        v_mul_lo_u32 | v_mul_lo_u16 | v_pk_mul_lo_u16 => |a, b, _| a * b,
        v_mad_u16 | v_mad_legacy_u16 | v_pk_mad_u16 | v_mad_u32_u16 | v_mad_u64_u32 => {
            |a, b, c| (a * b).wrapping_add(c)
        }
        v_mad_i16 | v_pk_mad_i16 => |a, b, c| (short(a) * short(b) + short(c)) as u64,
        v_mad_i32_i16 => |a, b, c| (short(a) * short(b) + signed(c)) as u64,
        v_mad_i64_i32 => |a, b, c| c.wrapping_add_signed(signed(a) * signed(b)),
        v_mul_hi_u32 => |a, b, _| (a * b) >> 32,
        v_mul_hi_i32 => |a, b, _| ((signed(a) * signed(b)) >> 32) as u64,
        v_mul_i32_i24 | v_mad_i32_i24 => |a, b, c| (i24(a) * i24(b) + signed(c)) as u64,
        v_mul_u32_u24 | v_mad_u32_u24 => |a, b, c| u24(a) * u24(b) + c,
        v_mul_hi_i32_i24 => |a, b, _| ((i24(a) * i24(b)) >> 32) as u64,
        v_mul_hi_u32_u24 => |a, b, _| (u24(a) * u24(b)) >> 32,
        v_min_u32 | v_min_u16 | v_pk_min_u16 => |a, b, _| a.min(b),
        v_max_u32 | v_max_u16 | v_pk_max_u16 => |a, b, _| a.max(b),
        v_min_i32 => |a, b, _| signed(a).min(signed(b)) as u64,
        v_max_i32 => |a, b, _| signed(a).max(signed(b)) as u64,
        v_min_i16 | v_pk_min_i16 => |a, b, _| short(a).min(short(b)) as u64,
        v_max_i16 | v_pk_max_i16 => |a, b, _| short(a).max(short(b)) as u64,
        v_min3_u32 | v_min3_u16 => |a, b, c| a.min(b).min(c),
        v_max3_u32 | v_max3_u16 => |a, b, c| a.max(b).max(c),
        v_med3_u32 | v_med3_u16 => median,
        v_minmax_u32 => |a, b, c| a.min(b).max(c),
        v_maxmin_u32 => |a, b, c| a.max(b).min(c),
        v_min3_i32 => |a, b, c| signed(a).min(signed(b)).min(signed(c)) as u64,
        v_max3_i32 => |a, b, c| signed(a).max(signed(b)).max(signed(c)) as u64,
        v_med3_i32 => |a, b, c| median(signed(a), signed(b), signed(c)) as u64,
        v_minmax_i32 => |a, b, c| signed(a).min(signed(b)).max(signed(c)) as u64,
        v_maxmin_i32 => |a, b, c| signed(a).max(signed(b)).min(signed(c)) as u64,
        v_min3_i16 => |a, b, c| short(a).min(short(b)).min(short(c)) as u64,
        v_max3_i16 => |a, b, c| short(a).max(short(b)).max(short(c)) as u64,
        v_med3_i16 => |a, b, c| median(short(a), short(b), short(c)) as u64,
        v_and_b32 | v_and_b16 => |a, b, _| a & b,
        v_or_b32 | v_or_b16 | v_or3_b32 => |a, b, c| a | b | c,
        v_xor_b32 | v_xor_b16 | v_xor3_b32 => |a, b, c| a ^ b ^ c,
        v_xnor_b32 => |a, b, _| !(a ^ b),
        v_and_or_b32 => |a, b, c| a & b | c,
        v_xad_u32 => |a, b, c| (a ^ b) + c,
        v_lshl_b32 | v_lshl_or_b32 => |a, b, c| a << (b & 31) | c,
        v_lshl_add_u32 => |a, b, c| (a << (b & 31)) + c,
        v_add_lshl_u32 => |a, b, c| (a + b) << (c & 31),
        v_lshr_b32 => |a, b, _| a >> (b & 31),
        v_ashr_i32 => |a, b, _| (signed(a) >> (b & 31)) as u64,
        v_lshlrev_b32 => |a, b, _| b << (a & 31),
        v_lshrrev_b32 => |a, b, _| b >> (a & 31),
        v_ashrrev_i32 => |a, b, _| (signed(b) >> (a & 31)) as u64,
        v_lshlrev_b16 | v_pk_lshlrev_b16 => |a, b, _| b << (a & 15),
        v_lshrrev_b16 | v_pk_lshrrev_b16 => |a, b, _| b >> (a & 15),
        v_ashrrev_i16 | v_pk_ashrrev_i16 => |a, b, _| (short(b) >> (a & 15)) as u64,
        v_lshl_b64 => |a, b, _| a << (b & 63),
        v_lshr_b64 => |a, b, _| a >> (b & 63),
        v_ashr_i64 => |a, b, _| (a as i64 >> (b & 63)) as u64,
        v_lshlrev_b64 => |a, b, _| b << (a & 63),
        v_lshrrev_b64 => |a, b, _| b >> (a & 63),
        v_ashrrev_i64 => |a, b, _| (b as i64 >> (a & 63)) as u64,
        v_bfm_b32 => |a, b, _| ((1 << (a & 31)) - 1) << (b & 31),
        v_bfe_u32 => |a, b, c| bit_field(a, b as u32 & 31, c as u32 & 31, false),
        v_bfe_i32 => |a, b, c| bit_field(signed(a) as u64, b as u32 & 31, c as u32 & 31, true),
        v_bfi_b32 => |a, b, c| a & b | !a & c,
        v_alignbit_b32 => |a, b, c| (a << 32 | b) >> (c & 31),
        v_alignbyte_b32 => |a, b, c| (a << 32 | b) >> (8 * (c & 3)),
        v_perm_b32 => permute,
        v_bcnt_u32_b32 => |a, b, _| u64::from(a.count_ones()) + b,
        // The third source is the mask of the lanes below this one.
        v_mbcnt_lo_u32_b32 => |a, b, c| u64::from((a & c).count_ones()) + b,
        v_mbcnt_hi_u32_b32 => |a, b, c| u64::from((a & c >> 32).count_ones()) + b,
        v_sad_u32 => |a, b, c| a.abs_diff(b) + c,
        v_sad_u16 => |a, b, c| (a & 0xffff).abs_diff(b & 0xffff) + (a >> 16).abs_diff(b >> 16) + c,
        v_sad_u8 => |a, b, c| bytes(a).zip(bytes(b)).map(|(a, b)| a.abs_diff(b)).sum::<u64>() + c,
        v_dot2_f32_f16 => |a, b, c| {
            let product = |at: u32| float::value(Kind::F16, a >> at) * float::value(Kind::F16, b >> at);
            float::rounded(Kind::F32, product(0) + product(16) + single(c))
        },
        v_pack_b32_f16 => |a, b, _| a | b << 16,
        v_cvt_pk_u16_u32 => |a, b, _| a.min(0xffff) | b.min(0xffff) << 16,
        v_cvt_pk_i16_i32 => |a, b, _| {
            [b, a].map(|x| signed(x).clamp(-32768, 32767) as u16).iter().fold(0, |x, &y| x << 16 | u64::from(y))
        },
        v_cvt_pk_u8_f32 => |a, b, c| c & !(255 << (8 * (b & 3))) | u64::from(single(a) as u8) << (8 * (b & 3)),
        v_cvt_pkrtz_f16_f32 => |a, b, _| float::half_toward_zero(single(a)) | float::half_toward_zero(single(b)) << 16,
        _ => return None,
    })
}

/// A NaN loses, and -0 is below +0.
fn min(a: f64, b: f64) -> f64 {
    if b.is_nan() || !a.is_nan() && a.total_cmp(&b).is_le() { a } else { b }
}

fn max(a: f64, b: f64) -> f64 {
    -min(-a, -b)
}

fn first_guess(value: f64) -> f64 {
    if value.is_normal() { f64::from_bits(value.to_bits() & !0 << 26) } else { value }
}

fn unfused(kind: Kind, a: f64, b: f64, c: f64) -> f64 {
    float::value(kind, float::flushed(kind, float::rounded(kind, a * b))) + c
}

fn legacy_product(a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { a * b }
}

fn fraction(value: f64, below_one: f64) -> f64 {
    if value.is_finite() { (value - value.floor()).min(below_one) } else { f64::NAN }
}

pub fn on_numbers(op: Op) -> Option<OnNumbers> {
    use std::f64::consts::TAU;
    Some(match op {
        v_cvt_i32_f32 | v_cvt_u32_f32 | v_cvt_i32_f64 | v_cvt_u32_f64 | v_cvt_i16_f16 | v_cvt_u16_f16 => |a, _, _| a,
        v_cvt_f32_f64 | v_cvt_f64_f32 | v_cvt_f16_f32 | v_cvt_f32_f16 | v_cvt_f32_i32 | v_cvt_f64_i32 => |a, _, _| a,
        v_cvt_f16_i16 => |a, _, _| a,
        v_cvt_f32_u32 | v_cvt_f64_u32 => |a, _, _| (a as i32 as u32).into(),
        v_cvt_f16_u16 => |a, _, _| (a as i16 as u16).into(),
        v_cvt_f32_ubyte0 => |a, _, _| (a as i32 as u8).into(),
        v_cvt_f32_ubyte1 => |a, _, _| ((a as i32 >> 8) as u8).into(),
        v_cvt_f32_ubyte2 => |a, _, _| ((a as i32 >> 16) as u8).into(),
        v_cvt_f32_ubyte3 => |a, _, _| ((a as i32 >> 24) as u8).into(),
        v_cvt_rpi_i32_f32 => |a, _, _| (a + 0.5).floor(),
        v_floor_f16 | v_floor_f32 | v_floor_f64 | v_cvt_flr_i32_f32 => |a, _, _| a.floor(),
        v_ceil_f16 | v_ceil_f32 | v_ceil_f64 => |a, _, _| a.ceil(),
        v_trunc_f16 | v_trunc_f32 | v_trunc_f64 => |a, _, _| a.trunc(),
        v_rndne_f16 | v_rndne_f32 | v_rndne_f64 => |a, _, _| a.round_ties_even(),
        v_fract_f16 => |a, _, _| fraction(a, 2047.0 / 2048.0),
        v_fract_f32 => |a, _, _| fraction(a, 1f32.next_down().into()),
        v_fract_f64 => |a, _, _| fraction(a, 1f64.next_down()),
        v_exp_f16 | v_exp_f32 => |a, _, _| libm::exp2(a),
        v_log_f16 | v_log_f32 => |a, _, _| libm::log2(a),
        v_rcp_f16 | v_rcp_f32 | v_rcp_iflag_f32 => |a, _, _| 1.0 / a,
        v_rsq_f16 | v_rsq_f32 => |a, _, _| 1.0 / a.sqrt(),
        v_sqrt_f16 | v_sqrt_f32 => |a, _, _| a.sqrt(),
        v_rcp_f64 => |a, _, _| first_guess(1.0 / a),
        v_rsq_f64 => |a, _, _| first_guess(1.0 / a.sqrt()),
        v_sqrt_f64 => |a, _, _| first_guess(a.sqrt()),
        v_sin_f16 | v_sin_f32 => |a, _, _| libm::sin(a.fract() * TAU),
        v_cos_f16 | v_cos_f32 => |a, _, _| libm::cos(a.fract() * TAU),
        v_frexp_mant_f16 | v_frexp_mant_f32 | v_frexp_mant_f64 => |a, _, _| libm::frexp(a).0,
        v_frexp_exp_i16_f16 | v_frexp_exp_i32_f32 | v_frexp_exp_i32_f64 => |a, _, _| libm::frexp(a).1.into(),
        v_ldexp_f16 | v_ldexp_f32 | v_ldexp_f64 => |a, b, _| libm::ldexp(a, b as i32),
        v_add_f16 | v_add_f32 | v_add_f64 | v_pk_add_f16 | v_pk_add_f32 => |a, b, _| a + b,
        v_sub_f16 | v_sub_f32 => |a, b, _| a - b,
        v_subrev_f16 | v_subrev_f32 => |a, b, _| b - a,
        v_mul_f16 | v_mul_f32 | v_mul_f64 | v_pk_mul_f16 | v_pk_mul_f32 => |a, b, _| a * b,
        v_mul_legacy_f32 => |a, b, _| legacy_product(a, b),
        v_min_f16 | v_min_f32 | v_min_f64 | v_pk_min_f16 => |a, b, _| min(a, b),
        v_max_f16 | v_max_f32 | v_max_f64 | v_pk_max_f16 => |a, b, _| max(a, b),
        v_min_legacy_f32 => |a, b, _| if a < b { a } else { b },
        v_max_legacy_f32 => |a, b, _| if a > b { a } else { b },
        v_min3_f16 | v_min3_f32 => |a, b, c| min(min(a, b), c),
        v_max3_f16 | v_max3_f32 => |a, b, c| max(max(a, b), c),
        v_minmax_f32 => |a, b, c| max(min(a, b), c),
        v_maxmin_f32 => |a, b, c| min(max(a, b), c),
        v_med3_f16 | v_med3_f32 => |a, b, c| match a.is_nan() || b.is_nan() || c.is_nan() {
            true => min(min(a, b), c),
            false => max(min(a, b), min(max(a, b), c)),
        },
        v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 => |a, b, c| unfused(Kind::F32, a, b, c),
        v_mad_f16 | v_mac_f16 => |a, b, c| unfused(Kind::F16, a, b, c),
        v_fma_f32 | v_fmac_f32 | v_fmamk_f32 | v_fmaak_f32 | v_fma_f16 | v_fmac_f16 | v_pk_fma_f16 => float::narrow_fma,
        v_pk_fma_f32 | v_fma_mix_f32 | v_fma_mixlo_f16 | v_fma_mixhi_f16 => float::narrow_fma,
        v_fma_f64 | v_fmac_f64 => f64::mul_add,
        v_div_fixup_f16 | v_div_fixup_f32 | v_div_fixup_f64 => float::div_fixup,
        _ => return None,
    })
}

/// Whether `f32` denormals are flushed whatever the mode.
pub fn always_flushes(op: Op) -> bool {
    matches!(op, v_mad_f32 | v_mac_f32 | v_madmk_f32 | v_madak_f32 | v_exp_f32 | v_log_f32)
        || matches!(op, v_rcp_f32 | v_rcp_iflag_f32 | v_rsq_f32 | v_sqrt_f32)
}
