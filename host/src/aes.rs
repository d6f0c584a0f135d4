//! Encryption of a file by AES in counter mode.

use std::path::PathBuf;
use std::time::Instant;

use anyhow::{Context, Result, anyhow, ensure};
use kernels_gpu::aes::{aes_ctr, round_keys};
use serde_json::{Value, json};

use crate::arguments::hex;
use crate::files::{Input, Output};
use crate::pipeline::{Chunk, Chunks, stream};
use crate::report::{progress, seconds_since};

#[derive(clap::Args)]
pub struct Options {
    /// 32, 48 or 64 hexadecimal digits, for AES-128, AES-192 or AES-256
    #[arg(long, value_name = "HEX")]
    key: String,
    /// The first counter: 32 hexadecimal digits
    #[arg(long, value_name = "HEX")]
    iv: String,
    /// The file to read, or - for standard input
    input: PathBuf,
    /// The file to write
    #[arg(short, long)]
    output: PathBuf,
    #[command(flatten)]
    chunks: Chunks,
}

pub fn run(options: &Options) -> Result<Value> {
    let key = hex(&options.key).context("in --key")?;
    let digits = 2 * key.len();
    ensure!(
        [32, 48, 64].contains(&digits),
        "--key must have 32, 48 or 64 digits, and has {digits}"
    );
    let iv = hex(&options.iv).context("in --iv")?.try_into();
    let iv =
        iv.map_err(|iv: Vec<u8>| anyhow!("--iv must have 32 digits, and has {}", 2 * iv.len()))?;
    let (mut input, mut output) = (Input::open(&options.input)?, Output::create(&options.output)?);

    let gpu = crate::gpu::open()?;
    let (keys, blocks) = (gpu.upload(&round_keys(&key))?, options.chunks.bytes(input.len) / 16);
    let (bar, start, mut done) = (progress(input.len, "bytes"), Instant::now(), 0);
    stream::<[u32; 4], _>(
        &gpu,
        [blocks; 2],
        |room| {
            let counter = u128::from_be_bytes(iv).wrapping_add(u128::from(done / 16));
            let len = input.fill(room)?;
            done += len as u64;
            let blocks = len.div_ceil(16);
            Ok((len > 0).then_some(Chunk { inputs: blocks, outputs: blocks, note: (counter, len) }))
        },
        |gpu, &(counter, _), input, output| {
            gpu.launch(aes_ctr(&keys, [(counter >> 64) as u64, counter as u64], input, output))
        },
        |(_, len), _, bytes| {
            bar.inc(len as u64);
            output.write(&bytes[..len])
        },
    )?;
    output.finish()?;
    Ok(json!({
        "cipher": format!("aes-{}-ctr", 8 * key.len()),
        "bytes": done,
        "seconds": seconds_since(start),
    }))
}
