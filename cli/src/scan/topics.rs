//! `--topic`: selects partitions by topic.

use std::collections::BTreeSet;

use kafka_records::log::PartitionName;

use crate::failure::{Failure, Status};
use crate::input::{Input, Inputs};
use crate::output::{Console, first_few};

/// The selected topics. An empty list selects all.
#[derive(Clone, Default, clap::Args)]
pub(crate) struct Topics {
    /// Only the partitions of these topics, such as orders,refunds; may be repeated
    #[arg(
        long = "topic",
        value_name = "NAME,...",
        value_delimiter = ',',
        help_heading = "Selection"
    )]
    names: Vec<String>,
}

impl Topics {
    pub(crate) fn names(&self) -> &[String] {
        &self.names
    }

    pub(super) fn accepts(&self, name: &PartitionName) -> bool {
        self.names.is_empty() || self.names.iter().any(|wanted| wanted == name.topic())
    }

    /// Drops the inputs of other topics, and reports each selected topic that has no input.
    pub(crate) fn narrow(&self, inputs: &mut Inputs, is_following: bool, console: &mut Console) {
        if self.names.is_empty() {
            return;
        }
        let mut present = BTreeSet::new();
        inputs.list.retain(|input: &Input| {
            let Some(name) = input.name() else {
                let title = input.title();
                console.note(format_args!("{title}: left out, since its topic is unknown"));
                return false;
            };
            present.insert(name.topic().to_owned());
            self.accepts(&name)
        });
        let absent: BTreeSet<_> = self.names.iter().filter(|&it| !present.contains(it)).collect();
        // List only the other topics. In a bucket those are not opened, and the list stays empty.
        present.retain(|name| !self.names.contains(name));
        for absent in absent {
            if is_following && !inputs.log_dirs.is_empty() {
                console.note(format_args!("--topic {absent}: waiting for its first partition"));
            } else {
                let mut message = format!("--topic {absent} matches no partition");
                if !present.is_empty() {
                    message += &format!("; other topics are {}", first_few(&present));
                }
                console.report(Failure::new(Status::UsageOrIo, message));
            }
        }
    }
}
