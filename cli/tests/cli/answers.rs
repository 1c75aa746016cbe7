//! Compares the rows of `cluster` and `groups` with Kafka's answers, which have fewer fields.

use serde_json::Value;

/// Asserts that, for each type of row in `answers`, `rows` has the same ones and no others.
pub(crate) fn assert_agree(rows: &str, answers: &str) {
    let parse = |text: &str| -> Vec<Value> {
        text.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    };
    let (mut rows, answers) = (parse(rows), parse(answers));
    assert!(!answers.is_empty());
    rows.retain(|row| answers.iter().any(|answer| answer["type"] == row["type"]));
    let mut missing = Vec::new();
    for answer in &answers {
        match rows.iter().position(|row| includes(row, answer)) {
            Some(found) => drop(rows.remove(found)),
            None => missing.push(answer.to_string()),
        }
    }
    let extra: Vec<_> = rows.iter().map(Value::to_string).collect();
    assert!(
        missing.is_empty() && extra.is_empty(),
        "only Kafka says:\n{}\nonly we say:\n{}",
        missing.join("\n"),
        extra.join("\n"),
    );
}

/// Returns whether `ours` equals `theirs`, ignoring extra fields in its objects.
pub(crate) fn includes(ours: &Value, theirs: &Value) -> bool {
    match (ours, theirs) {
        (Value::Object(ours), Value::Object(theirs)) => {
            theirs.iter().all(|(name, b)| ours.get(name).is_some_and(|a| includes(a, b)))
        }
        (Value::Array(ours), Value::Array(theirs)) => {
            ours.len() == theirs.len() && ours.iter().zip(theirs).all(|(a, b)| includes(a, b))
        }
        _ => ours == theirs,
    }
}
