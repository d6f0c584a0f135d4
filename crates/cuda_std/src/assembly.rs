//! Inline PTX, for users and for this crate.

/// Inline PTX. The host's definition below has the documentation.
#[cfg(target_os = "cuda")]
#[macro_export]
#[allow_internal_unstable(asm_experimental_arch)]
macro_rules! asm {
    ($($arguments:tt)*) => { ::core::arch::asm!($($arguments)*) };
}

/// [`core::arch::asm!`] for PTX, with no feature gate to enable. The register classes are
/// `reg16`, `reg32` and `reg64`. On the host it panics.
///
/// ```no_run
/// #[cuda_std::gpu_only]
/// fn lanes_below() -> u32 {
///     let mask: u32;
///     // SAFETY: reads a special register.
///     unsafe { cuda_std::asm!("mov.u32 {}, %lanemask_lt;", out(reg32) mask) };
///     mask
/// }
/// ```
#[cfg(not(target_os = "cuda"))]
#[macro_export]
macro_rules! asm {
    ($($arguments:tt)*) => {
        ::core::panic!("inline PTX runs only on the GPU")
    };
}

/// Reads the special register `%name` through the LLVM intrinsic, which knows its range.
#[cfg(target_os = "cuda")]
macro_rules! special_register {
    ($name:literal) => {{
        #[allow(clashing_extern_declarations)]
        unsafe extern "C" {
            #[link_name = concat!("llvm.nvvm.read.ptx.sreg.", $name)]
            safe fn read() -> u32;
        }
        read()
    }};
}

#[cfg(not(target_os = "cuda"))]
macro_rules! special_register {
    ($name:literal) => {
        $crate::native::special_register($name)
    };
}

/// Chooses between code for the GPU and for the CPU device.
macro_rules! by_device {
    (gpu => $gpu:expr, cpu => $cpu:expr $(,)?) => {{
        #[cfg(target_os = "cuda")]
        {
            $gpu
        }
        #[cfg(not(target_os = "cuda"))]
        {
            $cpu
        }
    }};
}

/// Reads a special register that LLVM has no intrinsic for, or whose value can change.
#[cfg(target_os = "cuda")]
macro_rules! volatile_register {
    ($name:literal as $type:ident in $class:ident) => {{
        let value: $type;
        // SAFETY: reads a register and touches no memory.
        unsafe { asm!(concat!("mov.", stringify!($type), " {}, %", $name, ";"), out($class) value, options(nostack)) };
        value
    }};
}

/// The result of one PTX instruction with no side effects:
/// `instruction!("neg.f32", reg32 <- reg32: x)`.
#[cfg(target_os = "cuda")]
macro_rules! instruction {
    ($opcode:expr, $output:ident <- $input:ident: $($operand:ident),*) => {{
        let result;
        // SAFETY: the instruction is defined for all operands and touches no memory.
        unsafe {
            asm!(
                concat!($opcode, " {}", $(", {", stringify!($operand), "}",)* ";"),
                lateout($output) result,
                $($operand = in($input) $operand,)*
                options(pure, nomem, nostack),
            )
        };
        result
    }};
}

#[cfg(not(target_os = "cuda"))]
macro_rules! instruction {
    ($opcode:expr, $output:ident <- $input:ident: $($operand:ident),*) => {{
        $(let _ = $operand;)*
        asm!()
    }};
}
