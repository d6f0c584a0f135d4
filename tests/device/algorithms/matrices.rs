//! Transposes and sparse products.

use cuda_algorithms::*;
use cust::Gpu;
use cust::gpu::{Plain, Result};
use test_support::Random;

use crate::{assert_refused, assert_same, poison, poisoned, with_precompiled};

fn check_transposes<T: Plain + PartialEq + std::fmt::Debug>(
    gpu: &Gpu,
    make: fn(&mut Random) -> T,
) -> Result {
    for [rows, cols] in [[0, 5], [1, 1], [1, 70], [64, 128], [131, 67], [3, 1100], [1100, 9]] {
        // Windows, with a gap after each row.
        let values = Random::new(1).vec(rows * (cols + 3), make);
        let (input, mut output) = (gpu.upload(&values)?, poisoned::<T>(gpu, cols * (rows + 1))?);
        transpose(
            gpu,
            input.rows(cols + 3).window(.., 3..),
            output.rows_mut(rows + 1).window(.., ..rows),
        )?;
        let expected = (0..cols)
            .flat_map(|x| (0..=rows).map(move |y| (y < rows).then_some(y * (cols + 3) + 3 + x)));
        assert_same(
            &output.to_vec()?,
            &Vec::from_iter(expected.map(|at| at.map_or(poison(), |at| values[at]))),
        );
    }
    Ok(())
}

#[test]
fn transposes_of_any_element() {
    with_precompiled(|gpu| {
        check_transposes(gpu, |it| it.u8(..))?;
        check_transposes(gpu, |it| it.u16(..))?;
        check_transposes(gpu, |it| it.f32())?;
        check_transposes(gpu, |it| it.u64(..))?;
        check_transposes(gpu, |it| [it.u8(..), 1, it.u8(..)])?;
        check_transposes(gpu, |it| it.u128(..))?;
        let (input, mut output) = (gpu.zeros::<u8>(6)?, gpu.zeros(6)?);
        assert_refused(
            transpose(gpu, input.rows(3), output.rows_mut(3)),
            "must be 3 by 2, and is 2 by 3",
        );
        Ok(())
    });
}

macro_rules! sparse_products {
    ($($name:ident: $type:ident),*) => {$(
        #[test]
        fn $name() {
            with_precompiled(|gpu| {
                let mut random = Random::new(2);
                let uneven = random.vec(3000, |it| (it.f64().powf(-1.2) as usize - 1).min(9000));
                let edges = vec![2048, 2049, 0, 0, 1, 2047, 1, 48, 49, 70_001, 4096, 0];
                for lengths in [vec![], vec![0], vec![1], vec![0; 5000], vec![7; 1001], uneven, edges] {
                    let (rows, cols, mut offsets) = (lengths.len(), 777, vec![0]);
                    lengths.iter().for_each(|len| offsets.push(offsets[offsets.len() - 1] + len));
                    let columns = random.vec(offsets[rows], |it| it.u32(..cols as u32));
                    let (values, vector) = (random.vec(offsets[rows], |it| it.$type() - 0.5), random.vec(cols, |it| it.$type()));
                    let mut output = poisoned(gpu, rows)?;
                    Csr::new(gpu, cols, &offsets, &columns, &values)?.multiply(gpu, &gpu.upload(&vector)?, &mut output)?;
                    for (row, found) in output.to_vec()?.into_iter().enumerate() {
                        let terms = (offsets[row]..offsets[row + 1]).map(|at| [values[at], vector[columns[at] as usize]].map(f64::from));
                        let (exact, size) = crate::gemm::exact_dot(terms);
                        let error = (f64::from(found) - exact).abs();
                        assert!(error <= 8.0 * f64::from($type::EPSILON) * size, "row {row} of {rows}: {found}, not {exact}");
                    }
                }
                Ok(())
            });
        }
    )*};
}

sparse_products!(sparse_f32: f32, sparse_f64: f64);

#[test]
fn a_sparse_matrix_is_checked_and_its_values_can_change() {
    with_precompiled(|gpu| {
        let new =
            |offsets: &[usize], columns: &[u32]| Csr::new(gpu, 3, offsets, columns, &[1.0f32, 2.0]);
        assert_refused(new(&[0, 2], &[0, 3]), "value 1 is in column 3, and there are 3");
        assert_refused(new(&[0, 5, 2], &[0, 1]), "row 1 ends before it starts");
        assert_refused(new(&[0, 1], &[0, 1]), "from 0 to the number of values, 2");
        assert_refused(new(&[], &[0, 1]), "from 0 to");
        assert_refused(new(&[0, 2], &[0]), "1 columns for 2 values");
        let (mut matrix, vector, mut output) =
            (new(&[0, 2], &[2, 0])?, gpu.upload(&[1.0, 10.0, 100.0])?, gpu.zeros(1)?);
        assert_refused(
            matrix.multiply(gpu, vector.slice(1..), &mut output),
            "the vector must have 3",
        );
        gpu.write(&[3.0, 4.0], matrix.values_mut())?;
        matrix.multiply(gpu, &vector, &mut output)?;
        assert_eq!((matrix.size(), output.get(0)?), ([1, 3], 304.0));
        Ok(())
    });
}
