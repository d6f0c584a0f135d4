//! Turns the panic markers that survived optimisation into the manifest's table of sites.
//!
//! All sites of a function jump to one cold block, which hands the site's number and integers to
//! `cuda_std`'s reporter.

use std::collections::HashMap;

use cust_core::abi::marker;
use cust_core::manifest::{Location, PanicSite, Piece};
use cust_core::panic_record::MAX_OPERANDS;

use super::panic_messages::{MARKER, Part, parts_of};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Image, Opcode, Type, Value};
use crate::unit::Unit;

/// A function's shared exit, and the phi of each of the reporter's arguments.
struct Exit(Block, Vec<Value>);

pub fn run(unit: &mut Unit) -> Outcome {
    let calls = unit.module.calls_of(MARKER);
    let Some(reporter) = unit.module.function(marker::REPORT_SITE) else {
        let trap = unit.module.declare("llvm.trap", Type::function(Type::void(), &[]));
        calls.into_iter().for_each(|call| call.replace_with(Builder::before(call).call(trap, &[])));
        return Ok(());
    };
    let (mut exits, mut numbers) = (HashMap::new(), HashMap::new());
    for call in calls {
        let (site, integers) = describe(call, unit);
        let run_time_location =
            if site.location.is_some() { Type::pointer().zero() } else { call.operand(1) };
        let sites = &mut unit.manifest.panic_sites;
        let number = *numbers.entry(site).or_insert_with_key(|site| {
            sites.push(site.clone());
            sites.len() - 1
        });
        let mut arguments = vec![Type::int(32).constant(number as u64)];
        arguments.extend(integers);
        arguments.resize(1 + MAX_OPERANDS, Type::int(64).undefined());
        arguments.push(run_time_location);

        let Exit(exit, phis) =
            exits.entry(call.function()).or_insert_with(|| build_exit(call, reporter));
        phis.iter()
            .zip(arguments)
            .for_each(|(phi, argument)| phi.add_incoming(argument, call.block()));
        call.next().expect("`unreachable` follows").erase();
        Builder::before(call).jump(*exit);
        call.erase();
    }
    for phi in exits.into_values().flat_map(|Exit(_, phis)| phis) {
        let incoming = phi.operands();
        if incoming[0].is_constant() && incoming.iter().all(|value| *value == incoming[0]) {
            phi.replace_with(incoming[0]);
        }
    }
    reporter.make_local();
    reporter.force_inline();
    unit.run("always-inline");
    Ok(())
}

fn build_exit(first_site: Value, reporter: Value) -> Exit {
    let exit = first_site.function().append_block("panic");
    let builder = Builder::at_end(exit).located_like(first_site);
    let phis: Vec<Value> = reporter.params().iter().map(|param| builder.phi(param.ty())).collect();
    builder.call(reporter, &phis);
    builder.unreachable();
    Exit(exit, phis)
}

/// The site, and the run-time integers of its message, widened to 64 bits.
fn describe(call: Value, unit: &Unit) -> (PanicSite, Vec<Value>) {
    let (mut message, mut integers) = (Vec::new(), Vec::new());
    for (part, operands) in parts_of(call, unit) {
        let text = match part {
            Part::Text(text) => text,
            Part::Integer { signed } => {
                let extend = if signed { Opcode::LLVMSExt } else { Opcode::LLVMZExt };
                let wide = Builder::before(call).cast(extend, operands[0], Type::int(64));
                match wide.as_u64() {
                    Some(constant) if signed => (constant as i64).to_string(),
                    Some(constant) => constant.to_string(),
                    None => {
                        let index = integers.len() as u8;
                        integers.push(wide);
                        message.push(if signed {
                            Piece::Signed(index)
                        } else {
                            Piece::Unsigned(index)
                        });
                        continue;
                    }
                }
            }
            unresolved => unreachable!("`finish` left {unresolved:?}"),
        };
        match message.last_mut() {
            Some(Piece::Text(before)) => *before += &text,
            _ => message.push(Piece::Text(text)),
        }
    }
    (PanicSite { location: locate(call, unit), message }, integers)
}

/// Rust's own location for the panic, unless that is inside a library and we know the user's line.
fn locate(call: Value, unit: &Unit) -> Option<Location> {
    let image = Image::behind(call.operand(1), &unit.module)?;
    let file = image.str_at(0, &unit.module)?;
    let in_library = unit
        .options
        .library_dirs
        .iter()
        .any(|folder| std::path::Path::new(&file).starts_with(folder));
    Some(match unit.user_frame(call).filter(|_| in_library) {
        Some(frame) => {
            Location { file: frame.file_name(), line: frame.line(), column: frame.column() }
        }
        None => Location { file, line: image.u32_at(16)?, column: image.u32_at(20)? },
    })
}
