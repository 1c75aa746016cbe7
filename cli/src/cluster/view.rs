//! The cluster as it is printed, with secret config values hidden.

use kafka_records_metadata::cluster::{Cluster, ConfigResource};

/// A cluster, and the options for printing it.
#[derive(Clone, Copy)]
pub(super) struct View<'a> {
    pub(super) cluster: &'a Cluster,
    /// The offset of the last metadata record that was applied.
    pub(super) last_offset: Option<i64>,
    pub(super) show_secrets: bool,
}

/// One value of one resource's config.
pub(super) struct Setting<'a> {
    resource: &'a ConfigResource,
    pub(super) key: &'a str,
    /// `None` if the value is a secret and is hidden.
    pub(super) value: Option<&'a str>,
}

impl<'a> View<'a> {
    /// Returns every config value, with secrets hidden. All printing of configs must go through
    /// this.
    pub(super) fn settings(self) -> impl Iterator<Item = Setting<'a>> {
        self.cluster.configs.iter().flat_map(move |(resource, config)| {
            config.iter().map(move |(key, value)| {
                let is_shown = self.show_secrets || !resource.is_secret(key);
                Setting { resource, key, value: is_shown.then_some(value) }
            })
        })
    }
}

impl<'a> Setting<'a> {
    /// Returns the resource's kind and name. The default resource of a kind has no name.
    pub(super) fn resource(&self) -> (&'a str, Option<&'a str>) {
        match self.resource {
            ConfigResource::Topic(name) => ("topic", Some(name)),
            ConfigResource::Broker(name) => ("broker", name.as_deref()),
            ConfigResource::ClientMetrics(name) => ("client-metrics", Some(name)),
            ConfigResource::Group(name) => ("group", Some(name)),
            ConfigResource::User(name) => ("user", name.as_deref()),
            ConfigResource::ClientId(name) => ("client-id", name.as_deref()),
            ConfigResource::UserClient { user, .. } => ("user-client", user.as_deref()),
            ConfigResource::Ip(name) => ("ip", name.as_deref()),
            ConfigResource::Other { kind, name } => (kind, Some(name)),
            _ => ("unknown", None),
        }
    }

    /// Returns the client id of a user-and-client resource. The inner `None` is the default client.
    pub(super) fn client_id(&self) -> Option<Option<&'a str>> {
        match self.resource {
            ConfigResource::UserClient { client_id, .. } => Some(client_id.as_deref()),
            _ => None,
        }
    }
}
