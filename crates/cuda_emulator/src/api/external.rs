//! Imported memory and semaphores. A memfd stands in for memory, and an eventfd for a binary semaphore.

use std::fs::File;
use std::io::{Read, Write};
use std::mem::ManuallyDrop;
use std::os::fd::FromRawFd;

use memmap2::MmapOptions;

use super::arguments::{In, Out};
use super::entries;
use crate::error::{Result, ensure, error};
use crate::memory::Allocation;
use crate::runtime::context::Context;
use crate::runtime::handles::{self, Handle, Object};
use crate::runtime::stream::{Stream, unless_failed};

const OPAQUE_FD: u32 = 1;
const DMA_BUF_FD: u32 = 9;

/// How the descriptions of both memory and a semaphore start.
#[derive(Clone, Copy)]
#[repr(C)]
struct Exported {
    kind: u32,
    padding: u32,
    fd: i32,
    rest_of_union: [u32; 3],
    /// Of memory only.
    size: u64,
}

impl Exported {
    /// The caller keeps the descriptor unless the import succeeds.
    fn file(self) -> Result<ManuallyDrop<File>> {
        ensure!(self.fd >= 0, InvalidValue, "{} is no file descriptor", self.fd);
        // SAFETY: `cuda.h` requires an open descriptor, and gives it to the driver.
        Ok(ManuallyDrop::new(unsafe { File::from_raw_fd(self.fd) }))
    }
}

struct Memory {
    file: File,
    size: u64,
}

impl Object for Memory {
    const NOUN: &str = "external memory object";
}

struct Semaphore(File);

impl Object for Semaphore {
    const NOUN: &str = "external semaphore";
}

fn for_each_semaphore(
    semaphores: In<Handle>,
    count: u32,
    stream: Handle,
    action: fn(&File) -> std::io::Result<()>,
) -> Result {
    let stream = Stream::get(stream)?;
    (0..count as usize).try_for_each(|index| {
        let semaphore = handles::get::<Semaphore>(semaphores.nth(index)?)?;
        stream.submit(unless_failed(move || {
            action(&semaphore.0).map_err(|cause| error!(Unknown, "a semaphore failed: {cause}"))
        }))
    })
}

entries! {
    fn cuImportExternalMemory(memory: Out<Handle>, exported: In<Exported>) {
        let (context, exported @ Exported { kind, size, .. }) = (Context::current()?, exported.get()?);
        ensure!(matches!(kind, OPAQUE_FD | DMA_BUF_FD), NotSupported, "the emulator imports only file descriptors");
        let file = exported.file()?;
        let found = file.metadata().ok().filter(|it| it.is_file());
        let found = found.ok_or_else(|| error!(InvalidValue, "the emulator imports only a memfd or a file"))?.len();
        ensure!((1..=found).contains(&size), InvalidValue, "the size is given as {size} bytes, and the file has {found}");
        memory.set(0)?;
        memory.set(handles::insert(context.handle, Memory { file: ManuallyDrop::into_inner(file), size }))
    }

    fn cuExternalMemoryGetMappedBuffer(address: Out<u64>, memory: Handle, range: In<[u64; 2]>) {
        let (context, memory, [offset, size]) = (Context::current()?, handles::get::<Memory>(memory)?, range.get()?);
        let fits = size != 0 && offset.checked_add(size).is_some_and(|end| end <= memory.size);
        ensure!(fits, InvalidValue, "{size} bytes at offset {offset} are not within {} bytes", memory.size);
        let mapping = MmapOptions::new().offset(offset).len(size as usize).map_raw(&memory.file);
        let mapping = mapping.map_err(|cause| error!(InvalidValue, "cannot map the file to read and write: {cause}"))?;
        let allocation = Allocation::import(mapping, context.handle, context.is_cpu());
        address.set(allocation.ok_or_else(|| error!(OutOfMemory, "no addresses are left"))?.address)
    }

    fn cuDestroyExternalMemory(memory: Handle) {
        handles::remove::<Memory>(memory).map(drop)
    }

    fn cuImportExternalSemaphore(semaphore: Out<Handle>, exported: In<Exported>) {
        let (context, exported) = (Context::current()?, exported.get()?);
        ensure!(exported.kind == OPAQUE_FD, NotSupported, "the emulator has only binary semaphores");
        let file = exported.file()?;
        let target = std::fs::read_link(format!("/proc/self/fd/{}", exported.fd)).unwrap_or_default();
        ensure!(target.as_os_str() == "anon_inode:[eventfd]", InvalidValue, "the emulator imports only an eventfd");
        semaphore.set(0)?;
        semaphore.set(handles::insert(context.handle, Semaphore(ManuallyDrop::into_inner(file))))
    }

    fn cuWaitExternalSemaphoresAsync(semaphores: In<Handle>, _values: usize, count: u32, stream: Handle) {
        for_each_semaphore(semaphores, count, stream, |mut file| file.read_exact(&mut [0; 8]))
    }

    fn cuSignalExternalSemaphoresAsync(semaphores: In<Handle>, _values: usize, count: u32, stream: Handle) {
        for_each_semaphore(semaphores, count, stream, |mut file| file.write_all(&1u64.to_ne_bytes()))
    }

    fn cuDestroyExternalSemaphore(semaphore: Handle) {
        handles::remove::<Semaphore>(semaphore).map(drop)
    }
}
