; run: half_precision::forbid_contraction
define float @function(half %a, float %b) {
  %square = fmul contract half %a, %a
  %wide = fpext half %square to float
  %sum = fadd contract float %wide, %b
  ret float %sum
}
