#![doc = include_str!("../../docs/algorithms.md")]
