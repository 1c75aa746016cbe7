//! Rewriting the generated parts of `docs/performance.md`, and its chart.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result};
use kafka_records::crc::Kernel;

use crate::chart;
use crate::table::Table;
use crate::tools::{self, output_of};

pub(crate) fn rewrite(tables: &[Table]) -> Result<()> {
    let page = tools::path("../../docs/performance.md");
    let mut text = fs::read_to_string(&page)?;
    replace(&mut text, "setup", &setup()?)?;
    for table in tables {
        replace(&mut text, table.operation, &table.to_markdown())?;
    }
    fs::write(&page, text)?;

    let find = |operation| tables.iter().find(|table| table.operation == operation);
    if let (Some(decode), Some(encode)) = (find("decode"), find("encode")) {
        fs::write(page.with_extension("svg"), chart::draw(&[decode, encode]))?;
    }
    Ok(())
}

/// Replaces the text between the comments `<!-- NAME -->` and `<!-- end -->`.
fn replace(text: &mut String, name: &str, content: &str) -> Result<()> {
    let marker = format!("<!-- {name} -->\n");
    let start = text.find(&marker).with_context(|| format!("the page lacks {marker}"))?;
    let start = start + marker.len();
    let length = text[start..].find("<!-- end -->").context("the page lacks an end marker")?;
    text.replace_range(start..start + length, &format!("\n{content}\n"));
    Ok(())
}

fn setup() -> Result<String> {
    let cpuinfo = fs::read_to_string("/proc/cpuinfo").unwrap_or_default();
    let cpu = |key: &str| {
        let mut fields = cpuinfo.lines().filter_map(|line| line.split_once(':'));
        fields.find(|(name, _)| name.trim() == key).map_or("unknown", |(_, value)| value.trim())
    };
    let (model, family, number) = (cpu("model name"), cpu("cpu family"), cpu("model"));
    let cores = std::thread::available_parallelism()?;
    let kernel = Kernel::best().name();

    let rust = output_of(Command::new("rustc").arg("--version"))?;
    let java = output_of(tools::java()?.arg("--version"))?;
    let go = output_of(Command::new("go").args(["env", "GOVERSION"]))?;
    let toolchains = [&rust, &java, &go].map(|text| first_words(text, 2)).join(", ");

    let crates = output_of(
        Command::new("cargo")
            .args(["tree", "--depth=1", "--prefix=none"])
            .current_dir(tools::path("")),
    )?;
    let is_peer =
        |line: &&str| ["-protocol ", "barnabas", "crc"].iter().any(|name| line.contains(name));
    let mut peers: Vec<_> =
        crates.lines().filter(is_peer).map(|line| first_words(line, 2)).collect();
    peers.push(format!("franz-go {}", text_between("go/go.mod", "twmb/franz-go ", '\n')?));
    peers.push(format!(
        "Kafka {}",
        text_between("../../tests/kafka/pom.xml", "<kafka.version>", '<')?
    ));
    Ok(format!(
        "- Machine: {cores} cores of {model} (family {family}, model {number}); CRC kernel `{kernel}`.\n\
         - Toolchains: {toolchains}.\n\
         - Peers: {}.\n",
        peers.join(", ")
    ))
}

fn first_words(text: &str, count: usize) -> String {
    text.split_whitespace().take(count).collect::<Vec<_>>().join(" ")
}

fn text_between(file: &str, start: &str, end: char) -> Result<String> {
    let text = fs::read_to_string(tools::path(file))?;
    let found = text.split_once(start).and_then(|(_, rest)| rest.split(end).next());
    Ok(found.with_context(|| format!("{file} lacks {start}"))?.to_owned())
}
