; run: indirect_calls::run
@table = internal constant [3 x ptr] [ptr @double, ptr @negate, ptr @of_another_type]

define internal i32 @double(i32 %x) {
  %result = shl i32 %x, 1
  ret i32 %result
}

define internal i32 @negate(i32 %x) {
  %result = sub i32 0, %x
  ret i32 %result
}

define internal void @of_another_type() {
  ret void
}

define ptx_kernel void @kernel(ptr %function) {
  %result = call i32 %function(i32 7)
  ret void
}
