//! The batch that the firmware of `tests/firmware` must match is the one that Kafka writes.

use kafka_proof::Java;

#[test]
fn kafka_writes_the_batch_that_the_firmware_expects() {
    let output = Java::kafka().with_package("firmware").main("firmware.Readings").output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    assert_eq!(output.stdout, include_bytes!("../../firmware/readings.batch"));
}
