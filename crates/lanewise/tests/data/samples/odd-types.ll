; What optimisers leave behind and SPIR-V lacks.
target triple = "spir64-unknown-unknown"
@tile = internal addrspace(3) global [4 x i24] undef
@steps = addrspace(2) constant { i8, <3 x i16> } { i8 1, <3 x i16> <i16 1, i16 2, i16 3> }

define spir_kernel void @k(ptr addrspace(1) %out, i64 %a, <4 x float> %v) {
entry:
  %room = alloca [8 x i64]
  call void @llvm.lifetime.start.p0(ptr %room)
  call void @llvm.memset.p0.i64(ptr %room, i8 1, i64 %a, i1 false)
  call void @llvm.memmove.p0.p2.i64(ptr %room, ptr addrspace(2) @steps, i64 8, i1 false)
  %wide = sext i64 %a to i128
  %two = trunc i64 %a to i2
  switch i2 %two, label %loop [ i2 1, label %end ]
loop:
  %sum = phi i128 [ %wide, %entry ], [ %product, %loop ]
  %product = mul i128 %sum, 18446744073709551629
  %low = trunc i128 %product to i48
  %six = bitcast i48 %low to <6 x i8>
  %frozen = freeze <6 x i8> %six
  %most = call i8 @llvm.vector.reduce.umax.v6i8(<6 x i8> %frozen)
  %narrow = zext i8 %most to i24
  store i24 %narrow, ptr addrspace(3) getelementptr ([4 x i24], ptr addrspace(3) @tile, i64 0, i64 1)
  %more = icmp slt i128 %product, %wide
  br i1 %more, label %loop, label %end, !llvm.loop !0
end:
  %checked = call { i64, i1 } @llvm.smul.with.overflow.i64(i64 %a, i64 3)
  %value = extractvalue { i64, i1 } %checked, 0
  %turned = call i64 @llvm.fshl.i64(i64 %value, i64 %a, i64 5)
  %limited = call i64 @llvm.usub.sat.i64(i64 %turned, i64 %a)
  %old = atomicrmw add ptr addrspace(1) %out, i64 %limited syncscope("workgroup") seq_cst
  %rounded = call <4 x i32> @llvm.fptosi.sat.v4i32.v4f32(<4 x float> %v)
  store <4 x i32> %rounded, ptr addrspace(1) %out, !nontemporal !2
  ret void
}

!0 = distinct !{!0, !1}
!1 = !{!"llvm.loop.unroll.count", i32 2}
!2 = !{i32 1}
