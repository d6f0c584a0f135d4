; run: check_symbols::run
declare ptr @malloc(i64)
declare i32 @getpid()
declare float @__warpsmith_soft_cyl_bessel_i0f(float)
@errno = external global i32
@mine = internal thread_local global i32 0
@"caf\C3\A9" = global i32 0

define ptx_kernel void @kernel() {
  %memory = call ptr @malloc(i64 4)
  %id = call i32 @getpid()
  store i32 %id, ptr @errno
  ret void
}
