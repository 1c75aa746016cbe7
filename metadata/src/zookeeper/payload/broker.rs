//! A broker's registration, and its report of a failed log directory.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::json;

use super::{bytes, parse, timestamp};
use crate::cluster::{Broker, Endpoint, SECURITY_PROTOCOLS};
use crate::zookeeper::{Error, ErrorKind, Node};

const PLAINTEXT: &str = "PLAINTEXT";

pub(crate) fn decode_broker(node: &Node) -> Result<Broker, Error> {
    #[derive(Deserialize)]
    struct Stored {
        host: Option<String>,
        port: Option<i32>,
        /// From version 2.
        endpoints: Option<Vec<String>>,
        /// From version 3.
        rack: Option<String>,
        /// From version 4. Until then a listener was named after its protocol.
        #[serde(default)]
        listener_security_protocol_map: BTreeMap<String, String>,
    }
    let stored: Stored = parse(node)?;
    let addresses = match (stored.endpoints, stored.host, stored.port) {
        (Some(endpoints), ..) => endpoints,
        (None, Some(host), Some(port)) => vec![format!("{PLAINTEXT}://{host}:{port}")],
        _ => return Err(Error::invalid_payload("neither endpoints nor a host and a port")),
    };
    let endpoints = addresses.iter().map(|address| {
        parse_endpoint(address, &stored.listener_security_protocol_map)
            .ok_or_else(|| Error::invalid_payload(format!("{address:?} is not NAME://HOST:PORT")))
    });
    Ok(Broker {
        endpoints: endpoints.collect::<Result<_, _>>()?,
        rack: stored.rack,
        epoch: node.created_zxid,
        ..Broker::default()
    })
}

fn parse_endpoint(address: &str, protocols: &BTreeMap<String, String>) -> Option<Endpoint> {
    let (listener, socket) = address.split_once("://")?;
    let (host, port) = socket.rsplit_once(':')?;
    let host = host.trim_start_matches('[').trim_end_matches(']');
    let protocol = protocols.get(listener).map_or(listener, String::as_str);
    Some(Endpoint::new(listener, host, port.parse().ok()?, protocol))
}

pub(crate) fn encode_broker(broker: &Broker) -> Result<Vec<u8>, Error> {
    let mut protocols = BTreeMap::new();
    let mut addresses = Vec::new();
    for Endpoint { listener, host, port, security_protocol } in &broker.endpoints {
        // Kafka looks the protocol up under the listener's name in upper case.
        let listener = listener.to_uppercase();
        let address = Endpoint::new(&listener, host, *port, security_protocol).to_string();
        // A registration that Kafka cannot parse would stop its controller.
        let is_legal = |byte: u8| byte.is_ascii_alphanumeric() || b"-%._:".contains(&byte);
        let fault = if host.is_empty() || !host.bytes().all(is_legal) {
            "the host is no name or address"
        } else if !SECURITY_PROTOCOLS.contains(&security_protocol.as_str()) {
            "the security protocol is not PLAINTEXT, SSL, SASL_PLAINTEXT or SASL_SSL"
        } else if listener.is_empty() || protocols.insert(listener, security_protocol).is_some() {
            "each listener needs a name of its own"
        } else {
            addresses.push(address);
            continue;
        };
        return Err(Error::new(ErrorKind::InvalidInput, format!("endpoint {address}: {fault}")));
    }
    let plain = broker.endpoints.iter().find(|endpoint| endpoint.security_protocol == PLAINTEXT);
    let mut payload = json!({
        "version": 5,
        "host": plain.map(|endpoint| &endpoint.host),
        "port": plain.map_or(-1, |endpoint| i32::from(endpoint.port)),
        "jmx_port": -1,
        "timestamp": timestamp(),
        "endpoints": addresses,
        "listener_security_protocol_map": protocols,
        "features": {},
    });
    if let (Some(fields), Some(rack)) = (payload.as_object_mut(), &broker.rack) {
        fields.insert("rack".to_owned(), json!(rack));
    }
    Ok(bytes(payload))
}

pub(crate) fn decode_log_dir_failure(node: &Node) -> Result<i32, Error> {
    #[derive(Deserialize)]
    struct Stored {
        broker: i32,
    }
    parse(node).map(|stored: Stored| stored.broker)
}

pub(crate) fn encode_log_dir_failure(broker: i32) -> Vec<u8> {
    bytes(json!({ "version": 1, "broker": broker, "event": 1 }))
}
