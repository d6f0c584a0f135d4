//! Boxes against those that OpenCV 4.14's `detectMultiScale` found in the same drawing.

use std::path::PathBuf;
use std::{env, fs};

use image::{GrayImage, Luma};
use test_support::skip;

use crate::{Folder, as_saved};

/// Three drawn faces, over noise.
fn drawing() -> GrayImage {
    let mut random = fastrand::Rng::with_seed(4);
    GrayImage::from_fn(151, 97, |x, y| {
        let mut shade = 70 + (x / 9 * 37 + y / 7 * 53) as i32 % 60;
        for [left, top, side] in [[3, 5, 30], [40, 14, 72], [112, 55, 39]] {
            let [u, v] = [x as i32 - left, y as i32 - top].map(|it| 100 * it / side);
            // The head, the eyes, the brows, the nose and the mouth.
            for [at_u, at_v, across, down, value] in [
                [50, 50, 44, 54, 190],
                [31, 39, 11, 6, 60],
                [69, 39, 11, 6, 60],
                [31, 29, 13, 3, 100],
                [69, 29, 13, 3, 100],
                [50, 63, 9, 4, 130],
                [50, 78, 17, 4, 90],
            ] {
                let distance = ((u - at_u) * down).pow(2) + ((v - at_v) * across).pow(2);
                shade = if distance < (across * down).pow(2) { value } else { shade };
            }
        }
        Luma([(shade + random.i32(-12..13)) as u8])
    })
}

fn with_drawing() -> Folder {
    let folder = Folder::new();
    drawing().save(folder.path("in.png")).unwrap();
    folder
}

fn boxes(folder: &Folder, flags: &str) -> Vec<[u64; 4]> {
    let report = folder.json(&format!("faces in.png --cascade c.xml {flags}"));
    let faces = report["faces"].as_array().unwrap().iter();
    faces.map(|face| ["x", "y", "width", "height"].map(|it| face[it].as_u64().unwrap())).collect()
}

/// Debian's package `opencv-data` has the files.
fn use_opencvs(name: &str, folder: &Folder) -> bool {
    let from =
        env::var_os("WARPSMITH_TEST_CASCADES").unwrap_or("/usr/share/opencv4/haarcascades".into());
    let is_found =
        fs::copy(PathBuf::from(from).join(format!("haarcascade_{name}.xml")), folder.path("c.xml"))
            .is_ok();
    if !is_found {
        assert!(env::var_os("CI").is_none(), "CI must have OpenCV's cascades");
        skip(
            "install opencv-data, or set WARPSMITH_TEST_CASCADES to the folder of OpenCV's cascades",
        );
    }
    is_found
}

#[test]
fn the_boxes_are_opencvs() {
    let folder = with_drawing();
    if !use_opencvs("frontalface_default", &folder) {
        return;
    }
    assert_eq!(boxes(&folder, ""), [[3, 4, 33, 33], [37, 11, 79, 79], [111, 56, 39, 39]]);
    // Deeper trees, tilted features and the old format.
    for (name, neighbors, expected) in [
        ("frontalface_alt2", 0, (62, [2281, 902, 3892, 3892])),
        ("smile", 0, (70, [2837, 2635, 4497, 2246])),
        ("smile", 3, (2, [75, 64, 155, 77])),
        ("licence_plate_rus_16stages", 0, (1, [44, 44, 70, 18])),
    ] {
        if use_opencvs(name, &folder) {
            assert_eq!(
                totals(&boxes(&folder, &format!("--neighbors {neighbors}"))),
                expected,
                "{name}"
            );
        }
    }
}

/// One stage of one tree with two decisions, the second on a tilted feature.
const SMALL: &str = "<?xml version=\"1.0\"?>
<opencv_storage><cascade><stageType>BOOST</stageType><featureType>HAAR</featureType>
<height>20</height><width>24</width><featureParams><maxCatCount>0</maxCatCount></featureParams>
<stageNum>1</stageNum><stages><_><stageThreshold>0.5</stageThreshold><weakClassifiers>
<_><internalNodes>0 1 0 0.3 -1 -2 1 0.02</internalNodes><leafValues>0 0 1</leafValues></_>
</weakClassifiers></_></stages><features>
<_><rects><_>0 0 24 20 -1.</_><_>0 10 24 10 2.</_></rects></_>
<_><rects><_>12 0 12 8 -1.</_><_>12 0 6 8 2.</_></rects><tilted>1</tilted></_>
</features></cascade></opencv_storage>
";

const IN_SMALL: (usize, [u64; 4]) = (146, [11020, 2296, 6616, 5529]);

/// The number of boxes, and the sum of each field.
fn totals(boxes: &[[u64; 4]]) -> (usize, [u64; 4]) {
    (boxes.len(), [0, 1, 2, 3].map(|field| boxes.iter().map(|it| it[field]).sum()))
}

#[test]
fn every_window_is_opencvs_however_the_files_were_saved() {
    let (folder, flags) = (with_drawing(), "--neighbors 0 --scale 1.5 -o out.png");
    for file in as_saved(SMALL) {
        folder.write("c.xml", file);
        assert_eq!(totals(&boxes(&folder, flags)), IN_SMALL);
    }
    image::DynamicImage::from(drawing()).into_rgba16().save(folder.path("in.png")).unwrap();
    let found = boxes(&folder, &format!("{flags} --repeat 2"));
    assert_eq!(totals(&found), IN_SMALL);
    let (marked, [x, y, ..]) =
        (image::open(folder.path("out.png")).unwrap().into_rgba16(), found[0]);
    assert_eq!(marked[(x as u32, y as u32)].0, [0, 65535, 0, 65535]);
    for [width, height] in [[1, 1], [23, 90], [24, 20]] {
        GrayImage::new(width, height).save(folder.path("in.png")).unwrap();
        assert!(boxes(&folder, flags).is_empty());
    }
}

#[test]
fn a_damaged_cascade_or_one_of_another_kind_is_refused() {
    let (folder, command) = (with_drawing(), "faces in.png --cascade c.xml -o out.png");
    for (from, to, cause) in [
        ("HAAR", "LBP", "its featureType is LBP"),
        ("opencv_storage", "svg", "not one of OpenCV's cascades"),
        ("stages", "weights", "not one of OpenCV's cascades"),
        ("</cascade></opencv_storage>", "", "truncated"),
        ("</height>", "</width>", "line 3 is not XML"),
        (">24<", ">2400<", "a side must be 3 to 256"),
        ("<stageNum>1", "<stageNum>2", "claims 2 stages"),
        ("0.5", "NaN", "line 4 has `NaN`"),
        ("-1 -2 1", "1 -2 1", "node 1 of 2 cannot lead to 1"),
        ("-1 -2 1", "-1 -3 1", "names leaf 3"),
        ("-1 -2 1", "-1 -2 2", "names feature 2"),
        (" 0.02", "", "4 numbers for each node"),
        ("0 0 1<", "0 1<", "needs 3 leaves"),
        ("0 10 24 10", "0 11 24 10", "line 7 is not inside"),
        ("12 0 6 8", "7 0 6 8", "line 8 is not inside"),
        ("<stages>", &"<stages>".repeat(100_000), "nests more than 32"),
    ] {
        folder.write("c.xml", SMALL.replace(from, to));
        folder.refuses(command, cause);
    }
    folder.write("c.xml", SMALL);
    folder.refuses(&format!("{command} --scale 1"), "above 1");
    folder.refuses(&format!("{command} --scale 1.0000001"), "more than 2000 sizes");
}
