//! Inputs that do not fit in memory.

use std::fs::File;
use std::io::Write;
use std::process::Command;

use test_support::skip;

use crate::{Folder, program};

#[test]
fn an_input_too_large_for_memory_is_an_error() {
    if std::env::var_os("WARPSMITH_TEST_RUNNER").is_some() {
        return skip("the limit would apply to the program that runs this one");
    }
    let folder = Folder::new();
    let sparse = |name: &str, start: &str, mebibytes: u64| {
        let mut file = File::create(folder.path(name)).unwrap();
        file.write_all(start.as_bytes()).unwrap();
        file.set_len(mebibytes << 20).unwrap();
    };
    sparse("900.csv", "t,y\n", 900);
    sparse("250.csv", "t,y\n", 250);
    sparse("900.mtx", "%%MatrixMarket matrix array real general\n", 900);
    let fields = ["x", "y", "z"].map(|name| format!("property uchar {name}\n")).concat();
    let header =
        format!("ply\nformat binary_big_endian 1.0\nelement vertex 99000000\n{fields}end_header\n");
    sparse("300.ply", &header, 300);
    // A JPEG file's size has no checksum.
    image::GrayImage::new(8, 8).save(folder.path("huge.jpg")).unwrap();
    let mut jpeg = folder.read("huge.jpg");
    let frame = jpeg.windows(2).position(|it| it == [0xff, 0xc0]).unwrap();
    jpeg[frame + 5..frame + 9].copy_from_slice(&[0x9c, 0x40, 0x9c, 0x40]);
    folder.write("huge.jpg", jpeg);

    let fit = "sivia --model a*t --error 1 --box a=[0,1] --data";
    for (line, cause) in [
        (format!("{fit} 900.csv"), "more than 256 MiB"),
        (format!("{fit} 250.csv"), "MiB of memory"),
        ("solve 900.mtx".into(), "MiB of memory"),
        ("voxels 300.ply -o out.ply --leaf 1".into(), "MiB of memory"),
        ("image negate huge.jpg -o out.png".into(), "it claims to be 40000 x 40000"),
    ] {
        let mut command = Command::new("sh");
        command.args(["-c", r#"ulimit -v 1500000 && exec "$@""#, "sh"]).arg(program());
        command.args(line.split(' ')).env("WARPSMITH_DEVICE", "emulator").current_dir(&folder.0);
        let output = command.output().unwrap();
        let message = String::from_utf8_lossy(&output.stderr);
        assert!(output.status.code() == Some(1) && message.contains(cause), "{line}: {message}");
    }
}
