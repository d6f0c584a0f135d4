//! Sends each floating-point operation to the hardware or to a correct routine.
//!
//! Left to LLVM, `%` is inexact, `exp2` is approximate, and `sin`, `pow` and conversions of 128-bit
//! integers abort. The `libm` crate, which glam and nalgebra call, would take square roots in
//! software.

use cust_core::abi::SOFT_MATH_PREFIX;
use cust_core::manifest::MathLibrary;

use crate::diagnostic::Outcome;
use crate::ir::{Builder, ConstantData, Module, Opcode, Type, Value};
use crate::link::LIBDEVICE_PREFIX;
use crate::unit::Unit;

/// C's name and LLVM's, for what one instruction computes exactly.
const HARDWARE: [(&str, &str); 12] = [
    ("sqrt", "sqrt"),
    ("fma", "fma"),
    ("floor", "floor"),
    ("ceil", "ceil"),
    ("trunc", "trunc"),
    ("round", "round"),
    ("rint", "rint"),
    ("roundeven", "roundeven"),
    ("fabs", "fabs"),
    ("copysign", "copysign"),
    ("fmin", "minnum"),
    ("fmax", "maxnum"),
];

/// Functions that C, LLVM, `libm` and libdevice all call by this name.
const ROUTINES: &[&str] = &[
    "acos",
    "acosh",
    "asin",
    "asinh",
    "atan",
    "atan2",
    "atanh",
    "cbrt",
    "cos",
    "cosh",
    "erf",
    "erfc",
    "exp",
    "exp10",
    "exp2",
    "expm1",
    "fmod",
    "hypot",
    "lgamma",
    "log",
    "log10",
    "log1p",
    "log2",
    "pow",
    "remainder",
    "sin",
    "sinh",
    "tan",
    "tanh",
    "tgamma",
];

/// Parts of the symbols that compute `powi`, in the order of operations that the CPU uses.
const POWI_ROUTINES: [&str; 3] = ["__powisf2", "__powidf2", "17compiler_builtins5float3pow"];

pub fn run(unit: &mut Unit) -> Outcome {
    let module = &unit.module;
    let use_libdevice = unit.manifest.math == MathLibrary::Libdevice;
    for function in module.functions() {
        // A constant exponent should leave only the multiplications.
        if POWI_ROUTINES.iter().any(|part| function.name().contains(part)) {
            function.force_inline();
        }
        if let Some(name) = libm_name(function) {
            redirect_libm(function, &name, use_libdevice && unit.options.override_libm, module);
        }
    }
    for instruction in module.instructions() {
        if let Some(routine) = routine_for(instruction) {
            let arguments = match instruction.is_call() {
                true => instruction.arguments(),
                false => instruction.operands(),
            };
            let result = Builder::before(instruction).call_named(
                &routine,
                instruction.ty(),
                &arguments,
                module,
            );
            instruction.replace_with(result);
        }
    }
    answer_libdevice_queries(unit);
    // libdevice does not mark its tables as constant, so they would tie its users to one module.
    let tables = module.variables().into_iter().filter(|it| it.name().starts_with("__cudart_"));
    tables.for_each(|table| table.set_read_only(true));
    if !use_libdevice {
        use_soft_math(module);
    }
    Ok(())
}

/// libdevice's `exp2f` is the bare approximate instruction, so ours serves even beside it.
fn routine_name(name: &str) -> String {
    let prefix = if name == "exp2f" { SOFT_MATH_PREFIX } else { LIBDEVICE_PREFIX };
    format!("{prefix}{name}")
}

/// `sinf` for `libm::math::sinf::sinf`.
fn libm_name(function: Value) -> Option<String> {
    if !function.name().contains("4libm4math") {
        return None;
    }
    let path = function.rust_name();
    let (_file, name) = path.strip_prefix("libm::math::")?.split_once("::")?;
    (!name.contains("::")).then(|| name.to_owned())
}

fn redirect_libm(function: Value, name: &str, to_libdevice: bool, module: &Module) {
    let signature = function.value_type();
    let Some(&float) = signature.params().first() else { return };
    let (stem, suffix) = match float == Type::f32() {
        true => (name.strip_suffix('f').unwrap_or(name), "f32"),
        false => (name, "f64"),
    };
    let hardware = HARDWARE.iter().find(|(c_name, _)| *c_name == stem);
    let has_second_result = ["sincos", "frexp", "modf"].contains(&stem);
    let target = match hardware {
        Some((_, intrinsic)) => format!("llvm.{intrinsic}.{suffix}"),
        None if to_libdevice && (has_second_result || ROUTINES.contains(&stem)) => {
            routine_name(name)
        }
        None => return,
    };
    // A wrapper, since the function may be called through a pointer and an intrinsic cannot be.
    let wrapper = module.add_function(&format!("redirected_{name}"), signature);
    wrapper.internalize();
    let builder = Builder::at_end(wrapper.append_block("start"));
    let arguments = wrapper.params();
    let result = if has_second_result {
        call_with_two_results(&builder, &target, arguments[0], signature.result(), module)
    } else {
        builder.call_named(&target, signature.result(), &arguments, module)
    };
    builder.return_value(result);
    function.replace_with(wrapper);
}

/// `libm` returns a pair where C writes through pointers.
fn call_with_two_results(
    builder: &Builder,
    name: &str,
    x: Value,
    pair: Type,
    module: &Module,
) -> Value {
    let slot = builder.alloca(pair, 8);
    let second = builder.field(slot, module.size_of(x.ty()));
    if name.contains("sincos") {
        builder.call_named(name, Type::void(), &[x, slot, second], module);
    } else {
        builder.store(builder.call_named(name, x.ty(), &[x, second], module), slot);
    }
    builder.load(pair, slot)
}

/// The function to call in place of an instruction that LLVM cannot lower correctly.
fn routine_for(instruction: Value) -> Option<String> {
    let in_libdevice = |stem: &str| match instruction.ty() {
        ty if ty == Type::f32() => Some(routine_name(&format!("{stem}f"))),
        ty if ty == Type::f64() => Some(routine_name(stem)),
        _ => None,
    };
    // The names of `compiler_builtins`, whose conversions saturate as Rust's do.
    let float_code = |ty: Type| {
        [(Type::f32(), "sf"), (Type::f64(), "df")]
            .into_iter()
            .find(|known| known.0 == ty)
            .map(|known| known.1)
    };
    let to_float = |prefix: &str| {
        (instruction.operand(0).ty().int_bits() == Some(128)).then_some(())?;
        Some(format!("{prefix}{}", float_code(instruction.ty())?))
    };
    let from_float = |prefix: &str| {
        (instruction.ty().int_bits() == Some(128)).then_some(())?;
        Some(format!("{prefix}{}ti", float_code(instruction.operand(0).ty())?))
    };
    match instruction.opcode()? {
        Opcode::LLVMFRem => in_libdevice("fmod"),
        Opcode::LLVMSIToFP => to_float("__floatti"),
        Opcode::LLVMUIToFP => to_float("__floatunti"),
        Opcode::LLVMFPToSI => from_float("__fix"),
        Opcode::LLVMFPToUI => from_float("__fixuns"),
        Opcode::LLVMCall => {
            let name = instruction.called_function()?.name();
            match name.strip_prefix("llvm.")?.split('.').next()? {
                "fptosi" => from_float("__fix"),
                "fptoui" => from_float("__fixuns"),
                "powi" => Some(format!("__powi{}2", float_code(instruction.ty())?)),
                stem if ROUTINES.contains(&stem) => in_libdevice(stem),
                _ => None,
            }
        }
        _ => None,
    }
}

/// libdevice picks its algorithms by asking about the target and the options.
fn answer_libdevice_queries(unit: &Unit) {
    let options = &unit.options;
    for query in unit.module.calls_of("__nvvm_reflect") {
        let text = ConstantData::behind(query.operand(0), &unit.module);
        let answer = match text.as_ref().map(ConstantData::bytes) {
            Some(b"__CUDA_ARCH\0") => options.target.capability * 10,
            Some(b"__CUDA_FTZ\0") => options.flush_subnormals.into(),
            Some(b"__CUDA_PREC_SQRT\0") => (!options.fast_sqrt).into(),
            Some(b"__CUDA_PREC_DIV\0") => (!options.fast_div).into(),
            _ => 0,
        };
        query.replace_with(query.ty().constant(answer.into()));
    }
}

fn use_soft_math(module: &Module) {
    for function in module.functions().into_iter().filter(|function| function.is_declaration()) {
        if let Some(name) = function.name().strip_prefix(LIBDEVICE_PREFIX) {
            let soft = module.declare(&format!("{SOFT_MATH_PREFIX}{name}"), function.value_type());
            function.replace_with(soft);
        }
    }
}
