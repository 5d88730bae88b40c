//! Decodes JPEG and PNG files.

use std::fs;
use std::io::Cursor;
use std::path::Path;

use image::{DynamicImage, ImageDecoder, ImageFormat, ImageReader};
use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::options::DecoderOptions;

use crate::Result;

/// The most pixels along either side. It bounds what a small, hostile file can make us allocate.
const MAX_SIDE: u32 = 16_384;

/// A decoded picture.
pub struct Picture {
    /// Pixels from top to bottom.
    pub height: usize,
    /// Pixels from left to right.
    pub width: usize,
    /// Red, green and blue of each pixel, row by row.
    pub rgb: Vec<u8>,
}

impl Picture {
    /// Reads a JPEG or PNG file, whatever its name, and turns it upright as its EXIF data says. Transparency is
    /// ignored, as it is by timm.
    pub fn open(path: &Path) -> Result<Self> {
        let picture = fs::read(path).map_err(Into::into).and_then(|bytes| Self::decode(&bytes));
        picture.map_err(|cause| format!("{}: cannot read the picture: {cause}", path.display()).into())
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        // `image`'s own guess misses a JPEG that has stray bytes before its first header.
        let format = match bytes {
            [0xFF, 0xD8, ..] => ImageFormat::Jpeg,
            [0x89, b'P', b'N', b'G', ..] => ImageFormat::Png,
            _ => return Err("it is neither a JPEG nor a PNG file".into()),
        };
        let mut decoder = ImageReader::with_format(Cursor::new(bytes), format).into_decoder()?;
        let (width, height) = decoder.dimensions();
        if width.max(height) > MAX_SIDE {
            return Err(format!("it is {width} x {height}, and a side is limited to {MAX_SIDE}").into());
        }
        if format == ImageFormat::Jpeg {
            require_whole_jpeg(bytes)?;
        }
        let orientation = decoder.orientation()?;
        let mut image = DynamicImage::from_decoder(decoder)?;
        image.apply_orientation(orientation);
        let (height, width) = (image.height() as usize, image.width() as usize);
        Ok(Self { height, width, rgb: image.into_rgb8().into_raw() })
    }
}

/// `image` fills what a damaged JPEG lacks with grey, and has no setting to refuse it. The decoder under it has one.
fn require_whole_jpeg(bytes: &[u8]) -> Result<()> {
    let options = DecoderOptions::default().set_max_width(usize::MAX).set_max_height(usize::MAX);
    let mut decoder = JpegDecoder::new_with_options(Cursor::new(bytes), options.set_strict_mode(false));
    // Cameras leave stray bytes between headers, which do no harm.
    decoder.decode_headers()?;
    decoder.set_options(options.set_strict_mode(true));
    decoder.decode().map_err(|cause| format!("it is cut short or damaged: {cause}"))?;
    Ok(())
}
