//! Cargo says nothing when it leaves out a suite for lack of a feature. This lists each as ignored.

macro_rules! suite {
    ($name:ident needs $($feature:literal),+) => {
        #[cfg(not(all($(feature = $feature),+)))]
        #[test]
        #[ignore = "the whole suite is left out; run `cargo test` without `-p`, or add `--all-features`"]
        fn $name() {
            panic!("this suite needs the features {:?}", [$($feature),+]);
        }
    };
}

suite!(codec needs "std", "gzip", "lz4", "snappy");
suite!(hostile needs "std", "gzip", "lz4", "snappy");
suite!(log needs "std", "compression");
suite!(simulation needs "std");

#[test]
fn every_suite_that_needs_a_feature_is_listed() {
    let suites = include_str!("../Cargo.toml").split("[[test]]\nname = \"").skip(1);
    let entries: Vec<String> = suites
        .map(|text| {
            let (name, rest) = text.split_once("\"\nrequired-features = [").unwrap();
            format!("suite!({name} needs {});", rest.split_once(']').unwrap().0)
        })
        .collect();
    assert!(!entries.is_empty());
    for entry in entries {
        assert!(include_str!("left_out.rs").contains(&entry), "add `{entry}` to this file");
    }
}
