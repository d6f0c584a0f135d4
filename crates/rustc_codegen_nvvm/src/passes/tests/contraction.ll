; run: contraction::run
; with: {}
; with: {"contract": false}
define float @of_user(float %a, float %b, float %c) {
  %product = fmul float %a, %b
  %sum = fadd float %product, %c
  %quotient = fdiv float %sum, %a
  ret float %quotient
}

define float @__warpsmith_soft_sinf(float %a) {
  %square = fmul float %a, %a
  %sum = fadd float %square, %a
  ret float %sum
}
