//! Pictures as cameras and editors save them.

use std::fs;

use image::codecs::jpeg::JpegEncoder;
use image::codecs::png::PngEncoder;
use image::{ExtendedColorType as Colour, ImageEncoder};
use shapewise_pretrained::Result;
use shapewise_pretrained::picture::Picture;

use crate::support::*;

/// The name's extension is right for neither format.
fn open(test: &str, bytes: &[u8]) -> Result<Picture> {
    let path = scratch(test).join("picture.gif");
    fs::write(&path, bytes)?;
    Picture::open(&path)
}

fn png(samples: &[u8], width: u32, colour: Colour) -> Vec<u8> {
    let mut file = Vec::new();
    PngEncoder::new(&mut file).write_image(samples, width, 1, colour).unwrap();
    file
}

/// 64 wide and 32 high, with a white left half and a black right half.
fn jpeg(orientation: u8) -> Vec<u8> {
    let samples: Vec<u8> = (0..32 * 64).flat_map(|i| [if i % 64 < 32 { 255 } else { 0 }; 3]).collect();
    // A TIFF directory whose one entry is the orientation, tag 0x112.
    let exif = [&b"II*\0\x08\0\0\0\x01\0\x12\x01\x03\0\x01\0\0\0"[..], &[orientation], &[0; 7]].concat();
    let mut file = Vec::new();
    let mut encoder = JpegEncoder::new_with_quality(&mut file, 100);
    encoder.set_exif_metadata(exif).unwrap();
    encoder.write_image(&samples, 64, 32, Colour::Rgb8).unwrap();
    file
}

#[test]
fn every_kind_of_pixel_becomes_red_green_and_blue() {
    for (samples, colour, expected) in [
        (&[10, 120, 230][..], Colour::Rgb8, [10, 120, 230]),
        (&[10, 120, 230, 0], Colour::Rgba8, [10, 120, 230]),
        (&[10, 10, 120, 120, 230, 230], Colour::Rgb16, [10, 120, 230]),
        (&[120], Colour::L8, [120; 3]),
        (&[120, 7], Colour::La8, [120; 3]),
        (&[120, 120], Colour::L16, [120; 3]),
    ] {
        assert_eq!(open("pixels", &png(samples, 1, colour)).unwrap().rgb, expected, "{colour:?}");
    }
}

#[test]
fn a_photograph_is_turned_upright() {
    // As stored, upside down, a quarter turn clockwise, and one the other way.
    for (orientation, size, starts_white) in
        [(1, (32, 64), true), (3, (32, 64), false), (6, (64, 32), true), (8, (64, 32), false)]
    {
        let Picture { height, width, rgb } = open("upright", &jpeg(orientation)).unwrap();
        assert_eq!(((height, width), rgb[0] > 127), (size, starts_white), "{orientation}");
    }
}

#[test]
fn stray_bytes_before_a_header_do_no_harm() {
    let clean = jpeg(1);
    let padded = [&clean[..2], &[0; 5], &clean[2..]].concat();
    assert_eq!(open("stray", &padded).unwrap().rgb, open("stray", &clean).unwrap().rgb);
}

#[test]
fn what_is_not_a_whole_picture_is_refused() {
    let open = |bytes: &[u8]| open("bad-pictures", bytes);
    let (jpeg, wide) = (jpeg(1), png(&[0; 16_385], 16_385, Colour::L8));
    assert_refused(open(&jpeg[..jpeg.len() - 30]), &["picture.gif", "cut short"]);
    assert_refused(open(&png(&[0; 99], 99, Colour::L8)[..45]), &["picture.gif", "end of file"]);
    assert_refused(open(&wide), &["16385 x 1", "16384"]);
    assert_refused(open(b"GIF89a"), &["neither a JPEG nor a PNG"]);
    assert_refused(open(b""), &["neither a JPEG nor a PNG"]);
}
