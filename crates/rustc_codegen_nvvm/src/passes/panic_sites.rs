//! Turns the panic markers that survived optimisation into the manifest's table of sites.
//!
//! A site writes its number and integers to the stack, and jumps to its function's one copy of
//! `cuda_std`'s reporter. Passed in registers, they would be set up ahead of the branch, on the
//! hot path.

use std::collections::HashMap;
use std::mem::offset_of;

use cust_core::abi::marker;
use cust_core::manifest::{Location, PanicSite, Piece};
use cust_core::panic_record::{MAX_OPERANDS, Summary};

use super::panic_messages::{MARKER, Part, Style, parts_of};
use crate::diagnostic::Outcome;
use crate::ir::{Block, Builder, Image, Opcode, Type, Value};
use crate::unit::Unit;

/// What the sites of one function share.
struct Exit {
    block: Block,
    summary: Value,
    /// A phi of the sites' run-time locations.
    location: Value,
}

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
        let exit: &Exit =
            exits.entry(call.function()).or_insert_with(|| build_exit(call, reporter));
        call.next().expect("`unreachable` follows").erase();

        let builder = Builder::before(call);
        let store =
            |value, offset: usize| builder.store(value, builder.field(exit.summary, offset as u64));
        store(Type::int(32).constant(number as u64), offset_of!(Summary, site));
        for index in 0..MAX_OPERANDS {
            let operand = integers.get(index).copied().unwrap_or(Type::int(64).zero());
            store(operand, offset_of!(Summary, operands) + 8 * index);
        }
        exit.location.add_incoming(run_time_location, call.block());
        builder.jump(exit.block);
        call.erase();
    }
    for Exit { location, .. } in exits.into_values() {
        if location.operands().iter().all(|incoming| *incoming == Type::pointer().zero()) {
            location.replace_with(Type::pointer().zero());
        }
    }
    reporter.make_local();
    reporter.force_inline();
    unit.run("always-inline");
    Ok(())
}

fn build_exit(first_site: Value, reporter: Value) -> Exit {
    let function = first_site.function();
    let at_start = Builder::before(function.blocks()[0].first());
    let summary =
        at_start.alloca(Type::bytes(size_of::<Summary>() as u64), align_of::<Summary>() as u32);
    let block = function.append_block("panic");
    let builder = Builder::at_end(block).located_like(first_site);
    let location = builder.phi(Type::pointer());
    builder.call(reporter, &[summary, location]);
    builder.unreachable();
    Exit { block, summary, location }
}

/// The site, and the run-time integers of its message, widened to 64 bits.
fn describe(call: Value, unit: &Unit) -> (PanicSite, Vec<Value>) {
    let (mut message, mut integers) = (Vec::new(), Vec::new());
    for (part, operands) in parts_of(call, unit) {
        let text = match part {
            Part::Text(text) => text,
            Part::Integer(style) => {
                let extend =
                    if style == Style::Signed { Opcode::LLVMSExt } else { Opcode::LLVMZExt };
                let wide = Builder::before(call).cast(extend, operands[0], Type::int(64));
                let index = integers.len() as u8;
                let piece = match style {
                    Style::Unsigned => Piece::Unsigned(index),
                    Style::Signed => Piece::Signed(index),
                    Style::Hex => Piece::Hex(index),
                };
                let Some(constant) = wide.as_u64() else {
                    integers.push(wide);
                    message.push(piece);
                    continue;
                };
                piece.render(&[constant; MAX_OPERANDS])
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
    let in_library = unit.is_in_a_library(file.as_ref());
    Some(match unit.user_frame(call).filter(|_| in_library) {
        Some(frame) => {
            Location { file: frame.file_name(), line: frame.line(), column: frame.column() }
        }
        None => Location { file, line: image.u32_at(16)?, column: image.u32_at(20)? },
    })
}
