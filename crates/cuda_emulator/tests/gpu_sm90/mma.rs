//! `mma.sync`.

use crate::matrix::{Matrix, assert_same, expected, size_of, sum_type};
use crate::*;

fn multiply(k: usize, [a_type, b_type]: [&str; 2], saturation: &str) {
    let (sum, random) = (sum_type(a_type), &mut fastrand::Rng::with_seed(k as u64));
    let [a, b, c] = [(a_type, 16, k), (b_type, 8, k), (sum, 16, 8)]
        .map(|(ty, lines, length)| Matrix::random(ty, lines, length, random));
    let registers = k * size_of(a_type) / 16;
    let form = format!("m16n8k{k}.row.col{saturation}.{sum}.{a_type}.{b_type}.{sum}");
    let body = [
        load_fragment("c", 4, 32, 0),
        load_fragment("a", 2 * registers, 32, 512),
        load_fragment("b", registers, 32, 512 + 256 * registers),
        format!(
            "mma.sync.aligned.{form} {0}, {1}, {2}, {0};",
            vector("c", 4),
            vector("a", 2 * registers),
            vector("b", registers)
        ),
        store_fragment("c", 4, 32),
    ];
    let input = [c.c_fragment(), a.a_fragment(), b.b_fragment()].concat();
    let results = run(shape(1, 32), "", &body.concat(), &input, 128);
    assert_same(&results, &expected([&a, &b, &c], [1.0; 2], &form), &form);
}

#[test]
fn floats_of_16_and_32_bits() {
    let Some(_context) = context() else { return };
    for (k, ty) in [(8, "f16"), (16, "f16"), (8, "bf16"), (16, "bf16"), (4, "tf32"), (8, "tf32")] {
        multiply(k, [ty; 2], "");
    }
}

#[test]
fn floats_of_8_bits() {
    let Some(_context) = context() else { return };
    for types in [["e4m3"; 2], ["e5m2"; 2], ["e4m3", "e5m2"], ["e5m2", "e4m3"]] {
        multiply(32, types, "");
    }
}

#[test]
fn integers_wrap_or_saturate() {
    let Some(_context) = context() else { return };
    for types in [["s8"; 2], ["u8"; 2], ["s8", "u8"], ["u8", "s8"]] {
        for (k, saturation) in [(16, ""), (32, ""), (16, ".satfinite"), (32, ".satfinite")] {
            multiply(k, types, saturation);
        }
    }
}

#[test]
fn floats_of_64_bits() {
    let Some(_context) = context() else { return };
    let mut random = fastrand::Rng::with_seed(64);
    for [m, k] in [[8, 4], [16, 4], [16, 8], [16, 16]] {
        // Sums of these are exact in any order, and need more bits than an `f32` has.
        let [a, b, c] = [m * k, k * 8, m * 8]
            .map(|len| Vec::from_iter((0..len).map(|_| f64::from(random.i32(-1 << 20..1 << 20)))));
        // The ISA's layouts, by the register, the lane's group and its place in the group.
        let fragment = |count: usize, element: &dyn Fn(usize, usize, usize) -> f64| {
            Vec::from_iter((0..32 * count).map(|at| element(at / 32, at % 32 / 4, at % 4)))
        };
        let in_a = |i, group, place| a[(group + i * 8 % m) * k + place + i * 8 / m * 4];
        let in_c = |i: usize, group: usize, place: usize| [group + i / 2 * 8, 2 * place + i % 2];
        let input = [
            fragment(m / 4, &|i, group, place| {
                let [row, col] = in_c(i, group, place);
                c[row * 8 + col]
            }),
            fragment(m * k / 32, &in_a),
            fragment(k / 4, &|i, group, place| b[(place + 4 * i) * 8 + group]),
        ];
        let expected = fragment(m / 4, &|i, group, place| {
            let [row, col] = in_c(i, group, place);
            c[row * 8 + col]
                + (0..k).map(|k_index| a[row * k + k_index] * b[k_index * 8 + col]).sum::<f64>()
        });

        let counts = input.each_ref().map(|it| it.len() / 32);
        let mut body = ".reg .b64 %at; mad.wide.u32 %at, %t, 8, %in;".to_owned();
        for (name, count) in ["c", "a", "b"].into_iter().zip(counts) {
            body += &format!(".reg .f64 %{name}<{count}>;");
            body.extend(
                (0..count)
                    .map(|i| format!("ld.global.f64 %{name}{i}, [%at]; add.u64 %at, %at, 256;")),
            );
        }
        let (c, a, b) = (vector("c", counts[0]), vector("a", counts[1]), vector("b", counts[2]));
        body += &format!("mma.sync.aligned.m{m}n8k{k}.row.col.f64.f64.f64.f64 {c}, {a}, {b}, {c};");
        body += "mad.wide.u32 %at, %t, 8, %results;";
        body.extend((0..counts[0]).map(|i| format!("st.global.f64 [%at+{}], %c{i};", 256 * i)));
        let input = Vec::from_iter(input.concat().into_iter().flat_map(f64::to_le_bytes));
        let words = run(shape(1, 32), "", &body, &input, 2 * expected.len());
        let found =
            words.chunks(2).map(|it| f64::from_bits(u64::from(it[1]) << 32 | u64::from(it[0])));
        assert_eq!(Vec::from_iter(found), expected, "m{m}n8k{k}");
    }
}
