; run: convergence::run
declare ptr @__warpsmith_dynamic_shared() convergent

define void @waits(ptr noalias %tile) {
  call void asm sideeffect "bar.sync 0;", "~{memory}"()
  ret void
}

define void @calls_waits(ptr noalias %tile) {
  call void @waits(ptr noalias %tile)
  ret void
}

define i32 @never_waits(ptr noalias %function) {
  call void %function()
  %lane = call i32 asm "mov.u32 $0, %laneid;", "=r"()
  ret i32 %lane
}
