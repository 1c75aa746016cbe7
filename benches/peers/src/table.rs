//! The figures of one operation, as tab-separated values or as Markdown.

use crate::checksums;
use crate::figure::Figure;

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

    /// Returns one line per figure. A variant's name is appended to the operation, so that
    /// kafka-records has one line per operation and workload. Its `encode` line is repeated as
    /// `encode-into-vec`.
    pub(crate) fn to_tsv(&self) -> String {
        let lines = |figure: &Figure| {
            let Figure { workload, contender, variant, ns, .. } = figure;
            let line = |suffix: &str| {
                format!("{}{suffix}\t{workload}\t{contender}\t{ns:.2}\n", self.operation)
            };
            match variant {
                Some(variant) => line(&format!("-{variant}")),
                None if self.operation == "encode" && figure.is_ours() => {
                    line("") + &line("-into-vec")
                }
                None => line(""),
            }
        };
        self.figures.iter().map(lines).collect()
    }

    /// Returns a table of the headline workloads and a table of the others. For compressed
    /// workloads, which are many, the second table shows only the leads.
    pub(crate) fn to_markdown(&self) -> String {
        let (headline, others): (Vec<_>, Vec<_>) =
            self.workloads().into_iter().partition(|name| is_headline(name));
        let has_peers = self.figures.iter().any(Figure::is_peer);
        let leads_only = has_peers && self.operation.contains("compress") && !headline.is_empty();
        let rest = if leads_only { self.leads_table(&others) } else { self.times_table(&others) };
        let tables = [self.times_table(&headline), rest];
        tables.into_iter().filter(|table| !table.is_empty()).collect::<Vec<_>>().join("\n")
    }

    fn times_table(&self, workloads: &[&str]) -> String {
        if workloads.is_empty() {
            return String::new();
        }
        let unit = if self.operation == "crc" { "GB/s" } else { "ns per record" };
        let mut text = heading(&format!("{}, {unit}", self.operation), workloads);
        let shown = self.figures.iter().filter(|figure| workloads.contains(&figure.workload));
        for label in distinct(shown.clone().map(Figure::label)) {
            text += &row(&label, workloads, |workload| {
                self.cell(self.column(workload).find(|figure| figure.label() == label)?)
            });
        }
        if shown.clone().any(Figure::is_rust_peer) {
            text += &row("**Lead over the fastest Rust peer**", workloads, |workload| {
                Some(format!("**{:.2}×**", self.lead(workload, Figure::is_rust_peer)?))
            });
        }
        if shown.clone().any(|figure| figure.is_peer() && !figure.is_rust_peer()) {
            text += &row("Lead over the fastest peer", workloads, |workload| {
                Some(format!("{:.2}×", self.lead(workload, Figure::is_peer)?))
            });
        }
        text
    }

    fn leads_table(&self, workloads: &[&str]) -> String {
        let names = || workloads.iter().filter_map(|name| name.split_once('-'));
        let codecs = distinct(names().map(|(codec, _)| codec));
        if codecs.is_empty() {
            return String::new();
        }
        let mut text = heading("Lead over the fastest Rust peer (and over all peers)", &codecs);
        for name in distinct(names().map(|(_, name)| name)) {
            text += &row(name, &codecs, |codec| {
                let lead = |peers| self.lead(&format!("{codec}-{name}"), peers);
                Some(format!(
                    "{:.2}× ({:.2}×)",
                    lead(Figure::is_rust_peer)?,
                    lead(Figure::is_peer)?
                ))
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

    fn lead(&self, workload: &str, is_compared: fn(&Figure) -> bool) -> Option<f64> {
        let ours = self.column(workload).find(|figure| figure.is_ours())?;
        let peers = self.column(workload).filter(|figure| is_compared(figure));
        Some(peers.map(|figure| figure.ns).reduce(f64::min)? / ours.ns)
    }
}

/// Returns true for the irregular workloads, and for `events` in each codec.
pub(crate) fn is_headline(workload: &str) -> bool {
    ["bare", "short", "trickle"].contains(&workload) || workload.ends_with("events")
}

fn heading(title: &str, columns: &[&str]) -> String {
    row(title, columns, |name| Some(name.to_owned()))
        + &format!("|---|{}\n", "--:|".repeat(columns.len()))
}

fn row(label: &str, columns: &[&str], cell: impl Fn(&str) -> Option<String>) -> String {
    let cells = columns.iter().map(|column| cell(column).unwrap_or_default());
    format!("| {label} | {} |\n", cells.collect::<Vec<_>>().join(" | "))
}

pub(crate) fn rounded(number: f64) -> String {
    format!("{number:.*}", usize::from(number < 100.0))
}

/// Returns the items without duplicates, in order of first appearance.
fn distinct<T: PartialEq>(items: impl Iterator<Item = T>) -> Vec<T> {
    let mut seen = Vec::new();
    for item in items {
        if !seen.contains(&item) {
            seen.push(item);
        }
    }
    seen
}
