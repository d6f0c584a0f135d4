; run: word_conversions::run
define float @narrow(i8 %byte, i16 %short, i64 %long) {
  %a = uitofp i8 %byte to float
  %b = sitofp i16 %short to float
  %c = sitofp i64 %long to float
  %ab = fadd float %a, %b
  %sum = fadd float %ab, %c
  ret float %sum
}
