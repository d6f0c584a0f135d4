; run: line_numbers::run
; with: {}
; with: {"line_info": false}
; The store is in `core`, inlined at line 7 of the user's file.
define ptx_kernel void @kernel(ptr %out) !dbg !3 {
  store i32 0, ptr %out, !dbg !8
  ret void, !dbg !7
}

!llvm.module.flags = !{!0}
!llvm.dbg.cu = !{!1}
!0 = !{i32 2, !"Debug Info Version", i32 3}
!1 = distinct !DICompileUnit(language: DW_LANG_Rust, file: !2, emissionKind: DebugDirectivesOnly)
!2 = !DIFile(filename: "lib.rs", directory: "/kernels")
!3 = distinct !DISubprogram(name: "kernel", file: !2, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!4 = !DISubroutineType(types: !{})
!5 = !DIFile(filename: "/rustc/core/ptr.rs", directory: "")
!6 = distinct !DISubprogram(name: "write", file: !5, type: !4, spFlags: DISPFlagDefinition, unit: !1)
!7 = !DILocation(line: 7, column: 5, scope: !3)
!8 = !DILocation(line: 1900, column: 9, scope: !6, inlinedAt: !7)
