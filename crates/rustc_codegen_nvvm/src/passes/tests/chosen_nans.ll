; run: chosen_nans::run
; Only the first two choose between a root and a constant.
define void @roots(ptr %out, double %x, <3 x float> %three) {
  %negative = fcmp ult double %x, 0.0
  %root = call double @llvm.sqrt.f64(double %x)
  %first = select i1 %negative, double 0x7FF8000000000000, double %root
  store volatile double %first, ptr %out
  %roots = call <3 x float> @llvm.sqrt.v3f32(<3 x float> %three)
  %second = select i1 %negative, <3 x float> %roots, <3 x float> splat (float 0x7FF8000000000000)
  store volatile <3 x float> %second, ptr %out
  %third = select i1 %negative, double %x, double %root
  store volatile double %third, ptr %out
  ret void
}
