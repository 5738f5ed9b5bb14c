; As tinygrad writes them: never declared, and with a type's own name as the suffix.
; run: roots over 1
;   float[16] -> [2]
;   double[2.5] -> [2]
;   ushort[0x4c00] -> [0x4400]
define amdgpu_kernel void @roots(ptr addrspace(1) %single, ptr addrspace(1) %double, ptr addrspace(1) %half) {
  %x = load float, ptr addrspace(1) %single
  %root = call float @llvm.sqrt.float(float %x)
  %logarithm = call float @llvm.log2.float(float %root)
  store float %logarithm, ptr addrspace(1) %single
  %y = load double, ptr addrspace(1) %double
  %whole = call double @llvm.trunc.double(double %y)
  store double %whole, ptr addrspace(1) %double
  %z = load half, ptr addrspace(1) %half
  %short.root = call half @llvm.sqrt.half(half %z)
  store half %short.root, ptr addrspace(1) %half
  ret void
}
