//! The inputs and launches of the kernels that the compiler was not tuned on.

use anyhow::Result;
use bench_kernels::twins::held_out::{self as kernels, Sample, Vertex};
use glam::{Mat4, Vec3};
use test_support::Random;

use crate::pair::Start::{Poisoned, Values};
use crate::pair::{Bench, Times, at, int, values, within};

twins! {
    conv_layer resize cross_entropy edit_distance crc32 search_sorted tridiagonal box_overlaps
    back_project cloud_in_cell mri_q skinning
}

fn point(random: &mut Random) -> Vec3 {
    Vec3::from([(); 3].map(|()| within(random, -1.0..1.0)))
}

fn conv_layer(bench: &Bench) -> Result<Times> {
    let (size @ [count, rows, cols], channels) = bench.size(([64, 222, 222], 32), ([3, 9, 37], 2));
    let input = bench.floats(channels * (rows + 2) * (cols + 2), -1.0..1.0)?;
    let (filters, biases) =
        (bench.floats(count * channels * 9, -1.0..1.0)?, bench.floats(count, -1.0..1.0)?);
    let views = (input.view([channels, rows + 2, cols + 2]), filters.view([count, channels, 3, 3]));
    bench.compare(
        Poisoned(count * rows * cols),
        |out| bench.gpu.launch(kernels::conv_layer(views.0, views.1, &biases, out.view_mut(size))),
        |out| by_name!(bench, bench.twins(), conv_layer, [cols, rows, count], [32, 8, 1]; at(&input), at(&filters), at(&biases), out, int(channels), 3, 3, int(rows), int(cols)),
    )
}

fn resize(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([4320, 7680], [12, 45]);
    let (old_rows, old_cols, step) = (rows / 3 * 4, cols / 3 * 4, 4f32 / 3.0);
    let image = bench.input(old_rows * old_cols, |random| [(); 3].map(|()| random.u8(..)))?;
    // A value near a half may round either way.
    bench.compare_within(
        1e-3,
        Poisoned(rows * cols),
        |out| bench.gpu.launch(kernels::resize(image.rows(old_cols), step, out.rows_mut(cols))),
        |out| twin!(bench.resize, [rows, cols]; at(&image), int(old_rows), int(old_cols), step, out, int(rows), int(cols)),
    )
}

fn cross_entropy(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([2001, 50_257], [3, 601]);
    let logits = bench.floats(rows * cols, -9.0..9.0)?;
    let labels = bench.input(rows, |random| random.u32(..cols as u32))?;
    bench.compare(
        Poisoned(rows * cols),
        |out| {
            bench.gpu.launch(kernels::cross_entropy(logits.rows(cols), &labels, out.rows_mut(cols)))
        },
        |out| twin!(bench.cross_entropy, 256 * rows; at(&logits), at(&labels), out, int(cols)),
    )
}

fn edit_distance(bench: &Bench) -> Result<Times> {
    let (n, mut end) = (bench.size(2_000_003, 301), 0);
    let starts = bench.input(n + 1, |random| {
        end += random.u32(4..20);
        end
    })?;
    let letters = |len| bench.input(len, |random| random.u8(b'a'..b'i'));
    let (text, query) = (letters(end as usize)?, letters(13)?);
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::edit_distance(&text, &starts, &query, out)),
        |out| twin!(bench.edit_distance, n; at(&text), at(&starts), at(&query), int(query.len()), out, int(n)),
    )
}

fn crc32(bench: &Bench) -> Result<Times> {
    let (n, len) = bench.size((2_000_003, 60), (301, 11));
    let packets = bench.bytes(n * len)?;
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::crc32(packets.rows(len), out)),
        |out| twin!(bench.crc32, n; at(&packets), int(len), out, int(n)),
    )
}

fn search_sorted(bench: &Bench) -> Result<Times> {
    let (n, len) = bench.size((16_000_003, 100_003), (1007, 101));
    let mut sorted = values(len, |random| random.f32());
    sorted.sort_by(f32::total_cmp);
    let (sorted, wanted) = (bench.gpu.upload(&sorted)?, bench.floats(n, -0.1..1.1)?);
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::search_sorted(&sorted, &wanted, out)),
        |out| twin!(bench.search_sorted, n; at(&sorted), int(len), at(&wanted), out, int(n)),
    )
}

fn tridiagonal(bench: &Bench) -> Result<Times> {
    let (n, len) = bench.size((270_001, 64), (301, 7));
    let band = |least: f64| bench.input(len * n, |random| least + 0.1 * random.f64());
    let (lower, diagonal, upper) = (band(-0.1)?, band(1.0)?, band(-0.1)?);
    let factors = std::cell::RefCell::new(bench.gpu.zeros(len * n)?);
    bench.compare(
        Values(&values(len * n, |random| random.f64())),
        |x| {
            let [a, b, c] = [&lower, &diagonal, &upper].map(|it| it.rows(n));
            let factors = &mut *factors.borrow_mut();
            bench.gpu.launch(kernels::tridiagonal(n, a, b, c, factors.rows_mut(n), x.rows_mut(n)))
        },
        |x| twin!(bench.tridiagonal, n; at(&lower), at(&diagonal), at(&upper), at(&factors.borrow()), x, int(len), int(n)),
    )
}

fn box_overlaps(bench: &Bench) -> Result<Times> {
    let (n, side): (usize, _) = bench.size((20_001, 1000), (101, 50));
    // Whole pixels, so that neither side rounds.
    let boxes = bench.input(n, |random| {
        let [left, top] = [(); 2].map(|()| random.u16(..side));
        [left, top, left + random.u16(10..200), top + random.u16(10..200)].map(f32::from)
    })?;
    let groups = n.div_ceil(64);
    bench.compare(
        Poisoned(groups * n),
        |out| bench.gpu.launch(kernels::box_overlaps(&boxes, 0.5, out.rows_mut(n))),
        |out| by_name!(bench, bench.twins(), box_overlaps, [n, groups, 1], [64, 1, 1]; at(&boxes), 0.5f32, out, int(n)),
    )
}

fn back_project(bench: &Bench) -> Result<Times> {
    let (side, angles) = bench.size((1025, 360), (37, 9));
    // The object is inside the detector's field, so a beam that rounds off its edge adds nothing.
    let mut sinogram = values(angles * side, |random| random.f32());
    sinogram.chunks_mut(side).for_each(|row| (row[0], row[side - 1]) = (0.0, 0.0));
    let turn = |i| (std::f32::consts::PI * i as f32 / angles as f32).sin_cos().into();
    let directions = bench.gpu.upload(&Vec::<[f32; 2]>::from_iter((0..angles).map(turn)))?;
    let (sinogram, centre) = (bench.gpu.upload(&sinogram)?, (side / 2) as f32);
    bench.compare(
        Poisoned(side * side),
        |out| bench.gpu.launch(kernels::back_project(sinogram.rows(side), &directions, centre, out.rows_mut(side))),
        |out| twin!(bench.back_project, [side, side]; at(&sinogram), at(&directions), int(angles), centre, out, int(side)),
    )
}

fn cloud_in_cell(bench: &Bench) -> Result<Times> {
    let (n, side) = bench.size((4_000_003, 160), (301, 5));
    let particles = bench.input(n, |random| [(); 4].map(|()| within(random, 0.0..side as f32)))?;
    bench.compare(
        Values(&vec![0f32; side * side * side]),
        |out| bench.gpu.launch(kernels::cloud_in_cell(n, &particles, side, out)),
        |out| twin!(bench.cloud_in_cell, n; at(&particles), int(side), out, int(n)),
    )
}

fn mri_q(bench: &Bench) -> Result<Times> {
    let (n, count) = bench.size((270_001, 1024), (301, 19));
    let samples = bench.input(count, |random| Sample {
        frequency: 4.0 * point(random),
        magnitude: random.f32(),
    })?;
    let voxels = bench.input(n, point)?;
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::mri_q(&samples, &voxels, out)),
        |out| twin!(bench.mri_q, n; at(&samples), int(count), at(&voxels), out, int(n)),
    )
}

fn skinning(bench: &Bench) -> Result<Times> {
    let (n, mut vertex) = (bench.size(10_000_003, 301), 0);
    let bones =
        bench.input(64, |random| Mat4::from_cols_array(&[(); 16].map(|()| random.f32())))?;
    // Vertices that are near each other hang on nearby bones.
    let vertices = bench.input(n, |random| {
        vertex += 1;
        let bones = [(); 4].map(|()| ((vertex / 1000 + random.usize(..6)) % 64) as u8);
        Vertex { position: point(random), bones, weights: [(); 4].map(|()| random.f32()) }
    })?;
    bench.compare(
        Poisoned(n),
        |out| bench.gpu.launch(kernels::skinning(&vertices, &bones, out)),
        |out| twin!(bench.skinning, n; at(&vertices), at(&bones), out, int(n)),
    )
}
