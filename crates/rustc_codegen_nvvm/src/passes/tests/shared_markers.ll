; run: shared_markers::run
declare ptr @__warpsmith_static_shared(i64, i64)
declare ptr @__warpsmith_dynamic_shared()

define ptr @tile_of_f32() {
  %tile = call ptr @__warpsmith_static_shared(i64 64, i64 4)
  ret ptr %tile
}

define ptr @tile_of_f64() {
  %tile = call ptr @__warpsmith_static_shared(i64 128, i64 8)
  ret ptr %tile
}

define ptr @dynamic() {
  %start = call ptr @__warpsmith_dynamic_shared()
  ret ptr %start
}

declare i32 @__warpsmith_shared_address(ptr)

define i32 @for_inline_ptx(ptr %tile) {
  %address = call i32 @__warpsmith_shared_address(ptr %tile)
  ret i32 %address
}
