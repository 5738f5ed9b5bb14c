; As the SDK compiled a script for 64 bits, where an object is four pointers and is passed by its address.
target datalayout = "e-m:e-i64:64-i128:128-n32:64-S128"
target triple = "aarch64-none-linux-gnueabi"
%struct.rs_allocation = type { i64*, i64*, i64*, i64* }
%arguments = type { i32, %struct.rs_allocation, i32 }

declare void @_Z18rsSetElementAt_int13rs_allocationij(%struct.rs_allocation*, i32, i32)

; put(int index, rs_allocation cells, int value)
define void @.helper_put(%arguments* %all) {
  %first = getelementptr %arguments, %arguments* %all, i32 0, i32 0
  %cells = getelementptr %arguments, %arguments* %all, i32 0, i32 1
  %third = getelementptr %arguments, %arguments* %all, i32 0, i32 2
  %index = load i32, i32* %first
  %value = load i32, i32* %third
  call void @_Z18rsSetElementAt_int13rs_allocationij(%struct.rs_allocation* %cells, i32 %value, i32 %index)
  ret void
}

define internal void @add(i32* %sum, i32 %value) {
  %before = load i32, i32* %sum
  %after = add i32 %before, %value
  store i32 %after, i32* %sum
  ret void
}

!\23rs_export_func = !{!0}
!\23rs_export_reduce = !{!1}
!0 = !{!".helper_put"}
!1 = !{!"total", !"4", !2}
!2 = !{!"add", !"1"}
