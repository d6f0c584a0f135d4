//! Pictures, and their PNG and JPEG files.

use std::fs::{self, Permissions};
use std::io::{Cursor, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::slice::ChunksExact;

use anyhow::{Context, Result, anyhow, bail, ensure};
use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{
    ColorType, DynamicImage, ImageDecoder, ImageEncoder, ImageFormat, ImageReader, Limits,
};

const JPEG_QUALITY: u8 = 92;
/// A header that claims more than this is taken for damage.
const MOST_BYTES: u64 = 2 << 30;

/// Rows of pixels, from the top left.
pub struct Picture {
    pub width: u32,
    pub height: u32,
    /// 1 is gray and 3 is RGB; 2 and 4 add alpha.
    pub channels: usize,
    /// The largest sample: 255 or 65535.
    pub white: u16,
    pub samples: Vec<u16>,
}

impl Picture {
    pub fn pixels(&self) -> ChunksExact<'_, u16> {
        self.samples.chunks_exact(self.channels)
    }

    fn has_alpha(&self) -> bool {
        self.channels.is_multiple_of(2)
    }

    /// A picture of this size, depth and alpha, with one `gray` value for each pixel.
    pub fn with_gray(&self, gray: Vec<u16>) -> Self {
        if !self.has_alpha() {
            return Self { channels: 1, samples: gray, ..*self };
        }
        let alpha = self.pixels().map(|pixel| pixel[self.channels - 1]);
        let samples = gray.into_iter().zip(alpha).flat_map(<[u16; 2]>::from).collect();
        Self { channels: 2, samples, ..*self }
    }

    /// Reads a file by its content, and turns it upright as its EXIF data says.
    pub fn read(path: &Path) -> Result<Self> {
        let read = || Self::decode(&fs::read(path)?);
        read().with_context(|| format!("cannot read {}", path.display()))
    }

    fn decode(file: &[u8]) -> Result<Self> {
        let format = match image::guess_format(file) {
            Ok(format @ (ImageFormat::Png | ImageFormat::Jpeg)) => format,
            _ => bail!("it is not a PNG or JPEG file"),
        };
        // The decoder would fill the missing part with gray.
        ensure!(format != ImageFormat::Jpeg || jpeg_is_whole(file), "the file is cut short");
        let decode = || {
            let mut limits = Limits::default();
            limits.max_alloc = Some(MOST_BYTES);
            let mut decoder = ImageReader::with_format(Cursor::new(file), format).into_decoder()?;
            limits.reserve(decoder.total_bytes())?;
            decoder.set_limits(limits)?;
            let orientation = decoder.orientation()?;
            let mut image = DynamicImage::from_decoder(decoder)?;
            image.apply_orientation(orientation);
            image::ImageResult::Ok(image)
        };
        let image = decode().map_err(|error| match error {
            image::ImageError::Limits(_) => {
                anyhow!("it claims more than {} GiB of pixels", MOST_BYTES >> 30)
            }
            error => anyhow!("the file is damaged or cut short ({})", error.to_string().trim()),
        })?;
        let (white, samples) = match image.as_flat_samples_u16() {
            Some(wide) => (u16::MAX, wide.samples.to_vec()),
            None => {
                (u8::MAX.into(), image.as_bytes().iter().map(|&sample| sample.into()).collect())
            }
        };
        let channels = image.color().channel_count().into();
        Ok(Self { width: image.width(), height: image.height(), channels, white, samples })
    }

    /// Writes the format that the name ends in. The file appears whole or not at all.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || replace_file(path, &self.encode(ImageFormat::from_path(path).ok())?);
        write().with_context(|| format!("cannot write {}", path.display()))
    }

    fn encode(&self, format: Option<ImageFormat>) -> Result<Vec<u8>> {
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
            Some(ImageFormat::Png) => {
                PngEncoder::new(&mut file).write_image(&bytes, self.width, self.height, color)?
            }
            Some(ImageFormat::Jpeg) if is_wide || self.has_alpha() => {
                bail!(
                    "JPEG has neither alpha nor 16 bits, which this picture needs; end the name in .png"
                )
            }
            Some(ImageFormat::Jpeg) => JpegEncoder::new_with_quality(&mut file, JPEG_QUALITY)
                .write_image(&bytes, self.width, self.height, color)?,
            _ => bail!("the name must end in .png, .jpg or .jpeg"),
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

fn replace_file(path: &Path, content: &[u8]) -> Result<()> {
    // Through a link, so that the link stays one.
    let path = &fs::canonicalize(path).unwrap_or_else(|_| path.into());
    let existing = fs::metadata(path).ok();
    ensure!(existing.as_ref().is_none_or(fs::Metadata::is_file), "it is not a regular file");
    let permissions = existing.map_or(Permissions::from_mode(0o666), |file| file.permissions());
    ensure!(!permissions.readonly(), "it is read-only");
    let folder = path.parent().filter(|folder| *folder != Path::new("")).unwrap_or(Path::new("."));
    let mut file = tempfile::Builder::new()
        .permissions(permissions)
        .tempfile_in(folder)
        .map_err(|error| anyhow!("cannot make a file in {}: {}", folder.display(), error.kind()))?;
    file.write_all(content)?;
    file.persist(path).map_err(|error| error.error)?;
    Ok(())
}
