; run: constant_offsets::run
; The first sum may wrap, and the second cannot.
define i8 @read(ptr %middle, i8 %x) {
  %wrapping = add i8 %x, 3
  %wrapping.wide = sext i8 %wrapping to i64
  %first = getelementptr inbounds i8, ptr %middle, i64 %wrapping.wide
  %exact = add nsw i8 %x, 5
  %exact.wide = sext i8 %exact to i64
  %second = getelementptr inbounds i8, ptr %middle, i64 %exact.wide
  %a = load i8, ptr %first
  %b = load i8, ptr %second
  %both = xor i8 %a, %b
  ret i8 %both
}
