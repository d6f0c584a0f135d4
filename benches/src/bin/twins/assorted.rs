//! The inputs and launches of the first drafts from several fields.

use anyhow::Result;
use bench_kernels::twins::assorted as kernels;

use crate::pair::Start::Poisoned;
use crate::pair::{Bench, Times, at, int, within};

twins! {
    doitgen lennard_jones bilateral harris forward_kinematics hash_lookup match_descriptors
    depth_normals
}

fn doitgen(bench: &Bench) -> Result<Times> {
    let [rows, n] = bench.size([140 * 150 * 4, 160], [21, 37]);
    let (a, c) = (bench.floats(rows * n, 0.0..1.0)?, bench.floats(n * n, 0.0..1.0)?);
    bench.compare(
        Poisoned(rows * n),
        |out| bench.gpu.launch(kernels::doitgen(a.rows(n), c.rows(n), out.rows_mut(n))),
        |out| twin!(bench.doitgen, [rows, n]; at(&a), at(&c), out, int(rows), int(n)),
    )
}

fn lennard_jones(bench: &Bench) -> Result<Times> {
    let (n, count) = bench.size((1_000_003, 96), (301, 7));
    let atoms = bench.input(n, |random| [(); 4].map(|()| within(random, 0.0..4.0)))?;
    // Atoms that are near each other have nearby numbers.
    let mut entry = 0;
    let neighbours = bench.input(count * n, |random| {
        entry += 1;
        ((entry + random.usize(..256)) % n) as u32
    })?;
    bench.compare_within(
        1e-4,
        Poisoned(n),
        |out| bench.gpu.launch(kernels::lennard_jones(&atoms, neighbours.rows(n), 16.0, out)),
        |out| twin!(bench.lennard_jones, n; at(&atoms), at(&neighbours), int(count), 16f32, out, int(n)),
    )
}

fn bilateral(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([2160, 7680], [11, 45]);
    let image = bench.bytes(rows * cols)?;
    bench.compare(
        Poisoned(rows * cols),
        |out| bench.gpu.launch(kernels::bilateral(image.rows(cols), 0.1, 0.001, out.rows_mut(cols))),
        |out| twin!(bench.bilateral, [rows, cols]; at(&image), 0.1f32, 0.001f32, out, int(rows), int(cols)),
    )
}

fn harris(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([4320, 7680], [11, 45]);
    let image = bench.bytes((rows + 4) * (cols + 4))?;
    bench.compare(
        Poisoned(rows * cols),
        |out| bench.gpu.launch(kernels::harris(image.rows(cols + 4), out.rows_mut(cols))),
        |out| twin!(bench.harris, [rows, cols]; at(&image), out, int(rows), int(cols)),
    )
}

fn forward_kinematics(bench: &Bench) -> Result<Times> {
    let (n, joints) = (bench.size(16_000_003, 301), 7);
    let angles = bench.floats(joints * n, -3.0..3.0)?;
    let links = bench.input(joints, |random| {
        let (sin, cos) = within(random, -3.0..3.0).sin_cos();
        [random.f32(), random.f32(), sin, cos]
    })?;
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::forward_kinematics(angles.rows(n), &links, out)),
        |out| twin!(bench.forward_kinematics, n; at(&angles), at(&links), int(joints), out, int(n)),
    )
}

fn hash_lookup(bench: &Bench) -> Result<Times> {
    let (n, slots) = bench.size((20_000_003, 2_000_003), (1007, 101));
    // The table is half full, and half of the keys are in it.
    let mut table = vec![[0u32; 2]; slots];
    for key in 1..=slots as u32 / 2 {
        let first = key.wrapping_mul(2_654_435_761) as usize % slots;
        let free = (first..).map(|it| it % slots).find(|&it| table[it][0] == 0);
        table[free.expect("half are free")] = [key, !key];
    }
    let table = bench.gpu.upload(&table)?;
    let keys = bench.input(n, |random| random.u32(1..slots as u32))?;
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::hash_lookup(&table, &keys, out)),
        |out| twin!(bench.hash_lookup, n; at(&table), int(slots), at(&keys), out, int(n)),
    )
}

fn match_descriptors(bench: &Bench) -> Result<Times> {
    let (n, count) = bench.size((270_001, 1000), (301, 19));
    let descriptors = |len| bench.input(len, |random| [(); 8].map(|()| random.u32(..)));
    let (queries, known) = (descriptors(n)?, descriptors(count)?);
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::match_descriptors(&queries, &known, out)),
        |out| twin!(bench.match_descriptors, n; at(&queries), at(&known), int(count), out, int(n)),
    )
}

fn depth_normals(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([4320, 7680], [11, 45]);
    let depth =
        bench.input(rows * cols, |random| random.u16(900..1100) * u16::from(random.u8(..) > 5))?;
    // Its differences cancel most digits.
    bench.compare_within(
        1e-2,
        Poisoned(rows * cols),
        |out| bench.gpu.launch(kernels::depth_normals(depth.rows(cols), 4000.0, out.rows_mut(cols))),
        |out| twin!(bench.depth_normals, [rows, cols]; at(&depth), 4000f32, out, int(rows), int(cols)),
    )
}
