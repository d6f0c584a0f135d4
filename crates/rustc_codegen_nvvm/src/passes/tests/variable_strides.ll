; run: variable_strides::run
; for row in 0..rows { sum += matrix[row * width + column] }, unrolled once.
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
  %odd = or disjoint i32 %row, 1
  %second = mul nsw i32 %odd, %width
  %second.wide = sext i32 %second to i64
  %in.odd = getelementptr inbounds i32, ptr %matrix, i64 %second.wide
  %below = getelementptr inbounds i32, ptr %in.odd, i64 %column
  %other = load i32, ptr %below
  %pair = add i32 %value, %other
  %more = add i32 %sum, %pair
  %next = add nsw i32 %row, 2
  %again = icmp ult i32 %next, %rows
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
