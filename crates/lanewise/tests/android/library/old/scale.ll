; As the SDK compiled a script for an API below 21: for 32 bits, where an object is one pointer.
target datalayout = "e-p:32:32-i64:64-v128:64:128-n32-S64"
target triple = "armv7-none-linux-gnueabi"
%struct.rs_allocation = type { i32* }

@factor = common global i8 0
@table = common global i32* null
@start = internal global i32 0

declare void @_Z18rsSetElementAt_int13rs_allocationij([1 x i32], i32, i32)

define void @init() {
  store i32 1000, i32* @start
  ret void
}

; start + in * factor + table[x]
define i32 @scale(i32 %in, i32 %x) {
  %byte = load i8, i8* @factor
  %factor = zext i8 %byte to i32
  %table = load i32*, i32** @table
  %place = getelementptr i32, i32* %table, i32 %x
  %item = load i32, i32* %place
  %start = load i32, i32* @start
  %scaled = mul i32 %in, %factor
  %some = add i32 %scaled, %item
  %sum = add i32 %some, %start
  ret i32 %sum
}

; mark(rs_allocation cells, int value) sets the first cell.
define void @.helper_mark({ [1 x i32], i32 }* %arguments) {
  %first = getelementptr { [1 x i32], i32 }, { [1 x i32], i32 }* %arguments, i32 0, i32 0
  %second = getelementptr { [1 x i32], i32 }, { [1 x i32], i32 }* %arguments, i32 0, i32 1
  %cells = load [1 x i32], [1 x i32]* %first
  %value = load i32, i32* %second
  call void @_Z18rsSetElementAt_int13rs_allocationij([1 x i32] %cells, i32 %value, i32 0)
  ret void
}

!\23rs_export_var = !{!0, !1}
!\23rs_export_func = !{!2}
!\23rs_export_foreach_name = !{!3, !4}
!\23rs_export_foreach = !{!5, !6}
!0 = !{!"factor", !"7"}
!1 = !{!"table", !"*int"}
!2 = !{!".helper_mark"}
!3 = !{!"root"}
!4 = !{!"scale"}
!5 = !{!"0"}
!6 = !{!"43"}
