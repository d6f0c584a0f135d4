//! Applies a function to each element.

use cuda_std::convert::from_words;
use cuda_std::prelude::*;
use cuda_std::vector;

use crate::Function;

#[doc(hidden)]
#[kernel]
pub fn map<T: Plain, F: Function<T, Output: Plain>>(
    input: &[T],
    function: F,
    output: Out<F::Output, 4>,
) {
    let Some((first, _)) = output.iter().next() else { return };
    let mut values = [[from_words(|_| 0); 4]];
    vector::load(input, first, 4, &mut values);
    output.zip(values[0]).for_each(|((_, output), value)| *output = function.apply(value));
}
