; run: uniformity::run
; A barrier under a branch on the block's index, and one under a branch on the thread's.
declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @llvm.nvvm.barrier.cta.sync.aligned.all(i32)

define ptx_kernel void @by_block() "nvvm.reqntid"="64,1,1" {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %is_first = icmp eq i32 %index, 0
  br i1 %is_first, label %wait, label %done
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %done
done:
  ret void
}

define ptx_kernel void @by_thread() "nvvm.reqntid"="64,1,1" {
  %index = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %is_first = icmp eq i32 %index, 0
  br i1 %is_first, label %wait, label %done
wait:
  call void @llvm.nvvm.barrier.cta.sync.aligned.all(i32 0)
  br label %done
done:
  ret void
}
