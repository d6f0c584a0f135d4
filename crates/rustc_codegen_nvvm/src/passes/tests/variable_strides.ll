; run: variable_strides::run
; for row in 0..rows { sum += matrix[row * width + column] }
define i32 @column_sum(ptr %matrix, i32 %rows, i32 %width, i64 %column) {
start:
  br label %loop
loop:
  %row = phi i32 [ 0, %start ], [ %next, %loop ]
  %sum = phi i32 [ 0, %start ], [ %more, %loop ]
  %first = mul nsw i32 %row, %width
  %first.wide = sext i32 %first to i64
  %in.row = getelementptr inbounds i32, ptr %matrix, i64 %first.wide
  %element = getelementptr inbounds i32, ptr %in.row, i64 %column
  %value = load i32, ptr %element
  %more = add i32 %sum, %value
  %next = add i32 %row, 1
  %again = icmp ult i32 %next, %rows
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
