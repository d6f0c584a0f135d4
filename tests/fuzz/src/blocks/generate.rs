//! Makes a kernel whose threads cooperate, from its number.
//!
//! It is free of races, and its collectives depend only on values that are the same in the block, or in
//! the warp. So it has one right result, and the build's proof must accept it.

use test_support::Random;

use crate::generate::{fill, pick};

/// Rows and columns.
const SHAPES: [[usize; 2]; 10] =
    [[1, 32], [1, 64], [1, 96], [1, 128], [1, 256], [2, 16], [4, 24], [8, 8], [3, 32], [16, 16]];

/// `<a>` is a thread's variable, `<e>` an expression of those, `<n>` a small number, `<f>` an associative
/// function and `<s>` more statements.
const IN_A_THREAD: &[&str] = &[
    "<a> = <e>;",
    "if <e> % 3 == 0 { <a> = <e>; } else { <a> ^= input[<e> as usize % input.len()]; }",
    "for i in 0..<e> % 4 { <a> = mix(<e>, i); }",
    "counters[<e> as usize % 8].fetch_add(<e>, Relaxed);",
];
const IN_A_WARP: &[&str] = &[
    "<a> = warp.shuffle(<e>, <e> as usize);",
    "<a> = warp.shuffle_up(<e>, <n>);",
    "<a> = warp.shuffle_down(<e>, <n>);",
    "<a> = warp.shuffle_xor(<e>, <n>);",
    "<a> = (warp.shuffle_xor(u64::from(<e>) << 20, <n>) >> 9) as u32;",
    "<a> ^= u32::from(warp.shuffle_down(<e> as u8, <n>));",
    "<a> = warp.shuffle([<e>, <e>, <e>], <e> as usize)[<e> as usize % 3];",
    "<a> ^= warp.broadcast(<e>);",
    "<a> ^= warp.ballot(<e> % 3 == 0);",
    "<a> ^= warp.reduce(<e>, <f>);",
    "<a> = warp.scan(<e>, <f>);",
    "<a> = warp.scan([<e> | 1, <e>], compose)[1];",
    "if warp.index() % 2 == <n> % 2 { <w> <w> } else { <w> }",
    "if warp.ballot(<e> % 32 == 0) != 0 { <w> }",
    "for _ in 0..warp.broadcast(<e>) % 3 { <w> }",
];
const IN_A_BLOCK: &[&str] = &[
    "<a> ^= block.reduce(<e>, <f>);",
    "<a> ^= block.reduce([<e> | 1, <e>], compose)[1];",
    "<a> = block.scan(<e>, <f>);",
    "<a> = block.exclusive_scan(<e>, 0, u32::wrapping_add);",
    "<a> ^= block.broadcast(<e>);",
    "<a> ^= u32::from(block.any(<e> % 128 == 0)) + 2 * u32::from(block.all(<e> % 128 != 0));",
    "<a> = block.share(<e>, |all| mix(all[<e> as usize % N], all[N - 1 - t]));",
    "block.share(<e>, |all| { <t> <a> ^= all[<e> as usize % N]; });",
    "<a> = block.tile([3, 30 + <n>], |y, x| input[(y * 7 + x + block.index()) % input.len()], |it| it.at(<e> as usize % 3, <e> as usize % 30));",
    "<a> = block.padded_tile([2, len], |y, x| mix(y as u32, x as u32), |it| it.at(t % 2, <e> as usize % len));",
    "{ let mine = <e>; <a> = block.shared([1, N], |_, _| mine, |mut it| { it.update(|old, _, x| mix(old.at(0, x), old.at(0, (x + <n>) % N))); it.at(0, t) }); }",
    "{ let mine = <e>; <a> = block.shared([1, N], |_, _| mine, |mut it| { for bit in 0..<n> % 6 { it.pairs(bit, |_, p, q| (*p, *q) = (mix(*p, *q), *p)); } it.at(0, t) }); }",
    "<a> ^= block.shared([6, 9], |y, x| input[y * 9 + x], |mut it| { it.wavefront(1..6, 1..9, |old, y, x, own| *own ^= mix(old.at(y - 1, x), old.at(y, x - 1))); it.at(5, t % 9) });",
    "block.cells([1, N], |_, _| 0, |it| { it.set(0, (t + <n>) % N, <e>); block.sync(); <a> = it.at(0, <e> as usize % N); block.sync(); it.set(0, t, <e>); warp.sync(); <a> ^= it.at(0, t ^ <n> % 32); });",
    "{ let own = &cells[block.index() * N..][..N]; own[(t + <n>) % N].set(<e>); block.sync(); <a> ^= own[<e> as usize % N].get(); block.sync(); }",
    "block.atomics(7, |bins: &[AtomicU32]| { bins[<e> as usize % 7].fetch_add(<e>, Relaxed); block.sync(); <a> ^= bins[t % 7].load(Relaxed); });",
];
const AROUND_A_BLOCK: &[&str] = &[
    "if (block.index() + len) % 3 == <n> % 3 { <s> } else { <s> }",
    "if block.any(<e> % N as u32 == 0) { <s> <s> }",
    "for _ in 0..(block.index() + len) % 3 { <s> <s> }",
    "for _ in 0..block.broadcast(<e>) % 3 { <s> }",
    "if block.broadcast(<e>) % 4 == 0 { return finish(out, [a, b, c]); }",
    "if block.index() % 5 == <n> % 5 { return finish(out, [a, b, c]); }",
];
/// Each leaves fewer threads for what follows.
const EXITS: [&str; 2] = [
    "if warp.ballot(<e> % 64 == 0) != 0 { return finish(out, [a, b, c]); } <w> <w>",
    "if <e> % 3 == 0 { return finish(out, [a, b, c]); } <t>",
];
const EXPRESSIONS: &[&str] = &[
    "<a>",
    "mix(<a>, <a>)",
    "<a>.wrapping_add(t as u32)",
    "(<a> ^ <a> >> <n> % 32)",
    "<a>.wrapping_mul(<n> | 1)",
];
const FUNCTIONS: &[&str] =
    &["u32::wrapping_add", "u32::max", "u32::min", "|p, q| p ^ q", "|p, q| p | q"];

fn expand(random: &mut Random, template: &str, depth: u32) -> String {
    fill(template, |hole| {
        let choices = match hole {
            "a" => &["a", "b", "c"],
            "n" => return random.u8(..36).to_string(),
            "e" => EXPRESSIONS,
            "f" => FUNCTIONS,
            "t" => IN_A_THREAD,
            // The last three of a warp's nest.
            "w" => &IN_A_WARP[..IN_A_WARP.len() - if depth < 2 { 0 } else { 3 }],
            _ => match random.u8(..8) {
                0 => IN_A_THREAD,
                1 | 2 => return expand(random, "<w>", depth),
                3 | 4 if depth < 2 => AROUND_A_BLOCK,
                _ => IN_A_BLOCK,
            },
        };
        let chosen = pick(random, choices);
        expand(random, chosen, depth + 1)
    })
}

/// The kernel `program_NUMBER`, and the threads of its block.
pub fn kernel(number: u64) -> (String, usize) {
    let random = &mut Random::new(number);
    let [rows, cols] = pick(random, &SHAPES);
    let template = "<s>\n".repeat(random.usize(2..5)) + EXITS.get(random.usize(..4)).unwrap_or(&"");
    let (body, threads) = (expand(random, &template, 0), rows * cols);
    let source = format!(
        "#[kernel]\npub fn program_{number}(block: Block2<{rows}, {cols}>, input: &[u32], len: usize, \
         cells: &[Cell<u32>], counters: &[AtomicU32], out: Out<[u32; 3]>) {{\n\
         const N: usize = {threads};\n\
         let (t, warp) = (block.thread(), block.warp());\n\
         let [mut a, mut b, mut c] = [0, 1, 2].map(|it| input[3 * (block.index() * N + t) + it]);\n\
         {body}\nfinish(out, [a, b, c])\n}}\n"
    );
    (source, threads)
}
