//! Compiles the examples in the manual.

macro_rules! pages {
    ($($name:ident = $path:literal;)*) => {$(
        #[cfg(all(doctest, feature = "full"))]
        #[doc = include_str!(concat!("../../", $path))]
        mod $name {}
    )*};
}

pages! {
    readme = "README.md";
    algorithms = "docs/algorithms.md";
    cuda = "docs/cuda.md";
    debugging = "docs/debugging.md";
    interop = "docs/interop.md";
    jetson = "docs/jetson.md";
    kernels = "docs/kernels.md";
    math = "docs/math.md";
    memory = "docs/memory.md";
    performance = "docs/performance.md";
    python = "docs/python.md";
    safety = "docs/safety.md";
    tensor_cores = "docs/tensor-cores.md";
}
