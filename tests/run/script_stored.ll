; A script's module as release 7376e1d wrote it, with its declared types in debug information.
;
; set: shift
;   uint(28)
; run: joined over 1
;   uint[200, 0xf0000000]
;   uint[0] -> [215]
source_filename = "-"
target datalayout = "e-m:e-p:64:64-p10:8:8-p20:8:8-i64:64-i128:128-n32:64-S128-ni:1:10:20"
target triple = "wasm64"

%struct.Pair = type { i8, i32 }

@shift = global i32 0, align 4, !dbg !0

; Function Attrs: nounwind
define i32 @joined(ptr noundef byval(%struct.Pair) align 4 %pair) #0 !dbg !19 {
entry:
    #dbg_declare(ptr %pair, !30, !DIExpression(), !31)
  %high = getelementptr inbounds nuw %struct.Pair, ptr %pair, i32 0, i32 1, !dbg !32
  %0 = load i32, ptr %high, align 4, !dbg !32
  %1 = load i32, ptr @shift, align 4, !dbg !33
  %shr = lshr i32 %0, %1, !dbg !34
  %low = getelementptr inbounds nuw %struct.Pair, ptr %pair, i32 0, i32 0, !dbg !35
  %2 = load i8, ptr %low, align 4, !dbg !35
  %conv = zext i8 %2 to i32, !dbg !36
  %add = add i32 %shr, %conv, !dbg !37
  ret i32 %add, !dbg !38
}

attributes #0 = { nounwind "no-builtins" "no-trapping-math"="true" "stack-protector-buffer-size"="8" }

!llvm.dbg.cu = !{!2}
!llvm.module.flags = !{!9, !10}
!llvm.ident = !{!11}
!\23pragma = !{!12, !13}
!\23rs_export_var = !{!14}
!\23rs_export_foreach_name = !{!15, !16}
!\23rs_export_foreach = !{!17, !18}

!0 = !DIGlobalVariableExpression(var: !1, expr: !DIExpression())
!1 = distinct !DIGlobalVariable(name: "shift", scope: !2, file: !5, line: 4, type: !6, isLocal: false, isDefinition: true)
!2 = distinct !DICompileUnit(language: DW_LANG_C99, file: !3, producer: "Debian clang version 22.1.8 (1~deb12u1)", isOptimized: true, runtimeVersion: 0, emissionKind: FullDebug, globals: !4, splitDebugInlining: false, nameTableKind: None)
!3 = !DIFile(filename: "<stdin>", directory: ".")
!4 = !{!0}
!5 = !DIFile(filename: "stored.rs", directory: ".")
!6 = !DIDerivedType(tag: DW_TAG_typedef, name: "uint", file: !7, line: 8, baseType: !8)
!7 = !DIFile(filename: "<RenderScript>", directory: ".")
!8 = !DIBasicType(name: "unsigned int", size: 32, encoding: DW_ATE_unsigned)
!9 = !{i32 2, !"Debug Info Version", i32 3}
!10 = !{i32 1, !"wchar_size", i32 4}
!11 = !{!"Debian clang version 22.1.8 (1~deb12u1)"}
!12 = !{!"version", !"1"}
!13 = !{!"java_package_name", !"example"}
!14 = !{!"shift", !"uint"}
!15 = !{!"root"}
!16 = !{!"joined"}
!17 = !{!"0"}
!18 = !{!"35"}
!19 = distinct !DISubprogram(name: "joined", scope: !5, file: !5, line: 5, type: !20, scopeLine: 5, flags: DIFlagPrototyped, spFlags: DISPFlagDefinition | DISPFlagOptimized, unit: !2, retainedNodes: !29)
!20 = !DISubroutineType(types: !21)
!21 = !{!6, !22}
!22 = !DIDerivedType(tag: DW_TAG_typedef, name: "Pair", file: !5, line: 3, baseType: !23)
!23 = distinct !DICompositeType(tag: DW_TAG_structure_type, file: !5, line: 3, size: 64, elements: !24)
!24 = !{!25, !28}
!25 = !DIDerivedType(tag: DW_TAG_member, name: "low", scope: !23, file: !5, line: 3, baseType: !26, size: 8)
!26 = !DIDerivedType(tag: DW_TAG_typedef, name: "uchar", file: !7, line: 6, baseType: !27)
!27 = !DIBasicType(name: "unsigned char", size: 8, encoding: DW_ATE_unsigned_char)
!28 = !DIDerivedType(tag: DW_TAG_member, name: "high", scope: !23, file: !5, line: 3, baseType: !6, size: 32, offset: 32)
!29 = !{!30}
!30 = !DILocalVariable(name: "pair", arg: 1, scope: !19, file: !5, line: 5, type: !22)
!31 = !DILocation(line: 5, column: 42, scope: !19)
!32 = !DILocation(line: 5, column: 63, scope: !19)
!33 = !DILocation(line: 5, column: 71, scope: !19)
!34 = !DILocation(line: 5, column: 68, scope: !19)
!35 = !DILocation(line: 5, column: 85, scope: !19)
!36 = !DILocation(line: 5, column: 80, scope: !19)
!37 = !DILocation(line: 5, column: 78, scope: !19)
!38 = !DILocation(line: 5, column: 50, scope: !19)
