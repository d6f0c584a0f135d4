//! PNG and JPEG files.

use std::io::Cursor;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits,
};

use super::Image;
use crate::files::{self, Input, Output, reading, writing};
use crate::memory::ensure_room;

const JPEG_QUALITY: u8 = 92;
/// A header that claims more than this is treated as corrupt.
const MAX_BYTES: u64 = 2 << 30;

/// An image's file, opened early so that a bad name is refused before any long work.
pub struct ImageFile {
    output: Output,
    path: PathBuf,
    format: ImageFormat,
}

impl ImageFile {
    /// The file's extension selects the format.
    pub fn create(path: &Path) -> Result<Self> {
        let Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) = ImageFormat::from_path(path)
        else {
            bail!("cannot write {}: the name must end in .png, .jpg or .jpeg", path.display())
        };
        Ok(Self { output: Output::create(path)?, path: path.into(), format })
    }

    pub fn finish(mut self, image: &Image) -> Result<()> {
        self.output.write(&writing(&self.path, || image.encode(self.format))?)?;
        self.output.finish()
    }
}

impl Image {
    /// Detects the format from the file's content, and applies its EXIF orientation.
    pub fn read(path: &Path) -> Result<Self> {
        let file = Input::open(path)?.bytes(files::MAX_BYTES)?;
        reading(path, || Self::decode(&file))
    }

    /// Reads a second image, which must have the same size as this one.
    pub fn read_same_size(&self, path: &Path) -> Result<Self> {
        let other = Self::read(path)?;
        let [ours, theirs] = [self, &other].map(|it| format!("{} x {}", it.width, it.height));
        ensure!(
            ours == theirs,
            "{} is {theirs}, and the first image is {ours}; resize one",
            path.display()
        );
        Ok(other)
    }

    fn decode(file: &[u8]) -> Result<Self> {
        let format = match image::guess_format(file) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            _ => bail!("it is not a PNG or JPEG file"),
        };
        // The decoder would fill the missing part with gray.
        ensure!(format != ImageFormat::Jpeg || jpeg_is_whole(file), "the file is truncated");
        let explain = |error| match error {
            image::ImageError::Limits(_) => {
                anyhow!("it claims more than {} GiB of pixels", MAX_BYTES >> 30)
            }
            error => anyhow!("the file is damaged or truncated ({})", error.to_string().trim()),
        };
        let (reader, mut limits) =
            (ImageReader::with_format(Cursor::new(file), format), Limits::default());
        let mut decoder = reader.into_decoder().map_err(explain)?;
        limits.max_alloc = Some(MAX_BYTES);
        limits.reserve(decoder.total_bytes()).map_err(explain)?;
        let ((width, height), channels) =
            (decoder.dimensions(), decoder.color_type().channel_count());
        // Two copies of the samples, and four planes of floats to work on.
        ensure_room(u64::from(width) * u64::from(height) * (4 * u64::from(channels) + 16))
            .with_context(|| format!("it claims to be {width} x {height}"))?;
        let decode = || {
            decoder.set_limits(limits)?;
            let orientation = decoder.orientation()?;
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            Ok(image)
        };
        let image = decode().map_err(explain)?;
        let (white, samples) = match image.as_flat_samples_u16() {
            Some(wide) => (u16::MAX, wide.samples.to_vec()),
            None => {
                (u8::MAX.into(), image.as_bytes().iter().map(|&sample| sample.into()).collect())
            }
        };
        let channels = image.color().channel_count().into();
        Ok(Self { width: image.width(), height: image.height(), channels, white, samples })
    }

    /// Writes the file atomically, in the format that its extension selects.
    pub fn write(&self, path: &Path) -> Result<()> {
        ImageFile::create(path)?.finish(self)
    }

    fn encode(&self, format: ImageFormat) -> Result<Vec<u8>> {
        use ColorType::*;
        let is_wide = self.white == u16::MAX;
        let (colors, bytes): (_, Vec<u8>) = if is_wide {
            (
                [L16, La16, Rgb16, Rgba16],
                self.samples.iter().flat_map(|sample| sample.to_ne_bytes()).collect(),
            )
        } else {
            ([L8, La8, Rgb8, Rgba8], self.samples.iter().map(|&sample| sample as u8).collect())
        };
        let (color, mut file) = (colors[self.channels - 1].into(), Vec::new());
        match format {
            ImageFormat::Png => {
                PngEncoder::new(&mut file).write_image(&bytes, self.width, self.height, color)?
            }
            _ if is_wide || self.has_alpha() => {
                bail!(
                    "JPEG has neither alpha nor 16 bits, which this image needs; end the name in .png"
                )
            }
            _ => JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY).write_image(
                &bytes,
                self.width,
                self.height,
                color,
            )?,
        }
        Ok(file)
    }
}

/// Whether the end marker follows the first scan. A thumbnail's own end marker comes before that.
fn jpeg_is_whole(file: &[u8]) -> bool {
    const START_OF_SCAN: u8 = 0xda;
    let mut rest = &file[2..];
    loop {
        rest = match *rest {
            [0xff, START_OF_SCAN, ..] => return rest.windows(2).any(|pair| pair == [0xff, 0xd9]),
            [0xff, 0xc0..=0xfe, high, low, ..] => {
                rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..).unwrap_or(&[])
            }
            [_, ..] => &rest[1..],
            [] => return false,
        }
    }
}
