//! Choices driven by a fuzzer's bytes. Once the input runs out, the simplest option is chosen, so
//! no choice can fail.

use arbitrary::Unstructured;

/// Returns a number below `count`, or 0.
pub(super) fn below(input: &mut Unstructured<'_>, count: usize) -> usize {
    input.choose_index(count).unwrap_or(0)
}

pub(super) fn pick<T: Copy>(input: &mut Unstructured<'_>, options: &[T]) -> Option<T> {
    options.get(below(input, options.len())).copied()
}

/// Returns true about once in `times` calls.
pub(super) fn one_in(input: &mut Unstructured<'_>, times: usize) -> bool {
    below(input, times) + 1 == times
}

/// Returns a number from 0 to `max`. It favours small numbers, those next to a power of two and
/// those just below `max`, because varints change size and sums overflow there.
pub(super) fn number(input: &mut Unstructured<'_>, max: i64) -> i64 {
    let choice = below(input, 256) as i64;
    let small = choice >> 2;
    let number = match choice & 3 {
        0 => small,
        1 => (1 << small.min(62)) - i64::from(one_in(input, 2)),
        2 => max - small,
        _ => input.int_in_range(0..=max).unwrap_or(0),
    };
    number.clamp(0, max)
}
