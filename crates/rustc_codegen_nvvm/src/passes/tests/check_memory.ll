; run: check_memory::run
@first = internal addrspace(3) global [30000 x i8] undef
@second = internal addrspace(3) global [30001 x i8] undef
@table = addrspace(4) global [65537 x i8] zeroinitializer
@address = global ptr addrspace(3) @first

define ptx_kernel void @fits() {
  store i8 1, ptr addrspace(3) @first
  ret void
}

define ptx_kernel void @too_large() {
  store i8 1, ptr addrspace(3) @first
  store i8 1, ptr addrspace(3) @second
  store i8 1, ptr addrspace(4) @table
  ret void
}
