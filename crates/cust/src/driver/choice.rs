//! What the user, or the build, asked to run on.

use std::env;
use std::path::Path;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Choice {
    /// The GPU if there is one, else the emulator.
    Auto,
    Gpu,
    Emulator,
    Cpu,
}

impl Choice {
    pub fn from_environment() -> Result<Self, String> {
        let variable = |name| env::var_os(name).filter(|value| !value.is_empty());
        // `cargo warpsmith jetson` sets the first; the second covers a build made on the board.
        let is_jetson = option_env!("WARPSMITH_JETSON").is_some()
            || (cfg!(target_arch = "aarch64") && Path::new("/etc/nv_tegra_release").exists());
        let device = variable("WARPSMITH_DEVICE").map(|value| value.to_string_lossy().into_owned());
        Self::decide(device.as_deref(), variable("WARPSMITH_BOARD").is_some(), is_jetson)
    }

    fn decide(device: Option<&str>, names_board: bool, is_jetson: bool) -> Result<Self, String> {
        match device.map(str::to_ascii_lowercase).as_deref() {
            Some("gpu") => Ok(Self::Gpu),
            Some("emulator") => Ok(Self::Emulator),
            Some("cpu") => Ok(Self::Cpu),
            Some("auto") | None if names_board => Ok(Self::Emulator),
            // A robot must not fall back to the CPU unnoticed.
            None if is_jetson => Ok(Self::Gpu),
            Some("auto") | None => Ok(Self::Auto),
            Some(other) => {
                Err(format!("WARPSMITH_DEVICE is `{other}`; it must be auto, gpu, emulator or cpu"))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Choice;

    #[test]
    fn a_jetson_takes_the_emulator_only_when_told_to() {
        assert_eq!(Choice::decide(None, false, false), Ok(Choice::Auto));
        assert_eq!(Choice::decide(None, false, true), Ok(Choice::Gpu));
        assert_eq!(Choice::decide(None, true, true), Ok(Choice::Emulator));
        assert_eq!(Choice::decide(Some("emulator"), false, true), Ok(Choice::Emulator));
        assert_eq!(Choice::decide(Some("GPU"), true, false), Ok(Choice::Gpu));
    }
}
