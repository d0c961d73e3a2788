//! Line charts side by side, and a grid of coloured cells, as SVG.

const COLOURS: [&str; 10] = [
    "#1f77b4", "#d62728", "#2ca02c", "#ff7f0e", "#9467bd", "#8c564b", "#e377c2", "#17becf", "#bcbd22",
    "#404040",
];
/// A chart's plotting area, and the room to its left and above it.
const AREA: [f64; 2] = [230.0, 170.0];
const MARGIN: [f64; 2] = [52.0, 30.0];
const LINE_HEIGHT: f64 = 15.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Scale {
    Linear,
    Logarithmic,
}

pub struct Chart<'a> {
    pub title: &'a str,
    pub x_label: &'a str,
    pub scales: [Scale; 2],
    pub x: &'a [f64],
    /// A curve whose name is empty is left out of the legend.
    pub curves: Vec<(&'a str, Vec<f64>)>,
}

struct Axis {
    scale: Scale,
    low: f64,
    high: f64,
}

impl Axis {
    fn new<'a>(scale: Scale, values: impl IntoIterator<Item = &'a f64>) -> Self {
        let mut axis = Self { scale, low: f64::MAX, high: f64::MIN };
        for value in
            values.into_iter().map(|&value| if scale == Scale::Linear { value } else { value.log10() })
        {
            (axis.low, axis.high) = (axis.low.min(value), axis.high.max(value));
        }
        axis
    }

    /// From 0 to 1.
    fn place(&self, value: f64) -> f64 {
        (if self.scale == Scale::Linear { value } else { value.log10() } - self.low) / (self.high - self.low)
    }

    /// Round values, with their text.
    fn ticks(&self) -> Vec<(f64, String)> {
        let span = self.high - self.low;
        let logarithmic = self.scale == Scale::Logarithmic;
        let decade = 10_f64.powf((span / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|multiple| multiple * decade)
            .into_iter()
            .find(|step| span / step <= 5.0);
        let step = step.unwrap_or(span).max(if logarithmic && span > 1.5 { 1.0 } else { 0.0 });
        let tick = |index: i32| {
            let value = f64::from(index) * step;
            let value = if logarithmic { 10_f64.powf(value) } else { value };
            let value: f64 = format!("{value:.*e}", if logarithmic { 1 } else { 4 }).parse().unwrap_or(value);
            (value, if value != 0.0 && value < 1e-3 { format!("{value:e}") } else { value.to_string() })
        };
        ((self.low / step).ceil() as i32..=(self.high / step).floor() as i32).map(tick).collect()
    }
}

fn text(x: f64, y: f64, anchor: &str, colour: &str, words: &str) -> String {
    format!("<text x='{x:.0}' y='{y:.0}' text-anchor='{anchor}' fill='{colour}'>{words}</text>\n")
}

fn document(width: f64, height: f64, body: &str) -> String {
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' width='{width}' height='{height}' font-family='sans-serif' \
         font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n{body}</svg>\n"
    )
}

impl Chart<'_> {
    fn draw(&self) -> String {
        let [width, height] = AREA;
        let across = Axis::new(self.scales[0], self.x);
        let up = Axis::new(self.scales[1], self.curves.iter().flat_map(|(_, values)| values));
        let x = |value| width * across.place(value);
        let y = |value| height * (0.97 - 0.94 * up.place(value));
        let mut svg = text(width / 2.0, -10.0, "middle", "black", self.title);
        svg += &text(width / 2.0, height + 2.0 * LINE_HEIGHT, "middle", "black", self.x_label);
        for (value, label) in across.ticks() {
            svg += &format!("<path d='M{:.1} 0v{height}' stroke='#ddd'/>", x(value));
            svg += &text(x(value), height + LINE_HEIGHT, "middle", "#555", &label);
        }
        for (value, label) in up.ticks() {
            svg += &format!("<path d='M0 {:.1}h{width}' stroke='#ddd'/>", y(value));
            svg += &text(-5.0, y(value) + 4.0, "end", "#555", &label);
        }
        svg += &format!("<rect width='{width}' height='{height}' fill='none' stroke='#888'/>\n");
        for (index, ((name, values), colour)) in self.curves.iter().zip(COLOURS).enumerate() {
            let points: Vec<String> = self
                .x
                .iter()
                .zip(values)
                .map(|(&at, &value)| format!("{:.1},{:.1}", x(at), y(value)))
                .collect();
            svg += &format!(
                "<polyline points='{}' fill='none' stroke='{colour}' stroke-width='1.5'/>\n",
                points.join(" ")
            );
            if !name.is_empty() {
                svg += &text(
                    0.0,
                    height + (3.3 + index as f64) * LINE_HEIGHT,
                    "start",
                    colour,
                    &format!("— {name}"),
                );
            }
        }
        svg
    }
}

pub fn charts(charts: &[Chart]) -> String {
    let pitch = MARGIN[0] + AREA[0] + 8.0;
    let placed = |(index, chart): (usize, &Chart)| {
        format!(
            "<g transform='translate({} {})'>\n{}</g>\n",
            MARGIN[0] + index as f64 * pitch,
            MARGIN[1],
            chart.draw()
        )
    };
    let body: String = charts.iter().enumerate().map(placed).collect();
    document(charts.len() as f64 * pitch + 10.0, MARGIN[1] + AREA[1] + 5.0 * LINE_HEIGHT, &body)
}

/// A square of cells, row after row, each in its group's colour or else white.
pub fn grid(groups: &[Option<usize>]) -> String {
    const CELL: usize = 10;
    let side = groups.len().isqrt();
    let path = |(group, colour): (usize, &str)| {
        let cells = (0..groups.len()).filter(|&cell| groups[cell] == Some(group));
        let squares: String = cells.map(|cell| format!("M{} {}h1v1h-1z", cell % side, cell / side)).collect();
        format!("<path transform='scale({CELL})' fill='{colour}' d='{squares}'/>\n")
    };
    let size = (side * CELL) as f64;
    document(size, size, &COLOURS.into_iter().enumerate().map(path).collect::<String>())
}
