//! Linear memory of every kind.

use std::panic::{AssertUnwindSafe, catch_unwind};

use cust::device::DeviceAttribute;
use cust::error::CudaError;
use cust::memory::*;
use cust::prelude::*;

use crate::support::*;

#[test]
fn parts_of_a_buffer_are_copied_in_place() {
    let _gpu = gpu();
    let mut expected = random(1001);
    let mut buffer = DeviceBuffer::from_slice(&expected).unwrap();

    buffer[10..13].copy_from(&[1, 2, 3]).unwrap();
    expected[10..13].copy_from_slice(&[1, 2, 3]);
    let (front, back) = buffer.split_at_mut(500);
    back[1..=100].copy_from(&front[..100]).unwrap();
    expected.copy_within(..100, 501);
    buffer[1000].copy_from(&vec![9]).unwrap();
    expected[1000] = 9;

    assert_eq!(buffer.as_host_vec().unwrap(), expected);
    assert_eq!(buffer[990..][3..].as_host_vec().unwrap(), expected[993..]);
    assert!(buffer[1001..].is_empty());
}

#[test]
fn a_bad_range_or_length_panics_and_copies_nothing() {
    let _gpu = gpu();
    let mut buffer = poisoned(4);
    assert!(catch_unwind(|| buffer[2..5].len()).is_err());
    assert!(catch_unwind(|| buffer[usize::MAX].len()).is_err());
    assert!(catch_unwind(AssertUnwindSafe(|| buffer.copy_from(&[1, 2, 3]))).is_err());
    assert_eq!(buffer.as_host_vec().unwrap(), [POISON; 4]);
}

#[test]
fn empty_and_impossible_sizes_are_told_apart() {
    let gpu = gpu();
    let empty = DeviceBuffer::<u64>::from_slice(&[]).unwrap();
    assert!(empty.as_host_vec().unwrap().is_empty());
    assert!(!empty.as_device_ptr().is_null() && empty.as_device_ptr().as_raw().is_multiple_of(8));
    assert_eq!(DeviceBuffer::from_slice(&[(); 3]).unwrap().as_host_vec().unwrap().len(), 3);
    assert!(UnifiedBuffer::new(&0u8, 0).unwrap().is_empty());

    let overflow = CudaError::InvalidMemoryAllocation;
    assert_fails(DeviceBuffer::<u64>::zeroed((1 << 61) + 1), overflow, &["2305843009213693953"]);
    assert_fails(LockedBuffer::new(&0u64, (1 << 61) + 1), overflow, &[]);
    let too_much = gpu.context.device().total_memory().unwrap() * 2;
    let words = [&*too_much.to_string(), "free"];
    assert_fails(DeviceBuffer::<u8>::zeroed(too_much), CudaError::OutOfMemory, &words);
    assert_kernels_run(&gpu.module);
}

#[test]
fn a_buffer_cast_to_bytes_and_back_is_freed_once() {
    let gpu = gpu();
    let values = random(77);
    let buffer = values.as_dbuf().unwrap();
    let start = buffer.as_device_ptr();

    let bytes = buffer.cast::<u8>();
    let expected: Vec<u8> = values.iter().flat_map(|value| value.to_le_bytes()).collect();
    assert_eq!(bytes.as_host_vec().unwrap(), expected);
    let words = bytes.cast::<u32>();
    assert_eq!(words.as_host_vec().unwrap(), values);
    assert_eq!(start.context(), Some(gpu.context.clone()));
    // The driver would refuse to free it a second time.
    DeviceBuffer::drop(words).unwrap();
    assert_eq!(start.context(), None);
    assert!(poisoned(3).try_cast::<u64>().is_err());
}

#[test]
fn dropping_gives_the_memory_back() {
    in_own_process(&emulator("nano", "1"), || {
        let _context = cust::quick_init().unwrap();
        let before = mem_get_info().unwrap().0;
        let buffer = DeviceBuffer::<u8>::zeroed(8 << 20).unwrap();
        let image = PitchedBuffer::<u8>::zeroed([2048, 2048, 1]).unwrap();
        assert!(mem_get_info().unwrap().0 <= before - (12 << 20));
        drop((buffer, image));
        assert_eq!(mem_get_info().unwrap().0, before);
    });
}

#[test]
fn fills_touch_only_their_range() {
    let gpu = gpu();
    let mut buffer = poisoned(9);
    buffer[1..2].set_8(0x11).unwrap();
    buffer[2..3].set_16(0x1234).unwrap();
    buffer[3..4].set_32(5).unwrap();
    buffer[4..5].set_zero().unwrap();
    unsafe {
        buffer[5..6].set_8_async(0x22, &gpu.stream).unwrap();
        buffer[6..7].set_16_async(0xabcd, &gpu.stream).unwrap();
        buffer[7..8].set_32_async(6, &gpu.stream).unwrap();
    }
    let expected = [POISON, 0x1111_1111, 0x1234_1234, 5, 0, 0x2222_2222, 0xabcd_abcd, 6, POISON];
    assert_eq!(buffer.as_host_vec().unwrap(), expected);
}

#[test]
fn single_values_cross_both_ways() {
    #[derive(Clone, Copy, Debug, PartialEq, DeviceCopy)]
    #[repr(C)]
    struct Pair(u32, f64);

    let gpu = gpu();
    let (mut first, second) = (Pair(1, 2.5).as_dbox().unwrap(), Pair(3, -1.0).as_dbox().unwrap());
    assert_eq!(first.as_host_value().unwrap(), Pair(1, 2.5));
    first.copy_from(&second).unwrap();
    let mut pinned = LockedBox::new(&Pair(0, 0.0)).unwrap();
    unsafe { first.async_copy_to(&mut pinned, &gpu.stream) }.unwrap();
    gpu.stream.synchronize().unwrap();
    assert_eq!(*pinned, Pair(3, -1.0));

    let mut variable = DeviceVariable::new(0).unwrap();
    *variable = 4;
    variable.copy_htod().unwrap();
    scale(&gpu.module, &gpu.stream, variable.as_device_ptr(), variable.as_device_ptr(), 1).unwrap();
    assert_eq!(*variable, 4);
    variable.copy_dtoh().unwrap();
    assert_eq!(*variable, 13);
}

#[test]
fn kernels_use_pinned_memory_in_place() {
    let gpu = gpu();
    let input = LockedBuffer::from_slice(&random(333)).unwrap();
    let output = LockedBuffer::new(&POISON, 333).unwrap();
    scale(&gpu.module, &gpu.stream, input.as_device_ptr(), output.as_device_ptr(), 333).unwrap();
    gpu.stream.synchronize().unwrap();
    assert_eq!(*output, scaled(&input));
}

#[test]
fn kernels_use_a_registered_vec_in_place() {
    let gpu = gpu();
    let values = random(5003);
    if !gpu.context.device().supports(DeviceAttribute::HostRegisterSupported) {
        let (error, returned) = RegisteredBuffer::new(values.clone()).unwrap_err();
        assert_eq!(returned, values);
        return assert_fails(Err::<(), _>(error), CudaError::NotSupported, &["LockedBuffer"]);
    }
    let buffer = RegisteredBuffer::new(values.clone()).unwrap();
    scale(&gpu.module, &gpu.stream, buffer.as_device_ptr(), buffer.as_device_ptr(), 5003).unwrap();
    let result = buffer.into_vec();
    assert_eq!(result, scaled(&values));
    // The driver refuses memory that is still registered.
    RegisteredBuffer::new(result).unwrap();
}

#[test]
fn reading_managed_memory_waits_for_the_kernel() {
    let gpu = gpu();
    let values = random(2049);
    let buffer = values.as_unified_buf().unwrap();
    close_gate(&gpu.stream).open_soon();
    scale(&gpu.module, &gpu.stream, buffer.as_device_ptr(), buffer.as_device_ptr(), 2049).unwrap();
    assert_eq!(*buffer, scaled(&values));
}

#[test]
fn advice_keeps_managed_values() {
    let gpu = gpu();
    let (device, values) = (gpu.context.device(), random(4097));
    let buffer = values.as_unified_buf().unwrap();
    let prefetch = buffer.prefetch_to_device(&gpu.stream, &device);
    if !device.supports(DeviceAttribute::ConcurrentManagedAccess) {
        return assert_fails(prefetch, CudaError::InvalidDevice, &["ConcurrentManagedAccess"]);
    }
    prefetch.unwrap();
    buffer.advise_read_mostly(true).unwrap();
    buffer.preferred_location(Some(device)).unwrap();
    scale(&gpu.module, &gpu.stream, buffer.as_device_ptr(), buffer.as_device_ptr(), 4097).unwrap();
    buffer.unset_preferred_location().unwrap();
    buffer.prefetch_to_host(&gpu.stream).unwrap();
    assert_eq!(*buffer, scaled(&values));
}

pub fn assert_stream_ordered_allocation_works(module: &Module) {
    let stream = Stream::unordered(None).unwrap();
    let values = LockedBuffer::from_slice(&random(999)).unwrap();
    let mut result = LockedBuffer::new(&POISON, 1000).unwrap();
    unsafe {
        let input = DeviceBuffer::from_slice_async(&values, &stream).unwrap();
        let output = DeviceBuffer::<u32>::zeroed_async(1000, &stream).unwrap();
        scale(module, &stream, input.as_device_ptr(), output.as_device_ptr(), 999).unwrap();
        input.drop_async(&stream).unwrap();
        output.async_copy_to(&mut result, &stream).unwrap();
        output.drop_async(&stream).unwrap();
    }
    stream.synchronize().unwrap();
    assert_eq!(*result, [scaled(&values), vec![0]].concat());
}

#[test]
fn allocations_follow_a_streams_order() {
    assert_stream_ordered_allocation_works(&gpu().module);
}

#[test]
fn a_buffer_dropped_while_another_stream_reads_it_stays_whole() {
    let gpu = gpu();
    let (reader, values) = (Stream::unordered(None).unwrap(), random(70_001));
    let pooled = unsafe { DeviceBuffer::from_slice_async(&values, &gpu.stream) }.unwrap();
    gpu.stream.synchronize().unwrap();
    for input in [values.as_dbuf().unwrap(), pooled] {
        let (output, count) = (poisoned(values.len()), values.len());
        close_gate(&reader).open_soon();
        scale(&gpu.module, &reader, input.as_device_ptr(), output.as_device_ptr(), count).unwrap();
        drop(input);
        let _in_its_place = poisoned(count);
        reader.synchronize().unwrap();
        assert_eq!(output.as_host_vec().unwrap(), scaled(&values));
    }
}

#[test]
fn bare_pointers_work_as_in_c() {
    let _gpu = gpu();
    let (values, mut back) = (random(15), [POISON; 15]);
    unsafe {
        let (image, pitch) = cuda_malloc_pitched::<u32>(5, 3).unwrap();
        memcpy_2d_htod(image, pitch, values.as_ptr(), 20, 5, 3).unwrap();
        memcpy_dtoh(back.as_mut_ptr().cast(), image.as_raw() + pitch as u64, 20).unwrap();
        assert_eq!(back[..5], values[5..10]);
        memcpy_2d_dtoh(back.as_mut_ptr(), 20, image, pitch, 5, 3).unwrap();
        assert_eq!(back[..], values);
        cuda_free(image).unwrap();

        let start = cuda_malloc::<u32>(15).unwrap();
        memcpy_htod(start.as_raw(), values.as_ptr().cast(), 60).unwrap();
        assert_eq!(
            DeviceSlice::from_raw_parts(start.add(9).sub(2), 2).as_host_vec().unwrap(),
            values[7..9]
        );
        assert_eq!(DeviceBuffer::from_raw_parts(start, 15).as_host_vec().unwrap(), values);
        assert_eq!(start.context(), None);
        assert_fails(cuda_malloc::<u32>(0), CudaError::InvalidMemoryAllocation, &["no bytes"]);
    }
}
