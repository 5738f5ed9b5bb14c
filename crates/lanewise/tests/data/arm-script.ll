; A script in the form that the SDK gave it for 32-bit ARM: *out = *in + rsGetElementAt_int(table, x * step).
target datalayout = "e-p:32:32:32-i64:64:64-v128:64:128-n32"
target triple = "armv7-none-linux-gnueabi"

%struct.rs_allocation = type <{ i32* }>
%arguments = type { [1 x i32], [1 x i32], [1 x i32], i32 }

@table = common global %struct.rs_allocation zeroinitializer, align 4
@step = internal global i32 0, align 4

declare i32 @_Z18rsGetElementAt_int13rs_allocationj([1 x i32], i32)
declare void @_Z9rsForEach9rs_script13rs_allocationS0_([1 x i32], [1 x i32], [1 x i32])

define void @root(i32* %in, i32* %out, i32 %x) {
  %table = load [1 x i32]* bitcast (%struct.rs_allocation* @table to [1 x i32]*), align 4
  %step = load i32* @step, align 4
  %index = mul i32 %x, %step
  %found = call i32 @_Z18rsGetElementAt_int13rs_allocationj([1 x i32] %table, i32 %index)
  %own = load i32* %in, align 4
  %sum = add i32 %own, %found
  store i32 %sum, i32* %out, align 4
  ret void
}

define internal void @launch([1 x i32] %script, [1 x i32] %cells) {
  call void @_Z9rsForEach9rs_script13rs_allocationS0_([1 x i32] %script, [1 x i32] %cells, [1 x i32] %cells)
  ret void
}

define void @apply([1 x i32] %script.coerce, [1 x i32] %cells.coerce, [1 x i32] %table.coerce, i32 %step) {
  store i32 %step, i32* @step, align 4
  store [1 x i32] %table.coerce, [1 x i32]* bitcast (%struct.rs_allocation* @table to [1 x i32]*), align 4
  call void @launch([1 x i32] %script.coerce, [1 x i32] %cells.coerce)
  ret void
}

define void @.helper_apply(%arguments* %pointer) {
  %all = load %arguments* %pointer, align 4
  %script = extractvalue %arguments %all, 0
  %cells = extractvalue %arguments %all, 1
  %table = extractvalue %arguments %all, 2
  %step = extractvalue %arguments %all, 3
  call void @apply([1 x i32] %script, [1 x i32] %cells, [1 x i32] %table, i32 %step)
  ret void
}

!\23pragma = !{!0}
!\23rs_export_var = !{!1}
!\23rs_object_slots = !{!2}
!\23rs_export_func = !{!3}
!\23rs_export_foreach_name = !{!4}
!\23rs_export_foreach = !{!5}

!0 = metadata !{metadata !"version", metadata !"1"}
!1 = metadata !{metadata !"table", metadata !"20"}
!2 = metadata !{metadata !"0"}
!3 = metadata !{metadata !".helper_apply"}
!4 = metadata !{metadata !"root"}
!5 = metadata !{metadata !"11"}
