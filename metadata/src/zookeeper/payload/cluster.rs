//! The cluster's id, controller, features, configs and ACLs.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Value, json};

use super::{bytes, parse, parse_json, parse_or_default, timestamp};
use crate::cluster::{Acl, AclOperation, AclPermission, Config};
use crate::zookeeper::{Error, Node};

pub(crate) fn decode_cluster_id(node: &Node) -> Result<String, Error> {
    #[derive(Deserialize)]
    struct Stored {
        id: String,
    }
    parse(node).map(|stored: Stored| stored.id)
}

pub(crate) fn encode_cluster_id(id: &str) -> Vec<u8> {
    // The one payload whose version is a string.
    bytes(json!({ "version": "1", "id": id }))
}

pub(crate) fn decode_number(node: &Node) -> Result<i32, Error> {
    serde_json::from_slice(&node.data).map_err(Error::invalid_payload)
}

pub(crate) fn encode_number(number: i32) -> Vec<u8> {
    number.to_string().into_bytes()
}

pub(crate) fn decode_controller(node: &Node) -> Result<i32, Error> {
    #[derive(Deserialize)]
    struct Stored {
        brokerid: i32,
    }
    // The oldest form is the bare id.
    decode_number(node).or_else(|_| parse(node).map(|stored: Stored| stored.brokerid))
}

pub(crate) fn encode_controller(id: i32) -> Vec<u8> {
    bytes(json!({
        "version": 2,
        "brokerid": id,
        "timestamp": timestamp(),
        "kraftControllerEpoch": -1,
    }))
}

pub(crate) fn decode_features(node: &Node) -> Result<BTreeMap<String, i16>, Error> {
    #[derive(Deserialize)]
    #[serde(untagged)]
    enum Level {
        Version1 { max_version_level: i16 },
        Version2(i16),
    }
    #[derive(Deserialize)]
    struct Stored {
        #[serde(default)]
        features: BTreeMap<String, Level>,
    }
    let stored: Stored = parse(node)?;
    let levels = stored.features.into_iter().map(|(name, level)| {
        let (Level::Version1 { max_version_level: level } | Level::Version2(level)) = level;
        (name, level)
    });
    Ok(levels.collect())
}

pub(crate) fn decode_config(node: &Node) -> Result<Config, Error> {
    let stored = if node.data.is_empty() { Value::Null } else { parse_json(node)? };
    // Kafka finds no settings in JSON of any other shape.
    match stored.get("config") {
        Some(config @ Value::Object(_)) => {
            Config::deserialize(config).map_err(Error::invalid_payload)
        }
        _ => Ok(Config::new()),
    }
}

pub(crate) fn encode_config(config: &Config) -> Vec<u8> {
    bytes(json!({ "version": 1, "config": config }))
}

pub(crate) fn encode_config_change(entity_path: &str) -> Vec<u8> {
    bytes(json!({ "version": 2, "entity_path": entity_path }))
}

/// Decodes the ACLs of one resource. The caller fills in the resource from the node's path.
pub(crate) fn decode_acls(node: &Node) -> Result<Vec<Acl>, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Entry {
        principal: String,
        permission_type: String,
        operation: String,
        host: String,
    }
    #[derive(Default, Deserialize)]
    struct Stored {
        acls: Vec<Entry>,
    }
    let stored: Stored = parse_or_default(node)?;
    let acls = stored.acls.into_iter().map(|entry| Acl {
        principal: entry.principal,
        host: entry.host,
        operation: AclOperation::from_name(&entry.operation).unwrap_or_default(),
        permission: AclPermission::from_name(&entry.permission_type).unwrap_or_default(),
        ..Acl::default()
    });
    Ok(acls.collect())
}
