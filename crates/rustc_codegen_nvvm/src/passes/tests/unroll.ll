; run: unroll::run
declare void @__warpsmith_unroll(i32)

define void @function(i1 %again) {
start:
  br label %outer
outer:
  call void @__warpsmith_unroll(i32 1)
  br label %inner
inner:
  call void @__warpsmith_unroll(i32 4)
  br i1 %again, label %inner, label %latch
latch:
  br i1 %again, label %outer, label %done
done:
  ret void
}
