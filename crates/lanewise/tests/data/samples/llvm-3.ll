; The syntax of LLVM 3.0 to 3.6.
target triple = "spir-unknown-unknown"
%pair = type { i32, float }
%opencl.image2d_t = type opaque
@table = linker_private unnamed_addr constant [2 x %pair] [%pair { i32 1, float 2.5 }, %pair zeroinitializer]
@other = alias internal [2 x %pair]* @table
@ratio = global i32 udiv (i32 12, i32 3)
@llvm.global_ctors = appending global [1 x { i32, void ()* }] [{ i32, void ()* } { i32 1, void ()* @start }]
declare i32 @printf(i8*, ...)
declare i32 @personality(...)
declare void @llvm.memcpy.p0i8.p0i8.i32(i8* nocapture, i8* nocapture, i32, i32, i1) nounwind

define void @start() nounwind align 16 {
  ret void
}

define i32 @f(i32* %p, %pair* byval %q) uwtable {
  %a = volatile load i32* %p, !note !0
  %b = cmpxchg i32* getelementptr ([2 x %pair]* @table, i32 0, i32 1, i32 0), i32 %a, i32 1 acq_rel
  %bytes = bitcast %pair* %q to i8*
  call void @llvm.memcpy.p0i8.p0i8.i32(i8* %bytes, i8* bitcast (i32* @ratio to i8*), i32 4, i32 4, i1 false)
  %c = call i32 (i8*, ...)* @printf(i8* null, i32 select (i1 icmp eq (i32* @ratio, i32* null), i32 1, i32 2))
  fence singlethread seq_cst
  ret i32 %b
}

define spir_kernel void @k(float addrspace(1)* %out, %opencl.image2d_t addrspace(1)* %image) {
  %1 = getelementptr inbounds float addrspace(1)* %out, i32 3
  store float 0x7FF8000000000000, float addrspace(1)* %1, align 4
  ret void
}

!opencl.kernels = !{!1}
!0 = metadata !{metadata !"kept", i32 2, null}
!1 = metadata !{void (float addrspace(1)*, %opencl.image2d_t addrspace(1)*)* @k, metadata !2, metadata !3}
!2 = metadata !{metadata !"kernel_arg_access_qual", metadata !"none", metadata !"read_only"}
!3 = metadata !{metadata !"reqd_work_group_size", i32 8, i32 1, i32 1}
