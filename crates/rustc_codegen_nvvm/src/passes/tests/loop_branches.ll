; run: loop_branches::run
define void @count(i32 %count) {
start:
  br label %loop
loop:
  %i = phi i32 [ 0, %start ], [ %next, %loop ]
  %next = add i32 %i, 1
  %is_done = icmp eq i32 %next, %count
  br i1 %is_done, label %done, label %loop
done:
  ret void
}
