//! LLVM's NVPTX target: the optimiser and the PTX printer.

use std::ffi::{c_char, c_void};
use std::ptr::null_mut;
use std::sync::{Once, OnceLock};

use llvm_sys::LLVMDiagnosticSeverity;
use llvm_sys::error::LLVMErrorRef;
use llvm_sys::prelude::LLVMDiagnosticInfoRef;
use llvm_sys::target_machine::{
    LLVMCodeGenFileType, LLVMCodeGenOptLevel, LLVMCodeModel, LLVMRelocMode, LLVMTargetMachineRef,
};
use llvm_sys::transforms::pass_builder::{
    LLVMCreatePassBuilderOptions, LLVMDisposePassBuilderOptions, LLVMPassBuilderOptionsRef,
    LLVMRunPasses, LLVMRunPassesOnFunction,
};
use rustc_codegen_nvvm::PtxVersion;

use super::{Module, Value, c_string, context, copy_c_string, copy_text, take_message};

pub(super) const TRIPLE: &std::ffi::CStr = c"nvptx64-nvidia-cuda";

/// Sets LLVM's command-line options. They last for the process, so only the first call counts.
pub fn set_process_options(options: &[String]) {
    static SET: Once = Once::new();
    SET.call_once(|| {
        llvm!(target::LLVMInitializeNVPTXTargetInfo());
        llvm!(target::LLVMInitializeNVPTXTarget());
        llvm!(target::LLVMInitializeNVPTXTargetMC());
        llvm!(target::LLVMInitializeNVPTXAsmPrinter());
        let words: Vec<_> = options.iter().map(|option| c_string(option)).collect();
        let mut argv = vec![c"rustc_codegen_nvvm".as_ptr()];
        argv.extend(words.iter().map(|word| word.as_ptr()));
        llvm!(support::LLVMParseCommandLineOptions(argv.len() as i32, argv.as_ptr(), c"".as_ptr()));
    });
}

/// Runs `handler` where LLVM would print an error and end the process. Drops LLVM's warnings.
pub fn on_fatal_error(handler: fn(&str) -> !) {
    static HANDLER: OnceLock<fn(&str) -> !> = OnceLock::new();
    extern "C" fn forward(reason: *const c_char) {
        if let Some(handler) = HANDLER.get() {
            handler(&copy_c_string(reason));
        }
    }
    extern "C" fn filter(diagnostic: LLVMDiagnosticInfoRef, _: *mut c_void) {
        if llvm!(core::LLVMGetDiagInfoSeverity(diagnostic)) == LLVMDiagnosticSeverity::LLVMDSError {
            forward(llvm!(core::LLVMGetDiagInfoDescription(diagnostic)));
        }
    }
    HANDLER.get_or_init(|| handler);
    llvm!(core::LLVMContextSetDiagnosticHandler(context(), Some(filter), null_mut()));
    llvm!(error_handling::LLVMInstallFatalErrorHandler(Some(forward)));
}

pub struct Machine(pub(super) LLVMTargetMachineRef);

impl Machine {
    /// [`set_process_options`] must have run.
    pub fn new(arch: &str, PtxVersion(major, minor): PtxVersion) -> Self {
        let (mut target, mut message) = (null_mut(), null_mut());
        let failed = llvm!(target_machine::LLVMGetTargetFromTriple(
            TRIPLE.as_ptr(),
            &mut target,
            &mut message
        ));
        assert!(failed == 0, "no NVPTX in this LLVM: {}", take_message(message));
        let (arch, features) = (c_string(arch), c_string(&format!("+ptx{major}{minor}")));
        Self(llvm!(target_machine::LLVMCreateTargetMachine(
            target,
            TRIPLE.as_ptr(),
            arch.as_ptr(),
            features.as_ptr(),
            LLVMCodeGenOptLevel::LLVMCodeGenLevelAggressive,
            LLVMRelocMode::LLVMRelocDefault,
            LLVMCodeModel::LLVMCodeModelDefault,
        )))
    }

    /// Runs a pipeline, written as for `opt -passes=`.
    pub fn run(&self, module: &Module, pipeline: &str) {
        let text = c_string(pipeline);
        // SAFETY: the module, the machine and the text are alive for the call.
        run_pipeline(|options| unsafe { LLVMRunPasses(module.0, text.as_ptr(), self.0, options) });
    }

    pub fn emit_ptx(&self, module: &Module) -> Result<String, String> {
        let (mut message, mut buffer) = (null_mut(), null_mut());
        let kind = LLVMCodeGenFileType::LLVMAssemblyFile;
        let failed = llvm!(target_machine::LLVMTargetMachineEmitToMemoryBuffer(
            self.0,
            module.0,
            kind,
            &mut message,
            &mut buffer
        ));
        if failed != 0 {
            return Err(take_message(message));
        }
        let start = llvm!(core::LLVMGetBufferStart(buffer));
        let ptx = copy_text(start, llvm!(core::LLVMGetBufferSize(buffer)));
        llvm!(core::LLVMDisposeMemoryBuffer(buffer));
        Ok(ptx)
    }
}

impl Module {
    /// Runs a pipeline with no target in view. LLVM turns jump threading off for GPUs, and without
    /// it every `Option` that an iterator returns becomes selects that hide the loop's counter.
    /// It never copies a `convergent` call.
    pub fn run_portable(&self, pipeline: &str) {
        let text = c_string(pipeline);
        // SAFETY: the module and the text are alive for the call, and the machine may be null.
        run_pipeline(|options| unsafe {
            LLVMRunPasses(self.0, text.as_ptr(), null_mut(), options)
        });
    }
}

impl Value {
    /// [`Module::run_portable`] for one function.
    pub fn run_portable(self, pipeline: &str) {
        let text = c_string(pipeline);
        // SAFETY: the function and the text are alive for the call, and the machine may be null.
        run_pipeline(|options| unsafe {
            LLVMRunPassesOnFunction(self.0, text.as_ptr(), null_mut(), options)
        });
    }
}

fn run_pipeline(run: impl FnOnce(LLVMPassBuilderOptionsRef) -> LLVMErrorRef) {
    // SAFETY: takes no arguments.
    let options = unsafe { LLVMCreatePassBuilderOptions() };
    let error = run(options);
    // SAFETY: made above, and not used again.
    unsafe { LLVMDisposePassBuilderOptions(options) };
    assert!(
        error.is_null(),
        "bad pipeline: {}",
        copy_c_string(llvm!(error::LLVMGetErrorMessage(error)))
    );
}

impl Drop for Machine {
    fn drop(&mut self) {
        llvm!(target_machine::LLVMDisposeTargetMachine(self.0));
    }
}
