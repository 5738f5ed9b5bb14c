; Intel's extensions, which release 7 of the translator always allows.
target triple = "spir-unknown-unknown"
%opencl.image2d_ro_t = type opaque
%opencl.sampler_t = type opaque
%opencl.intel_sub_group_avc_ime_payload_t = type opaque
%opencl.intel_sub_group_avc_ime_result_t = type opaque
%intel.buffer_rw_t = type opaque
@state = internal addrspace(1) global <5 x i8> undef #0

declare spir_func %opencl.intel_sub_group_avc_ime_payload_t* @_Z47intel_sub_group_avc_ime_set_inter_shape_penaltym37ocl_intel_sub_group_avc_ime_payload_t(i64, %opencl.intel_sub_group_avc_ime_payload_t*)
declare spir_func %opencl.intel_sub_group_avc_ime_result_t* @_Z54intel_sub_group_avc_ime_evaluate_with_single_reference14ocl_image2d_roS_11ocl_sampler37ocl_intel_sub_group_avc_ime_payload_t(%opencl.image2d_ro_t addrspace(1)*, %opencl.image2d_ro_t addrspace(1)*, %opencl.sampler_t addrspace(2)*, %opencl.intel_sub_group_avc_ime_payload_t*)
declare spir_func <4 x i16> @_Z30intel_sub_group_block_read_us4PU3AS1Kt(i16 addrspace(1)*)
declare spir_func i32 @_Z35intel_sub_group_media_block_read_uiDv2_iii14ocl_image2d_ro(<2 x i32>, i32, i32, %opencl.image2d_ro_t addrspace(1)*)

define spir_func void @estimate(%opencl.image2d_ro_t addrspace(1)* %image, %opencl.sampler_t addrspace(2)* %sampler, %opencl.intel_sub_group_avc_ime_payload_t* %payload) #1 {
  %changed = call spir_func %opencl.intel_sub_group_avc_ime_payload_t* @_Z47intel_sub_group_avc_ime_set_inter_shape_penaltym37ocl_intel_sub_group_avc_ime_payload_t(i64 3, %opencl.intel_sub_group_avc_ime_payload_t* %payload)
  %result = call spir_func %opencl.intel_sub_group_avc_ime_result_t* @_Z54intel_sub_group_avc_ime_evaluate_with_single_reference14ocl_image2d_roS_11ocl_sampler37ocl_intel_sub_group_avc_ime_payload_t(%opencl.image2d_ro_t addrspace(1)* %image, %opencl.image2d_ro_t addrspace(1)* %image, %opencl.sampler_t addrspace(2)* %sampler, %opencl.intel_sub_group_avc_ime_payload_t* %changed)
  %word = call spir_func i32 @_Z35intel_sub_group_media_block_read_uiDv2_iii14ocl_image2d_ro(<2 x i32> zeroinitializer, i32 1, i32 8, %opencl.image2d_ro_t addrspace(1)* %image)
  ret void
}

define spir_kernel void @k(i16 addrspace(1)* "VCArgumentIOKind"="2" %data, %intel.buffer_rw_t addrspace(1)* %surface) #2 {
  %block = call spir_func <4 x i16> @_Z30intel_sub_group_block_read_us4PU3AS1Kt(i16 addrspace(1)* %data)
  ret void
}

attributes #0 = { "VCByteOffset"="8" "VCGlobalVariable" "VCVolatile" }
attributes #1 = { "VCFloatControl"="1056" "VCFunction" "VCStackCall" }
attributes #2 = { "VCFloatControl"="209" "VCFunction" "VCSLMSize"="64" }
