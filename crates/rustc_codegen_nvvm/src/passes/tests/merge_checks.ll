; run: merge_checks::run
; The first two checks get one branch. The third tests a loaded value, so it keeps its own.
declare void @__warpsmith_panic(i32, ptr, ...) noreturn

define ptx_kernel void @kernel(ptr %in, ptr %out, i64 %len, i64 %i) {
first:
  %has.i = icmp ult i64 %i, %len
  br i1 %has.i, label %second, label %bad.i
second:
  %at.i = getelementptr i64, ptr %in, i64 %i
  %a = load i64, ptr %at.i
  %j = add i64 %i, 7
  %lacks.j = icmp uge i64 %j, %len
  br i1 %lacks.j, label %bad.j, label %third
third:
  %at.j = getelementptr i64, ptr %in, i64 %j
  %b = load i64, ptr %at.j
  %has.b = icmp ult i64 %b, %len
  br i1 %has.b, label %done, label %bad.b
done:
  %at.b = getelementptr i64, ptr %out, i64 %b
  store i64 %a, ptr %at.b
  ret void
bad.i:
  call void (i32, ptr, ...) @__warpsmith_panic(i32 0, ptr null, i64 %i)
  unreachable
bad.j:
  call void (i32, ptr, ...) @__warpsmith_panic(i32 1, ptr null, i64 %j)
  unreachable
bad.b:
  call void (i32, ptr, ...) @__warpsmith_panic(i32 2, ptr null, i64 %b)
  unreachable
}
