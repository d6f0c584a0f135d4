//! Refuses instructions that the target lacks, and finds the oldest PTX that has the rest.
//!
//! LLVM does not look inside inline assembly, so the driver would be the first to complain.

use rustc_codegen_nvvm::{PtxVersion, Target};

use crate::diagnostic::{Diagnostic, Outcome, outcome};
use crate::ir::Value;
use crate::unit::Unit;

/// An opcode with some of its modifiers (`*` is any opcode), the first compute capability that has
/// it, and the first PTX version. From the PTX ISA's notes on each instruction.
const REQUIREMENTS: &[(&str, u32, PtxVersion)] = &[
    ("activemask", 30, PtxVersion(6, 2)),
    ("match", 70, PtxVersion(6, 0)),
    ("nanosleep", 70, PtxVersion(6, 3)),
    ("redux", 80, PtxVersion(7, 0)),
    ("elect", 90, PtxVersion(8, 0)),
    ("fence", 70, PtxVersion(6, 0)),
    ("fence.proxy.async", 90, PtxVersion(8, 0)),
    ("*.relaxed", 70, PtxVersion(6, 0)),
    ("*.acquire", 70, PtxVersion(6, 0)),
    ("*.release", 70, PtxVersion(6, 0)),
    ("*.acq_rel", 70, PtxVersion(6, 0)),
    ("*.cluster", 90, PtxVersion(7, 8)),
    ("atom.cta", 60, PtxVersion(5, 0)),
    ("atom.gpu", 60, PtxVersion(5, 0)),
    ("atom.sys", 60, PtxVersion(5, 0)),
    ("atom.add.f64", 60, PtxVersion(5, 0)),
    ("atom.f16x2", 60, PtxVersion(6, 2)),
    ("atom.f16", 70, PtxVersion(6, 3)),
    ("atom.b16", 70, PtxVersion(6, 3)),
    ("dp4a", 61, PtxVersion(5, 0)),
    ("dp2a", 61, PtxVersion(5, 0)),
    ("add.f16", 53, PtxVersion(4, 2)),
    ("sub.f16", 53, PtxVersion(4, 2)),
    ("mul.f16", 53, PtxVersion(4, 2)),
    ("fma.f16", 53, PtxVersion(4, 2)),
    ("*.f16x2", 53, PtxVersion(4, 2)),
    ("abs.f16", 53, PtxVersion(6, 5)),
    ("min.f16", 80, PtxVersion(7, 0)),
    ("max.f16", 80, PtxVersion(7, 0)),
    ("abs.f16x2", 53, PtxVersion(6, 5)),
    ("min.f16x2", 80, PtxVersion(7, 0)),
    ("max.f16x2", 80, PtxVersion(7, 0)),
    ("cvt.f16x2", 80, PtxVersion(7, 0)),
    ("*.NaN", 80, PtxVersion(7, 0)),
    ("*.bf16", 80, PtxVersion(7, 0)),
    ("*.bf16x2", 80, PtxVersion(7, 0)),
    ("add.bf16", 90, PtxVersion(7, 8)),
    ("sub.bf16", 90, PtxVersion(7, 8)),
    ("mul.bf16", 90, PtxVersion(7, 8)),
    ("add.bf16x2", 90, PtxVersion(7, 8)),
    ("sub.bf16x2", 90, PtxVersion(7, 8)),
    ("mul.bf16x2", 90, PtxVersion(7, 8)),
    ("*.tf32", 80, PtxVersion(7, 0)),
    ("tanh", 75, PtxVersion(7, 0)),
    ("szext", 70, PtxVersion(7, 6)),
    ("bmsk", 70, PtxVersion(7, 6)),
    ("wmma", 70, PtxVersion(6, 3)),
    ("mma", 70, PtxVersion(6, 4)),
    ("mma.m16n8k8", 75, PtxVersion(6, 5)),
    ("mma.m16n8k16", 80, PtxVersion(7, 0)),
    ("mma.m16n8k32", 80, PtxVersion(7, 0)),
    ("mma.f64", 80, PtxVersion(7, 0)),
    ("mma.m16n8k4.f64", 90, PtxVersion(7, 8)),
    ("mma.m16n8k8.f64", 90, PtxVersion(7, 8)),
    ("mma.m16n8k16.f64", 90, PtxVersion(7, 8)),
    ("cvt.e4m3x2", 89, PtxVersion(7, 8)),
    ("cvt.e5m2x2", 89, PtxVersion(7, 8)),
    ("ldmatrix", 75, PtxVersion(6, 5)),
    ("stmatrix", 90, PtxVersion(7, 8)),
    ("cp.async", 80, PtxVersion(7, 0)),
    ("cp.async.bulk", 90, PtxVersion(8, 0)),
    ("mbarrier", 80, PtxVersion(7, 0)),
    ("mbarrier.parity", 80, PtxVersion(7, 1)),
    ("mbarrier.try_wait", 90, PtxVersion(7, 8)),
    ("mbarrier.expect_tx", 90, PtxVersion(8, 0)),
    ("wgmma", 90, PtxVersion(8, 0)),
    ("setmaxnreg", 90, PtxVersion(8, 0)),
    ("griddepcontrol", 90, PtxVersion(7, 8)),
];

/// Opcodes that later architectures do not inherit, with the first target of each family that has them.
const SPECIFIC: &[(&str, &[&str])] = &[
    ("wgmma", &["sm_90a"]),
    ("setmaxnreg", &["sm_90a", "sm_100f", "sm_110f", "sm_120f"]),
    ("tcgen05", &["sm_100f", "sm_110f"]),
];

const FIRST_WITH_PACKED_POINTERS: PtxVersion = PtxVersion(7, 1);

pub fn run(unit: &mut Unit) -> Outcome {
    let target = unit.options.target.clone();
    let too_new = |what: &str, version: PtxVersion| {
        let newest = target.newest_ptx.filter(|newest| version > *newest)?;
        Some(Diagnostic::new(format!(
            "{what} needs PTX {version}, and the target's driver stops at {newest}"
        )))
    };
    let mut errors = Vec::from_iter(too_new(&target.name, unit.ptx_version));
    for variable in unit.module.variables() {
        if variable.initializer().is_some_and(|it| it.has_unaligned_pointer(0, &unit.module)) {
            let what = format!("the packed pointer in the static `{}`", variable.rust_name());
            errors.extend(too_new(&what, FIRST_WITH_PACKED_POINTERS));
            unit.ptx_version = unit.ptx_version.max(FIRST_WITH_PACKED_POINTERS);
        }
    }
    for instruction in unit.module.instructions() {
        errors.extend(unsupported_operation(instruction).map(|error| error.at(instruction, unit)));
        let text = instruction.asm_text().unwrap_or_default();
        for opcode in opcodes(&text) {
            let needs = REQUIREMENTS.iter().filter(|(pattern, ..)| matches(opcode, pattern));
            let (capability, version) = needs
                .fold((0, PtxVersion(0, 0)), |(sm, ptx), need| (sm.max(need.1), ptx.max(need.2)));
            let specific = SPECIFIC.iter().find(|(pattern, _)| matches(opcode, pattern));
            let error = if let Some((_, targets)) = specific
                && !targets.iter().any(|wanted| includes(&target, wanted))
            {
                let (all, first) = (targets.join(" or "), targets[0]);
                let message =
                    format!("`{opcode}` needs {all}, and this build is for {}", target.name);
                Some(Diagnostic::new(message).help(format!(
                    "build with `--arch {first}`, or keep this code behind \
                     `#[cfg(target_feature = \"{}\")]`",
                    first.replace("sm_", "compute_")
                )))
            } else if capability > target.capability {
                let message = format!(
                    "`{opcode}` needs sm_{capability}, and this build is for {}",
                    target.name
                );
                Some(Diagnostic::new(message).help(format!(
                    "build with `--arch sm_{capability}`, or keep this code behind \
                     `#[cfg(target_feature = \"compute_{capability}\")]`"
                )))
            } else {
                too_new(&format!("`{opcode}`"), version)
            };
            errors.extend(error.map(|error| error.at(instruction, unit)));
            unit.ptx_version = unit.ptx_version.max(version);
        }
    }
    outcome(errors)
}

/// Whether `target` has the features of `wanted`, a target such as `sm_90a` or a family such as
/// `sm_100f`.
fn includes(target: &Target, wanted: &str) -> bool {
    let family = format!("sm_{}0f", target.capability / 10);
    target.name == wanted || (target.name.ends_with(['a', 'f']) && family == wanted)
}

/// The first word of each statement, after any guard or label.
fn opcodes(assembly: &str) -> impl Iterator<Item = &str> {
    let lines = assembly.lines().map(|line| line.split("//").next().unwrap_or_default());
    lines.flat_map(|line| line.split([';', '{', '}'])).filter_map(|statement| {
        statement.split_whitespace().find(|word| !word.starts_with('@') && !word.ends_with(':'))
    })
}

fn matches(opcode: &str, pattern: &str) -> bool {
    let (mut wanted, mut present) = (pattern.split('.'), opcode.split('.'));
    let name = (wanted.next(), present.next());
    (name.0 == name.1 || (name.0 == Some("*") && name.1 != Some("")))
        && wanted.all(|modifier| present.clone().any(|word| word == modifier))
}

/// Operations that LLVM would abort on.
fn unsupported_operation(instruction: Value) -> Option<Diagnostic> {
    let mut values = instruction.operands().into_iter().chain([instruction]);
    if values.any(|value| value.ty().is_f128()) {
        return Some(Diagnostic::new("the device has no `f128`").help("use `f64`"));
    }
    let name = instruction.called_function()?.name();
    ["llvm.x86.", "llvm.aarch64.", "llvm.arm.", "llvm.wasm."]
        .iter()
        .any(|prefix| name.starts_with(prefix))
        .then(|| {
            Diagnostic::new(format!("`{name}` is an instruction of another processor"))
                .help("keep this code behind `#[cfg(not(target_os = \"cuda\"))]`")
        })
}
