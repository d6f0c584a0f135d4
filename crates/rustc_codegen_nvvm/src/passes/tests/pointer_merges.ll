; run: pointer_merges::run
define i8 @function(i1 %which, i64 %i, ptr addrspace(1) %global) {
  %spaceless = getelementptr i8, ptr inttoptr (i64 8 to ptr), i64 %i
  %known = addrspacecast ptr addrspace(1) %global to ptr
  %either = select i1 %which, ptr %spaceless, ptr %known
  %value = load i8, ptr %either
  ret i8 %value
}
