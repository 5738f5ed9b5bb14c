; Uses variables, a built-in function, a function of the library and one of the driver.
target triple = "aarch64-none-linux-gnueabi"

@total = global i32 1
@table = internal constant [2 x i32] [i32 11, i32 22]
@row = internal global ptr @table

declare i32 @twice(i32)
declare <2 x i32> @swap(<2 x i32>)
declare i32 @_Z17rsPackColorTo8888ffff(float, float, float, float)

define void @init() {
  %row = load ptr, ptr @row
  %pair = load <2 x i32>, ptr %row, align 4
  %swapped = call <2 x i32> @swap(<2 x i32> %pair)
  %first = extractelement <2 x i32> %swapped, i32 0
  %doubled = call i32 @twice(i32 %first)
  %one = load i32, ptr @total
  %red = sitofp i32 %one to float
  %color = call i32 @_Z17rsPackColorTo8888ffff(float %red, float 0.0, float 0.0, float 0.0)
  %sum = add i32 %doubled, %color
  store i32 %sum, ptr @total
  ret void
}

!\23rs_export_var = !{!0}
!0 = !{!"total", !"5"}
