; run: sink_stores::run
declare void @__warpsmith_panic(i32, ptr, ...) noreturn

define ptx_kernel void @overwritten(ptr %in, ptr %out) "nvvm.reqntid"="64,1,1" {
start:
  store i32 0, ptr %out
  %found = load i1, ptr %in
  br i1 %found, label %again, label %done
again:
  store i32 1, ptr %out
  br label %done
done:
  ret void
}

; After a panic the host can see the first value.
define ptx_kernel void @may_panic(ptr %out, i1 %fails) "nvvm.reqntid"="64,1,1" {
start:
  store i32 0, ptr %out
  br i1 %fails, label %panic, label %again
again:
  store i32 1, ptr %out
  ret void
panic:
  call void (i32, ptr, ...) @__warpsmith_panic(i32 0, ptr null)
  unreachable
}

; The load may be of the same element.
define ptx_kernel void @may_read_it(ptr %out, i64 %i) "nvvm.reqntid"="64,1,1" {
  store i32 0, ptr %out
  %other = getelementptr i32, ptr %out, i64 %i
  %value = load i32, ptr %other
  store i32 %value, ptr %out
  ret void
}
