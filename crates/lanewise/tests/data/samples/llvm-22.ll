; Opaque pointers, recent flags and attributes, funclets and debug records.
%shape = type { ptr, <vscale x 2 x i32> }
@table = global [4 x ptr] zeroinitializer, code_model "large"
@inside = global ptr getelementptr inbounds inrange(-8, 24) (i8, ptr @table, i64 8), !dbg !12
declare i32 @personality(...)
declare range(i32 -1, 9) i32 @counts(ptr captures(address, ret: provenance) initializes((0, 4)), bfloat nofpclass(nan)) memory(argmem: read)

define void @funclets(ptr %p) personality ptr @personality {
entry:
  %n = invoke i32 @counts(ptr %p, bfloat 0xR3F80) to label %done unwind label %choose
choose:
  %switch = catchswitch within none [label %catch] unwind label %clean
catch:
  %pad = catchpad within %switch [ptr null, i32 64]
  catchret from %pad to label %done
clean:
  %cleanup = cleanuppad within none []
  cleanupret from %cleanup unwind to caller
done:
  callbr void asm "", "!i"() to label %out [label %out]
out:
  ret void
}

define i32 @flags(ptr %p, i32 %i, <4 x i32> %v) !dbg !3 {
    #dbg_value(!DIArgList(i32 %i, i32 2), !4, !DIExpression(DW_OP_LLVM_arg, 0, DW_OP_LLVM_arg, 1, DW_OP_plus), !5)
    #dbg_declare(ptr %p, !4, !DIExpression(), !5)
  %a = or disjoint i32 %i, 1, !dbg !5
  %b = zext nneg i32 %a to i64
  %c = getelementptr nusw nuw i8, ptr %p, i64 %b
  %d = add nuw <4 x i32> %v, splat (i32 7)
  %e = atomicrmw uinc_wrap ptr %c, i32 %i monotonic
    #dbg_label(!6, !5)
  ret i32 %e
}

!llvm.dbg.cu = !{!0}
!llvm.module.flags = !{!2}
!0 = distinct !DICompileUnit(language: DW_LANG_C11, file: !1, emissionKind: FullDebug, enums: !{!10}, globals: !{!12}, imports: !{!14}, macros: !{!15})
!1 = !DIFile(filename: "k.c", directory: ".", checksumkind: CSK_MD5, checksum: "0123456789abcdef0123456789abcdef")
!2 = !{i32 2, !"Debug Info Version", i32 3}
!3 = distinct !DISubprogram(name: "flags", file: !1, line: 1, type: !DISubroutineType(types: !{!7, !8}), flags: DIFlagPrototyped | DIFlagArtificial, spFlags: DISPFlagDefinition, unit: !0, templateParams: !{!16})
!4 = !DILocalVariable(name: "i", arg: 2, scope: !3, file: !1, line: 2, type: !7)
!5 = !DILocation(line: 2, column: 3, scope: !17)
!6 = !DILabel(scope: !3, name: "out", file: !1, line: 3)
!7 = !DIBasicType(name: "int", size: 32, encoding: DW_ATE_signed)
!8 = !DIDerivedType(tag: DW_TAG_pointer_type, baseType: !9, size: 64)
!9 = !DICompositeType(tag: DW_TAG_structure_type, name: "node", size: 64, elements: !{!DIDerivedType(tag: DW_TAG_member, name: "next", scope: !9, baseType: !8, size: 64)})
!10 = !DICompositeType(tag: DW_TAG_enumeration_type, name: "e", baseType: !7, elements: !{!DIEnumerator(name: "a", value: -1)})
!11 = !DICompositeType(tag: DW_TAG_array_type, baseType: !7, size: 64, elements: !{!DISubrange(count: 2)})
!12 = !DIGlobalVariableExpression(var: !13, expr: !DIExpression())
!13 = distinct !DIGlobalVariable(name: "inside", scope: !0, file: !1, type: !11, isDefinition: true)
!14 = !DIImportedEntity(tag: DW_TAG_imported_module, scope: !0, entity: !DINamespace(name: "n", scope: null))
!15 = !DIMacro(type: DW_MACINFO_define, name: "M", value: "1")
!16 = !DITemplateValueParameter(name: "N", type: !7, value: i32 4)
!17 = distinct !DILexicalBlock(scope: !3, file: !1, line: 2)
