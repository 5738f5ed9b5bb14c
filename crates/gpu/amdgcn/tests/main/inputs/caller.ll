; Keeps values live across a call that takes arguments of many kinds, some of them on the stack.
declare protected { i32, i64 } @callee(i8 signext, <2 x i16>, <32 x i32>, i64, ptr addrspace(5))
declare i32 @llvm.amdgcn.workitem.id.x()

define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {
  %cell = alloca i32, addrspace(5)
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr i32, ptr addrspace(1) %in, i32 %id
  %many = load <32 x i32>, ptr addrspace(1) %from, align 4
  %first = extractelement <32 x i32> %many, i32 0
  %byte = trunc i32 %first to i8
  %halves = bitcast i32 %first to <2 x i16>
  %wide = sext i32 %first to i64
  %pair = call { i32, i64 } @callee(i8 signext %byte, <2 x i16> %halves, <32 x i32> %many, i64 %wide, ptr addrspace(5) %cell)
  %narrow = extractvalue { i32, i64 } %pair, 0
  %long = extractvalue { i32, i64 } %pair, 1
  %written = load i32, ptr addrspace(5) %cell
  %sum = add i32 %narrow, %first
  %to = getelementptr { i32, i32, i64 }, ptr addrspace(1) %out, i32 %id
  %a = insertvalue { i32, i32, i64 } poison, i32 %sum, 0
  %b = insertvalue { i32, i32, i64 } %a, i32 %written, 1
  %c = insertvalue { i32, i32, i64 } %b, i64 %long, 2
  store { i32, i32, i64 } %c, ptr addrspace(1) %to
  ret void
}
