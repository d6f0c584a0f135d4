; run: function_attributes::run
; with: {}
; with: {"flush_subnormals": true}
define void @of_user() "target-cpu"="sm_30" "unsafe-fp-math"="true" {
  ret void
}

; core::fmt::write
define void @_RNvNtC4core3fmt5write() {
  ret void
}

declare float @llvm.sqrt.f32(float)
