; run: saturating_casts::run
; The last is a vector, which stays.
define void @casts(ptr %out, float %single, double %double, <2 x float> %pair) {
  %word = call i32 @llvm.fptosi.sat.i32.f32(float %single)
  store volatile i32 %word, ptr %out
  %index = call i64 @llvm.fptoui.sat.i64.f32(float %single)
  store volatile i64 %index, ptr %out
  %byte = call i8 @llvm.fptoui.sat.i8.f32(float %single)
  store volatile i8 %byte, ptr %out
  %short = call i16 @llvm.fptosi.sat.i16.f64(double %double)
  store volatile i16 %short, ptr %out
  %both = call <2 x i32> @llvm.fptosi.sat.v2i32.v2f32(<2 x float> %pair)
  store volatile <2 x i32> %both, ptr %out
  ret void
}
