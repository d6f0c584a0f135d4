//! The inputs and launches of the kernels whose threads cooperate.

use anyhow::{Result, ensure};
use bench_kernels::cooperative::{self as kernels, Corner};
use cuda_std::f16;
use cust::gpu::Buffer;
use glam::{Affine3A, Mat3, Vec3, vec3};

use crate::pair::Start::{Poisoned, Values};
use crate::pair::{Bench, Times, at, int, values, within};

twins! {
    bitonic_sort blocked_floyd_warshall needleman_wunsch lu_tiles gauss_seidel tsdf sgm_diagonal corners
    occupancy kv_append rms_norm q4_matvec
}

fn bitonic_sort(bench: &Bench) -> Result<Times> {
    let rows = bench.size(16_001, 3);
    let keys = bench.input(rows * 1024, |random| random.u32(..))?;
    bench.compare(
        Poisoned(keys.len()),
        |out| bench.gpu.launch(kernels::bitonic_sort(keys.rows(1024), out.rows_mut(1024))),
        |out| by_name!(bench, bench.twins(), bitonic_sort, [512 * rows, 1, 1], [512, 1, 1]; at(&keys), out),
    )
}

fn blocked_floyd_warshall(bench: &Bench) -> Result<Times> {
    let tiles = bench.size(96, 3);
    let (n, block) = (32 * tiles, [32, 32, 1]);
    let start = values(n * n, |random| random.u32(1..100_000));
    let phases = [(true, 2), (false, tiles)];
    bench.compare(
        Values(&start),
        |out| {
            (0..tiles).try_for_each(|round| {
                bench.gpu.launch(kernels::floyd_pivot(round, out.rows_mut(n)).blocks(1))?;
                phases.into_iter().try_for_each(|(is_cross, rows)| {
                    let call = kernels::floyd_others(round, is_cross, out.rows_mut(n));
                    bench.gpu.launch(call.blocks_2d(rows, tiles))
                })
            })
        },
        |out| {
            (0..int(tiles)).try_for_each(|round| {
                by_name!(bench, bench.twins(), floyd_pivot, [32, 32, 1], block; round, out, int(n))?;
                phases.into_iter().try_for_each(|(is_cross, rows)| {
                    by_name!(bench, bench.twins(), floyd_others, [n, 32 * rows, 1], block; round, is_cross, out, int(n))
                })
            })
        },
    )
}

fn needleman_wunsch(bench: &Bench) -> Result<Times> {
    let tiles: usize = bench.size(256, 3);
    let n = 32 * tiles + 1;
    let start = values(n * n, |random| random.i32(-3..4));
    let diagonals = (0..2 * tiles - 1).map(|diagonal| {
        let first = diagonal.saturating_sub(tiles - 1);
        (diagonal, first, diagonal.min(tiles - 1) + 1 - first)
    });
    bench.compare(
        Values(&start),
        |out| {
            diagonals.clone().try_for_each(|(diagonal, first, blocks)| {
                let call = kernels::needleman_wunsch(diagonal, first, out.rows_mut(n));
                bench.gpu.launch(call.blocks(blocks))
            })
        },
        |out| {
            diagonals.clone().try_for_each(|(diagonal, first, blocks)| {
                by_name!(bench, bench.twins(), needleman_wunsch, [32 * blocks, 1, 1], [32, 1, 1]; int(diagonal), int(first), out, int(n))
            })
        },
    )
}

fn lu_tiles(bench: &Bench) -> Result<Times> {
    let (count, mut index) = (bench.size(60_001, 5), 0..);
    // A heavy diagonal needs no pivoting.
    let matrices = bench.input(count * 256, |random| {
        within(random, 0.1..1.0) + if index.next().unwrap() % 256 % 17 == 0 { 16.0 } else { 0.0 }
    })?;
    bench.compare(
        Poisoned(matrices.len()),
        |out| bench.gpu.launch(kernels::lu_tiles(matrices.rows(16), out.rows_mut(16))),
        |out| by_name!(bench, bench.twins(), lu_tiles, [16 * count, 16, 1], [16, 16, 1]; at(&matrices), out),
    )
}

fn gauss_seidel(bench: &Bench) -> Result<Times> {
    let [rows, cols]: [usize; 2] = bench.size([6001, 6003], [21, 75]);
    let (sources, start) =
        (bench.floats(rows * cols, -1.0..1.0)?, values(rows * cols, |it| it.f32()));
    let size = [rows - 2, (cols - 2).div_ceil(2)];
    bench.compare(
        Values(&start),
        |u| {
            (0..2).try_for_each(|colour| {
                bench.gpu.launch(kernels::gauss_seidel(size, colour, sources.rows(cols), u.rows_mut(cols)))
            })
        },
        |u| {
            (0..2).try_for_each(|colour| {
                twin!(bench.gauss_seidel, [size[0], size[1]]; colour, at(&sources), u, int(rows), int(cols))
            })
        },
    )
}

fn tsdf(bench: &Bench) -> Result<Times> {
    let size @ [planes, rows, cols] = bench.size([400, 384, 416], [5, 11, 37]);
    let depths = bench.floats(480 * 640, 2.9..3.0)?;
    // The volume is 2 m on each side, and starts 1 m from the camera.
    let lens =
        Mat3::from_cols(vec3(500.0, 0.0, 0.0), vec3(0.0, 500.0, 0.0), vec3(320.0, 240.0, 1.0));
    let voxel = 2.0 / Vec3::from(size.map(|it| it as f32));
    let camera = Affine3A::from_mat3(lens)
        * Affine3A::from_translation(vec3(-0.987, -0.991, 1.003))
        * Affine3A::from_scale(vec3(voxel.z, voxel.y, voxel.x));
    let columns = Columns(camera.to_cols_array_2d().map(|[x, y, z]| [x, y, z, 0.0]));
    let start = values(planes * rows * cols, |random| [random.f32(), random.u8(..9).into()]);
    // The two compilers' rounding puts a few voxels on different pixels.
    bench.compare_within(
        1e-3,
        Values(&start),
        |out| bench.gpu.launch(kernels::tsdf(depths.rows(640), camera, 0.1, out.view_mut(size))),
        |out| by_name!(bench, bench.twins(), tsdf, [cols, rows, planes], [32, 8, 1]; at(&depths), 480, 640, columns, 0.1f32, out, int(rows), int(cols)),
    )
}

#[derive(Clone, Copy, cust::DeviceCopy)]
#[repr(C, align(16))]
struct Columns([[f32; 4]; 4]);

fn sgm_diagonal(bench: &Bench) -> Result<Times> {
    let size @ [rows, cols, _] = bench.size([400, 8190, 32], [9, 6, 32]);
    let costs = bench.bytes(rows * cols * 32)?;
    bench.compare(
        Values(&values(costs.len(), |random| random.u16(..1000))),
        |out| bench.gpu.launch(kernels::sgm_diagonal(costs.view(size), out.view_mut(size)).threads(32 * cols)),
        |out| by_name!(bench, bench.twins(), sgm_diagonal, [32 * cols, 1, 1], [128, 1, 1]; at(&costs), out, int(rows), int(cols)),
    )
}

fn corners(bench: &Bench) -> Result<Times> {
    let ([rows, cols], gpu) = (bench.size([4320, 7680], [21, 75]), &bench.gpu);
    let (scores, room, size) =
        (bench.floats(rows * cols, 0.0..1.0)?, rows * cols / 8, [rows - 2, cols - 2]);
    let threshold = bench.size(0.995, 0.9f32);
    type List = (Buffer<Corner>, Buffer<u32>);
    let rust = |(found, count): &mut List| -> Result<()> {
        gpu.clear(&mut *count)?;
        Ok(gpu.launch(kernels::corners(size, scores.rows(cols), threshold, (found, count)))?)
    };
    let twin = |(found, count): &mut List| -> Result<()> {
        gpu.clear(&mut *count)?;
        twin!(bench.corners, [size[0], size[1]]; at(&scores), int(rows), int(cols), threshold, at(found), int(room), at(count))
    };
    let sorted = |(found, count): &List| -> Result<Vec<_>> {
        gpu.synchronize()?;
        let found = found.slice(..count.get(0)? as usize).to_vec()?;
        let mut found = Vec::from_iter(found.iter().map(|it| (it.row, it.col, it.score.to_bits())));
        found.sort();
        Ok(found)
    };
    let (mut ours, mut theirs) =
        ((gpu.zeros(room)?, gpu.zeros(1)?), (gpu.zeros(room)?, gpu.zeros(1)?));
    rust(&mut ours)?;
    ensure!(!sorted(&ours)?.is_empty(), "there are no corners");
    if bench.cuda.is_some() {
        twin(&mut theirs)?;
        ensure!(sorted(&ours)? == sorted(&theirs)?, "the corners differ");
    }
    bench.time(|| rust(&mut ours), || twin(&mut theirs))
}

fn occupancy(bench: &Bench) -> Result<Times> {
    let (n, side) = bench.size((400_003, 2048), (301, 64));
    let mut beam = 0..;
    // Scans of 1,000 beams, all from near the centre.
    let rays = bench.input(n, |random| {
        let (sin, cos) = (beam.next().unwrap() as f32 * std::f32::consts::TAU / 1000.0).sin_cos();
        let [y, x] = [(); 2].map(|()| side as f32 / 2.0 + random.f32());
        [y, x, sin, cos].map(|it| (65536.0 * it) as i32)
    })?;
    let lengths = bench.input(n, |random| random.u32(side as u32 / 4..side as u32 / 2 - 2))?;
    bench.compare(
        Values(&vec![0u8; side * side]),
        |out| bench.gpu.launch(kernels::occupancy(n, &rays, &lengths, out.rows_mut(side))),
        |out| twin!(bench.occupancy, n; int(n), at(&rays), at(&lengths), out, int(side)),
    )
}

fn kv_append(bench: &Bench) -> Result<Times> {
    let ([tokens, pages, heads], page, chunks) =
        (bench.size([50_001, 4000, 16], [7, 3, 9]), 16, 16);
    let new = bench.input(tokens * heads * chunks * 4, |random| random.u32(..))?;
    let mut slots = Vec::from_iter(0..(pages * page) as u32);
    fastrand::shuffle(&mut slots);
    let slots = bench.gpu.upload(&slots[..tokens])?;
    let chunks_of_new = new.slice(..).cast().view([tokens, heads, chunks]);
    bench.compare(
        Poisoned::<u32>(pages * heads * page * chunks * 4),
        |out| {
            let cache = out.slice_mut(..).cast().view([pages, heads, page, chunks]);
            bench.gpu.launch(kernels::kv_append(chunks_of_new, &slots, cache).blocks(tokens))
        },
        |out| by_name!(bench, bench.twins(), kv_append, [128 * tokens, 1, 1], [128, 1, 1]; at(&new), at(&slots), out, int(heads), int(page), int(chunks)),
    )
}

fn rms_norm(bench: &Bench) -> Result<Times> {
    let [rows, cols] = bench.size([12_001, 5003], [3, 601]);
    let gains = bench.floats(cols, 0.95..1.05)?;
    bench.compare(
        Values(&values(rows * cols, |random| within(random, -1.0..1.0))),
        |out| bench.gpu.launch(kernels::rms_norm(&gains, out.rows_mut(cols))),
        |out| twin!(bench.rms_norm, 256 * rows; at(&gains), out, int(cols)),
    )
}

fn q4_matvec(bench: &Bench) -> Result<Times> {
    let [rows, groups] = bench.size([128_257, 256], [7, 45]);
    let weights = bench.input(rows * groups, |random| [(); 4].map(|()| random.u32(..)))?;
    let scales = bench.input(rows * groups, |random| f16::from_f32(random.f32()))?;
    let x = bench.input(groups, |random| [(); 8].map(|()| [(); 4].map(|()| random.i8(..))))?;
    bench.compare(
        Poisoned(rows),
        |out| bench.gpu.launch(kernels::q4_matvec(weights.rows(groups), scales.rows(groups), &x, out.rows_mut(1))),
        |out| by_name!(bench, bench.twins(), q4_matvec, [32 * rows, 1, 1], [128, 1, 1]; at(&weights), at(&scales), at(&x), out, int(rows), int(groups)),
    )
}

#[cfg(test)]
mod tests {
    use cuda_builder::{CudaBuilder, NvvmArch};

    use crate::{COOPERATIVE, assert_agreement};

    #[test]
    fn each_agrees_with_its_twin_under_all_checkers_also_as_built_for_a_tx2() {
        let context = cust::quick_init().unwrap();
        let _checks = test_support::all_checks(context.device());
        let for_tx2 = |release| {
            let builder = CudaBuilder::new("kernels").arch(NvvmArch::Compute62).release(release);
            std::fs::read_to_string(
                builder.build_args(&["--features", "cooperative"]).build().unwrap(),
            )
            .unwrap()
        };
        assert_agreement(&COOPERATIVE, &[COOPERATIVE.ptx, &for_tx2(true), &for_tx2(false)]);
    }

    #[test]
    fn none_has_more_lines_than_its_twin() {
        let rust = include_str!("../../../kernels/src/cooperative.rs").split("#[kernel").skip(1);
        let twins = COOPERATIVE.cuda[0].split("extern \"C\"").skip(1);
        let lines = |source: &str| source.lines().position(|line| line == "}").unwrap() + 1;
        assert_eq!(rust.clone().count(), twins.clone().count());
        for (rust, twin) in rust.zip(twins) {
            assert!(
                lines(rust) <= lines(twin),
                "{} lines against {}:{rust}",
                lines(rust),
                lines(twin)
            );
        }
    }
}
