//! A cluster as JSON Lines.

use std::io;

use serde::Serialize;

use super::view::View;
use crate::output::Console;

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "lowercase", rename_all_fields = "camelCase")]
enum Row<'a> {
    Cluster {
        cluster_id: Option<&'a str>,
        controller_id: Option<i32>,
        controller_epoch: Option<i32>,
        last_offset: Option<i64>,
    },
    Broker {
        broker_id: i32,
        endpoints: Vec<Endpoint<'a>>,
        rack: Option<&'a str>,
        epoch: i64,
        is_fenced: bool,
        is_in_controlled_shutdown: bool,
    },
    Topic {
        topic: &'a str,
        topic_id: Option<String>,
        partitions: usize,
    },
    Partition {
        topic: &'a str,
        partition: i32,
        leader: Option<i32>,
        leader_epoch: i32,
        partition_epoch: i32,
        replicas: &'a [i32],
        isr: &'a [i32],
        adding_replicas: &'a [i32],
        removing_replicas: &'a [i32],
        eligible_leader_replicas: &'a [i32],
        last_known_elr: &'a [i32],
        is_offline: bool,
        is_under_replicated: bool,
    },
    Config {
        resource_type: &'a str,
        resource_name: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        client_id: Option<Option<&'a str>>,
        key: &'a str,
        value: Option<&'a str>,
        is_hidden: bool,
    },
    Acl {
        resource_type: String,
        resource_name: &'a str,
        pattern_type: String,
        principal: &'a str,
        host: &'a str,
        operation: String,
        permission: String,
    },
    Feature {
        name: &'a str,
        level: i16,
    },
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Endpoint<'a> {
    listener: &'a str,
    host: &'a str,
    port: u16,
    security_protocol: &'a str,
}

pub(super) fn print(view: View<'_>, console: &mut Console) -> io::Result<()> {
    let cluster = view.cluster;
    console.json_line(&Row::Cluster {
        cluster_id: cluster.id.as_deref(),
        controller_id: cluster.controller.map(|controller| controller.id),
        controller_epoch: cluster.controller.map(|controller| controller.epoch),
        last_offset: view.last_offset,
    })?;
    brokers(view, console)?;
    topics(view, console)?;
    for setting in view.settings() {
        let (resource_type, resource_name) = setting.resource();
        console.json_line(&Row::Config {
            resource_type,
            resource_name,
            client_id: setting.client_id(),
            key: setting.key,
            value: setting.value,
            is_hidden: setting.value.is_none(),
        })?;
    }
    for acl in &cluster.acls {
        console.json_line(&Row::Acl {
            resource_type: acl.resource_type.to_string(),
            resource_name: &acl.resource_name,
            pattern_type: acl.pattern_type.to_string(),
            principal: &acl.principal,
            host: &acl.host,
            operation: acl.operation.to_string(),
            permission: acl.permission.to_string(),
        })?;
    }
    cluster
        .features
        .iter()
        .try_for_each(|(name, &level)| console.json_line(&Row::Feature { name, level }))
}

fn brokers(view: View<'_>, console: &mut Console) -> io::Result<()> {
    for (&id, broker) in &view.cluster.brokers {
        let endpoints = broker.endpoints.iter().map(|endpoint| Endpoint {
            listener: &endpoint.listener,
            host: &endpoint.host,
            port: endpoint.port,
            security_protocol: &endpoint.security_protocol,
        });
        console.json_line(&Row::Broker {
            broker_id: id,
            endpoints: endpoints.collect(),
            rack: broker.rack.as_deref(),
            epoch: broker.epoch,
            is_fenced: broker.fenced,
            is_in_controlled_shutdown: broker.in_controlled_shutdown,
        })?;
    }
    Ok(())
}

fn topics(view: View<'_>, console: &mut Console) -> io::Result<()> {
    for (name, topic) in &view.cluster.topics {
        let topic_id = topic.id.map(|id| id.to_string());
        console.json_line(&Row::Topic {
            topic: name,
            topic_id,
            partitions: topic.partitions.len(),
        })?;
        for (&number, partition) in &topic.partitions {
            console.json_line(&Row::Partition {
                topic: name,
                partition: number,
                leader: partition.leader,
                leader_epoch: partition.leader_epoch,
                partition_epoch: partition.partition_epoch,
                replicas: &partition.replicas,
                isr: &partition.isr,
                adding_replicas: &partition.adding_replicas,
                removing_replicas: &partition.removing_replicas,
                eligible_leader_replicas: &partition.eligible_leader_replicas,
                last_known_elr: &partition.last_known_elr,
                is_offline: view.cluster.is_offline(partition),
                is_under_replicated: partition.is_under_replicated(),
            })?;
        }
    }
    Ok(())
}
