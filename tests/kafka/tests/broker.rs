//! A real broker, started from the jars.

use kafka_proof::{Broker, Java};

#[test]
fn a_broker_starts_and_stops_cleanly() {
    let mut broker = Broker::start(&Java::kafka(), &[]);
    broker.stop();
    assert!(broker.log_dir().join(".kafka_cleanshutdown").exists());
}
