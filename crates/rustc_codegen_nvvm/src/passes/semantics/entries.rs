//! Builds each kernel's entry point from its descriptor.
//!
//! rustc's own kernel ABI passes a slice as one parameter and crashes on large alignments. Here a
//! slice is a pointer and a count, an aggregate is one block of bytes, and a zero-sized value is
//! nothing.

use std::collections::HashMap;

use cust_core::abi::{KERNEL_SECTION, ParamClass, marker};
use cust_core::manifest::{Kernel, Param, ParamKind, TypedKernel};

use super::descriptors::{Descriptor, RustParam, read};
use crate::diagnostic::{Diagnostic, Outcome, outcome};
use crate::ir::{Builder, Module, Opcode, Place, Space, Type, Value};
use crate::unit::Unit;

const MAX_PARAM_BYTES: u32 = 4096;
const MAX_THREADS: u32 = 1024;

pub fn run(unit: &mut Unit) -> Outcome {
    let mut descriptors = unit.module.variables();
    descriptors.retain(|variable| variable.section() == KERNEL_SECTION);
    let mut kernels: Vec<Descriptor> = (descriptors.iter())
        .map(|&descriptor| read(descriptor, &unit.module).expect("#[kernel] wrote this descriptor"))
        .collect();
    kernels.sort_by(|a, b| (&a.name, a.span.line).cmp(&(&b.name, b.span.line)));
    check(&kernels, unit)?;

    descriptors.into_iter().for_each(Value::erase);
    let (mut entries, mut without_output) = (HashMap::new(), Vec::new());
    for kernel in kernels {
        let entry = build_entry(&kernel, &unit.module);
        entries.insert(kernel.function, entry);
        without_output
            .extend(kernel.typed.filter(|it| !it.is_unsafe && !kernel.has_output).map(|_| entry));
        unit.manifest.kernels.push(Kernel {
            params: kernel.params.iter().flat_map(launch_params).collect(),
            interface: kernel.interface(),
            name: kernel.name,
            stack_bytes: 0,
            syncs_grid: false,
            has_state: false,
            max_threads: (kernel.max_threads != 0).then_some(kernel.max_threads),
            typed: kernel.typed,
            precondition: None,
            dynamic_shared_bytes: None,
        });
    }
    unit.warnings.extend(super::grid_coverage::warnings(&without_output, unit));
    outcome(unit.module.calls_of(marker::ENTRY_OF).into_iter().filter_map(|call| {
        let Some(&entry) = entries.get(&call.operand(0)) else {
            let error = Diagnostic::new("only a `#[kernel]` function can be launched");
            return Some(error.at(call, unit));
        };
        call.replace_with(entry);
        None
    }))
}

fn check(kernels: &[Descriptor], unit: &Unit) -> Outcome {
    let mut errors = Vec::new();
    let has_visible = || unit.module.functions().into_iter().any(super::internalize::is_visible);
    if kernels.is_empty() && !has_visible() {
        errors.push(
            Diagnostic::new(format!("the crate `{}` has no kernel", unit.crate_name))
                .help("mark a function with `#[cuda_std::kernel]`"),
        );
    }
    for pair in kernels.windows(2).filter(|pair| pair[0].name == pair[1].name) {
        errors.push(
            Diagnostic::new(format!("two kernels are named `{}`", pair[1].name))
                .span(pair[1].span.clone())
                .note(format!("the other is at {}", pair[0].span))
                .help("a module's kernels share one namespace; rename one"),
        );
    }
    for kernel in kernels {
        let error = |message: String| Diagnostic::new(message).span(kernel.span.clone());
        let name = &kernel.name;
        let params = kernel.params.iter().flat_map(launch_params);
        let bytes = params.fold(0u64, |end, param| {
            end.next_multiple_of(param.align.into()) + u64::from(param.size)
        });
        if bytes > MAX_PARAM_BYTES.into() {
            errors.push(
                error(format!(
                    "the parameters of `{name}` take {bytes} bytes; the limit is {MAX_PARAM_BYTES}"
                ))
                .help("put large values in device memory and pass a reference"),
            );
        }
        if kernel.max_threads > MAX_THREADS {
            let threads = kernel.max_threads;
            errors.push(error(format!(
                "`{name}` asks for {threads} threads a block; the limit is {MAX_THREADS}"
            )));
        }
        let holder = unit.module.function(name).or_else(|| unit.module.variable(name));
        if holder.is_some_and(crate::passes::check::check_symbols::is_provided_by_driver) {
            errors.push(
                error(format!("a kernel cannot be named `{name}`: the driver has such a function"))
                    .help("rename the kernel"),
            );
        }
    }
    outcome(errors)
}

fn launch_params(param: &RustParam) -> Vec<Param> {
    let part = |kind, size, align| Param {
        name: param.name.clone(),
        rust_type: param.rust_type.clone(),
        kind,
        size,
        align,
    };
    match param.class {
        _ if param.size == 0 => vec![],
        ParamClass::Bytes | ParamClass::InPlace => {
            vec![part(ParamKind::Bytes, param.size, param.align)]
        }
        ParamClass::Integer => vec![part(ParamKind::Integer, param.size, param.size)],
        ParamClass::Float => vec![part(ParamKind::Float, param.size, param.size)],
        ParamClass::Pointer | ParamClass::FrozenPointer => vec![part(ParamKind::Pointer, 8, 8)],
        ParamClass::Slice | ParamClass::FrozenSlice => {
            let counts = (1..param.size / 8).map(|_| part(ParamKind::Length, 8, 8));
            [part(ParamKind::Pointer, 8, 8)].into_iter().chain(counts).collect()
        }
        ParamClass::TwoSlices => [ParamKind::Pointer, ParamKind::Length]
            .repeat(2)
            .into_iter()
            .map(|it| part(it, 8, 8))
            .collect(),
    }
}

fn llvm_type(param: &Param) -> Type {
    match param.kind {
        ParamKind::Integer | ParamKind::Length => Type::int(param.size * 8),
        ParamKind::Float if param.size == 4 => Type::f32(),
        ParamKind::Float => Type::f64(),
        ParamKind::Pointer => Type::pointer_in(Space::Global),
        ParamKind::Bytes => Type::pointer(),
    }
}

fn mark_read_only(entry: Value, index: usize) {
    entry.add_attribute(Place::Param(index), "noalias");
    entry.add_attribute(Place::Param(index), "readonly");
}

/// Makes a function that puts each argument in memory and goes on with the shim's body.
fn build_entry(kernel: &Descriptor, module: &Module) -> Value {
    if let Some(holder) = module.function(&kernel.name).or_else(|| module.variable(&kernel.name)) {
        holder.set_name(&format!("{}.shadowed", kernel.name));
    }
    let types: Vec<Type> =
        kernel.params.iter().flat_map(launch_params).map(|p| llvm_type(&p)).collect();
    let entry = module.add_function(&kernel.name, Type::function(Type::void(), &types));
    entry.make_kernel();
    if kernel.max_threads != 0 {
        entry.set_string_attribute("nvvm.maxntid", &kernel.max_threads.to_string());
    }
    if let Some(TypedKernel { block: [x, y, z], .. }) = kernel.typed {
        entry.set_string_attribute("nvvm.reqntid", &format!("{x},{y},{z}"));
    }
    if kernel.min_blocks != 0 {
        entry.set_string_attribute("nvvm.minctasm", &kernel.min_blocks.to_string());
    }
    entry.take_body_of(kernel.shim);

    let builder = Builder::before(entry.blocks()[0].first());
    let mut arguments = entry.params().into_iter().enumerate();
    for (param, shim_param) in kernel.params.iter().zip(kernel.shim.params()) {
        let content = Type::bytes(param.size.into());
        let parts = launch_params(param);
        if matches!(param.class, ParamClass::Bytes | ParamClass::InPlace) && param.size != 0 {
            let (index, argument) = arguments.next().expect("one argument for each part");
            entry.add_type_attribute(Place::Param(index), "byval", content);
            entry.add_number_attribute(Place::Param(index), "align", param.align.into());
            // So that a copy which is only read, even by a computed index, needs no stack.
            mark_read_only(entry, index);
            if param.class == ParamClass::InPlace {
                entry.add_string_attribute(Place::Param(index), "nvvm.grid_constant", "");
            }
            shim_param.replace_uses_with(argument);
            continue;
        }
        let slot = builder.alloca(content, param.align);
        for (offset, (part, (index, mut argument))) in
            (0..).step_by(8).zip(parts.iter().zip(&mut arguments))
        {
            if part.kind == ParamKind::Pointer {
                entry.add_number_attribute(Place::Param(index), "align", param.pointee_align);
                if matches!(param.class, ParamClass::FrozenPointer | ParamClass::FrozenSlice) {
                    // So that loads use the read-only cache.
                    mark_read_only(entry, index);
                }
                argument = builder.cast(Opcode::LLVMAddrSpaceCast, argument, Type::pointer());
            }
            builder.store(argument, builder.field(slot, offset));
        }
        shim_param.replace_uses_with(slot);
    }
    kernel.shim.replace_with(Type::pointer().zero());
    if kernel.function.calls().len() == 1 {
        kernel.function.force_inline();
    }
    entry
}
