; Takes more numbers of each kind than registers hold, and passes them on backwards, from a large aligned frame.
target triple = "aarch64-none-linux-gnueabi"

declare double @backwards(ptr, double, double, double, double, double, double, double, float, i64, i32, i64, i32, i32, i64, double, i32)
declare void @finish(double)

define void @forwards(i32 %a, double %b, i64 %c, i32 %d, i32 %e, i64 %f, i32 %g, i64 %h, float %i, double %j, double %k,
                      double %l, double %m, double %n, double %o, double %p) {
  %room = alloca [9000 x i8], align 256
  %sum = call double @backwards(ptr %room, double %p, double %o, double %n, double %m, double %l, double %k, double %j,
                                float %i, i64 %h, i32 %g, i64 %f, i32 %e, i32 %d, i64 %c, double %b, i32 %a)
  %kept = fadd double %sum, %b
  call void @finish(double %kept)
  ret void
}

!\23rs_export_func = !{!0}
!0 = !{!"forwards"}
