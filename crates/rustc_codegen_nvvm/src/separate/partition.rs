//! Decides which kernels can be compiled, and loaded, apart from the others.
//!
//! Modules share nothing. So kernels stay together if they reach one mutable static, if one launches
//! another, or if they might exchange function pointers.

use std::collections::{HashMap, HashSet};

use cust_core::abi::RESERVED_PREFIX;

use crate::ir::{Space, Value};
use crate::passes::{fits_in_constant_memory, is_called_late};
use crate::unit::Unit;

/// A larger table is not copied into each kernel's module.
const MAX_COPIED_BYTES: u64 = 64 << 10;

/// The kernels, and exported functions and statics, of one module.
pub struct Group {
    pub roots: Vec<String>,
    /// Those that reach a mutable static. With any, two modules of the group would not behave as one.
    pub with_state: Vec<String>,
}

/// What a symbol's code or initialiser mentions.
#[derive(Default)]
struct Uses {
    called: Vec<Value>,
    others: Vec<Value>,
    calls_a_pointer: bool,
}

impl Uses {
    fn of(symbol: Value) -> Self {
        let mut uses = Self::default();
        if symbol.is_variable() {
            symbol.initializer().into_iter().for_each(|content| uses.add(content));
            return uses;
        }
        for instruction in symbol.instructions() {
            let mut operands = instruction.operands();
            if let Some(callee) = instruction.called_function() {
                uses.called.push(callee);
                operands.pop();
            }
            uses.calls_a_pointer |= instruction.is_indirect_call();
            operands.into_iter().for_each(|operand| uses.add(operand));
        }
        uses
    }

    fn add(&mut self, value: Value) {
        if value.is_function() || value.is_variable() {
            self.others.push(value);
        } else if value.is_constant() {
            value.operands().into_iter().for_each(|operand| self.add(operand));
        }
    }
}

/// What no two groups can both have.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Tie {
    Symbol(Value),
    FunctionPointers,
}

impl Tie {
    fn is_state(&self) -> bool {
        matches!(self, Self::Symbol(symbol) if symbol.is_variable() && !symbol.is_read_only())
    }
}

/// The host finds the toolchain's own variables in each module, and connects or sets each.
fn is_per_module(symbol: Value) -> bool {
    symbol.is_variable() && symbol.name().starts_with(RESERVED_PREFIX) && !symbol.is_local()
}

/// A panic's message mentions these, but in a release build nothing calls them.
fn is_formatter(function: Value) -> bool {
    function.rust_name().ends_with(">::fmt")
}

struct Graph {
    uses: HashMap<Value, Uses>,
    unique: HashSet<Value>,
    formatters: HashSet<Value>,
}

impl Graph {
    fn reach(&self, root: Value, follows: impl Fn(Value) -> bool) -> HashSet<Value> {
        let (mut seen, mut stack) = (HashSet::from([root]), vec![root]);
        while let Some(symbol) = stack.pop() {
            let Uses { called, others, .. } = &self.uses[&symbol];
            let next = called.iter().chain(others.iter().filter(|&&it| follows(it)));
            stack.extend(next.filter(|&&it| seen.insert(it)));
        }
        seen
    }

    fn ties(&self, root: Value) -> Vec<Tie> {
        let all = self.reach(root, |_| true).into_iter();
        let mut ties: Vec<_> = all.filter(|it| self.unique.contains(it)).map(Tie::Symbol).collect();
        let is_pointer = |it: &Value| it.is_function() && !it.is_kernel();
        let has_pointers = self.reach(root, |it| !self.formatters.contains(&it)).iter().any(|it| {
            let Uses { others, calls_a_pointer, .. } = &self.uses[it];
            *calls_a_pointer
                || others.iter().any(|it| is_pointer(it) && !self.formatters.contains(it))
        });
        ties.extend(has_pointers.then_some(Tie::FunctionPointers));
        ties
    }
}

/// In the order of the kernels' names. With `keeps_whole` there is one group.
pub fn groups(unit: &Unit, keeps_whole: bool) -> Vec<Group> {
    let (module, symbols) = (&unit.module, unit.module.symbols());
    let is_root = |it: &Value| {
        !(it.is_declaration() || it.is_local() || is_called_late(*it) || is_per_module(*it))
    };
    let roots: Vec<Value> = symbols.iter().copied().filter(is_root).collect();
    let is_unique = |it: &Value| {
        let is_state = || !it.is_read_only() || module.size_of(it.value_type()) > MAX_COPIED_BYTES;
        is_root(it)
            || it.is_variable()
                && it.space() != Some(Space::Shared)
                && !is_per_module(*it)
                && is_state()
    };
    let functions = module.defined_functions().into_iter();
    let graph = Graph {
        uses: symbols.iter().map(|&symbol| (symbol, Uses::of(symbol))).collect(),
        unique: symbols.iter().copied().filter(is_unique).collect(),
        formatters: functions.filter(|&it| is_formatter(it)).collect(),
    };
    // Another module may call a visible function, and all kernels share the constant memory's limit.
    let keeps_whole = keeps_whole
        || roots.iter().any(|it| it.is_function() && !it.is_kernel())
        || module.has_inline_asm()
        || unit.options.tables_in_constant_memory
        || !fits_in_constant_memory(module);

    let mut sets: Vec<(Vec<Value>, HashSet<Tie>)> = Vec::new();
    let mut with_state = HashSet::new();
    for root in roots {
        let (mut members, mut ties) = (vec![root], HashSet::from_iter(graph.ties(root)));
        with_state.extend(ties.iter().any(Tie::is_state).then_some(root));
        let joined = sets.extract_if(.., |(_, others)| keeps_whole || !ties.is_disjoint(others));
        for (other_members, other_ties) in joined.collect::<Vec<_>>() {
            members.extend(other_members);
            ties.extend(other_ties);
        }
        sets.push((members, ties));
    }
    let group = |(mut members, _): (Vec<Value>, _)| {
        members.sort_by_key(|it| (!it.is_kernel(), it.name()));
        let stateful = members.iter().filter(|it| with_state.contains(it));
        let roots = members.iter().map(|it| it.name()).collect();
        Group { roots, with_state: stateful.map(|it| it.name()).collect() }
    };
    let mut groups: Vec<Group> = sets.into_iter().map(group).collect();
    groups.sort_by(|a, b| a.roots.cmp(&b.roots));
    groups
}
