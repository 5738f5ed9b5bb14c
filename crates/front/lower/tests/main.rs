//! LLVM text, lowered and then run on the interpreter.

use lanewise_base::Result;
use lanewise_interp::Memory;
use lanewise_kir::{ArgumentKind, Param};
use lanewise_lower::{Lowered, Options, Root, lower, lower_kernels};

fn lowered(text: &str) -> Result<Lowered> {
    let module = lanewise_llvm_io::read(text.as_bytes()).unwrap_or_else(|error| panic!("{error}\n{text}"));
    let lowered = lower(&[&module], &[Root::Function(0, module.find("f").unwrap())], &Options::default())?;
    lanewise_kir::verify(&lowered.module).unwrap();
    Ok(lowered)
}

fn call(lowered: &Lowered, args: &[u64]) -> Vec<u64> {
    lanewise_interp::call(&lowered.module, lowered.functions[0], args, &mut Memory::new(64)).unwrap()
}

fn result_of(text: &str) -> Vec<u64> {
    call(&lowered(text).unwrap(), &[])
}

/// What an operation on `%a` and `%b` gives, from their unsigned and signed values and the width.
type Meaning = fn([u128; 2], [i128; 2], u32) -> Option<u128>;

fn fits(value: Option<i128>, bits: u32) -> bool {
    value.is_some_and(|value| matches!(value >> (bits - 1), 0 | -1))
}

const OPERATIONS: &[(&str, Meaning)] = &[
    ("add T %a, %b", |[a, b], _, _| Some(a.wrapping_add(b))),
    ("sub T %a, %b", |[a, b], _, _| Some(a.wrapping_sub(b))),
    ("mul T %a, %b", |[a, b], _, _| Some(a.wrapping_mul(b))),
    ("udiv T %a, %b", |[a, b], _, _| a.checked_div(b)),
    ("urem T %a, %b", |[a, b], _, _| a.checked_rem(b)),
    ("sdiv T %a, %b", |_, [a, b], _| Some(a.checked_div(b)? as u128)),
    ("srem T %a, %b", |_, [a, b], _| Some(a.checked_rem(b)? as u128)),
    ("shl T %a, %b", |[a, b], _, bits| (b < bits.into()).then(|| a << b)),
    ("lshr T %a, %b", |[a, b], _, bits| (b < bits.into()).then(|| a >> b)),
    ("ashr T %a, %b", |[_, b], [a, _], bits| (b < bits.into()).then(|| (a >> b) as u128)),
    ("call T @llvm.smin.T(T %a, T %b)", |_, [a, b], _| Some(a.min(b) as u128)),
    ("call T @llvm.umax.T(T %a, T %b)", |[a, b], _, _| Some(a.max(b))),
    ("call T @llvm.abs.T(T %a, i1 0)", |_, [a, _], _| Some(a.unsigned_abs())),
    ("call T @llvm.ctpop.T(T %a)", |[a, _], _, _| Some(a.count_ones().into())),
    ("call T @llvm.ctlz.T(T %a, i1 0)", |[a, _], _, bits| Some((a.leading_zeros() + bits - 128).into())),
    ("call T @llvm.cttz.T(T %a, i1 0)", |[a, _], _, bits| Some(a.trailing_zeros().min(bits).into())),
    ("call T @llvm.bitreverse.T(T %a)", |[a, _], _, bits| Some(a.reverse_bits() >> (128 - bits))),
    ("call T @llvm.fshl.T(T %a, T %b, T %b)", |[a, b], _, bits| {
        let count = (b % u128::from(bits)) as u32;
        Some(a << count | b >> 1 >> (bits - 1 - count))
    }),
    ("icmp sle T %a, %b; zext i1 %x to T", |_, [a, b], _| Some((a <= b).into())),
    ("icmp ugt T %a, %b; sext i1 %x to T", |[a, b], _, _| Some(-i128::from(a > b) as u128)),
    (
        "call {T, i1} @llvm.smul.with.overflow.T(T %a, T %b); extractvalue {T, i1} %x, 1; zext i1 %y to T",
        |_, [a, b], bits| Some((!fits(a.checked_mul(b), bits)).into()),
    ),
    (
        "call {T, i1} @llvm.ssub.with.overflow.T(T %a, T %b); extractvalue {T, i1} %x, 1; zext i1 %y to T",
        |_, [a, b], bits| Some((!fits(a.checked_sub(b), bits)).into()),
    ),
    ("sitofp T %a to float; fptosi float %x to T", |_, [a, _], bits| {
        let rounded = a as f32;
        (rounded < 2f32.powi(bits as i32 - 1)).then_some(rounded as i128 as u128)
    }),
    ("alloca T; store T %a, ptr %x; load T, ptr %x", |[a, _], _, _| Some(a)),
];

#[test]
fn integers_of_any_width_compute_what_rust_does() {
    for bits in [3u32, 8, 24, 33, 64, 65, 100, 128] {
        let mask = u128::MAX >> (128 - bits);
        let limbs = bits.div_ceil(64) as usize;
        let samples = [
            0,
            1,
            2,
            bits.into(),
            u128::from(bits) - 1,
            mask,
            mask / 2,
            mask / 2 + 1,
            1 << 64,
            0x9e37_79b9_7f4a_7c15_f39c_c060_5ced_c835,
        ];
        for (steps, meaning) in OPERATIONS {
            let mut body = String::new();
            let mut declarations = String::new();
            let mut names = ["%x", "%y", "%z"].into_iter();
            let mut last = "";
            for step in steps.split("; ") {
                if !step.starts_with("store") {
                    last = names.next().unwrap();
                    body += &format!("{last} = ");
                }
                body += &format!("{step}\n");
                let declared = step
                    .strip_prefix("call")
                    .map(|rest| rest.replace(" %a", "").replace(" %b", "").replace(" 0)", ")"));
                declarations.extend(declared.map(|declared| format!("declare{declared}\n")));
            }
            let text = format!("{declarations}define T @f(T %a, T %b) {{\n{body}ret T {last}\n}}")
                .replace('T', &format!("i{bits}"));
            let function = lowered(&text).unwrap();
            for pair in samples.iter().flat_map(|a| samples.iter().map(move |b| [a & mask, b & mask])) {
                let Some(right) = meaning(pair, pair.map(|x| (x << (128 - bits)) as i128 >> (128 - bits)), bits) else {
                    continue;
                };
                let split = |value: u128| [value as u64, (value >> 64) as u64][..limbs].to_vec();
                assert_eq!(call(&function, &pair.map(split).concat()), split(right & mask), "{text}\n{pair:x?}");
            }
        }
    }
}

#[test]
fn vectors_of_odd_elements_are_packed_in_memory() {
    let text = "define {i16, <3 x i5>, i1} @f() {
        %p = alloca i32
        store i32 0, ptr %p
        store <3 x i5> <i5 1, i5 2, i5 -1>, ptr %p
        %word = load i16, ptr %p
        %back = load <3 x i5>, ptr %p
        %bits = bitcast i16 %word to <16 x i1>
        %bit = extractelement <16 x i1> %bits, i16 6
        %a = insertvalue {i16, <3 x i5>, i1} undef, i16 %word, 0
        %b = insertvalue {i16, <3 x i5>, i1} %a, <3 x i5> %back, 1
        %c = insertvalue {i16, <3 x i5>, i1} %b, i1 %bit, 2
        ret {i16, <3 x i5>, i1} %c
    }";
    assert_eq!(result_of(text), [1 | 2 << 5 | 31 << 10, 1, 2, 31, 1]);
}

#[test]
fn initialisers_hold_addresses_and_by_value_arguments_are_copies() {
    let text = "%pair = type {i8, i32}
    @numbers = addrspace(2) constant [2 x %pair] [%pair {i8 1, i32 20}, %pair {i8 3, i32 40}]
    @second = addrspace(2) constant i32 addrspace(2)* getelementptr ([2 x %pair], [2 x %pair] addrspace(2)* @numbers, i32 0, i32 1, i32 1)
    define void @spoil(i32* byval(i32) %copy) {
        store i32 0, i32* %copy
        ret void
    }
    define i32 @f() {
        %address = load i32 addrspace(2)*, i32 addrspace(2)* addrspace(2)* @second
        %value = load i32, i32 addrspace(2)* %address
        %own = alloca i32
        store i32 %value, i32* %own
        call void @spoil(i32* byval(i32) %own)
        %kept = load i32, i32* %own
        switch i32 %kept, label %end [i32 40, label %end  i32 41, label %other]
    other:
        br label %end
    end:
        %result = phi i32 [%kept, %0], [%kept, %0], [0, %other]
        ret i32 %result
    }";
    assert_eq!(result_of(text), [40]);
}

#[test]
fn built_ins_with_wrong_types_are_refused() {
    let types = ["i1", "i32", "i128", "float", "<3 x half>", "<2 x i64>", "ptr", "{i32, float}", "{}"];
    let names = "_Z3maxii _Z5fractfPf _Z6vload4mPKf _Z7vstore2Dv2_fmPf _Z11vstore_halffmPDh _Z7shuffleDv2_iDv2_j _Z10atomic_addPii \
                 _Z11convert_intf _Z3dotff _Z13get_global_idj _Z11read_imagef14ocl_image2d_roDv2_i _Z5ldexpfi _Z8upsampleij _Z3anyi \
                 __translate_sampler_initializer llvm.sin llvm.ctpop llvm.fshl llvm.smax llvm.powi llvm.ptrmask llvm.memset \
                 llvm.uadd.with.overflow llvm.vector.reduce.add llvm.vector.reduce.fmax llvm.frexp llvm.scmp llvm.abs";
    let mut accepted = 0;
    let mut refused = 0;
    for (seed, name) in names.split_whitespace().enumerate() {
        for round in 0..60usize {
            let pick = |position: usize| {
                types[((round * 31 + seed) * (position * position * 7 + 5) / 3 + round / (position + 1)) % types.len()]
            };
            let result = pick(round % 2);
            let params = (1..=round % 3 + 1).map(pick).collect::<Vec<_>>();
            let args =
                params.iter().enumerate().map(|(index, ty)| format!("{ty} %a{index}")).collect::<Vec<_>>().join(", ");
            let text = format!(
                "declare {result} @{name}({args})\ndefine {result} @f({args}) {{\n%r = call {result} @{name}({args})\nret {result} %r\n}}"
            );
            if lanewise_llvm_io::read(text.as_bytes()).is_ok() {
                *if lowered(&text).is_ok() { &mut accepted } else { &mut refused } += 1;
            }
        }
    }
    assert!(accepted > 0 && refused > 10 * accepted, "{accepted} accepted, {refused} refused");
}

#[test]
fn what_is_too_large_is_refused_with_its_line() {
    for (line, cause) in [
        ("%x = alloca [1099511627776 x i8]", "limit"),
        ("%x = add i8388607 1, 2", "1024 bits"),
        ("%x = insertelement <100000 x i32> undef, i32 1, i32 0", "4096 scalars"),
        ("call void asm \"nop\", \"\"()", "inline assembly"),
    ] {
        let error = lowered(&format!("define void @f() {{\n{line}\nret void\n}}")).err().unwrap().to_string();
        assert!(error.contains(":2:") && error.contains(cause), "{error}");
    }
}

#[test]
fn an_old_kernel_is_described_by_its_metadata() {
    let text = r#"target triple = "spir-unknown-unknown"
    %opencl.image2d_t = type opaque
    @k.shared = internal addrspace(3) global i8 zeroinitializer
    define void @k(%opencl.image2d_t addrspace(1)* %picture, <3 x i16> %v, i8 addrspace(3)*) {
        store i8 1, i8 addrspace(3)* @k.shared
        ret void
    }
    !opencl.kernels = !{!0}
    !0 = !{void (%opencl.image2d_t addrspace(1)*, <3 x i16>, i8 addrspace(3)*)* @k, !1, !2}
    !1 = !{!"kernel_arg_access_qual", !"write_only", !"none", !"none"}
    !2 = !{!"reqd_work_group_size", i32 8, i32 2, i32 1}"#;
    let module = lanewise_llvm_io::read(text.as_bytes()).unwrap();
    let kernel = lower_kernels(&[&module], &Options::default()).unwrap().kernels.remove(0);
    let arguments: Vec<_> =
        kernel.arguments.iter().map(|argument| (argument.name.as_str(), argument.kind, argument.size)).collect();
    let image = ArgumentKind::Image { readable: false, writable: true };
    assert_eq!(arguments, [("picture", image, 4), ("v", ArgumentKind::Value, 8), ("2", ArgumentKind::Local, 4)]);
    assert_eq!((kernel.params[3], kernel.required_group), (Param::Field { argument: 1, offset: 4 }, Some([8, 2, 1])));
}
