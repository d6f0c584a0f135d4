; run: block_shape::run
declare i32 @llvm.nvvm.read.ptx.sreg.ntid.y()

define ptx_kernel void @declared(ptr %out) "nvvm.reqntid"="32,8,1" {
  %rows = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  store i32 %rows, ptr %out
  ret void
}

define ptx_kernel void @open(ptr %out) {
  %rows = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()
  store i32 %rows, ptr %out
  ret void
}
