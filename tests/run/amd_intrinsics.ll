; What HIP and Triton write runs on every device. The simulator runs the code object that `compile` writes.
; Each group reverses its numbers in the launch's local memory.
; run: reverse over 6 by 3
;   uint[1, 2, 3, 4, 5, 6] -> [3, 2, 1, 6, 5, 4]
;   local[12]
; The resource covers three words: a load beyond them gives 0, and a store there is dropped.
; run: through_buffer over 5
;   uint[1, 2, 3, 4, 5] -> [11, 12, 13, 4, 5]
;   uint[9; 5] -> [1, 2, 3, 0, 0]
; run: through_pointer over 4
;   uint[5, 6, 7, 8] -> [25, 12, 49, 16]
target triple = "amdgcn-amd-amdhsa"

@shared = external addrspace(3) global [0 x i32], align 16

define amdgpu_kernel void @reverse(ptr %numbers) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %size.at = getelementptr i8, ptr addrspace(4) %hidden, i64 12
  %size.short = load i16, ptr addrspace(4) %size.at
  %size = zext i16 %size.short to i32
  %first = mul i32 %group, %size
  %id = add i32 %first, %item
  %at = getelementptr i32, ptr %numbers, i32 %id
  %number = load i32, ptr %at
  %own = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @shared to ptr), i32 %item
  store i32 %number, ptr %own
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %back = xor i32 %item, -1
  %mirror = add i32 %size, %back
  %other = getelementptr i32, ptr addrspace(3) @shared, i32 %mirror
  %swapped = load i32, ptr addrspace(3) %other
  store i32 %swapped, ptr %at
  ret void
}

define amdgpu_kernel void @through_buffer(ptr addrspace(1) %numbers, ptr addrspace(1) %seen) {
  %id = call i32 @global_id()
  %resource = call ptr addrspace(8) @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1) %numbers, i16 0, i64 12, i32 822243328)
  %start = addrspacecast ptr addrspace(8) %resource to ptr addrspace(7)
  %at = getelementptr i32, ptr addrspace(7) %start, i32 %id
  %number = load i32, ptr addrspace(7) %at
  %opaque = call i32 asm "; any comment", "=v,0"(i32 %number)
  %more = add i32 %opaque, 10
  %offset = shl i32 %id, 2
  call void @llvm.amdgcn.raw.ptr.buffer.store.i32(i32 %more, ptr addrspace(8) %resource, i32 %offset, i32 0, i32 0)
  call void asm sideeffect "", "~{memory}"()
  %to = getelementptr i32, ptr addrspace(1) %seen, i32 %id
  store i32 %number, ptr addrspace(1) %to
  ret void
}

define amdgpu_kernel void @through_pointer(ptr addrspace(1) %numbers) {
  %id = call i32 @global_id()
  %at = getelementptr i32, ptr addrspace(1) %numbers, i32 %id
  %number = load i32, ptr addrspace(1) %at
  %is_odd = trunc i32 %number to i1
  %function = select i1 %is_odd, ptr @square, ptr @twice
  %result = call i32 %function(i32 %number)
  store i32 %result, ptr addrspace(1) %at
  ret void
}

define internal i32 @global_id() {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %size.at = getelementptr i8, ptr addrspace(4) %packet, i64 4
  %size.short = load i16, ptr addrspace(4) %size.at
  %size = zext i16 %size.short to i32
  %first = mul i32 %group, %size
  %id = add i32 %first, %item
  ret i32 %id
}

define internal i32 @square(i32 %x) {
  %y = mul i32 %x, %x
  ret i32 %y
}

define internal i32 @twice(i32 %x) {
  %y = add i32 %x, %x
  ret i32 %y
}
