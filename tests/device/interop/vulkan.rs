//! Vulkan and a kernel take turns on one allocation, which semaphores order.

use std::error::Error;
use std::os::fd::{FromRawFd, OwnedFd};

use ash::khr::{external_memory_fd, external_semaphore_fd};
use ash::vk;
use cust::Gpu;
use cust::gpu::{MemoryFd, Semaphore, SemaphoreFd};

type Result<T = ()> = std::result::Result<T, Box<dyn Error>>;

const LEN: usize = 1 << 22;
const BYTES: u64 = 4 * LEN as u64;

/// Its objects last until the test's process ends.
struct Vulkan {
    _library: ash::Entry,
    instance: ash::Instance,
    physical: vk::PhysicalDevice,
    device: ash::Device,
}

impl Vulkan {
    fn open() -> Result<Self> {
        // SAFETY: each call gets live handles and complete descriptions.
        unsafe {
            let library = ash::Entry::load()?;
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let info = vk::InstanceCreateInfo::default().application_info(&application);
            let instance = library.create_instance(&info, None)?;
            let is_nvidia =
                |it: &_| instance.get_physical_device_properties(*it).vendor_id == 0x10de;
            let physical = instance.enumerate_physical_devices()?.into_iter().find(is_nvidia);
            let physical = physical.ok_or("it has no NVIDIA device")?;
            let queues = [vk::DeviceQueueCreateInfo::default().queue_priorities(&[1.0])];
            let extensions =
                [external_memory_fd::NAME.as_ptr(), external_semaphore_fd::NAME.as_ptr()];
            let mut features =
                vk::PhysicalDeviceVulkan12Features::default().timeline_semaphore(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;
            Ok(Self { _library: library, instance, physical, device })
        }
    }

    /// A buffer with its memory and that memory's size. It can be exported if it is on the device.
    fn buffer(
        &self,
        flags: vk::MemoryPropertyFlags,
        is_dedicated: bool,
    ) -> Result<(vk::Buffer, vk::DeviceMemory, u64)> {
        let handles = match flags {
            vk::MemoryPropertyFlags::DEVICE_LOCAL => vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD,
            _ => vk::ExternalMemoryHandleTypeFlags::empty(),
        };
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(handles);
        let usage = vk::BufferUsageFlags::TRANSFER_SRC | vk::BufferUsageFlags::TRANSFER_DST;
        let info =
            vk::BufferCreateInfo::default().size(BYTES).usage(usage).push_next(&mut external);
        // SAFETY: as in `open`.
        unsafe {
            let buffer = self.device.create_buffer(&info, None)?;
            let needs = self.device.get_buffer_memory_requirements(buffer);
            let types =
                self.instance.get_physical_device_memory_properties(self.physical).memory_types;
            let suits = |&i: &u32| {
                needs.memory_type_bits >> i & 1 == 1
                    && types[i as usize].property_flags.contains(flags)
            };
            let mut export = vk::ExportMemoryAllocateInfo::default().handle_types(handles);
            let only_for = if is_dedicated { buffer } else { vk::Buffer::null() };
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(only_for);
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index((0..32).find(suits).ok_or("no memory type suits")?)
                .push_next(&mut export)
                .push_next(&mut dedicated);
            let memory = self.device.allocate_memory(&info, None)?;
            self.device.bind_buffer_memory(buffer, memory, 0)?;
            Ok((buffer, memory, needs.size))
        }
    }

    fn semaphore(&self, gpu: &Gpu, is_timeline: bool) -> Result<(vk::Semaphore, Semaphore)> {
        let handle = vk::ExternalSemaphoreHandleTypeFlags::OPAQUE_FD;
        let mut export = vk::ExportSemaphoreCreateInfo::default().handle_types(handle);
        let kind =
            if is_timeline { vk::SemaphoreType::TIMELINE } else { vk::SemaphoreType::BINARY };
        let mut kind = vk::SemaphoreTypeCreateInfo::default().semaphore_type(kind);
        let info = vk::SemaphoreCreateInfo::default().push_next(&mut export).push_next(&mut kind);
        // SAFETY: as in `open`; the descriptor is new.
        let (semaphore, fd) = unsafe {
            let semaphore = self.device.create_semaphore(&info, None)?;
            let info =
                vk::SemaphoreGetFdInfoKHR::default().semaphore(semaphore).handle_type(handle);
            let fd = external_semaphore_fd::Device::new(&self.instance, &self.device)
                .get_semaphore_fd(&info)?;
            (semaphore, OwnedFd::from_raw_fd(fd))
        };
        let fd = if is_timeline { SemaphoreFd::Timeline(fd) } else { SemaphoreFd::Binary(fd) };
        Ok((semaphore, gpu.import_semaphore(fd)?))
    }

    /// Queues what `record` records. The semaphores that are timelines have `value`.
    fn submit(
        &self,
        [waits, signals]: [&[vk::Semaphore]; 2],
        value: u64,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> Result {
        let (device, values) = (&self.device, [value]);
        // SAFETY: as in `open`.
        unsafe {
            let pool = device.create_command_pool(&Default::default(), None)?;
            let info =
                vk::CommandBufferAllocateInfo::default().command_pool(pool).command_buffer_count(1);
            let commands = device.allocate_command_buffers(&info)?;
            device.begin_command_buffer(commands[0], &Default::default())?;
            record(commands[0]);
            device.end_command_buffer(commands[0])?;
            let mut timeline = vk::TimelineSemaphoreSubmitInfo::default()
                .wait_semaphore_values(&values[..waits.len()])
                .signal_semaphore_values(&values[..signals.len()]);
            let info = vk::SubmitInfo::default()
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::TRANSFER])
                .wait_semaphores(waits)
                .command_buffers(&commands)
                .signal_semaphores(signals)
                .push_next(&mut timeline);
            Ok(device.queue_submit(device.get_device_queue(0, 0), &[info], vk::Fence::null())?)
        }
    }
}

/// Vulkan fills the memory, a kernel doubles it, and Vulkan copies it out. Only then does the host wait.
fn take_turns(gpu: &Gpu, vulkan: &Vulkan, is_timeline: bool, is_dedicated: bool) -> Result {
    let device = &vulkan.device;
    let (shared, memory, bytes) =
        vulkan.buffer(vk::MemoryPropertyFlags::DEVICE_LOCAL, is_dedicated)?;
    let on_host = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
    let (result, result_memory, _) = vulkan.buffer(on_host, false)?;
    let handle = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    let info = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(handle);
    // SAFETY: the descriptor is new, and the semaphores order the two sides.
    let (mut values, found) = unsafe {
        let fd = external_memory_fd::Device::new(&vulkan.instance, device).get_memory_fd(&info)?;
        let fd = OwnedFd::from_raw_fd(fd);
        let fd = if is_dedicated { MemoryFd::OpaqueDedicated(fd) } else { MemoryFd::Opaque(fd) };
        let found = device.map_memory(result_memory, 0, BYTES, Default::default())?;
        (gpu.import_memory::<f32>(fd, bytes as usize)?, found.cast::<f32>())
    };
    let (filled, doubled) =
        (vulkan.semaphore(gpu, is_timeline)?, vulkan.semaphore(gpu, is_timeline)?);
    let mut copy = gpu.zeros(LEN)?;
    for frame in 1..=4u8 {
        let (value, number) = (f32::from(frame) / 8.0, frame.into());
        // SAFETY: live buffers of this size.
        vulkan.submit([&[], &[filled.0]], number, |commands| unsafe {
            device.cmd_fill_buffer(commands, shared, 0, BYTES, value.to_bits())
        })?;
        gpu.wait_for(&filled.1, number)?;
        gpu.copy(values.slice(..LEN), &mut copy)?;
        gpu.launch(kernels_gpu::add::add(&copy, &copy, values.slice_mut(..LEN)))?;
        gpu.signal(&doubled.1, number)?;
        // SAFETY: as above.
        vulkan.submit([&[doubled.0], &[]], number, |commands| unsafe {
            device.cmd_copy_buffer(
                commands,
                shared,
                result,
                &[vk::BufferCopy::default().size(BYTES)],
            )
        })?;
        // SAFETY: the memory is mapped, and the device is then idle.
        let found = unsafe {
            device.device_wait_idle().map(|()| std::slice::from_raw_parts(found, LEN).to_vec())?
        };
        assert!(found.iter().all(|&it| it == 2.0 * value), "frame {frame}");
    }
    Ok(gpu.synchronize()?)
}

#[test]
fn it_shares_memory_with_a_kernel_by_either_kind_of_semaphore() {
    let gpu = Gpu::open(crate::PTX).unwrap();
    if gpu.device().is_emulated() {
        return test_support::skip("Vulkan needs a GPU");
    }
    crate::with_graphics(|| match Vulkan::open() {
        Ok(vulkan) => {
            take_turns(&gpu, &vulkan, false, false).unwrap();
            take_turns(&gpu, &vulkan, true, true).unwrap();
            std::mem::forget(vulkan);
        }
        Err(error) => test_support::skip(&format!("there is no Vulkan: {error}")),
    });
}
