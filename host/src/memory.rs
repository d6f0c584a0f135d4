//! Refusing an input that is too large for memory, where a failed allocation would abort.

use anyhow::{Result, ensure};

/// Fails unless the process can get `bytes` more.
pub fn ensure_room(bytes: u64) -> Result<()> {
    let mut probe = Vec::<u8>::new();
    let has_room = usize::try_from(bytes).is_ok_and(|bytes| probe.try_reserve_exact(bytes).is_ok());
    // The optimiser may remove an allocation that is not used.
    std::hint::black_box(probe);
    ensure!(
        has_room,
        "it needs about {} MiB of memory, which is more than this process can get",
        bytes >> 20
    );
    Ok(())
}
