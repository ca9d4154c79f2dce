//! The tank from above, as a PNG file. Crests are red, troughs are blue, and the barrier is black.

use crate::Cell;
use std::error::Error;
use std::path::Path;

/// From this height on, a wave has its full colour. The waves behind the slits are about so high.
const FULL_COLOUR: f64 = 0.15;

fn colour(cell: &Cell) -> [u8; 3] {
    let pale = (255.0 * (1.0 - cell.height.abs() / FULL_COLOUR)) as u8;
    if cell.stiffness == 0.0 {
        [0; 3]
    } else if cell.height > 0.0 {
        [255, pale, pale]
    } else {
        [pale, pale, 255]
    }
}

pub fn write(
    path: &Path,
    [rows, columns]: [usize; 2],
    tank: &[Cell],
) -> Result<(), Box<dyn Error>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, columns.try_into()?, rows.try_into()?);
    encoder.set_color(png::ColorType::Rgb);
    let mut writer = encoder.write_header()?;
    writer.write_image_data(&Vec::from_iter(tank.iter().flat_map(colour)))?;
    writer.finish()?;
    Ok(std::fs::write(path, bytes)?)
}
