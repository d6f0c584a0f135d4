//! [`cases!`], and how its functions take and give values as words.

pub type Input = [u64; 8];
pub type Output = [u64; 4];

pub struct Case {
    pub name: &'static str,
    pub on_cpu: fn(Input) -> Output,
    /// The first words of inputs that must be tried, beside the random ones.
    pub examples: &'static [&'static [i128]],
    /// The workaround without which it fails on any device.
    pub needs: Option<&'static str>,
    /// The same for a GPU alone. The emulator does not use ptxas.
    pub needs_on_gpu: Option<&'static str>,
}

/// Makes a kernel and a [`Case`] of each function. Each scalar argument takes one word of the
/// input, and a 128-bit one takes two. Results are compared bit by bit.
///
/// `#[needs(PASS)]` or `#[needs_on_gpu(PASS)]` names the workaround without which the case fails,
/// which `tests/device/build.rs` must list too. Each `#[at(WORD, ..)]` is an input to try.
#[allow(unused_macros)]
macro_rules! cases {
    (@given) => { None };
    (@given $pass:ident) => { Some(stringify!($pass)) };
    ($(
        $(#[doc = $doc:literal])*
        $(#[needs($pass:ident)])?
        $(#[needs_on_gpu($gpu_pass:ident)])?
        $(#[at($($word:expr),*)])*
        fn $name:ident($($param:ident: $type:ty),* $(,)?) -> $result:ty $body:block
    )*) => {
        mod functions {
            #[allow(unused_imports)]
            use super::*;
            use crate::miscompiles::case::{FromWords, Input, IntoWords, Output};

            $(
                $(#[doc = $doc])*
                // Inlined on the host, it would be optimised with the test that it is the reference for.
                #[cfg_attr(target_os = "cuda", inline(always))]
                pub fn $name(input: Input) -> Output {
                    let mut next = 0;
                    $(let $param = <$type>::take(&input, &mut next);)*
                    let (mut output, mut next) = (Output::default(), 0);
                    #[allow(clippy::redundant_closure_call)] // So that the body can `return`.
                    (|| -> $result { $body })().put(&mut output, &mut next);
                    output
                }
            )*
        }

        $(
            #[cuda_std::kernel]
            unsafe fn $name(inputs: &[crate::miscompiles::case::Input], outputs: *mut crate::miscompiles::case::Output) {
                let index = cuda_std::thread::index_1d() as usize;
                if let Some(&input) = inputs.get(index) {
                    // SAFETY: the launch has an output for each input.
                    unsafe { outputs.add(index).write(functions::$name(input)) };
                }
            }
        )*

        #[cfg(not(target_os = "cuda"))]
        pub const CASES: &[crate::miscompiles::case::Case] = &[$(crate::miscompiles::case::Case {
            name: stringify!($name),
            on_cpu: functions::$name,
            examples: &[$(&[$($word),*]),*],
            needs: cases!(@given $($pass)?),
            needs_on_gpu: cases!(@given $($gpu_pass)?),
        }),*];
    };
}

pub trait FromWords {
    fn take(input: &Input, next: &mut usize) -> Self;
}

pub trait IntoWords {
    fn put(self, output: &mut Output, next: &mut usize);
}

impl FromWords for u64 {
    #[inline(always)]
    fn take(input: &Input, next: &mut usize) -> Self {
        *next += 1;
        input[(*next - 1) % input.len()]
    }
}

impl IntoWords for u64 {
    /// The first four words stay readable, and later ones are mixed into them.
    #[inline(always)]
    fn put(self, output: &mut Output, next: &mut usize) {
        let word = &mut output[*next % 4];
        *word = word.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29) ^ self;
        *next += 1;
    }
}

macro_rules! convert {
    ($($($type:ty),* as $simpler:ty: $from:expr, $into:expr;)*) => {$($(
        impl FromWords for $type {
            #[inline(always)]
            fn take(input: &Input, next: &mut usize) -> Self {
                let from: fn($simpler) -> Self = $from;
                from(<$simpler>::take(input, next))
            }
        }

        impl IntoWords for $type {
            #[inline(always)]
            fn put(self, output: &mut Output, next: &mut usize) {
                let into: fn(Self) -> $simpler = $into;
                into(self).put(output, next);
            }
        }
    )*)*};
}

convert! {
    u8, u16, u32, usize, i8, i16, i32, i64, isize as u64: |word| word as _, |value| value as u64;
    u128, i128 as [u64; 2]:
        |[low, high]| (u128::from(high) << 64 | u128::from(low)) as _,
        |value| [value as u64, (value >> 64) as u64];
    bool as u64: |word| word & 1 == 1, u64::from;
    f32 as u32: f32::from_bits, f32::to_bits;
    f64 as u64: f64::from_bits, f64::to_bits;
    cuda_std::f16, cuda_std::bf16 as u16: Self::from_bits, Self::to_bits;
}

impl<T: FromWords, const N: usize> FromWords for [T; N] {
    #[inline(always)]
    fn take(input: &Input, next: &mut usize) -> Self {
        core::array::from_fn(|_| T::take(input, next))
    }
}

impl<T: IntoWords + Copy, const N: usize> IntoWords for [T; N] {
    #[inline(always)]
    fn put(self, output: &mut Output, next: &mut usize) {
        self.iter().for_each(|value| value.put(output, next));
    }
}

impl<A: IntoWords, B: IntoWords> IntoWords for (A, B) {
    #[inline(always)]
    fn put(self, output: &mut Output, next: &mut usize) {
        self.0.put(output, next);
        self.1.put(output, next);
    }
}
