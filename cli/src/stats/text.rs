//! Prints the statistics as tables and charts.

use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use indicatif::{HumanCount, HumanDuration};

use super::keys::{Counter, Ranking};
use super::tally::{Amount, Tally, age};
use crate::input::Input;
use crate::output::Column::{Left, Right};
use crate::output::{Column, Console, Count, Escaped, Size, Table, Time, or_dash, style};

/// The width of a chart's longest bar, in characters.
const BAR_WIDTH: u64 = 40;
const EIGHTHS: [&str; 8] = ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"];

pub(super) fn print(
    console: &mut Console,
    partitions: &[(&Input, Tally)],
    total: &Tally,
) -> io::Result<()> {
    print_partitions(console, partitions, total)?;
    if !total.codecs.is_empty() {
        print_codecs(console, total)?;
        let sizes =
            total.batch_sizes.iter().map(|(&size, &batches)| (Size(size).to_string(), batches));
        print_chart(console, "Batch sizes", [Right("UP TO"), Right("BATCHES")], sizes.collect())?;
    }
    if total.times.is_some() {
        let width = jiff::SignedDuration::from_millis(total.timeline.width());
        let title = format!("Records over time, in steps of {width:#}");
        let times =
            total.timeline.buckets().map(|(start, records)| (Time(start).to_string(), records));
        print_chart(console, &title, [Left("FROM"), Right("RECORDS")], times.collect())?;
    }
    let (by_records, by_size) = (&total.heaviest.by_records, &total.heaviest.by_size);
    let others = Count(by_records.others_at_most, "record");
    print_keys(console, "Keys with the most records", by_records, &others, partitions)?;
    let others = Size(by_size.others_at_most);
    print_keys(console, "Keys with the most bytes", by_size, &others, partitions)?;
    // Last, so that a hanging transaction is what stays on the screen.
    print_open_transactions(console, partitions)
}

fn print_title(console: &mut Console, style: anstyle::Style, title: &str) -> io::Result<()> {
    let title = console.paint(style, title);
    writeln!(console, "\n{title}")
}

fn ratio(amount: Amount) -> String {
    or_dash(amount.ratio().map(|ratio| format!("{ratio:.2}")))
}

fn print_partitions(
    console: &mut Console,
    partitions: &[(&Input, Tally)],
    total: &Tally,
) -> io::Result<()> {
    let mut table = Table::new(&[
        Left("PARTITION"),
        Right("RECORDS"),
        Right("BATCHES"),
        Right("SIZE"),
        Right("RATIO"),
        Right("TOMBSTONES"),
        Right("PRODUCERS"),
        Left("CODECS"),
    ]);
    let rows = partitions.iter().map(|(input, tally)| (input.title(), tally));
    for (title, tally) in rows.chain((partitions.len() > 1).then(|| ("total".into(), total))) {
        let (amount, codecs) = (tally.amount(), tally.codecs.keys().copied().collect::<Vec<_>>());
        table.row(
            console,
            &[
                &title,
                &HumanCount(amount.records),
                &HumanCount(amount.batches),
                &Size(amount.size),
                &ratio(amount),
                &HumanCount(tally.tombstones),
                &HumanCount(tally.producers.len() as u64),
                &codecs.join(","),
            ],
        )?;
    }
    table.print(console)
}

fn print_codecs(console: &mut Console, total: &Tally) -> io::Result<()> {
    print_title(console, style::NAME, "Codecs")?;
    let mut table = Table::new(&[
        Left("CODEC"),
        Right("RECORDS"),
        Right("BATCHES"),
        Right("SIZE"),
        Right("UNCOMPRESSED"),
        Right("RATIO"),
    ]);
    for (codec, &amount) in &total.codecs {
        let (records, batches) = (HumanCount(amount.records), HumanCount(amount.batches));
        let (stored, uncompressed) = (Size(amount.size), Size(amount.uncompressed_size));
        table.row(console, &[codec, &records, &batches, &stored, &uncompressed, &ratio(amount)])?;
    }
    table.print(console)
}

fn print_chart(
    console: &mut Console,
    title: &str,
    [label, count]: [Column; 2],
    rows: Vec<(String, u64)>,
) -> io::Result<()> {
    print_title(console, style::NAME, title)?;
    let mut table = Table::new(&[label, count, Left("")]);
    let largest = rows.iter().fold(1, |largest, &(_, count)| count.max(largest));
    for (label, count) in rows {
        let eighths = count.saturating_mul(BAR_WIDTH * 8).div_ceil(largest) as usize;
        let bar = "█".repeat(eighths / 8) + EIGHTHS[eighths % 8];
        table.row(console, &[&label, &HumanCount(count), &bar])?;
    }
    table.print(console)
}

fn print_keys(
    console: &mut Console,
    title: &str,
    ranking: &Ranking,
    others_at_most: &dyn Display,
    partitions: &[(&Input, Tally)],
) -> io::Result<()> {
    if ranking.keys.is_empty() {
        return Ok(());
    }
    let caveat = match (ranking.may_lack_a_key(), ranking.is_estimate()) {
        (true, _) => format!(" (an estimate: another key may have up to {others_at_most})"),
        (false, true) => " (a range is an estimate)".into(),
        (false, false) => String::new(),
    };
    print_title(console, style::NAME, &format!("{title}{caveat}"))?;
    let mut table = Table::new(&[Left("PARTITION"), Right("RECORDS"), Right("SIZE"), Left("KEY")]);
    for (input, key) in &ranking.keys {
        let (least, most) = (key.counted, key.at_most());
        let range = |least: &dyn Display, most: &dyn Display| {
            if key.is_estimate() { format!("{least} to {most}") } else { least.to_string() }
        };
        let records = range(&HumanCount(least.records), &HumanCount(most.records));
        let size = range(&Size(least.size), &Size(most.size));
        let title = or_dash(partitions.get(*input).map(|(input, _)| input.title()));
        table.row(console, &[&title, &records, &size, &key_text(key)])?;
    }
    table.print(console)
}

fn key_text(key: &Counter) -> String {
    match key.shown() {
        [] => r#""""#.into(),
        start if key.is_cut() => {
            format!("{}... ({})", Escaped::new(start), Size(key.key_size.into()))
        }
        whole => Escaped::new(whole).to_string(),
    }
}

fn print_open_transactions(
    console: &mut Console,
    partitions: &[(&Input, Tally)],
) -> io::Result<()> {
    let mut open = Vec::new();
    for (input, tally) in partitions {
        open.extend(tally.open_transactions.iter().map(|it| (it, input, tally.end_offset)));
    }
    if open.is_empty() {
        return print_title(console, style::GOOD, "No open transactions");
    }
    open.sort_by_key(|(transaction, ..)| transaction.first_timestamp());
    print_title(console, style::NOTE, "Open transactions, oldest first")?;
    let mut table = Table::new(&[
        Left("PARTITION"),
        Right("PRODUCER"),
        Right("EPOCH"),
        Right("FIRST OFFSET"),
        Right("RECORDS"),
        Right("HELD BACK"),
        Left("SINCE"),
        Left("AGE"),
    ]);
    for (transaction, input, end_offset) in open {
        let age =
            age(transaction).map(|age| HumanDuration(Duration::from_millis(age.unsigned_abs())));
        let held_back = end_offset.map(|end| HumanCount(end.abs_diff(transaction.first_offset())));
        table.row(
            console,
            &[
                &input.title(),
                &transaction.producer_id(),
                &transaction.producer_epoch(),
                &transaction.first_offset(),
                &HumanCount(transaction.records()),
                &or_dash(held_back),
                &Time(transaction.first_timestamp()),
                &or_dash(age),
            ],
        )?;
    }
    table.print(console)
}
