; run: current_kernel::run
declare i32 @__warpsmith_current_kernel()

define internal i32 @in_common() {
  %number = call i32 @__warpsmith_current_kernel()
  ret i32 %number
}

define ptx_kernel void @first() {
  %number = call i32 @in_common()
  ret void
}

define ptx_kernel void @second() {
  %number = call i32 @in_common()
  ret void
}

define ptx_kernel void @alone(ptr %out) {
  %number = call i32 @__warpsmith_current_kernel()
  store i32 %number, ptr %out
  ret void
}
