//! The README's plot: how much faster than the built-in sum, by type and length.

use crate::report::{Series, length};
use plotters::prelude::*;
use std::error::Error;
use std::path::Path;

const COLOURS: [(&str, RGBColor); 3] = [
    ("padded", RGBColor(0, 114, 178)),
    ("mixed", RGBColor(230, 159, 0)),
    ("vector", RGBColor(0, 158, 115)),
];

pub fn draw(all: &[Series], path: &Path) -> Result<(), Box<dyn Error>> {
    let canvas = SVGBackend::new(path, (880, 360)).into_drawing_area();
    canvas.fill(&WHITE)?;
    let canvas = canvas.titled(
        "all_reduce_in_place against MPI_SUM on as many bytes of doubles",
        ("sans-serif", 22),
    )?;
    for (panel, library) in canvas
        .split_evenly((1, 2))
        .iter()
        .zip(["Open MPI", "MPICH"])
    {
        let mut chart = ChartBuilder::on(panel)
            .caption(library, ("sans-serif", 18))
            .margin(14)
            .x_label_area_size(40)
            .y_label_area_size(52)
            .build_cartesian_2d(
                (1.0..1e6_f64).log_scale(),
                (0.7..20.0_f64)
                    .log_scale()
                    .with_key_points(vec![1.0, 2.0, 4.0, 8.0, 16.0]),
            )?;
        chart
            .configure_mesh()
            .light_line_style(TRANSPARENT)
            .label_style(("sans-serif", 15))
            .x_desc("length of the slice")
            .x_label_formatter(&|len: &f64| length(len.round() as usize))
            .y_desc("times as fast")
            .y_label_formatter(&|ratio| format!("{ratio:.0}x"))
            .draw()?;
        for (case, colour) in COLOURS {
            let wanted = (library, "all_reduce_in_place", case, "ours");
            let ours = all.iter().filter(|ours| {
                (&*ours.library, &*ours.group, &*ours.case, &*ours.contender) == wanted
            });
            let points: Vec<(f64, f64)> = ours
                .filter_map(|ours| Some((ours.len as f64, ours.ratio(all, "built-in")?)))
                .collect();
            chart.draw_series(
                points
                    .iter()
                    .map(|point| Circle::new(*point, 3, colour.filled())),
            )?;
            chart
                .draw_series([PathElement::new(points, colour.stroke_width(2))])?
                .label(case)
                .legend(move |(x, y)| {
                    PathElement::new([(x, y), (x + 18, y)], colour.stroke_width(2))
                });
        }
        chart
            .configure_series_labels()
            .position(SeriesLabelPosition::UpperRight)
            .label_font(("sans-serif", 15))
            .background_style(WHITE)
            .draw()?;
    }
    Ok(canvas.present()?)
}
