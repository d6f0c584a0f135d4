//! The payoff of a European option on random paths.

use cuda_algorithms_kernels::Philox;
use cuda_std::glam::DVec2;
use cuda_std::prelude::*;

/// An option, and the distribution of its asset's price at expiry.
#[derive(Clone, Copy, Plain)]
#[repr(C)]
pub struct Contract {
    /// The mean of the price's logarithm.
    pub mean: f64,
    /// Its standard deviation.
    pub spread: f64,
    /// The price at which the holder may trade.
    pub strike: f64,
    /// 1 for a call, and -1 for a put.
    pub sign: f64,
}

/// The payoffs of the paths from `first` on, and their squares.
#[kernel(reduce(DVec2::ZERO, |left, right| left + right))]
pub fn payoffs(i: usize, contract: Contract, seed: u64, first: u64) -> DVec2 {
    let [shock, _] = Philox::new(seed, first + i as u64).normal_pair::<f64>();
    let price = (contract.mean + contract.spread * shock).exp();
    let payoff = (contract.sign * (price - contract.strike)).max(0.0);
    DVec2::new(payoff, payoff * payoff)
}
