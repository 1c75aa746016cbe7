//! The figures of one operation, as tab-separated values or as Markdown.

use crate::checksums;
use crate::race::US;

pub(crate) struct Figure {
    pub(crate) workload: &'static str,
    pub(crate) contender: String,
    /// Set on our side figures, such as the build without LTO.
    pub(crate) variant: Option<&'static str>,
    /// For one record, or one call of a checksum.
    pub(crate) ns: f64,
    /// Plain size over compressed size.
    pub(crate) ratio: Option<f64>,
}

impl Figure {
    pub(crate) fn is_ours(&self) -> bool {
        self.contender == US && self.variant.is_none()
    }

    pub(crate) fn is_peer(&self) -> bool {
        self.contender != US && !self.contender.starts_with("floor")
    }

    fn label(&self) -> String {
        match self.variant {
            Some(variant) => format!("{}, {variant}", self.contender),
            None => self.contender.clone(),
        }
    }
}

pub(crate) struct Table {
    pub(crate) operation: &'static str,
    pub(crate) figures: Vec<Figure>,
}

impl Table {
    pub(crate) fn new(operation: &'static str) -> Self {
        Self { operation, figures: Vec::new() }
    }

    pub(crate) fn workloads(&self) -> Vec<&'static str> {
        distinct(self.figures.iter().map(|figure| figure.workload))
    }

    pub(crate) fn column(&self, workload: &str) -> impl Iterator<Item = &Figure> {
        self.figures.iter().filter(move |figure| figure.workload == workload)
    }

    /// A variant goes by an operation of its own, so that each cell has one row of ours.
    pub(crate) fn to_tsv(&self) -> String {
        let line = |Figure { workload, contender, variant, ns, .. }: &Figure| {
            let suffix = variant.map(|variant| format!("-{variant}")).unwrap_or_default();
            format!("{}{suffix}\t{workload}\t{contender}\t{ns:.2}\n", self.operation)
        };
        self.figures.iter().map(line).collect()
    }

    pub(crate) fn to_markdown(&self) -> String {
        let workloads = self.workloads();
        let row = |label: &str, cell: &dyn Fn(&str) -> Option<String>| {
            let cells = workloads.iter().map(|workload| cell(workload).unwrap_or_default());
            format!("| {label} | {} |\n", cells.collect::<Vec<_>>().join(" | "))
        };
        let unit = if self.operation == "crc" { "GB/s" } else { "ns a record" };
        let mut text = row(&format!("{}, {unit}", self.operation), &|name| Some(name.to_owned()));
        text += &format!("|---|{}\n", "--:|".repeat(workloads.len()));
        for label in distinct(self.figures.iter().map(Figure::label)) {
            text += &row(&label, &|workload| {
                self.cell(self.column(workload).find(|figure| figure.label() == label)?)
            });
        }
        if self.figures.iter().any(Figure::is_peer) {
            text += &row("**Lead over the fastest peer**", &|workload| {
                Some(format!("**{:.2}×**", self.lead(workload)?))
            });
        }
        text
    }

    fn cell(&self, figure: &Figure) -> Option<String> {
        let number = match self.operation {
            "crc" => checksums::bytes_in(figure.workload).ok()? as f64 / figure.ns,
            _ => figure.ns,
        };
        let ratio = figure.ratio.map(|ratio| format!(" ({ratio:.1})")).unwrap_or_default();
        Some(rounded(number) + &ratio)
    }

    fn lead(&self, workload: &str) -> Option<f64> {
        let ours = self.column(workload).find(|figure| figure.is_ours())?;
        let peers = self.column(workload).filter(|figure| figure.is_peer());
        Some(peers.map(|figure| figure.ns).reduce(f64::min)? / ours.ns)
    }
}

pub(crate) fn rounded(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 100.0))
}

/// The items in the order of their first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
