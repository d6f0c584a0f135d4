; run: interior_threads::run
; with: {}
; with: {"optimize": false}
declare i1 @__warpsmith_version_on(i1)
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

define ptx_kernel void @alone(ptr %out, i32 %len) "nvvm.reqntid"="64,1,1" {
  %thread = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %fits = icmp ult i32 %thread, %len
  %is_interior = call i1 @__warpsmith_version_on(i1 %fits)
  store i1 %is_interior, ptr %out
  ret void
}

define ptx_kernel void @with_a_barrier(ptr %out, i1 %fits) "nvvm.reqntid"="64,1,1" {
  %is_interior = call i1 @__warpsmith_version_on(i1 %fits)
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  store i1 %is_interior, ptr %out
  ret void
}

define void @shuffle() {
  call i32 asm sideeffect "shfl.sync.idx.b32 $0, 1, 0, 31, 3;", "=r"()
  ret void
}

define ptx_kernel void @with_a_shuffle_in_a_callee(ptr %out, i1 %fits) "nvvm.reqntid"="64,1,1" {
  %is_interior = call i1 @__warpsmith_version_on(i1 %fits)
  call void @shuffle()
  store i1 %is_interior, ptr %out
  ret void
}
