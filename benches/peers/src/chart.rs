//! An SVG bar chart: a row of panels for each table, and a panel for each headline workload.

use crate::figure::Figure;
use crate::table::{Table, is_headline, rounded};

const LABELS_WIDTH: usize = 130;
const PANEL_WIDTH: usize = 180;
const LONGEST_BAR: f64 = 135.0;
const LINE: usize = 19;

pub(crate) fn draw(tables: &[&Table]) -> String {
    let mut shapes = String::new();
    let mut top = 0;
    for table in tables {
        top = draw_table(&mut shapes, table, top);
    }
    let panels = tables.iter().map(|table| headline(table).len()).max().unwrap_or(0);
    let (width, height) = (LABELS_WIDTH + panels * PANEL_WIDTH, top);
    format!(
        "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 {width} {height}' \
         font-family='sans-serif' font-size='12' fill='#1f2328'>\n\
         <title>Nanoseconds per record for kafka-records and its peers</title>\n\
         <rect width='{width}' height='{height}' rx='6' fill='#fff'/>\n{shapes}</svg>\n"
    )
}

fn headline(table: &Table) -> Vec<&'static str> {
    table.workloads().into_iter().filter(|name| is_headline(name)).collect()
}

/// Draws one table's panels, and returns the y coordinate below them.
fn draw_table(shapes: &mut String, table: &Table, top: usize) -> usize {
    let shown = |figure: &&Figure| figure.is_ours() || figure.is_peer();
    let workloads = headline(table);
    let mut libraries: Vec<_> = table.column(workloads[0]).filter(shown).map(library).collect();
    libraries.dedup();
    let baseline = |line: usize| top + 24 + line * LINE;

    let title = format!("{}: nanoseconds per record, shorter is faster", table.operation);
    *shapes += &text(12, baseline(0), true, &title);
    for (line, name) in (2..).zip(&libraries) {
        *shapes += &text(12, baseline(line), line == 2, name);
    }
    for (panel, workload) in workloads.iter().enumerate() {
        let left = LABELS_WIDTH + panel * PANEL_WIDTH;
        *shapes += &text(left, baseline(1), false, workload);
        let figures = || table.column(workload).filter(shown);
        let slowest = figures().map(|figure| figure.ns).fold(0.0, f64::max);
        for (line, name) in (2..).zip(&libraries) {
            let apis = figures().filter(|figure| library(figure) == *name);
            let Some(best) = apis.min_by(|a, b| a.ns.total_cmp(&b.ns)) else { continue };
            let length = (LONGEST_BAR * best.ns / slowest).round() as usize;
            let colour = if best.is_ours() { "#0969da" } else { "#afb8c1" };
            let y = baseline(line) - 11;
            *shapes += &format!(
                "<rect x='{left}' y='{y}' width='{length}' height='14' fill='{colour}'/>\n"
            );
            *shapes += &text(left + length + 4, baseline(line), best.is_ours(), &rounded(best.ns));
        }
    }
    baseline(libraries.len() + 2)
}

/// Returns the contender's library. One that is timed through two APIs gets the faster one's bar.
fn library(figure: &Figure) -> &str {
    figure.contender.trim_end_matches("-summaries")
}

fn text(x: usize, y: usize, bold: bool, content: &str) -> String {
    let weight = if bold { " font-weight='bold'" } else { "" };
    format!("<text x='{x}' y='{y}'{weight}>{content}</text>\n")
}
