//! Prints a cluster as tables. Its health comes last, so that it stays on the screen.

use std::io::{self, Write};

use kafka_records_metadata::cluster::{Cluster, Partition};

use super::view::View;
use crate::output::Column::{Left, Right};
use crate::output::{Column, Console, Count, Escaped, Table, or_dash, style};

pub(super) fn print(view: View<'_>, console: &mut Console) -> io::Result<()> {
    let cluster = view.cluster;
    let controller = cluster.controller.map(|found| format!("{}, epoch {}", found.id, found.epoch));
    writeln!(console, "Cluster id: {}", or_dash(cluster.id.as_ref().map(Escaped::new)))?;
    writeln!(console, "Controller: {}", or_dash(controller))?;
    if let Some(offset) = view.last_offset {
        writeln!(console, "As of offset: {offset}")?;
    }
    let features = cluster.features.iter().map(|(name, level)| [name.clone(), level.to_string()]);
    section(console, [Left("FEATURE"), Right("LEVEL")], features)?;
    brokers(cluster, console)?;
    topics(cluster, console)?;
    configs(view, console)?;
    acls(cluster, console)?;
    health(cluster, console)
}

/// Prints a blank line and a table, unless there are no rows.
fn section<const N: usize>(
    console: &mut Console,
    columns: [Column; N],
    rows: impl Iterator<Item = [String; N]>,
) -> io::Result<()> {
    let mut table = Table::new(&columns);
    for (index, row) in rows.enumerate() {
        if index == 0 {
            writeln!(console)?;
        }
        table.row(console, &row.each_ref().map(|cell| cell as _))?;
    }
    table.print(console)
}

fn brokers(cluster: &Cluster, console: &mut Console) -> io::Result<()> {
    let columns = [Right("BROKER"), Left("STATE"), Right("EPOCH"), Left("RACK"), Left("ENDPOINTS")];
    let rows = cluster.brokers.iter().map(|(id, broker)| {
        let state = match (broker.fenced, broker.in_controlled_shutdown) {
            (true, _) => "fenced",
            (false, true) => "stopping",
            (false, false) => "live",
        };
        [
            id.to_string(),
            state.into(),
            broker.epoch.to_string(),
            or_dash(broker.rack.as_ref()),
            list(&broker.endpoints),
        ]
    });
    section(console, columns, rows)
}

fn topics(cluster: &Cluster, console: &mut Console) -> io::Result<()> {
    let rows = cluster
        .topics
        .iter()
        .map(|(name, topic)| [name.clone(), or_dash(topic.id), topic.partitions.len().to_string()]);
    section(console, [Left("TOPIC"), Left("ID"), Right("PARTITIONS")], rows)?;

    let columns = [
        Left("PARTITION"),
        Right("LEADER"),
        Right("EPOCH"),
        Left("REPLICAS"),
        Left("ISR"),
        Left("STATE"),
    ];
    let rows = cluster.topics.iter().flat_map(|(name, topic)| {
        topic.partitions.iter().map(move |(number, partition)| {
            [
                format!("{name}-{number}"),
                or_dash(partition.leader),
                partition.leader_epoch.to_string(),
                list(&partition.replicas),
                list(&partition.isr),
                state(cluster, partition),
            ]
        })
    });
    section(console, columns, rows)
}

fn state(cluster: &Cluster, partition: &Partition) -> String {
    let naming =
        |what, brokers: &[i32]| (!brokers.is_empty()).then(|| format!("{what} {}", list(brokers)));
    let states = [
        cluster.is_offline(partition).then(|| "offline".into()),
        partition.is_under_replicated().then(|| "under-replicated".into()),
        naming("adding", &partition.adding_replicas),
        naming("removing", &partition.removing_replicas),
        naming("eligible", &partition.eligible_leader_replicas),
        naming("last known eligible", &partition.last_known_elr),
    ];
    states.into_iter().flatten().reduce(|all, next| all + "; " + &next).unwrap_or("ok".into())
}

fn configs(view: View<'_>, console: &mut Console) -> io::Result<()> {
    let rows = view.settings().map(|setting| {
        let (kind, name) = setting.resource();
        let names = [name].into_iter().chain(setting.client_id());
        [
            kind.into(),
            list(names.map(|name| name.unwrap_or("(default)"))),
            setting.key.into(),
            setting.value.unwrap_or("(hidden)").into(),
        ]
    });
    section(console, [Left("CONFIG OF"), Left("NAME"), Left("KEY"), Left("VALUE")], rows)
}

fn acls(cluster: &Cluster, console: &mut Console) -> io::Result<()> {
    let columns = ["ACL", "PRINCIPAL", "HOST", "OPERATION", "RESOURCE", "PATTERN", "NAME"];
    let rows = cluster.acls.iter().map(|acl| {
        [
            acl.permission.to_string(),
            acl.principal.clone(),
            acl.host.clone(),
            acl.operation.to_string(),
            acl.resource_type.to_string(),
            acl.pattern_type.to_string(),
            acl.resource_name.clone(),
        ]
    });
    section(console, columns.map(Left), rows)
}

fn health(cluster: &Cluster, console: &mut Console) -> io::Result<()> {
    let count = |test: &dyn Fn(&Partition) -> bool| {
        let partitions = cluster.topics.values().flat_map(|topic| topic.partitions.values());
        partitions.filter(|partition| test(partition)).count() as u64
    };
    let offline = count(&|partition| cluster.is_offline(partition));
    let under_replicated = count(&Partition::is_under_replicated);
    let line = format!(
        "{}: {offline} offline, {under_replicated} under-replicated, {} being reassigned",
        Count(count(&|_| true), "partition"),
        count(&Partition::is_reassigning),
    );
    let colour = match (offline, under_replicated) {
        (0, 0) => style::GOOD,
        (0, _) => style::NOTE,
        _ => style::BAD,
    };
    let line = console.paint(colour, line);
    writeln!(console, "\n{line}")
}

fn list(items: impl IntoIterator<Item = impl ToString>) -> String {
    let items = items.into_iter().map(|item| item.to_string());
    or_dash(items.reduce(|all, next| all + "," + &next))
}
