; run: constant_tables::run
; with: {"tables_in_constant_memory": true}
; with: {}
@large = internal constant [40000 x i8] zeroinitializer
@medium = internal constant [30000 x i8] zeroinitializer
@small = internal constant [4 x i8] c"abcd"
@written = internal global [4 x i8] zeroinitializer

declare void @use(ptr, ptr, ptr, ptr)

define ptx_kernel void @kernel() {
  call void @use(ptr @large, ptr @medium, ptr @small, ptr @written)
  ret void
}
