//! Vectors at any index, stride and alignment, against the CPU.

use test_kernels::safe::cells::Record;
use test_kernels::safe::vectors::*;
use test_support::Random;

use crate::cells::record;
use crate::on_each_build;

#[test]
#[allow(clippy::modulo_one, reason = "one of the widths is 1")]
fn vectors_move_exactly_the_elements_inside_the_slice() {
    macro_rules! check {
        ($gpu:ident, $type:ty, $n:literal, $make:expr) => {
            let mut random = Random::new(1);
            for _ in 0..60 {
                let mut choose = |usual: usize, odd: &[usize]| {
                    if random.bool() { usual } else { odd[random.usize(..odd.len())] }
                };
                let first = choose(
                    $n,
                    &[0, 1, 3 * $n, usize::MAX, 0usize.wrapping_sub($n), 1 << 32, 1 << 63],
                );
                let stride = choose(
                    2 * $n,
                    &[$n, $n + 1, 3 * $n, 1 << 32, 1 << 63, usize::MAX, 0usize.wrapping_sub($n)],
                );
                let (skip, len) =
                    (choose(0, &[1, 2, $n]), choose(6 * $n, &[0, 1, $n, 3 * $n + 1, 6 * $n - 1]));
                let [input, mut output] = [(); 2].map(|()| random.vec(8 * $n + 2, $make));
                let mut vectors = [(); 3].map(|()| [(); $n].map(|()| random.vec(1, $make)[0]));
                let (from, mut to, mut loaded) =
                    ($gpu.upload(&input)?, $gpu.upload(&output)?, $gpu.upload(&[vectors])?);
                let range = skip..skip + len;
                $gpu.launch(exchange::<$type, $n>(
                    1,
                    first.cast_signed(),
                    stride,
                    from.slice(range.clone()),
                    to.slice_mut(range),
                    &mut loaded,
                ))?;
                for (slot, value) in vectors.as_flattened_mut().iter_mut().enumerate() {
                    let index = first.cast_signed() as i128
                        + (slot / $n) as i128 * stride as i128
                        + (slot % $n) as i128;
                    if let Some(index) = usize::try_from(index).ok().filter(|&it| it < len) {
                        output[skip + index] = std::mem::replace(value, input[skip + index]);
                    }
                }
                let case = format!("{first} by {stride}, in {len} from {skip}");
                assert_eq!((loaded.get(0)?, to.to_vec()?), (vectors, output), "{case}");
            }
        };
    }
    on_each_build(|gpu| {
        check!(gpu, u8, 16, |it| it.u8(..));
        check!(gpu, u16, 2, |it| it.u16(..));
        check!(gpu, u32, 1, |it| it.u32(..));
        check!(gpu, u32, 4, |it| it.u32(..));
        check!(gpu, [u8; 3], 4, |it| [it.u8(..), 1, it.u8(..)]);
        check!(gpu, Record, 2, record);
        Ok(())
    });
}

#[test]
fn a_padded_struct_passes_through_words_and_cache_hints() {
    on_each_build(|gpu| {
        let (values, mut output) = (Random::new(2).vec(32, record), gpu.zeros(32)?);
        gpu.launch(through_words(&gpu.upload(&values)?, &mut output))?;
        assert_eq!(output.to_vec()?, Vec::from_iter((0..32).map(|i| [values[i], values[31 - i]])));
        Ok(())
    });
}
