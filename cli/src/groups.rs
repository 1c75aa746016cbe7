//! `groups`: committed offsets and lag.

use std::io;
use std::path::PathBuf;

use kafka_records_metadata::groups::{CommittedOffset, Group, Groups};
use serde::Serialize;

use crate::args::FormatArg;
use crate::failure::Failure;
use crate::output::Column::{Left, Right};
use crate::output::{Console, Table, Time, or_dash};
use crate::replay::ReplayArgs;

const EXAMPLES: &str = "\
Examples:
  kafka-records groups /var/lib/kafka
  kafka-records groups /var/lib/kafka --format jsonl | jq 'select(.lag > 1000)'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A log directory, a directory of log directories, or one partition of __consumer_offsets
    path: PathBuf,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    replay: ReplayArgs,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Row<'a> {
    Group {
        group: &'a str,
        kind: &'a str,
        protocol_type: Option<&'a str>,
        epoch: Option<i32>,
    },
    Member {
        group: &'a str,
        member_id: &'a str,
        client_id: &'a str,
        client_host: &'a str,
        instance_id: Option<&'a str>,
    },
    Offset {
        group: &'a str,
        topic: &'a str,
        partition: i32,
        offset: i64,
        end_offset: Option<i64>,
        lag: Option<i64>,
        leader_epoch: Option<i32>,
        metadata: &'a str,
        commit_timestamp: i64,
    },
}

pub(crate) fn run(args: &Args, console: &mut Console) -> Result<(), Failure> {
    let groups = args.replay.run(console, |options| Groups::read(&args.path, options))?.view;
    if args.format.is_json() {
        groups.iter().try_for_each(|(id, group)| print_json(id, &group, console))?;
    } else if groups.iter().next().is_none() {
        console.note("no groups were found");
    } else {
        print_table(&groups, console)?;
    }
    Ok(())
}

fn print_json(id: &str, group: &Group, console: &mut Console) -> io::Result<()> {
    console.json_line(&Row::Group {
        group: id,
        kind: group.kind.name(),
        protocol_type: group.protocol_type.as_deref(),
        epoch: group.epoch,
    })?;
    for (member_id, member) in &group.members {
        console.json_line(&Row::Member {
            group: id,
            member_id,
            client_id: &member.client_id,
            client_host: &member.client_host,
            instance_id: member.instance_id.as_deref(),
        })?;
    }
    for (name, committed) in &group.offsets {
        console.json_line(&Row::Offset {
            group: id,
            topic: &name.topic,
            partition: name.partition,
            offset: committed.offset,
            end_offset: committed.end_offset,
            lag: committed.lag(),
            leader_epoch: committed.leader_epoch,
            metadata: &committed.metadata,
            commit_timestamp: committed.commit_timestamp,
        })?;
    }
    Ok(())
}

/// Prints a row for each committed offset, and one for each group that has none.
fn print_table(groups: &Groups, console: &mut Console) -> io::Result<()> {
    let mut table = Table::new(&[
        Left("GROUP"),
        Left("KIND"),
        Right("MEMBERS"),
        Left("PARTITION"),
        Right("OFFSET"),
        Right("END"),
        Right("LAG"),
        Left("COMMITTED"),
    ]);
    for (id, group) in groups.iter() {
        for entry in group.offsets.iter().map(Some).chain(group.offsets.is_empty().then_some(None))
        {
            let (partition, committed) = entry.unzip();
            table.row(
                console,
                &[
                    &id,
                    &group.kind.name(),
                    &group.members.len(),
                    &or_dash(partition),
                    &or_dash(committed.map(|committed| committed.offset)),
                    &or_dash(committed.and_then(|committed| committed.end_offset)),
                    &or_dash(committed.and_then(CommittedOffset::lag)),
                    &or_dash(committed.map(|committed| Time(committed.commit_timestamp))),
                ],
            )?;
        }
    }
    table.print(console)
}
