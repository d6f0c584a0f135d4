; run: resources::run
; with: {}
; with: {"heap_bytes": 1000, "stack_bytes": 60000}
declare ptr @malloc(i64)

define internal void @recurse() {
  %frame = alloca [1000 x i8]
  call void @recurse()
  ret void
}

define ptx_kernel void @deep() {
  call void @recurse()
  ret void
}

define ptx_kernel void @flat() {
  %frame = alloca [2000 x i8]
  %memory = call ptr @malloc(i64 4)
  ret void
}
