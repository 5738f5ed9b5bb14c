; Typed pointers, and the corners of the language that kernels never use.
source_filename = "a \22b\22.c"
target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
module asm "nop"
%list = type <{ i8, %list* }>
%0 = type { <2 x half>, [0 x i1] }
$group = comdat largest
@0 = private thread_local(localexec) global %0 undef, section "s", comdat($group), align 8, !note !0
@floats = constant { x86_fp80, fp128, ppc_fp128, double } { x86_fp80 0xK3FFF8000000000000000, fp128 0xL00000000000000003FFF000000000000, ppc_fp128 0xM3FF00000000000000000000000000000, double -1.5e10 }
@wide = weak_odr hidden global i100 -633825300114114700748351602688
@text = internal constant [3 x i8] c"a\0A\00"
@labels = global [1 x i8*] [i8* blockaddress(@jumps, %left)]
@distance = global i64 sub (i64 ptrtoint (i100* @wide to i64), i64 8)
@alias = weak alias i8, getelementptr inbounds ([3 x i8], [3 x i8]* @text, i32 0, i32 1)
@chosen = ifunc void (), void ()* ()* @choose
declare void ()* @choose()
declare i32 @personality(...)
declare fastcc noalias nonnull i8* @make(i32 signext, %list* sret(%list) align 4) allocsize(0) #0

define linkonce_odr i32 @jumps(i8* %to, i32 %x) #0 comdat($group) gc "shadow-stack" prefix i32 7 {
entry:
  switch i32 %x, label %far [ i32 0, label %left  i32 -1, label %"the end" ]
far:
  indirectbr i8* %to, [label %left, label %"the end"]
left:
  %y = call i32 asm sideeffect "mov $1, $0", "=r,r,~{memory}"(i32 %x)
  br label %"the end", !prof !0
"the end":
  %r = phi i32 [ 1, %entry ], [ %x, %far ], [ %y, %left ]
  ret i32 %r
}

define void @throws(i8* %arguments) personality i32 (...)* @personality {
  %slot = alloca %list, i32 2, align 16
  %n = va_arg i8* %arguments, i32
  %made = invoke fastcc i8* @make(i32 signext %n, %list* sret(%list) %slot) [ "deopt"(i32 1) ] to label %1 unwind label %2
1:
  %old = atomicrmw volatile umax i8* %made, i8 3 syncscope("agent") acquire, align 1
  %pair = cmpxchg weak i8* %made, i8 %old, i8 0 seq_cst monotonic
  store atomic i8 0, i8* %made release, align 1
  unreachable
2:
  %thrown = landingpad { i8*, i32 } cleanup catch i8* null filter [0 x i8*] zeroinitializer
  resume { i8*, i32 } %thrown
}

define <2 x float> @lanes(<4 x float> %v, { i32, [2 x float] } %s, <2 x i8*> %p) {
  %a = extractvalue { i32, [2 x float] } %s, 1, 0
  %b = insertvalue { i32, [2 x float] } %s, float %a, 1, 1
  %c = insertelement <4 x float> %v, float %a, i64 1
  %d = shufflevector <4 x float> %c, <4 x float> poison, <2 x i32> <i32 3, i32 undef>
  %e = fneg nnan nsz <2 x float> %d
  %f = getelementptr i8, <2 x i8*> %p, <2 x i32> <i32 1, i32 2>
  %g = icmp ult <2 x i8*> %f, %p
  %h = select <2 x i1> %g, <2 x float> %e, <2 x float> <float 1.0, float 0.5>
  %i = freeze <2 x float> %h
  ret <2 x float> %i
}

attributes #0 = { cold alignstack=8 "key"="value" }
!named = !{!0, !1}
!0 = distinct !{!0, !"branch_weights", i32 1, !{}}
!1 = !{i100* @wide, null}
