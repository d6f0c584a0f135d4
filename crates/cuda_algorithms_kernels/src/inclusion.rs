//! Sets that are given by a test of boxes.

use cuda_std::Plain;

use crate::{Endpoint, Interval};

/// Where a box lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Verdict {
    /// All its points are in the set.
    Inside,
    /// None is.
    Outside,
    /// The test cannot tell.
    Unknown,
}

impl Verdict {
    /// For the points that a function sends into `target`, if it sends the box into `image`. A point
    /// where the function is not defined is outside.
    #[inline]
    pub fn of<T: Endpoint>(image: Interval<T>, target: Interval<T>) -> Self {
        if image.intersection(target).is_empty() {
            Self::Outside
        } else if image.is_subset(target) && image.is_defined() {
            Self::Inside
        } else {
            Self::Unknown
        }
    }

    /// For the points that are in both sets.
    #[inline]
    #[must_use]
    pub fn and(self, other: Self) -> Self {
        if self == Self::Inside || other == Self::Outside { other } else { self }
    }
}

/// A set of points with `N` coordinates, for `cuda_algorithms::Sivia`.
pub trait Inclusion<T: Endpoint, const N: usize, Data: Plain = T>: Plain {
    /// Where the box with these `sides` lies. `data` is what the search was given, such as
    /// measurements. `Unknown` is never wrong, but it must grow rare as boxes shrink.
    fn test(self, sides: [Interval<T>; N], data: &[Data]) -> Verdict;
}
