//! The applications that stream files, in chunks small enough that there are many.

use std::fs::{self, File};

use aes::cipher::{KeyIvInit, StreamCipher};
use xxhash_rust::xxh3::xxh3_64;

use crate::{Folder, stdout_of};

fn random_bytes(len: usize) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(len as u64);
    (0..len).map(|_| random.u8(..)).collect()
}

fn hex(bytes: &[u8]) -> String {
    bytes.iter().map(|byte| format!("{byte:02x}")).collect()
}

#[test]
fn aes_equals_the_aes_crate_while_the_counter_carries() {
    fn by_crate<Cipher: KeyIvInit + StreamCipher>(key: &[u8], iv: &[u8], text: &mut [u8]) {
        Cipher::new_from_slices(key, iv).unwrap().apply_keystream(text);
    }
    type Reference = fn(&[u8], &[u8], &mut [u8]);
    let cases: [(usize, Reference, u128, usize); 4] = [
        (16, by_crate::<ctr::Ctr128BE<aes::Aes128>>, u128::MAX - 100, 10_007),
        (24, by_crate::<ctr::Ctr128BE<aes::Aes192>>, u64::MAX as u128 - 3, 2048),
        (32, by_crate::<ctr::Ctr128BE<aes::Aes256>>, 0x0123_4567_89ab_cdef << 50, 17),
        (32, by_crate::<ctr::Ctr128BE<aes::Aes256>>, 0, 0),
    ];
    let folder = Folder::new();
    for (key_len, reference, iv, len) in cases {
        let (key, mut text) = (random_bytes(key_len), random_bytes(len));
        folder.write("file", &text);
        folder.run(&format!("aes --key {} --iv {iv:032X} file -o file --chunk 1", hex(&key)));
        reference(&key, &iv.to_be_bytes(), &mut text);
        assert!(folder.read("file") == text, "{len} bytes");
    }
    let zeros = "0".repeat(32);
    folder.refuses(&format!("aes --key 00ff --iv {zeros} file -o out"), "32, 48 or 64 digits");
    folder.refuses(&format!("aes --key {zeros} --iv 0g file -o out"), "`g` is not a hexadecimal");
    folder.refuses(&format!("aes --key {zeros} --iv {zeros} . -o out"), "it is a folder");
    assert!(folder.run("aes --help").contains("not hardened"));
}

#[test]
fn search_finds_overlaps_and_what_crosses_a_chunk() {
    let folder = Folder::new();
    let text: Vec<_> =
        random_bytes(9001).iter().map(|byte| if byte % 4 == 0 { b'b' } else { b'a' }).collect();
    folder.write("text", &text);
    for pattern in [&b"a"[..], b"aaba", b"c", &text[1000..3500], &text[8990..]] {
        let expected: Vec<_> =
            (0..text.len()).filter(|&at| text[at..].starts_with(pattern)).collect();
        let lines =
            folder.run(&format!("search {} text --chunk 1", str::from_utf8(pattern).unwrap()));
        assert_eq!(
            lines.lines().map(|line| line.parse().unwrap()).collect::<Vec<usize>>(),
            expected
        );
        let mut piped =
            folder.command(&format!("search --hex {} - --json --chunk 2", hex(pattern)));
        let report: serde_json::Value =
            serde_json::from_str(&stdout_of(piped.stdin(File::open(folder.path("text")).unwrap())))
                .unwrap();
        assert_eq!(report, serde_json::json!({ "offsets": expected, "count": expected.len() }));
    }
    folder.refuses("search '' text", "1 to 4096 bytes");
}

/// Version 1 of the format, from its description in `docs/applications.md`.
fn shards_by_the_manual(file: &[u8], count: usize) -> Vec<Vec<u8>> {
    let mut shards = vec![Vec::new(); count + 2];
    for stripe in file.chunks(4096 * count) {
        for at in 0..4096 {
            let (mut p, mut q) = (0, 0u8);
            for index in (0..count).rev() {
                let byte = stripe.get(4096 * index + at).copied().unwrap_or(0);
                (p, q) = (p ^ byte, (q << 1) ^ if q > 127 { 0x1d } else { 0 } ^ byte);
                shards[index].push(byte);
            }
            shards[count].push(p);
            shards[count + 1].push(q);
        }
    }
    let with_header = |(index, blocks): (usize, Vec<u8>)| {
        let words =
            [1, count as u64, index as u64, file.len() as u64, xxh3_64(file), xxh3_64(&blocks)];
        let header = [b"WSRAID6\n", words.map(u64::to_le_bytes).as_flattened()].concat();
        [&header[..], &xxh3_64(&header).to_le_bytes(), &blocks].concat()
    };
    shards.into_iter().enumerate().map(with_header).collect()
}

fn shard(index: usize) -> String {
    format!("shards/shard-{index:03}.raid6")
}

fn encoded(file: &[u8], count: usize) -> Folder {
    let folder = Folder::new();
    folder.write("file", file);
    folder.run(&format!("raid6 encode file -o shards --data {count} --chunk 12"));
    for (index, expected) in shards_by_the_manual(file, count).into_iter().enumerate() {
        assert!(folder.read(&shard(index)) == expected, "shard {index} of {count}");
    }
    folder
}

#[test]
fn any_two_shards_may_be_lost() {
    let every_pair: Vec<_> = (0..5).flat_map(|i| (0..=i).map(move |j| [j, i])).collect();
    for (len, count, losses) in [
        (50_001, 3, every_pair),
        (0, 2, vec![[0, 1]]),
        (5, 1, vec![[0, 1]]),
        (90_000, 21, vec![[9, 20]]),
    ] {
        let file = random_bytes(len);
        let folder = encoded(&file, count);
        for lost in losses {
            let kept: Vec<_> =
                (0..count + 2).rev().filter(|index| !lost.contains(index)).map(shard).collect();
            folder.run(&format!("raid6 recover {} -o again --chunk 12", kept.join(" ")));
            assert!(folder.read("again") == file, "without {lost:?} of {count}");
        }
    }
}

#[test]
fn a_damaged_shard_counts_as_lost_and_a_third_loss_is_refused() {
    let file = random_bytes(30_000);
    let folder = encoded(&file, 4);
    let change = |index, edit: fn(&mut Vec<u8>)| {
        let mut bytes = folder.read(&shard(index));
        edit(&mut bytes);
        folder.write(&shard(index), bytes);
    };
    folder.refuses("raid6 encode file -o shards", "holds shards already");
    folder.refuses(&format!("raid6 recover shards -o {}", shard(0)), "would replace a shard");
    folder.write("shards/other", &shards_by_the_manual(b"other", 4)[0]);
    folder.refuses("raid6 recover shards -o again", "different files");
    fs::remove_file(folder.path("shards/other")).unwrap();

    change(1, |bytes| bytes[5000] ^= 1);
    change(3, |bytes| bytes.truncate(100));
    assert_eq!(
        folder.json("raid6 recover shards -o again")["lost_shards"],
        serde_json::json!([1, 3])
    );
    assert!(folder.read("again") == file);
    change(5, |bytes| bytes[39] = 0x7f);
    folder.refuses("raid6 recover shards -o third", "shards [1, 3, 5] of 6");
    change(5, |bytes| bytes[8] = 2);
    folder.refuses("raid6 recover shards -o third", "version 2");
}
