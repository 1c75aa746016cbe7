//! Watches fire, and end when they should.

use futures::FutureExt;
use kafka_records_metadata::zookeeper::{ConnectionState, Path};

use crate::support::{Site, broker, run};

#[test]
fn watches_follow_a_broker_until_its_client_is_dropped() {
    let site = Site::new();
    run(async {
        let (watcher, owner) = (site.client().await, site.client().await);
        let mut node = watcher.watch_node(Path::broker(1));
        let mut children = watcher.watch_children(Path::BROKERS);
        assert_eq!(node.next().await, Some(Ok(None)));
        assert_eq!(children.next().await, Some(Ok(vec![])));
        assert_eq!(node.next().now_or_never(), None);

        owner.register_broker(1, &broker(1)).await?;
        assert_eq!(node.next().await.unwrap()?.unwrap().version, 0);
        assert_eq!(children.next().await.unwrap()?, ["1"]);

        owner.update_broker(1, &broker(2)).await?;
        assert_eq!(node.next().await.unwrap()?.unwrap().version, 1);

        drop(owner);
        assert_eq!(node.next().await, Some(Ok(None)));
        assert_eq!(children.next().await, Some(Ok(vec![])));
        Ok(())
    });
}

#[test]
fn dropping_one_watch_leaves_another_on_the_same_node() {
    let site = Site::new();
    run(async {
        let client = site.client().await;
        let mut watches = [(); 2].map(|()| client.watch_children(Path::new("/cluster")));
        for watch in &mut watches {
            assert_eq!(watch.next().await, Some(Ok(vec![])));
        }
        let [mut kept, dropped] = watches;
        drop(dropped);
        client.get_or_create_cluster_id().await?;
        assert_eq!(kept.next().await.unwrap()?, ["id"]);
        Ok(())
    });
}

#[test]
fn watches_end_with_their_client() {
    let site = Site::new();
    run(async {
        let client = site.client().await;
        let mut node = client.watch_node(Path::CONTROLLER);
        let mut connection = client.watch_connection();
        assert_eq!(node.next().await, Some(Ok(None)));
        assert_eq!(connection.next().await, Some(ConnectionState::Connected));
        drop(client);
        assert_eq!(node.next().await, None);
        assert_eq!(connection.next().await, Some(ConnectionState::Closed));
        assert_eq!(connection.next().await, None);
        assert_eq!(connection.next().await, None);
        Ok(())
    });
}
