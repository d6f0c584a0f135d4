//! Initialisation, and queries about the driver and its devices.

use std::ffi::c_char;

use super::arguments::{In, Out};
use super::attributes::device_attribute;
use super::entries;
use crate::error::{Code, Result, ensure, error};
use crate::runtime::context::Device;
use crate::settings::{Platform, Settings};

pub fn can_access_peer(device: i32, peer: i32) -> Result<bool> {
    Device::get(peer)?;
    Ok(!Device::get(device)?.board.integrated && device != peer)
}

fn describe(code: u32, out: Out<*const c_char>, by_name: bool) -> Result {
    let text = Code::describe(code).map(|(name, text)| if by_name { name } else { text });
    out.set(text.map_or(std::ptr::null(), |text| text.as_ptr()))?;
    text.map(drop).ok_or_else(|| error!(InvalidValue, "the emulator never returns the code {code}"))
}

entries! {
    fn cuInit(flags: u32) {
        ensure!(flags == 0, InvalidValue, "the flags of cuInit must be 0");
        Device::initialize()
    }

    fn cuDriverGetVersion(version: Out<u32>) {
        version.set(Platform::get()?.board.driver)
    }

    fn cuGetErrorName(code: u32, name: Out<*const c_char>) {
        describe(code, name, true)
    }

    fn cuGetErrorString(code: u32, text: Out<*const c_char>) {
        describe(code, text, false)
    }

    fn warpsmithEmulatorSet(name: In<u8>, value: In<u8>) {
        Settings::set_for_thread(&name.text()?, value.text().ok().as_deref())
    }

    fn cuDeviceGetCount(count: Out<u32>) {
        count.set(Device::all()?.len() as u32)
    }

    fn cuDeviceGet(device: Out<i32>, ordinal: i32) {
        Device::get(ordinal)?;
        device.set(ordinal)
    }

    fn cuDeviceGetName(name: Out<u8>, capacity: i32, device: i32) {
        let Device { board, primary, .. } = Device::get(device)?;
        let text = if primary.is_cpu() { "Warpsmith CPU device".into() } else { format!("Warpsmith emulator ({})", board.name) };
        name.set_text(capacity.max(0) as usize, &text).map(drop)
    }

    fn cuDeviceGetUuid | cuDeviceGetUuid_v2 @ 11040(uuid: Out<[u8; 16]>, device: i32) {
        let mut bytes = *b"Warpsmith emu...";
        bytes[14..].copy_from_slice(&[Device::get(device)?.board.sm as u8, device as u8]);
        uuid.set(bytes)
    }

    fn cuDeviceTotalMem_v2(bytes: Out<u64>, device: i32) {
        bytes.set(Device::get(device)?.board.memory)
    }

    fn cuDeviceGetAttribute(value: Out<u32>, attribute: u32, device: i32) {
        let known = device_attribute(Device::get(device)?.board, device as u32, attribute);
        value.set(known.ok_or_else(|| error!(InvalidValue, "this driver has no device attribute {attribute}"))?)
    }

    fn cuDeviceComputeCapability(major: Out<u32>, minor: Out<u32>, device: i32) {
        let sm = Device::get(device)?.board.sm;
        major.set(sm / 10).and(minor.set(sm % 10))
    }

    fn cuDeviceCanAccessPeer(can: Out<i32>, device: i32, peer: i32) {
        can.set(can_access_peer(device, peer)?.into())
    }
}
