; run: fast_path::for_kernels
; for i in 0..count { out[i] = 0 }
declare void @__warpsmith_panic(i32, ptr, ...) noreturn cold

define ptx_kernel void @clear(ptr addrspace(1) %out, i64 %len, i64 %count) {
start:
  br label %test
test:
  %i = phi i64 [ 0, %start ], [ %next, %write ]
  %more = icmp ult i64 %i, %count
  br i1 %more, label %check, label %done
check:
  %inside = icmp ult i64 %i, %len
  br i1 %inside, label %write, label %panic
write:
  %item = getelementptr inbounds i32, ptr addrspace(1) %out, i64 %i
  store i32 0, ptr addrspace(1) %item
  %next = add nuw i64 %i, 1
  br label %test
panic:
  call void (i32, ptr, ...) @__warpsmith_panic(i32 0, ptr null, i64 %i, i64 %len)
  unreachable
done:
  ret void
}
