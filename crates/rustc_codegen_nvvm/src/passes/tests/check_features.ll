; run: check_features::run
; with: {"arch": 53}
; with: {"arch": 80}
define ptx_kernel void @kernel(i32 %value) {
  call void asm sideeffect "{ .reg .pred p; again: @p nanosleep.u32 $0; } // elect", "r"(i32 %value)
  %sum = call i32 asm "redux.sync.add.u32 $0, $1, -1;", "=r,r"(i32 %value)
  ret void
}
