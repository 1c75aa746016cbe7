//! Nodes at any path, and the limit on a write's size.

use std::time::Duration;

use kafka_records_metadata::zookeeper::{Client, Error, ErrorKind, Path};

use crate::support::{Site, kind_of, lead_orders, orders, patient, ready_client, run, secure};

#[test]
fn an_ephemeral_node_belongs_to_its_session() {
    let site = Site::new();
    run(async {
        let (owner, other) = (site.client().await, site.client().await);
        let lock = Path::new("/lock");
        let node = owner.create_ephemeral(&lock, b"first").await?;
        assert_eq!(node.data, b"first");
        assert_eq!(owner.create_ephemeral(&lock, b"second").await?, node);
        assert_eq!(
            kind_of(other.create_ephemeral(&lock, b"first").await),
            ErrorKind::AlreadyExists
        );
        assert_eq!(
            kind_of(other.create_ephemeral(&Path::TOPICS, b"").await),
            ErrorKind::AlreadyExists
        );
        assert_eq!(
            kind_of(other.create_ephemeral(&Path::new("/a/b"), b"").await),
            ErrorKind::NotFound
        );
        owner.close().await;
        assert!(other.create_ephemeral(&lock, b"").await?.created_zxid > node.created_zxid);
        Ok(())
    });
}

#[test]
fn nodes_are_created_numbered_set_and_deleted() {
    let site = Site::new();
    run(async {
        let client = site.client().await;
        let (top, jobs) = (Path::new("/tool"), Path::new("/tool/queue/jobs"));
        client.create_node(&jobs, b"a").await?;
        assert_eq!(kind_of(client.create_node(&jobs, b"b").await), ErrorKind::AlreadyExists);
        let first = client.create_sequential(&jobs.child("job-"), b"1").await?;
        let second = client.create_sequential(&jobs.child(""), b"2").await?;
        assert_eq!(first.as_str(), "/tool/queue/jobs/job-0000000000");
        assert_eq!(second.as_str(), "/tool/queue/jobs/0000000001");
        assert_eq!(client.node(&second).await?.unwrap().data, b"2");

        assert_eq!(client.set_node(&first, b"x", Some(0)).await?, 1);
        assert_eq!(
            kind_of(client.set_node(&first, b"y", Some(0)).await),
            ErrorKind::VersionConflict
        );
        assert_eq!(kind_of(client.set_node(&first, b"y", Some(-1)).await), ErrorKind::InvalidInput);
        assert_eq!(client.set_node(&first, b"z", None).await?, 2);

        let mut rest = client.children(&Path::new("/")).await?;
        rest.retain(|name| name != "tool");
        assert_eq!(kind_of(client.delete_node(&Path::new("/")).await), ErrorKind::InvalidInput);
        client.delete_node(&top).await?;
        client.delete_node(&top).await?;
        assert_eq!(client.children(&Path::new("/")).await?, rest);
        Ok(())
    });
}

/// Calls `write` with less and less data until it is not too large, and returns that data.
async fn largest_accepted<F: Future<Output = Result<(), Error>>>(
    write: impl Fn(Vec<u8>) -> F,
) -> Result<usize, Error> {
    let mut length = 1 << 20;
    loop {
        match write(vec![b'x'; length]).await {
            Err(error) if error.kind() == ErrorKind::TooLarge => length -= 1,
            result => return result.map(|()| length),
        }
    }
}

#[test]
fn a_write_is_refused_exactly_when_the_server_would_hang_up() {
    let site = Site::new();
    run(async {
        let (client, path) = (&ready_client(&site.address(), secure()).await, &Path::new("/large"));
        let create = largest_accepted(|data| async move { client.create_node(path, &data).await });
        let created = create.await?;
        let set = |data: Vec<u8>| async move { client.set_node(path, &data, None).await.map(drop) };
        let set = largest_accepted(set).await?;
        assert_eq!(client.node(path).await?.unwrap().data.len(), set);

        let hasty = secure().max_request_size(1 << 20).request_timeout(Duration::from_secs(1));
        let hasty = Client::connect(&site.address(), hasty).await?;
        let (other, data) = (Path::new("/other"), vec![0; created + 1]);
        assert_eq!(kind_of(hasty.create_node(&other, &data).await), ErrorKind::Timeout);
        assert_eq!(
            kind_of(hasty.set_node(path, &vec![0; set + 1], None).await),
            ErrorKind::Timeout
        );
        assert_eq!(
            (client.node(&other).await?, client.node(path).await?.unwrap().version),
            (None, 1)
        );
        Ok(())
    });
}

#[test]
fn a_refused_write_says_why_and_sends_nothing() {
    let site = Site::new();
    run(async {
        let client = ready_client(&site.address(), patient().max_request_size(1000)).await;
        let (term, _) = lead_orders(&client, 1).await?;
        let targets = (0..100).map(|number| (orders(number), vec![1])).collect();
        let responses = client.latency().count();
        let message = term.set_reassignments(&targets).await.unwrap_err().to_string();
        assert!(message.starts_with("/admin/reassign_partitions: the write takes "), "{message}");
        assert!(message.contains("the limit is 1000") && message.contains("jute.maxbuffer"));
        assert_eq!(client.latency().count(), responses);
        Ok(())
    });
}
