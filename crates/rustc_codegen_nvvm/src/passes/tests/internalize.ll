; run: internalize::run
@exported = constant i32 1
@table = linkonce_odr constant i32 2

define void @unused() {
  ret void
}

define void @for_other_modules() section ".warpsmith.visible" {
  ret void
}

define i32 @helper() {
  %value = load i32, ptr @table
  ret i32 %value
}

define ptx_kernel void @kernel() {
  %value = call i32 @helper()
  ret void
}
