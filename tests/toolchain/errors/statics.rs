pub struct Node(u32, &'static Node);

// One cycle only: rustc reports several in an order that depends on the crate's path.
static LONELY: Node = Node(2, &LONELY);

#[cuda_std::kernel]
pub unsafe fn walk(steps: u32, out: *mut u32) {
    unsafe { *out = (0..steps).fold(&LONELY, |node, _| node.1).0 }
}
