; run: half_precision::convert_in_hardware
declare i16 @_RNvNtNtC4half8binary164arch19f32_to_f16_fallback(float)
declare float @_RNvNtNtC4half6bfloat7convert11bf16_to_f32(i16)

define float @function(float %wide) {
  %bits = call i16 @_RNvNtNtC4half8binary164arch19f32_to_f16_fallback(float %wide)
  %back = call float @_RNvNtNtC4half6bfloat7convert11bf16_to_f32(i16 %bits)
  ret float %back
}
