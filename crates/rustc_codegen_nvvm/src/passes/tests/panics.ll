; run: panic_messages::intercept panic_messages::resolve panic_messages::finish panic_sites::run
; panic!("bad {}", x), at lib.rs:3:9
@template = private constant [7 x i8] c"\04bad \C0\00"
@file = private constant [6 x i8] c"lib.rs"
@location = private constant { ptr, i64, i32, i32 } { ptr @file, i64 6, i32 3, i32 9 }

declare void @_RNvNtC4core9panicking9panic_fmt(ptr, ptr, ptr) noreturn
; <i32 as core::fmt::Display>::fmt
declare i1 @_RNvXC4corelNtNtC4core3fmt7Display3fmt(ptr, ptr)
declare void @send(ptr, ptr) noreturn

define void @__warpsmith_report_site(ptr %summary, ptr %location) {
  call void @send(ptr %summary, ptr %location)
  unreachable
}

define ptx_kernel void @kernel(i32 %x) {
  %value = alloca i32
  %arguments = alloca [16 x i8], align 8
  store i32 %x, ptr %value
  store ptr %value, ptr %arguments
  %formatter = getelementptr i8, ptr %arguments, i64 8
  store ptr @_RNvXC4corelNtNtC4core3fmt7Display3fmt, ptr %formatter
  call void @_RNvNtC4core9panicking9panic_fmt(ptr @template, ptr %arguments, ptr @location)
  unreachable
}
