; run: block_storage::protect block_storage::run
; Each use gets its own variable, and only the one in a loop ends in a barrier.
declare ptr @__warpsmith_block_storage(i64, i64, i64, i64)
declare void @__warpsmith_release_storage()

define ptx_kernel void @twice(i1 %again) "nvvm.reqntid"="64,1,1" {
start:
  %once = call ptr @__warpsmith_block_storage(i64 1, i64 64, i64 4, i64 4)
  store i32 1, ptr %once
  call void @__warpsmith_release_storage()
  br label %round
round:
  %often = call ptr @__warpsmith_block_storage(i64 2, i64 64, i64 8, i64 8)
  store i64 2, ptr %often
  call void @__warpsmith_release_storage()
  br i1 %again, label %round, label %done
done:
  ret void
}
