//! The flags and error handling that `cluster` and `groups` share.

use kafka_records_metadata::{Replay, ReplayError, ReplayErrorKind, ReplayOptions};

use crate::args::Limits;
use crate::failure::{Failure, Status};
use crate::output::Console;

/// The flags that say how a log is replayed.
#[derive(Clone, Copy, clap::Args)]
pub(crate) struct ReplayArgs {
    /// Continue past damage and unreadable files; the output may then be wrong
    #[arg(long)]
    skip_damaged: bool,

    #[command(flatten)]
    limits: Limits,
}

impl ReplayArgs {
    /// Runs a replay, and reports the problems that it skipped.
    pub(crate) fn run<T>(
        self,
        console: &mut Console,
        replay: impl FnOnce(ReplayOptions) -> Result<Replay<T>, ReplayError>,
    ) -> Result<Replay<T>, Failure> {
        match replay(self.limits.replay_options().skip_damage(self.skip_damaged)) {
            Ok(replay) => {
                replay.problems.iter().for_each(|problem| console.report(failure(problem)));
                Ok(replay)
            }
            Err(error) if error.is_damage() && !self.skip_damaged => {
                let message = format!("{error}; --skip-damaged goes on past it");
                Err(Failure::new(Status::DataFault, message))
            }
            Err(error) => Err(failure(&error)),
        }
    }
}

fn failure(error: &ReplayError) -> Failure {
    match error.kind() {
        ReplayErrorKind::Log(error) => error.fault().into(),
        _ if error.is_damage() => Failure::new(Status::DataFault, error),
        ReplayErrorKind::Record { error: cause, .. } if cause.is_unknown() => {
            Failure::new(Status::Success, format!("{error}; all such records are left out"))
        }
        ReplayErrorKind::Record { .. } => Failure::new(Status::DataFault, error),
        ReplayErrorKind::MovedGroups { .. }
        | ReplayErrorKind::AbsentPartitions { .. }
        | ReplayErrorKind::OutOfSync { .. } => Failure::new(Status::Success, error),
        _ => Failure::new(Status::UsageOrIo, error),
    }
}
