//! The places where LLVM's own passes run.

use cust_core::abi::RESERVED_PREFIX;

use super::pointer_merges::infer_address_spaces;
use crate::diagnostic::Outcome;
use crate::ir::Value;
use crate::unit::Unit;

/// Cheap folding that leaves loops as they were written; for `run_portable`.
pub const SIMPLIFY: &str = "lower-expect,sroa<modify-cfg>,early-cse,jump-threading,correlated-propagation,\
                            instcombine<no-verify-fixpoint>,jump-threading,simplifycfg";

/// Runs in every profile, since later passes need to see through small wrappers.
pub fn inline(unit: &mut Unit) -> Outcome {
    unit.module.run_portable(&format!(
        "always-inline,globaldce,cgscc(devirt<4>(inline,function({SIMPLIFY}),function-attrs)),globaldce"
    ));
    // Once more with the target's costs, under which a call is far dearer.
    if unit.options.optimize {
        unit.run("cgscc(inline,function(sroa<modify-cfg>,early-cse)),globaldce");
        unit.module.run_portable(&format!("function({SIMPLIFY})"));
    }
    Ok(())
}

/// Replaces generic pointers by those of a known address space.
pub fn resolve_pointers(unit: &mut Unit) -> Outcome {
    unit.run("always-inline");
    infer_address_spaces(unit);
    unit.module.run_portable(&format!("function({SIMPLIFY})"));
    Ok(())
}

pub fn run(unit: &mut Unit) -> Outcome {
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
