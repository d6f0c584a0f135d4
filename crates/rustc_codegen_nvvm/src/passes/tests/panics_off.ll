; run: panic_messages::intercept panic_sites::run
; with: {"panics": "Trap"}
declare void @_RNvNtC4core9panicking9panic_fmt(ptr, ptr, ptr) noreturn

define ptx_kernel void @kernel(ptr %template, ptr %arguments, ptr %location) {
  call void @_RNvNtC4core9panicking9panic_fmt(ptr %template, ptr %arguments, ptr %location)
  unreachable
}
