use crate::*;

#[test]
fn clangs_names_come_back_unchanged() {
    for (symbol, text) in [
        ("_Z12get_work_dimv", "get_work_dim()"),
        ("_Z5clampDv4_fS_S_", "clamp(float4, float4, float4)"),
        ("_Z6sincosDv2_dPU3AS1S_", "sincos(double2, double2*)"),
        ("_Z6remquoDv4_fS_PDv4_i", "remquo(float4, float4, int4*)"),
        ("_Z10vload_halfmPU3AS2KDh", "vload_half(ulong, half*)"),
        ("_Z10atomic_addPU3AS3Vjj", "atomic_add(uint*, uint)"),
        ("_Z1fPU3AS1fS0_PU3AS3f", "f(float*, float*, float*)"),
        ("_Z11read_imagef14ocl_image2d_ro11ocl_samplerDv2_f", "read_imagef(ocl_image2d_ro, ocl_sampler, float2)"),
        (
            "_Z21async_work_group_copyPU3AS3Dv2_cPU3AS1KS_m9ocl_event",
            "async_work_group_copy(char2*, char2*, ulong, ocl_event)",
        ),
        (
            "_Z39atomic_compare_exchange_strong_explicitPU3AS4VU7_AtomiciPU3AS4ii12memory_orderS4_",
            "atomic_compare_exchange_strong_explicit(atomic_int*, int*, int, memory_order, memory_order)",
        ),
        ("_Z1gU13block_pointerFvPU3AS3vzEi", "g(void (^)(void*, ...), int)"),
    ] {
        let signature = demangle(symbol).expect(symbol);
        assert_eq!(signature.to_string(), text);
        assert_eq!(mangle(&signature), symbol);
    }
}

#[test]
fn older_spellings_mean_the_same() {
    assert_eq!(demangle("_Z6vload4jPKU3AS1f"), demangle("_Z6vload4jPU3AS1Kf"));
    assert_eq!(demangle("_Z3maxxx"), demangle("_Z3maxll.1"));
}

#[test]
fn other_symbols_are_not_signatures() {
    for symbol in ["printf", "_Z", "_Z9short", "_Z1fS_", "_ZN2cl1fEv", "_Z1\u{e9}v", "_Z1fP"] {
        assert_eq!(demangle(symbol), None, "{symbol}");
    }
    assert_eq!(demangle(&format!("_Z1f{}i", "P".repeat(1_000_000))), None);
    assert_eq!([base_name("printf"), base_name("_Z3sinf")], ["printf", "sin"]);
}

#[test]
fn families_carry_their_parameters() {
    let conversion = Conversion { to: Scalar::UChar, components: 16, saturates: true, rounding: Some(Rounding::Down) };
    assert_eq!(Builtin::from_name("convert_uchar16_sat_rtn"), Builtin::Convert(conversion));
    let access = VectorAccess { components: 3, half: true, aligned: true, rounding: Some(Rounding::Zero) };
    assert_eq!(Builtin::from_name("vstorea_half3_rtz"), Builtin::VectorStore(access));
    assert_eq!(Builtin::from_name("atom_inc"), Builtin::Atomic("inc"));
    assert_eq!(Builtin::from_name("convert_float5"), Builtin::Plain("convert_float5"));
}
