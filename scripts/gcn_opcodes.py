#!/usr/bin/env python3
"""Writes crates/gpu/gcn-isa/src/table.rs: asks llvm-mc-22 for each instruction's opcode and name on each generation.

To add an instruction, add its name below under its format and signature, and run this from the project's root.
The signature letters are explained in crates/gpu/gcn-isa/src/op.rs. `a|b` lists other spellings to try, and
`{x,y}` expands as in a shell.
"""

from __future__ import annotations

import re
import subprocess
from collections.abc import Iterator
from pathlib import Path

# One processor of each generation in crates/gpu/gcn-isa/src/generation.rs, and its major number.
CPUS = {"verde": 6, "bonaire": 7, "tonga": 8, "gfx906": 9, "gfx908": 9, "gfx90a": 9, "gfx942": 9, "gfx950": 9}
CPUS |= {"gfx1012": 10, "gfx1030": 10, "gfx1100": 11, "gfx1150": 11, "gfx1201": 12}
# These have bit layouts or hazards of their own there, which the back end does not know.
LEFT_OUT = {"Image": ["gfx90a", "gfx942", "gfx950", "gfx1201"], "Export": ["gfx1150", "gfx1201"]}
FP8 = "{fp8,bf8}_{fp8,bf8}"
FLOAT_TESTS = "{f,lt,eq,le,gt,lg,ge,o,u,nge,nlg,ngt,nle,neq,nlt,tru}"
INTEGER_TESTS = "{f,lt,eq,le,gt,ne,ge,t}"
ATOMICS = "{swap,add,sub,smin,umin,smax,umax,and,or,xor,inc,dec}"
LDS_ATOMICS = "{add,sub,rsub,inc,dec,min,max}"
SAMPLING = "{,_c}{,_cl,_l,_b,_b_cl,_lz}{,_o}"
INSTRUCTIONS = f"""
Sop2 b:bb s_{{add,sub,addc,subb,min,max,bfe}}_u32 s_{{add,sub,min,max,ashr,mul,bfe,absdiff}}_i32 s_mul_hi_{{u,i}}32
Sop2 b:bb s_{{cselect,and,or,xor,andn2,orn2,nand,nor,xnor,lshl,lshr,bfm}}_b32 s_lshl{{1,2,3,4}}_add_u32
Sop2 b:bb s_pack_{{ll,lh,hh,hl}}_b32_b16
Sop2 q:qq s_{{cselect,and,or,xor,andn2,orn2,nand,nor,xnor}}_b64
Sop2 q:qb s_{{lshl,lshr}}_b64 s_{{ashr,bfe}}_i64 s_bfe_u64
Sop2 q:bb s_bfm_b64
Sop2 q:qq s_{{add_nc,sub_nc,mul}}_u64
Sop2 b:bb s_{{add,sub,mul,min,max,fmac}}_f32
Sop1 b:b s_cvt_f32_{{i,u}}32 s_cvt_{{i,u}}32_f32 s_sendmsg_rtn_b32
Sop1 q:b s_sendmsg_rtn_b64
Sop1 :b s_barrier_signal
Sop1 b:b s_{{mov,cmov,not,wqm,brev,bitset0,bitset1}}_b32 s_{{bcnt1,ff1,flbit}}_i32_b32 s_flbit_i32 s_sext_i32_i{{8,16}}
Sop1 b:b s_abs_i32 s_{{and,or,xor,andn2,orn2,andn1}}_saveexec_b32 s_movrel{{s,d}}_b32
Sop1 q:q s_{{mov,cmov,not,wqm,brev,swappc}}_b64 s_{{and,or,xor,andn2,orn2,andn1}}_saveexec_b64
Sop1 b:q s_{{bcnt1,ff1,flbit}}_i32_b64
Sop1 q: s_getpc_b64
Sop1 :q s_setpc_b64
Sopc :bb s_cmp_{{eq,lg,gt,ge,lt,le}}_{{i,u}}32 s_bitcmp{{0,1}}_b32
Sopc :qq s_cmp_{{eq,lg}}_u64
Sopc :qb s_bitcmp{{0,1}}_b64
Sopk b: s_{{movk,cmovk,addk,mulk}}_i32 s_getreg_b32
Sopk :b s_cmpk_{{eq,lg,gt,ge,lt,le}}_{{i,u}}32 s_setreg_b32 s_waitcnt_vscnt
Sopk :K s_setreg_imm32_b32
Sopp : s_nop s_endpgm s_branch s_cbranch_{{scc0,scc1,vccz,vccnz,execz,execnz}} s_barrier s_waitcnt s_sleep s_setprio
Sopp : s_sendmsg s_sendmsghalt s_trap s_icache_inv s_incperflevel s_decperflevel s_code_end s_clause s_delay_alu
Sopp : s_wait_{{load,store,sample,bvh,exp,ds,km}}cnt s_wait_{{load,store}}cnt_dscnt s_barrier_wait
Sopp : s_waitcnt_depctr|s_wait_alu s_inst_prefetch s_round_mode s_denorm_mode s_sethalt
Smem b:q s_load_dword
Smem q:q s_load_dwordx2
Smem 4:q s_load_dwordx4
Smem 8:q s_load_dwordx8
Smem X:q s_load_dwordx16
Smem 3:q s_load_dwordx3|s_load_b96
Smem b:q s_load_{{u,i}}{{8,16}}
Smem b:4 s_buffer_load_dword
Smem q:4 s_buffer_load_dwordx2
Smem 4:4 s_buffer_load_dwordx4
Smem q: s_memtime s_memrealtime
Smem : s_dcache_{{inv,wb}}{{,_vol}} s_gl1_inv
Valu : v_nop
Valu b:b v_{{mov,not,bfrev,ffbl,movrels,movreld}}_b32 v_ffbh_{{u,i}}32
Valu q:q v_mov_b64
Valu b:b v_permlane64_b32
Valu b:bss v_permlane{{,x}}16_b32
Valu q:qbq v_lshl_add_u64
Valu d:ddA v_fmac_f64
Valu s:b v_readfirstlane_b32
Valu s:bs v_readlane_b32
Valu b:ss v_writelane_b32
Valu f:f v_{{fract,trunc,ceil,rndne,floor,exp,log,log_clamp,rcp,rcp_legacy,rcp_iflag,rsq,rsq_clamp,rsq_legacy}}_f32
Valu f:f v_{{sqrt,sin,cos,frexp_mant}}_f32
Valu d:d v_{{fract,trunc,ceil,rndne,floor,rcp,rsq,rsq_clamp,sqrt,frexp_mant}}_f64
Valu h:h v_{{fract,trunc,ceil,rndne,floor,rcp,rsq,sqrt,exp,log,sin,cos,frexp_mant}}_f16
Valu b:f v_cvt_{{i32,u32,flr_i32,rpi_i32}}_f32 v_frexp_exp_i32_f32
Valu b:d v_cvt_{{i,u}}32_f64 v_frexp_exp_i32_f64
Valu f:b v_cvt_f32_{{i32,u32,ubyte0,ubyte1,ubyte2,ubyte3}}
Valu d:b v_cvt_f64_{{i,u}}32
Valu f:d v_cvt_f32_f64
Valu d:f v_cvt_f64_f32
Valu h:f v_cvt_f16_f32
Valu f:h v_cvt_f32_f16
Valu h:w v_cvt_f16_{{i,u}}16
Valu w:h v_cvt_{{i,u}}16_f16 v_frexp_exp_i16_f16
Valu w:w v_{{mov,not}}_b16
Valu b:w v_cvt_i32_i16 v_cvt_u32_u16
Valu f:ff v_{{add,sub,subrev,mul,mul_legacy,min,max,min_legacy,max_legacy}}_f32
Valu d:dd v_{{add,mul,min,max}}_f64
Valu h:hh v_{{add,sub,subrev,mul,min,max}}_f16
Valu f:fb v_ldexp_f32
Valu d:db v_{{ldexp,trig_preop}}_f64
Valu h:hw v_ldexp_f16
Valu b:ff v_cvt_pkrtz_f16_f32 v_cvt_pknorm_{{i,u}}16_f32
Valu b:hh v_pack_b32_f16
Valu b:bb v_mul{{,_hi}}_i32_i24 v_mul{{,_hi}}_u32_u24 v_{{min,max,mul_hi}}_{{i,u}}32 v_mul_lo_u32 v_ashr{{,rev}}_i32
Valu b:bb v_{{lshr,lshl}}{{,rev}}_b32 v_{{and,or,xor,xnor,bfm}}_b32 v_{{bcnt,mbcnt_lo,mbcnt_hi}}_u32_b32
Valu b:bb v_add_u32|v_add_nc_u32 v_sub_u32|v_sub_nc_u32 v_subrev_u32|v_subrev_nc_u32 v_cvt_pk_u16_u32 v_cvt_pk_i16_i32
Valu b:bb v_add_i32|v_add_nc_i32 v_sub_i32|v_sub_nc_i32
Valu w:ww v_add_u16|v_add_nc_u16 v_sub_u16|v_sub_nc_u16 v_subrev_u16 v_mul_lo_u16 v_{{min,max}}_{{i,u}}16
Valu w:ww v_{{lshlrev,lshrrev,and,or,xor}}_b16 v_ashrrev_i16 v_add_i16|v_add_nc_i16 v_sub_i16|v_sub_nc_i16
Valu bm:bb v_add_co_u32|v_add_u32|v_add_i32 v_sub_co_u32|v_sub_u32|v_sub_i32 v_subrev_co_u32|v_subrev_u32|v_subrev_i32
Valu bm:bbm v_addc_co_u32|v_addc_u32|v_add_co_ci_u32 v_subb_co_u32|v_subb_u32|v_sub_co_ci_u32
Valu bm:bbm v_subbrev_co_u32|v_subbrev_u32|v_subrev_co_ci_u32
Valu f:ffm v_cndmask_b32
Valu h:hhm v_cndmask_b16
Valu f:ffA v_{{mac,fmac}}_f32
Valu h:hhA v_{{mac,fmac}}_f16
Valu f:fKf v_{{madmk,fmamk}}_f32
Valu f:ffK v_{{madak,fmaak}}_f32
Valu f:fff v_{{mad,mad_legacy,fma,cubeid,cubesc,cubetc,cubema,min3,max3,med3,div_fixup,div_fmas,minmax,maxmin}}_f32
Valu d:ddd v_{{fma,div_fixup,div_fmas}}_f64
Valu h:hhh v_{{fma,mad,div_fixup,min3,max3,med3}}_f16
Valu fm:fff v_div_scale_f32
Valu dm:ddd v_div_scale_f64
Valu b:bbb v_mad_i32_i24 v_mad_u32_u24 v_{{bfe,min3,max3,med3,minmax,maxmin}}_{{i,u}}32 v_{{lerp,sad,sad_hi,msad}}_u8
Valu b:bbb v_{{bfi,alignbit,alignbyte,perm,lshl_or,and_or,or3,xor3}}_b32 v_{{sad,xad,lshl_add,add_lshl,add3}}_u32
Valu b:bbb v_sad_u16
Valu b:fbb v_cvt_pk_u8_f32
Valu w:www v_{{mad,min3,max3,med3}}_{{i,u}}16 v_mad_legacy_u16
Valu b:wwb v_mad_u32_u16 v_mad_i32_i16
Valu qm:bbq v_mad_u64_u32 v_mad_i64_i32
Valu q:qb v_{{lshl,lshr}}_b64 v_ashr_i64
Valu q:bq v_{{lshl,lshr}}rev_b64 v_ashrrev_i64
Valu q:qbq v_{{qsad,mqsad}}_pk_u16_u8
Valu 4:qb4 v_mqsad_u32_u8
Valu m:hh v_cmp{{,x}}_{FLOAT_TESTS}_f16
Valu m:ff v_cmp{{,x}}_{FLOAT_TESTS}_f32
Valu m:dd v_cmp{{,x}}_{FLOAT_TESTS}_f64
Valu m:ww v_cmp{{,x}}_{INTEGER_TESTS}_i16 v_cmp{{,x}}_{INTEGER_TESTS}_u16
Valu m:bb v_cmp{{,x}}_{INTEGER_TESTS}_i32 v_cmp{{,x}}_{INTEGER_TESTS}_u32
Valu m:qq v_cmp{{,x}}_{INTEGER_TESTS}_i64 v_cmp{{,x}}_{INTEGER_TESTS}_u64
Valu m:hw v_cmp{{,x}}_class_f16
Valu m:fb v_cmp{{,x}}_class_f32
Valu m:db v_cmp{{,x}}_class_f64
Packed b:bb v_pk_{{add,sub,min,max}}_{{i,u}}16 v_pk_mul_lo_u16 v_pk_{{lshl,lshr}}rev_b16 v_pk_ashrrev_i16
Packed b:bb v_pk_{{add,mul,min,max}}_f16
Packed b:bbb v_pk_mad_{{i,u}}16 v_pk_fma_f16 v_dot2_i32_i16 v_dot2_u32_u16 v_dot4_i32_i8 v_dot4_u32_u8 v_dot8_i32_i4
Packed b:bbb v_dot8_u32_u4 v_dot2_f32_f16
Packed f:fff v_fma_mix_f32
Packed h:fff v_fma_mix{{lo,hi}}_f16
Packed q:qq v_pk_{{add,mul}}_f32 v_pk_mov_b32
Packed q:qqq v_pk_fma_f32
Matrix Y:bbY v_mfma_f32_32x32x1f32 v_mfma_i32_32x32x4i8 v_mfma_f32_32x32x2bf16
Matrix X:bbX v_mfma_f32_{{16x16x1,32x32x2}}f32 v_mfma_i32_{{16x16x4,32x32x8}}i8 v_mfma_f32_{{16x16x2,32x32x4}}bf16
Matrix 4:bb4 v_mfma_f32_{{4x4x1,16x16x4}}f32 v_mfma_i32_{{4x4x4,16x16x16}}i8 v_mfma_f32_{{4x4x2,16x16x8}}bf16
Matrix Y:qqY v_mfma_f32_32x32x4{{f16,bf16_1k}}
Matrix X:qqX v_mfma_f32_{{16x16x4,32x32x8}}{{f16,bf16_1k}} v_mfma_i32_32x32x16_i8
Matrix X:qqX v_mfma_f32_32x32x4_xf32 v_mfma_f32_32x32x16_{FP8}
Matrix 4:qq4 v_mfma_f32_{{4x4x4,16x16x16}}{{f16,bf16_1k}} v_mfma_i32_16x16x32_i8
Matrix 4:qq4 v_mfma_f32_16x16x8_xf32 v_mfma_f32_16x16x32_{FP8}
Matrix X:44X v_mfma_f32_32x32x16_{{f16,bf16}} v_mfma_i32_32x32x32_i8
Matrix 4:444 v_mfma_f32_16x16x32_{{f16,bf16}} v_mfma_i32_16x16x64_i8
Matrix 8:qq8 v_mfma_f64_16x16x4f64
Matrix q:qqq v_mfma_f64_4x4x4f64
Packed 8:888 v_wmma_{{f32,f16}}_16x16x16_f16 v_wmma_{{f32,bf16}}_16x16x16_bf16
Packed 8:448 v_wmma_i32_16x16x16_iu8 v_wmma_f32_16x16x16_{{f16,bf16}}_gfx12
Packed 8:qq8 v_wmma_i32_16x16x16_iu4 v_wmma_i32_16x16x{{16_iu8,32_iu4}}_gfx12 v_wmma_f32_16x16x16_{FP8}_gfx12
Packed 4:444 v_wmma_{{f16_16x16x16_f16,bf16_16x16x16_bf16}}_gfx12
Packed 8:bb8 v_wmma_i32_16x16x16_iu4_gfx12
Interp f:fA v_interp_p2_f32
Interp f:f v_interp_p1_f32
Interp f: v_interp_mov_f32
Lds b:b ds_read_{{b32,i8,u8,i16,u16}} ds_read_{{u8,i8,u16}}_d16{{,_hi}} ds_swizzle_b32
Lds q:b ds_read_b64 ds_read2{{,st64}}_b32
Lds 3:b ds_read_b96
Lds 4:b ds_read_b128 ds_read2{{,st64}}_b64
Lds :bb ds_write_b{{8,16,32}} ds_write_b{{8,16}}_d16_hi ds_{LDS_ATOMICS}_u32 ds_{{min,max}}_i32 ds_{{and,or,xor}}_b32
Lds :bb ds_{{add,min,max}}_f32
Lds :bq ds_write_b64 ds_{LDS_ATOMICS}_u64 ds_{{min,max}}_{{i,f}}64 ds_{{and,or,xor}}_b64
Lds :b3 ds_write_b96
Lds :b4 ds_write_b128
Lds :bbb ds_write2{{,st64}}_b32 ds_cmpst_b32|ds_cmpstore_b32
Lds :bqq ds_write2{{,st64}}_b64 ds_cmpst_b64|ds_cmpstore_b64
Lds b:bb ds_{LDS_ATOMICS}_rtn_u32 ds_{{min,max}}_rtn_i32 ds_{{and,or,xor,wrxchg}}_rtn_b32 ds_{{add,min,max}}_rtn_f32
Lds b:bb ds_{{,b}}permute_b32
Lds q:bq ds_{LDS_ATOMICS}_rtn_u64 ds_{{min,max}}_rtn_{{i,f}}64 ds_{{and,or,xor,wrxchg}}_rtn_b64
Lds b:bbb ds_cmpst_rtn_b32|ds_cmpstore_rtn_b32
Lds q:bqq ds_cmpst_rtn_b64|ds_cmpstore_rtn_b64
Buffer : buffer_wbinvl1{{,_sc,_vol}} buffer_gl{{0,1}}_inv buffer_{{wbl2,invl2,inv}}
Flat : global_{{inv,wb}}
Buffer :b buffer_atomic_fadd|buffer_atomic_add_f32 buffer_atomic_pk_add_f16
Buffer :b buffer_atomic_fmin|buffer_atomic_min_f32 buffer_atomic_fmax|buffer_atomic_max_f32
Buffer :q buffer_atomic_fadd_x2|buffer_atomic_add_f64
Buffer :q buffer_atomic_fmin_x2|buffer_atomic_min_f64 buffer_atomic_fmax_x2|buffer_atomic_max_f64
Image : image_{{load,store}}{{,_mip}} image_get_{{resinfo,lod}} image_atomic_{ATOMICS} image_atomic_cmpswap
Image : image_{{sample,gather4}}{SAMPLING} image_sample{{,_c}}_{{d,cd}}{{,_cl}}{{,_o}}
Export : exp
"""
for family, prefix in ("Buffer", "buffer"), ("Flat", "flat"):
    INSTRUCTIONS += f"""
{family} b: {prefix}_load_{{ubyte,sbyte,ushort,sshort,dword}} {prefix}_load_{{ubyte,sbyte,short}}_d16{{,_hi}}
{family} :b {prefix}_store_{{byte,short,dword,byte_d16_hi,short_d16_hi}} {prefix}_atomic_{ATOMICS}
{family} :q {prefix}_atomic_cmpswap {prefix}_atomic_{ATOMICS}_x2
{family} :4 {prefix}_atomic_cmpswap_x2"""
    for count, width in enumerate("q34", 2):
        INSTRUCTIONS += (
            f"\n{family} {width}: {prefix}_load_dwordx{count}\n{family} :{width} {prefix}_store_dwordx{count}"
        )
for family, prefix in ("Buffer", "buffer"), ("Typed", "tbuffer"):
    for count, width in enumerate("bq34", 1):
        channels, packed = "xyzw"[:count], "bbqq"[count - 1]
        INSTRUCTIONS += f"""
{family} {width}: {prefix}_load_format_{channels}\n{family} :{width} {prefix}_store_format_{channels}
{family} {packed}: {prefix}_load_format_d16_{channels}\n{family} :{packed} {prefix}_store_format_d16_{channels}"""

WIDTHS = {"q": 2, "d": 2, "3": 3, "4": 4, "8": 8, "X": 16, "Y": 32}


def expand(pattern: str) -> list[str]:
    found = re.search(r"\{([^}]*)\}", pattern)
    if not found:
        return [pattern]
    return [name for part in found[1].split(",") for name in expand(pattern.replace(found[0], part, 1))]


def register(file: str, first: int, width: int) -> str:
    return f"{file}{first}" if width == 1 else f"{file}[{first}:{first + width - 1}]"


def samples(family: str, signature: str, name: str, major: int) -> list[str]:
    """Ways to write the instruction, of which the first that assembles counts."""
    letters = signature.replace(":", "").replace("A", "")
    # This ending tells two operations apart that have one name and operands of different sizes.
    name = name.removesuffix("_gfx12")
    apart = 32 if "mfma" in name else 16

    def operands(file: str, half: str = "") -> list[str]:
        special = {"m": "vcc" if major < 10 else "vcc_lo", "s": "m0" if "writelane" in name else "s0", "K": "0x12345"}
        return [
            special.get(x) or register(file, apart * i, WIDTHS.get(x, 1)) + (half if x in "hw" else "")
            for i, x in enumerate(letters)
        ]

    scalars, vectors = ", ".join(operands("s")), ", ".join(operands("v"))
    if family == "Valu":
        skip = 1 if "cmpx" in name and major >= 10 else 0
        name = name.replace("_tru_", "_t_") if major >= 11 else name
        lists = [", ".join(operands("v", half)[skip:]) for half in ("", ".l")]
        return [f"{name}{suffix} {text}" for suffix in ("_e64", "") for text in lists]
    if family == "Image":
        sampler = ", s[8:11]" if re.search("sample|gather|lod", name) else ""
        data, mask = ("v[0:3]", 1) if "gather" in name else ("v[0:1]", 3) if "cmpswap" in name else ("v0", 1)
        tail = f"s[0:7]{sampler} dmask:{mask}" + (" dim:SQ_RSRC_IMG_1D" if major >= 10 else "")
        return [f"{name} {data}, {register('v', 4, count)}, {tail}" for count in range(1, 7)]
    unpacked = register("v", 0, len(name.rsplit("_", 1)[-1]))
    buffers = [f"{data}, off, s[0:3], s4" for data in (vectors, unpacked)] if letters else [""]
    tails = {
        "Sopk": [f"{scalars}, 0", "null, 0", f"0, {scalars}"],
        "Sopp": ["", "0"],
        "Smem": [f"{scalars}, 0", scalars],
        "Sop1": [scalars, scalars.replace("s16", "131"), "-1"],
        "Packed": [vectors],
        "Matrix": [vectors],
        "Interp": ["v0, v1, attr0.x", "v0, p0, attr0.x"],
        "Lds": [vectors],
        "Buffer": buffers,
        "Typed": buffers,
        "Flat": [f"{vectors}, v[8:9]", f"v[8:9], {vectors}"] if letters else [""],
        "Export": ["mrt0 v0, v0, v0, v0"],
    }
    return [f"{name} {tail}" for tail in tails.get(family, [scalars])]


def opcode(family: str, code: int, major: int) -> int:
    def bits(low: int, count: int) -> int:
        return code >> low & (1 << count) - 1

    old = major < 8
    middle = major in (8, 9)
    newest = major >= 11
    if major == 12 and family in ("Smem", "Buffer", "Typed", "Flat"):
        return bits(13, 6) if family == "Smem" else bits(14, 8)
    if family == "Valu":
        if bits(31, 1):
            return bits(17, 9) if old else bits(16, 10)
        if bits(25, 6) == 63:
            return bits(9, 8) + (320 if middle else 384)
        return bits(17, 8) if bits(25, 6) == 62 else bits(25, 6) + 256
    return {
        "Sop2": bits(23, 7),
        "Sop1": bits(8, 8),
        "Sopc": bits(16, 7),
        "Sopk": bits(23, 5),
        "Sopp": bits(16, 7),
        "Smem": bits(22, 5) if old else bits(18, 8),
        "Packed": bits(16, 7),
        "Matrix": bits(16, 7),
        "Interp": bits(16, 2),
        "Lds": bits(17, 8) if middle else bits(18, 8),
        "Buffer": bits(18, 8),
        "Typed": bits(15, 4) if middle or newest else bits(16, 3) | bits(53, 1) << 3,
        "Flat": bits(18, 7),
        "Image": bits(18, 8) if newest else bits(18, 7),
        "Export": 0,
    }[family]


def assemble(cpu: str, lines: list[str]) -> list[tuple[str, int] | None]:
    """The printed name and the code of each line that assembles."""
    command = ["llvm-mc-22", "-triple=amdgcn", f"-mcpu={cpu}", "-show-encoding"]
    done = subprocess.run(command, input="\n".join(lines), capture_output=True, text=True, check=False)
    refused = {int(line) - 1 for line in re.findall(r"^<stdin>:(\d+):\d+: error", done.stderr, re.M)}
    accepted = iter(
        (name, int.from_bytes(bytes(int(x, 16) for x in code.split(",")), "little"))
        for name, code in re.findall(r"^\s*(\w+?)(?:_e32|_e64)?\s.*encoding: \[(.*)\]", done.stdout, re.M)
    )
    return [None if index in refused else next(accepted) for index in range(len(lines))]


def changes_of_name(name: str, cells: list[tuple[str, int] | None]) -> Iterator[str]:
    for column, cell in enumerate(cells):
        if cell and cell[0] != name:
            name = cell[0]
            yield f"{column}={name}"


def main() -> None:
    rows = [
        (family, signature, names.split("|"))
        for family, signature, *patterns in map(str.split, filter(None, INSTRUCTIONS.splitlines()))
        for pattern in patterns
        for names in expand(pattern)
    ]
    columns: list[dict[int, tuple[str, int]]] = []
    for cpu, major in CPUS.items():
        tries = [
            (index, line)
            for index, (family, signature, names) in enumerate(rows)
            if cpu not in LEFT_OUT.get(family, [])
            for name in names
            for line in samples(family, signature, name, major)
        ]
        found: dict[int, tuple[str, int]] = {}
        for (index, line), result in zip(tries, assemble(cpu, [line for _, line in tries])):
            # Before generation 9 these names stand for the forms that write a carry.
            carries = major < 9 and re.match(r"v_(add|sub|subrev)_[iu]32", line) and "vcc" not in line
            if result and not carries:
                found.setdefault(index, (result[0], opcode(rows[index][0], result[1], major)))
        columns.append(found)
    text = "//! Opcodes of generations 6 to 12, written by scripts/gcn_opcodes.py. Do not edit.\n\n"
    text += "use crate::op::{Format, NO, Row, instructions};\n\ninstructions! {\n"
    for index, (family, signature, names) in enumerate(rows):
        cells = [found.get(index) for found in columns]
        if not any(cells):
            raise SystemExit(f"{names[0]} assembles on no generation")
        codes = ", ".join(str(cell[1]) if cell else "NO" for cell in cells)
        renamed = " ".join(changes_of_name(names[0], cells))
        text += f'    {names[0]} {family} "{signature}" [{codes}] "{renamed}";\n'
    Path("crates/gpu/gcn-isa/src/table.rs").write_text(text + "}\n")


if __name__ == "__main__":
    main()
