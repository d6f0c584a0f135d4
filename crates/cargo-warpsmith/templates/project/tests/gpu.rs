//! These run on the GPU if there is one, and on the emulator if not.

#[test]
fn add_matches_the_cpu_at_lengths_around_a_block() -> cust::gpu::Result {
    let gpu = host::open()?;
    for len in [0, 1, 256, 257, 5000] {
        let a: Vec<f32> = (0..len).map(|i| (i as f32).sin()).collect();
        let b: Vec<f32> = (0..len).map(|i| i as f32 + 0.5).collect();
        let expected: Vec<f32> = a.iter().zip(&b).map(|(a, b)| a + b).collect();
        assert_eq!(host::add(&gpu, &a, &b)?, expected);
    }
    Ok(())
}
