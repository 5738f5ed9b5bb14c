; Has a frame of its own, and makes a call in turn.
declare i32 @llvm.amdgcn.workitem.id.x()
declare hidden i32 @leaf(i32)

define protected { i32, i64 } @callee(i8 signext %byte, <2 x i16> %halves, <32 x i32> %many, i64 %wide, ptr addrspace(5) %cell) {
  %frame = alloca <32 x i32>, align 4, addrspace(5)
  store volatile <32 x i32> %many, ptr addrspace(5) %frame, align 4
  %id = call i32 @llvm.amdgcn.workitem.id.x()
  %extended = sext i8 %byte to i32
  %tripled = call i32 @leaf(i32 %extended)
  %index = and i32 %id, 31
  %place = getelementptr i32, ptr addrspace(5) %frame, i32 %index
  %picked = load volatile i32, ptr addrspace(5) %place
  store i32 %picked, ptr addrspace(5) %cell
  %upper = extractelement <2 x i16> %halves, i32 1
  %upper32 = zext i16 %upper to i32
  %sum = add i32 %tripled, %upper32
  %square = mul i64 %wide, %wide
  %a = insertvalue { i32, i64 } poison, i32 %sum, 0
  %b = insertvalue { i32, i64 } %a, i64 %square, 1
  ret { i32, i64 } %b
}
