; Moves between lanes, flat pointers to three memories, and a buffer resource that differs between lanes.
@shared = internal addrspace(3) global [64 x i32] poison

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %own = alloca [2 x i32], addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %x = load i32, ptr addrspace(1) %from
  %odd = trunc i32 %x to i1
  %votes = call i64 @llvm.amdgcn.ballot.i64(i1 %odd)
  %count = call i64 @llvm.ctpop.i64(i64 %votes)
  %count32 = trunc i64 %count to i32
  %fifth = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 5)
  %left = call i32 @llvm.amdgcn.update.dpp.i32(i32 %id, i32 %x, i32 273, i32 15, i32 7, i1 false)
  %byte = and i32 %x, 124
  %other = call i32 @llvm.amdgcn.ds.bpermute(i32 %byte, i32 %x)

  %to = getelementptr [8 x i32], ptr addrspace(1) %out, i32 %id
  %cell = getelementptr i32, ptr addrspace(3) @shared, i32 %id
  %second = getelementptr i32, ptr addrspace(5) %own, i32 1
  %last = getelementptr i32, ptr addrspace(1) %to, i32 7
  store volatile i32 1, ptr addrspace(3) %cell
  store volatile i32 2, ptr addrspace(5) %second
  %flat.local = addrspacecast ptr addrspace(3) %cell to ptr
  %flat.private = addrspacecast ptr addrspace(5) %second to ptr
  %flat.global = addrspacecast ptr addrspace(1) %last to ptr
  %negative = icmp slt i32 %x, 0
  %near = select i1 %odd, ptr %flat.local, ptr %flat.private
  %anywhere = select i1 %negative, ptr %near, ptr %flat.global
  store volatile i32 %x, ptr %anywhere
  %local = load volatile i32, ptr addrspace(3) %cell
  %private = load volatile i32, ptr addrspace(5) %second

  %base = ptrtoint ptr addrspace(1) %in to i64
  %step = zext i32 %byte to i64
  %start = add i64 %base, %step
  ; The resource has 100 bytes of 32-bit data.
  %half = insertelement <2 x i64> <i64 0, i64 686095255732324>, i64 %start, i32 0
  %resource = bitcast <2 x i64> %half to <4 x i32>
  %offset = shl i32 %id, 2
  %fetched = call i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32> %resource, i32 %offset, i32 0, i32 0)

  %v0 = insertelement <7 x i32> poison, i32 %count32, i32 0
  %v1 = insertelement <7 x i32> %v0, i32 %fifth, i32 1
  %v2 = insertelement <7 x i32> %v1, i32 %left, i32 2
  %v3 = insertelement <7 x i32> %v2, i32 %other, i32 3
  %v4 = insertelement <7 x i32> %v3, i32 %local, i32 4
  %v5 = insertelement <7 x i32> %v4, i32 %private, i32 5
  %v6 = insertelement <7 x i32> %v5, i32 %fetched, i32 6
  store <7 x i32> %v6, ptr addrspace(1) %to, align 4
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i64 @llvm.amdgcn.ballot.i64(i1)
declare i64 @llvm.ctpop.i64(i64)
declare i32 @llvm.amdgcn.readlane.i32(i32, i32)
declare i32 @llvm.amdgcn.update.dpp.i32(i32, i32, i32, i32, i32, i1)
declare i32 @llvm.amdgcn.ds.bpermute(i32, i32)
declare i32 @llvm.amdgcn.raw.buffer.load.i32(<4 x i32>, i32, i32, i32)
