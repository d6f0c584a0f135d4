; run: atomic_scopes::run
declare ptr @__warpsmith_block_scope(ptr)
declare ptr @__warpsmith_device_scope(ptr)
declare float @__warpsmith_atomic_add_f32(ptr, float)

define float @function(ptr %a, ptr %b) {
  %in_block = call ptr @__warpsmith_block_scope(ptr %a)
  store atomic i32 1, ptr %in_block release, align 4
  ; The marked pointer is only the value here.
  store atomic ptr %in_block, ptr %b release, align 8
  %in_device = call ptr @__warpsmith_device_scope(ptr %b)
  %old = call float @__warpsmith_atomic_add_f32(ptr %in_device, float 1.0)
  ret float %old
}
