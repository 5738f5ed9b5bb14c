; One kernel of each kind.
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

%Big = type { i32, [5 x i32] }

define void @root(i32* %in, i32* %out, i32* %user, i32 %x, i32 %y) {
  %a = load i32, i32* %in
  %b = load i32, i32* %user
  %c = mul i32 %a, %b
  %d = add i32 %c, %x
  %e = mul i32 %y, 1000
  %f = add i32 %d, %e
  store i32 %f, i32* %out
  ret void
}

define i32 @place(i8* %context, i32 %x, i32 %y, i32 %z) {
  %fields = bitcast i8* %context to i32*
  %at = getelementptr i32, i32* %fields, i32 51
  %width = load i32, i32* %at
  %a = mul i32 %z, 100
  %b = add i32 %a, %y
  %c = mul i32 %b, %width
  %d = add i32 %c, %x
  ret i32 %d
}

define i32 @eight(i32 %a, i16 %b, i32 %c, i32 %d, i32 %e, i32 %f, i32 %g, i32 %h) {
  %wide = zext i16 %b to i32
  %1 = sub i32 %a, %wide
  %2 = add i32 %1, %c
  %3 = add i32 %2, %d
  %4 = add i32 %3, %e
  %5 = add i32 %4, %f
  %6 = add i32 %5, %g
  %7 = mul i32 %6, %h
  ret i32 %7
}

; It spoils its input, which must be a copy.
define void @structs(%Big* sret(%Big) %out, %Big* %in, i32 %x) {
  %from = getelementptr %Big, %Big* %in, i32 0, i32 1, i32 4
  %to = getelementptr %Big, %Big* %out, i32 0, i32 0
  %a = load i32, i32* %from
  %b = add i32 %a, %x
  store i32 %b, i32* %to
  store i32 -1, i32* %from
  ret void
}

@seen = global i32 0
define void @visit(i32 %in) {
  %a = load i32, i32* @seen
  %b = add i32 %a, %in
  store i32 %b, i32* @seen
  ret void
}

define void @sum(i32* %total, i32 %in) {
  %a = load i32, i32* %total
  %b = add i32 %a, %in
  store i32 %b, i32* %total
  ret void
}

!\23rs_export_foreach_name = !{!0, !1, !2, !3, !4}
!\23rs_export_foreach = !{!5, !6, !7, !8, !9}
!\23rs_export_reduce = !{!10}
!\23rs_export_var = !{!12}
!0 = !{!"root"}
!1 = !{!"place"}
!2 = !{!"eight"}
!3 = !{!"structs"}
!4 = !{!"visit"}
!5 = !{!"31"}
!6 = !{!"250"}
!7 = !{!"35"}
!8 = !{!"43"}
!9 = !{!"33"}
!10 = !{!"total", !"4", !11}
!11 = !{!"sum", !"1"}
!12 = !{!"seen", !"5"}
