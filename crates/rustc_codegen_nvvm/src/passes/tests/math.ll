; run: math::run
; with: {"math": "libdevice"}
; with: {"math": "libm"}
declare float @_RNvNtNtC4libm4math4sqrt5sqrtf(float)
declare float @_RNvNtNtC4libm4math4cosf4cosf(float)

define i128 @function(float %x, i128 %wide) {
  %y = uitofp i128 %wide to float
  %rest = frem float %x, %y
  %power = call float @llvm.exp2.f32(float %rest)
  %root = call float @_RNvNtNtC4libm4math4sqrt5sqrtf(float %power)
  %cosine = call float @_RNvNtNtC4libm4math4cosf4cosf(float %root)
  %result = call i128 @llvm.fptosi.sat.i128.f32(float %cosine)
  ret i128 %result
}
