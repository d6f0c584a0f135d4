//! Linear systems whose solutions are known, and Matrix Market files as people save them.

use crate::{Folder, as_saved, number};

const BANNER: &str = "%%MatrixMarket matrix coordinate real";
const SMALL: &str = "3 3 5\n1 1 4.5\n2 1 -1.25\n2 2 3\n3 2 0.5\n3 3 2e0\n";

fn solution(folder: &Folder) -> Vec<f64> {
    String::from_utf8(folder.read("x.mtx"))
        .unwrap()
        .lines()
        .skip(2)
        .map(|it| it.parse().unwrap())
        .collect()
}

#[test]
fn a_random_system_gives_back_the_vector_that_made_it() {
    let (folder, mut random, len) = (Folder::new(), fastrand::Rng::with_seed(3), 301);
    let truth: Vec<_> = (0..len).map(|_| random.f64() - 0.5).collect();
    // Random springs, and a weak one to the ground. Entries at one place add up.
    let mut entries: Vec<_> = (0..len).map(|i| (i, i, 0.1)).collect();
    for _ in 0..900 {
        let (i, j, stiffness) = (random.usize(..len), random.usize(..len), random.f64());
        entries.extend([
            (i, i, stiffness),
            (j, j, stiffness),
            (i, j, -stiffness),
            (j, i, -stiffness),
        ]);
    }
    let times = |vector: &[f64]| {
        let mut product = vec![0.0; len];
        entries.iter().for_each(|&(row, col, value)| product[row] += value * vector[col]);
        product
    };
    let lines: String = entries
        .iter()
        .map(|(row, col, value)| format!("{} {} {value}\n", row + 1, col + 1))
        .collect();
    folder.write("a.mtx", format!("{BANNER} general\n{len} {len} {}\n{lines}", entries.len()));
    let column: String = times(&truth).iter().map(|value| format!("{value}\n")).collect();
    folder.write("b.mtx", format!("%%MatrixMarket matrix array real general\n{len} 1\n{column}"));

    let report = folder.json("solve a.mtx --rhs b.mtx -o x.mtx --tolerance 1e-8");
    let found = solution(&folder);
    assert!(
        found.len() == len
            && found.iter().zip(&truth).all(|(found, truth)| (found - truth).abs() < 1e-6)
    );
    let norm = |vector: &[f64]| times(vector).iter().map(|it| it * it).sum::<f64>().sqrt();
    let residual =
        norm(&found.iter().zip(&truth).map(|(a, b)| a - b).collect::<Vec<_>>()) / norm(&truth);
    assert!(
        residual <= 1e-8 && (residual / number(&report, "relative_residual") - 1.0).abs() < 1e-3
    );
    folder.refuses("solve a.mtx --rhs b.mtx --max-iterations 3 -o y.mtx", "after 3 iterations");
    folder.refuses("solve a.mtx --rhs a.mtx", "must be 301 x 1");
}

#[test]
fn every_way_to_save_a_matrix_gives_the_same_solution() {
    let folder = Folder::new();
    folder.write("b.mtx", "%%MatrixMarket matrix array real general\n3 1\n2\n6,25\n7\n");
    let messy = SMALL.replace('.', ",").replace(' ', ";").replace('\n', ";\n;;\n");
    let mut files = as_saved(&format!(
        "My matrix\n%%MATRIXMARKET Matrix COORDINATE Real Symmetric;;\n% note\n\n{messy}"
    ))
    .to_vec();
    files.push(
        format!("{BANNER} symmetric\n{}", SMALL.replace(' ', ",").replace("e0", "D0")).into(),
    );
    files.push("%%MatrixMarket matrix array real symmetric\n3 3\n4.5\n-1.25\n0\n3\n.5\n2".into());
    for file in files {
        folder.write("a.mtx", file);
        folder.run("solve a.mtx --rhs b.mtx -o x.mtx");
        let found = solution(&folder);
        assert!((0..3).all(|i| (found[i] - (i + 1) as f64).abs() < 1e-9), "{found:?}");
    }
    let report = folder.json("solve a.mtx");
    assert!(report["iterations"] == 3 && number(&report, "max_error") < 1e-12, "{report}");
}

#[test]
fn what_cannot_be_solved_is_refused_for_its_real_reason() {
    let folder = Folder::new();
    for (rest, cause) in [
        ("general\n2 3 1\n1 1 1\n", "not square"),
        (&format!("general\n{SMALL}"), "not symmetric: (2, 1) is -1.25 and (1, 2) is 0"),
        ("symmetric\n2 2 2\n1 1 1\n2 2 -1\n", "not positive definite: (2, 2)"),
        ("symmetric\n2 2 3\n1 1 1\n2 1 -5\n2 2 2\n", "not positive definite, as iteration"),
        ("symmetric\n2 2 3\n1 1 1\n2 1 -1\n2 2 1\n", "singular"),
        ("symmetric\n2 2 2\n1 2 1\n2 1 1\n", "line 3 is above the diagonal"),
        (&format!("symmetric\n{}", &SMALL[..25]), "truncated"),
        ("general\n9 9 999999999999\n1 1 1\n", "line 2 promises"),
        ("general\n4000000000 4000000000 1\n1 1 1\n", "claims 4000000000 rows"),
        ("general\n1 1 1\n0 1 1\n", "line 3: the row is `0`"),
        ("general\n1 1 1\n1 1 inf\n", "line 3: `inf` is not a finite"),
        ("general\n1 1 1\n1 1 1\n1 1 1\n", "line 4: there are more"),
        ("general\n2 2 2\n1 1 0.25\n2 2 2,500\n", "line 4: the comma in `2,500`"),
        ("skewed\n", "line 1: `skewed`"),
    ] {
        folder.write("a.mtx", format!("{BANNER} {rest}"));
        folder.refuses("solve a.mtx -o x.mtx", cause);
    }
}
