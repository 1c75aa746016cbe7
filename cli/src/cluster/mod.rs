//! `cluster`: brokers, topics, configs and ACLs, from a KRaft metadata log or from ZooKeeper.

mod json;
mod login;
mod text;
mod view;
mod zookeeper;

use std::path::{Path, PathBuf};
use std::time::Duration;

use kafka_records_metadata::Replay;
use kafka_records_metadata::cluster::Cluster;

use crate::args::FormatArg;
use crate::failure::{Failure, Status};
use crate::output::Console;
use crate::replay::ReplayArgs;
use view::View;

const EXAMPLES: &str = "\
Examples:
  kafka-records cluster /var/lib/kafka
  kafka-records cluster /var/lib/kafka/__cluster_metadata-0 --as-of 1200
  kafka-records cluster --zookeeper zk1:2181,zk2:2181/kafka
  kafka-records cluster --zookeeper zk1 --zookeeper-user kafka --zookeeper-password-file password.txt
  kafka-records cluster /var/lib/kafka --format jsonl | jq 'select(.isOffline)'";

#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub(crate) struct Args {
    /// A node's log directory, its __cluster_metadata-0 directory, or one snapshot or segment of
    /// that
    #[arg(required_unless_present = "zookeeper")]
    path: Option<PathBuf>,

    /// Read the metadata from ZooKeeper instead; give the brokers' zookeeper.connect setting
    #[arg(long, value_name = "HOSTS[/CHROOT]", conflicts_with_all = ["path", "as_of", "skip_damaged"])]
    zookeeper: Option<String>,

    /// The ZooKeeper session timeout; the client leaves a server that is silent for two fifths of
    /// it
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 10,
        value_parser = clap::value_parser!(u32).range(1..),
        conflicts_with = "path"
    )]
    zookeeper_timeout: u32,

    /// Show the cluster as it was after the metadata record at this offset
    #[arg(long, value_name = "OFFSET", value_parser = clap::value_parser!(i64).range(0..))]
    as_of: Option<i64>,

    /// Print passwords, keys and credentials too
    #[arg(long)]
    show_secrets: bool,

    #[command(flatten)]
    format: FormatArg,

    #[command(flatten)]
    replay: ReplayArgs,

    #[command(flatten)]
    login: login::LoginArgs,
}

pub(crate) fn run(args: &Args, console: &mut Console) -> Result<(), Failure> {
    let (cluster, last_offset) = match (&args.zookeeper, &args.path) {
        (Some(address), _) => {
            let timeout = Duration::from_secs(args.zookeeper_timeout.into());
            (zookeeper::read(address, timeout, &args.login, console)?, None)
        }
        (None, Some(path)) => {
            let replay = args.replay.run(console, |options| match args.as_of {
                Some(offset) => Cluster::read_as_of(path, offset, options),
                None => Cluster::read(path, options),
            })?;
            check_last_offset(&replay, path, args.as_of, console)?;
            (replay.view, replay.last_offset)
        }
        (None, None) => return Err(Failure::new(Status::UsageOrIo, "give a PATH or --zookeeper")),
    };
    let view = View { cluster: &cluster, last_offset, show_secrets: args.show_secrets };
    if args.format.is_json() {
        Ok(json::print(view, console)?)
    } else {
        Ok(text::print(view, console)?)
    }
}

/// Fails on an empty metadata log, which would look like an empty cluster. Prints a note if the log
/// ends before the `--as-of` offset.
fn check_last_offset(
    replay: &Replay<Cluster>,
    path: &Path,
    as_of: Option<i64>,
    console: &mut Console,
) -> Result<(), Failure> {
    let path = path.display();
    match (replay.last_offset, as_of) {
        // The snapshot written by `kafka-storage.sh format` has records, but no offset.
        (None, _) if replay.problems.is_empty() && replay.view.features.is_empty() => {
            let message = format!(
                "{path}: the metadata log holds no records; give the directory of another node"
            );
            return Err(Failure::new(Status::UsageOrIo, message));
        }
        (Some(last), Some(wanted)) if last < wanted => {
            console.note(format_args!("{path}: the view ends at offset {last}, before {wanted}"));
        }
        _ => {}
    }
    Ok(())
}
