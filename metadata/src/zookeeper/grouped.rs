//! Reads many small nodes in few requests, since a request costs a server far more than a node.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::sync::atomic::Ordering;

use futures::future::{FutureExt, try_join_all};
use futures::stream::{self, StreamExt};
use zookeeper_client as zk;

use super::read::Decode;
use super::{Client, Error, ErrorKind, Node, Path};

/// Nodes in one request. Ten such requests stay within the default `max_in_flight`.
const GROUP_SIZE: usize = 50;

impl Client {
    /// Like [`read_all`](Self::read_all), for nodes so small that a group of them fits in one
    /// response.
    pub(super) async fn read_all_small<K: Clone + Ord + Send + Sync, T: Send>(
        &self,
        keys: &[K],
        path_of: fn(&K) -> Path,
        decode: Decode<T>,
    ) -> Result<BTreeMap<K, T>, Error> {
        let limit = self.0.options.max_in_flight;
        // A few nodes are not worth the reconnection that an old server forces.
        if keys.len() <= limit || limit < 2 * GROUP_SIZE {
            return self.read_all(keys.to_vec(), path_of, decode).await;
        }
        let paths: Vec<_> = keys.iter().map(path_of).collect();
        let requests: Vec<_> = paths.chunks(GROUP_SIZE).map(|group| self.nodes(group)).collect();
        let mut groups = stream::iter(requests).buffered(limit / GROUP_SIZE);
        let (mut names, mut found) = (keys.iter().zip(&paths), BTreeMap::new());
        while let Some(nodes) = groups.next().await {
            for (node, (key, path)) in nodes?.into_iter().zip(&mut names) {
                if let Some(node) = node {
                    found.insert(key.clone(), decode(&node).map_err(|error| error.at(path))?);
                }
            }
        }
        Ok(found)
    }

    /// Reads the node at each path. If the grouped request fails, it falls back on single requests,
    /// which retry and report the node at fault.
    async fn nodes(&self, paths: &[Path]) -> Result<Vec<Option<Node>>, Error> {
        if let Some(first) = paths.first()
            && !self.0.reads_singly.load(Ordering::Relaxed)
        {
            // A server before 3.6 closes the connection on this request, so it must not be retried.
            let group: Arc<[Path]> = paths.into();
            let send = move |client, _| {
                multi_read(client, Arc::clone(&group))
                    .map(|nodes| nodes.ok_or(zk::Error::Unimplemented))
            };
            match self.request("multi_read", first, send).await {
                Err(error) if error.kind() != ErrorKind::Timeout => {
                    self.0.reads_singly.store(true, Ordering::Relaxed);
                }
                answer => return answer,
            }
        }
        try_join_all(paths.iter().map(|path| self.node(path))).await
    }
}

async fn multi_read(client: zk::Client, paths: Arc<[Path]>) -> Option<Vec<Option<Node>>> {
    let mut reader = client.new_multi_reader();
    for path in paths.iter() {
        reader.add_get_data(path.as_str()).ok()?;
    }
    let results = reader.commit().await.ok().filter(|results| results.len() == paths.len())?;
    let node = |result| match result {
        zk::MultiReadResult::Data { data, stat } => Some(Some(Node::new(data, stat))),
        zk::MultiReadResult::Error { err: zk::Error::NoNode } => Some(None),
        _ => None,
    };
    results.into_iter().map(node).collect()
}
