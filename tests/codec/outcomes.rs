//! Counting how the cases of a property end, so that a property cannot pass by skipping them.

use std::cell::RefCell;
use std::collections::BTreeMap;

use proptest::prelude::*;
use proptest::test_runner::TestRunner;

use crate::support::seeded;

/// Runs `check` on seeded cases. It returns the name of each case's outcome.
///
/// `minimums` lists every allowed outcome, with how many cases must end in it. Any other outcome
/// fails the test.
#[track_caller]
pub(crate) fn check_cases<S: Strategy, O: IntoIterator<Item = &'static str>>(
    cases: u32,
    strategy: S,
    check: impl Fn(S::Value) -> O,
    minimums: &[(&'static str, usize)],
) {
    let counts: BTreeMap<_, usize> = minimums.iter().map(|&(outcome, _)| (outcome, 0)).collect();
    let counts = RefCell::new(counts);
    let result = TestRunner::new(seeded(cases)).run(&strategy, |value| {
        for outcome in check(value) {
            let is_allowed = counts.borrow_mut().get_mut(outcome).map(|it| *it += 1).is_some();
            prop_assert!(is_allowed, "unexpected outcome: {}", outcome);
        }
        Ok(())
    });
    if let Err(error) = result {
        panic!("{error}");
    }
    let counts = counts.into_inner();
    println!("{counts:?}");
    for (outcome, minimum) in minimums {
        assert!(
            counts[outcome] >= *minimum,
            "fewer than {minimum} cases of {outcome:?}: {counts:?}"
        );
    }
}

#[test]
#[should_panic(expected = "fewer than 1 cases of \"compared\"")]
fn an_outcome_that_is_too_rare_fails() {
    check_cases(8, Just(()), |()| ["skipped"], &[("skipped", 0), ("compared", 1)]);
}

#[test]
#[should_panic(expected = "unexpected outcome: skipped")]
fn an_outcome_that_is_not_listed_fails() {
    check_cases(8, Just(()), |()| ["skipped"], &[("compared", 0)]);
}
