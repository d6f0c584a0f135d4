//! Point clouds against a map from cells to their points.

use std::collections::BTreeMap;

use crate::Folder;

const FIELDS: &str = "property double x\nproperty float y\nproperty float z\nproperty uchar red\nproperty short label\n";

type Point = [f64; 5];

fn file(format: &str, points: &[Point], more: &str) -> Vec<u8> {
    let mut file = format!(
        "ply\nformat {format} 1.0\nelement vertex {}\n{FIELDS}{more}end_header\n",
        points.len()
    )
    .into_bytes();
    for &[x, y, z, red, label] in points {
        let (y, z, red, label) = (y as f32, z as f32, red.round() as u8, label as i16);
        file.extend(match format {
            "ascii" => format!("{x} {y} {z} {red} {label}\n").into_bytes(),
            "binary_big_endian" => [
                &x.to_be_bytes()[..],
                &y.to_be_bytes(),
                &z.to_be_bytes(),
                &[red],
                &label.to_be_bytes(),
            ]
            .concat(),
            _ => [
                &x.to_le_bytes()[..],
                &y.to_le_bytes(),
                &z.to_le_bytes(),
                &[red],
                &label.to_le_bytes(),
            ]
            .concat(),
        });
    }
    file
}

#[test]
fn each_cell_gives_the_mean_of_its_points_in_every_format() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(8));
    // Multiples of a power of two, so that sums in any order are exact. x is far from the origin.
    let mut point = |_| {
        let [x, y, z] = [(); 3].map(|()| f64::from(random.i32(-300..300)) / 128.0);
        [
            x + 5e6,
            y,
            if random.u8(..) == 0 { f64::NAN } else { z },
            random.u8(..).into(),
            random.i16(..).into(),
        ]
    };
    let points: Vec<Point> = (0..5003).map(&mut point).collect();
    let mut cells = BTreeMap::<_, Vec<Point>>::new();
    for point in points.iter().filter(|point| !point[2].is_nan()) {
        cells
            .entry([2, 1, 0].map(|axis| (point[axis] / 0.7).floor() as i64))
            .or_default()
            .push(*point);
    }
    let thinned = |cell: &Vec<Point>| {
        let mean =
            |field: usize| cell.iter().map(|point| point[field]).sum::<f64>() / cell.len() as f64;
        [mean(0), mean(1), mean(2), mean(3), cell[0][4]]
    };
    let expected: Vec<_> = cells.values().map(thinned).collect();
    for (format, face) in [
        ("ascii", &b"2 0 1\n"[..]),
        ("binary_little_endian", &[2, 0, 1]),
        ("binary_big_endian", &[2, 0, 1]),
    ] {
        folder.write(
            "in.ply",
            [&file(format, &points, "element face 1\nproperty list uchar uchar corners\n"), face]
                .concat(),
        );
        assert_eq!(
            folder.json("voxels in.ply -o out.ply --leaf 0.7")["points_out"],
            expected.len()
        );
        assert!(folder.read("out.ply") == file(format, &expected, ""), "{format}");
    }
}

#[test]
fn text_as_people_save_it_and_an_empty_cloud_are_read() {
    let folder = Folder::new();
    let clean = file("ascii", &[[0.5, 1.0, -2.0, 7.0, 3.0]], "");
    let text = String::from_utf8(clean.clone())
        .unwrap()
        .replace("0.5", "0,5")
        .replace("element", "comment scan\nELEMENT");
    folder.write("in.ply", format!("\u{feff}{}", text.replace('\n', " \r\n\r\n")));
    folder.run("voxels in.ply -o out.ply --leaf 1");
    assert_eq!(folder.read("out.ply"), clean);
    for word in ["-nan(ind)", "nan(snan)", "1.#QNAN0", "-1.#IND", "1.#INF00", "-inf"] {
        let text = String::from_utf8(clean.clone()).unwrap().replace("vertex 1", "vertex 2");
        folder.write("in.ply", format!("{text}1 {word} 1 1 1\n"));
        assert_eq!(folder.json("voxels in.ply -o out.ply --leaf 1")["points_not_finite"], 1);
        assert_eq!(folder.read("out.ply"), clean);
    }
    folder.write("in.ply", file("ascii", &[], ""));
    assert_eq!(folder.json("voxels in.ply -o out.ply --leaf 1")["points_out"], 0);
}

#[test]
fn a_bad_cloud_is_refused_with_its_cause() {
    let (folder, points) = (Folder::new(), [[0.0, 1.0, 2.0, 3.0, 4.0], [9.0; 5]]);
    let (text, binary) = (
        String::from_utf8(file("ascii", &points, "")).unwrap(),
        file("binary_big_endian", &points, ""),
    );
    let with_a_list = text
        .replace("end_header", "property list char int ring\nend_header")
        .replace(" 3 4", " 3 4 -1");
    for (file, cause) in [
        (binary[..binary.len() - 1].to_vec(), "truncated"),
        (text[..40].into(), "cannot read in.ply"),
        (text.replace("vertex 2", "vertex 9999999999999").into(), "its header claims"),
        (text.replace("vertex 2", "vertex 1").into(), "more data than its header counts"),
        (text.replace(" 3 4", " 300 4").into(), "line 10: `300` is not a uchar"),
        (text.replace(" 3 4", " 3").into(), "line 10 has too few values"),
        (text.replace("float z", "float w").into(), "property `z`"),
        (text.replace("float z", "real z").into(), "line 6: `real`"),
        (text.replace("0 1 2", "0.5 1,000 2").into(), "line 10: the comma in `1,000`"),
        (with_a_list.into(), "a list has the length -1"),
        (b"solid cube".into(), "not a PLY file"),
    ] {
        folder.write("in.ply", file);
        folder.refuses("voxels in.ply -o out.ply --leaf 1", cause);
    }
    folder.write("in.ply", text);
    folder.refuses("voxels in.ply -o out.ply --leaf 1e-9", "--leaf is too small");
}
