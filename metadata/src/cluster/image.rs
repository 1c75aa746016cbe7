//! Applies metadata records to the cluster view.

use std::collections::HashMap;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::topics::Topics;
use super::{
    Acl, AclOperation, AclPermission, Broker, Cluster, ConfigResource, Endpoint, PatternType,
    ResourceType, SECURITY_PROTOCOLS,
};
use crate::{Message, Struct, Uuid};

/// The quorum stores this feature in a control record, not in a feature record.
const KRAFT_VERSION: &str = "kraft.version";

/// A cluster view under construction. Topics and ACLs are keyed by id, as records refer to them.
#[derive(Default)]
pub(super) struct Image {
    cluster: Cluster,
    topics: Topics,
    acls: HashMap<Uuid, Acl>,
}

impl Image {
    pub(super) fn into_cluster(self) -> Cluster {
        let topics = self.topics.into_map();
        Cluster { topics, acls: self.acls.into_values().collect(), ..self.cluster }
    }

    /// Applies a record. Returns `None` and changes nothing if the record contradicts the state.
    pub(super) fn apply(&mut self, message: &Message<'_>) -> Option<()> {
        let record = message.data();
        match message.type_name() {
            "REGISTER_BROKER_RECORD" => {
                self.cluster.brokers.insert(record.int("brokerId")?, broker(record)?);
            }
            "UNREGISTER_BROKER_RECORD" => {
                drop(self.cluster.brokers.remove(&record.int("brokerId")?))
            }
            "FENCE_BROKER_RECORD" => self.broker(record, "id", "epoch")?.fenced = true,
            "UNFENCE_BROKER_RECORD" => self.broker(record, "id", "epoch")?.fenced = false,
            "BROKER_REGISTRATION_CHANGE_RECORD" => {
                let broker = self.broker(record, "brokerId", "brokerEpoch")?;
                let fenced = match record.int("fenced")? {
                    -1 => false,
                    0 => broker.fenced,
                    1 => true,
                    _ => return None,
                };
                broker.in_controlled_shutdown |= match record.int("inControlledShutdown") {
                    None | Some(0) => false,
                    Some(1) => true,
                    Some(_) => return None,
                };
                broker.fenced = fenced;
            }
            "TOPIC_RECORD" => self.topics.add(record.text("name")?, record.uuid("topicId")?),
            "REMOVE_TOPIC_RECORD" => {
                let name = self.topics.remove(record.uuid("topicId")?)?;
                self.cluster.configs.remove(&ConfigResource::Topic(name));
            }
            "PARTITION_RECORD" => self.topics.set_partition(record)?,
            "PARTITION_CHANGE_RECORD" => self.topics.change_partition(record)?,
            "CLEAR_ELR_RECORD" => self.topics.clear_elr(record.str("topicName")?)?,
            "CONFIG_RECORD" => {
                self.set(config_resource(record)?, record.text("name")?, record.text("value"));
            }
            "CLIENT_QUOTA_RECORD" => {
                let value = record.get("value")?.as_f64().filter(|_| !record.flag("remove"));
                let value = value.map(|value| value.to_string());
                self.set(quota_resource(record), record.text("key")?, value);
            }
            "USER_SCRAM_CREDENTIAL_RECORD" => {
                self.set_credential(record, Some(credential(record)?))?
            }
            "REMOVE_USER_SCRAM_CREDENTIAL_RECORD" => self.set_credential(record, None)?,
            "ACCESS_CONTROL_ENTRY_RECORD" => {
                drop(self.acls.insert(record.uuid("id")?, acl(record)?))
            }
            "REMOVE_ACCESS_CONTROL_ENTRY_RECORD" => drop(self.acls.remove(&record.uuid("id")?)?),
            "FEATURE_LEVEL_RECORD" => match record.text("name")? {
                name if name == KRAFT_VERSION => {}
                name => self.set_feature(name, record.int("featureLevel")?),
            },
            "KRAFT_VERSION" => self.set_feature(KRAFT_VERSION.into(), record.int("kRaftVersion")?),
            _ => {}
        }
        Some(())
    }

    /// Returns the broker that a record names, if the record is for its current registration.
    fn broker(&mut self, record: &Struct<'_>, id: &str, epoch: &str) -> Option<&mut Broker> {
        let broker = self.cluster.brokers.get_mut(&record.int(id)?)?;
        (broker.epoch == record.int::<i64>(epoch)?).then_some(broker)
    }

    fn set(&mut self, resource: ConfigResource, key: String, value: Option<String>) {
        let mut config = self.cluster.configs.remove(&resource).unwrap_or_default();
        match value {
            Some(value) => config.insert(key, value),
            None => config.remove(&key),
        };
        if !config.is_empty() {
            self.cluster.configs.insert(resource, config);
        }
    }

    fn set_feature(&mut self, name: String, level: i16) {
        match level {
            0 => self.cluster.features.remove(&name),
            _ => self.cluster.features.insert(name, level),
        };
    }

    fn set_credential(&mut self, record: &Struct<'_>, credential: Option<String>) -> Option<()> {
        let key = match record.int::<i8>("mechanism")? {
            1 => "SCRAM-SHA-256".into(),
            2 => "SCRAM-SHA-512".into(),
            other => format!("SCRAM-{other}"),
        };
        self.set(ConfigResource::User(record.text("name")), key, credential);
        Some(())
    }
}

fn broker(record: &Struct<'_>) -> Option<Broker> {
    Some(Broker {
        endpoints: record.structs("endPoints").map(endpoint).collect::<Option<_>>()?,
        rack: record.text("rack"),
        epoch: record.int("brokerEpoch")?,
        fenced: record.flag("fenced"),
        in_controlled_shutdown: record.flag("inControlledShutdown"),
    })
}

fn endpoint(entry: &Struct<'_>) -> Option<Endpoint> {
    let code: i16 = entry.int("securityProtocol")?;
    let known = usize::try_from(code).ok().and_then(|code| SECURITY_PROTOCOLS.get(code));
    Some(Endpoint {
        listener: entry.text("name")?,
        host: entry.text("host")?,
        port: entry.int("port")?,
        security_protocol: known.map_or_else(|| format!("UNKNOWN({code})"), ToString::to_string),
    })
}

fn config_resource(record: &Struct<'_>) -> Option<ConfigResource> {
    let name = record.text("resourceName")?;
    Some(match record.int::<i8>("resourceType")? {
        2 => ConfigResource::Topic(name),
        4 => ConfigResource::Broker((!name.is_empty()).then_some(name)),
        16 => ConfigResource::ClientMetrics(name),
        32 => ConfigResource::Group(name),
        other => ConfigResource::Other { kind: other.to_string(), name },
    })
}

fn quota_resource(record: &Struct<'_>) -> ConfigResource {
    let mut parts: Vec<_> = record
        .structs("entity")
        .map(|part| (part.text("entityType").unwrap_or_default(), part.text("entityName")))
        .collect();
    parts.sort();
    let (kinds, names): (Vec<_>, Vec<_>) = parts.into_iter().unzip();
    match (kinds.join("+").as_str(), &names[..]) {
        ("user", [user]) => ConfigResource::User(user.clone()),
        ("client-id", [client]) => ConfigResource::ClientId(client.clone()),
        ("ip", [address]) => ConfigResource::Ip(address.clone()),
        ("client-id+user", [client, user]) => {
            ConfigResource::UserClient { user: user.clone(), client_id: client.clone() }
        }
        (kind, names) => {
            let names: Vec<_> = names.iter().map(|name| name.as_deref().unwrap_or("")).collect();
            ConfigResource::Other { kind: kind.into(), name: names.join("+") }
        }
    }
}

/// Formats a SCRAM credential as ZooKeeper stores it.
fn credential(record: &Struct<'_>) -> Option<String> {
    let base64 = |name| Some(STANDARD.encode(record.get(name)?.as_bytes()?));
    Some(format!(
        "salt={},stored_key={},server_key={},iterations={}",
        base64("salt")?,
        base64("storedKey")?,
        base64("serverKey")?,
        record.int::<i32>("iterations")?,
    ))
}

fn acl(record: &Struct<'_>) -> Option<Acl> {
    Some(Acl {
        resource_type: ResourceType::from_id(record.int("resourceType")?),
        resource_name: record.text("resourceName")?,
        pattern_type: PatternType::from_id(record.int("patternType")?),
        principal: record.text("principal")?,
        host: record.text("host")?,
        operation: AclOperation::from_id(record.int("operation")?),
        permission: AclPermission::from_id(record.int("permissionType")?),
    })
}
