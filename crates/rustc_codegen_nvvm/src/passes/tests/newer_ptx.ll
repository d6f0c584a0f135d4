; run: check_features::run
; The architecture has this instruction, and its oldest PTX does not.
define ptx_kernel void @kernel(i32 %pair) {
  %magnitudes = call i32 asm "abs.f16x2 $0, $1;", "=r,r"(i32 %pair)
  ret void
}
