//! Jumps and calls.

use super::builder::{Builder, Place, Symbol};
use crate::ir::{Call, Callee, Op, Operand, Space, Span};
use crate::ptx::{self, Result, Type, reject};

fn name_at<'a>(b: &mut Builder<'a, '_>, index: usize) -> Result<&'a str> {
    match *b.operand(index)? {
        ptx::Operand::Name(name) => Ok(name),
        _ => reject!(b.line(), "operand {} must be a name", index + 1),
    }
}

pub fn jump(b: &mut Builder) -> Result<()> {
    b.take("uni");
    let label = name_at(b, 0)?;
    let (target, next) = (b.label(label)?, b.new_block());
    b.end_block(Op::Jump(target), next);
    Ok(())
}

pub fn switch(b: &mut Builder) -> Result<()> {
    b.take("uni");
    b.need_one_of(&[("idx", ())])?;
    let (index, list) = (b.source(0, Type::U32)?, name_at(b, 1)?);
    let Symbol::BranchTargets(labels) = b.symbol(list)? else {
        reject!(b.line(), "`{list}` is not a list of branch targets")
    };
    let targets = labels.iter().map(|label| b.label(label)).collect::<Result<_>>()?;
    let next = b.new_block();
    b.end_block(Op::Switch { index, targets }, next);
    Ok(())
}

/// Takes the parenthesised list at `index`, if there is one.
fn list<'a>(b: &Builder<'a, '_>, index: &mut usize) -> &'a [ptx::Operand<'a>] {
    let Some(ptx::Operand::List(items)) = b.operands.get(*index) else { return &[] };
    *index += 1;
    items
}

/// Where an argument or result lies, and the register that holds it if it is not a `.param`.
fn slot<'a>(
    b: &mut Builder<'a, '_>,
    operand: &'a ptx::Operand<'a>,
    declared: Option<&Span>,
) -> Result<(Place, Option<(Operand, Type)>)> {
    let ty = match (operand, declared) {
        (&ptx::Operand::Name(name), _) => match b.symbol(name)? {
            Symbol::Variable(place) if place.space == Space::Argument => return Ok((place, None)),
            Symbol::Register(_, ty) if ty != Type::Pred => ty,
            _ => reject!(b.line(), "`{name}` cannot be passed in a call"),
        },
        (_, Some(span)) => Type::untyped(span.size),
        (_, None) => reject!(b.line(), "a literal cannot be passed here"),
    };
    let value = b.value(operand, ty)?;
    Ok((b.reserve_argument(ty.size().into(), ty.size())?, Some((value, ty))))
}

pub fn call(b: &mut Builder) -> Result<()> {
    b.take("uni");
    let mut index = 0;
    let results = list(b, &mut index);
    let name = name_at(b, index)?;
    index += 1;
    let arguments = list(b, &mut index);
    b.operands_used = index;

    let (callee, parameters) = match b.symbol(name)? {
        Symbol::Function(callee) if !b.linker.program.functions[callee].is_kernel => {
            b.linker.resolve(callee, b.line())?;
            b.function.callees.push(callee);
            (Callee::Direct(callee), b.linker.program.functions[callee].parameters.clone())
        }
        Symbol::Register(address, ty) if ty.is_wide() => {
            name_at(b, index)?;
            b.function.calls_indirectly = true;
            (Callee::Indirect(address), Vec::new())
        }
        _ => reject!(b.line(), "`{name}` cannot be called"),
    };

    let first_argument = b.next_argument;
    let span = |place: Place| Span { offset: place.offset as u32, size: place.size as u32 };
    let mut call = Call { callee, arguments: Vec::new(), results: Vec::new() };
    for (position, argument) in arguments.iter().enumerate() {
        let (place, register) = slot(b, argument, parameters.get(position))?;
        if let Some((value, ty)) = register {
            b.emit(Op::Store(place.transfer(value, ty)));
        }
        call.arguments.push(span(place));
    }
    let mut loads = Vec::new();
    for result in results {
        let (place, register) = slot(b, result, None)?;
        loads.extend(register.map(|(target, ty)| Op::Load(place.transfer(target, ty))));
        call.results.push(span(place));
    }
    b.next_argument = first_argument;

    if let Callee::Direct(callee) = call.callee
        && !b.linker.program.functions[callee].accepts(&call)
    {
        reject!(b.line(), "the arguments or results differ from those that `{name}` declares");
    }
    b.emit(Op::Call(Box::new(call)));
    loads.into_iter().for_each(|load| b.emit(load));
    Ok(())
}
