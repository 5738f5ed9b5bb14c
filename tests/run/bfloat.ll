; Each operation on `bfloat` rounds to nearest, and a tie goes to even.
; run: k over 4
;   float[1.00390625, 1.01171875, -3.14159274, 300.7]
;   ushort[0; 16] -> [0x3f80, 0x3fa6, 0x3edd, 0x4380, 0x3f82, 0x3fa8, 0x3ee4, 0x4380, 0xc049, 0xc036, 0x403f, 0xc441, 0x4396, 0x4396, 0x46eb, 0x4797]
; A NaN whose payload lies in the low half stays a NaN, and the largest float becomes infinite.
; run: round_trip over 3
;   float[0x7f800001, 0x7f7fffff, -0.0] -> [0x7fc00000, 0x7f800000, -0.0]
; run: sum over 8 by 4
;   ushort[0x3f80, 0x4000] -> [0x3f80, 0x4120]
target triple = "spir64-unknown-unknown"

define spir_kernel void @k(ptr addrspace(1) %in, ptr addrspace(1) %out) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %from = getelementptr float, ptr addrspace(1) %in, i64 %id
  %wide = load float, ptr addrspace(1) %from
  %x = fptrunc float %wide to bfloat
  %sum = fadd bfloat %x, 0xR3E9A
  %product = fmul bfloat %sum, %x
  %quotient = fdiv bfloat %product, 0xR4040
  %whole = fptosi bfloat %x to i32
  %scaled = mul i32 %whole, 257
  %converted = sitofp i32 %scaled to bfloat
  %one = insertelement <4 x bfloat> poison, bfloat %x, i32 0
  %two = insertelement <4 x bfloat> %one, bfloat %sum, i32 1
  %three = insertelement <4 x bfloat> %two, bfloat %quotient, i32 2
  %four = insertelement <4 x bfloat> %three, bfloat %converted, i32 3
  %to = getelementptr <4 x bfloat>, ptr addrspace(1) %out, i64 %id
  store <4 x bfloat> %four, ptr addrspace(1) %to
  ret void
}

define spir_kernel void @round_trip(ptr addrspace(1) %numbers) {
  %id = call spir_func i64 @_Z13get_global_idj(i32 0)
  %at = getelementptr float, ptr addrspace(1) %numbers, i64 %id
  %wide = load float, ptr addrspace(1) %at
  %narrow = fptrunc float %wide to bfloat
  %back = fpext bfloat %narrow to float
  store float %back, ptr addrspace(1) %at
  ret void
}

define spir_kernel void @sum(ptr addrspace(1) %pair) {
  %second = getelementptr bfloat, ptr addrspace(1) %pair, i64 1
  %old = atomicrmw fadd ptr addrspace(1) %second, bfloat 0xR3F80 monotonic
  ret void
}

declare spir_func i64 @_Z13get_global_idj(i32)
