; run: panic_exits::decide panic_exits::lower
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)
declare i1 @__warpsmith_panic_exits(i32)

define ptx_kernel void @with_barrier() "nvvm.reqntid"="64,1,1" {
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  ret void
}

define ptx_kernel void @alone() "nvvm.reqntid"="64,1,1" {
  ret void
}

define i1 @reporter(i32 %kernel) {
  %exits = call i1 @__warpsmith_panic_exits(i32 %kernel)
  ret i1 %exits
}
