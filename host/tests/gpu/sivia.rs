//! Sets with known areas, fits with known parameters, and what people type and save.

use std::f64::consts::{E, PI};

use crate::{Folder, as_saved, number};

const RING: &str = "sivia --set 'x^2+y^2 in [1,4]' --box 'x=[-3,3]' --box 'y=[-3,3]'";
const FIT: &str = "sivia --model 'a*exp(-b*t)' --data d.csv --error 0.05 --box 'a=[0,5]' --box 'b=[0,2]' --eps 0.02";

#[test]
fn known_volumes_lie_between_the_bounds() {
    let (folder, square) = (Folder::new(), "--box 'x=[-4,4]' --box 'y=[-4,4]' --eps 0.04");
    let ball = "--set 'a^2+b^2+c^2+d^2+f^2 <= 1' --box a=[0,1] --box b=[0,1] --box c=[0,1] --box d=[0.6,0.6] --box f=[0,0] --eps 0.04";
    for (line, exact, gap) in [
        (format!("--set 'x**2 + Y^2 IN [1, 2^2]' {square}"), 3.0 * PI, 1.0),
        (format!("--set 'y <= sin(x)' --set 'y >= 0' --set 'x in [0, pi]' {square}"), 2.0, 0.6),
        (
            format!("--set 'max(abs(x), abs(y)) in [-inf, 1.1]' --set 'min(x,y)>=-.5' {square}"),
            2.56,
            0.3,
        ),
        // Where a formula is not defined, a point is outside.
        (format!("--set 'sqrt(x - 0.3) in [-9, 9]' {square}"), 29.6, 0.3),
        ("--set 'ln(x)/1 - (2*x - (x*3 - x)) <= 1' --box 'x=[-1,9]' --eps 1e-4".into(), E, 0.01),
        (
            "--set '-x^2 >= -cos(0)*2^-2' --set 'atan(x^0.5) >= -1' --box 'x=[-1,1]' --eps 1e-6"
                .into(),
            0.5,
            1e-5,
        ),
        (ball.into(), PI / 6.0 * 0.512, 0.06),
    ] {
        let report = folder.json(&format!("sivia {line}"));
        let (inner, outer) = (number(&report, "inner_volume"), number(&report, "outer_volume"));
        assert!(inner <= exact && exact <= outer && outer - inner < gap, "{line}: {report}");
    }
    let none = folder.json("sivia --set 'x^2 <= -1' --box x=[0,1]");
    assert!(none["hull"].is_null() && none["outer_volume"] == 0.0);
}

#[test]
fn the_saved_boxes_the_image_and_the_cpu_agree_with_the_report() {
    let folder = Folder::new();
    let report =
        folder.json(&format!("{RING} --eps 0.03 --memory 1 --boxes b.csv -o p.png --compare-cpu"));
    assert_eq!(report["cpu"]["tested_boxes"], report["tested_boxes"]);
    let (mut inner, mut all) = (0.0, 0.0);
    for row in csv::Reader::from_reader(&folder.read("b.csv")[..]).records().map(Result::unwrap) {
        let [left, right, bottom, top] = [1, 2, 3, 4].map(|i| row[i].parse::<f64>().unwrap());
        let (area, is_in) =
            ((right - left) * (top - bottom), (1.0..=2.0).contains(&left.hypot(top)));
        assert!(&row[0] == "boundary" || is_in == (&row[0] == "inner"), "{row:?}");
        (inner, all) = (inner + if &row[0] == "inner" { area } else { 0.0 }, all + area);
    }
    assert_eq!((inner, all), (number(&report, "inner_volume"), 36.0));
    let image = image::open(folder.path("p.png")).unwrap().into_rgb8();
    assert!(image[(384 + 190, 380)][2] < 100 && image[(390, 390)][2] > 200);
}

#[test]
fn a_fit_holds_the_true_parameters_however_the_file_was_saved() {
    let folder = Folder::new();
    let rows: String = (0..7)
        .map(|i| 0.5 * f64::from(i))
        .map(|t| format!("{t:.1},{:.4}\n", 2.0 * (-0.7 * t).exp()))
        .collect();
    let fit = |file: &[u8]| {
        folder.write("d.csv", file);
        let report = folder.json(FIT);
        (report["hull"].clone(), report["tested_boxes"].clone())
    };
    let clean = fit(format!("t,y\n{rows}").as_bytes());
    for (name, truth) in [("a", 2.0), ("b", 0.7)] {
        let [lo, hi] = [0, 1].map(|end| clean.0[name][end].as_f64().unwrap());
        assert!(lo < truth && truth < hi && hi - lo < 0.2, "{clean:?}");
    }
    let german = rows.replace(',', ";").replace('.', ",").replace('\n', ";x\n;;\n");
    let quoted =
        rows.lines().map(|row| format!("\"{}\"\n", row.replace(',', "\", \""))).collect::<String>();
    let mut files =
        as_saved(&format!("Decay of y over t in a 5\" tube\n\nT;Y;note\n{german}")).to_vec();
    files.push([b"\"Gr\xf6\xdfe\n", format!("\"t\", \"y\"\n{quoted}\n\n").as_bytes()].concat());
    files.push(format!("t   y\n# t and y in SI\n{}", rows.replace(',', "  ")).into());
    files.push(format!("# t y err\n{}", rows.replace(',', " ").replace('\n', " 0.5\n")).into());
    files.push(format!("# 7 values of t and y\n# t,y\n{rows}").into());
    files.push(format!("#,t,y\n1,{}", rows.trim().replace('\n', "\n1,")).into());
    files.push(
        format!("t,y,\"a\nnote\"\n#9,9\n{}", rows.replace('\n', ",\"one \"\"\n\ntwo\"\n")).into(),
    );
    files.push(format!("note,t,y\n\"5\n\",{}", rows.trim().replace('\n', "\n\"a\nb\",")).into());
    for file in files {
        assert_eq!(fit(&file), clean, "{}", String::from_utf8_lossy(&file));
    }
}

#[test]
fn bounds_of_one_value_fix_a_variable_however_they_are_written() {
    let folder = Folder::new();
    for bounds in ["0.6,0.6", "0.6,0.60", "6e-1,0.6"] {
        let report = folder.json(&format!("sivia --set x<=d --box x=[0,1] --box d=[{bounds}]"));
        assert!((report["inner_volume"].as_f64().unwrap() - 0.6).abs() < 0.02, "{report}");
    }
}

#[test]
fn a_bad_table_is_refused_with_its_line() {
    let folder = Folder::new();
    for (file, cause) in [
        ("t,y\n0,2\n\n1,one\n", "line 4: `y` is `one`"),
        ("t,y\n0,5,1,4\n", "line 2 has 4 fields"),
        ("t,y\n0,\"1,400\"\n", "line 2: the comma in `1,400`"),
        ("t,y\n0,2\n1", "line 3 has no value for `y`"),
        ("t;y\n0;NaN\n", "not a finite number"),
        ("time,y\n0,2\n", "line 1 has no column `t`"),
        ("t,y,y\n0,1,2\n", "2 columns named `y`"),
        ("0,2\n", "add a header"),
        ("# t and y in SI\n0 2 1\n", "line 2 has 3 fields"),
        ("t,y\n", "no row below"),
        ("t\ty\n0.25\t2,500\n", "line 2: the comma in `2,500`"),
        ("t\ty\n1\t2.500\n0,25\t1\n", "`2.500` may separate decimals or thousands, since line 3"),
        ("t\ty\terr\n1\t2.500\t0,25\n", "line 2: the point in `2.500`"),
        ("t;y\n1;2.500\n", "write `2,500` or `2500`"),
        ("t,y\n0,2\n#N/A,1\n", "line 3 starts with `#N/A`"),
        ("t;y\n0;2\n#WERT!;\n", "line 3 starts with `#WERT!`"),
        ("run,t,y\n#1,0,2\n2,1,1\n", "line 2 starts with `#1`"),
        ("run no t y err\n1 0 2 0.1\n", "line 2 has 4 fields, and the header has 5"),
        ("t,y,note\n0,2,\"\n1,1,\"\n", "line 2 opens a quote"),
        ("t,y,note\n0,2,\"a\nb\"\n1,one\n", "line 4: `y` is `one`"),
    ] {
        folder.write("d.csv", file);
        folder.refuses(&format!("{FIT} -o p.png --boxes b.csv"), cause);
    }
}

#[test]
fn three_decimals_are_read_where_the_file_shows_its_decimal_separator() {
    let folder = Folder::new();
    let fit = "sivia --model a*é --data d.csv --error 0.01 --box a=[0,9]";
    let clear = ["é\ty\n0,5\t2,500\n", "é y\n1 5.000\n", "é;y\n1;5,000\n", "é;y\n0.5;2.500\n"];
    for file in clear.map(str::as_bytes).into_iter().chain([&b"\xe9,y\n1,5\n"[..]]) {
        folder.write("d.csv", file);
        assert!((folder.json(fit)["hull"]["a"][0].as_f64().unwrap() - 5.0).abs() < 0.05);
    }
}

#[test]
fn a_column_named_as_a_constant_takes_its_place_even_with_a_bad_value() {
    let (folder, fit) =
        (Folder::new(), "sivia --model a*e --data d.csv --error 0.01 --box a=[0,9]");
    for (file, slope) in [("e,y\n2,8\n", 4.0), ("t,y\n2,8\n", 8.0 / E)] {
        folder.write("d.csv", file);
        assert!((folder.json(fit)["hull"]["a"][0].as_f64().unwrap() - slope).abs() < 0.03);
    }
    folder.write("d.csv", "e,y\ntwo,8\n");
    folder.refuses(fit, "line 2: `e` is `two`");
}

#[test]
fn a_bad_formula_gets_a_caret_under_its_fault() {
    let folder = Folder::new();
    for (formula, carets) in [
        ("x^2 + * 3 in [1,4]", "      ^"),
        ("π*x + zeta <= 1", "      ^^^^"),
        ("sinn(x) <= 1", "^^^^"),
        ("(x + 1 <= 1", "       ^^"),
        ("2x <= 1", " ^"),
        ("x in [4, 1]", "      ^^^^"),
        ("x in [0, x]", "         ^"),
        ("x <= 1.2.3", "     ^^^^^"),
        ("x + 1", "     ^"),
    ] {
        folder.refuses(
            &format!("sivia --set '{formula}' --box x=[0,1]"),
            &format!("\n  {formula}\n  {carets}\n"),
        );
    }
    folder.refuses(&format!("sivia --set '{}x' --box x=[0,1]", "(".repeat(1000)), "nests at most");
    folder.refuses("sivia --set 'x<=1' --box x=[1,0]", "lower bound must come first");
    folder.refuses("sivia --set 'x<=1' --box x=[0,1] --box x=[0,1]", "has a box already");
    folder.refuses(&format!("{RING} --eps 0"), "above 0");
    folder.refuses(&format!("{RING} --boxes b.csv -o p.gif"), "must end in .png");
}
