//! What Apache Kafka keeps about itself.
