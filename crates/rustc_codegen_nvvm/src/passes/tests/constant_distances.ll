; run: constant_distances::run
; `right` is 8 bytes from `left`. The index of `wraps` may overflow, so it keeps its own address.
define ptx_kernel void @kernel(ptr %in, ptr %out, i32 %row, i32 %x) {
  %x.left = add nsw i32 %x, -1
  %i = add nsw i32 %row, %x.left
  %i.wide = sext i32 %i to i64
  %at.left = getelementptr i32, ptr %in, i64 %i.wide
  %left = load i32, ptr %at.left
  %x.right = add nsw i32 %x, 1
  %j = add nsw i32 %row, %x.right
  %j.wide = sext i32 %j to i64
  %at.right = getelementptr i32, ptr %in, i64 %j.wide
  %right = load i32, ptr %at.right
  %k = add i32 %j, 5
  %k.wide = sext i32 %k to i64
  %at.wraps = getelementptr i32, ptr %in, i64 %k.wide
  %wraps = load i32, ptr %at.wraps
  %pair = xor i32 %left, %right
  %all = mul i32 %pair, %wraps
  store i32 %all, ptr %out
  ret void
}
