; run: outer_loops::run
; for _ in 0..3 { for _ in 0..count {} }
define void @nested(i32 %count) {
start:
  br label %outer
outer:
  %round = phi i32 [ 0, %start ], [ %next.round, %between ]
  br label %inner
inner:
  %i = phi i32 [ 0, %outer ], [ %next, %inner ]
  %next = add i32 %i, 1
  %more = icmp ult i32 %next, %count
  br i1 %more, label %inner, label %between
between:
  %next.round = add i32 %round, 1
  %again = icmp ult i32 %next.round, 3
  br i1 %again, label %outer, label %done
done:
  ret void
}
