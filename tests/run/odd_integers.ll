; Integers of 24 and 96 bits wrap at their own widths.
; run: k over 3
;   uint[0xffffff, 1, 0x800000] -> [0xfffffe, 0, 0x400001]
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %numbers) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr i32, ptr addrspace(1) %numbers, i64 %id
  %word = load i32, ptr addrspace(1) %at
  %narrow = trunc i32 %word to i24
  %next = add i24 %narrow, 1
  %wide = zext i24 %narrow to i96
  %high = shl i96 %wide, 40
  %product = mul i96 %high, %wide
  %top = lshr i96 %product, 64
  %square = trunc i96 %top to i24
  %odd = and i24 %next, 1
  %sum = add i24 %square, %odd
  %result = zext i24 %sum to i32
  store i32 %result, ptr addrspace(1) %at
  ret void
}

declare spir_func i64 @_Z13get_global_idj(i32)
