; HIP passes a struct to a kernel `byref`, in constant memory, and the kernel may index it.
; run: pick over 4
;   int[0; 4] -> [47, 37, 27, 17]
;   int(7, 10, 20, 30, 40)
; run: choose over 4
;   int(1, 2, 3, 4, 5)
;   int[0; 4] -> [2, 30, 4, 50]
;   int(10, 20, 30, 40, 50)
target datalayout = "e-p:64:64-p1:64:64-p3:32:32-p4:64:64-p5:32:32-i64:64-n32:64-S32-A5-G1"
target triple = "amdgcn-amd-amdhsa"

%table = type { i32, [4 x i32] }

define amdgpu_kernel void @pick(ptr addrspace(1) %out, ptr addrspace(4) byref(%table) %table) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %index = xor i32 %item, 3
  %entry.at = getelementptr %table, ptr addrspace(4) %table, i32 0, i32 1, i32 %index
  %entry = load i32, ptr addrspace(4) %entry.at
  %bias = load i32, ptr addrspace(4) %table
  %sum = add i32 %entry, %bias
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %item
  store i32 %sum, ptr addrspace(1) %at
  ret void
}

; Odd work-items read the second struct, and all read through a flat pointer.
define amdgpu_kernel void @choose(ptr addrspace(4) byref(%table) %even, ptr addrspace(1) %out, ptr addrspace(4) byref(%table) %odd) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %is.odd = trunc i32 %item to i1
  %table = select i1 %is.odd, ptr addrspace(4) %odd, ptr addrspace(4) %even
  %flat = addrspacecast ptr addrspace(4) %table to ptr
  %entry.at = getelementptr %table, ptr %flat, i32 0, i32 1, i32 %item
  %entry = load i32, ptr %entry.at
  %at = getelementptr i32, ptr addrspace(1) %out, i32 %item
  store i32 %entry, ptr addrspace(1) %at
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
