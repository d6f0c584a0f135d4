//! Tensors against the textbook's formulas in `f64`.

use std::fs::File;

use cuda_algorithms::f16;

use crate::{Folder, number, stdout_of};

const WIDTH: usize = 45;
const HEIGHT: usize = 27;
const FRAME_BYTES: usize = WIDTH * HEIGHT + 46 * 14;
const CAMERA: &str = "camera --size 45x27 --tensor 37x19";

fn interpolated([x, y]: [f64; 2], size: [usize; 2], at: impl Fn(usize, usize) -> u8) -> f64 {
    let share = |place: f64, at: usize, len: usize| {
        (1.0 - (place.clamp(0.0, len as f64 - 1.0) - at as f64).abs()).max(0.0)
    };
    let all = (0..size[1]).flat_map(|row| (0..size[0]).map(move |col| (col, row)));
    all.map(|(col, row)| share(x, col, size[0]) * share(y, row, size[1]) * f64::from(at(col, row)))
        .sum()
}

/// Red, green and blue for the lens in the test below.
fn expected(frame: &[u8], col: usize, row: usize, is_full_709: bool) -> [f64; 3] {
    let x = ((col as f64 + 0.5) * 45.0 / 37.0 - 0.5 - 21.0) / 40.0;
    let y = ((row as f64 + 0.5) * 27.0 / 19.0 - 0.5 - 14.0) / 38.0;
    let r2 = x * x + y * y;
    let radial = 1.0 + 0.3 * r2 - 0.1 * r2 * r2 + 0.05 * r2.powi(3);
    let (p1, p2) = (0.02, -0.01);
    let u = 21.0 + 40.0 * (x * radial + 2.0 * p1 * x * y + p2 * (r2 + 2.0 * x * x));
    let v = 14.0 + 38.0 * (y * radial + p1 * (r2 + 2.0 * y * y) + 2.0 * p2 * x * y);
    if !(-0.5..=44.5).contains(&u) || !(-0.5..=26.5).contains(&v) {
        return [0.0; 3];
    }
    let luma = interpolated([u, v], [WIDTH, HEIGHT], |col, row| frame[row * WIDTH + col]);
    let [cb, cr] = [0, 1].map(|part| {
        let at = |col, row| frame[WIDTH * HEIGHT + row * 46 + 2 * col + part];
        interpolated([u / 2.0, (v - 0.5) / 2.0], [23, 14], at) - 128.0
    });
    let limited = 1.164383 * (luma - 16.0);
    let rgb = match is_full_709 {
        true => [luma + 1.5748 * cr, luma - 0.187324 * cb - 0.468124 * cr, luma + 1.8556 * cb],
        false => [
            limited + 1.596027 * cr,
            limited - 0.391762 * cb - 0.812968 * cr,
            limited + 2.017232 * cb,
        ],
    };
    rgb.map(|it: f64| (it / 255.0).clamp(0.0, 1.0))
}

fn with_frames(count: usize) -> (Folder, Vec<u8>) {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(12));
    let frames: Vec<_> = (0..count * FRAME_BYTES).map(|_| random.u8(..)).collect();
    folder.write("in.nv12", &frames);
    (folder, frames)
}

#[test]
fn each_tensor_is_that_of_its_own_frame() {
    let (folder, frames) = with_frames(5);
    let lens = "--intrinsics 40,38,21,14 --distortion 0.3,-0.1,0.02,-0.01,0.05";
    for (flags, mean, std) in [
        ("", [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
        (
            "--matrix bt709 --full-range --mean 0,0.5,1 --std 1,0.5,2",
            [0.0, 0.5, 1.0],
            [1.0, 0.5, 2.0],
        ),
    ] {
        let report = folder
            .json(&format!("{CAMERA} in.nv12 {lens} {flags} --tensors t.f16 -o t.png --frame 3"));
        assert!(report["frames"] == 5 && number(&report["latency_ms"], "median") > 0.0);
        let values: Vec<_> = folder
            .read("t.f16")
            .as_chunks()
            .0
            .iter()
            .map(|it| f16::from_le_bytes(*it).to_f64())
            .collect();
        assert_eq!(values.len(), 5 * 3 * 19 * 37);
        let image = image::open(folder.path("t.png")).unwrap().into_rgb8();
        for (index, (frame, tensor)) in
            frames.chunks(FRAME_BYTES).zip(values.chunks(3 * 19 * 37)).enumerate()
        {
            for (col, row) in (0..19 * 37).map(|i| (i % 37, i / 37)) {
                for (plane, color) in
                    expected(frame, col, row, !flags.is_empty()).into_iter().enumerate()
                {
                    let (found, wanted) =
                        (tensor[(plane * 19 + row) * 37 + col], (color - mean[plane]) / std[plane]);
                    assert!(
                        (found - wanted).abs() < 1.2e-3,
                        "({col}, {row}) of frame {index}: {found}, not {wanted}"
                    );
                    let drawn = f64::from(image[(col as u32, row as u32)][plane]);
                    assert!(index != 3 || (drawn - 255.0 * color).abs() < 0.7);
                }
            }
        }
    }
}

#[test]
fn a_pipe_gives_the_same_and_a_short_last_frame_is_an_error() {
    let (folder, frames) = with_frames(3);
    let piped = |flags: &str| {
        let mut command = folder.command(&format!("{CAMERA} - {flags}"));
        command.stdin(File::open(folder.path("in.nv12")).unwrap());
        command
    };
    folder.run(&format!("{CAMERA} in.nv12 --tensors file.f16"));
    stdout_of(&mut piped("--tensors pipe.f16"));
    assert!(folder.read("file.f16") == folder.read("pipe.f16"));
    folder.refuses(&format!("{CAMERA} in.nv12 -o t.png --frame 3"), "the last one is 2");

    folder.write("in.nv12", &frames[..frames.len() - 9]);
    let cause = format!("after 2 whole frames come {} bytes", FRAME_BYTES - 9);
    folder.refuses(&format!("{CAMERA} in.nv12 --tensors t.f16"), &cause);
    let output = piped("--tensors t.f16").output().unwrap();
    assert!(!output.status.success() && String::from_utf8_lossy(&output.stderr).contains(&cause));
    assert!(!folder.path("t.f16").exists());
    assert_eq!(folder.json(&format!("{CAMERA} in.nv12 --frames 1"))["frames"], 1);
    folder.refuses(&format!("{CAMERA} in.nv12 --std 0,1,1"), "--std must be positive");
}

#[test]
fn padded_rows_give_the_same_tensors() {
    let (folder, frames) = with_frames(2);
    let rows = frames.chunks(FRAME_BYTES).flat_map(|frame| {
        let (luma, chroma) = frame.split_at(WIDTH * HEIGHT);
        luma.chunks(WIDTH).chain(chroma.chunks(46))
    });
    let padded = rows.flat_map(|row| row.iter().copied().chain([255; 64]).take(64));
    folder.write("padded.nv12", Vec::from_iter(padded));
    folder.run(&format!("{CAMERA} in.nv12 --tensors plain.f16"));
    folder.run(&format!("{CAMERA} padded.nv12 --stride 64 --tensors padded.f16"));
    assert!(folder.read("plain.f16") == folder.read("padded.f16"));
    folder.refuses(&format!("{CAMERA} in.nv12 --stride 45"), "at least 46");
}
