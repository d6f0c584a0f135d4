; run: bool_loads::run
define i1 @flag(ptr %flag) {
  %old = load volatile i1, ptr %flag
  store i1 false, ptr %flag
  ret i1 %old
}
