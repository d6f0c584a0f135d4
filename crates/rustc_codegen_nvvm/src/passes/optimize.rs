//! The three places where LLVM's own passes run.

use cust_core::abi::RESERVED_PREFIX;

use super::pointer_merges::infer_address_spaces;
use crate::diagnostic::Outcome;
use crate::ir::Value;
use crate::unit::Unit;

/// Cheap folding that leaves loops as they were written.
pub const SIMPLIFY: &str = "sroa<modify-cfg>,early-cse,instcombine<no-verify-fixpoint>,simplifycfg";

/// Runs in every profile, since later passes need to see through small wrappers.
pub fn inline(unit: &mut Unit) -> Outcome {
    unit.run(&format!(
        "always-inline,globaldce,function({SIMPLIFY}),cgscc(devirt<4>(inline,function({SIMPLIFY}),function-attrs)),globaldce"
    ));
    Ok(())
}

pub fn run(unit: &mut Unit) -> Outcome {
    unit.run("always-inline");
    infer_address_spaces(unit);
    unit.run(&format!("function({SIMPLIFY})"));
    if unit.options.optimize {
        unit.run("default<O3>");
        infer_address_spaces(unit);
    }
    Ok(())
}

/// Inlines what the late passes added and drops what nothing uses, without moving code.
pub fn clean_up(unit: &mut Unit) -> Outcome {
    unit.run("always-inline,function(dce),globaldce");
    let is_unused_and_ours =
        |variable: &Value| variable.name().starts_with(RESERVED_PREFIX) && !variable.is_used();
    unit.module.variables().into_iter().filter(is_unused_and_ours).for_each(Value::erase);
    Ok(())
}
