pub struct Node(u32, &'static Node);

static EVEN: Node = Node(0, &ODD);
static ODD: Node = Node(1, &EVEN);
static LONELY: Node = Node(2, &LONELY);

fn walk(start: &Node, steps: u32) -> u32 {
    (0..steps).fold(start, |node, _| node.1).0
}

#[cuda_std::kernel]
pub unsafe fn parity(steps: u32, out: *mut [u32; 2]) {
    unsafe { *out = [walk(&EVEN, steps), walk(&LONELY, steps)] }
}
