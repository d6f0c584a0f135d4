; run: indirect_calls::run function_numbers::run
@table = internal constant [2 x ptr] [ptr @first, ptr @second]

define internal void @first() {
  ret void
}

define internal void @second() {
  ret void
}

define ptx_kernel void @kernel(ptr %function) {
  call void %function()
  ret void
}
