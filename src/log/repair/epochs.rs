//! Finds the batches whose leader epoch is corrupt. No checksum covers that field, and a recovering
//! broker would trust it.

use alloc::collections::BTreeMap;

use crate::log::files::LeaderEpochs;

/// A checkpoint that was copied before its log may lack this many epochs.
const FEW_ELECTIONS: u32 = 16;

/// Compares each batch's epoch with those of its two neighbours.
pub(super) struct EpochCheck<'a> {
    checkpoint: Option<&'a LeaderEpochs>,
    before: i32,
    /// The offset and epoch of the latest batch, which is checked when the next one arrives.
    middle: Option<(i64, i32)>,
    /// The corrected epochs, by the last offset of the batch.
    pub(super) corrections: BTreeMap<i64, i32>,
}

impl<'a> EpochCheck<'a> {
    pub(super) fn new(checkpoint: Option<&'a LeaderEpochs>) -> Self {
        Self { checkpoint, before: -1, middle: None, corrections: BTreeMap::new() }
    }

    /// Adds the next batch. A batch without an epoch is ignored.
    pub(super) fn take(&mut self, offset: i64, epoch: i32) {
        if epoch != -1 {
            self.check_middle(if epoch < 0 { i32::MAX } else { epoch });
            self.middle = Some((offset, epoch));
        }
    }

    pub(super) fn finish(mut self) -> BTreeMap<i64, i32> {
        self.check_middle(i32::MAX);
        self.corrections
    }

    /// Checks the middle batch. Its epoch is wrong if the neighbours are in order and it does not
    /// lie between them, unless the checkpoint confirms it.
    fn check_middle(&mut self, after: i32) {
        let Some((offset, mut epoch)) = self.middle.take() else { return };
        let listed = self.checkpoint.and_then(|checkpoint| checkpoint.epoch_at(offset));
        let fitting = self.before..=after;
        if !fitting.is_empty() && !fitting.contains(&epoch) && listed != Some(epoch) {
            let nearest = if self.before < 0 && after < i32::MAX { after } else { self.before };
            epoch = listed.filter(|listed| fitting.contains(listed)).unwrap_or(nearest);
            self.corrections.insert(offset, epoch);
        } else if let Some(listed) = listed.filter(|listed| fitting.contains(listed))
            // A broker syncs the checkpoint before it appends in a new epoch. So a last batch is
            // corrupt if it is alone in its epoch, and one bit or far away from the checkpoint's.
            && ((listed ^ epoch).count_ones() == 1 || epoch.abs_diff(listed) > FEW_ELECTIONS)
            && epoch != self.before
            && after == i32::MAX
        {
            epoch = listed;
            self.corrections.insert(offset, epoch);
        }
        self.before = epoch;
    }
}

#[cfg(test)]
mod tests {
    use alloc::vec::Vec;

    use super::*;

    fn corrections(epochs: &[i32], checkpoint: &str) -> Vec<(i64, i32)> {
        let checkpoint = LeaderEpochs::parse(checkpoint.as_bytes()).unwrap();
        let mut check = EpochCheck::new(Some(&checkpoint));
        (0..).zip(epochs).for_each(|(offset, &epoch)| check.take(offset, epoch));
        check.finish().into_iter().collect()
    }

    #[test]
    fn an_epoch_that_does_not_fit_its_neighbours_is_corrected() {
        assert_eq!(corrections(&[1, 1, 9, 2, 2], ""), [(2, 1)]);
        assert_eq!(corrections(&[1, 1, 9, 2, 2], "0\n2\n1 0\n2 2\n"), [(2, 2)]);
        assert_eq!(corrections(&[5, 5, 1, 5], ""), [(2, 5)]);
        assert_eq!(corrections(&[64, 3, 3], ""), [(0, 3)]);
        assert_eq!(corrections(&[3, 3, i32::MIN + 3], ""), [(2, 3)]);
    }

    #[test]
    fn the_checkpoint_decides_which_of_two_neighbours_is_wrong() {
        assert_eq!(corrections(&[3, 5, 4, 5], "0\n2\n3 0\n5 1\n"), [(2, 5)]);
    }

    #[test]
    fn a_lone_epoch_that_is_one_bit_from_the_checkpoints_is_corrected() {
        let checkpoint = "0\n1\n2 0\n";
        assert_eq!(corrections(&[2, 2, 34], checkpoint), [(2, 2)]);
        assert_eq!(corrections(&[2, 34, 34], checkpoint), []);
        assert_eq!(corrections(&[2, 2, 4], checkpoint), []);
        assert_eq!(corrections(&[2, 3, 4], checkpoint), []);
    }

    #[test]
    fn rising_epochs_and_batches_without_one_stay() {
        assert_eq!(corrections(&[-1, 0, 0, -1, 7], ""), []);
    }
}
