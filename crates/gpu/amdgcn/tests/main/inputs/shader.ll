; A pixel shader that samples with a resource that differs between lanes, may discard, stores and exports.
@version = addrspace(4) constant i32 1
@weights = internal addrspace(4) constant [2 x float] [float 0.25, float 3.0]

define amdgpu_ps void @paint(<8 x i32> %image, <4 x i32> inreg %sampler, <4 x i32> inreg %buffer, float %u, float %v, i32 %row) {
  %texel = call <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32 15, float %u, float %v, <8 x i32> %image, <4 x i32> %sampler, i1 false, i32 0, i32 0)
  %alpha = extractelement <4 x float> %texel, i32 3
  %red = extractelement <4 x float> %texel, i32 0
  %visible = fcmp ogt float %alpha, 0.5
  call void @llvm.amdgcn.kill(i1 %visible)
  %place = getelementptr float, ptr addrspace(4) @weights, i32 %row
  %weight = load float, ptr addrspace(4) %place
  call void @llvm.amdgcn.struct.buffer.store.format.v4f32(<4 x float> %texel, <4 x i32> %buffer, i32 %row, i32 8, i32 0, i32 2)
  %packed = call <2 x half> @llvm.amdgcn.cvt.pkrtz(float %red, float %weight)
  call void @llvm.amdgcn.exp.compr.v2f16(i32 1, i32 15, <2 x half> %packed, <2 x half> %packed, i1 true, i1 true)
  ret void
}

declare <4 x float> @llvm.amdgcn.image.sample.2d.v4f32.f32(i32, float, float, <8 x i32>, <4 x i32>, i1, i32, i32)
declare void @llvm.amdgcn.kill(i1)
declare void @llvm.amdgcn.struct.buffer.store.format.v4f32(<4 x float>, <4 x i32>, i32, i32, i32, i32)
declare <2 x half> @llvm.amdgcn.cvt.pkrtz(float, float)
declare void @llvm.amdgcn.exp.compr.v2f16(i32, i32, <2 x half>, <2 x half>, i1, i1)
