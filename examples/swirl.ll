; ModuleID = 'examples/swirl.cl'
source_filename = "examples/swirl.cl"
target datalayout = "e-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-G1"
target triple = "spir64"

; Function Attrs: convergent norecurse nounwind
define dso_local spir_kernel void @swirl(ptr addrspace(1) noundef align 4 %in, ptr addrspace(1) noundef align 4 %out) #0 !kernel_arg_addr_space !3 !kernel_arg_access_qual !4 !kernel_arg_type !5 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !kernel_arg_name !8 {
entry:
  %in.addr = alloca ptr addrspace(1), align 8
  %out.addr = alloca ptr addrspace(1), align 8
  store ptr addrspace(1) %in, ptr %in.addr, align 8
  store ptr addrspace(1) %out, ptr %out.addr, align 8
  %0 = load ptr addrspace(1), ptr %in.addr, align 8
  %1 = load ptr addrspace(1), ptr %out.addr, align 8
  call spir_func void @__clang_ocl_kern_imp_swirl(ptr addrspace(1) noundef align 4 %0, ptr addrspace(1) noundef align 4 %1) #5
  ret void
}

; Function Attrs: alwaysinline convergent norecurse nounwind
define dso_local spir_func void @__clang_ocl_kern_imp_swirl(ptr addrspace(1) noundef align 4 %in, ptr addrspace(1) noundef align 4 %out) #1 !kernel_arg_addr_space !3 !kernel_arg_access_qual !4 !kernel_arg_type !5 !kernel_arg_base_type !6 !kernel_arg_type_qual !7 !kernel_arg_name !8 {
entry:
  %in.addr = alloca ptr addrspace(1), align 8
  %out.addr = alloca ptr addrspace(1), align 8
  %size = alloca <2 x i32>, align 8
  %.compoundliteral = alloca <2 x i32>, align 8
  %here = alloca <2 x i32>, align 8
  %.compoundliteral4 = alloca <2 x i32>, align 8
  %centre = alloca <2 x float>, align 8
  %arm = alloca <2 x float>, align 8
  %radius = alloca float, align 4
  %angle = alloca float, align 4
  %s = alloca float, align 4
  %c = alloca float, align 4
  %colour = alloca <4 x float>, align 16
  %.compoundliteral23 = alloca <2 x float>, align 8
  %grey = alloca <3 x float>, align 16
  %rgb = alloca <3 x float>, align 16
  store ptr addrspace(1) %in, ptr %in.addr, align 8
  store ptr addrspace(1) %out, ptr %out.addr, align 8
  %call = call spir_func i64 @_Z15get_global_sizej(i32 noundef 0) #6
  %conv = trunc i64 %call to i32
  %vecinit = insertelement <2 x i32> poison, i32 %conv, i32 0
  %call1 = call spir_func i64 @_Z15get_global_sizej(i32 noundef 1) #6
  %conv2 = trunc i64 %call1 to i32
  %vecinit3 = insertelement <2 x i32> %vecinit, i32 %conv2, i32 1
  store <2 x i32> %vecinit3, ptr %.compoundliteral, align 8
  %0 = load <2 x i32>, ptr %.compoundliteral, align 8
  store <2 x i32> %0, ptr %size, align 8
  %call5 = call spir_func i64 @_Z13get_global_idj(i32 noundef 0) #6
  %conv6 = trunc i64 %call5 to i32
  %vecinit7 = insertelement <2 x i32> poison, i32 %conv6, i32 0
  %call8 = call spir_func i64 @_Z13get_global_idj(i32 noundef 1) #6
  %conv9 = trunc i64 %call8 to i32
  %vecinit10 = insertelement <2 x i32> %vecinit7, i32 %conv9, i32 1
  store <2 x i32> %vecinit10, ptr %.compoundliteral4, align 8
  %1 = load <2 x i32>, ptr %.compoundliteral4, align 8
  store <2 x i32> %1, ptr %here, align 8
  %2 = load <2 x i32>, ptr %size, align 8
  %sub = sub <2 x i32> %2, splat (i32 1)
  %call11 = call spir_func <2 x float> @_Z14convert_float2Dv2_i(<2 x i32> noundef %sub) #6
  %mul = fmul <2 x float> splat (float 5.000000e-01), %call11
  store <2 x float> %mul, ptr %centre, align 8
  %3 = load <2 x i32>, ptr %here, align 8
  %call12 = call spir_func <2 x float> @_Z14convert_float2Dv2_i(<2 x i32> noundef %3) #6
  %4 = load <2 x float>, ptr %centre, align 8
  %sub13 = fsub <2 x float> %call12, %4
  store <2 x float> %sub13, ptr %arm, align 8
  %5 = load <2 x i32>, ptr %size, align 8
  %6 = extractelement <2 x i32> %5, i64 0
  %7 = load <2 x i32>, ptr %size, align 8
  %8 = extractelement <2 x i32> %7, i64 1
  %call14 = call spir_func i32 @_Z3minii(i32 noundef %6, i32 noundef %8) #6
  %conv15 = sitofp i32 %call14 to float
  %mul16 = fmul float 0x3FD3333340000000, %conv15
  store float %mul16, ptr %radius, align 4
  %9 = load <2 x float>, ptr %arm, align 8
  %10 = load <2 x float>, ptr %arm, align 8
  %call17 = call spir_func float @_Z3dotDv2_fS_(<2 x float> noundef %9, <2 x float> noundef %10) #6
  %fneg = fneg float %call17
  %11 = load float, ptr %radius, align 4
  %12 = load float, ptr %radius, align 4
  %mul18 = fmul float %11, %12
  %div = fdiv float %fneg, %mul18, !fpmath !9
  %call19 = call spir_func float @_Z3expf(float noundef %div) #6
  %mul20 = fmul float 3.500000e+00, %call19
  store float %mul20, ptr %angle, align 4
  %13 = load float, ptr %angle, align 4
  %call21 = call spir_func float @_Z3sinf(float noundef %13) #6
  store float %call21, ptr %s, align 4
  %14 = load float, ptr %angle, align 4
  %call22 = call spir_func float @_Z3cosf(float noundef %14) #6
  store float %call22, ptr %c, align 4
  %15 = load ptr addrspace(1), ptr %in.addr, align 8
  %16 = load <2 x i32>, ptr %size, align 8
  %17 = load <2 x float>, ptr %centre, align 8
  %18 = load float, ptr %c, align 4
  %19 = load <2 x float>, ptr %arm, align 8
  %20 = extractelement <2 x float> %19, i64 0
  %21 = load float, ptr %s, align 4
  %22 = load <2 x float>, ptr %arm, align 8
  %23 = extractelement <2 x float> %22, i64 1
  %mul25 = fmul float %21, %23
  %neg = fneg float %mul25
  %24 = call float @llvm.fmuladd.f32(float %18, float %20, float %neg)
  %vecinit26 = insertelement <2 x float> poison, float %24, i32 0
  %25 = load float, ptr %s, align 4
  %26 = load <2 x float>, ptr %arm, align 8
  %27 = extractelement <2 x float> %26, i64 0
  %28 = load float, ptr %c, align 4
  %29 = load <2 x float>, ptr %arm, align 8
  %30 = extractelement <2 x float> %29, i64 1
  %mul28 = fmul float %28, %30
  %31 = call float @llvm.fmuladd.f32(float %25, float %27, float %mul28)
  %vecinit29 = insertelement <2 x float> %vecinit26, float %31, i32 1
  store <2 x float> %vecinit29, ptr %.compoundliteral23, align 8
  %32 = load <2 x float>, ptr %.compoundliteral23, align 8
  %add = fadd <2 x float> %17, %32
  %call30 = call spir_func <4 x float> @sample(ptr addrspace(1) noundef %15, <2 x i32> noundef %16, <2 x float> noundef %add) #7
  store <4 x float> %call30, ptr %colour, align 16
  store <4 x float> <float 0x3FE279A740000000, float 0x3FE279A740000000, float 0x3FE279A740000000, float undef>, ptr %grey, align 16
  %33 = load <4 x float>, ptr %colour, align 16
  %34 = shufflevector <4 x float> %33, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %extractVec = shufflevector <3 x float> %34, <3 x float> undef, <4 x i32> <i32 0, i32 1, i32 2, i32 3>
  store <4 x float> %extractVec, ptr %rgb, align 16
  %35 = load float, ptr %c, align 4
  %splat.splatinsert = insertelement <3 x float> poison, float %35, i64 0
  %splat.splat = shufflevector <3 x float> %splat.splatinsert, <3 x float> poison, <3 x i32> zeroinitializer
  %loadVecN = load <4 x float>, ptr %rgb, align 16
  %extractVec31 = shufflevector <4 x float> %loadVecN, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %36 = load float, ptr %s, align 4
  %splat.splatinsert33 = insertelement <3 x float> poison, float %36, i64 0
  %splat.splat34 = shufflevector <3 x float> %splat.splatinsert33, <3 x float> poison, <3 x i32> zeroinitializer
  %loadVecN35 = load <4 x float>, ptr %grey, align 16
  %extractVec36 = shufflevector <4 x float> %loadVecN35, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %loadVecN37 = load <4 x float>, ptr %rgb, align 16
  %extractVec38 = shufflevector <4 x float> %loadVecN37, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %call39 = call spir_func <3 x float> @_Z5crossDv3_fS_(<3 x float> noundef %extractVec36, <3 x float> noundef %extractVec38) #6
  %mul40 = fmul <3 x float> %splat.splat34, %call39
  %37 = call <3 x float> @llvm.fmuladd.v3f32(<3 x float> %splat.splat, <3 x float> %extractVec31, <3 x float> %mul40)
  %38 = load float, ptr %c, align 4
  %sub41 = fsub float 1.000000e+00, %38
  %loadVecN42 = load <4 x float>, ptr %grey, align 16
  %extractVec43 = shufflevector <4 x float> %loadVecN42, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %loadVecN44 = load <4 x float>, ptr %rgb, align 16
  %extractVec45 = shufflevector <4 x float> %loadVecN44, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %call46 = call spir_func float @_Z3dotDv3_fS_(<3 x float> noundef %extractVec43, <3 x float> noundef %extractVec45) #6
  %mul47 = fmul float %sub41, %call46
  %splat.splatinsert48 = insertelement <3 x float> poison, float %mul47, i64 0
  %splat.splat49 = shufflevector <3 x float> %splat.splatinsert48, <3 x float> poison, <3 x i32> zeroinitializer
  %loadVecN50 = load <4 x float>, ptr %grey, align 16
  %extractVec51 = shufflevector <4 x float> %loadVecN50, <4 x float> poison, <3 x i32> <i32 0, i32 1, i32 2>
  %39 = call <3 x float> @llvm.fmuladd.v3f32(<3 x float> %splat.splat49, <3 x float> %extractVec51, <3 x float> %37)
  %40 = load <4 x float>, ptr %colour, align 16
  %41 = shufflevector <3 x float> %39, <3 x float> poison, <4 x i32> <i32 0, i32 1, i32 2, i32 poison>
  %42 = shufflevector <4 x float> %40, <4 x float> %41, <4 x i32> <i32 4, i32 5, i32 6, i32 3>
  store <4 x float> %42, ptr %colour, align 16
  %43 = load <4 x float>, ptr %colour, align 16
  %call53 = call spir_func <4 x i8> @_Z22convert_uchar4_sat_rteDv4_f(<4 x float> noundef %43) #6
  %44 = load ptr addrspace(1), ptr %out.addr, align 8
  %45 = load <2 x i32>, ptr %here, align 8
  %46 = extractelement <2 x i32> %45, i64 1
  %47 = load <2 x i32>, ptr %size, align 8
  %48 = extractelement <2 x i32> %47, i64 0
  %mul54 = mul nsw i32 %46, %48
  %49 = load <2 x i32>, ptr %here, align 8
  %50 = extractelement <2 x i32> %49, i64 0
  %add55 = add nsw i32 %mul54, %50
  %idxprom = sext i32 %add55 to i64
  %arrayidx = getelementptr inbounds <4 x i8>, ptr addrspace(1) %44, i64 %idxprom
  store <4 x i8> %call53, ptr addrspace(1) %arrayidx, align 4
  ret void
}

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func i64 @_Z15get_global_sizej(i32 noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func i64 @_Z13get_global_idj(i32 noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <2 x float> @_Z14convert_float2Dv2_i(<2 x i32> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func i32 @_Z3minii(i32 noundef, i32 noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func float @_Z3expf(float noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func float @_Z3dotDv2_fS_(<2 x float> noundef, <2 x float> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func float @_Z3sinf(float noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func float @_Z3cosf(float noundef) #2

; Function Attrs: convergent norecurse nounwind
define internal spir_func <4 x float> @sample(ptr addrspace(1) noundef %picture, <2 x i32> noundef %size, <2 x float> noundef %at) #3 {
entry:
  %picture.addr = alloca ptr addrspace(1), align 8
  %size.addr = alloca <2 x i32>, align 8
  %at.addr = alloca <2 x float>, align 8
  %corner = alloca <2 x float>, align 8
  %share = alloca <2 x float>, align 8
  %low = alloca <2 x i32>, align 8
  %high = alloca <2 x i32>, align 8
  %upper = alloca ptr addrspace(1), align 8
  %lower = alloca ptr addrspace(1), align 8
  store ptr addrspace(1) %picture, ptr %picture.addr, align 8
  store <2 x i32> %size, ptr %size.addr, align 8
  store <2 x float> %at, ptr %at.addr, align 8
  %0 = load <2 x float>, ptr %at.addr, align 8
  %call = call spir_func <2 x float> @_Z5floorDv2_f(<2 x float> noundef %0) #6
  store <2 x float> %call, ptr %corner, align 8
  %1 = load <2 x float>, ptr %at.addr, align 8
  %2 = load <2 x float>, ptr %corner, align 8
  %sub = fsub <2 x float> %1, %2
  store <2 x float> %sub, ptr %share, align 8
  %3 = load <2 x float>, ptr %corner, align 8
  %call1 = call spir_func <2 x i32> @_Z12convert_int2Dv2_f(<2 x float> noundef %3) #6
  %4 = load <2 x i32>, ptr %size.addr, align 8
  %sub2 = sub <2 x i32> %4, splat (i32 1)
  %call3 = call spir_func <2 x i32> @_Z5clampDv2_iS_S_(<2 x i32> noundef %call1, <2 x i32> noundef zeroinitializer, <2 x i32> noundef %sub2) #6
  store <2 x i32> %call3, ptr %low, align 8
  %5 = load <2 x float>, ptr %corner, align 8
  %call4 = call spir_func <2 x i32> @_Z12convert_int2Dv2_f(<2 x float> noundef %5) #6
  %add = add <2 x i32> %call4, splat (i32 1)
  %6 = load <2 x i32>, ptr %size.addr, align 8
  %sub5 = sub <2 x i32> %6, splat (i32 1)
  %call6 = call spir_func <2 x i32> @_Z5clampDv2_iS_S_(<2 x i32> noundef %add, <2 x i32> noundef zeroinitializer, <2 x i32> noundef %sub5) #6
  store <2 x i32> %call6, ptr %high, align 8
  %7 = load ptr addrspace(1), ptr %picture.addr, align 8
  %8 = load <2 x i32>, ptr %low, align 8
  %9 = extractelement <2 x i32> %8, i64 1
  %10 = load <2 x i32>, ptr %size.addr, align 8
  %11 = extractelement <2 x i32> %10, i64 0
  %mul = mul nsw i32 %9, %11
  %idx.ext = sext i32 %mul to i64
  %add.ptr = getelementptr inbounds <4 x i8>, ptr addrspace(1) %7, i64 %idx.ext
  store ptr addrspace(1) %add.ptr, ptr %upper, align 8
  %12 = load ptr addrspace(1), ptr %picture.addr, align 8
  %13 = load <2 x i32>, ptr %high, align 8
  %14 = extractelement <2 x i32> %13, i64 1
  %15 = load <2 x i32>, ptr %size.addr, align 8
  %16 = extractelement <2 x i32> %15, i64 0
  %mul7 = mul nsw i32 %14, %16
  %idx.ext8 = sext i32 %mul7 to i64
  %add.ptr9 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %12, i64 %idx.ext8
  store ptr addrspace(1) %add.ptr9, ptr %lower, align 8
  %17 = load ptr addrspace(1), ptr %upper, align 8
  %18 = load <2 x i32>, ptr %low, align 8
  %19 = extractelement <2 x i32> %18, i64 0
  %idxprom = sext i32 %19 to i64
  %arrayidx = getelementptr inbounds <4 x i8>, ptr addrspace(1) %17, i64 %idxprom
  %20 = load <4 x i8>, ptr addrspace(1) %arrayidx, align 4
  %call10 = call spir_func <4 x float> @_Z14convert_float4Dv4_h(<4 x i8> noundef %20) #6
  %21 = load ptr addrspace(1), ptr %upper, align 8
  %22 = load <2 x i32>, ptr %high, align 8
  %23 = extractelement <2 x i32> %22, i64 0
  %idxprom11 = sext i32 %23 to i64
  %arrayidx12 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %21, i64 %idxprom11
  %24 = load <4 x i8>, ptr addrspace(1) %arrayidx12, align 4
  %call13 = call spir_func <4 x float> @_Z14convert_float4Dv4_h(<4 x i8> noundef %24) #6
  %25 = load <2 x float>, ptr %share, align 8
  %26 = extractelement <2 x float> %25, i64 0
  %call14 = call spir_func <4 x float> @_Z3mixDv4_fS_f(<4 x float> noundef %call10, <4 x float> noundef %call13, float noundef %26) #6
  %27 = load ptr addrspace(1), ptr %lower, align 8
  %28 = load <2 x i32>, ptr %low, align 8
  %29 = extractelement <2 x i32> %28, i64 0
  %idxprom15 = sext i32 %29 to i64
  %arrayidx16 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %27, i64 %idxprom15
  %30 = load <4 x i8>, ptr addrspace(1) %arrayidx16, align 4
  %call17 = call spir_func <4 x float> @_Z14convert_float4Dv4_h(<4 x i8> noundef %30) #6
  %31 = load ptr addrspace(1), ptr %lower, align 8
  %32 = load <2 x i32>, ptr %high, align 8
  %33 = extractelement <2 x i32> %32, i64 0
  %idxprom18 = sext i32 %33 to i64
  %arrayidx19 = getelementptr inbounds <4 x i8>, ptr addrspace(1) %31, i64 %idxprom18
  %34 = load <4 x i8>, ptr addrspace(1) %arrayidx19, align 4
  %call20 = call spir_func <4 x float> @_Z14convert_float4Dv4_h(<4 x i8> noundef %34) #6
  %35 = load <2 x float>, ptr %share, align 8
  %36 = extractelement <2 x float> %35, i64 0
  %call21 = call spir_func <4 x float> @_Z3mixDv4_fS_f(<4 x float> noundef %call17, <4 x float> noundef %call20, float noundef %36) #6
  %37 = load <2 x float>, ptr %share, align 8
  %38 = extractelement <2 x float> %37, i64 1
  %call22 = call spir_func <4 x float> @_Z3mixDv4_fS_f(<4 x float> noundef %call14, <4 x float> noundef %call21, float noundef %38) #6
  ret <4 x float> %call22
}

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare float @llvm.fmuladd.f32(float, float, float) #4

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <3 x float> @_Z5crossDv3_fS_(<3 x float> noundef, <3 x float> noundef) #2

; Function Attrs: nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
declare <3 x float> @llvm.fmuladd.v3f32(<3 x float>, <3 x float>, <3 x float>) #4

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func float @_Z3dotDv3_fS_(<3 x float> noundef, <3 x float> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <4 x i8> @_Z22convert_uchar4_sat_rteDv4_f(<4 x float> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <2 x float> @_Z5floorDv2_f(<2 x float> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <2 x i32> @_Z5clampDv2_iS_S_(<2 x i32> noundef, <2 x i32> noundef, <2 x i32> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <2 x i32> @_Z12convert_int2Dv2_f(<2 x float> noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <4 x float> @_Z3mixDv4_fS_f(<4 x float> noundef, <4 x float> noundef, float noundef) #2

; Function Attrs: convergent nounwind willreturn memory(none)
declare dso_local spir_func <4 x float> @_Z14convert_float4Dv4_h(<4 x i8> noundef) #2

attributes #0 = { convergent norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #1 = { alwaysinline convergent norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" "uniform-work-group-size"="true" }
attributes #2 = { convergent nounwind willreturn memory(none) "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #3 = { convergent norecurse nounwind "frame-pointer"="all" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }
attributes #4 = { nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none) }
attributes #5 = { convergent nounwind "uniform-work-group-size"="true" }
attributes #6 = { convergent nounwind willreturn memory(none) }
attributes #7 = { convergent nounwind }

!llvm.module.flags = !{!0, !1}
!opencl.ocl.version = !{!2}
!opencl.spir.version = !{!2}

!0 = !{i32 1, !"wchar_size", i32 4}
!1 = !{i32 7, !"frame-pointer", i32 2}
!2 = !{i32 1, i32 2}
!3 = !{i32 1, i32 1}
!4 = !{!"none", !"none"}
!5 = !{!"uchar4*", !"uchar4*"}
!6 = !{!"uchar __attribute__((ext_vector_type(4)))*", !"uchar __attribute__((ext_vector_type(4)))*"}
!7 = !{!"const", !""}
!8 = !{!"in", !"out"}
!9 = !{float 2.500000e+00}
