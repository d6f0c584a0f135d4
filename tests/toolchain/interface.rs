//! Kernel crates written the way Rust-CUDA's are, with the names that other tests do not use.

use cust::link::Linker;
use cust::prelude::*;
use test_support::{Gpu, poisoned, run, upload};

use crate::scratch::{Scratch, entry};

const KERNELS: &str = r#"
#![cfg_attr(target_os = "cuda", no_std)]
#![deny(warnings)]
#![allow(unsafe_op_in_unsafe_fn)]
extern crate alloc;

use core::alloc::{GlobalAlloc, Layout};
use cuda_std::atomic::intrinsics::*;
use cuda_std::{prelude::*, *};
use glam::Vec3;

#[derive(Clone, Copy)]
pub struct Scene<'a> { values: &'a [f32] }

#[gpu_only]
fn depths() -> [u32; 4] {
    [thread::thread_idx_z(), thread::block_dim_z(), thread::block_idx_y(), thread::grid_dim_y()]
}

#[kernel]
#[allow(improper_ctypes_definitions)]
pub unsafe fn sundries(scene: &Scene, out: *mut [u32; 7]) {
    if thread::index() != 17 { return }
    let roots = Vec3::from_slice(scene.values).map(f32::sqrt);
    let (name, halves) = (Rc::new("ray".to_owned()), bf16::from_f32(roots.x) * bf16::from_f32(roots.z));
    let (bare, layout) = (mem::malloc(4).cast::<u32>(), Layout::new::<u32>());
    let zeroed = mem::CUDAAllocator.alloc_zeroed(layout);
    bare.write_volatile(name.len() as u32 + zeroed.cast::<u32>().read_volatile());
    let [a, b, c, d] = depths();
    *out = [a, b, c, d, halves.to_f32() as u32, bare.read_volatile(), roots.y.ceil() as u32];
    mem::free(bare.cast());
    mem::CUDAAllocator.dealloc(zeroed, layout);
}

#[kernel]
pub unsafe fn fences() {
    thread::block_fence();
    thread::grid_fence();
    thread::system_fence();
    membar_block();
    fence_sc_device();
    fence_acqrel_system();
    misc::breakpoint();
}

#[repr(C, packed)]
struct Tagged(u8, &'static u32);
static TAGGED: [Tagged; 2] = [Tagged(1, &10), Tagged(2, &20)];

#[kernel]
pub unsafe fn unaligned(index: usize, out: *mut u32) {
    *out = u32::from(TAGGED[index].0) + *{ TAGGED[index].1 };
}
"#;

const LIBRARY: &str = r#"
#[cuda_std::externally_visible]
#[unsafe(no_mangle)]
pub extern "C" fn triple(x: u32) -> u32 { 3 * x }

#[unsafe(no_mangle)]
pub extern "C" fn hidden() {}
"#;

const CALLER: &str = "
.version 6.0
.target sm_53
.address_size 64
.extern .func (.param .b32 result) triple(.param .b32 x);
.visible .entry ask(.param .u64 output) {
    .reg .b32 %r;
    .reg .b64 %a;
    {
        .param .b32 x;
        .param .b32 result;
        st.param.b32 [x], 14;
        call.uni (result), triple, (x);
        ld.param.b32 %r, [result];
    }
    ld.param.u64 %a, [output];
    st.u32 [%a], %r;
    ret;
}";

#[test]
fn the_rarer_names_of_cuda_std_work() {
    let kernels = Scratch::new(KERNELS);
    kernels.build_ptx(&[]);
    let ptx = kernels.read("out");
    let (gpu, values, out) = (Gpu::load(&ptx), upload(&[4.0f32, 10.0, 25.0]), poisoned::<u32>(7));
    let scene = upload(&[values.as_device_ptr().as_raw(), 3]);
    run!(gpu, "sundries", (1, 4), (2, 1, 3); scene.as_device_ptr(), out.as_device_ptr()).unwrap();
    assert_eq!(out.as_host_vec().unwrap(), [2, 3, 2, 4, 10, 3, 4]);
    run!(gpu, "unaligned", 1, 1; 1usize, out.as_device_ptr()).unwrap();
    assert_eq!(out.as_host_vec().unwrap()[0], 22);

    let words = entry(&ptx, "fences").split([';', '\n', '\t']);
    let steps: Vec<_> = words.filter(|it| it.starts_with("membar") || *it == "brkpt").collect();
    let fences = ["membar.cta", "membar.gl", "membar.sys"];
    assert_eq!(steps, [&fences[..], &fences, &["brkpt"]].concat());
}

#[test]
fn another_module_calls_an_externally_visible_function() {
    let library = Scratch::new(LIBRARY);
    library.build_ptx(&[]);
    assert!(!library.read("out").contains("hidden"));

    let (context, mut linker) = (cust::quick_init().unwrap(), Linker::new().unwrap());
    linker.add_ptx(library.read("out")).and(linker.add_ptx(CALLER)).unwrap();
    let stream = Stream::new(StreamFlags::DEFAULT, None).unwrap();
    let (gpu, out) =
        (Gpu { module: linker.into_module().unwrap(), stream, context }, poisoned::<u32>(1));
    run!(gpu, "ask", 1, 1; out.as_device_ptr()).unwrap();
    assert_eq!(out.as_host_vec().unwrap(), [42]);
}
