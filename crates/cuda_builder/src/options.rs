//! [`CudaBuilder`] and its options.

use std::path::{Path, PathBuf};

use crate::{CudaBuilderError, NvvmArch};

/// How much debug information the PTX carries.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DebugInfo {
    /// Only what [`CudaBuilder::generate_line_info`] asks for.
    #[default]
    None,
    /// Source lines, whatever `generate_line_info` says.
    LineTables,
}

/// A second file to write beside the PTX.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum EmitOption {
    /// The final LLVM IR as text, in a `.ll` file.
    LlvmIr,
    /// The final LLVM IR as bitcode, in a `.bc` file.
    Bitcode,
}

/// Where `sin`, `exp` and the like come from. The two differ in the last bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum MathLibrary {
    /// libdevice if this machine has it, else `libm`, with a notice.
    #[default]
    Auto,
    /// NVIDIA's libdevice; the build fails without it.
    Libdevice,
    /// The `libm` crate.
    Libm,
}

/// What the host learns when a kernel panics.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum PanicReports {
    /// Only that the launch failed.
    Off,
    /// The source location, the thread, and the message with up to three integers. Other arguments
    /// show as `{}`. The default in release builds.
    Brief,
    /// The same with every argument formatted, which costs registers. The default otherwise.
    Full,
}

/// The settings of one build.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct CudaBuilder {
    pub(crate) path_to_crate: PathBuf,
    /// Set by [`copy_to`](Self::copy_to()).
    pub ptx_file_copy_path: Option<PathBuf>,
    /// Set by [`final_module_path`](Self::final_module_path()).
    pub final_module_path: Option<PathBuf>,
    /// Set by [`build_args`](Self::build_args()).
    pub build_args: Vec<String>,
    /// Set by [`arch`](Self::arch()).
    pub arch: NvvmArch,
    /// Set by [`release`](Self::release()).
    pub release: bool,
    /// Set by [`nvvm_opts`](Self::nvvm_opts()).
    pub nvvm_opts: bool,
    /// Set by [`fma_contraction`](Self::fma_contraction()).
    pub fma_contraction: bool,
    /// Set by [`override_libm`](Self::override_libm()).
    pub override_libm: bool,
    /// Set by [`generate_line_info`](Self::generate_line_info()).
    pub generate_line_info: bool,
    /// Set by [`debug`](Self::debug()).
    pub debug: DebugInfo,
    /// Set by [`ftz`](Self::ftz()).
    pub ftz: bool,
    /// Set by [`fast_sqrt`](Self::fast_sqrt()).
    pub fast_sqrt: bool,
    /// Set by [`fast_div`](Self::fast_div()).
    pub fast_div: bool,
    /// Set by [`optix`](Self::optix()).
    pub optix: bool,
    /// Set by [`use_constant_memory_space`](Self::use_constant_memory_space()).
    pub use_constant_memory_space: bool,
    /// Set by [`emit_llvm_ir`](Self::emit_llvm_ir) and [`emit_llvm_bitcode`](Self::emit_llvm_bitcode).
    pub emit: Option<EmitOption>,
    /// Set by [`math`](Self::math()).
    pub math: MathLibrary,
    /// Set by [`panic_reports`](Self::panic_reports()).
    pub panic_reports: Option<PanicReports>,
    /// Set by [`heap_size`](Self::heap_size()).
    pub heap_size: Option<u64>,
    /// Set by [`stack_size`](Self::stack_size()).
    pub stack_size: Option<u32>,
    /// Set by [`extra_archs`](Self::extra_archs()).
    pub extra_archs: Vec<NvvmArch>,
    /// Set by [`machine_code`](Self::machine_code()).
    pub machine_code: bool,
    pub(crate) skipped_passes: Vec<String>,
    pub(crate) remarks: bool,
}

macro_rules! setters {
    ($($(#[$doc:meta])* $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        #[must_use]
        pub fn $field(mut self, $field: $type) -> Self {
            self.$field = $field.into();
            self
        }
    )*};
}

impl CudaBuilder {
    /// A release build of the crate in this folder, for `Compute75`.
    pub fn new(path_to_crate_root: impl AsRef<Path>) -> Self {
        Self {
            path_to_crate: path_to_crate_root.as_ref().into(),
            ptx_file_copy_path: None,
            final_module_path: None,
            build_args: Vec::new(),
            arch: NvvmArch::default(),
            release: true,
            nvvm_opts: true,
            fma_contraction: true,
            override_libm: true,
            generate_line_info: true,
            debug: DebugInfo::None,
            ftz: false,
            fast_sqrt: false,
            fast_div: false,
            optix: false,
            use_constant_memory_space: false,
            emit: None,
            math: MathLibrary::Auto,
            panic_reports: None,
            heap_size: None,
            stack_size: None,
            extra_archs: Vec::new(),
            machine_code: false,
            skipped_passes: Vec::new(),
            remarks: false,
        }
    }

    setters! {
        /// The oldest GPU that the PTX is to run on. `WARPSMITH_ARCH` overrides it.
        arch: NvvmArch;
        /// Whether to run the optimiser. Small functions are inlined either way.
        nvvm_opts: bool;
        /// Whether `a * b + c` may be contracted to a fused multiply-add, as in nvcc. With it off,
        /// such arithmetic matches the CPU bit for bit. Default: on.
        fma_contraction: bool;
        /// Whether calls to the `libm` crate are replaced by libdevice's functions, if the build
        /// uses libdevice. Square roots, `fma` and rounding use hardware instructions either way.
        /// Default: on.
        override_libm: bool;
        /// Whether the PTX has line information. It does not slow kernels down. Default: on.
        generate_line_info: bool;
        /// See [`DebugInfo`].
        debug: DebugInfo;
        /// Whether subnormal `f32` values are flushed to zero.
        ftz: bool;
        /// Whether `f32` square roots are approximate.
        fast_sqrt: bool;
        /// Whether `f32` divisions are approximate, within 2 units in the last place.
        fast_div: bool;
        /// OptiX is not supported: `true` makes the build fail and say so.
        optix: bool;
        /// Whether immutable statics go to constant memory, until its 64 KB are full.
        use_constant_memory_space: bool;
        /// See [`MathLibrary`].
        math: MathLibrary;
        /// See [`PanicReports`].
        panic_reports: PanicReports;
        /// The bytes of device heap that the host reserves if a kernel allocates. Default: 32 MiB.
        heap_size: u64;
        /// The minimum stack, in bytes, that the host reserves for each thread of a recursive
        /// kernel. Default: room for about 16 levels.
        stack_size: u32;
        /// Whether the file also carries machine code for each architecture that an installed ptxas
        /// knows, so that the driver need not compile the PTX. A driver that cannot load it takes
        /// the PTX.
        machine_code: bool;
    }

    /// Also builds for these newer architectures, into the same file. `cust` loads the newest that
    /// the GPU and the driver accept, and other programs get [`arch`](Self::arch()).
    /// `WARPSMITH_ARCH` builds for that architecture alone.
    #[must_use]
    pub fn extra_archs(self, archs: &[NvvmArch]) -> Self {
        Self { extra_archs: archs.into(), ..self }
    }

    /// Whether to use cargo's release profile. Also sets [`nvvm_opts`](Self::nvvm_opts).
    #[must_use]
    pub fn release(self, release: bool) -> Self {
        Self { release, nvvm_opts: release, ..self }
    }

    /// Where to put a copy of the PTX. Missing folders are created.
    #[must_use]
    pub fn copy_to(self, path: impl AsRef<Path>) -> Self {
        Self { ptx_file_copy_path: Some(path.as_ref().into()), ..self }
    }

    /// Where to put the final LLVM IR, as text.
    #[must_use]
    pub fn final_module_path(self, path: impl AsRef<Path>) -> Self {
        Self { final_module_path: Some(path.as_ref().into()), ..self }
    }

    /// Adds arguments for cargo, such as `["--features", "fast"]`.
    #[must_use]
    pub fn build_args(mut self, args: &[impl AsRef<str>]) -> Self {
        self.build_args.extend(args.iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    /// Whether to write the final LLVM IR beside the PTX, with the extension `ll`.
    #[must_use]
    pub fn emit_llvm_ir(self, emit: bool) -> Self {
        self.emitting(EmitOption::LlvmIr, emit)
    }

    /// Whether to write the final bitcode beside the PTX, with the extension `bc`.
    #[must_use]
    pub fn emit_llvm_bitcode(self, emit: bool) -> Self {
        self.emitting(EmitOption::Bitcode, emit)
    }

    fn emitting(self, kind: EmitOption, emit: bool) -> Self {
        Self { emit: if emit { Some(kind) } else { self.emit.filter(|old| *old != kind) }, ..self }
    }

    /// Builds the PTX, unless nothing has changed, and returns its path.
    ///
    /// In a build script, it also tells cargo which files to watch. On a host other than Linux, a build
    /// script gets a file with no kernels, which only the CPU device takes.
    pub fn build(self) -> Result<PathBuf, CudaBuilderError> {
        match crate::no_ptx::cause()? {
            Some(cause) => crate::no_ptx::write_placeholder(&self, cause),
            None => crate::build::build(&self).map(|artifact| artifact.ptx_file),
        }
    }
}

/// Leaves passes of the back end out, by the names of their files, to show what they are for.
pub fn skip_passes(builder: CudaBuilder, passes: &[&str]) -> CudaBuilder {
    CudaBuilder { skipped_passes: passes.iter().map(|&name| name.into()).collect(), ..builder }
}

/// Has the back end say what slows each kernel down.
pub fn with_remarks(builder: CudaBuilder) -> CudaBuilder {
    CudaBuilder { remarks: true, ..builder }
}
