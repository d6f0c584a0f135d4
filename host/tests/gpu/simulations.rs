//! The applications that need no input, against exact results.

use std::f64::consts::PI;
use std::process::Command;

use serde_json::Value;

use crate::{Folder, number, program, stdout_of};

const HEAT: &str = "heat --size 37 --steps 45 --json";

fn is_emulated() -> bool {
    cust::Gpu::new().unwrap().device().is_emulated()
}

#[test]
fn heat_nears_the_exact_solution_with_the_square_of_the_spacing() {
    let folder = Folder::new();
    let [coarse, fine] = ["--size 23 --steps 20", "--size 47 --steps 80 -o heat.png"]
        .map(|flags| number(&folder.json(&format!("heat {flags}")), "max_error"));
    assert!(fine < 1e-3 && (3.7..4.3).contains(&(coarse / fine)), "{coarse} {fine}");
    assert_eq!(image::open(folder.path("heat.png")).unwrap().width(), 47);
}

fn checksum(command: &mut Command) -> Value {
    let report: Value =
        serde_json::from_str(&stdout_of(command.env("WARPSMITH_DEVICES", "5"))).unwrap();
    assert!(report["checksum"].is_string());
    report["checksum"].clone()
}

#[test]
fn heat_is_the_same_on_several_devices() {
    let folder = Folder::new();
    folder.refuses("heat --devices 99", "there are only");
    let most = if is_emulated() { 5 } else { cust::device::Device::num_devices().unwrap() };
    if most == 1 {
        return test_support::skip("there is one GPU");
    }
    let one = checksum(&mut folder.command(HEAT));
    for devices in [2, most] {
        assert_eq!(checksum(&mut folder.command(&format!("{HEAT} --devices {devices}"))), one);
    }
}

#[test]
fn heat_is_the_same_in_four_processes() {
    let folder = Folder::new();
    if !cfg!(feature = "mpi") {
        let output = folder.command(HEAT).env("OMPI_COMM_WORLD_SIZE", "4").output().unwrap();
        assert!(String::from_utf8_lossy(&output.stderr).contains("--features mpi"));
        return test_support::skip("the processes need `--features mpi`");
    }
    let one = checksum(&mut folder.command(HEAT));
    for devices in if is_emulated() { &["1", "2"][..] } else { &["1"] } {
        let mut mpirun = Command::new("mpirun");
        mpirun.args(["--allow-run-as-root", "--oversubscribe", "-n", "4"]).arg(program());
        mpirun.args(HEAT.split(' ')).args(["--devices", devices]).env("WARPSMITH_CHECK", "all");
        assert_eq!(checksum(&mut mpirun), one);
    }
}

/// Counts the leaves at each level, from the distances of a square to the two foci.
fn refine(corner: [f64; 2], level: usize, counts: &mut [u64]) {
    let side = 4.0 / f64::from(1 << level);
    let [near, far] = [
        |at: f64, side: f64| 0f64.clamp(at, at + side),
        |at: f64, side: f64| at.abs().max((at + side).abs()),
    ]
    .map(|pick| {
        [-1.25, 1.25]
            .map(|focus| pick(corner[0] - focus, side).powi(2) + pick(corner[1], side).powi(2))
    });
    if level + 1 == counts.len() || !(near[0] * near[1]..=far[0] * far[1]).contains(&2.5) {
        return counts[level] += 1;
    }
    for [x, y] in [[0.0, 0.0], [0.5, 0.0], [0.0, 0.5], [0.5, 0.5]] {
        refine([corner[0] + x * side, corner[1] + y * side], level + 1, counts);
    }
}

#[test]
fn the_mesh_is_the_one_that_a_recursion_on_the_cpu_gives() {
    let folder = Folder::new();
    for depth in [0, 3, 7, 10] {
        let mut counts = vec![0; depth + 1];
        refine([-2.0; 2], 0, &mut counts);
        assert_eq!(
            folder.json(&format!("mesh --depth {depth}"))["cells_by_level"],
            serde_json::json!(counts)
        );
    }
    folder.run("mesh --depth 4 -o mesh.png");
    assert_eq!(image::open(folder.path("mesh.png")).unwrap().width(), 1024);
}

#[test]
fn the_stars_energy_drifts_with_the_square_of_the_step() {
    let folder = Folder::new();
    let [coarse, fine] =
        ["--steps 10 --dt 0.02", "--steps 20 --dt 0.01 -o stars.png"].map(|flags| {
            number(&folder.json(&format!("nbody --bodies 131 {flags}")), "energy_drift").abs()
        });
    assert!(fine < 1e-3 && (3.0..5.5).contains(&(coarse / fine)), "{coarse} {fine}");
    assert!(image::open(folder.path("stars.png")).unwrap().into_luma8().contains(&255));
}

#[test]
fn option_prices_match_a_textbooks() {
    // A usual example in textbooks, whose prices are 4.76 and 0.81.
    let (folder, line) =
        (Folder::new(), "options --spot 42 --strike 40 --rate 0.1 --years 0.5 --paths 50021");
    for (flag, expected) in [("", 4.76), ("--put", 0.81)] {
        let report = folder.json(&format!("{line} {flag}"));
        assert!((number(&report, "black_scholes") - expected).abs() < 0.005);
        let error = number(&report, "standard_error");
        assert!(
            (0.005..0.03).contains(&error)
                && (number(&report, "price") - expected).abs() < 4.0 * error,
            "{report}"
        );
    }
    folder.refuses("options --volatility 20", "20% is written 0.2");
}

#[test]
fn pi_is_within_its_error_and_follows_the_seed() {
    let folder = Folder::new();
    let [first, second] = [1, 2]
        .map(|seed| number(&folder.json(&format!("pi --samples 300007 --seed {seed}")), "pi"));
    assert!(first != second && (first - PI).abs() < 0.012 && (second - PI).abs() < 0.012);
    assert!(folder.run("pi --samples 1").contains("standard error"));
}
